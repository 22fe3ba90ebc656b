//! A source moves on only past lines that are safe.

use std::time::Duration;

use watch_inbox::{HubEvent, Outcome, Take};

use crate::rig::{Offset, Rig, ended};

fn confirmed(rig: &Rig) -> Vec<u64> {
    let position = |event: &HubEvent| match event {
        HubEvent::Confirm(_, position) => Some(*position),
        _ => None,
    };
    rig.events.iter().filter_map(position).collect()
}

#[test]
fn without_stored_lines_a_place_is_freed_by_the_wake_that_ends_there() {
    let mut rig = Rig::with_only_cursors_kept();
    rig.report_at("a", "", None, Some(1));
    rig.report_at("a", "one", None, Some(10));
    rig.report_at("a", "two", None, Some(20));
    let wake = rig.next_wake();
    rig.report_at("a", "three", None, Some(30));
    rig.report_at("a", "four", None, Some(40));
    assert_eq!(rig.cursors["a"], 1);
    rig.conclude(wake.id, Outcome::Acknowledged);
    assert_eq!(rig.cursors["a"], 20);
    rig.failing_turn();
    assert_eq!(rig.cursors["a"], 20);
    rig.turn();
    assert_eq!((rig.cursors["a"], confirmed(&rig)), (40, vec![1, 20, 40]));
}

#[test]
fn a_long_queue_never_frees_a_place_early() {
    let mut rig = Rig::with_only_cursors_kept();
    for line in 1..=1000 {
        rig.report_at("q", &format!("{line} {}", "x".repeat(100)), None, Some(line));
    }
    let mut delivered = 0;
    while let Some(wake) = rig.take(Take::Free(None), Duration::ZERO) {
        rig.conclude(wake.id, Outcome::Acknowledged);
        delivered += wake.parts[0].notice.as_ref().unwrap().0.count();
        assert!(rig.cursors.get("q").is_none_or(|&at| at <= delivered));
    }
    assert_eq!(rig.cursors["q"], 1000);
    assert!(confirmed(&rig).len() > 1, "places in the middle are kept too");
}

#[test]
fn with_stored_lines_senders_are_answered_by_the_commit_and_not_before() {
    let mut rig = Rig::new(|_| {});
    rig.report_at("a", "one", None, Some(10));
    rig.is_disk_full = true;
    rig.report_at("a", "two", None, Some(20));
    assert_eq!(confirmed(&rig), [10]);
    rig.is_disk_full = false;
    rig = rig.crash();
    assert_eq!(confirmed(&rig), [10, 20]);
    assert_eq!(rig.hub.job("a").unwrap().progress.as_deref(), Some(&Offset(20)));
    assert!(rig.turn().ends_with("2 lines:\none\ntwo"));
}

#[test]
fn a_settled_job_keeps_no_place() {
    let mut rig = Rig::new(|_| {});
    rig.report_at("a", "one", None, Some(10));
    rig.report_at("a", "two", ended(), Some(20));
    assert!(rig.crash().hub.job("a").unwrap().progress.is_none());
}

#[test]
fn a_full_queue_pauses_its_source_until_half_is_delivered() {
    let mut rig = Rig::new(|rules| rules.max_queue_bytes = 1024);
    rig.hear("q", &"order\n".repeat(300));
    assert!(rig.hub.paused().contains("q"));
    rig.collect();
    assert!(rig.hub.paused().is_empty());
    assert_eq!(rig.events, [true, false].map(|paused| HubEvent::SetPaused("q".into(), paused)));
}
