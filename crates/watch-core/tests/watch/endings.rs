//! How a watch ends, and what it says then.

use std::time::Duration;

use insta::assert_snapshot;
use watch_core::{Exit, SourceEnd, Watched};

use crate::rig::{Rig, pattern, seconds};

#[test]
fn a_failure_brings_the_last_lines_and_a_success_does_not() {
    let mut rig = Rig::new(|_, _| {});
    assert_snapshot!(rig.write("one\nerror\ntwo\n").exit(3).story(), @r"
    @0
    error
    @0 failed: stream died (exit code: 3)
    last: one
    last: error
    last: two
    ");
    let mut rig = Rig::new(|_, _| {});
    assert_snapshot!(rig.write("one\n").exit(0).story(), @"@0 completed: stream ended (exit code: 0)");
}

#[test]
fn a_command_of_which_nothing_was_heard_shows_its_stderr() {
    let mut rig = Rig::new(|_, _| {});
    rig.write_error("sh: tool: not found\n").write("done\n").exit(0);
    assert_eq!(rig.settlement.unwrap().1.last_lines, ["sh: tool: not found"]);
}

#[test]
fn an_awaited_process_ends_with_the_last_lines_of_its_log() {
    let mut rig = Rig::new(|_, terms| terms.watched = Watched::Process);
    let end = SourceEnd::ProcessEnded(7, Some(Exit::Signal("SIGSEGV".into())));
    assert_snapshot!(rig.write("step 9\n").end(end).story(), @r"
    @0 killed: process 7 ended (signal: SIGSEGV)
    last: step 9
    ");
}

#[test]
fn a_timeout_counts_from_the_first_arming() {
    let mut rig = Rig::new(|_, terms| {
        terms.timeout = seconds(60);
        terms.age = Duration::from_secs(45);
    });
    assert_snapshot!(rig.write("waiting\n").wait(100_000).story(), @r"
    @15000 failed: timed out after 1m
    remark: the command was stopped
    last: waiting
    ");
}

#[test]
fn only_the_until_line_completes_a_watch_that_has_one() {
    let armed = || Rig::new(|settings, _| settings.filter.until = pattern("Ready"));
    let (_, matched) = armed().write("Ready\nlater\n").wait(1000).settlement.take().unwrap();
    assert!(matched.is_until_matched() && matched.last_lines.is_empty());
    assert!(matched.remarks[0].starts_with("the command was stopped"));
    assert_snapshot!(armed().write("bye\n").exit(0).story(), @r"
    @0 failed: ended before until matched
    last: bye
    ");
}

#[test]
fn only_notices_with_lines_that_wake_count_as_events() {
    let mut rig = Rig::new(|settings, terms| {
        settings.silence = seconds(5);
        terms.max_events = 2;
    });
    rig.wait(6000).write("error 1\n").wait(1000).is_news = false;
    rig.write("error 2\n").wait(1000).is_news = true;
    assert!(rig.settlement.is_none());
    rig.write("error 3\n").wait(1000).write("error 4\n").wait(1000);
    assert_eq!(rig.bodies(), ["[watch: silent for 5s]", "error 1", "error 2", "error 3"]);
    assert_eq!(rig.settlement.unwrap().1.detail, "event budget exhausted after 2 notice(s)");
}

#[test]
fn a_failure_outranks_the_budget_that_its_last_lines_spend() {
    let mut rig = Rig::new(|_, terms| terms.max_events = 1);
    rig.write("error\n").exit(2);
    assert_eq!(rig.settlement.unwrap().1.exit_code, Some(2));
}

#[test]
fn the_last_event_lets_a_trace_finish() {
    let mut rig = Rig::new(|settings, terms| {
        settings.filter.patterns = pattern("chatter|IllegalState");
        terms.max_events = 1;
    });
    for _ in 0..29 {
        rig.write("chatter\n").wait(10);
    }
    rig.write("java.lang.IllegalStateException: closed\n").wait(200);
    rig.write("\tat app.Pool.take(Pool.java:9)\n").wait(1000);
    assert!(rig.bodies()[0].ends_with("closed\n\tat app.Pool.take(Pool.java:9)"));
}

#[test]
fn a_disarmed_watch_sends_what_it_has_heard_and_a_suspended_one_does_not_settle() {
    let mut rig = Rig::new(|_, _| {});
    assert_snapshot!(rig.write("error\n").act(|watch, _| watch.disarm()).story(), @r"
    @0
    error
    @0 killed: watch disarmed
    ");
    let mut rig = Rig::new(|_, _| {});
    assert_eq!(rig.write("error\n").act(|watch, _| watch.suspend()).story(), "@0\nerror");
}

#[test]
fn the_last_lines_cover_both_streams() {
    let chatter = "1\n2\n3\n4\n5\n";
    let mut rig = Rig::new(|_, _| {});
    rig.write("error\n").write_error("disk full\n").write(chatter).exit(1);
    assert_eq!(rig.settlement.unwrap().1.last_lines, ["disk full", "1", "2", "3", "4", "5"]);
    let mut rig = Rig::new(|_, _| {});
    rig.write("error\n").write_error(chatter).exit(1);
    assert_eq!(rig.settlement.unwrap().1.last_lines, ["error", "1", "2", "3", "4", "5"]);
}
