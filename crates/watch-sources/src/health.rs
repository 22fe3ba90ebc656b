//! What a source's silence means.

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

/// How a source is doing, for a status.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SourceHealth {
    /// Whether there is anything to listen to.
    pub condition: SourceCondition,
    /// Why it cannot hear, where there is more to say than the condition does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// Which hosts of a fleet have stopped their heartbeats, in words.
    #[serde(skip)]
    pub silent_hosts: Option<String>,
    /// How many files a watch of several follows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<usize>,
    /// How many HTTP requests were refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<u64>,
}

impl SourceHealth {
    /// Why it would miss what is written, if it would. A file that is awaited in a folder that
    /// exists is no fault.
    pub fn deafness(&self) -> Option<&str> {
        let complaint = match self.condition {
            SourceCondition::Missing | SourceCondition::NoMatch => None,
            condition => condition.complaint(),
        };
        self.cause.as_deref().or(complaint).or(self.silent_hosts.as_deref())
    }
}

/// Whether a source can hear, and if not, why.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceCondition {
    /// Silence means that nothing was written.
    #[default]
    Listening,
    /// A file that was named does not exist, and is waited for.
    Missing,
    /// No file matches the glob.
    NoMatch,
    /// A file is there and cannot be read.
    Unreadable,
    /// More files match than are followed.
    TooManyFiles,
    /// The file system does not answer.
    Stuck,
    /// A command keeps ending, or its last run hung or could not start.
    Failing,
    /// The broker cannot be reached.
    BrokerAway,
    /// No stream holds the subject.
    NoStream,
    /// The broker refuses the login.
    LoginRefused,
    /// The broker refuses something else, such as the consumer.
    BrokerRefuses,
}

impl SourceCondition {
    /// In a few words, unless all is well.
    pub fn complaint(self) -> Option<&'static str> {
        match self {
            Self::Listening => None,
            Self::Missing => Some("the file does not exist"),
            Self::NoMatch => Some("no file matches"),
            Self::Unreadable => Some("a file cannot be read"),
            Self::TooManyFiles => Some("too many files match"),
            Self::Stuck => Some("the file system does not answer"),
            Self::Failing => Some("the command is failing"),
            Self::BrokerAway => Some("the broker is away"),
            Self::NoStream => Some("no stream holds the subject"),
            Self::LoginRefused => Some("the broker refuses the login"),
            Self::BrokerRefuses => Some("the broker refuses the watch"),
        }
    }
}

/// The source's end of [`Source::health`](crate::Source::health).
#[derive(Clone, Default)]
pub(crate) struct HealthReporter(watch::Sender<SourceHealth>);

impl HealthReporter {
    pub(crate) fn subscribe(&self) -> watch::Receiver<SourceHealth> {
        self.0.subscribe()
    }

    pub(crate) fn set(&self, condition: SourceCondition, cause: Option<String>) {
        self.update(|health| (health.condition, health.cause) = (condition, cause));
    }

    /// Wakes subscribers only if something differs afterwards.
    pub(crate) fn update(&self, change: impl FnOnce(&mut SourceHealth)) {
        self.0.send_if_modified(|health| {
            let before = health.clone();
            change(health);
            *health != before
        });
    }
}
