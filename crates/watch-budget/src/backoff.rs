//! When to try again.

use std::time::{Duration, Instant};

const FIRST_WAIT: Duration = Duration::from_secs(1);

/// The waits after failures in a row: one second, doubling up to a limit.
#[derive(Debug, Clone)]
pub struct Backoff {
    longest: Duration,
    pub(crate) failures: u32,
    pub(crate) until: Option<Instant>,
}

impl Backoff {
    /// No wait will be longer than `longest`. The first try needs none.
    pub fn up_to(longest: Duration) -> Self {
        Self { longest, failures: 0, until: None }
    }

    /// Records a failure at `now`, and returns the wait until the next try.
    pub fn fail(&mut self, now: Instant) -> Duration {
        let wait = (FIRST_WAIT * 2u32.saturating_pow(self.failures)).min(self.longest);
        self.failures = self.failures.saturating_add(1);
        self.until = Some(now + wait);
        wait
    }

    /// Ends the wait, and forgets the failures.
    pub fn reset(&mut self) {
        *self = Self::up_to(self.longest);
    }

    /// What is left of the wait at `now`. Zero if the next try is due.
    pub fn remaining(&self, now: Instant) -> Duration {
        self.until.map_or(Duration::ZERO, |until| until.saturating_duration_since(now))
    }

    /// How many tries in a row have failed.
    pub fn failures(&self) -> u32 {
        self.failures
    }
}
