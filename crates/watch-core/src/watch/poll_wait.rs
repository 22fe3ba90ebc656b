//! A command that is run again until it prints a line. Its failed runs are the wait itself.

use super::{Exit, Terms, Watched};
use crate::{Notice, Settings};

/// What a shell exits with when it cannot run a program at all. Waiting will not mend that.
const NOT_RUNNABLE: [i32; 2] = [126, 127];

#[derive(Debug)]
pub(super) struct PollWait {
    /// Without a pattern or a queue, nobody has asked for the lines of a failed run.
    drops_lines: bool,
    /// What the run under way has said, until it is known how that ends.
    undecided: Option<Notice>,
    released: Option<Notice>,
    /// How the last run failed, for a wait that times out.
    pub(super) failure: Option<String>,
}

impl PollWait {
    /// `None` for any other kind of watch.
    pub(super) fn of(settings: &Settings, terms: &Terms) -> Option<Self> {
        let filter = &settings.filter;
        let is_poll = matches!(terms.watched, Watched::RepeatedCommand(_));
        (is_poll && !filter.until.is_empty()).then_some(Self {
            drops_lines: filter.patterns.is_empty()
                && filter.conditions.is_empty()
                && !settings.queue,
            undecided: None,
            released: None,
            failure: None,
        })
    }

    /// Whether a run that ended so only says "not yet".
    pub(super) fn expects(exit: &Exit) -> bool {
        matches!(exit, Exit::Code(code) if *code != 0 && !NOT_RUNNABLE.contains(code))
    }

    /// Takes a notice of the run under way. Remarks and urgent lines do not wait for its end.
    pub(super) fn hold(&mut self, notice: Option<Notice>) {
        let Some(notice) = notice else { return };
        let must_go = !self.drops_lines || notice.is_urgent() || !notice.remarks.is_empty();
        append(&mut self.undecided, Some(notice));
        if must_go {
            self.release();
        }
    }

    /// What the run under way has said is to be told.
    pub(super) fn release(&mut self) {
        append(&mut self.released, self.undecided.take());
    }

    /// The run under way has failed, and its lines are not told.
    pub(super) fn drop_run(&mut self) {
        self.undecided = None;
    }

    pub(super) fn take_released(&mut self) -> Option<Notice> {
        self.released.take()
    }

    /// All that it holds, and then `last`.
    pub(super) fn finish(&mut self, last: Option<Notice>) -> Option<Notice> {
        self.hold(last);
        self.release();
        self.take_released()
    }
}

fn append(earlier: &mut Option<Notice>, later: Option<Notice>) {
    match (earlier.as_mut(), later) {
        (Some(earlier), Some(later)) => earlier.merge(later),
        (None, later) => *earlier = later,
        (Some(_), None) => {}
    }
}
