//! A command that is run again until it prints a line.

use std::time::Duration;

use insta::assert_snapshot;
use watch_core::{Settings, Watched};

use crate::rig::{Rig, pattern, seconds};

fn polling(adjust: impl FnOnce(&mut Settings)) -> Rig {
    Rig::new(|settings, terms| {
        settings.filter.patterns.clear();
        settings.filter.until = pattern("healthy");
        terms.watched = Watched::RepeatedCommand(Duration::from_secs(1));
        terms.timeout = seconds(10);
        adjust(settings);
    })
}

#[test]
fn failed_runs_wake_nobody_and_the_others_do() {
    let mut rig = polling(|_| {});
    rig.write("refused after 1 ms\n").wait(500).end_run(7, 1);
    rig.write_error("refused after 2 ms\n").end_run(22, 1).write("degraded\n").end_run(0, 1);
    assert_snapshot!(rig.write("healthy\n").end_run(3, 1).story(), @r"
    @2500
    degraded
    @3500
    healthy
    @3500 completed: until matched
    ");
}

#[test]
fn a_wait_that_times_out_says_how_the_last_run_failed() {
    let mut rig = polling(|_| {});
    assert_snapshot!(rig.write("refused\n").end_run(7, 20).story(), @r"
    @10000 failed: timed out after 10s
    remark: the last run failed: stream died (exit code: 7); last lines: refused
    ");
}

#[test]
fn lines_that_were_asked_for_are_heard_from_a_failed_run() {
    let mut rig = polling(|settings| settings.filter.patterns = pattern("error"));
    assert_eq!(rig.write("error: quota\n").end_run(1, 1).bodies(), ["error: quota"]);
    let mut rig = polling(|settings| settings.filter.urgent = pattern("FATAL"));
    assert_eq!(rig.write("FATAL\n").end_run(1, 1).bodies(), ["FATAL"]);
}

#[test]
fn a_program_that_cannot_be_run_is_told_of() {
    let story = polling(|_| {}).write("sh: crul: not found\n").end_run(127, 1).story();
    assert!(story.contains("a run failed: stream died (exit code: 127)"), "{story}");
}
