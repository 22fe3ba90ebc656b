//! What a client may ask.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use watch_jobs::{Audience, Span, WatchSpec};

/// Arms a watch.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Arm {
    /// What to listen to and what to hear.
    pub watch: WatchSpec,
    /// The command's whole environment. Never stored.
    pub env: Option<BTreeMap<String, String>>,
    /// The command's umask. Default: the server's.
    pub umask: Option<u32>,
    /// Where relative paths start and the command runs. Default: the server's folder.
    pub cwd: Option<PathBuf>,
    /// The host's own id for the job.
    pub job: Option<String>,
    /// What texts call the source, where the command is a sandbox's wrapper.
    pub target: Option<String>,
    /// False if the host tells the owner of the settlement itself.
    pub announce: Option<bool>,
    /// Whether a model asked, so that its limits apply.
    #[serde(default)]
    pub by_model: bool,
    /// Whether a shell's user asked, so that hints name flags.
    #[serde(default)]
    pub from_shell: bool,
    /// With `by_model`: it is an operator's watch, so it takes no cooldown of its own accord.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub standing: bool,
    /// Answer only once a watch that tells when it is ready is so, has ended or is late.
    #[serde(default)]
    pub wait_ready: bool,
    /// Folders that the file must stay within.
    pub allow_files: Option<Vec<PathBuf>>,
}

impl Arm {
    pub(crate) fn audience(&self) -> Audience {
        match (self.by_model, self.from_shell) {
            (true, _) => Audience::Model,
            (false, true) => Audience::Shell,
            (false, false) => Audience::Author,
        }
    }
}

/// Gives the refusal that an [`Arm`] would, and starts nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Check(pub Arm);

/// Lists the owner's jobs.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct List {
    /// Every owner's.
    #[serde(default)]
    pub all: bool,
}

/// Asks for the owner's state and its jobs' counts.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct GetStatus {}

/// Drains a job's backlog.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct GetOutput {
    /// An id or a label.
    pub job: String,
    /// Block until there is output or the job settles.
    #[serde(default)]
    pub wait: bool,
    /// Give up waiting after this long.
    pub timeout_ms: Option<u64>,
    /// Drain no more than this; at least 256.
    pub max_bytes: Option<usize>,
    /// Drain nothing, and give this many of the source's last lines instead, heard or not.
    pub tail: Option<usize>,
    /// Drain the lines only at a later [`Read`] with `output` on the same connection.
    #[serde(default)]
    pub acknowledge: bool,
}

/// Disarms a job, and is answered once its source has stopped.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Kill {
    /// An id or a label.
    pub job: String,
}

/// Counts lines instead of waking for them, for a while.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MuteJobs {
    /// An id or a label. Default: every running job.
    pub job: Option<String>,
    /// For how long; at most 7 days.
    pub duration: Span,
    /// Only the lines that match, urgent or not. Default: all that are not urgent.
    pub pattern: Option<String>,
    /// Only the lines of this file or host.
    pub origin: Option<String>,
    /// Why, for whoever sees the mute.
    pub reason: Option<String>,
}

/// Ends mutes early.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct UnmuteJobs {
    /// An id or a label. Default: every running job.
    pub job: Option<String>,
}

/// Blocks until the next wake, which a [`Read`] then acknowledges.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Wait {
    /// Only this job's: an id or a label.
    pub job: Option<String>,
    /// Or any of these jobs'.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<String>,
    /// Take no wake until all those jobs have ended, or the queue of one is full.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub end: bool,
    /// Give up after this long.
    pub timeout_ms: Option<u64>,
    /// Whether a model asked.
    #[serde(default)]
    pub by_model: bool,
}

impl Wait {
    /// For the next wake of any of these jobs, or of all if there are none.
    pub fn for_jobs(mut jobs: Vec<String>) -> Self {
        let job = jobs.pop();
        Self { job, jobs, ..Self::default() }
    }
}

/// The owner has read a wake or a job's lines, and is not woken about them again.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Read {
    /// The wake's id.
    pub wake: Option<u64>,
    /// The job's id or label.
    pub job: Option<String>,
    /// The `total` of the job's last `heard` event that was read.
    pub total: Option<u64>,
    /// The answer to the last [`GetOutput`] with `acknowledge` was read.
    #[serde(default)]
    pub output: bool,
}

impl Read {
    /// Acknowledges a wake.
    pub fn wake(wake: u64) -> Self {
        Self { wake: Some(wake), ..Self::default() }
    }
}

/// Ends a blocking request.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Cancel {
    /// Its `id`. Null cancels nothing.
    pub request: Value,
}

/// Queues an operator's message for the daemon's agent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Say {
    /// The message.
    pub text: String,
    /// Block until the agent has answered it.
    #[serde(default)]
    pub wait: bool,
    /// Give up waiting after this long. The message stays.
    pub timeout_ms: Option<u64>,
}

/// Sends again the wakes that were set aside, and ends any backoff.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RetryFailed {}

/// Has wakes pushed as [events](super::Pushed), under the budget.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Subscribe {
    /// The client sends [`Read`] for each wake and [`Idle`] after each turn. Otherwise a wake
    /// counts as read once it is written.
    #[serde(default)]
    pub acknowledge: bool,
}

/// The owner's turn began.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Busy {}

/// The owner's turn ended.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Idle {}

/// A person sent the owner a message, which refills its budget.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct OperatorSpoke {}
