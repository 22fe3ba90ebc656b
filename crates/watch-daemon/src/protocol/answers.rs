//! What the server answers.

use serde::{Deserialize, Serialize};
use watch_jobs::{BacklogRead, JobInfo, JobView, MuteAuthor, SourceHealth, Status, Wake};

use super::{Approval, NoticeEvent, SettledEvent, Trouble, Usage};
use crate::journal::{safe_line, timestamp};
use crate::suggestions::cooldown_suggestion;

/// The answer that says only that the request was carried out.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Done {}

/// A watch that was armed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Armed {
    /// Its id.
    pub job: String,
    /// Its name in notices.
    pub label: String,
    /// Such as `file` or `command`.
    pub source: String,
    /// The path or the command, masked.
    pub target: String,
    /// All this in a sentence.
    pub text: String,
    /// What works but may not be meant, such as a glob that matches nothing. `text` has them too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The job that had this label, and gave way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced: Option<String>,
    /// How the wait for it to be ready has ended, if that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ready: Option<ReadyOutcome>,
    /// That in words: the ready line, or else the source's last lines.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ready_text: Option<String>,
}

/// How a wait for a watch to be ready has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReadyOutcome {
    /// It is ready, and goes on.
    Ready,
    /// It settled first.
    Ended,
    /// Its `ready_timeout` passed, and it goes on.
    Timeout,
}

/// Jobs, in the order of arming.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Jobs {
    /// The jobs.
    pub jobs: Vec<ListedJob>,
}

/// A job and its [counts](watch_jobs::Tally).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListedJob {
    /// Its names.
    #[serde(flatten)]
    pub info: JobInfo,
    /// Its state.
    pub status: Status,
    /// How it ended, or why a standing watch waits to be armed again.
    pub detail: Option<String>,
    /// Whether it comes from the profile.
    pub standing: bool,
    /// Whether its source is paused because its queue is full.
    pub paused: bool,
    /// Whether its source has anything to listen to.
    #[serde(flatten)]
    pub health: SourceHealth,
    /// Lines read, heard or not.
    pub read: u64,
    /// Lines that passed the filter.
    pub heard: u64,
    /// Heard lines that a wake showed only as a count on a similar line.
    pub folded: u64,
    /// Heard lines that a wake left out.
    pub dropped: u64,
    /// When the source last said anything.
    pub last_spoke: Option<String>,
    /// Wakes that it had a part in.
    pub wakes: u64,
    /// Its bytes in those wakes.
    pub bytes: u64,
    /// Heard lines that a cooldown, a threshold or a mute counted instead of waking.
    pub spared: u64,
    /// Its mutes that have not ended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mutes: Vec<JobMute>,
    /// What would make it cheaper.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
}

/// One of a job's mutes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JobMute {
    /// The lines that it covers, masked. Null: all that are not urgent.
    pub pattern: Option<String>,
    /// The one file or host that it covers.
    pub origin: Option<String>,
    /// Who asked for it.
    #[serde(default)]
    pub author: MuteAuthor,
    /// Why, if its author said so.
    pub reason: Option<String>,
    /// When it ends.
    pub until: String,
    /// How many lines it has counted.
    pub lines: u64,
}

impl JobMute {
    fn of(mute: &watch_jobs::Mute) -> Self {
        Self {
            pattern: mute.pattern().map(|pattern| safe_line(pattern, 200)),
            origin: mute.origin().map(str::to_owned),
            author: mute.author(),
            reason: mute.reason().map(str::to_owned),
            until: timestamp(mute.until()),
            lines: mute.lines(),
        }
    }
}

/// What a [`MuteJobs`](super::MuteJobs) or an [`UnmuteJobs`](super::UnmuteJobs) did.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MutedJobs {
    /// The jobs that it changed.
    pub jobs: Vec<ListedJob>,
    /// All this in a sentence.
    pub text: String,
}

impl ListedJob {
    pub(crate) fn of(job: &JobView) -> Self {
        Self {
            info: job.info.clone(),
            status: job.status(),
            detail: job.settlement.as_ref().map(|settled| settled.detail.clone()),
            standing: job.key.is_some(),
            paused: job.paused,
            health: job.health.clone(),
            read: job.tally.read,
            heard: job.tally.heard,
            folded: job.tally.folded,
            dropped: job.tally.dropped,
            last_spoke: job.tally.last_spoke.map(timestamp),
            wakes: job.tally.wakes,
            bytes: job.tally.bytes,
            spared: job.spared,
            mutes: job.mutes.iter().map(JobMute::of).collect(),
            suggestion: job.repetitive.then(|| cooldown_suggestion(job)),
        }
    }
}

