//! A repeated command prints a state, and what has changed in it is heard.

use std::time::Instant;

use super::Listener;
use super::shared::Shared;
use crate::auto::state::{is_trouble, without_ages};
use crate::filter::Verdict;
use crate::fold::HeardAs;
use crate::seen::Sort;
use crate::survey::{Survey, presence_key};

impl Shared {
    /// Whether a line of the current run is heard, given the filter's `verdict`.
    pub(super) fn is_heard_in_run(&mut self, line: &str, verdict: Verdict) -> bool {
        let (filter, is_auto) = (&self.settings.filter, self.settings.attention.is_auto());
        let has_conditions = !filter.conditions.is_empty();
        let is_narrowed = has_conditions || !filter.patterns.is_empty();
        let sort = match verdict.heard {
            _ if self.closing || verdict.excluded => return verdict.heard,
            true if is_auto || has_conditions => Sort::Condition,
            true if is_narrowed || is_trouble(line) => Sort::State,
            true => Sort::Item,
            false if !is_auto => return false,
            false if is_trouble(line) => Sort::Condition,
            false if is_narrowed => return false,
            false => {
                self.batch.heard_as = HeardAs::Change;
                Sort::State
            }
        };
        if let Some(present) = &mut self.present {
            present.insert(presence_key(&self.settings.redactor.mask(line)));
        }
        let line = if is_auto { &without_ages(line) } else { line.as_bytes() };
        self.settings.seen.as_mut().is_some_and(|seen| seen.is_new(line, sort)) || verdict.until
    }
}

impl Listener {
    /// Ends one run of a repeated command, after its streams are closed.
    pub(crate) fn end_run(&mut self, now: Instant, failed: bool) {
        let Shared { reading, settings, present, .. } = &mut self.shared;
        reading.tail.end_run();
        reading.stream_ends.iter_mut().for_each(super::tail::Tail::end_run);
        // A failure that printed nothing of the state says nothing about what has gone away.
        if let Some(present) = present.as_mut().filter(|present| !(failed && present.is_empty())) {
            self.survey = Some(Survey::Present(std::mem::take(present)));
        }
        let overflow = settings.seen.as_mut().and_then(|seen| seen.end_run(failed));
        overflow.into_iter().for_each(|remark| self.handle_remark(now, &remark));
    }
}
