//! The jobs that hold anything, kept so that a question about them all looks at few.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use watch_budget::Need;

use crate::JobId;
use crate::held::HeldNotice;
use crate::job::InboxJob;

/// What held notices can ask of the budget, the most pressing first.
pub(super) const NEEDS: [Need; 3] = [Need::Urgent, Need::Ordinary, Need::Reminder];

#[derive(Debug, Default)]
pub(super) struct Waiting {
    /// How many notices each job holds.
    notices_of: BTreeMap<JobId, u64>,
    notices: u64,
    /// The jobs that hold a notice with each of the [`NEEDS`].
    by_need: [BTreeSet<JobId>; NEEDS.len()],
    /// Those that do not yet say that they have waited for credit.
    unmarked: BTreeSet<JobId>,
}

impl Waiting {
    /// After any change to what a job holds.
    pub(super) fn update(&mut self, id: &JobId, job: &InboxJob, wake_bytes: usize) {
        let held = job.held();
        self.notices -= self.notices_of.remove(id).unwrap_or(0);
        if !held.is_empty() {
            let notices = held.iter().map(|held| held.notices.max(1)).sum();
            self.notices += notices;
            self.notices_of.insert(id.clone(), notices);
        }
        let need_of = |held: &HeldNotice| held.need(&job.log, wake_bytes);
        let needs: Vec<_> = held.iter().map(need_of).collect();
        for (need, jobs) in NEEDS.iter().zip(&mut self.by_need) {
            set_member(jobs, id, needs.contains(need));
        }
        let is_unmarked = held.first().is_some_and(|first| !first.marks.waited_for_credit);
        set_member(&mut self.unmarked, id, is_unmarked);
    }

    pub(super) fn contains(&self, id: &JobId) -> bool {
        self.notices_of.contains_key(id)
    }

    pub(super) fn jobs(&self) -> impl Iterator<Item = &JobId> {
        self.notices_of.keys()
    }

    /// The notices and settlements that they hold.
    pub(super) fn notices(&self) -> u64 {
        self.notices
    }

    /// The needs of the job `only`, or of all, the most pressing first.
    pub(super) fn needs<'a>(
        &'a self,
        only: Option<&'a JobId>,
    ) -> impl Iterator<Item = (Need, &'a JobId)> {
        let bound = only.map_or(Bound::Unbounded, Bound::Included);
        NEEDS.into_iter().zip(&self.by_need).flat_map(move |(need, jobs)| {
            jobs.range::<JobId, _>((bound, bound)).map(move |id| (need, id))
        })
    }

    pub(super) fn take_unmarked(&mut self) -> BTreeSet<JobId> {
        std::mem::take(&mut self.unmarked)
    }
}

fn set_member(jobs: &mut BTreeSet<JobId>, id: &JobId, is_member: bool) {
    if is_member {
        jobs.insert(id.clone());
    } else {
        jobs.remove(id);
    }
}
