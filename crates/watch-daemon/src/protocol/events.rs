//! What the server says unasked, and what `watch arm --json` prints.

use serde::{Deserialize, Serialize};
use watch_jobs::{Part, Status, Wake};

use crate::journal::timestamp;

const MAX_SUMMARY_BYTES: usize = 120;

/// One job's notice in a wake.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename = "notice")]
pub struct NoticeEvent {
    /// The job's id.
    pub job: String,
    /// Its label.
    pub label: String,
    /// The notice's number within the job.
    pub seq: u64,
    /// When it came.
    pub time: String,
    /// The notice as the owner reads it.
    pub text: String,
    /// How many lines were heard.
    pub count: u64,
    /// Those that were kept whole.
    pub lines: Vec<String>,
    /// In a watch of several origins, where each of `lines` came from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub origins: Vec<String>,
    /// How many are not in `lines`.
    pub dropped: u64,
}

impl NoticeEvent {
    /// `None` if the part has no notice.
    pub fn of(part: &Part) -> Option<Self> {
        let (notice, rendered) = part.notice.as_ref()?;
        let lines: Vec<_> = notice.lines().iter().map(ToString::to_string).collect();
        Some(Self {
            job: part.job.id.clone(),
            label: part.job.label.clone(),
            seq: notice.seq(),
            time: timestamp(part.time),
            text: rendered.text.clone(),
            count: notice.count(),
            dropped: notice.count().saturating_sub(lines.len() as u64),
            lines,
            origins: notice.origins().into_iter().map(str::to_owned).collect(),
        })
    }
}

/// A job's end.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename = "settled")]
pub struct SettledEvent {
    /// The job's id.
    pub job: String,
    /// Never `Running`.
    pub status: Status,
    /// Such as `stream died (exit code: 3)`.
    pub detail: String,
    /// The command's exit code, if it exited by itself.
    pub exit_code: Option<i32>,
    /// The settlement as the owner reads it.
    pub text: String,
    /// A failed command's last few lines, heard or not.
    pub last_lines: Vec<String>,
    /// The job's final lines, where the host announces the settlement.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
    /// The wake that carries `notice`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wake: Option<u64>,
}

impl SettledEvent {
    /// `None` if the part's job has not settled.
    pub fn of(part: &Part) -> Option<Self> {
        let settled = part.settlement.as_ref()?;
        Some(Self {
            job: part.job.id.clone(),
            status: settled.status,
            detail: settled.detail.clone(),
            exit_code: settled.exit_code,
            text: part.job.settlement_text(settled, ""),
            last_lines: settled.last_lines.clone(),
            notice: None,
            wake: None,
        })
    }
}

/// A wake that is pushed to the owner's host.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pushed {
    /// `wake` starts a turn, and `inject` joins the running one.
    pub event: String,
    /// Its id, to [read](super::Read) it by.
    pub wake: u64,
    /// All of it, for the owner.
    pub text: String,
    /// One line, for a person.
    pub summary: String,
    /// The ids of the jobs in it.
    pub jobs: Vec<String>,
}

impl Pushed {
    pub(crate) fn of(wake: &Wake) -> Self {
        let summary = format!("watch {}", describe_parts(wake));
        Self {
            event: if wake.mid_turn { "inject" } else { "wake" }.to_owned(),
            wake: wake.id,
            text: wake.text.clone(),
            summary: watch_core::one_line(&summary, MAX_SUMMARY_BYTES),
            jobs: wake.parts.iter().map(|part| part.job.id.clone()).collect(),
        }
    }
}

/// What each job has in a wake, such as `app: 3 line(s), build: failed`.
pub(super) fn describe_parts(wake: &Wake) -> String {
    let describe = |part: &Part| {
        let label = &part.job.label;
        match (&part.settlement, &part.notice) {
            (Some(settlement), _) => format!("{label}: {}", settlement.status),
            (None, Some((notice, _))) => format!("{label}: {} line(s)", notice.count()),
            (None, None) => format!("{label}: 0 line(s)"),
        }
    };
    wake.parts.iter().map(describe).collect::<Vec<_>>().join(", ")
}
