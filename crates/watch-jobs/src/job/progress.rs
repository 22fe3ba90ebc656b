//! Where a watch has got to.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use watch_core::Seen;
use watch_sources::Cursor;

/// All that a watch needs to go on after a restart without missing or repeating a line. Store it
/// in a format that has a version.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub(crate) cursor: Option<Cursor>,
    pub(crate) seen: Option<Seen>,
    /// How the command's last run failed, since the same failure is reported once.
    pub(crate) failing: Option<String>,
    pub(crate) events_spent: u64,
    pub(crate) armed_at: SystemTime,
}

impl Progress {
    /// The same place in the source for a new watch, whose events and timeout start afresh.
    pub fn for_new_watch(self) -> Self {
        Self { events_spent: 0, armed_at: SystemTime::now(), ..self }
    }
}
