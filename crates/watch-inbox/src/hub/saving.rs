//! What a store has yet to be given.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::to_string;

use super::{Checkpoint, Hub, HubEvent, JobRequest, ProgressPart, Resumable};
use crate::ids::OwnerId;
use crate::{JobId, RecordKey, Remembered};

/// The version of the records. The first had no record that says so.
pub(super) const FORMAT: u32 = 2;

/// Names a record. Restoring relies on their order.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StoreKey {
    Format,
    LastJob,
    Note(String),
    Job(JobId),
    Progress(JobId),
    ProgressPart(JobId, ProgressPart),
    Inbox(OwnerId, RecordKey),
    #[serde(rename = "backlog")]
    Format1Backlog(JobId),
    #[serde(rename = "parcel")]
    Format1Notice(OwnerId, (u64, u64)),
    #[serde(rename = "owner")]
    Format1Owner(OwnerId),
}

/// One record to write or, without a value, to delete. Keys and values are opaque to a store.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// The record's key.
    pub key: String,
    /// Its new value, in JSON.
    pub value: Option<String>,
}

#[derive(Debug)]
pub(super) struct Saving<P> {
    has_store: bool,
    /// Whether a commit makes lines safe.
    pub(super) keeps_lines: bool,
    /// The records that the store holds.
    stored: BTreeSet<StoreKey>,
    unsaved: BTreeSet<StoreKey>,
    /// How far each job's source may go once the next commit is done.
    safe: BTreeMap<JobId, Checkpoint<P>>,
    /// The jobs whose memory a store of cursors has yet to get.
    changed_memories: BTreeSet<JobId>,
}

impl<P> Saving<P> {
    pub(super) fn new() -> Self {
        Self {
            has_store: false,
            keeps_lines: false,
            stored: BTreeSet::new(),
            unsaved: BTreeSet::new(),
            safe: BTreeMap::new(),
            changed_memories: BTreeSet::new(),
        }
    }

    pub(super) fn attach(&mut self, stored: BTreeSet<StoreKey>, keeps_lines: bool) {
        *self = Self { has_store: true, keeps_lines, stored, ..Self::new() };
    }

    pub(super) fn note_changed(&mut self, key: StoreKey) {
        if self.has_store {
            self.unsaved.insert(key);
        }
    }

    pub(super) fn note_deleted(&mut self, key: StoreKey) {
        if self.stored.contains(&key) {
            self.unsaved.insert(key);
        }
    }

    pub(super) fn note_safe(&mut self, job: &JobId, checkpoint: Checkpoint<P>) {
        if !checkpoint.is_empty() {
            self.safe.entry(job.clone()).or_default().advance(checkpoint);
        }
    }

    pub(super) fn note_memory_changed(&mut self, job: &JobId) {
        if self.has_store && !self.keeps_lines {
            self.changed_memories.insert(job.clone());
        }
    }

    /// A position means nothing to a source that was opened later.
    pub(super) fn forget_position(&mut self, job: &JobId) {
        if let Some(checkpoint) = self.safe.get_mut(job) {
            checkpoint.position = None;
        }
    }
}

impl<R: JobRequest> Hub<R> {
    /// Offers all the records that have changed to `commit`, which applies all or none. After a
    /// failure they are offered again with the next.
    pub fn commit<E>(
        &mut self,
        commit: impl FnOnce(&mut dyn Iterator<Item = Change>) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.saving.unsaved.is_empty() {
            return Ok(());
        }
        self.save_clock_along();
        // Values are made only as the store asks for them, and one that keeps a cursor asks for none.
        let mut asked = Vec::new();
        let mut changes = self.saving.unsaved.iter().filter_map(|key| {
            let value = self.value(key);
            asked.push((key.clone(), value.is_some()));
            let is_change = value.is_some() || self.saving.stored.contains(key);
            is_change.then(|| Change { key: to_string(key).unwrap_or_default(), value })
        });
        let committed = commit(&mut changes);
        for (key, exists) in asked {
            match (&committed, exists) {
                (Ok(()), true) => _ = self.saving.stored.insert(key),
                (Ok(()), false) => _ = self.saving.stored.remove(&key),
                // What came and went while the store was failing must not pile up.
                (Err(_), false) if !self.saving.stored.contains(&key) => {
                    self.saving.unsaved.remove(&key);
                }
                (Err(_), _) => {}
            }
        }
        committed
    }

    /// For a store that keeps no lines: the memories that have changed, of jobs whose owner has
    /// acknowledged everything. Each comes with whether its job's cursor is about to move too.
    pub fn unsaved_memories(&self) -> impl Iterator<Item = (Remembered, bool)> {
        self.saving.changed_memories.iter().filter_map(|id| {
            let mut remembered = self.inbox(&self.jobs.get(id)?.info.owner)?.remembered(id)?;
            remembered.clock = Some(self.clock.reading(self.now));
            let will_move = self.saving.safe.get(id).is_some_and(|safe| safe.progress.is_some());
            Some((remembered, will_move))
        })
    }

    /// For a store that keeps no lines: the progress up to which each job's owner has newly
    /// acknowledged everything.
    pub fn unsaved_cursors(&self) -> impl Iterator<Item = (&JobId, &R::Progress)> {
        self.saving.safe.iter().filter_map(|(id, safe)| Some((id, safe.progress.as_deref()?)))
    }

    /// The store, if there is one, has taken the commit, the memories and the cursors.
    pub fn handle_saved(&mut self) {
        self.saving.unsaved.clear();
        self.saving.changed_memories.retain(|id| {
            let owner = self.jobs.get(id).and_then(|job| self.owners.get(job.info.owner.as_str()));
            owner.is_some_and(|owner| owner.inbox.is_owed(id))
        });
        for (id, safe) in std::mem::take(&mut self.saving.safe) {
            self.events.extend(safe.position.map(|position| HubEvent::Confirm(id, position)));
        }
    }

    /// A record in JSON. `None` if there is none.
    fn value(&self, key: &StoreKey) -> Option<String> {
        let progress = |id: &JobId| self.jobs.get(id)?.progress.as_deref();
        let json = match key {
            StoreKey::Format => to_string(&FORMAT),
            StoreKey::LastJob => to_string(&self.last_job),
            StoreKey::Note(name) => to_string(self.notes.get(name)?),
            StoreKey::Job(id) => to_string(self.jobs.get(id)?),
            StoreKey::Progress(id) => to_string(&progress(id)?.without_parts()),
            StoreKey::ProgressPart(id, part) => progress(id)?.part(*part)?,
            StoreKey::Inbox(owner, key) => self.owners.get(owner)?.inbox.record(key, self.now)?,
            StoreKey::Format1Backlog(_)
            | StoreKey::Format1Notice(..)
            | StoreKey::Format1Owner(_) => return None,
        };
        json.inspect_err(|error| tracing::error!("cannot store {key:?}: {error}")).ok()
    }
}
