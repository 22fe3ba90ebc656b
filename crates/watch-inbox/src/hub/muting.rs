//! An owner silences what it has judged.

use watch_core::format_duration;

use super::{Address, Hub, JobRequest};
use crate::memory::LONGEST_MODEL_MUTE;
use crate::mute_order::OriginName;
use crate::{JobId, LONGEST_MUTE, MAX_MUTES, MuteAuthor, MuteOrder, Muted, Refusal};

impl<R: JobRequest> Hub<R> {
    /// For a while, counts lines instead of waking for them. Returns the jobs that it has muted.
    pub fn mute(&mut self, owner: &str, order: MuteOrder) -> Result<Vec<JobId>, Refusal> {
        let MuteOrder { job, pattern, origin, duration, .. } = order;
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
        if origin == Some("") {
            return Err(Refusal::new(
                "the `origin` is empty; name a file or host, or leave it out",
            ));
        }
        let mut ids = self.jobs_to_mute(owner, job)?;
        if let Some(origin) = origin {
            ids.retain(|id| self.may_hear_from(id, origin));
            if ids.is_empty() {
                return Err(Refusal::new(format!(
                    "no such watch hears from {origin}; name a file or host as its notices do"
                )));
            }
        }
        // All are checked first, so that a refusal mutes nothing.
        let mutes = ids.iter().map(|id| self.muted_lines(owner, id, order));
        let mutes = mutes.collect::<Result<Vec<_>, _>>()?;
        let now = self.now.instant;
        self.with_inbox(&Address::of(owner), |inbox| {
            for (id, muted) in ids.iter().zip(&mutes) {
                inbox.mute(id, muted, duration, now);
            }
        });
        Ok(ids)
    }

    /// Ends the mutes of a job, or of all of the owner's. Returns the jobs that had any. A model
    /// ends only its own.
    pub fn unmute(
        &mut self,
        owner: &str,
        job: Option<&str>,
        by: MuteAuthor,
    ) -> Result<Vec<JobId>, Refusal> {
        let (mut ids, now) = (self.named_or_running(owner, job)?, self.now.instant);
        self.with_inbox(&Address::of(owner), |inbox| {
            ids.retain(|id| inbox.unmute(id, by, now) > 0)
        });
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

    /// A watch of several files or hosts may hear from a new one at any time.
    fn may_hear_from(&self, id: &JobId, origin: &str) -> bool {
        let job = &self.jobs[id];
        job.request.terms().has_origins
            || (job.info.source == "file"
                && self.origin_name(id, origin).names_path(&job.info.target))
    }

    fn origin_name(&self, id: &JobId, name: &str) -> OriginName {
        OriginName { name: name.to_owned(), is_subject: self.jobs[id].info.source == "nats" }
    }

    fn muted_lines(&self, owner: &str, id: &JobId, order: MuteOrder) -> Result<Muted, Refusal> {
        let terms = self.jobs[id].request.terms();
        let mut muted = match order.pattern {
            Some(pattern) => Muted::matching(pattern, terms.ignore_case).map_err(Refusal::new)?,
            None => Muted::default(),
        };
        // To mute a job's only file is to mute the job.
        let origin = order.origin.filter(|_| terms.has_origins);
        muted.origin = origin.map(|name| self.origin_name(id, name));
        muted.author = order.author;
        muted.reason = order.reason.map(str::to_owned);
        // The operator has asked for a standing watch, and has said what is urgent in it.
        muted.spares_urgent = order.author == MuteAuthor::Model && terms.is_standing;
        if muted.spares_urgent && order.duration > LONGEST_MODEL_MUTE {
            return Err(Refusal::new(format!(
                "{id} is a standing watch, which a model may mute for at most {}; give a shorter \
                 duration, or ask the operator",
                format_duration(LONGEST_MODEL_MUTE)
            )));
        }
        let mut mutes = self.owners[owner].inbox.mutes(id, self.now.instant);
        mutes.retain(|mute| mute.author() == order.author);
        if mutes.iter().filter(|mute| !mute.muted.is_renewed_by(&muted)).count() >= MAX_MUTES {
            return Err(Refusal::new(format!(
                "{id} has {MAX_MUTES} mutes already; unmute it, and join patterns with |"
            )));
        }
        Ok(muted)
    }
}
