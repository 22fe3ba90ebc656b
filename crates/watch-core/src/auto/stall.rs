//! How long a job may be silent, by its own habit.

use std::time::{Duration, Instant};

/// A job has stalled when it is silent for this many times its longest pause, and at least this.
const PAUSES_IN_STALL: u32 = 5;
const SHORTEST_STALL: Duration = Duration::from_secs(120);

#[derive(Debug, Default)]
pub(super) struct Habit {
    /// Its silence is no stall: it serves, or the last thing that it did was to finish a run.
    pub(super) is_at_rest: bool,
    last_output_at: Option<Instant>,
    longest_pause: Duration,
}

impl Habit {
    pub(super) fn note_output(&mut self, now: Instant) {
        if !self.is_at_rest {
            self.longest_pause = self.longest_pause.max(self.silence(now));
        }
        self.last_output_at = Some(now);
    }

    /// How long it has been silent.
    pub(super) fn silence(&self, now: Instant) -> Duration {
        self.last_output_at.map_or(Duration::ZERO, |last| now - last)
    }

    /// How long a silence is a stall. `None` at rest, and for a job that has never spoken and so
    /// has no habit.
    pub(super) fn patience(&self) -> Option<Duration> {
        let patience = SHORTEST_STALL.max(self.longest_pause * PAUSES_IN_STALL);
        self.last_output_at.filter(|_| !self.is_at_rest).map(|_| patience)
    }
}
