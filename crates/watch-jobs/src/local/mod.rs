//! The registry for hosts that have none.

mod checkpoints;
mod driving;
mod health;
mod history;
mod hosting;
mod muting;
mod owners;
mod peeking;
mod reading;
mod record;
mod restoring;
mod saving;
mod state;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;
use std::{fmt, io};

use tokio::sync::Notify;
use watch_core::Notice;
use watch_inbox::JobId;

use crate::clock::{now, sleep_until};
use crate::{
    Control, Inbox, JobInfo, Limits, Refusal, Registry, Report, Request, Settlement, Status, Store,
};
pub use health::Health;
pub(crate) use owners::Address;
pub use peeking::Startup;
pub use reading::BacklogRead;
pub use record::{JobView, Tally};
use saving::Key;
pub(crate) use state::State;

/// Keeps jobs, their backlogs and an [`Inbox`] for each owner. An owner sees only its own jobs,
/// which it names by id or label.
///
/// Clones share one registry. Dropping the last, inboxes included, ends every watch.
#[derive(Clone)]
pub struct LocalRegistry(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changes: Notify,
}

impl fmt::Debug for LocalRegistry {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("LocalRegistry").finish_non_exhaustive()
    }
}

impl Shared {
    /// Whatever `change` does is committed in one transaction before any waiter sees it.
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let result = change(&mut state);
        if std::mem::take(&mut state.changed) {
            state.save();
            self.changes.notify_waiters();
        }
        result
    }
}

impl Registry for Shared {
    fn admit(&self, request: &Request) -> Result<(), Refusal> {
        self.change(|state| state.admit(request))
    }

    fn register(
        &self,
        request: &Request,
        job: &JobInfo,
        control: Control,
    ) -> Result<String, Refusal> {
        self.change(|state| {
            state.admit(request).map(|()| state.register(request, job, Some(control)))
        })
    }

    fn is_news(&self, job: &str, notice: &Notice) -> bool {
        self.change(|state| {
            let Some(address) = state.jobs.get(job).map(|job| Address::of(&job.info.owner)) else {
                return true;
            };
            state.with_inbox(&address, |inbox| inbox.is_news(&job.into(), notice, now()))
        })
    }

    fn report(&self, job: &str, report: Report) {
        self.change(|state| state.report(job, report));
    }
}

impl LocalRegistry {
    /// An empty registry in memory.
    pub fn new(limits: Limits) -> Result<Self, Refusal> {
        let registry = Self(Arc::default());
        registry.set_limits(limits)?;
        Ok(registry)
    }

    /// Loads the `records` that an earlier registry committed to `store`, and commits there from
    /// now on. Call it first. Jobs that were running are then [`suspended`](Self::suspended).
    pub fn attach(&self, store: impl Store, records: Vec<(String, String)>) -> io::Result<()> {
        self.change(|state| state.restore(Box::new(store), records))
    }

    /// Changes the limits. Running watches keep those that they were armed with.
    pub fn set_limits(&self, limits: Limits) -> Result<(), Refusal> {
        limits.validate()?;
        self.change(|state| {
            for owner in state.owners.values_mut() {
                owner.mailbox.inbox.set_rules(limits.rules());
                if let Some(mirror) = &mut owner.mirror {
                    mirror.inbox.set_rules(limits.rules());
                }
            }
            state.limits = limits;
            state.changed = true;
        });
        Ok(())
    }

    /// The limits.
    pub fn limits(&self) -> Limits {
        self.change(|state| state.limits)
    }

    /// Gives the refusal that [`arm`](Self::arm) would, as far as it can without starting anything.
    pub fn check(&self, request: &Request) -> Result<JobInfo, Refusal> {
        let info = request.check(&self.limits())?;
        self.0.admit(request).map(|()| info)
    }

    /// Arms a watch; see [`arm`](crate::arm).
    pub fn arm(&self, request: &Request) -> Result<JobInfo, Refusal> {
        crate::arm(&self.0, request, &self.limits())
    }

    /// Records a watch that could not be armed as a failed job, so that its owner is told.
    pub fn record_failure(&self, request: &Request, detail: &str) {
        let info = crate::spec::info(request, &Default::default());
        let report = Report {
            settlement: Some(Settlement::new(Status::Failed, detail)),
            ..Report::default()
        };
        self.change(|state| {
            let id = state.register(request, &info, None);
            state.report(&id, report);
        });
    }

    /// An owner's inbox.
    pub fn inbox(&self, owner: &str) -> Inbox {
        Inbox { registry: self.clone(), address: Address::of(owner) }
    }

    /// A second inbox with a copy of all that an owner's jobs say from now on, for a host that
    /// shows events as they happen. Take its wakes [for free](crate::Take::Free).
    pub fn mirror(&self, owner: &str) -> Inbox {
        let address = Address::of(owner).mirror();
        self.change(|state| _ = state.mailbox(&address));
        Inbox { registry: self.clone(), address }
    }

