//! Wakes that a turn did not deal with, and wakes that a daily cap holds back.

use watch_inbox::{Outcome, OwnerInbox};

use crate::rig::Rig;

#[test]
fn however_many_are_set_aside_every_line_comes_again_after_a_crash_and_a_retry() {
    for job in ["log", "queue"] {
        let mut rig = Rig::new(|_| {});
        for number in 0..50 {
            rig.hear(job, &format!("line {number}."));
            let wake = rig.next_wake();
            rig.conclude(wake.id, Outcome::Unhandled);
        }
        let mut rig = rig.crash();
        assert!(rig.stays_quiet());
        assert_eq!(rig.state().set_aside, 32);

        rig.inbox(OwnerInbox::retry);
        let again: String = (0..32).map(|_| rig.turn()).collect();
        for number in 0..50 {
            assert_eq!(again.matches(&format!("line {number}.")).count(), 1, "{again}");
        }
        assert!(rig.stays_quiet());
    }
}

#[test]
fn retries_of_noise_leave_the_last_tenth_to_an_urgent_line_and_its_retries() {
    let mut rig = Rig::new(|rules| rules.policy.max_per_day = 20);
    rig.hear("log", "noise");
    rig.inbox(|inbox| inbox.set_may_be_urgent(&"log".into(), true));
    for _ in 0..18 {
        rig.failing_turn();
    }
    assert!(rig.stays_quiet());
    rig.hear("log", "URGENT");
    assert!(rig.failing_turn().0.contains("URGENT"));
    assert!(rig.turn().contains("URGENT"));
    assert!(rig.state().verdict.is_some_and(|verdict| verdict.is_capped()));
}
