use insta::assert_snapshot;

use crate::rig::Rig;

const REFUSED: &str = "ERROR connection refused";

#[test]
fn says_once_that_a_kind_has_stopped_and_it_is_then_new() {
    let mut rig = Rig::new("cooldown=1h resolved=5m");
    rig.repeat(REFUSED, "10s", "20m").wait("10m").write(REFUSED).wait("1d");
    assert_snapshot!(rig.story());
}

#[test]
fn works_without_a_cooldown() {
    let mut rig = Rig::new("resolved=5m");
    rig.repeat(REFUSED, "2m", "6m").wait("1d");
    assert_snapshot!(rig.story());
}

#[test]
fn says_that_the_rate_has_fallen_although_lines_still_come() {
    let mut rig = Rig::new("threshold=3/1m resolved=5m");
    rig.repeat(REFUSED, "10s", "10m").repeat(REFUSED, "2m", "1h");
    assert_snapshot!(rig.story());
}

#[test]
fn says_nothing_of_what_never_woke() {
    let mut rig = Rig::new("threshold=3/1m resolved=5m");
    assert!(rig.repeat(REFUSED, "2m", "1h").wait("1d").wakes.is_empty());
}

#[test]
fn what_is_back_before_the_owner_can_be_told_has_not_stopped() {
    let mut rig = Rig::new("cooldown=1h resolved=5m");
    rig.repeat(REFUSED, "10s", "1m").inbox.set_busy(true);
    rig.wait("10m").repeat(REFUSED, "10s", "1m").inbox.set_busy(false);
    assert_eq!(rig.repeat(REFUSED, "10s", "1m").wakes.len(), 1, "{}", rig.story());
}

#[test]
fn time_without_listening_is_no_absence() {
    let mut rig = Rig::new("cooldown=1d resolved=5m");
    assert_eq!(rig.repeat(REFUSED, "10s", "1m").restart("1h").wait("4m").wakes.len(), 1);
    assert!(rig.wait("1m").last().contains("[watch: stopped after 6 line(s)"));
}
