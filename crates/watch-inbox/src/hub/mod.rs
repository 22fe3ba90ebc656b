//! All owners and their jobs, as one state machine.

mod checkpoints;
mod history;
mod muting;
mod owners;
mod reading;
mod record;
mod reports;
mod request;
mod restoring;
mod saving;
mod table;
mod timekeeping;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;
use std::time::Instant;

use crate::clock::Clock;
use crate::ids::OwnerId;
use crate::{JobId, JobInfo, Moment, Rules};
pub use checkpoints::Checkpoint;
pub use owners::Address;
use owners::Owner;
pub use record::{JobRecord, Tally};
pub use request::{JobRequest, JobTerms, ProgressPart, Resumable};
pub use saving::Change;
use saving::{Saving, StoreKey};

/// Something for a hub's driver to do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HubEvent {
    /// Stop reading the job's source because its queue is full, or else read it again.
    SetPaused(JobId, bool),
    /// The job's lines up to this position of its source are safe, so their senders may be told.
    Confirm(JobId, u64),
    /// The job has settled long ago, and its record is gone.
    Forgotten(JobId),
    /// Write this backlog to the file that a truncated notice names.
    WriteBacklog(PathBuf, String),
    /// Delete such a file, if it was ever written.
    RemoveBacklog(PathBuf),
}

/// The table of jobs, an [inbox](crate::OwnerInbox) for each owner, and the records that save them.
/// An owner sees only its own jobs, which it names by id or label.
///
/// For each input, its driver [sets the time](Self::set_time) and calls a method. If that has
/// [changed](Self::take_changed) anything, it [commits](Self::commit) and then carries out the
/// [events](Self::poll_event).
#[derive(Debug)]
pub struct Hub<R: JobRequest> {
    rules: Rules,
    now: Moment,
    clock: Clock,
    clock_saved_at: Option<Instant>,
    /// Boxed, since half of the map's room stays empty.
    jobs: BTreeMap<JobId, Box<JobRecord<R>>>,
    owners: BTreeMap<OwnerId, Owner>,
    /// The jobs whose queue is full.
    paused: BTreeSet<JobId>,
    /// The jobs that have turned out repetitive, until the host has heard of it.
    repetitive: BTreeSet<JobId>,
    /// The settled jobs whose owners have been told, by their place in the order of arming.
    told: BTreeMap<u64, JobId>,
    last_job: u64,
    settlements: u64,
    kills: u64,
    /// Counts the uses of owners.
    last_use: u64,
    notes: BTreeMap<String, String>,
    saving: Saving<R::Progress>,
    events: VecDeque<HubEvent>,
    has_changed: bool,
}

impl<R: JobRequest> Hub<R> {
    /// An empty hub that saves nothing, unless it is [restored](Self::restore) from a store.
    pub fn new(rules: Rules, now: Moment) -> Self {
        Self {
            rules,
            now,
            clock: Clock::new(now),
            clock_saved_at: None,
            jobs: BTreeMap::new(),
            owners: BTreeMap::new(),
            paused: BTreeSet::new(),
            repetitive: BTreeSet::new(),
            told: BTreeMap::new(),
            last_job: 0,
            settlements: 0,
            kills: 0,
            last_use: 0,
            notes: BTreeMap::new(),
            saving: Saving::new(),
            events: VecDeque::new(),
            has_changed: false,
        }
    }

    /// Changes the rules for every owner. What has been spent stays spent.
    pub fn set_rules(&mut self, rules: Rules) {
        for owner in self.owners.values_mut() {
            for inbox in owner.mirror.iter_mut().chain([&mut owner.inbox]) {
                inbox.set_rules(rules);
            }
        }
        self.rules = rules;
        self.has_changed = true;
    }

    /// Whether anything has changed since the last call that a waiter or the store may care about.
    pub fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }

    /// The next thing for the driver to do.
    pub fn poll_event(&mut self) -> Option<HubEvent> {
        self.events.pop_front()
    }

    /// A job that has turned out [repetitive](crate::OwnerInbox::is_repetitive). Each comes once.
    pub fn poll_repetitive(&mut self) -> Option<JobInfo> {
        let id = self.repetitive.pop_first()?;
        Some(JobInfo::clone(&self.jobs.get(&id)?.info))
    }

    /// The jobs whose source is paused because their queue is full.
    pub fn paused(&self) -> &BTreeSet<JobId> {
        &self.paused
    }

    /// How many jobs have settled since it was made.
    pub fn settlements(&self) -> u64 {
        self.settlements
    }

    /// How many of those were not [killed](Self::kill) by their owner.
    pub fn unasked_settlements(&self) -> u64 {
        self.settlements - self.kills
    }

    /// A value that the host has stored beside the jobs.
    pub fn note(&self, name: &str) -> Option<&str> {
        self.notes.get(name).map(String::as_str)
    }

    /// Stores a value of the host's beside the jobs.
    pub fn set_note(&mut self, name: &str, value: &str) {
        self.notes.insert(name.to_owned(), value.to_owned());
        self.touch(StoreKey::Note(name.to_owned()));
    }

    /// Notes that a record has changed.
    fn touch(&mut self, key: StoreKey) {
        self.has_changed = true;
        self.saving.note_changed(key);
    }
}
