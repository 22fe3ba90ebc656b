//! A watch that keeps waking its owner takes a cooldown, where one that nobody limited would
//! otherwise cost without end.

use std::time::Duration;

use watch_core::{Notice, format_duration};

use super::Memory;

const NOTICES_BEFORE_COOLDOWN: u64 = 50;
const COOLDOWN: Duration = Duration::from_secs(600);

impl Memory {
    /// Counts a notice that has lines to wake for. The one that brings the cooldown says so.
    pub(super) fn count_toward_cooldown(&mut self, notice: &mut Notice) {
        if !self.rules.cools_down || self.rules.cooldown.is_some() {
            return;
        }
        self.summary.notices += 1;
        self.is_summary_changed = true;
        self.take_earned_cooldown();
        if self.rules.cooldown.is_some() {
            notice.add_remark(format!(
                "after {NOTICES_BEFORE_COOLDOWN} notices this watch takes a cooldown of {}: \
                 repeats are counted, and a new kind of line still wakes",
                format_duration(COOLDOWN)
            ));
        }
    }

    /// The count is saved and the rules are not, so this also follows a restart.
    pub(super) fn take_earned_cooldown(&mut self) {
        if self.rules.cools_down && self.summary.notices >= NOTICES_BEFORE_COOLDOWN {
            self.rules.cooldown.get_or_insert(COOLDOWN);
        }
    }
}
