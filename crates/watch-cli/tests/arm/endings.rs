//! Settlements, exit statuses, and what is left running: nothing.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use nix::sys::signal::Signal;

use crate::rig::{Folder, is_gone, until};

/// Prints the id of a grandchild that ignores SIGTERM.
const STUBBORN: &str = "trap '' TERM; sleep 600 & echo $!; wait";

#[test]
fn each_ending_has_its_text_and_status() {
    let cases: [(&[&str], i32, &str); 8] = [
        (&["-c", "true"], 0, "completed, stream ended (exit code: 0)]\n"),
        (
            &["-c", "echo why; exit 3", "-e", "other"],
            1,
            "failed, stream died (exit code: 3)]\n[watch: last lines of watch-1]\nwhy\n",
        ),
        (&["-c", "kill -9 $$"], 137, "killed, signal: SIGKILL]\n"),
        (
            &["-c", "echo a; sleep 600", "--max-events", "1"],
            0,
            "completed, event budget exhausted after 1 notice(s)]\n",
        ),
        (
            &["-c", "echo Ready; sleep 600", "-e", "other", "--until", "Ready"],
            0,
            "completed, until matched]\n",
        ),
        (&["-c", "true", "--until", "Ready"], 1, "failed, ended before until matched]\n"),
        (
            &["-f", "log", "--until", "Ready", "--timeout", "50ms"],
            124,
            "failed, timed out after 50ms]\n",
        ),
        (&["-c", "sleep 600 & exit 0"], 0, "completed, stream ended (exit code: 0)]\n"),
    ];
    for (arguments, expected, ending) in cases {
        let (status, stdout, _) = Folder::new().run(arguments);
        assert_eq!(
            (status, stdout.split_once("finished [status: ").unwrap().1),
            (expected, ending)
        );
    }
}

#[test]
fn a_signal_disarms_cleanly() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let folder = Folder::new();
        let mut armed = folder.arm(&["-c", "sleep 600 & echo $!; wait"]);
        let grandchild = armed.lines(1).remove(0);
        armed.signal(signal);
        let settled = armed.next();
        assert_eq!(
            (&settled["status"], &settled["detail"]),
            (&"killed".into(), &"watch disarmed".into())
        );
        assert_eq!(armed.status(), Some(128 + signal as i32));
        assert!(is_gone(&grandchild));
    }
}

#[test]
fn even_sigkill_leaves_no_process_behind() {
    let folder = Folder::new();
    let armed = folder.arm(&["-c", STUBBORN]);
    let grandchild = armed.lines(1).remove(0);
    armed.signal(Signal::SIGKILL);
    until(|| is_gone(&grandchild));
}

#[test]
fn a_reader_that_goes_away_ends_a_quiet_watch() {
    let folder = Folder::new();
    let mut child = folder.command(&["-c", STUBBORN]).stdout(Stdio::piped()).spawn().unwrap();
    let grandchild = BufReader::new(child.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(141));
    until(|| is_gone(&grandchild));
}

#[test]
fn a_process_that_ends_settles_the_watch_after_the_last_lines() {
    let folder = Folder::new();
    let mut writer = std::process::Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let mut armed = folder.arm(&["-f", "log", "--pid", &writer.id().to_string()]);
    folder.append("log", "last words");
    writer.wait().unwrap();
    assert_eq!(armed.lines(1), ["last words"]);
    assert_eq!(armed.next()["detail"], format!("process {} ended", writer.id()));
    assert_eq!(armed.status(), Some(0));
}
