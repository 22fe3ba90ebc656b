//! Keeps the history of settled jobs bounded.

use std::collections::{BTreeMap, BTreeSet};

use super::record::Record;
use super::{Address, Key, State};
use crate::clock::now;
use crate::{Control, JobInfo};

/// How many settled jobs are remembered once their owner has been told, for each owner and in all.
const HISTORY_PER_OWNER: usize = 32;
const HISTORY: usize = 512;

impl State {
    pub(super) fn forget_old_jobs(&mut self) {
        let parcels = self.mailboxes.values().flat_map(|mailbox| mailbox.shelf.iter());
        let untold: BTreeSet<_> = parcels.map(|parcel| &parcel.job.id).collect();
        let mut told: Vec<_> = self
            .jobs
            .values()
            .filter(|job| job.settlement.is_some() && !untold.contains(&job.info.id))
            .collect();
        told.sort_by_key(|job| std::cmp::Reverse(job.number));
        let mut kept = BTreeMap::<String, usize>::new();
        let is_old = |(place, job): &(usize, &Record)| {
            let of_owner =
                kept.entry(job.info.owner.clone()).and_modify(|count| *count += 1).or_insert(1);
            (*of_owner > HISTORY_PER_OWNER || *place >= HISTORY)
                && job.control.as_ref().is_none_or(Control::has_stopped)
        };
        let old: Vec<_> =
            told.into_iter().enumerate().filter(is_old).map(|(_, job)| job.info.clone()).collect();
        for JobInfo { id, owner, .. } in old {
            self.jobs.remove(&id);
            self.dirty.extend([
                Key::Job(id.clone()),
                Key::Backlog(id.clone()),
                Key::Progress(id.clone()),
            ]);
            let address = Address::of(&owner);
            // The file exists only if one of the job's notices was truncated.
            self.mailbox(&address)
                .reader
                .file(&id)
                .into_iter()
                .for_each(|file| _ = std::fs::remove_file(file));
            if !self.jobs.values().any(|job| job.info.owner == owner)
                && self.mailbox(&address).is_at_rest(now())
            {
                self.mailboxes.remove(&address);
                self.dirty.insert(Key::Owner(owner));
            }
        }
    }
}
