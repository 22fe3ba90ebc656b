//! An owner's state as the store has it, for a reader who needs no daemon to run.

use std::collections::BTreeMap;

use watch_jobs::{Limits, LocalRegistry};

use crate::profile::OWNER;
use crate::protocol::{Approval, JobKinds, ListedHost, ListedJob, OwnerStatus, Trouble};
use crate::troubles::Troubles;
use crate::{Error, Place, store};

/// What an owner's watches know, and what needs a person.
#[derive(Debug, Clone, Default)]
pub struct Overview {
    /// The troubles of the whole daemon.
    pub troubles: Vec<Trouble>,
    /// The requests that wait. Only a running daemon has any.
    pub approvals: Vec<Approval>,
    /// The owner's jobs.
    pub jobs: Vec<ListedJob>,
    /// The daemons that report to them.
    pub hosts: Vec<ListedHost>,
    /// What each job has learnt, by its id.
    pub kinds: BTreeMap<String, JobKinds>,
}

impl Overview {
    /// That of `owner`, or of the profile itself, as it was last saved. It changes nothing.
    pub fn read(place: &Place, owner: Option<&str>) -> Result<Self, Error> {
        if !place.has_state() {
            return Ok(Self::default());
        }
        let (registry, owner) = (LocalRegistry::new(Limits::default())?, owner.unwrap_or(OWNER));
        store::copy_into(&place.store(), &registry)?;
        let mut overview = Self { troubles: Troubles::saved(&registry), ..Self::default() };
        for job in registry.list(Some(owner)) {
            let id = &job.info.id;
            overview.jobs.push(ListedJob::of(&job));
            overview.hosts.extend(registry.hosts(id).into_iter().map(|it| ListedHost::of(it, id)));
            overview.kinds.insert(id.clone(), registry.knowledge(owner, id)?.into());
        }
        Ok(overview)
    }

    /// With what a running daemon says, which is newer.
    pub fn updated(self, status: OwnerStatus) -> Self {
        let OwnerStatus { troubles, approvals, jobs, hosts, .. } = status;
        Self { troubles, approvals, jobs, hosts, ..self }
    }
}
