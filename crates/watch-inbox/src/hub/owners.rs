//! The owners that a hub knows, each with its inbox and the names of its jobs.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use watch_budget::Snapshot;

use super::{Hub, HubEvent, JobRequest, StoreKey};
use crate::ids::OwnerId;
use crate::{InboxEvent, JobId, OwnerInbox, Reader, RecordKey};

/// How many owners without a job are remembered, for their credits and the ids of their wakes.
const MAX_JOBLESS_OWNERS: usize = 256;

/// Names one of an owner's inboxes.
#[derive(Debug, Clone)]
pub struct Address {
    pub(super) owner: OwnerId,
    pub(super) is_mirror: bool,
}

impl Address {
    /// The inbox that wakes `owner`.
    pub fn of(owner: &str) -> Self {
        Self { owner: owner.into(), is_mirror: false }
    }

    /// The same owner's mirror. From its first use on, that gets a copy of all that the owner's
    /// jobs say. It is never stored.
    pub fn mirror(&self) -> Self {
        Self { owner: self.owner.clone(), is_mirror: true }
    }

    /// Whose inbox it is.
    pub fn owner(&self) -> &str {
        &self.owner
    }
}

#[derive(Debug)]
pub(super) struct Owner {
    pub(super) inbox: OwnerInbox,
    pub(super) mirror: Option<OwnerInbox>,
    /// By their place in the order of arming.
    pub(super) jobs: BTreeMap<u64, JobId>,
    /// The places of the standing ones that are running.
    pub(super) standing: BTreeSet<u64>,
    /// The places of those that have settled and of which it has been told.
    pub(super) told: BTreeSet<u64>,
    /// Its place in the order of use.
    last_use: u64,
}

impl Owner {
    pub(super) fn new(inbox: OwnerInbox) -> Self {
        Self {
            inbox,
            mirror: None,
            jobs: BTreeMap::new(),
            standing: BTreeSet::new(),
            told: BTreeSet::new(),
            last_use: 0,
        }
    }

    fn can_be_forgotten(&self) -> bool {
        self.jobs.is_empty() && self.mirror.is_none() && !self.inbox.gate.is_busy()
    }

    /// Whether it has no jobs, and a new owner would do just the same.
    fn is_like_new(&self, now: Instant) -> bool {
        self.can_be_forgotten()
            && self.inbox.jobs.is_empty()
            && self.inbox.reader == Reader::Nowhere
            && self.inbox.last_wake == 0
            && self.inbox.gate.snapshot(now) == Snapshot::default()
    }
}

impl<R: JobRequest> Hub<R> {
    /// An owner's inbox, to look at. `None` if nothing is kept for the owner.
    pub fn inbox(&self, owner: &str) -> Option<&OwnerInbox> {
        self.owners.get(owner).map(|owner| &owner.inbox)
    }

    /// Lets `act` change an inbox, which is made if it is new, and carries out the inbox's events.
    pub fn with_inbox<T>(
        &mut self,
        address: &Address,
        act: impl FnOnce(&mut OwnerInbox) -> T,
    ) -> T {
        let (rules, now, clock) = (self.rules, self.now, self.clock);
        let owner = self.owner(&address.owner);
        let inbox = if address.is_mirror {
            owner.mirror.get_or_insert_with(|| OwnerInbox::new(rules, now))
        } else {
            &mut owner.inbox
        };
        (inbox.latest, inbox.clock) = (now, clock);
        let result = act(inbox);
        let events: Vec<_> = std::iter::from_fn(|| inbox.poll_event()).collect();
        let is_like_new = owner.is_like_new(now.instant);
        self.has_changed |= !events.is_empty();
        if !address.is_mirror {
            for event in events {
                self.carry_out(&address.owner, event);
            }
        }
        // Remove an owner that a mere lookup has created.
        if is_like_new {
            self.forget_owner(&address.owner);
        }
        result
    }

    fn carry_out(&mut self, owner: &OwnerId, event: InboxEvent) {
        match event {
            InboxEvent::Save(key) => {
                if let RecordKey::Memory(id) | RecordKey::Kind(id, _) = &key {
                    self.saving.note_memory_changed(id);
                }
                self.touch(StoreKey::Inbox(owner.clone(), key));
            }
            InboxEvent::Repetitive(id) => _ = self.repetitive.insert(id),
            InboxEvent::SetPaused(id, is_paused) => {
                if is_paused {
                    self.paused.insert(id.clone());
                } else {
                    self.paused.remove(&id);
                }
                self.events.push_back(HubEvent::SetPaused(id, is_paused));
            }
            InboxEvent::Finished(id) => self.note_told(&id),
            InboxEvent::Delivered { job: id, up_to } => {
                let Some(job) = self.jobs.get_mut(&id) else { return };
                self.saving.note_safe(&id, job.checkpoints.deliver(up_to));
            }
            InboxEvent::Abridged { job: id, folded, left_out } => {
                let Some(job) = self.jobs.get_mut(&id) else { return };
                job.tally.folded += folded;
                job.tally.dropped += left_out;
                self.touch(StoreKey::Job(id));
            }
        }
    }

    /// The owner with this name, which is made if it is new.
    pub(super) fn owner(&mut self, id: &OwnerId) -> &mut Owner {
        if !self.owners.contains_key(id) {
            self.forget_jobless_owners();
        }
        self.last_use += 1;
        let new = || Owner::new(OwnerInbox::new(self.rules, self.now));
        let owner = self.owners.entry(id.clone()).or_insert_with(new);
        owner.last_use = self.last_use;
        owner
    }

    /// Those that have not been used for the longest go first.
    fn forget_jobless_owners(&mut self) {
        if self.owners.len() <= MAX_JOBLESS_OWNERS {
            return;
        }
        let jobless = self.owners.iter().filter(|(_, owner)| owner.can_be_forgotten());
        let mut jobless: Vec<_> = jobless.map(|(id, owner)| (owner.last_use, id.clone())).collect();
        jobless.sort_unstable();
        jobless.truncate(jobless.len().saturating_sub(MAX_JOBLESS_OWNERS));
        for (_, id) in jobless {
            self.forget_owner(&id);
        }
    }

    fn forget_owner(&mut self, id: &OwnerId) {
        self.owners.remove(id);
        // This counts as no change, or a waiter whose own lookup made the owner would loop.
        self.saving.note_deleted(StoreKey::Inbox(id.clone(), RecordKey::Owner));
    }
}
