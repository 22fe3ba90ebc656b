//! An inbox as small records, so that a change saves only itself. The store's version covers them.

mod format1;

use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::{Result, from_str, to_string};
use watch_budget::{Gate, Snapshot};

use crate::job::InboxJob;
use crate::retry::Stage;
use crate::{JobId, JobInfo, Moment, OwnerInbox, RecordKey, Rules};
use format1::Format1Records;

#[derive(Debug, Serialize, Deserialize)]
struct SavedOwner {
    gate: Snapshot,
    saved_at: SystemTime,
    last_wake: u64,
}

impl OwnerInbox {
    /// What a record holds at `now`, in JSON. `None` if it is to be deleted.
    pub fn record(&self, key: &RecordKey, now: Moment) -> Option<Result<String>> {
        Some(match key {
            RecordKey::Owner => to_string(&SavedOwner {
                gate: self.gate.snapshot(now.instant),
                saved_at: now.wall,
                last_wake: self.last_wake,
            }),
            RecordKey::Wake(id) => to_string(self.outstanding.get(id)?),
            RecordKey::Job(id) => to_string(&self.jobs.get(id)?.state),
            RecordKey::Lines(id, first) => to_string(self.jobs.get(id)?.log.chunk(*first)?),
            RecordKey::Memory(id) => to_string(&self.jobs.get(id)?.memory.summary),
            RecordKey::Kind(id, kind) => to_string(self.jobs.get(id)?.memory.kind(*kind)?),
            RecordKey::Baseline(id) => to_string(self.jobs.get(id)?.memory.baseline()?),
            RecordKey::Held(id, order) => {
                to_string(self.jobs.get(id)?.held().iter().find(|held| held.order == *order)?)
            }
        })
    }
}

/// Rebuilds an inbox from its records, which may come in any order.
#[derive(Debug)]
pub struct Restoring {
    inbox: OwnerInbox,
    pub(crate) format1: Format1Records,
}

impl Restoring {
    /// Starts with no records.
    pub fn new(rules: Rules, now: Moment) -> Self {
        Self { inbox: OwnerInbox::new(rules, now), format1: Format1Records::default() }
    }

    /// Takes a job's names, which are in none of an inbox's records.
    pub fn add_job(&mut self, info: Arc<JobInfo>) {
        let job = self.job(info.id.as_str().into());
        job.state.label.clone_from(&info.label);
        job.info = info;
    }

    /// Takes one record.
    pub fn add(&mut self, key: RecordKey, json: &str) -> Result<()> {
        match key {
            RecordKey::Owner => self.add_owner(from_str(json)?),
            RecordKey::Wake(id) => _ = self.inbox.outstanding.insert(id, from_str(json)?),
            RecordKey::Job(id) => self.job(id).state = from_str(json)?,
            RecordKey::Lines(id, _) => self.job(id).log.restore(from_str(json)?),
            RecordKey::Held(id, _) => self.job(id).restore(from_str(json)?),
            RecordKey::Memory(id) => self.job(id).memory.summary = from_str(json)?,
            RecordKey::Kind(id, _) => self.job(id).memory.restore_kind(from_str(json)?),
            RecordKey::Baseline(id) => self.job(id).memory.restore_baseline(from_str(json)?),
        }
        Ok(())
    }

    fn job(&mut self, id: JobId) -> &mut InboxJob {
        self.inbox.jobs.entry(id).or_default()
    }

    fn add_owner(&mut self, owner: SavedOwner) {
        let now = self.inbox.latest;
        let elapsed = now.wall.duration_since(owner.saved_at).unwrap_or_default();
        let policy = self.inbox.rules.policy;
        self.inbox.gate = Gate::restore(policy, &owner.gate, elapsed, now.instant);
        self.inbox.last_wake = owner.last_wake;
    }

    /// The inbox. A wake that was under way may have been seen, so it goes again, marked and at no
    /// credit.
    pub fn finish(self) -> OwnerInbox {
        let mut inbox = self.inbox;
        let mut orders = Vec::new();
        for wake in inbox.outstanding.values_mut() {
            wake.mark_redelivered();
            if wake.tries.stage == Stage::Sent {
                wake.tries.stage = Stage::Failed;
            }
            orders.extend(wake.shares.iter().map(|share| share.held.order));
        }
        orders.extend(inbox.jobs.values().flat_map(|job| job.held()).map(|held| held.order));
        inbox.last_order = orders.into_iter().max().unwrap_or(0);
        for id in inbox.jobs.keys().cloned().collect::<Vec<_>>() {
            if !inbox.jobs[&id].state.has_ended {
                inbox.running.insert(id.clone());
            }
            inbox.review(&id);
        }
        inbox
    }
}
