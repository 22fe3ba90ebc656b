//! How long to wait between runs, and for one.

use std::time::{Duration, Instant};

use watch_budget::Backoff;

use crate::{Exit, Rerun};

const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// A run that lasted this long was healthy, and resets the backoff.
const HEALTHY_RUN: Duration = Duration::from_secs(60);
/// A run of a poll has hung after so many intervals, but no sooner than this.
const HUNG_AFTER_INTERVALS: u32 = 10;
const SHORTEST_HANG: Duration = Duration::from_secs(10);
/// So many short runs in a row are a crash loop.
const CRASH_LOOP: u32 = 3;
/// A loop is over once a run has lasted twice as long as the one before, and this much more.
const MENDED_MARGIN: Duration = Duration::from_secs(2);
/// What a shell exits with when it cannot run a program, or finds none.
const SHELL_CANNOT_START: [i32; 2] = [126, 127];

pub(super) struct Schedule {
    rerun: Rerun,
    backoff: Backoff,
}

impl Schedule {
    pub(super) fn new(rerun: Rerun) -> Self {
        Self { rerun, backoff: Backoff::up_to(LONGEST_BACKOFF) }
    }

    /// How long a run may take. Only a poll has a limit.
    pub(super) fn hung_after(&self) -> Option<Duration> {
        let Rerun::Every(interval) = self.rerun else { return None };
        Some(interval.saturating_mul(HUNG_AFTER_INTERVALS).max(SHORTEST_HANG))
    }

    /// Why nothing is heard, after the [pause](Self::pause_after) for this run was asked for. A poll
    /// that merely exits non-zero has still been heard, as `grep` does when it finds nothing.
    pub(super) fn deafness_after(&self, exit: &Exit) -> Option<String> {
        match (self.rerun, exit) {
            (Rerun::Every(_), Exit::Hung(_)) => Some("its last run hung".into()),
            (Rerun::Every(_), Exit::NotStarted(cause)) => Some(cause.clone()),
            (Rerun::Every(_), Exit::Code(code)) if SHELL_CANNOT_START.contains(code) => {
                Some(format!("its command cannot be run (exit code: {code})"))
            }
            _ if self.backoff.failures() >= CRASH_LOOP => Some("its command keeps ending".into()),
            _ => None,
        }
    }

    /// How long the next run must last to end a crash loop whose last run `lasted` so long.
    pub(super) fn mended_after(lasted: Duration) -> Duration {
        (lasted * 2 + MENDED_MARGIN).min(HEALTHY_RUN)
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
    fn a_poll_has_hung_after_ten_intervals_and_at_least_ten_seconds() {
        let limit =
            |millis| Schedule::new(Rerun::Every(Duration::from_millis(millis))).hung_after();
        assert_eq!([10, 5000].map(|millis| limit(millis).unwrap().as_secs()), [10, 50]);
        assert_eq!(Schedule::new(Rerun::Always).hung_after(), None);
    }

    #[test]
    fn only_a_crash_loop_or_a_poll_that_cannot_run_is_deaf() {
        let deafness = |rerun, code| {
            let (mut schedule, exit) = (Schedule::new(rerun), Exit::Code(code));
            [(); 3].map(|()| {
                schedule.pause_after(&exit, Duration::ZERO);
                schedule.deafness_after(&exit).is_some()
            })
        };
        assert_eq!(deafness(Rerun::OnFailure, 1), [false, false, true]);
        assert_eq!(deafness(Rerun::Every(HEALTHY_RUN), 1), [false; 3]);
        assert_eq!(deafness(Rerun::Every(HEALTHY_RUN), 127), [true; 3]);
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
