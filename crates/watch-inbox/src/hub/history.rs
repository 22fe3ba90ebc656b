//! Keeps the history of settled jobs bounded.

use super::{Address, Hub, HubEvent, JobRequest, StoreKey};
use crate::JobId;

/// How many settled jobs are remembered once their owner has been told, for each owner and in all.
const HISTORY_PER_OWNER: usize = 32;
const HISTORY: usize = 512;

impl<R: JobRequest> Hub<R> {
    pub(super) fn note_told(&mut self, id: &JobId) {
        let Some(job) = self.jobs.get(id) else { return };
        self.told.insert(job.number, id.clone());
        if let Some(owner) = self.owners.get_mut(job.info.owner.as_str()) {
            owner.told.insert(job.number);
        }
    }

    /// Called when one of the owner's jobs has `settled`, and not when the owner is told, so that
    /// it can still read each job that a wake names.
    pub(super) fn forget_old_jobs(&mut self, owner: &str, settled: &JobId) {
        let of_owner = self.owners.get(owner).into_iter().flat_map(|owner| owner.told.iter().rev());
        let of_owner = of_owner.skip(HISTORY_PER_OWNER).filter_map(|number| self.told.get(number));
        let old: Vec<_> = of_owner.chain(self.told.values().rev().skip(HISTORY)).cloned().collect();
        for id in old.iter().filter(|id| *id != settled) {
            self.forget_job(id);
        }
    }

    fn forget_job(&mut self, id: &JobId) {
        let Some(job) = self.jobs.get(id) else { return };
        let Some(owner) = self.owners.get_mut(job.info.owner.as_str()) else { return };
        if owner.mirror.as_ref().is_some_and(|mirror| mirror.is_owed(id)) {
            return;
        }
        owner.jobs.remove(&job.number);
        owner.told.remove(&job.number);
        self.told.remove(&job.number);
        self.events.extend(owner.inbox.reader.file(id.as_str()).map(HubEvent::RemoveBacklog));
        let address = Address::of(&job.info.owner);
        if owner.mirror.is_some() {
            self.with_inbox(&address.mirror(), |mirror| mirror.forget_job(id));
        }
        self.with_inbox(&address, |inbox| inbox.forget_job(id));
        self.jobs.remove(id);
        self.repetitive.remove(id);
        self.events.push_back(HubEvent::Forgotten(id.clone()));
        self.touch(StoreKey::Job(id.clone()));
    }
}
