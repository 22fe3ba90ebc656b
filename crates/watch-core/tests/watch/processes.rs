//! What a command leaves behind.

use insta::assert_snapshot;
use watch_core::{Attention, Exit, LeftBehind, NamedProcess};

use crate::rig::Rig;

fn leave(rig: &mut Rig, code: i32, count: u32, are_kept: bool) -> &mut Rig {
    let processes = (1..=count).map(|pid| NamedProcess { pid, name: "no\nde".into() }).collect();
    let left = LeftBehind { exit: Exit::Code(code), processes, are_kept };
    rig.act(|watch, now| watch.handle_left_behind(now, &left))
}

#[test]
fn the_exit_is_told_at_once_and_the_watch_ends_with_what_was_kept() {
    let mut rig = Rig::new(|_, _| {});
    leave(rig.write("no such task\n"), 2, 7, true).wait(60_000).exit(2);
    assert_snapshot!(rig.story(), @r"
    @20
    [watch: the command ended (exit code: 2); still running under this job, until it is killed: 1 (no de), 2 (no de), 3 (no de), 4 (no de), 5 (no de) and 2 more; last lines: no such task]
    @60000 failed: stream died (exit code: 2)
    remark: what the command left running has ended too
    last: no such task
    ");
}

#[test]
fn what_each_run_leaves_behind_is_told_once() {
    let mut rig = Rig::new(|_, _| {});
    for _ in 0..3 {
        leave(&mut rig, 0, 1, false).end_run(0, 60);
    }
    assert_snapshot!(rig.story(), @r"
    @20
    [watch: stopped what the command left behind: 1 (no de)]
    ");
}

#[test]
fn under_auto_the_reason_is_told_once_and_a_quiet_leftover_is_no_stall() {
    let mut rig = Rig::new(|settings, _| {
        settings.filter.patterns.clear();
        settings.attention = Attention::Command;
    });
    leave(rig.write("error: no such task\n"), 2, 1, true).wait(3_600_000);
    assert_eq!(rig.notices.len(), 1, "{}", rig.story());
    assert_eq!(rig.exit(2).bodies().concat().matches("no such task").count(), 1);
}
