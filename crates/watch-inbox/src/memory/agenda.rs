//! When each job's memory next has something to say, so that quiet jobs cost nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::{Memory, Stamp};
use crate::JobId;

#[derive(Debug, Default)]
pub(crate) struct Agenda {
    pub(crate) stops: Deadlines,
    pub(crate) reminders: Deadlines,
    /// Counts that are worth no wake, but can ride along on one.
    pub(crate) counts: Deadlines,
    /// What a job holds waits until then for what comes with it.
    pub(crate) gatherings: Deadlines,
}

impl Agenda {
    /// `None` for a job that says no more.
    pub(crate) fn update(&mut self, job: &JobId, memory: Option<&Memory>) {
        self.stops.set(job, memory.and_then(Memory::stops_at));
        self.reminders.set(job, memory.and_then(Memory::reminder_at));
        self.counts.set(job, memory.and_then(Memory::owes_from));
        self.gatherings.set(job, memory.and_then(Memory::gathers_until));
    }
}

#[derive(Debug, Default)]
pub(crate) struct Deadlines {
    by_time: BTreeSet<(Stamp, JobId)>,
    by_job: BTreeMap<JobId, Stamp>,
}

impl Deadlines {
    fn set(&mut self, job: &JobId, deadline: Option<Stamp>) {
        if let Some(old) = self.by_job.remove(job) {
            self.by_time.remove(&(old, job.clone()));
        }
        if let Some(deadline) = deadline {
            self.by_job.insert(job.clone(), deadline);
            self.by_time.insert((deadline, job.clone()));
        }
    }

    /// The earliest first.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Stamp, &JobId)> {
        self.by_time.iter().map(|(deadline, job)| (*deadline, job))
    }

    pub(crate) fn due(&self, now: Stamp) -> impl Iterator<Item = &JobId> {
        self.iter().take_while(move |&(deadline, _)| deadline <= now).map(|(_, job)| job)
    }
}
