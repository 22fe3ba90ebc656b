//! A wall clock that is set back prolongs nothing.

use std::time::Duration;

use watch_inbox::{MuteOrder, Take};

use crate::rig::{MINUTE, OWNER, Rig};

const YEAR: Duration = Duration::from_secs(365 * 86_400);

fn a_year_ahead() -> Rig {
    let mut rig = Rig::new(|_| {});
    rig.set_wall_clock(YEAR);
    rig.pass(MINUTE);
    rig
}

fn wakes_now(rig: &mut Rig) -> bool {
    rig.take(Take::Turn, Duration::ZERO).is_some()
}

#[test]
fn a_mute_ends_on_time_and_shows_the_wall_clocks_time() {
    for is_down in [false, true] {
        let mut rig = a_year_ahead();
        let job = rig.arm("app", "app");
        rig.hub.mute(OWNER, MuteOrder { duration: 10 * MINUTE, ..MuteOrder::default() }).unwrap();
        rig.set_wall_clock(Duration::ZERO);
        if is_down {
            rig.elapsed += 9 * MINUTE;
        } else {
            rig.pass(9 * MINUTE);
        }
        let mut rig = rig.crash();
        rig.arm("app", "app");
        let now = rig.now();
        assert_eq!(rig.inbox(|inbox| inbox.mutes(&job, now.instant))[0].until(), now.wall + MINUTE);
        rig.hear("app", "ERROR muted");
        assert!(!wakes_now(&mut rig));
        rig.pass(MINUTE);
        rig.hear("app", "ERROR news");
        assert!(wakes_now(&mut rig));
    }
}

#[test]
fn a_threshold_is_reached_again() {
    let (mut rig, job, burst) = (a_year_ahead(), "over 3/1m", "ERROR a\nERROR b\nERROR c");
    rig.hear(job, burst);
    rig.turn();
    rig.set_wall_clock(Duration::ZERO);
    rig.elapsed += 5 * MINUTE;
    let mut rig = rig.crash();
    rig.arm(job, "app");
    rig.hear(job, "ERROR alone");
    assert!(!wakes_now(&mut rig));
    rig.hear(job, burst);
    assert!(wakes_now(&mut rig));
}
