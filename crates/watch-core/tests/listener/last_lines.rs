//! What a source said that was not heard.

use std::time::Duration;

use crate::rig::Rig;

#[test]
fn the_tail_has_unheard_lines_a_bars_latest_frame_and_the_line_in_progress() {
    let mut rig = Rig::hearing("ERROR");
    rig.write("one\n\ntwo password=hunter2\n\rstep 1\rstep 2\rstep 3");
    assert_eq!(rig.listener.tail(9), ["one", "two password=[redacted]", "step 3"]);
    assert_eq!(rig.listener.tail(1), ["step 3"]);
}

#[test]
fn the_tail_is_bounded() {
    let mut rig = Rig::hearing("ERROR");
    let flood: String = (0..50_000).map(|number| format!("line {number}\n")).collect();
    rig.write(&flood);
    let tail = rig.listener.tail(usize::MAX).join("\n") + "\n";
    assert!(flood.ends_with(&tail) && (19_000..25_000).contains(&tail.len()), "{}", tail.len());
}

#[test]
fn long_lines_leave_room_for_five() {
    let mut rig = Rig::hearing("ERROR");
    rig.write((0..7).map(|number| format!("{number}{}\n", "x".repeat(30_000))).collect::<String>());
    let starts: String = rig.listener.last_lines().iter().map(|line| &line[..1]).collect();
    assert_eq!(starts, "23456");
}

#[test]
fn a_line_that_was_heard_unfinished_is_read_once() {
    let mut rig = Rig::hearing("");
    rig.write("Password:").wait(3000).write("\nok\n").close();
    assert_eq!(rig.listener.tail(9), ["Password:", "ok"]);
    assert_eq!((rig.listener.lines_read(), rig.listener.lines_heard()), (2, 2));
}

#[test]
fn stderr_is_not_pushed_out_by_stdout() {
    let mut rig = Rig::hearing("ERROR");
    rig.listener.handle_open(1, 0, &[], &[]);
    rig.listener.mark_as_stderr(1);
    rig.write_beside(0, "sh: tool: not found\n").write("chatter\n".repeat(9000));
    assert_eq!(rig.listener.last_error_lines(), ["sh: tool: not found"]);
}

#[test]
fn a_silence_comes_with_the_last_lines_that_were_not_heard() {
    let mut rig = Rig::new("error|Ready", |settings| {
        settings.silence = Some(Duration::from_secs(5));
    });
    rig.write("error: slow disk\nVITE ready in 90 ms\nLocal: :5173\n").wait(9000);
    assert_eq!(
        rig.bodies()[1],
        "[watch: silent for 5s]\n[watch: last lines: VITE ready in 90 ms | Local: :5173]"
    );
}

#[test]
fn only_a_command_that_has_printed_nothing_gets_the_hint_about_buffering() {
    for (output, is_hinted) in [("", true), ("\n", false)] {
        let mut rig = Rig::new("", |settings| {
            settings.silence = Some(Duration::from_secs(5));
            settings.may_buffer = true;
        });
        assert_eq!(rig.write(output).wait(9000).bodies()[0].contains("`pty = true`"), is_hinted);
    }
}

#[test]
fn an_excluded_line_is_in_no_tail_however_long_it_is() {
    let mut rig = Rig::new("ERROR", |settings| {
        settings.filter.exclude = crate::rig::pattern("card=");
        settings.silence = Some(Duration::from_secs(1));
    });
    rig.write(format!("one\nERROR card=1\ntwo {} card=2\ncard=3", "x".repeat(9000))).wait(1500);
    assert_eq!(rig.listener.tail(9), ["one"]);
    assert_eq!(rig.listener.last_lines(), ["one"]);
    assert_eq!(rig.bodies(), ["[watch: silent for 1s]\n[watch: last lines: one]"]);
}
