//! The registry for hosts that have none: a [`Hub`] behind a lock, driven by tokio.

mod hearing;
mod peeking;
mod reading;
mod state;
mod syncing;
mod views;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, io};

use tokio::sync::{Notify, watch};
use watch_core::{Listener, Notice, Settings, Survey};
use watch_inbox::{Hub, JobId};

use crate::clock::{moment, now, sleep_until};
use crate::{
    Control, JobInfo, Limits, Overflow, Refusal, Registry, Report, Request, Settlement, Status,
    Store,
};
pub use peeking::Startup;
pub use reading::{BacklogRead, LentOutput};
pub(crate) use state::RegistryState;
use syncing::Syncing;
pub use views::{Health, JobView};

const TRY_STORE_EVERY: Duration = Duration::from_millis(20);

/// Keeps jobs, their backlogs and an [inbox](Self::inbox) for each owner. An owner sees only its
/// own jobs, which it names by id or label.
///
/// Clones share one registry. Dropping the last, inboxes included, ends every watch.
#[derive(Clone)]
pub struct LocalRegistry(Arc<LockedState>);

struct LockedState {
    state: Mutex<RegistryState>,
    changes: Notify,
    hearing_changes: watch::Sender<()>,
}

impl fmt::Debug for LocalRegistry {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("LocalRegistry").finish_non_exhaustive()
    }
}

impl LockedState {
    /// Whatever `change` does is committed in one transaction before any waiter sees it.
    fn change<T>(&self, change: impl FnOnce(&mut RegistryState) -> T) -> T {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.hub.set_time(moment());
        let result = change(&mut state);
        state.changed |= state.hub.take_changed();
        if !state.is_gathering && std::mem::take(&mut state.changed) {
            state.save();
            while let Some(event) = state.hub.poll_event() {
                state.carry_out(event);
            }
            self.changes.notify_waiters();
        }
        result
    }
}

impl Registry for LockedState {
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
            state.admit(request)?;
            let id = state.hub.register(job, request, request.remembered.as_deref().cloned());
            // From here on, senders wait until their lines are stored or delivered.
            control.confirm(0);
            control.set_cannot_save(state.store_error.is_some());
            hearing::follow(&control, state.controls.get(&id), self.hearing_changes.clone());
            state.controls.insert(id.clone(), control);
            Ok(id.to_string())
        })
    }

    fn is_news(&self, job: &str, notice: &Notice) -> bool {
        self.change(|state| state.hub.is_news(job, notice))
    }

    fn survey(&self, job: &str, survey: Survey) {
        self.change(|state| state.hub.handle_survey(&job.into(), survey));
    }

    fn report(&self, job: &str, report: Report) {
        self.change(|state| state.report(job, report));
    }
}

impl LocalRegistry {
    /// An empty registry in memory.
    pub fn new(limits: Limits) -> Result<Self, Refusal> {
        limits.validate()?;
        let state = Mutex::new(RegistryState::new(limits));
        let (changes, hearing_changes) = Default::default();
        Ok(Self(Arc::new(LockedState { state, changes, hearing_changes })))
    }

    /// Loads the `records` that an earlier registry committed to `store`, and commits there from
    /// now on. Call it first. Jobs that were running are then [`suspended`](Self::suspended).
    pub fn attach(&self, store: impl Store, records: Vec<(String, String)>) -> io::Result<()> {
        self.change(|state| {
            state.hub.restore(records, store.keeps_lines())?;
            state.syncing = store.syncer().map(|sync| Syncing::new(sync, Arc::downgrade(&self.0)));
            state.store = Some(Box::new(store));
            Ok(())
        })
    }

    /// Tries again to commit what the store has refused.
    pub fn save(&self) {
        self.change(|state| state.changed = true);
    }

    /// As [`save`](Self::save), and waits a little if another program holds the store.
    pub async fn save_patiently(&self) {
        self.save();
        while self.health().waits_for_store {
            tokio::time::sleep(TRY_STORE_EVERY).await;
            self.save();
        }
    }

    /// Changes the limits. Running watches keep those that they were armed with.
    pub fn set_limits(&self, limits: Limits) -> Result<(), Refusal> {
        limits.validate()?;
        self.change(|state| {
            state.hub.set_rules(limits.rules());
            state.limits = limits;
        });
        Ok(())
    }

