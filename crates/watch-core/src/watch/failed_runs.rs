//! Reports the failure of a command that runs again: once, however often it repeats.

use std::time::{Duration, Instant};

use super::poll_wait::PollWait;
use super::{Exit, Settlement, Status, Watch, Watched};
use crate::{Attention, Lapse, format_duration, format_roughly};

/// A restart's backoff is this short only when the run before it was not part of a crash loop.
const FIRST_RESTART: Duration = Duration::from_secs(1);
/// As many as fit in a remark.
const LINES_WITH_FAILURE: usize = 3;

impl Watch {
    /// A run of the command has ended, its streams are closed, and it runs again in `next_in`.
    pub fn handle_run_end(&mut self, now: Instant, exit: &Exit, next_in: Duration) {
        let outcome = Settlement::of_exit(exit);
        let failure = (outcome.status != Status::Completed).then_some(outcome.detail);
        self.listener.conclude_run(now, failure.is_some());
        if self.end_run_of_poll_wait(now, exit, failure.as_deref()) {
            return self.listener.end_run(now, true);
        }
        match &failure {
            Some(failure) => self.remark_on_failure(now, failure, next_in),
            None if self.failing.is_some() => self.remark_on_recovery(now),
            None => {}
        }
        self.listener.end_run(now, failure.is_some());
        self.failing = failure;
    }

    /// Returns whether the run has only failed as one does before the `until` line comes.
    fn end_run_of_poll_wait(&mut self, now: Instant, exit: &Exit, failure: Option<&str>) -> bool {
        let Some(mut wait) = self.poll_wait.take() else { return false };
        wait.hold(self.listener.flush(now));
        let has_matched = self.listener.has_matched_until();
        let failure = failure.filter(|_| PollWait::expects(exit));
        wait.failure =
            failure.map(|how| self.with_last_lines(format!("the last run failed: {how}")));
        if failure.is_some() && !has_matched {
            wait.drop_run();
        }
        wait.release();
        self.poll_wait = Some(wait);
        failure.is_some()
    }

    fn remark_on_failure(&mut self, now: Instant, failure: &str, next_in: Duration) {
        self.failed_runs.get_or_insert((now, 0)).1 += 1;
        let is_repeat = self.failing.as_deref() == Some(failure);
        let remark = match self.watched {
            Watched::RepeatedCommand(_) if is_repeat => return,
            Watched::RepeatedCommand(every) => {
                format!("a run failed: {failure}; it still runs every {}", format_duration(every))
            }
            _ if is_repeat && next_in > FIRST_RESTART => return,
            _ => format!("{failure}; restarting in {}", format_duration(next_in)),
        };
        let remark = self.with_last_lines(remark);
        self.listener.handle_remark(now, &remark);
    }

    pub(super) fn with_last_lines(&self, mut remark: String) -> String {
        let last_lines = self.listener.last_lines();
        let has_reason = self.listener.settings().attention == Attention::Command;
        if !last_lines.is_empty() && !has_reason {
            let newest = &last_lines[last_lines.len().saturating_sub(LINES_WITH_FAILURE)..];
            remark += &format!("; last lines: {}", newest.join(" | "));
        }
        remark
    }

    fn remark_on_recovery(&mut self, now: Instant) {
        let remark = match self.failed_runs.take() {
            Some((since, runs)) => {
                format!("stopped failing after {runs} run(s) in {}", format_roughly(now - since))
            }
            // The runs that failed were before a restart.
            None => "stopped failing".to_owned(),
        };
        let is_repeated = matches!(self.watched, Watched::RepeatedCommand(_));
        if is_repeated && self.listener.settings().says_when_over {
            self.listener.handle_remark(now, &remark);
        } else {
            self.listener.note_recovery(Lapse::FailedRuns);
        }
    }
}
