//! The words for how a job ended.

use serde::{Deserialize, Serialize};
use watch_core::{one_line, quote_lines};

use crate::JobId;

const MAX_TARGET_BYTES: usize = 200;

/// Who tells the owner that a job has ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Announcer {
    /// A wake does.
    #[default]
    Inbox,
    /// The host does, and [fetches](crate::Take::Unannounced) the last lines to go with that.
    Host,
}

/// What an owner is told of a job's end.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Ending {
    /// What the job listened to.
    pub target: String,
    /// Such as `completed`.
    pub status: String,
    /// Such as `stream ended (exit code: 0)`.
    pub detail: String,
    /// The source's last lines, heard or not.
    pub last_lines: Vec<String>,
    /// What else the owner should know, each for a `[watch: …]` line.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    /// Whether the notice that comes with it has the line that the job waited for, which no
    /// threshold may hold back.
    #[serde(skip)]
    pub was_awaited: bool,
    /// Who says it.
    pub announcer: Announcer,
}

impl Ending {
    /// The remarks, `background job … finished [status: …]`, then the last lines.
    pub fn text(&self, job: &JobId) -> String {
        let text = self.remarks_within(usize::MAX) + "\n" + &self.sentence(job, usize::MAX);
        text[1..].to_owned() + &self.last_lines_within(job, usize::MAX)
    }

    /// Whether a wake would have anything to say about it.
    pub(crate) fn is_worth_telling(&self) -> bool {
        self.announcer == Announcer::Inbox
            || !self.last_lines.is_empty()
            || !self.remarks.is_empty()
    }

    /// What follows `notice` in a wake, within `room` bytes and a newline before it.
    pub(crate) fn text_after(&self, job: &JobId, notice: &str, room: usize) -> String {
        let mut text = match self.announcer {
            Announcer::Inbox => format!("\n{}", self.sentence(job, room)),
            Announcer::Host => String::new(),
        };
        text.insert_str(0, &self.remarks_within((room + 1).saturating_sub(text.len())));
        let is_shown = |last: &String| notice.lines().any(|line| line == last);
        if !self.last_lines.iter().all(is_shown) {
            text += &self.last_lines_within(job, (room + 1).saturating_sub(text.len()));
        }
        text
    }

    /// Each after a newline, or none if they do not fit in `room`.
    fn remarks_within(&self, room: usize) -> String {
        let text: String =
            self.remarks.iter().map(|remark| format!("\n[watch: {remark}]")).collect();
        if text.len() <= room { text } else { String::new() }
    }

    fn sentence(&self, job: &JobId, room: usize) -> String {
        let say = |target: &str, detail: &str| {
            let status = &self.status;
            format!("background job {job} (watch: {target}) finished [status: {status}, {detail}]")
        };
        let left = room.saturating_sub(say("", "").len());
        let for_target = self.target.len().min(MAX_TARGET_BYTES).min(left / 3);
        let detail = one_line(&self.detail, left - for_target);
        say(&one_line(&self.target, (left - detail.len()).min(MAX_TARGET_BYTES)), &detail)
    }

    /// As many as fit in `room`, from the newest, each after a newline.
    fn last_lines_within(&self, job: &JobId, room: usize) -> String {
        for skipped in 0..self.last_lines.len() {
            let lines = quote_lines(self.last_lines[skipped..].iter().map(String::as_str));
            let text = format!("\n[watch: last lines of {job}]{lines}");
            if text.len() <= room {
                return text;
            }
        }
        String::new()
    }
}
