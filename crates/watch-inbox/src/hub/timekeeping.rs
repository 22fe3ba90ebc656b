//! Where time enters the hub. All inboxes go by its one [`Clock`], which is saved with them.

use std::time::Duration;

use super::{Hub, JobRequest, StoreKey};
use crate::Moment;
use crate::clock::{Clock, ClockReading};

const NOTE: &str = "clock";
/// An older reading only matters if the wall clock is set back across a reboot.
const SAVE_EVERY: Duration = Duration::from_secs(60);

impl<R: JobRequest> Hub<R> {
    /// Sets the time at which the next calls take place.
    pub fn set_time(&mut self, now: Moment) {
        self.now = now;
        if self.clock.follow(now) {
            self.share_clock();
            self.save_clock();
            self.has_changed = true;
        }
    }

    /// Goes on from the clock that was saved, if one was.
    pub(super) fn restore_clock(&mut self) {
        if let Some(reading) = self.note(NOTE).and_then(|note| serde_json::from_str(note).ok()) {
            self.resume_clock(reading);
        }
    }

    pub(super) fn resume_clock(&mut self, reading: ClockReading) {
        let (resumed, now) = (Clock::resume(reading, self.now), self.now.instant);
        if resumed.stamp(now) > self.clock.stamp(now) {
            self.clock = resumed;
            self.share_clock();
        }
    }

    /// Adds the clock to a commit that is about to be made, now and then.
    pub(super) fn save_clock_along(&mut self) {
        if self.clock_saved_at.is_none_or(|then| self.now.instant >= then + SAVE_EVERY) {
            self.save_clock();
        }
    }

    fn save_clock(&mut self) {
        self.clock_saved_at = Some(self.now.instant);
        let reading = serde_json::json!(self.clock.reading(self.now));
        self.notes.insert(NOTE.to_owned(), reading.to_string());
        self.saving.note_changed(StoreKey::Note(NOTE.to_owned()));
    }

    fn share_clock(&mut self) {
        for owner in self.owners.values_mut() {
            owner.inbox.clock = self.clock;
        }
    }
}
