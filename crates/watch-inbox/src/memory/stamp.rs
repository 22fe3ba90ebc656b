//! Time as the memory keeps it.

use std::ops::{Add, Sub};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use watch_core::format_roughly;

use crate::Moment;

pub(super) const SECOND: Duration = Duration::from_secs(1);
pub(super) const MINUTE: Duration = Duration::from_secs(60);
pub(super) const HOUR: Duration = Duration::from_secs(3600);
pub(super) const DAY: Duration = Duration::from_secs(86_400);

/// Milliseconds since 1970. A stamp means the same after a restart, so a saved kind needs no
/// rewriting while nothing happens to it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Stamp(pub(crate) u64);

impl Stamp {
    /// Zero if `earlier` is not.
    pub(crate) fn since(self, earlier: Stamp) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    /// Its time of day in UTC, and how long before `now` it was if that leaves the day in doubt.
    pub(super) fn seen_from(self, now: Stamp) -> String {
        let second = self.0 / 1000 % DAY.as_secs();
        let time = format!("{:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60);
        let ago = now.since(self);
        if ago > DAY + HOUR { format!("{time}, {} ago", format_roughly(ago)) } else { time }
    }
}

impl Add<Duration> for Stamp {
    type Output = Stamp;

    fn add(self, duration: Duration) -> Stamp {
        Stamp(self.0.saturating_add(duration.as_millis().try_into().unwrap_or(u64::MAX)))
    }
}

impl Sub<Duration> for Stamp {
    type Output = Stamp;

    fn sub(self, duration: Duration) -> Stamp {
        Stamp(self.0.saturating_sub(duration.as_millis().try_into().unwrap_or(u64::MAX)))
    }
}

impl From<SystemTime> for Stamp {
    fn from(time: SystemTime) -> Self {
        Stamp::default() + time.duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

impl From<Stamp> for SystemTime {
    fn from(stamp: Stamp) -> Self {
        UNIX_EPOCH + stamp.since(Stamp::default())
    }
}

/// Converts between the driver's instants and stamps.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Clock {
    instant: Instant,
    stamp: Stamp,
}

impl Clock {
    pub(crate) fn new(start: Moment) -> Self {
        Self { instant: start.instant, stamp: start.wall.into() }
    }

    pub(crate) fn stamp(&self, now: Instant) -> Stamp {
        self.stamp + now.saturating_duration_since(self.instant)
    }

    pub(crate) fn instant(&self, stamp: Stamp) -> Option<Instant> {
        self.instant.checked_add(stamp.since(self.stamp))
    }

    /// Follows a wall clock that has run ahead, as it does while a machine sleeps. It never goes
    /// back, which would prolong every wait.
    pub(crate) fn correct(&mut self, now: Instant, wall: SystemTime) {
        if Stamp::from(wall).since(self.stamp(now)) > SECOND {
            *self = Self::new(Moment::new(now, wall));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn says_how_long_ago_if_the_day_is_in_doubt() {
        let noon = Stamp(1_772_366_403_020);
        assert_eq!(noon.seen_from(noon + DAY), "12:00:03");
        assert_eq!(noon.seen_from(noon + 7 * DAY), "12:00:03, 7d ago");
    }
}
