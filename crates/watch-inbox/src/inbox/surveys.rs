//! What a job's listener knows besides its notices, and what the memory makes of it.

use std::time::Instant;

use watch_core::{Notice, Survey};

use super::OwnerInbox;
use super::news::made_at;
use crate::job::InboxJob;
use crate::{Explanation, JobId, Knowledge, Moment};

impl OwnerInbox {
    /// Lets an open job's memory learn from a survey, and holds what that has to say. Returns how
    /// many lines that counts, which no report has brought.
    pub fn handle_survey(&mut self, id: &JobId, survey: Survey, now: Moment) -> u64 {
        self.clock.follow(now);
        let now = self.clock.stamp(now.instant);
        let Some(job) = self.jobs.get_mut(id).filter(|job| !job.state.has_ended) else { return 0 };
        let notice = match survey {
            Survey::Census(census) => Some(job.memory.handle_census(*census, now)),
            Survey::Past(past) => job.memory.learn_past(past, now),
            Survey::Present(present) => {
                job.memory.handle_present(present, now);
                None
            }
            Survey::Recovered(lapse) => {
                job.memory.handle_recovery(lapse);
                None
            }
            Survey::Over => {
                job.memory.save_baseline();
                None
            }
        };
        let lines = notice.as_ref().map_or(0, Notice::count);
        if let Some(notice) = notice.filter(|notice| !notice.is_empty()) {
            self.last_order += 1;
            job.hold(made_at(now, self.last_order, notice));
        }
        self.review_memory(id);
        lines
    }

    /// What a job has learnt of its source.
    pub fn knowledge(&self, id: &JobId, now: Instant) -> Knowledge {
        self.jobs.get(id).map(|job| job.memory.knowledge(self.clock.stamp(now))).unwrap_or_default()
    }

    /// What would become of a report with the one heard line in `notice`.
    pub fn explain(&self, id: &JobId, notice: &Notice, now: Instant) -> Option<Explanation> {
        Some(self.jobs.get(id)?.memory.explain(notice, self.clock.stamp(now)))
    }

    /// Whether what a job holds still waits for what comes with it.
    pub(super) fn is_gathering(&self, job: &InboxJob, now: Instant) -> bool {
        job.memory.gathers_until().is_some_and(|until| self.clock.stamp(now) < until)
    }
}
