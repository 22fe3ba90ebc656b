//! What a host provides to run watches as its own jobs.

use std::sync::{Arc, Weak};

use watch_core::{Notice, Survey};
use watch_inbox::JobInfo;

use crate::job::{self, Control, Report};
use crate::spec::{Limits, Plan, Refusal, Request};

/// Keeps jobs. [`LocalRegistry`](crate::LocalRegistry) is one; a host that has a job registry
/// implements this over it and needs no second.
pub trait Registry: Send + Sync + 'static {
    /// Refuses a watch before anything is started, as for a cap. By default it admits all.
    fn admit(&self, _request: &Request) -> Result<(), Refusal> {
        Ok(())
    }

    /// Takes a watch whose source is open, and returns its id. Dropping `control` ends the watch.
    fn register(
        &self,
        request: &Request,
        job: &JobInfo,
        control: Control,
    ) -> Result<String, Refusal>;

    /// Whether `notice`, which is about to be reported, would wake the job's owner. One that would
    /// not is none of its `max_events`. By default all would: `cooldown`, `threshold` and
    /// `resolved` are rules of an inbox, so a registry without one ignores them.
    fn is_news(&self, _job: &str, _notice: &Notice) -> bool {
        true
    }

    /// Takes what the job's listener knows besides its notices, from which an inbox learns what is
    /// normal. It may be called on another thread. By default it is ignored.
    fn survey(&self, _job: &str, _survey: Survey) {}

    /// Takes what the job has to say. It is called on the runtime, so it should not block long.
    fn report(&self, job: &str, report: Report);
}

/// Validates `request`, opens its source and runs it as a job of `registry`.
///
/// Call it within a tokio runtime. When it returns, nothing written later can be missed; when it
/// fails, nothing runs. The job does not keep the registry alive.
pub fn arm<R: Registry>(
    registry: &Arc<R>,
    request: &Request,
    limits: &Limits,
) -> Result<JobInfo, Refusal> {
    let plan = Plan::new(request, limits)?;
    let mut info = plan.info.clone();
    registry.admit(request)?;
    let (job, control) = job::Job::open(plan, request)?;
    if let Some(address) = job.address().filter(|_| request.target.is_none()) {
        info.target = address.to_string();
    }
    info.id = registry.register(request, &info, control)?;
    job.spawn(request, Registration { registry: Arc::downgrade(registry), id: info.id.clone() });
    Ok(info)
}

/// A job's way to its registry, which may be gone.
pub(crate) struct Registration<R> {
    registry: Weak<R>,
    pub(crate) id: String,
}

impl<R> Clone for Registration<R> {
    fn clone(&self) -> Self {
        Self { registry: self.registry.clone(), id: self.id.clone() }
    }
}

impl<R: Registry> Registration<R> {
    pub(crate) fn is_news(&self, notice: &Notice) -> bool {
        self.registry.upgrade().is_none_or(|registry| registry.is_news(&self.id, notice))
    }

    pub(crate) fn survey(&self, survey: Survey) {
        if let Some(registry) = self.registry.upgrade() {
            registry.survey(&self.id, survey);
        }
    }

    pub(crate) fn report(&self, report: Report) {
        if let Some(registry) = self.registry.upgrade() {
            registry.report(&self.id, report);
        }
    }
}
