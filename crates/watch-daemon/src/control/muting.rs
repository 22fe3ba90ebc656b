//! The requests that mute and unmute.

use watch_jobs::JobView;

use super::service::Service;
use crate::Error;
use crate::journal::{safe_line, timestamp};
use crate::protocol::{self, ListedJob, MutedJobs};

/// Of an owner's jobs, this many are named.
const MAX_NAMED: usize = 8;

impl Service {
    pub(super) fn mute(
        &self,
        owner: &str,
        request: &protocol::MuteJobs,
    ) -> Result<MutedJobs, Error> {
        let pattern = request.pattern.as_deref();
        let (job, duration) = (request.job.as_deref(), request.duration.0);
        let jobs = self.registry.with_hub(|hub| hub.mute(owner, job, pattern, duration))?;
        let jobs = self.registry.views(&jobs);
        let until = timestamp(std::time::SystemTime::now() + duration);
        let what = match pattern {
            Some(pattern) => format!("lines matching /{}/", safe_line(pattern, 200)),
            None => "all but urgent lines".to_owned(),
        };
        let text =
            format!("muted {} for {}, until {until}: {what}", names(&jobs), request.duration);
        self.write_in_journal(&text);
        Ok(MutedJobs { jobs: jobs.iter().map(ListedJob::of).collect(), text })
    }

    pub(super) fn unmute(
        &self,
        owner: &str,
        request: &protocol::UnmuteJobs,
    ) -> Result<MutedJobs, Error> {
        let jobs = self.registry.with_hub(|hub| hub.unmute(owner, request.job.as_deref()))?;
        let jobs = self.registry.views(&jobs);
        if jobs.is_empty() {
            return Ok(MutedJobs { jobs: Vec::new(), text: "nothing was muted".to_owned() });
        }
        let text = format!("unmuted {}", names(&jobs));
        self.write_in_journal(&text);
        Ok(MutedJobs { jobs: jobs.iter().map(ListedJob::of).collect(), text })
    }
}

fn names(jobs: &[JobView]) -> String {
    let name = |job: &JobView| format!("{} ({})", job.info.id, job.info.label);
    let named = jobs.iter().take(MAX_NAMED).map(name).collect::<Vec<_>>().join(", ");
    match jobs.len().saturating_sub(MAX_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