/// An owner's state.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OwnerStatus {
    /// Its name.
    pub owner: String,
    /// The server's process.
    pub pid: u32,
    /// Whether its wakes go to the daemon's agent.
    pub agent: bool,
    /// `busy` or `idle`.
    pub state: String,
    /// The ordinary credits that it has.
    pub credits: u32,
    /// Notices and settlements that have not gone out in any wake.
    pub held: u64,
    /// Wakes that are under way or wait for another try.
    pub unacknowledged: usize,
    /// Wakes that were set aside.
    pub set_aside: usize,
    /// Why what waits has not gone out.
    pub waiting: Option<Waiting>,
    /// The journal's last failure, after its time.
    pub last_error: Option<String>,
    /// What needs a person now, in the whole daemon.
    pub troubles: Vec<Trouble>,
    /// The agent's permission requests that wait for a person.
    #[serde(default)]
    pub approvals: Vec<Approval>,
    /// What counts toward `max_cost_per_day`, if the agent reports its cost.
    pub cost_today: Option<f64>,
    /// Operators' messages that the agent has yet to acknowledge.
    pub messages: usize,
    /// Wakes that the profile's triage command has dropped.
    pub triaged: u64,
    /// What the agent says that it has used, if it does.
    pub usage: Option<Usage>,
    /// Its jobs.
    pub jobs: Vec<ListedJob>,
    /// At a fleet's centre, the daemons that report to those jobs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<super::ListedHost>,
}

/// Why a wake has not gone out.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Waiting {
    /// Such as `no credit`.
    pub reason: String,
    /// When that ends, if that is known.
    pub until: Option<String>,
}

/// What was drained from a job's backlog.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JobOutput {
    /// The job's id.
    pub job: String,
    /// The lines, or nothing.
    pub text: String,
    /// Whether some are left.
    pub more: bool,
    /// The job's state.
    pub status: Status,
    /// How it ended.
    pub detail: Option<String>,
    /// The source's last few lines, heard or not, where they may tell why it ended.
    pub last_lines: Vec<String>,
    /// What else there is to know about its end, such as that the command was stopped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
}

impl JobOutput {
    pub(crate) fn of(BacklogRead { text, more, job }: BacklogRead) -> Self {
        let status = job.status();
        let (detail, last_lines, remarks) = match job.settlement {
            Some(end) => (Some(end.detail), end.last_lines, end.remarks),
            None => Default::default(),
        };
        Self { job: job.info.id, text, more, status, detail, last_lines, remarks }
    }
}

/// A job whose source has stopped.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Killed {
    /// Its id.
    pub job: String,
    /// Its state.
    pub status: Status,
    /// What happened, in a sentence.
    pub text: String,
}

/// The jobs that a [`KillAll`](super::KillAll) stopped.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AllKilled {
    /// The jobs.
    pub jobs: Vec<Killed>,
}

/// A wake that was waited for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Woken {
    /// Its id, to [read](super::Read) it by.
    pub wake: u64,
    /// All of it, for the owner.
    pub text: String,
    /// Whether the owner may have seen it before.
    pub redelivered: bool,
    /// Each job's notice in it.
    pub notices: Vec<NoticeEvent>,
    /// The jobs that it settles.
    pub settlements: Vec<SettledEvent>,
}

impl Woken {
    pub(crate) fn of(wake: &Wake) -> Self {
        Self {
            wake: wake.id,
            text: wake.text.clone(),
            redelivered: wake.repeated,
            notices: wake.parts.iter().filter_map(NoticeEvent::of).collect(),
            settlements: wake.parts.iter().filter_map(SettledEvent::of).collect(),
        }
    }
}

/// What came of a [`Say`](super::Say). It is empty unless that waited.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Said {
    /// The agent's closing text, masked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    /// Why the turn may have left the message undone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// What is left after a [`Read`](super::Read).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StillHeld {
    /// How many notices still wait.
    pub held: u64,
}

/// What a [`RetryFailed`](super::RetryFailed) did.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Retried {
    /// How many wakes are sent again.
    pub wakes: usize,
    /// How many operators' messages are.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub messages: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
