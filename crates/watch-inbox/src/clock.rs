//! The time by which mutes, thresholds and cooldowns go. It never runs backwards, even across a
//! restart, since that would prolong every wait.
//!
//! It is the wall clock's time until that is set back. From then on it leads the wall clock, and
//! only the times that are shown are corrected. Moving every stamp back instead would mean
//! rewriting all that is stored.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::memory::Stamp;
use crate::{Moment, Uptime};

/// A smaller difference between the two clocks is no jump.
const TOLERANCE: Duration = Duration::from_secs(1);

/// Converts between the driver's instants and stamps.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Clock {
    instant: Instant,
    /// What it read at that instant, and what the wall clock did.
    stamp: Stamp,
    wall: Stamp,
}

/// What a later process needs to [go on](Clock::resume) from a clock.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ClockReading {
    stamp: Stamp,
    wall: Stamp,
    uptime: Option<Uptime>,
}

impl Clock {
    pub(crate) fn new(start: Moment) -> Self {
        Self { instant: start.instant, stamp: start.wall.into(), wall: start.wall.into() }
    }

    /// Goes on from an earlier process's `reading`, by at least the time that must have passed.
    pub(crate) fn resume(reading: ClockReading, now: Moment) -> Self {
        let passed = match (reading.uptime, now.uptime) {
            (Some(then), Some(now)) if then.boot == now.boot => {
                now.since_boot.saturating_sub(then.since_boot)
            }
            (Some(_), Some(now)) => now.since_boot,
            _ => Duration::ZERO,
        };
        let (stamp, wall) = (reading.stamp + passed, reading.wall + passed);
        let mut clock = Self { instant: now.instant, stamp, wall };
        clock.follow(now);
        clock
    }

    pub(crate) fn reading(&self, now: Moment) -> ClockReading {
        ClockReading { stamp: self.stamp(now.instant), wall: now.wall.into(), uptime: now.uptime }
    }

    pub(crate) fn stamp(&self, now: Instant) -> Stamp {
        let stamp = self.stamp + now.saturating_duration_since(self.instant);
        stamp.leading_by(self.stamp.since(self.wall))
    }

    pub(crate) fn instant(&self, stamp: Stamp) -> Option<Instant> {
        self.instant.checked_add(stamp.since(self.stamp))
    }

    /// Goes along with a wall clock that has run ahead, as it does while a machine sleeps. Returns
    /// whether that has jumped, either way.
    pub(crate) fn follow(&mut self, now: Moment) -> bool {
        let elapsed = now.instant.saturating_duration_since(self.instant);
        let (stamp, expected) = (self.stamp + elapsed, self.wall + elapsed);
        let wall = Stamp::from(now.wall);
        if wall.since(expected).max(expected.since(wall)) <= TOLERANCE {
            return false;
        }
        // A wall clock that catches up has been put right, and no time has passed by that.
        let has_caught_up = stamp.since(wall) <= TOLERANCE;
        let stamp = if has_caught_up { stamp.max(wall) } else { stamp + wall.since(expected) };
        *self = Self { instant: now.instant, stamp, wall };
        true
    }
}

#[cfg(test)]
mod tests {
    use std::time::{SystemTime, UNIX_EPOCH};

    use super::*;

    const NOON: i64 = 1_772_366_400;
    const HOUR: i64 = 3600;

    /// `seconds` after `start`, with the wall clock `off` by so many.
    fn moment(start: Instant, seconds: u64, off: i64, boot: u64) -> Moment {
        let since_boot = Duration::from_secs(seconds);
        let wall = UNIX_EPOCH + Duration::from_secs((NOON + off) as u64) + since_boot;
        Moment { instant: start + since_boot, wall, uptime: Some(Uptime { boot, since_boot }) }
    }

    /// The seconds since noon by the clock. What it would show must be the wall clock's time.
    #[track_caller]
    fn read(clock: &Clock, now: Moment) -> i64 {
        let stamp = clock.stamp(now.instant);
        assert_eq!(SystemTime::from(stamp), now.wall);
        stamp.since(Stamp::default()).as_secs() as i64 - NOON
    }

    #[test]
    fn follows_a_sleep_but_neither_a_step_back_nor_its_repair() {
        let start = Instant::now();
        let mut clock = Clock::new(moment(start, 0, 0, 1));
        let steps = [(10, -HOUR), (20, 0), (30, HOUR), (40, -9 * HOUR), (50, -8 * HOUR)];
        let times = steps.map(|(seconds, off)| {
            let now = moment(start, seconds, off, 1);
            assert!(clock.follow(now));
            read(&clock, now)
        });
        assert_eq!(times, [10, 20, HOUR + 30, HOUR + 40, 2 * HOUR + 50]);
    }

    #[test]
    fn counts_the_downtime_although_the_wall_clock_was_set_back_in_it() {
        let start = Instant::now();
        let then = moment(start, 100, 0, 1);
        let reading = Clock::new(then).reading(then);
        let resumed = |now| read(&Clock::resume(reading, now), now);
        assert_eq!(resumed(moment(start, 160, -HOUR, 1)), 160);
        assert_eq!(resumed(moment(start, 160, HOUR, 1)), HOUR + 160);
        // After a reboot, only the time since then is certain.
        assert_eq!(resumed(moment(start, 30, -HOUR, 2)), 130);
    }
}
