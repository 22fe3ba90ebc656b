//! Where a watch has got to.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use watch_core::{Notice, Seen};
use watch_inbox::{ProgressPart, Resumable};
use watch_sources::{GlobCursor, SourceCursor};

/// All that a watch needs to go on after a restart without missing or repeating a line. Store it
/// in a format that has a version.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    #[serde(flatten, with = "watch_sources::stored_cursor")]
    pub(crate) cursor: Option<SourceCursor>,
    /// What was heard in requests that have been answered, and is in no notice yet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) unsent: Option<Box<Notice>>,
    /// The daemons that have promised a heartbeat, each with its milliseconds.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) heartbeats: BTreeMap<String, u64>,
    pub(crate) seen: Option<Seen>,
    /// How the command's last run failed, since the same failure is reported once.
    pub(crate) failing: Option<String>,
    pub(crate) events_spent: u64,
    pub(crate) armed_at: SystemTime,
    /// Which process the `pid` meant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) process: Option<String>,
}

impl Progress {
    /// The same place in the source for a new watch, whose events and timeout start afresh.
    pub fn for_new_watch(self) -> Self {
        Self { events_spent: 0, armed_at: SystemTime::now(), process: None, ..self }
    }
}

impl Resumable for Progress {
    fn changed_parts(before: Option<&Self>, now: Option<&Self>) -> Vec<ProgressPart> {
        let [earlier, later] = [before, now].map(|progress| {
            progress.map(|progress| &progress.heartbeats).filter(|hosts| !hosts.is_empty())
        });
        if earlier != later {
            // A watch that has these has no other part.
            return vec![ProgressPart::Heartbeats];
        }
        let [earlier, later] = [before, now].map(|progress| progress?.cursor.as_ref()?.glob());
        if earlier.is_some() || later.is_some() {
            let no_files = GlobCursor::default();
            let changes = later.unwrap_or(&no_files).changes_since(earlier.unwrap_or(&no_files));
            return changes.into_keys().map(ProgressPart::Glob).collect();
        }
        let nothing_seen = Seen::new(false);
        let [before, now] = [before, now].map(|progress| {
            progress.and_then(|progress| progress.seen.as_ref()).unwrap_or(&nothing_seen)
        });
        now.changed_parts(before).into_iter().map(ProgressPart::Seen).collect()
    }

    fn without_parts(&self) -> Self {
        Self {
            cursor: match &self.cursor {
                Some(SourceCursor::Glob(_)) => Some(SourceCursor::Glob(GlobCursor::default())),
                whole => whole.clone(),
            },
            unsent: self.unsent.clone(),
            heartbeats: BTreeMap::new(),
            seen: self.seen.as_ref().map(Seen::without_parts),
            failing: self.failing.clone(),
            process: self.process.clone(),
            ..*self
        }
    }

    fn part(&self, part: ProgressPart) -> Option<serde_json::Result<String>> {
        match part {
            ProgressPart::Heartbeats if self.heartbeats.is_empty() => None,
            ProgressPart::Heartbeats => Some(serde_json::to_string(&self.heartbeats)),
            ProgressPart::Glob(key) => {
                Some(serde_json::to_string(self.cursor.as_ref()?.glob()?.part(key)?))
            }
            ProgressPart::Seen(part) => {
                Some(serde_json::to_string(&self.seen.as_ref()?.part(part)?))
            }
        }
    }

    fn add_part(&mut self, part: ProgressPart, json: &str) -> serde_json::Result<()> {
        match (part, &mut self.seen) {
            (ProgressPart::Seen(_), Some(seen)) => seen.add_part(serde_json::from_str(json)?),
            (ProgressPart::Seen(_), None) => {}
            (ProgressPart::Glob(_), _) => {
                let no_files = || SourceCursor::Glob(GlobCursor::default());
                if let SourceCursor::Glob(glob) = self.cursor.get_or_insert_with(no_files) {
                    glob.add_part(serde_json::from_str(json)?);
                }
            }
            (ProgressPart::Heartbeats, _) => self.heartbeats = serde_json::from_str(json)?,
        }
        Ok(())
    }
}
