//! A wake that has waited says how old it is.

use std::time::Duration;

use watch_inbox::{Moment, Outcome, Take};

use crate::rig::{MINUTE, Rig};

const SECOND: Duration = Duration::from_secs(1);

fn age_in(wake: &str) -> Option<&str> {
    wake.lines().find_map(|line| line.strip_prefix("[watch] this is ")?.strip_suffix(" old"))
}

#[test]
fn it_is_said_from_over_ten_seconds_on_and_spans_all_that_the_wake_holds() {
    let cases: [(&[u32], _); 5] = [
        (&[10], None),
        (&[11], Some("11s")),
        (&[2, 43], Some("45s")),
        (&[300, 1], Some("up to 5m1s")),
        (&[60, 3540, 60], Some("1m to 1h1m")),
    ];
    for (pauses, age) in cases {
        let mut rig = Rig::new(|_| {});
        for (job, &seconds) in ["a", "a", "b"].iter().zip(pauses) {
            rig.hear(job, "disk full");
            rig.pass(seconds * SECOND);
        }
        assert_eq!(age_in(&rig.crash().turn()), age, "{pauses:?}");
    }
}

#[test]
fn it_grows_while_a_wake_fails_and_fits_in_a_full_one() {
    let mut rig = Rig::new(|rules| (rules.policy.wakes, rules.max_wake_bytes) = (1, Some(600)));
    rig.hear("q", &"x\n".repeat(1000));
    rig.turn();
    assert_eq!(age_in(&rig.failing_turn().0), Some("1m"));
    rig.pass(90 * MINUTE);
    let wake = rig.turn();
    assert!(wake.starts_with("[watch] redelivered\n") && wake.len() <= 600, "{wake}");
    assert_eq!(age_in(&wake), Some("1h31m"));
}

#[test]
fn a_queue_that_lags_a_little_for_hours_is_not_hours_old() {
    let mut rig = Rig::new(|rules| rules.max_wake_bytes = Some(600));
    let line = "x".repeat(300);
    let mut last = String::new();
    rig.hear("q", &line);
    for _ in 0..200 {
        rig.pass(MINUTE);
        rig.hear("q", &line);
        let wake = rig.take(Take::Free(None), Duration::ZERO).unwrap();
        rig.conclude(wake.id, Outcome::Acknowledged);
        last = wake.text;
    }
    assert_eq!(age_in(&last), Some("up to 2m"));
}

#[test]
fn it_goes_by_the_wall_clock_through_a_sleep_and_after_that_is_set_back() {
    let mut rig = Rig::new(|_| {});
    let awake = rig.now();
    rig.hear("a", "before the lid was closed");
    rig.hub.set_time(Moment { wall: awake.wall + 480 * MINUTE, ..awake });
    rig.hear("a", "after");
    assert_eq!(age_in(&rig.turn()), Some("up to 8h"));
    rig.hub.set_time(awake);
    rig.hear("a", "fresh");
    assert_eq!(age_in(&rig.turn()), None);
}
