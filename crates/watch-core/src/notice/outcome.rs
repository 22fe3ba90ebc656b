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

    /// Remarks stand after a notice's lines, so an earlier run's would read as the last word.
    pub(crate) fn outdates(self, remark: &str) -> bool {
        is_about_a_run(remark) || (self == Self::Failed && remark == Self::READY)
    }
}

fn is_about_a_run(remark: &str) -> bool {
    remark.starts_with(RunOutcome::PASSING) || remark.starts_with(RunOutcome::STILL_FAILING)
}

impl Notice {
    /// Whether a run has passed or begun anew since the notice before, so that failures which its
    /// owner has been told of are news again.
    pub fn clears_told(&self) -> bool {
        self.clears_told
    }

    /// Takes out the remarks on how a run went, as a mute of the whole watch does.
    pub fn drop_run_remarks(&mut self) {
        self.remarks.retain(|remark| !is_about_a_run(remark));
    }

    /// Drops what a later run has made untrue. Its lines can still be read in the backlog.
    pub(super) fn give_way_to(&mut self, later: RunOutcome) {
        self.remarks.retain(|remark| !later.outdates(remark));
        if later == RunOutcome::Passed {
            self.kinds.retain(|kind| !kind.first.is_outcome);
        }
        self.outcome = Some(later);
    }
}
