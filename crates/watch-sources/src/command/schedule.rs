//! How long to wait between runs.

use std::time::{Duration, Instant};

use watch_budget::Backoff;

use crate::{Exit, Rerun};

const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// A run that lasted this long was healthy, and resets the backoff.
const HEALTHY_RUN: Duration = Duration::from_secs(60);

pub(super) struct Schedule {
    rerun: Rerun,
    backoff: Backoff,
}

impl Schedule {
    pub(super) fn new(rerun: Rerun) -> Self {
        Self { rerun, backoff: Backoff::up_to(LONGEST_BACKOFF) }
    }

    /// The pause after a run, or `None` if that was the last.
    pub(super) fn pause_after(&mut self, exit: &Exit, lasted: Duration) -> Option<Duration> {
        match self.rerun {
            rerun if !rerun.follows(exit) => None,
            Rerun::Every(interval) => Some(interval.saturating_sub(lasted)),
            _ => {
                if lasted >= HEALTHY_RUN {
                    self.backoff.reset();
                }
                Some(self.backoff.fail(Instant::now()))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backoff_doubles_to_its_cap_and_a_healthy_run_resets_it() {
        let mut schedule = Schedule::new(Rerun::Always);
        let pauses = [0, 0, 0, 0, 0, 0, 0, 59, 60, 0].map(|lasted| {
            schedule.pause_after(&Exit::Code(0), Duration::from_secs(lasted)).unwrap().as_secs()
        });
        assert_eq!(pauses, [1, 2, 4, 8, 16, 32, 60, 60, 1, 2]);
    }

    #[test]
    fn an_interval_counts_from_the_start_of_a_run() {
        let mut schedule = Schedule::new(Rerun::Every(Duration::from_secs(10)));
        let pauses = [3, 15].map(|lasted| {
            schedule.pause_after(&Exit::Code(1), Duration::from_secs(lasted)).unwrap().as_secs()
        });
        assert_eq!(pauses, [7, 0]);
    }
}
