//! A settlement's last lines say nothing that its owner has been shown.

use std::time::Duration;

use watch_core::{Settlement, Status};
use watch_inbox::{Outcome, Take};

use crate::rig::Rig;

fn died(last_lines: &[&str]) -> Option<Settlement> {
    let last_lines = last_lines.iter().map(|&line| line.to_owned()).collect();
    Some(Settlement { last_lines, ..Settlement::new(Status::Failed, "stream died") })
}

fn last_lines_in(wake: &str) -> Vec<&str> {
    wake.lines().skip_while(|line| !line.starts_with("[watch: last lines")).skip(1).collect()
}

#[test]
fn they_leave_out_what_the_same_wake_shows_but_its_parts_keep_them() {
    let mut rig = Rig::new(|_| {});
    let lines = ["10:15:07 linking", "10:15:08 undefined reference", "10:15:08 giving up"];
    rig.report("a", "undefined reference", died(&lines));
    let wake = rig.next_wake();
    assert_eq!(last_lines_in(&wake.text), [lines[0], lines[2]]);
    assert_eq!(wake.parts[0].settlement.as_ref().unwrap().last_lines, lines);
}

#[test]
fn they_leave_out_what_led_a_full_notice_in_an_earlier_wake() {
    let mut rig = Rig::new(|_| {});
    let filler: String = (0..70).map(|line| format!("\n{line} {}", "x".repeat(50))).collect();
    rig.hear("a", &format!("the cause{filler}"));
    assert!(rig.turn().len() > 3500);
    rig.report("a", "", died(&["the cause", "giving up"]));
    assert_eq!(last_lines_in(&rig.turn()), ["giving up"]);
}

#[test]
fn a_wake_that_was_dropped_has_shown_nothing() {
    let mut rig = Rig::new(|_| {});
    rig.hear("a", "the cause");
    let wake = rig.next_wake();
    rig.conclude(wake.id, Outcome::Dropped);
    rig.report("a", "", died(&["the cause"]));
    assert_eq!(last_lines_in(&rig.turn()), ["the cause"]);
}

#[test]
fn a_host_that_announces_the_end_gets_no_wake_for_lines_that_were_shown() {
    let mut rig = Rig::new(|_| {});
    rig.hear("hosted", "the cause");
    rig.turn();
    rig.report("hosted", "", died(&["the cause"]));
    assert!(rig.take(Take::Unannounced("hosted"), Duration::ZERO).is_none());
}
