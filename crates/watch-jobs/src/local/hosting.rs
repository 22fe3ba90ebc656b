//! What a host that looks after jobs needs: to speak in their name, and to keep track of them.

use watch_core::{Listener, Settings};
use watch_inbox::JobId;

use super::{Address, LocalRegistry};
use crate::clock::now;
use crate::{JobInfo, Overflow, Report};

impl LocalRegistry {
    /// Tells a job's owner something about it, as a `[watch: …]` line of its next notice. It does
    /// nothing once the job has settled.
    pub fn remark(&self, job: &str, text: &str) {
        self.change(|state| {
            let spec = &state.jobs.get(job)?.request.spec;
            // The notice is merged with the job's own, so it must be bounded alike.
            let settings = Settings {
                queue: spec.overflow == Overflow::Queue,
                max_notice_bytes: spec.max_notice_bytes.unwrap_or(state.limits.max_notice_bytes),
                backlog_bytes: spec.backlog_bytes.unwrap_or(state.limits.backlog_bytes),
                ..Settings::default()
            };
            let mut listener = Listener::new(settings, now()).ok()?;
            listener.handle_remark(now(), text);
            state.report(job, Report { notice: listener.flush(now()), ..Report::default() });
            Some(())
        });
    }

    /// Whether a job has said something that no wake has carried yet.
    pub fn holds(&self, owner: &str, job: &str) -> bool {
        let job = JobId::from(job);
        self.change(|state| {
            state.with_inbox(&Address::of(owner), |inbox| inbox.holds(Some(&job), now()))
        })
    }

    /// Whether an owner has any job. Unlike [`list`](Self::list), it costs the same for any number.
    pub fn has_jobs(&self, owner: &str) -> bool {
        self.change(|state| state.jobs_of(owner).next().is_some())
    }

    /// The first `most` of an owner's running jobs that have a [key](crate::Request::key), in the
    /// order of arming, and how many more there are.
    pub fn standing_jobs(&self, owner: &str, most: usize) -> (Vec<JobInfo>, usize) {
        self.change(|state| {
            let Some(owner) = state.owners.get(owner) else { return (Vec::new(), 0) };
            let ids = owner.standing.iter().take(most).filter_map(|place| owner.jobs.get(place));
            let first = ids.filter_map(|id| state.jobs.get(id)).map(|job| job.info.clone());
            (first.collect(), owner.standing.len().saturating_sub(most))
        })
    }

    /// Waits until more than `seen` jobs have settled in this registry, and returns their number.
    pub async fn settlements_after(&self, seen: u64) -> u64 {
        self.wait(|state| Some(state.settlements).filter(|&count| count > seen).ok_or(None)).await
    }
}
