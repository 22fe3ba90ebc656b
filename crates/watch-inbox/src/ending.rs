//! The words for how a job ended.

use serde::{Deserialize, Serialize};
use watch_core::{Settlement, one_line, quote_lines};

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
    /// the last lines.
    pub fn settlement_text(&self, settlement: &Settlement) -> String {
        HeldSettlement::new(self, settlement.clone(), Announcer::Inbox).text(&self.id)
    }
}

impl HeldSettlement {
    pub(crate) fn new(job: &JobInfo, settlement: Settlement, announcer: Announcer) -> Self {
        Self { target: job.target.clone(), settlement, announcer }
    }

    pub(crate) fn text(&self, job: &str) -> String {
        let text = self.remarks_within(usize::MAX) + "\n" + &self.sentence(job, usize::MAX);
        text[1..].to_owned() + &self.last_lines_within(job, usize::MAX)
    }

    /// Whether a wake would have anything to say about it.
    pub(crate) fn is_worth_telling(&self) -> bool {
        self.announcer == Announcer::Inbox
            || !self.settlement.last_lines.is_empty()
            || !self.settlement.remarks.is_empty()
    }

    /// What follows `notice` in a wake, within `room` bytes and a newline before it.
    pub(crate) fn text_after(&self, job: &str, notice: &str, room: usize) -> String {
        let mut text = match self.announcer {
            Announcer::Inbox => format!("\n{}", self.sentence(job, room)),
            Announcer::Host => String::new(),
        };
        text.insert_str(0, &self.remarks_within((room + 1).saturating_sub(text.len())));
        let is_shown = |last: &String| notice.lines().any(|line| line == last);
        if !self.settlement.last_lines.iter().all(is_shown) {
            text += &self.last_lines_within(job, (room + 1).saturating_sub(text.len()));
        }
        text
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

    /// As many as fit in `room`, from the newest, each after a newline.
    fn last_lines_within(&self, job: &str, room: usize) -> String {
        for skipped in 0..self.settlement.last_lines.len() {
            let lines =
                quote_lines(self.settlement.last_lines[skipped..].iter().map(String::as_str));
            let text = format!("\n[watch: last lines of {job}]{lines}");
            if text.len() <= room {
                return text;
            }
        }
        String::new()
    }
}
