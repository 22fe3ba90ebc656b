//! The requests that mute and unmute.

use watch_jobs::{JobView, MuteAuthor, MuteOrder};

use super::service::Service;
use crate::Error;
use crate::journal::{safe_line, timestamp};
use crate::protocol::{self, ListedJob, MutedJobs};

/// Of an owner's jobs, this many are named.
const MAX_NAMED: usize = 8;
const MAX_REASON_BYTES: usize = 200;

impl Service {
    fn author(&self) -> MuteAuthor {
        if self.caller.is_model() { MuteAuthor::Model } else { MuteAuthor::Operator }
    }

    pub(super) fn mute(
        &self,
        owner: &str,
        request: &protocol::MuteJobs,
    ) -> Result<MutedJobs, Error> {
        let origin = request.origin.as_deref().map(|origin| safe_line(origin, 1000));
        let reason = request.reason.as_deref().map(|reason| safe_line(reason, MAX_REASON_BYTES));
        let order = MuteOrder {
            job: request.job.as_deref(),
            pattern: request.pattern.as_deref(),
            origin: origin.as_deref(),
            duration: request.duration.0,
            author: self.author(),
            reason: reason.as_deref().filter(|reason| !reason.is_empty()),
        };
        let jobs = self.registry.with_hub(|hub| hub.mute(owner, order))?;
        let jobs = self.registry.views(&jobs);
        let until = timestamp(std::time::SystemTime::now() + order.duration);
        let (names, what) = (names(&jobs), describe(order));
        let mut text = format!("muted {names} for {}, until {until}: {what}", request.duration);
        let has_standing = jobs.iter().any(|job| job.key.is_some());
        if self.caller.is_model() && has_standing && order.pattern.is_some() {
            text.push_str("; a standing watch's urgent lines still wake");
        }
        self.write_in_journal(&text);
        self.registry.review_hearing();
        Ok(MutedJobs { jobs: jobs.iter().map(ListedJob::of).collect(), text })
    }

    pub(super) fn unmute(
        &self,
        owner: &str,
        request: &protocol::UnmuteJobs,
    ) -> Result<MutedJobs, Error> {
        let job = request.job.as_deref();
        let jobs = self.registry.with_hub(|hub| hub.unmute(owner, job, self.author()))?;
        let jobs = self.registry.views(&jobs);
        let still_muted = self.still_muted(owner, job)?;
        if jobs.is_empty() && !still_muted.is_empty() {
            let deed = format!("lift the operator's mute of {}", names(&still_muted));
            return Err(self.refuse_model(&deed));
        }
        if jobs.is_empty() {
            return Ok(MutedJobs { jobs: Vec::new(), text: "nothing was muted".to_owned() });
        }
        let mut text = format!("unmuted {}", names(&jobs));
        if !still_muted.is_empty() {
            text.push_str(&format!("; the operator's mute of {} stays", names(&still_muted)));
        }
        self.write_in_journal(&text);
        self.registry.review_hearing();
        Ok(MutedJobs { jobs: jobs.iter().map(ListedJob::of).collect(), text })
    }

    fn still_muted(&self, owner: &str, job: Option<&str>) -> Result<Vec<JobView>, Error> {
        let mut jobs = match job {
            Some(job) => vec![self.registry.job(owner, job)?],
            None => self.registry.list(Some(owner)),
        };
        jobs.retain(|job| !job.mutes.is_empty());
        Ok(jobs)
    }
}

fn describe(order: MuteOrder) -> String {
    let mut text = match order.pattern {
        Some(pattern) => format!("lines matching /{}/", safe_line(pattern, 200)),
        None => "all but urgent lines".to_owned(),
    };
    text.extend(order.origin.map(|origin| format!(" of {origin}")));
    if order.author == MuteAuthor::Model {
        text.push_str(", by the model");
    }
    text.extend(order.reason.map(|reason| format!(" ({reason})")));
    text
}

fn names(jobs: &[JobView]) -> String {
    let name = |job: &JobView| format!("{} ({})", job.info.id, job.info.label);
    let named = jobs.iter().take(MAX_NAMED).map(name).collect::<Vec<_>>().join(", ");
    match jobs.len().saturating_sub(MAX_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
