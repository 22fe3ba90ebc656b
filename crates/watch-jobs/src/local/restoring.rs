//! Rebuilds a registry from a store's records, of this format or the first.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use serde_json::from_str;
use watch_core::NewestLines;
use watch_inbox::{JobId, Restoring, format1};

use super::owners::{Owner, OwnerId};
use super::saving::FORMAT;
use super::state::mask_names;
use super::{Address, Key, State};
use crate::clock::moment;
use crate::{Progress, Store};

/// What the first format kept in place of inboxes' records.
#[derive(Default)]
struct Format1Records {
    backlogs: BTreeMap<JobId, NewestLines>,
    notices: BTreeMap<OwnerId, Vec<format1::StoredNotice>>,
    owners: BTreeMap<OwnerId, format1::Owner>,
}

type Inboxes = BTreeMap<OwnerId, Restoring>;

impl State {
    pub(super) fn restore(
        &mut self,
        store: Box<dyn Store>,
        records: Vec<(String, String)>,
    ) -> io::Result<()> {
        let records = by_key(records)?;
        let mut inboxes = Inboxes::new();
        let mut old = Format1Records::default();
        for (key, value) in &records {
            self.restore_record(key.clone(), value, &mut inboxes, &mut old)?;
        }
        if !records.contains_key(&Key::Format) {
            self.migrate(old, &mut inboxes);
            for key in records.keys().cloned().chain([Key::Format]) {
                self.saving.note_changed(key);
            }
        }
        self.saving.attach(store, records.into_keys().collect());

        for (owner, restoring) in inboxes {
            self.owners.insert(owner, Owner::new(restoring.finish()));
        }
        for id in self.jobs.keys().cloned().collect::<Vec<_>>() {
            self.add_to_owner(&id);
        }
        for owner in self.owners.keys().cloned().collect::<Vec<_>>() {
            // Each inbox has events from its restoring.
            self.with_inbox(&Address::of(owner.as_str()), |_| ());
        }
        Ok(())
    }

    fn restore_record(
        &mut self,
        key: Key,
        value: &str,
        inboxes: &mut Inboxes,
        old: &mut Format1Records,
    ) -> serde_json::Result<()> {
        match key {
            Key::Format => {}
            Key::LastJob => self.last_job = from_str(value)?,
            Key::Note(name) => _ = self.notes.insert(name, from_str(value)?),
            Key::Job(id) => _ = self.jobs.insert(id, from_str(value)?),
            Key::Progress(id) => {
                if let Some(job) = self.jobs.get_mut(&id) {
                    job.progress = Some(Arc::new(from_str(value)?));
                }
            }
            Key::ProgressPart(id, part) => {
                if let Some(progress) = self.jobs.get_mut(&id).and_then(|job| job.progress.as_mut())
                {
                    Arc::make_mut(progress).add_part(part, value)?;
                }
            }
            Key::Inbox(owner, key) => {
                let mut json = serde_json::Deserializer::from_str(value);
                self.restoring(inboxes, owner).add(key, &mut json)?;
            }
            Key::Format1Backlog(id) => _ = old.backlogs.insert(id, from_str(value)?),
            Key::Format1Notice(owner, _) => {
                old.notices.entry(owner).or_default().push(from_str(value)?);
            }
            Key::Format1Owner(owner) => _ = old.owners.insert(owner, from_str(value)?),
        }
        Ok(())
    }

    fn restoring<'a>(&self, inboxes: &'a mut Inboxes, owner: OwnerId) -> &'a mut Restoring {
        inboxes.entry(owner).or_insert_with(|| Restoring::new(self.limits.rules(), moment()))
    }

    fn migrate(&mut self, mut old: Format1Records, inboxes: &mut Inboxes) {
        let mut jobs_by_owner: BTreeMap<OwnerId, BTreeMap<JobId, format1::Job>> =
            old.owners.keys().map(|owner| (owner.clone(), BTreeMap::new())).collect();
        for (id, job) in &mut self.jobs {
            mask_names(&mut job.request, &job.info);
            for part in Progress::changed_parts(None, job.progress.as_deref()) {
                self.saving.note_changed(Key::ProgressPart(id.clone(), part));
            }
            let has_ended = job.settlement.is_some();
            let facts = format1::Job::new(&job.info.label, has_ended, old.backlogs.remove(id));
            let jobs = jobs_by_owner.entry(job.info.owner.as_str().into()).or_default();
            jobs.insert(id.clone(), facts);
        }
        for (owner, jobs) in jobs_by_owner {
            let budget = old.owners.remove(&owner);
            let notices = old.notices.remove(&owner).unwrap_or_default();
            self.restoring(inboxes, owner).add_format1(budget, jobs, notices);
        }
    }
}

/// The format is looked at first, since a newer one has keys that cannot be read.
fn by_key(records: Vec<(String, String)>) -> io::Result<BTreeMap<Key, String>> {
    let format_key = serde_json::to_string(&Key::Format)?;
    if let Some((_, value)) = records.iter().find(|(key, _)| *key == format_key) {
        let format: u32 = from_str(value)?;
        if format > FORMAT {
            return Err(io::Error::other(format!(
                "its records have format {format}, from a newer watch; upgrade"
            )));
        }
    }
    records.into_iter().map(|(key, value)| Ok((from_str(&key)?, value))).collect()
}
