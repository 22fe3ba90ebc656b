//! `--exec` and the budget.

use crate::rig::{Folder, until};

#[test]
fn what_comes_during_a_run_goes_out_together_after_it() {
    let folder = Folder::new();
    let exec = "cat >> wakes; echo = >> wakes; until test -e go; do sleep 0.01; done";
    let mut armed = folder
        .arm(&["-f", "log", "--label", "x", "--window", "0", "--until", "three", "--exec", exec]);
    for line in ["one", "two", "three"] {
        folder.append("log", format!("{line}\n"));
        assert_eq!(armed.lines(1), [line], "events are printed as they happen");
        until(|| folder.read("wakes").contains('='));
    }
    folder.append("go", "");
    assert_eq!(armed.status(), Some(0));
    insta::assert_snapshot!(folder.read("wakes"));
}

#[test]
fn a_failed_run_is_tried_again_at_no_credit() {
    let exec = "test -e failed && cat || { touch failed; exit 7; }";
    let (status, stdout, stderr) = Folder::new().run(&[
        "-c",
        "echo hi",
        "--linger",
        "1h",
        "--window",
        "1h",
        "--wakes",
        "1",
        "--wake-refill",
        "0",
        "--exec",
        exec,
    ]);
    assert!(
        status == 0
            && stdout.starts_with("[watch] redelivered\n[watch echo · watch-1] 1 line:\nhi\n"),
        "{stdout}"
    );
    assert_eq!(stderr, "watch: --exec failed (exit status: 7); trying again in 1s\n");
}

#[test]
fn what_cannot_be_delivered_is_printed_and_exits_1() {
    let cases: [(&[&str], usize); 3] = [
        (&["--exec", "echo >> runs; false"], 4),
        (&["--exec", "echo >> runs", "--wakes", "0"], 0),
        (&["--wakes", "0"], 0),
    ];
    for (flags, runs) in cases {
        let folder = Folder::new();
        let (status, stdout, stderr) =
            folder.run(&[&["-c", "echo hi", "--linger", "1h", "--window", "1h"], flags].concat());
        assert!(
            stdout.contains("1 line:\nhi\nbackground job") && stderr.contains("undelivered"),
            "{stdout}{stderr}"
        );
        assert_eq!((status, folder.read("runs").len()), (1, runs));
    }
}

#[test]
fn a_truncated_notice_names_a_private_file_with_the_backlog() {
    let exec = r#"file=$(sed -n 's/.*the newest lines are in \(.*\)]/\1/p'); ls -l "$file" | cut -c1-10; wc -l < "$file""#;
    let (_, stdout, _) =
        Folder::new().run(&["-c", "seq 3000", "--linger", "1h", "--window", "1h", "--exec", exec]);
    assert_eq!(stdout.split_whitespace().collect::<Vec<_>>(), ["-rw-------", "3000"]);
}

#[test]
fn the_timeout_ends_a_hung_run_and_the_wait_for_a_credit() {
    let lines = "echo one; until test -e woken; do sleep 0.01; done; echo two; sleep 600";
    for (exec, undelivered) in [("touch woken; sleep 600", "one"), ("touch woken", "two")] {
        let budget = ["--wakes=1", "--urgent-wakes=0", "--wake-refill=1h", "--timeout=2s"];
        let (status, stdout, stderr) =
            Folder::new().run(&[&["-c", lines, "--exec", exec], &budget[..]].concat());
        assert_eq!(status, 124, "{stderr}");
        assert!(stdout.contains(&format!(":\n{undelivered}")), "{stdout}");
        assert!(stdout.contains("timed out after 2s]") && stderr.contains("--timeout passed"));
    }
}

#[test]
fn a_timeout_is_still_delivered_where_there_is_credit() {
    let (status, stdout, stderr) = Folder::new().run(&[
        "-f",
        "log",
        "--timeout",
        "1s",
        "--exec",
        "echo wake $WATCH_WAKE; cat",
    ]);
    assert!(stdout.starts_with("wake 1\nbackground job watch-1"), "{stdout}");
    assert_eq!((status, stderr.as_str()), (124, ""));
}

#[test]
fn triage_drops_a_wake_at_no_credit_and_lets_a_settlement_pass() {
    let lines = "echo noise; until test -s seen; do sleep 0.01; done; echo news";
    let triaged = ["-c", lines, "--triage", "cat >>seen; exit 1", "--until", "news"];
    for owner in [&["--exec", "cat", "--wakes", "1", "--wake-refill", "0"][..], &[]] {
        let folder = Folder::new();
        let (status, stdout, stderr) = folder.run(&[&triaged, owner].concat());
        assert!(stdout.contains("1 line:\nnews") && !stdout.contains("\nnoise"), "{stdout}");
        assert_eq!((status, stderr.as_str()), (0, "watch: --triage dropped 1 wake(s)\n"));
        assert_eq!(folder.read("seen"), "[watch echo · watch-1] 1 line:\nnoise\n");
    }
}
