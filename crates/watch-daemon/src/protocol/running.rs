//! The requests and answers by which a person runs a daemon: its troubles, its end.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::journal::{safe_line, timestamp};

/// Something that needs a person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    /// What it is about.
    pub kind: TroubleKind,
    /// The watch's label, if it is about a watch.
    pub label: Option<String>,
    /// What else tells it from others of its kind, such as a waiting request's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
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
        Self { kind, label: None, id: None, text: safe_line(text, 2000), since, stderr: Vec::new() }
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
    /// A wake or a message has not been dealt with, and waits for a retry.
    SetAside,
    /// Notices are held because a daily cap is reached, or the cap on cost cannot be kept.
    DailyCap,
    /// A running watch cannot hear its source.
    Deaf,
    /// A standing watch has failed or cannot be armed, or its command has ended.
    Dead,
    /// The state cannot be saved.
    Store,
    /// A permission request waits, or was refused without a person's word.
    Approval,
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
