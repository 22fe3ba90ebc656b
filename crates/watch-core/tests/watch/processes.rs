//! What a command leaves behind.

use insta::assert_snapshot;
use watch_core::{Exit, LeftBehind, NamedProcess};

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
    assert_snapshot!(rig.story(), @"");
}

#[test]
fn what_each_run_leaves_behind_is_told_once() {
    let mut rig = Rig::new(|_, _| {});
    for _ in 0..3 {
        leave(&mut rig, 0, 1, false).end_run(0, 60);
    }
    assert_snapshot!(rig.story(), @"");
}
