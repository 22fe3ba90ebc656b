//! Puts a settlement into the words that an inbox needs.

use watch_core::Settlement;
use watch_inbox::Announcer;

use crate::JobInfo;

impl JobInfo {
    /// The remarks, `background job … finished [status: …]`, then the last lines.
    pub fn settlement_text(&self, settlement: &Settlement) -> String {
        self.ending(settlement, Announcer::Inbox).text(&self.id.as_str().into())
    }

    pub(crate) fn ending(&self, settled: &Settlement, announcer: Announcer) -> watch_inbox::Ending {
        let mut ending = watch_inbox::Ending::default();
        ending.was_awaited = settled.is_until_matched();
        ending.target = self.target.clone();
        ending.status = settled.status.to_string();
        ending.detail = settled.detail.clone();
        ending.last_lines = settled.last_lines.clone();
        ending.remarks = settled.remarks.clone();
        ending.announcer = announcer;
        ending
    }
}
