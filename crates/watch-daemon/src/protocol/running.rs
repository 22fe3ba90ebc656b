//! The requests and answers by which a person runs a daemon: its past, its troubles, its end.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use watch_jobs::Wake;

use super::events::describe_parts;
use crate::journal::{safe_line, timestamp};

/// Asks for the owner's past wakes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct GetHistory {
    /// Only the wake with this id.
    pub wake: Option<u64>,
    /// Only those that are at most this old.
    pub since_ms: Option<u64>,
}

/// Past wakes, oldest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PastWakes {
    /// The wakes.
    pub wakes: Vec<PastWake>,
}

/// A wake, as of its last try. Its texts are masked.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PastWake {
    /// Its id.
    pub wake: u64,
    /// When it was first sent.
    pub time: String,
    /// The ids of the jobs in it.
    pub jobs: Vec<String>,
    /// What they had to say, in one line.
    pub reason: String,
    /// The brief, or what had changed of it, if that went before the text.
    pub brief: Option<String>,
    /// What the owner was sent.
    pub text: String,
    /// What became of it.
    pub outcome: PastOutcome,
    /// How often it was sent.
    pub tries: u32,
    /// Why the last try that failed did so.
    pub error: Option<String>,
    /// The agent's closing text.
    pub answer: Option<String>,
    /// How long the turn took.
    pub seconds: Option<f64>,
    /// The tokens in the agent's context after the turn.
    pub tokens: Option<u64>,
    /// What its tries cost, by the agent's account.
    pub cost: Option<f64>,
    /// The unit of `cost`.
    pub currency: Option<String>,
}

impl PastWake {
    /// For a wake that was dealt with in the time that it `took`, up to now.
    pub(crate) fn of(wake: &Wake, outcome: PastOutcome, took: Duration) -> Self {
        Self {
            time: timestamp(SystemTime::now() - took),
            outcome,
            seconds: Some(took.as_millis() as f64 / 1000.0),
            ..Self::read(wake)
        }
    }

    /// For a wake that a client has just read, of whose turn nothing is known.
    pub(crate) fn read(wake: &Wake) -> Self {
        Self {
            wake: wake.id,
            time: timestamp(SystemTime::now()),
            jobs: wake.parts.iter().map(|part| part.job.id.clone()).collect(),
            reason: safe_line(&describe_parts(wake), 200),
            text: wake.text.clone(),
            outcome: PastOutcome::Acknowledged,
            tries: 1,
            ..Self::default()
        }
    }
}

/// What became of a wake.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PastOutcome {
    /// It is done with.
    #[default]
    Acknowledged,
    /// Its turn failed, and it waits for another.
    Failed,
    /// It kept failing, and waits for a [`RetryFailed`](super::RetryFailed).
    SetAside,
    /// The triage command found it not worth a turn.
    Dropped,
}

/// Something that needs a person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    /// What it is about.
    pub kind: TroubleKind,
    /// The watch's label, if it is about a watch.
    pub label: Option<String>,
    /// What is wrong, in one masked line.
    pub text: String,
    /// When it began.
    pub since: String,
    /// The end of the agent's stderr, masked, if it is about the agent.
    #[serde(default)]
    pub stderr: Vec<String>,
}

impl Trouble {
    pub(crate) fn new(kind: TroubleKind, text: &str) -> Self {
        let since = timestamp(SystemTime::now());
        Self { kind, label: None, text: safe_line(text, 2000), since, stderr: Vec::new() }
    }

    pub(crate) fn of_watch(kind: TroubleKind, label: &str, text: &str) -> Self {
        Self { label: Some(safe_line(label, 200)), ..Self::new(kind, text) }
    }
}

/// What a [`Trouble`] is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TroubleKind {
    /// The agent keeps failing, or needs a login.
    Agent,
    /// A wake or a message keeps failing while others work.
    SetAside,
    /// Notices are held because the daily cap is reached.
    DailyCap,
    /// A running watch cannot hear its source.
    Deaf,
    /// A standing watch has failed or cannot be armed, or its command has ended.
    Dead,
    /// The state cannot be saved.
    Store,
}

/// A daemon that reports to this one, a fleet's centre.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListedHost {
    /// Its subject.
    pub name: String,
    /// The job that hears it.
    pub job: String,
    /// Whether it has stopped its heartbeats.
    pub silent: bool,
    /// How often it has promised to report, while it does.
    pub heartbeat_ms: Option<u64>,
    /// When it last did, unless that was before the centre started.
    pub last_heard: Option<String>,
}

impl ListedHost {
    pub(crate) fn of(host: watch_core::FleetHost, job: &str) -> Self {
        Self {
            name: host.name,
            job: job.to_owned(),
            silent: host.is_silent,
            heartbeat_ms: host.heartbeat.map(|every| every.as_millis() as u64),
            last_heard: host.heard_at.map(|then| timestamp(SystemTime::now() - then.elapsed())),
        }
    }
}

/// What the agent says that it has used.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Usage {
    /// The tokens in its context after the last turn.
    pub tokens: u64,
    /// How many that context holds.
    pub max_tokens: u64,
    /// The cost of a turn, or of a session so far; in a status, of all its turns.
    pub cost: Option<f64>,
    /// The unit of `cost`.
    pub currency: Option<String>,
}

/// Disarms all of the owner's running jobs.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct KillAll {}

/// Has the daemon read its profile again. It is refused if the old profile stays.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reload {
    /// The profile's absolute path, for a daemon whose own file has been moved there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<std::path::PathBuf>,
}

/// The new profile is in force.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reloaded {
    /// A sentence for each standing watch that could not be armed.
    pub failures: Vec<String>,
}

/// Stops the daemon, and is answered once its processes have ended and its state is saved.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct StopDaemon {}

/// The daemon is about to exit.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stopped {
    /// Its process.
    pub pid: u32,
}
