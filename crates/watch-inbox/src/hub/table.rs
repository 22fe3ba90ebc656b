//! The table of jobs: which are admitted, and how they are found.

use std::sync::Arc;

use super::{Address, Hub, JobRecord, JobRequest, JobTerms, StoreKey};
use crate::{JobId, JobInfo, Refusal, Remembered};

/// An owner that leaves this many settled jobs uncollected may arm no more.
const MAX_UNTOLD: usize = 256;

impl<R: JobRequest> Hub<R> {
    /// Refuses a job whose `id` is taken, or that its owner has no room for. A job that it
    /// `replaces` does not count toward the cap.
    pub fn admit(
        &self,
        owner: &str,
        id: Option<&str>,
        replaces: Option<&str>,
        terms: JobTerms,
    ) -> Result<(), Refusal> {
        if let Some(job) = id.and_then(|id| self.job(id)) {
            if job.is_suspended() && job.info.owner == owner {
                return Ok(());
            }
            return Err(Refusal::new(format!("the id {} is taken; choose another", job.info.id)));
        }
        let Some(owner) = self.owners.get(owner) else { return Ok(()) };
        let running = &owner.inbox.running;
        let replaced = replaces.filter(|id| running.contains(*id));
        let most = self.rules.max_watches;
        if running.len() - usize::from(replaced.is_some()) >= most {
            let staying = running.iter().map(JobId::as_str).filter(|id| Some(*id) != replaced);
            let some = staying.take(8).collect::<Vec<_>>().join(", ");
            return Err(Refusal::new(format!(
                "the cap of {most} watches is reached ({some}); end one with `watch kill`, or raise `max_watches`"
            )));
        }
        // A host's own watches are bounded by its list of them, and must not go deaf over this.
        let untold = owner.jobs.len().saturating_sub(running.len() + owner.told.len());
        if untold >= MAX_UNTOLD && !terms.is_standing {
            return Err(Refusal::new(format!(
                "{MAX_UNTOLD} watches have settled unread; collect their wakes first"
            )));
        }
        Ok(())
    }

    /// Adds a job, or takes up one that was suspended. It gets an id if `info` has none, and goes
    /// on from what is `remembered` of an earlier job.
    pub fn register(
        &mut self,
        info: &JobInfo,
        request: &R,
        remembered: Option<Remembered>,
    ) -> JobId {
        if let Some(reading) = remembered.as_ref().and_then(|remembered| remembered.clock) {
            self.resume_clock(reading);
        }
        if !self.jobs.contains_key(info.id.as_str()) {
            self.last_job += 1;
            self.touch(StoreKey::LastJob);
        }
        let id = if info.id.is_empty() { self.unused_id() } else { info.id.as_str().into() };
        let info = Arc::new(JobInfo { id: id.to_string(), ..info.clone() });
        let mut job = JobRecord::new(self.last_job, info.clone(), request.for_storing(&info));
        if let Some(earlier) = self.jobs.remove(&id) {
            job.continue_from(*earlier);
        }
        self.jobs.insert(id.clone(), Box::new(job));
        self.saving.forget_position(&id);
        self.paused.remove(&id);
        self.add_to_owner(&id);
        let now = self.now.instant;
        self.with_inbox(&Address::of(&info.owner), |inbox| {
            inbox.open_job(info.clone());
            if let Some(remembered) = remembered {
                inbox.remember(&id, remembered);
            }
            inbox.set_may_be_urgent(&id, request.terms().may_be_urgent);
            inbox.set_news_rules(&id, request.terms().news, now);
        });
        self.touch(StoreKey::Job(id.clone()));
        id
    }

    /// The job with this id, whoever owns it.
    pub fn job(&self, id: &str) -> Option<&JobRecord<R>> {
        self.jobs.get(id).map(Box::as_ref)
    }

    /// Everyone's jobs, in the order of arming.
    pub fn all_jobs(&self) -> Vec<&JobRecord<R>> {
        let mut jobs: Vec<_> = self.jobs.values().map(Box::as_ref).collect();
        jobs.sort_by_key(|job| job.number);
        jobs
    }

    /// An owner's jobs, in the order of arming.
    pub fn jobs_of(&self, owner: &str) -> impl Iterator<Item = &JobRecord<R>> {
        let ids = self.owners.get(owner).into_iter().flat_map(|owner| owner.jobs.values());
        ids.filter_map(|id| self.job(id.as_str()))
    }

    /// The first `most` of an owner's running [standing](JobTerms::is_standing) jobs, in the order
    /// of arming, and how many more there are.
    pub fn standing_jobs(&self, owner: &str, most: usize) -> (Vec<JobInfo>, usize) {
        let Some(owner) = self.owners.get(owner) else { return (Vec::new(), 0) };
        let ids = owner.standing.iter().take(most).filter_map(|number| owner.jobs.get(number));
        let first = ids.filter_map(|id| self.jobs.get(id)).map(|job| JobInfo::clone(&job.info));
        (first.collect(), owner.standing.len().saturating_sub(most))
    }

    /// The id of the owner's job that `name` is the id or the label of. A label means the running
    /// job that has it, or else the newest.
    pub fn resolve(&self, owner: &str, name: &str) -> Result<JobId, Refusal> {
        if self.job(name).is_some_and(|job| job.info.owner == owner) {
            return Ok(name.into());
        }
        let labelled: Vec<_> = self.jobs_of(owner).filter(|job| job.info.label == name).collect();
        let running = labelled.iter().filter(|job| job.settlement.is_none());
        let running: Vec<_> = running.map(|job| job.info.id.as_str()).collect();
        match (running.as_slice(), labelled.last()) {
            ([only], _) => Ok((*only).into()),
            ([], Some(newest)) => Ok(newest.id()),
            ([], None) => Err(Refusal::new(format!(
                "no job is called {name:?}; list the jobs to see their ids"
            ))),
            (several, _) => Err(Refusal::new(format!(
                "{} are all labelled {name:?}; give an id",
                several.join(", ")
            ))),
        }
    }

    /// A host may have given its own job an id of this form.
    fn unused_id(&mut self) -> JobId {
        loop {
            let id = JobId::from(format!("watch-{}", self.last_job).as_str());
            if !self.jobs.contains_key(&id) {
                return id;
            }
            self.last_job += 1;
        }
    }

    pub(super) fn add_to_owner(&mut self, id: &JobId) {
        let Some(job) = self.jobs.get(id) else { return };
        let number = job.number;
        let is_standing = job.settlement.is_none() && job.request.terms().is_standing;
        let owner = self.owner(&job.info.owner.as_str().into());
        owner.jobs.insert(number, id.clone());
        if is_standing {
            owner.standing.insert(number);
        } else {
            owner.standing.remove(&number);
        }
    }
}
