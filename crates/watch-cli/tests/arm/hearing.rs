//! What is heard, and how it is printed.

use serde_json::{Value, json};

use crate::rig::{Folder, finish};

#[test]
fn a_command_is_filtered_and_its_last_lines_share_the_settlement() {
    let script = r"printf 'ok\r\n\033[33mWARN\033[0m slow\r\n\r\nwarn noise\nerror: last'";
    let (status, stdout, stderr) = Folder::new().run(&[
        "-c",
        script,
        "-e",
        "^warn",
        "-e",
        "error",
        "--exclude",
        "noise",
        "-i",
        "--label",
        "dev",
        "--linger",
        "1h",
        "--window",
        "1h",
    ]);
    assert_eq!((status, &*stderr), (0, ""));
    insta::assert_snapshot!(stdout);
}

#[test]
fn json_events_have_their_fields() {
    let (status, stdout, _) =
        Folder::new().run(&["--json", "--label", "dev", "--", "sh", "-c", "echo Ready; exit 1"]);
    let mut events: Vec<Value> =
        stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let time = std::mem::replace(&mut events[1]["time"], json!("TIME"));
    assert_eq!((status, time.as_str().unwrap().len()), (1, "2026-12-25T16:21:23.120Z".len()));
    insta::assert_snapshot!(events.iter().map(|event| format!("{event}\n")).collect::<String>());
}

#[test]
fn a_file_is_heard_from_its_end_through_truncation_and_rotation() {
    let folder = Folder::new();
    folder.append("log", "old line\nhalf ");
    let armed = folder.arm(&["-f", "log", "--window", "0"]);
    folder.append("log", "written\n");
    assert_eq!(armed.lines(1), ["half written"]);
    std::fs::write(folder.path("log"), "after truncation, and longer than before\n").unwrap();
    assert_eq!(armed.lines(1), ["after truncation, and longer than before"]);
    folder.append("log", "before rename\n");
    std::fs::rename(folder.path("log"), folder.path("log.1")).unwrap();
    folder.append("log", "new file\nPassword:");
    assert_eq!(armed.lines(2), ["before rename", "new file"]);
    assert_eq!(armed.next()["text"], "[watch log · watch-1] 1 line:\nPassword: [unfinished]");
}

#[test]
fn a_file_that_comes_later_is_heard_from_its_first_byte_in_its_encoding() {
    let folder = Folder::new();
    let armed = folder.arm(&["-f", "later", "--encoding", "windows-1252", "-e", "é"]);
    folder.append("later", b"caf\xe9\n");
    assert_eq!(armed.lines(1), ["café"]);
}

#[test]
fn stdin_is_a_source_and_a_flood_is_capped() {
    let flood: String = (0..5000).map(|number| format!("répété {number}\n")).collect();
    let folder = Folder::new();
    let (status, stdout, _) = finish(
        folder.command(&[
            "-",
            "--json",
            "--window",
            "1h",
            "--linger",
            "1h",
            "--max-notice-bytes",
            "300",
            "--backlog-bytes",
            "1024",
        ]),
        &flood,
    );
    let notice: Value = serde_json::from_str(stdout.lines().nth(1).unwrap()).unwrap();
    let (text, lines) = (notice["text"].as_str().unwrap(), notice["lines"].as_array().unwrap());
    assert!(
        status == 0 && text.len() <= 300 && text.ends_with("raise --max-notice-bytes for more]"),
        "{text}"
    );
    assert_eq!(
        (&notice["count"], lines.len(), &notice["dropped"]),
        (&json!(5000), 68, &json!(4932))
    );
    assert_eq!(lines[67], "répété 4999");
}

#[test]
fn a_raised_notice_cap_is_not_undone_by_the_default_wake_cap() {
    let (_, stdout, _) = Folder::new().run(&[
        "-c",
        "seq 9000",
        "--window",
        "1h",
        "--linger",
        "1h",
        "--max-notice-bytes",
        "50000",
    ]);
    assert_eq!(stdout.lines().count(), 9002);
}

#[test]
fn only_the_chosen_stream_is_heard_but_a_failure_shows_stderr() {
    let folder = Folder::new();
    let (_, stdout, _) =
        folder.run(&["-c", "echo out; echo why >&2; exit 1", "--stream", "stdout", "--label", "x"]);
    let (heard, settlement) = stdout.split_once("background job").unwrap();
    assert!(
        heard == "[watch x · watch-1] 1 line:\nout\n" && settlement.contains("\nwhy\n"),
        "{stdout}"
    );
    let (_, stdout, _) = folder.run(&["-c", "echo out; echo why >&2", "--stream", "stderr"]);
    assert!(stdout.contains("1 line:\nwhy\nbackground job"), "{stdout}");
}

#[test]
fn every_hears_what_is_new_and_reports_a_failure_once() {
    let folder = Folder::new();
    folder.append("state", "old\n");
    let armed = folder.arm(&[
        "-c",
        "cat state; test ! -e broken; s=$?; echo >> runs; exit $s",
        "--every",
        "10ms",
        "--window",
        "0",
    ]);
    let after_two_runs = || {
        let runs = folder.read("runs").len();
        crate::rig::until(|| folder.read("runs").len() >= runs + 2);
    };
    after_two_runs();
    folder.append("broken", "");
    assert!(
        armed.next()["text"]
            .as_str()
            .unwrap()
            .contains("[watch: a run failed: stream died (exit code: 1)")
    );
    after_two_runs();
    folder.append("state", "new\n");
    assert_eq!(armed.next()["text"], "[watch cat · watch-1] 1 line:\nnew");
}

#[test]
fn bad_input_is_refused_with_its_cause_before_anything_runs() {
    let folder = Folder::new();
    let cases: [&[&str]; 14] = [
        &[],
        &["-c", " "],
        &["-c", "touch ran", "-e", "(unclosed"],
        &["-c", "touch ran", "-f", "log"],
        &["-c", "touch ran", "--workdir", "absent"],
        &["-c", "touch ran", "--max-notice-bytes", "255"],
        &["-c", "touch ran", "--backlog-bytes", "1023"],
        &["-c", "touch ran", "--encoding", "klingon"],
        &["-c", "touch ran", "--changes"],
        &["-c", "touch ran", "--cursor", "cursor"],
        &["-c", "touch ran", "--until", ""],
        &["-f", "log", "--workdir", "."],
        &["-f", "."],
        &["--", "no-such-program"],
    ];
    let messages = cases.map(|arguments| {
        let (status, stdout, stderr) = folder.run(arguments);
        assert_eq!((status, &*stdout), (2, ""), "{arguments:?}");
        stderr
    });
    assert!(!folder.path("ran").exists());
    let here = folder.path("").canonicalize().unwrap();
    insta::assert_snapshot!(messages.concat().replace(here.to_str().unwrap(), "FOLDER"));
}
