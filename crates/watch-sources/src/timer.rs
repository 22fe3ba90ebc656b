//! A source with no lines, which ends at a time.

use std::time::{Duration, SystemTime};

use tokio::time::Instant;

/// A sleep stands still while the machine is suspended, so the wall clock is read this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

/// When a [timer](crate::Source::timer) ends.
#[derive(Debug, Clone, Copy)]
pub struct Timer {
    due: SystemTime,
    /// The same moment by the clock that nobody can set back.
    due_at_latest: Option<Instant>,
}

impl Timer {
    /// Ends when the wall clock reads `due`.
    pub fn at(due: SystemTime) -> Self {
        Self { due, due_at_latest: None }
    }

    /// Ends `duration` after `start`, also if the wall clock is set back meanwhile.
    pub fn after(duration: Duration, start: SystemTime) -> Self {
        let left = duration.saturating_sub(start.elapsed().unwrap_or_default());
        Self { due: start + duration, due_at_latest: Some(Instant::now() + left) }
    }

    /// Cancel safe.
    pub(crate) async fn ended(&self) {
        while !self.left().is_zero() {
            tokio::time::sleep(self.left().min(LONGEST_SLEEP)).await;
        }
    }

    fn left(&self) -> Duration {
        let left = self.due.duration_since(SystemTime::now()).unwrap_or_default();
        self.due_at_latest.map_or(left, |latest| left.min(latest.duration_since(Instant::now())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_resumed_timer_waits_only_for_the_rest() {
        let (hour, start) = (Duration::from_secs(3600), Instant::now());
        Timer::after(3 * hour, SystemTime::now() - 2 * hour).ended().await;
        assert_eq!((start.elapsed().as_secs_f64() / 60.0).round(), 60.0);
    }
}