    /// The limits.
    pub fn limits(&self) -> Limits {
        self.change(|state| state.limits)
    }

    /// Lets `act` look at the hub or change it, for all that needs no running watch, such as a mute
    /// or a note. What it changes is committed in one transaction. It must not call the registry.
    pub fn with_hub<T>(&self, act: impl FnOnce(&mut Hub<Request>) -> T) -> T {
        self.change(|state| act(&mut state.hub))
    }

    /// Repeats `attempt` after every change of the hub, until it gives something. Cancel safe.
    pub async fn until<T>(&self, mut attempt: impl FnMut(&mut Hub<Request>) -> Option<T>) -> T {
        self.wait(|state| attempt(&mut state.hub).ok_or(None)).await
    }

    /// A value that the host has [stored](Self::set_note) beside the jobs.
    pub fn note(&self, name: &str) -> Option<String> {
        self.with_hub(|hub| hub.note(name).map(str::to_owned))
    }

    /// Stores a value of the host's beside the jobs.
    pub fn set_note(&self, name: &str, value: &str) {
        self.with_hub(|hub| hub.set_note(name, value));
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

    /// Commits all that `act` changes in one transaction at its end, which makes arming many
    /// watches cheaper. Nothing is safe until then, so no other thread may take wakes meanwhile.
    pub fn in_one_commit(&self, act: impl FnOnce()) {
        let was_gathering = self.change(|state| std::mem::replace(&mut state.is_gathering, true));
        act();
        self.change(|state| state.is_gathering = was_gathering);
    }

    /// Records a watch that could not be armed as a failed job, so that its owner is told.
    pub fn record_failure(&self, request: &Request, detail: &str) {
        let info = crate::spec::info(request, &Default::default());
        self.change(|state| {
            state.catch_up(&info.id);
            let id = state.hub.register(&info, request, None);
            state.controls.remove(&id);
            state.hub.settle(&id, Settlement::new(Status::Failed, detail), true);
        });
    }

    /// Tells a job's owner something about it, as a `[watch: …]` line of its next notice. It does
    /// nothing once the job has settled.
    pub fn remark(&self, job: &str, text: &str) {
        self.change(|state| {
            let spec = &state.hub.job(job)?.request.spec;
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

    /// The owner ends its watch, and is not woken about it. Returns once its source has stopped.
    pub async fn kill(&self, owner: &str, job: &str) -> Result<JobView, Refusal> {
        self.end(owner, job, Hub::kill).await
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
        self.end(owner, &id, |hub, id| hub.settle(id, settlement, announce)).await
    }

    async fn end(
        &self,
        owner: &str,
        job: &str,
        settle: impl FnOnce(&mut Hub<Request>, &JobId),
    ) -> Result<JobView, Refusal> {
        let (mut job, control) = self.change(|state| {
            let id = state.hub.resolve(owner, job)?;
            state.catch_up(id.as_str());
            settle(&mut state.hub, &id);
            Ok((state.view(owner, id.as_str())?, state.controls.get(&id).cloned()))
        })?;
        if let Some(control) = control {
            control.disarm();
            control.stopped().await;
            if let Some(settlement) = &mut job.settlement {
                settlement.remarks.extend(control.stop_remarks());
            }
        }
        Ok(job)
    }

    /// Stops one job or all without settling them, and returns once their processes are gone.
    pub async fn suspend(&self, job: Option<&str>) {
        let controls: Vec<_> = self.change(|state| match job {
            Some(id) => state.controls.get(id).into_iter().cloned().collect(),
            None => state.controls.values().chain(&state.stopping).cloned().collect(),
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
            for (id, _) in state.controls.iter().filter(|(_, control)| control.has_stopped()) {
                state.hub.handle_stopped(id.as_str());
            }
            let suspended = state.hub.all_jobs().into_iter().filter(|job| job.is_suspended());
            suspended
                .map(|job| Request {
                    resume: job.progress.as_deref().cloned().map(Box::new),
                    ..job.request.clone()
                })
                .collect()
        })
    }

    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut RegistryState) -> T) -> T {
        self.0.change(change)
    }

    /// Repeats `attempt` after every change, and at the deadline that it fails with.
    pub(crate) async fn wait<T>(
        &self,
        mut attempt: impl FnMut(&mut RegistryState) -> Result<T, Option<Instant>>,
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
