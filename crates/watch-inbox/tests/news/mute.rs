use insta::assert_snapshot;
use watch_inbox::{MuteAuthor, Muted};

use crate::rig::{Rig, app, span};

const DEPLOY: &str = "ERROR deploy in progress";

fn mute(rig: &mut Rig, pattern: Option<&str>, length: &str) {
    let muted = pattern.map_or(Muted::default(), |source| Muted::matching(source, false).unwrap());
    rig.inbox.mute(&app(), &muted, span(length), rig.now);
}

#[test]
fn counts_through_a_restart_lets_urgent_lines_pass_and_tells_afterwards() {
    let mut rig = Rig::new("");
    mute(&mut rig, None, "1h");
    rig.repeat(DEPLOY, "10m", "20m").restart("1m").write(DEPLOY).wait("1m").write("PANIC");
    assert_eq!(rig.inbox.mutes(&app(), rig.now)[0].lines(), 3);
    rig.wait("2h").write(DEPLOY).wait("1s");
    assert_snapshot!(rig.story());
}

#[test]
fn a_pattern_covers_only_its_lines_and_urgent_ones_too() {
    let mut rig = Rig::new("");
    mute(&mut rig, Some("deploy"), "1h");
    rig.write("PANIC in deploy\nERROR disk full").wait("1m");
    assert_eq!(rig.inbox.unmute(&app(), MuteAuthor::Operator, rig.now), 1);
    rig.write(DEPLOY).wait("1s");
    assert_snapshot!(rig.story());
}

#[test]
fn covers_what_came_during_the_turn_that_muted_it() {
    let mut rig = Rig::new("");
    rig.inbox.set_busy(true);
    mute(rig.write(DEPLOY).wait("1s"), Some("deploy"), "1h");
    rig.inbox.set_busy(false);
    assert!(rig.wait("1d").wakes.is_empty());
    assert!(rig.end().last().contains("[watch: muted 1 line(s) matching /deploy/"));
}

#[test]
fn silences_reminders_and_is_not_taken_for_the_end_of_the_trouble() {
    let mut rig = Rig::new("cooldown=10m resolved=5m");
    mute(rig.repeat(DEPLOY, "1m", "3m"), Some("deploy"), "1h");
    assert_eq!(rig.repeat(DEPLOY, "1m", "59m").wakes.len(), 1, "{}", rig.story());
    assert!(!rig.repeat(DEPLOY, "1m", "1h").story().contains("stopped"));
}

#[test]
fn its_end_is_one_wake_for_the_kinds_that_were_new_in_it() {
    let mut rig = Rig::new("cooldown=1d");
    mute(rig.write(DEPLOY).wait("1m"), None, "1h");
    rig.repeat(DEPLOY, "1m", "10m").repeat("ERROR migration 7 failed", "1m", "10m").restart("1m");
    rig.wait("1h").write("ERROR migration 7 failed").wait("1h");
    assert_snapshot!(rig.story());
}

#[test]
fn its_end_is_no_wake_if_nothing_was_new() {
    let mut rig = Rig::new("cooldown=1d");
    mute(rig.write(DEPLOY).wait("1m"), None, "1h");
    assert_eq!(rig.write(DEPLOY).wait("2h").wakes.len(), 1, "{}", rig.story());
}

#[test]
fn what_a_short_mute_kept_waits_for_the_end_of_a_longer_one_of_the_whole_job() {
    let mut rig = Rig::new("cooldown=1d");
    mute(&mut rig, Some("deploy"), "10m");
    mute(rig.write(DEPLOY).wait("1m"), None, "1h");
    assert!(rig.write("ERROR disk full").wait("59m").wakes.is_empty());
    assert_eq!(rig.wait("1d").wakes.len(), 1);
    assert!(rig.last().contains(DEPLOY) && rig.last().contains("disk full"), "{}", rig.story());
}
