//! Lets the outcome of a command's latest run replace those that its owner has not seen yet.

use super::Notice;

/// How the run went that a notice tells of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RunOutcome {
    Failed,
    /// It failed as the run before it did.
    Unchanged,
    Passed,
}

impl RunOutcome {
    pub(crate) const PASSING: &str = "passing: ";
    pub(crate) const STILL_FAILING: &str = "still failing: ";
    pub(crate) const READY: &str = "ready";
}

impl Notice {
    /// Whether a run has passed or begun anew since the notice before, so that failures which its
    /// owner has been told of are news again.
    pub fn clears_told(&self) -> bool {
        self.clears_told
    }

    /// Whether it gives the reason why a run has failed.
    pub fn has_reason(&self) -> bool {
        self.outcome == Some(RunOutcome::Failed)
    }

    /// Takes out the remarks on how a run went.
    fn drop_run_remarks(&mut self) {
        let openings = [RunOutcome::PASSING, RunOutcome::STILL_FAILING];
        self.remarks.retain(|remark| !openings.iter().any(|opening| remark.starts_with(opening)));
    }

    /// Drops what a later run has made untrue. Its lines can still be read in the backlog.
    pub(crate) fn give_way_to(&mut self, later: RunOutcome) {
        // Remarks stand after a notice's lines, so an earlier run's would read as the last word.
        self.drop_run_remarks();
        self.remarks.retain(|remark| later != RunOutcome::Failed || remark != RunOutcome::READY);
        if later == RunOutcome::Passed {
            self.kinds.retain(|kind| !kind.first.is_outcome);
        }
        self.outcome = Some(later);
    }
}
