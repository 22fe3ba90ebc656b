//! An owner silences what it has judged.

use std::time::Duration;

use watch_core::format_duration;

use super::{Address, Hub, JobRequest};
use crate::{JobId, LONGEST_MUTE, MAX_MUTES, Muted, Refusal};

impl<R: JobRequest> Hub<R> {
    /// For `duration`, counts lines instead of waking for them: those that `pattern` matches, or
    /// else all that are not urgent. Without a `job` it mutes each of the owner's that is running
    /// and is no queue. Returns the jobs.
    pub fn mute(
        &mut self,
        owner: &str,
        job: Option<&str>,
        pattern: Option<&str>,
        duration: Duration,
    ) -> Result<Vec<JobId>, Refusal> {
        if duration.is_zero() || duration > LONGEST_MUTE {
            return Err(Refusal::new(format!(
                "a mute of {} is out of range; give a duration such as 30m, of at most {}",
                format_duration(duration),
                format_duration(LONGEST_MUTE)
            )));
        }
        if pattern == Some("") {
            return Err(Refusal::new(
                "an empty pattern would mute urgent lines too; give a pattern or leave it out",
            ));
        }
        let ids = self.jobs_to_mute(owner, job)?;
        // All are checked first, so that a refusal mutes nothing.
        let mutes = ids.iter().map(|id| self.muted_lines(owner, id, pattern));
        let mutes = mutes.collect::<Result<Vec<_>, _>>()?;
        let now = self.now.instant;
        self.with_inbox(&Address::of(owner), |inbox| {
            for (id, muted) in ids.iter().zip(&mutes) {
                inbox.mute(id, muted, duration, now);
            }
        });
        Ok(ids)
    }

    /// Ends the mutes of a job, or of all of the owner's. Returns the jobs that had any.
    pub fn unmute(&mut self, owner: &str, job: Option<&str>) -> Result<Vec<JobId>, Refusal> {
        let (mut ids, now) = (self.named_or_running(owner, job)?, self.now.instant);
        self.with_inbox(&Address::of(owner), |inbox| ids.retain(|id| inbox.unmute(id, now) > 0));
        Ok(ids)
    }

    fn named_or_running(&self, owner: &str, job: Option<&str>) -> Result<Vec<JobId>, Refusal> {
        if let Some(job) = job {
            return Ok(vec![self.resolve(owner, job)?]);
        }
        Ok(self.jobs_of(owner).filter(|job| job.settlement.is_none()).map(|job| job.id()).collect())
    }

    fn jobs_to_mute(&self, owner: &str, job: Option<&str>) -> Result<Vec<JobId>, Refusal> {
        let mut ids = self.named_or_running(owner, job)?;
        ids.retain(|id| self.jobs[id].settlement.is_none());
        if ids.is_empty() {
            return Err(Refusal::new("no such watch is running, so there is nothing to mute"));
        }
        ids.retain(|id| !self.jobs[id].request.terms().is_queue);
        if ids.is_empty() {
            return Err(Refusal::new(
                "a queue delivers every line, so it cannot be muted; kill it, or let it fold",
            ));
        }
        Ok(ids)
    }

    fn muted_lines(
        &self,
        owner: &str,
        id: &JobId,
        pattern: Option<&str>,
    ) -> Result<Muted, Refusal> {
        let mutes = self.owners[owner].inbox.mutes(id, self.now.instant);
        if mutes.iter().filter(|mute| mute.pattern() != pattern).count() >= MAX_MUTES {
            return Err(Refusal::new(format!(
                "{id} has {MAX_MUTES} mutes already; unmute it, and join patterns with |"
            )));
        }
        let Some(pattern) = pattern else { return Ok(Muted::default()) };
        Muted::matching(pattern, self.jobs[id].request.terms().ignore_case).map_err(Refusal::new)
    }
}