    /// An owner's jobs, or everyone's, in the order of arming.
    pub fn list(&self, owner: Option<&str>) -> Vec<JobView> {
        self.change(|state| {
            let mut jobs: Vec<_> = match owner {
                Some(owner) => state.jobs_of(owner).collect(),
                None => state.jobs.values().map(Box::as_ref).collect(),
            };
            jobs.sort_by_key(|job| job.number);
            let ids: Vec<_> = jobs.iter().map(|job| JobId::from(job.info.id.as_str())).collect();
            ids.iter().filter_map(|id| state.view_of(id)).collect()
        })
    }

    /// One job.
    pub fn job(&self, owner: &str, job: &str) -> Result<JobView, Refusal> {
        self.change(|state| state.view(owner, job))
    }

    /// Waits until a job has settled.
    pub async fn settled(&self, owner: &str, job: &str) -> Result<Settlement, Refusal> {
        let id = self.job(owner, job)?.info.id;
        self.wait(|state| state.view(owner, &id).map(|job| job.settlement).transpose().ok_or(None))
            .await
    }

    /// The owner ends its watch, and is not woken about it. Returns once its source has stopped.
    pub async fn kill(&self, owner: &str, job: &str) -> Result<JobView, Refusal> {
        let id = self.job(owner, job)?.info.id;
        self.end(owner, &id, Settlement::disarmed(), watch_inbox::Inbox::discard).await
    }

    /// Ends a watch for a reason of the host's. What it has heard is still delivered, and its
    /// settlement too if `announce`. Returns once its source has stopped.
    pub async fn settle(
        &self,
        owner: &str,
        job: &str,
        settlement: Settlement,
        announce: bool,
    ) -> Result<JobView, Refusal> {
        let id = self.job(owner, job)?.info.id;
        self.suspend(Some(&id)).await;
        let revise = |inbox: &mut watch_inbox::Inbox, id: &JobId| {
            if !announce {
                inbox.discard_ending(id);
            }
        };
        self.end(owner, &id, settlement, revise).await
    }

    /// `revise` takes back what the owner need not be told.
    async fn end(
        &self,
        owner: &str,
        id: &str,
        settlement: Settlement,
        revise: impl FnOnce(&mut watch_inbox::Inbox, &JobId),
    ) -> Result<JobView, Refusal> {
        let (job, control) = self.change(|state| {
            state.report(id, Report { settlement: Some(settlement), ..Report::default() });
            let job = state.view(owner, id);
            state.with_inbox(&Address::of(owner), |inbox| revise(inbox, &id.into()));
            (job, state.jobs.get(id).and_then(|job| job.control.clone()))
        });
        if let Some(control) = control {
            control.disarm();
            control.stopped().await;
        }
        job
    }

    /// Stops one job or all without settling them, and returns once their processes are gone.
    pub async fn suspend(&self, job: Option<&str>) {
        let controls: Vec<_> = self.change(|state| match job {
            Some(id) => {
                state.jobs.get(id).and_then(|job| job.control.clone()).into_iter().collect()
            }
            None => state.jobs.values().filter_map(|job| job.control.clone()).collect(),
        });
        controls.iter().for_each(Control::suspend);
        for control in controls {
            control.stopped().await;
        }
    }

    /// A request for each job that is neither listening nor settled. Arming it resumes the job.
    /// Commands are not kept, so for those the host must put the spec back or settle the job.
    pub fn suspended(&self) -> Vec<Request> {
        self.change(|state| {
            let suspended = state.jobs.values().filter(|job| job.is_suspended());
            suspended
                .map(|job| Request {
                    resume: job.progress.as_deref().cloned(),
                    ..job.request.clone()
                })
                .collect()
        })
    }

    /// A value that the host has stored beside the jobs.
    pub fn note(&self, name: &str) -> Option<String> {
        self.change(|state| state.notes.get(name).cloned())
    }

    /// Stores a value of the host's beside the jobs.
    pub fn set_note(&self, name: &str, value: &str) {
        self.change(|state| {
            state.notes.insert(name.to_owned(), value.to_owned());
            state.touch(Key::Note(name.to_owned()));
        });
    }

    /// Deletes a value that the host has stored.
    pub fn remove_note(&self, name: &str) {
        self.change(|state| {
            state.notes.remove(name);
            state.touch(Key::Note(name.to_owned()));
        });
    }

    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        self.0.change(change)
    }

    /// Repeats `attempt` after every change, and at the deadline that it fails with.
    pub(crate) async fn wait<T>(
        &self,
        mut attempt: impl FnMut(&mut State) -> Result<T, Option<Instant>>,
    ) -> T {
        loop {
            let changed = self.0.changes.notified();
            match self.change(&mut attempt) {
                Ok(result) => return result,
                Err(deadline) => tokio::select! {
                    () = changed => {}
                    () = sleep_until(deadline) => {}
                },
            }
        }
    }
}
