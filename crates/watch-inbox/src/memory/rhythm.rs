//! When one kind comes: enough to tell its return from more of the same.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::stamp::{MINUTE, Stamp};

/// A pause is this many times the usual gap.
const GAPS_IN_PAUSE: f64 = 10.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Rhythm {
    pub(super) first: Stamp,
    pub(super) last: Stamp,
    pub(super) times: u64,
    /// The sums of the gaps and of their squares, in seconds. Their ratio weighs a gap by its
    /// length, so that five minutes of flood do not outvote a day of one line an hour.
    gaps: (f64, f64),
}

impl Rhythm {
    /// A kind that has been heard from `first` to `last`, before its events are added.
    pub(super) fn new(first: Stamp, last: Stamp) -> Self {
        Self { first, last, times: 0, gaps: (0.0, 0.0) }
    }

    /// As `new`, for a kind that has returned. If it was one short burst before, the pause is its
    /// usual gap: otherwise a job that fails in the same way every hour would be new every hour.
    pub(super) fn again(&self, first: Stamp, last: Stamp, cooldown: Duration) -> Self {
        let mut next = Self::new(first, last);
        if self.lasted() < cooldown.min(MINUTE) {
            next.add_gap(first.since(self.last));
        }
        next
    }

    pub(super) fn count(&mut self, times: u64, now: Stamp) {
        self.add_gap(now.since(self.last));
        self.last = now;
        self.times += times;
    }

    fn add_gap(&mut self, gap: Duration) {
        self.gaps.0 += gap.as_secs_f64();
        self.gaps.1 += gap.as_secs_f64().powi(2);
    }

    pub(super) fn lasted(&self) -> Duration {
        self.last.since(self.first)
    }

    pub(super) fn has_repeated(&self) -> bool {
        self.times > 1
    }

    /// Whether an event at `now` ends a pause of at least `shortest` that is long for this kind.
    pub(super) fn ends_pause(&self, now: Stamp, shortest: Duration) -> bool {
        let (sum, squares) = self.gaps;
        let usual_gap = if sum > 0.0 { squares / sum } else { 0.0 };
        let pause = now.since(self.last);
        pause >= shortest && pause.as_secs_f64() >= usual_gap * GAPS_IN_PAUSE
    }
}
