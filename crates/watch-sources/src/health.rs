//! What a source's silence means.

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

/// How a source is doing, for a status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SourceHealth {
    /// Whether there is anything to listen to.
    pub condition: SourceCondition,
    /// How many files a watch of several follows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<usize>,
    /// How many HTTP requests were refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<u64>,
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

    /// Wakes subscribers only if something differs afterwards.
    pub(crate) fn update(&self, change: impl FnOnce(&mut SourceHealth)) {
        self.0.send_if_modified(|health| {
            let before = *health;
            change(health);
            *health != before
        });
    }
}
