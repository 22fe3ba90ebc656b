//! Keeps a review of all jobs from following each of thousands of changes.

use std::time::{Duration, Instant};

/// After a review, the daemon has this many times as long for other work.
const REST_PER_REVIEW: u32 = 7;
/// A review may seem to take hours, if the process is stopped in it.
const LONGEST_REST: Duration = Duration::from_secs(1);

/// Among a few jobs its rests are too short to notice.
#[derive(Debug, Default)]
pub(crate) struct Pacer {
    rests_until: Option<Instant>,
}

impl Pacer {
    /// A review that began at `start` is done.
    pub(crate) fn note_review(&mut self, start: Instant) {
        let rest = LONGEST_REST.min(start.elapsed() * REST_PER_REVIEW);
        self.rests_until = Some(Instant::now() + rest);
    }

    /// Waits until the next may begin. Cancel safe.
    pub(crate) async fn rest(&self) {
        if let Some(until) = self.rests_until.filter(|&until| until > Instant::now()) {
            tokio::time::sleep_until(until.into()).await;
        }
    }
}
