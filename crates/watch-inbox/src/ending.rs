//! The words for how a job ended.

use serde::{Deserialize, Serialize};
use watch_core::{Settlement, one_line, unshown_lines};

use crate::JobInfo;

const MAX_TARGET_BYTES: usize = 200;

/// Who tells the owner that a job has ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Announcer {
    /// A wake does.
    #[default]
    Inbox,
    /// The host does, and [fetches](crate::Take::Unannounced) the last lines to go with that.
    Host,
}

/// A settlement that its owner has yet to acknowledge.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct HeldSettlement {
    /// What the job listened to.
    pub(crate) target: String,
    #[serde(flatten)]
    pub(crate) settlement: Settlement,
    pub(crate) announcer: Announcer,
}

impl JobInfo {
    /// The words for how this job ended: the remarks, `background job … finished [status: …]`, then
    /// those of the last lines that the reader has not been `shown`.
    pub fn settlement_text(&self, settlement: &Settlement, shown: &str) -> String {
        HeldSettlement::new(self, settlement.clone(), Announcer::Inbox).text(&self.id, shown)
    }
}

impl HeldSettlement {
    pub(crate) fn new(job: &JobInfo, settlement: Settlement, announcer: Announcer) -> Self {
        Self { target: job.target.clone(), settlement, announcer }
    }

    pub(crate) fn text(&self, job: &str, shown: &str) -> String {
        let text = self.remarks_within(usize::MAX) + "\n" + &self.sentence(job, usize::MAX);
        text[1..].to_owned() + &self.last_lines_within(job, shown, usize::MAX)
    }

    /// The host's own words need no wake for last lines that have all been `shown`.
    pub(crate) fn drop_if_all_shown(&mut self, shown: &str) {
        let last_lines = &mut self.settlement.last_lines;
        if self.announcer == Announcer::Host && unshown_lines(last_lines, shown).is_empty() {
            last_lines.clear();
        }
    }

    /// Whether a wake would have anything to say about it.
    pub(crate) fn is_worth_telling(&self) -> bool {
        self.announcer == Announcer::Inbox
            || !self.settlement.last_lines.is_empty()
            || !self.settlement.remarks.is_empty()
    }

    /// What follows all that has been `shown` of its job, within `room` bytes and a newline before it.
    pub(crate) fn text_after(&self, job: &str, shown: &str, room: usize) -> String {
        let mut text = match self.announcer {
            Announcer::Inbox => format!("\n{}", self.sentence(job, room)),
            Announcer::Host => String::new(),
        };
        text.insert_str(0, &self.remarks_within((room + 1).saturating_sub(text.len())));
        let left = (room + 1).saturating_sub(text.len());
        text + &self.last_lines_within(job, shown, left)
    }

    /// Each after a newline, or none if they do not fit in `room`.
    fn remarks_within(&self, room: usize) -> String {
        let text: String =
            self.settlement.remarks.iter().map(|remark| format!("\n[watch: {remark}]")).collect();
        if text.len() <= room { text } else { String::new() }
    }

    fn sentence(&self, job: &str, room: usize) -> String {
        let say = |target: &str, detail: &str| {
            let status = &self.settlement.status;
            format!("background job {job} (watch: {target}) finished [status: {status}, {detail}]")
        };
        let left = room.saturating_sub(say("", "").len());
        let for_target = self.target.len().min(MAX_TARGET_BYTES).min(left / 3);
        let detail = one_line(&self.settlement.detail, left - for_target);
        say(&one_line(&self.target, (left - detail.len()).min(MAX_TARGET_BYTES)), &detail)
    }

    /// As many of those that were not `shown` as fit in `room`, from the newest, each after a
    /// newline.
    fn last_lines_within(&self, job: &str, shown: &str, room: usize) -> String {
        let lines = unshown_lines(&self.settlement.last_lines, shown);
        let from =
            |first: usize| format!("\n[watch: last lines of {job}]\n{}", lines[first..].join("\n"));
        (0..lines.len()).map(from).find(|text| text.len() <= room).unwrap_or_default()
    }
}
