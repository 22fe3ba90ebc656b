//! The registry's state as a store's records, and back. The store's version covers this format.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::{from_str, to_string};
use watch_budget::{Gate, Snapshot};

use super::state::{Address, State};
use crate::Change;
use crate::clock::now;
use crate::inbox::mailbox::{Outstanding, Stage};
use crate::inbox::parcel::ParcelKey;

/// A job's records sort after the job, which restoring relies on.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Key {
    LastJob,
    Note(String),
    Job(String),
    Backlog(String),
    Progress(String),
    Parcel(String, ParcelKey),
    Owner(String),
}

#[derive(Serialize, Deserialize)]
struct Owner {
    gate: Snapshot,
    /// Instants do not outlive a process, so the snapshot is dated by the wall clock.
    saved_at: SystemTime,
    last_wake: u64,
    outstanding: BTreeMap<u64, Outstanding>,
}

impl State {
    /// Commits all that has changed in one transaction. What fails is kept for the next.
    pub(crate) fn save(&mut self) {
        for (address, mailbox) in &mut self.mailboxes {
            let parcels =
                std::mem::take(&mut mailbox.shelf.dirty).into_iter().filter(|_| !address.mirror);
            self.dirty.extend(parcels.map(|key| Key::Parcel(address.owner.clone(), key)));
        }
        let mut saved = Ok(());
        if let Some(mut store) = self.store.take() {
            let change =
                |key| Change { key: to_string(key).unwrap_or_default(), value: self.value(key) };
            saved = store.commit(&mut self.dirty.iter().map(change));
            saved = saved.and_then(|()| {
                self.delivered.iter().try_for_each(|(job, progress)| store.delivered(job, progress))
            });
            self.store = Some(store);
        }
        self.store_error = saved.err().map(|error| error.to_string());
        if self.store_error.is_none() {
            self.dirty.clear();
            self.delivered.clear();
        }
    }

    fn value(&self, key: &Key) -> Option<String> {
        let mailbox = |owner: &str| self.mailboxes.get(&Address::of(owner));
        let json = match key {
            Key::LastJob => to_string(&self.last_job),
            Key::Note(name) => to_string(self.notes.get(name)?),
            Key::Job(id) => to_string(self.jobs.get(id)?),
            Key::Backlog(id) => to_string(self.jobs.get(id)?.backlog.as_ref()?),
            Key::Progress(id) => to_string(
                self.jobs.get(id).filter(|job| job.settlement.is_none())?.progress.as_ref()?,
            ),
            Key::Parcel(owner, key) => to_string(mailbox(owner)?.shelf.get(key)?),
            Key::Owner(owner) => {
                let mailbox = mailbox(owner)?;
                let (gate, outstanding) =
                    (mailbox.gate.snapshot(now()), mailbox.outstanding.clone());
                to_string(&Owner {
                    gate,
                    saved_at: SystemTime::now(),
                    last_wake: mailbox.last_wake,
                    outstanding,
                })
            }
        };
        json.inspect_err(|error| tracing::error!("cannot store {key:?}: {error}")).ok()
    }

    pub(crate) fn restore(
        &mut self,
        records: impl IntoIterator<Item = (String, String)>,
    ) -> serde_json::Result<()> {
        let records = records.into_iter().map(|(key, value)| Ok((from_str::<Key>(&key)?, value)));
        for (key, value) in records.collect::<serde_json::Result<BTreeMap<_, _>>>()? {
            match key {
                Key::LastJob => self.last_job = from_str(&value)?,
                Key::Note(name) => _ = self.notes.insert(name, from_str(&value)?),
                Key::Job(id) => _ = self.jobs.insert(id, from_str(&value)?),
                Key::Backlog(id) => {
                    let backlog = Some(from_str(&value)?);
                    self.jobs.entry(id).and_modify(|job| job.backlog = backlog);
                }
                Key::Progress(id) => {
                    let progress = Some(Arc::new(from_str(&value)?));
                    self.jobs.entry(id).and_modify(|job| job.progress = progress);
                }
                Key::Parcel(owner, key) => {
                    self.mailbox(&Address::of(&owner)).shelf.restore(key, from_str(&value)?)
                }
                Key::Owner(owner) => self.restore_owner(&owner, from_str(&value)?),
            }
        }
        Ok(())
    }

    /// A wake that was under way may have been seen, so it goes again, marked and at no credit.
    fn restore_owner(&mut self, name: &str, owner: Owner) {
        let gate = Gate::restore(
            self.limits.policy(),
            &owner.gate,
            owner.saved_at.elapsed().unwrap_or_default(),
            now(),
        );
        let mailbox = self.mailbox(&Address::of(name));
        (mailbox.gate, mailbox.last_wake, mailbox.outstanding) =
            (gate, owner.last_wake, owner.outstanding);
        mailbox.shelf.update(|parcel| parcel.wake.is_some(), |parcel| parcel.repeated = true);
        let under_way = mailbox.outstanding.values_mut().filter(|wake| wake.stage == Stage::Sent);
        under_way.for_each(|wake| wake.stage = Stage::Failed);
    }
}
