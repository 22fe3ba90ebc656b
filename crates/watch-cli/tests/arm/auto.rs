//! `--auto` on real commands.

use crate::rig::{Armed, Folder};

/// Prints each file that appears, in turn, as a watcher prints a run for each edit.
const WATCHER: &str =
    "for n in 1 2 3 4; do until [ -e run$n ]; do sleep 0.02; done; cat run$n; done; sleep 600";
const BROKEN: &str = "pay.ts(2,14): error TS2322: not a number\nFound 1 error.\n";
const MENDED: &str = "Found 0 errors.\n";

fn wake_after(folder: &Folder, armed: &Armed, run: usize, output: &str) -> String {
    folder.append("next", output);
    std::fs::rename(folder.path("next"), folder.path(&format!("run{run}"))).unwrap();
    let text = armed.next()["text"].take();
    text.as_str().unwrap().split_once('\n').unwrap().1.to_owned()
}

#[test]
fn the_same_break_wakes_again_after_a_pass() {
    let folder = Folder::new();
    let armed = folder.arm(&["--auto", "-c", WATCHER]);
    assert_eq!(wake_after(&folder, &armed, 1, BROKEN), BROKEN.trim_end());
    assert_eq!(wake_after(&folder, &armed, 2, MENDED), "[watch: passing: Found 0 errors.]");
    assert_eq!(wake_after(&folder, &armed, 3, BROKEN), BROKEN.trim_end());
}

#[test]
fn a_failed_command_is_one_wake_with_its_reason() {
    let script = "seq 5000; echo 'pay.c:5:1: error: rate undeclared' >&2; seq 5000; exit 2";
    let (status, stdout, _) = Folder::new().run(&["--auto", "--label", "make", "-c", script]);
    assert_eq!((status, stdout.matches("[watch make").count()), (1, 1), "{stdout}");
    assert!(stdout.contains("\npay.c:5:1: error: rate undeclared\n"), "{stdout}");
}

#[test]
fn a_question_on_a_terminal_is_told_past_the_pattern() {
    let folder = Folder::new();
    let armed = folder.arm(&["--pty", "-e", "error", "-c", "printf 'Name: '; read name"]);
    assert!(armed.next()["text"].as_str().unwrap().ends_with("[watch: asks: Name:]"));
}

#[test]
fn a_queue_is_refused() {
    let (status, _, stderr) = Folder::new().run(&["--auto", "--overflow", "queue", "-c", "true"]);
    assert!(status == 2 && stderr.contains("a queue delivers every one"), "{stderr}");
}

#[test]
fn a_replayed_pass_that_is_not_heard_ends_a_cooldown() {
    let folder = Folder::new();
    let log = "error: bad type\nerror: bad type\nCompiled successfully\nerror: bad type\n";
    folder.append("log", log);
    let mut replay = assert_cmd::Command::new(env!("CARGO_BIN_EXE_watch"));
    replay.args(["replay", "--pace=5s", "-e", "^error", "--cooldown=1h", "--json"]);
    let output = replay.arg(folder.path("log")).output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    let wakes: Vec<_> = stdout.lines().filter(|line| line.contains(r#""event":"wake""#)).collect();
    assert!(wakes.len() == 2 && wakes[1].contains("T00:00:15"), "{stdout}");
}
