//! Takes the census of a log, and hands over what the listener knows besides its notices.

use std::time::Instant;

use super::Listener;
use super::shared::Shared;
use crate::Lapse;
use crate::survey::{CensusTaker, Survey};
use crate::text::secrets::below_name::LinesAbove;

impl Shared {
    /// Counts `lines` that have come, heard or not.
    pub(super) fn count_for_census(&mut self, now: Instant, lines: usize) {
        if self.takes_census() {
            self.census.get_or_insert_default().count(now, lines);
        }
    }

    /// Takes the whole lines of `text` from `start` on, which belong to no heard event.
    pub(super) fn take_into_census(
        &mut self,
        now: Instant,
        (text, start): (&str, usize),
        above: &LinesAbove,
    ) {
        if self.takes_census() && start < text.len() {
            self.census.get_or_insert_default().take(now, (text, start), above, &self.settings);
        }
    }

    fn takes_census(&self) -> bool {
        self.hears_failures && self.settings.seen.is_none()
    }
}

impl Listener {
    /// What it has found out besides its notices. Ask after each [`poll`](Self::poll) until there
    /// is no more, since only the latest is kept.
    pub fn take_survey(&mut self) -> Option<Survey> {
        self.survey.take().or_else(|| self.recovered.pop().map(Survey::Recovered))
    }

    pub(crate) fn note_recovery(&mut self, lapse: Lapse) {
        if !self.recovered.contains(&lapse) {
            self.recovered.push(lapse);
        }
    }

    pub(super) fn census_due(&self) -> Option<Instant> {
        self.shared.census.as_deref().and_then(CensusTaker::due)
    }

    pub(super) fn finish_census_if_due(&mut self, now: Instant) {
        let Shared { census, settings, batch, .. } = &mut self.shared;
        if let Some(taker) = census.take_if(|taker| taker.due().is_some_and(|due| due <= now)) {
            let census = taker.finish(now, settings, batch.blank());
            self.survey = census.map(|census| Survey::Census(Box::new(census)));
        }
    }
}
