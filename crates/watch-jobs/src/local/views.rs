//! A registry's jobs and its health, as they are at one moment.

use watch_inbox::{JobId, JobRecord, Mute, Tally};
use watch_sources::SourceHealth;

use super::{LocalRegistry, RegistryState};
use crate::clock::now;
use crate::{JobInfo, Refusal, Settlement, Status};

/// A job at one moment.
#[derive(Debug, Clone)]
pub struct JobView {
    /// Its names.
    pub info: JobInfo,
    /// How it ended, if it has.
    pub settlement: Option<Settlement>,
    /// Its counts.
    pub tally: Tally,
    /// Whether its source is paused because its queue is full.
    pub paused: bool,
    /// The [key](crate::Request::key) that it was armed with.
    pub key: Option<String>,
    /// Whether its label was chosen rather than made up.
    pub named: bool,
    /// Heard lines that a cooldown, a threshold or a mute counted instead of waking.
    pub spared: u64,
    /// Its mutes that have not ended.
    pub mutes: Vec<Mute>,
    /// Whether it has no cooldown, and one would have spared most of its wakes.
    pub repetitive: bool,
    /// Whether its source has anything to listen to.
    pub health: SourceHealth,
}

impl JobView {
    /// Its status.
    pub fn status(&self) -> Status {
        self.settlement.as_ref().map_or(Status::Running, |settlement| settlement.status)
    }
}

/// What keeps a registry from working as it should. The default is that nothing does.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Health {
    /// Why the last commit failed. The registry goes on in memory and tries again.
    pub store_error: Option<String>,
    /// Another program holds the store, and not yet for so long that this is an error.
    pub waits_for_store: bool,
    /// Jobs whose source is paused because their queue is full.
    pub paused: Vec<JobInfo>,
}

impl LocalRegistry {
    /// An owner's jobs, or everyone's, in the order of arming.
    pub fn list(&self, owner: Option<&str>) -> Vec<JobView> {
        let ids: Vec<_> = self.with_hub(|hub| match owner {
            Some(owner) => hub.jobs_of(owner).map(JobRecord::id).collect(),
            None => hub.all_jobs().into_iter().map(JobRecord::id).collect(),
        });
        self.views(&ids)
    }

    /// Those of these jobs that are still remembered.
    pub fn views(&self, ids: &[JobId]) -> Vec<JobView> {
        self.change(|state| ids.iter().filter_map(|id| state.view_of(id)).collect())
    }

    /// One job.
    pub fn job(&self, owner: &str, job: &str) -> Result<JobView, Refusal> {
        self.change(|state| state.view(owner, job))
    }

    /// What keeps the registry from working as it should.
    pub fn health(&self) -> Health {
        self.change(|state| state.health())
    }

    /// Waits until its health differs from `known`.
    pub async fn health_change(&self, known: &Health) -> Health {
        self.wait(|state| Some(state.health()).filter(|health| health != known).ok_or(None)).await
    }
}

impl RegistryState {
    pub(super) fn view(&mut self, owner: &str, name: &str) -> Result<JobView, Refusal> {
        let id = self.hub.resolve(owner, name)?;
        self.view_of(&id).ok_or_else(|| Refusal::new("the job is gone"))
    }

    fn view_of(&mut self, id: &JobId) -> Option<JobView> {
        self.catch_up(id.as_str());
        let job = self.hub.job(id.as_str())?;
        let inbox = self.hub.inbox(&job.info.owner)?;
        let control = self.controls.get(id).filter(|_| job.settlement.is_none());
        Some(JobView {
            info: JobInfo::clone(&job.info),
            settlement: job.settlement.clone(),
            tally: job.tally,
            paused: self.hub.paused().contains(id),
            key: job.request.key.clone(),
            named: job.request.spec.label.is_some(),
            spared: inbox.spared(id),
            mutes: inbox.mutes(id, now()),
            repetitive: inbox.is_repetitive(id),
            health: control.map(|control| control.health().borrow().clone()).unwrap_or_default(),
        })
    }

    fn health(&self) -> Health {
        let paused = self.hub.paused().iter().filter_map(|id| self.hub.job(id.as_str()));
        Health {
            store_error: self.store_error.clone(),
            waits_for_store: self.locked_since.is_some() && self.store_error.is_none(),
            paused: paused.map(|job| JobInfo::clone(&job.info)).collect(),
        }
    }
}
