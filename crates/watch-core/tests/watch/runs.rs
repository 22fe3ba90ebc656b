//! A command that runs again.

use std::time::Duration;

use insta::assert_snapshot;
use watch_core::Watched;

use crate::rig::Rig;

#[test]
fn a_repeated_command_reports_each_way_of_failing_once_and_its_recovery() {
    let mut rig = Rig::new(|settings, terms| {
        settings.says_when_over = true;
        terms.watched = Watched::RepeatedCommand(Duration::from_secs(60));
    });
    rig.write("no route\n").end_run(7, 60).write("no route\n").end_run(7, 60);
    assert_snapshot!(rig.end_run(1, 60).end_run(0, 60).end_run(0, 60).story(), @r"
    @20
    [watch: a run failed: stream died (exit code: 7); it still runs every 1m; last lines: no route]
    @120020
    [watch: a run failed: stream died (exit code: 1); it still runs every 1m]
    @180020
    [watch: stopped failing after 3 run(s) in 3m]
    ");
}

#[test]
fn a_crash_loop_is_reported_once_and_a_later_crash_again() {
    let mut rig = Rig::new(|_, _| {});
    rig.end_run(1, 1).end_run(1, 2).end_run(1, 4).wait(600_000).end_run(1, 1);
    assert_eq!(rig.bodies(), ["[watch: stream died (exit code: 1); restarting in 1s]"; 2]);
}

#[test]
fn the_tail_outlasts_a_run_and_the_last_lines_do_not() {
    let mut rig = Rig::new(|_, _| {});
    rig.write("first run\n").end_run(0, 1);
    assert_eq!(rig.watch.listener().tail(9), ["first run"]);
    assert!(rig.exit(1).settlement.take().unwrap().1.last_lines.is_empty());
}
