//! Rebuilds a hub from a store's records, of this format or the first.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::Error;
use serde_json::{Result, from_str};

use super::saving::FORMAT;
use super::{Address, Hub, JobRecord, JobRequest, Owner, Resumable, StoreKey};
use crate::Restoring;
use crate::ids::OwnerId;

type Inboxes = BTreeMap<OwnerId, Restoring>;

impl<R: JobRequest> Hub<R> {
    /// Loads the `records` that an earlier hub has committed, and keeps track of changes from now
    /// on. Call it first. Jobs that were running are then [suspended](JobRecord::is_suspended).
    ///
    /// If the store `keeps_lines`, they are safe once they are committed. Otherwise they are safe
    /// once they are delivered.
    pub fn restore(&mut self, records: Vec<(String, String)>, keeps_lines: bool) -> Result<()> {
        let records = by_key(records)?;
        let mut inboxes = Inboxes::new();
        for (key, value) in &records {
            self.restore_record(key.clone(), value, &mut inboxes)?;
        }
        self.restore_clock();
        self.saving.attach(records.keys().cloned().collect(), keeps_lines);
        if !records.contains_key(&StoreKey::Format) {
            self.migrate(&mut inboxes);
            for key in records.into_keys().chain([StoreKey::Format]) {
                self.saving.note_changed(key);
            }
        }
        for (owner, restoring) in inboxes {
            self.owners.insert(owner, Owner::new(restoring.finish()));
        }
        for id in self.jobs.keys().cloned().collect::<Vec<_>>() {
            self.add_to_owner(&id);
        }
        for owner in self.owners.keys().cloned().collect::<Vec<_>>() {
            // Each inbox has events from its restoring.
            self.with_inbox(&Address::of(&owner), |_| ());
        }
        Ok(())
    }

    fn restore_record(&mut self, key: StoreKey, value: &str, inboxes: &mut Inboxes) -> Result<()> {
        match key {
            StoreKey::Format => {}
            StoreKey::LastJob => self.last_job = from_str(value)?,
            StoreKey::Note(name) => _ = self.notes.insert(name, from_str(value)?),
            StoreKey::Job(id) => {
                let job: Box<JobRecord<R>> = from_str(value)?;
                self.restoring(inboxes, &job.info.owner).add_job(job.info.clone());
                self.jobs.insert(id, job);
            }
            StoreKey::Progress(id) => {
                if let Some(job) = self.jobs.get_mut(&id) {
                    job.progress = Some(Arc::new(from_str(value)?));
                }
            }
            StoreKey::ProgressPart(id, part) => {
                if let Some(progress) = self.jobs.get_mut(&id).and_then(|job| job.progress.as_mut())
                {
                    Arc::make_mut(progress).add_part(part, value)?;
                }
            }
            StoreKey::Inbox(owner, key) => self.restoring(inboxes, &owner).add(key, value)?,
            StoreKey::Format1Backlog(id) => {
                if let Some(job) = self.jobs.get(&id) {
                    let old = &mut self.restoring(inboxes, &job.info.owner).format1;
                    old.backlogs.insert(id, from_str(value)?);
                }
            }
            StoreKey::Format1Notice(owner, _) => {
                self.restoring(inboxes, &owner).format1.notices.push(from_str(value)?);
            }
            StoreKey::Format1Owner(owner) => {
                self.restoring(inboxes, &owner).format1.owner = Some(from_str(value)?);
            }
        }
        Ok(())
    }

    fn restoring<'a>(&self, inboxes: &'a mut Inboxes, owner: &str) -> &'a mut Restoring {
        inboxes.entry(owner.into()).or_insert_with(|| Restoring::new(self.rules, self.now))
    }

    fn migrate(&mut self, inboxes: &mut Inboxes) {
        for (id, job) in &mut self.jobs {
            job.request = job.request.for_storing(&job.info);
            for part in Resumable::changed_parts(None, job.progress.as_deref()) {
                self.saving.note_changed(StoreKey::ProgressPart(id.clone(), part));
            }
        }
        for restoring in inboxes.values_mut() {
            restoring.migrate_format1(|id| self.jobs[id].settlement.is_some());
        }
    }
}

/// The format is looked at first, since a newer one has keys that cannot be read.
fn by_key(records: Vec<(String, String)>) -> Result<BTreeMap<StoreKey, String>> {
    let format_key = serde_json::to_string(&StoreKey::Format)?;
    if let Some((_, value)) = records.iter().find(|(key, _)| *key == format_key) {
        let format: u32 = from_str(value)?;
        if format > FORMAT {
            return Err(Error::custom(format!(
                "its records have format {format}, from a newer watch; upgrade"
            )));
        }
    }
    records.into_iter().map(|(key, value)| Ok((from_str(&key)?, value))).collect()
}
