//! Time as the memory keeps it.

use std::cmp::Ordering;
use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use watch_core::format_roughly;

pub(super) const SECOND: Duration = Duration::from_secs(1);
pub(super) const MINUTE: Duration = Duration::from_secs(60);
pub(super) const HOUR: Duration = Duration::from_secs(3600);
pub(super) const DAY: Duration = Duration::from_secs(86_400);

/// A time on the [`Clock`](crate::clock::Clock). A stamp means the same after a restart, so a saved
/// kind needs no rewriting while nothing happens to it.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Stamp {
    /// Since 1970.
    millis: u64,
    /// How far the clock led the wall clock when it gave this. It only serves to show times.
    #[serde(skip)]
    lead_millis: u64,
}

impl Stamp {
    pub(super) const NEVER: Stamp = Stamp { millis: u64::MAX, lead_millis: 0 };

    pub(crate) fn leading_by(self, lead: Duration) -> Stamp {
        Stamp { lead_millis: millis_of(lead), ..self }
    }

    /// Zero if `earlier` is not.
    pub(crate) fn since(self, earlier: Stamp) -> Duration {
        Duration::from_millis(self.millis.saturating_sub(earlier.millis))
    }

    /// The same time, to be shown by the wall clock as that is set `now`.
    pub(super) fn as_of(self, now: Stamp) -> Stamp {
        Stamp { millis: self.millis, ..now }
    }

    fn wall_millis(self) -> u64 {
        self.millis.saturating_sub(self.lead_millis)
    }

    /// Its time of day in UTC, and how long before `now` it was if that leaves the day in doubt.
    pub(super) fn seen_from(self, now: Stamp) -> String {
        let second = self.as_of(now).wall_millis() / 1000 % DAY.as_secs();
        let time = format!("{:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60);
        let ago = now.since(self);
        if ago > DAY + HOUR { format!("{time}, {} ago", format_roughly(ago)) } else { time }
    }
}

fn millis_of(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

impl PartialEq for Stamp {
    fn eq(&self, other: &Self) -> bool {
        self.millis == other.millis
    }
}

impl Eq for Stamp {}

impl PartialOrd for Stamp {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Stamp {
    fn cmp(&self, other: &Self) -> Ordering {
        self.millis.cmp(&other.millis)
    }
}

impl Add<Duration> for Stamp {
    type Output = Stamp;

    fn add(self, duration: Duration) -> Stamp {
        Stamp { millis: self.millis.saturating_add(millis_of(duration)), ..self }
    }
}

impl Sub<Duration> for Stamp {
    type Output = Stamp;

    fn sub(self, duration: Duration) -> Stamp {
        Stamp { millis: self.millis.saturating_sub(millis_of(duration)), ..self }
    }
}

impl From<SystemTime> for Stamp {
    fn from(time: SystemTime) -> Self {
        Stamp::default() + time.duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

impl From<Stamp> for SystemTime {
    fn from(stamp: Stamp) -> Self {
        UNIX_EPOCH + Duration::from_millis(stamp.wall_millis())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn says_how_long_ago_if_the_day_is_in_doubt() {
        let noon = Stamp { millis: 1_772_366_403_020, lead_millis: 0 };
        assert_eq!(noon.seen_from(noon + DAY), "12:00:03");
        assert_eq!(noon.seen_from(noon + 7 * DAY), "12:00:03, 7d ago");
        assert_eq!(noon.seen_from(noon.leading_by(HOUR)), "11:00:03");
    }
}
