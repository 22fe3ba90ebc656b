use insta::assert_snapshot;

use crate::rig::{Rig, chance};

const SLOW: &str = "ERROR slow query";

#[test]
fn wakes_once_at_the_rate_and_again_only_after_it_has_fallen() {
    let mut rig = Rig::new("threshold=3/1m");
    rig.repeat(SLOW, "2m", "10m").repeat(SLOW, "10s", "10m").wait("5m").repeat(SLOW, "10s", "1m");
    assert_snapshot!(rig.story());
}

#[test]
fn a_pace_just_at_the_rate_wakes_once() {
    let mut rig = Rig::new("threshold=6/1m");
    rig.repeat(SLOW, "10100ms", "1h");
    assert_eq!(rig.wakes.len(), 1, "{}", rig.story());
}

#[test]
fn a_rate_that_wanders_around_the_limit_does_not_flap() {
    let mut rig = Rig::new("threshold=20/1m");
    rig.serve("3h", |second| vec![SLOW.to_owned(); usize::from(chance(second) < 1.0 / 3.0)]);
    assert_eq!(rig.wakes.len(), 1, "{}", rig.story());
}

#[test]
fn urgent_lines_pass_regardless() {
    let mut rig = Rig::new("threshold=20/1m");
    rig.write(SLOW).wait("1s").write("PANIC").wait("1s");
    assert_snapshot!(rig.story());
}

#[test]
fn with_a_cooldown_reminders_and_new_kinds_pass_while_the_rate_is_over() {
    let mut rig = Rig::new("threshold=3/1m cooldown=10m");
    rig.repeat(SLOW, "10s", "12m").write("ERROR disk full").wait("5m");
    rig.write("ERROR alone").wait("1d");
    assert_snapshot!(rig.story());
}

#[test]
fn a_restart_keeps_the_count_and_does_not_wake_again() {
    let mut rig = Rig::new("threshold=4/1m");
    rig.repeat(SLOW, "1s", "3s").restart("1s").repeat(SLOW, "1s", "1s");
    assert_eq!(rig.wakes.len(), 1);
    assert_eq!(rig.restart("1s").repeat(SLOW, "1s", "1m").wakes.len(), 1);
}
