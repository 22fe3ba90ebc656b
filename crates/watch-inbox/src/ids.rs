//! The names of jobs, owners and wakes.

use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Names a job, such as `watch-1`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobId(Arc<str>);

impl JobId {
    /// Its text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for JobId {
    fn from(id: &str) -> Self {
        Self(id.into())
    }
}

impl Borrow<str> for JobId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Names an owner.
pub(crate) type OwnerId = Arc<str>;

/// Names a wake to its inbox. They count up from 1.
pub type WakeId = u64;

/// A job's names. All but `owner` are single lines with secrets masked.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobInfo {
    /// Such as `watch-1`.
    #[serde(rename = "job")]
    pub id: String,
    /// Whose it is.
    pub owner: String,
    /// Its name in notices.
    pub label: String,
    /// `file`, `glob`, `command`, `stdin`, `process`, `http` or `nats`.
    pub source: String,
    /// The path or the command.
    pub target: String,
}
