//! Keeps track of a wait for the end of several jobs, for `watch wait` and `watch_wait` alike.

use std::collections::{BTreeMap, BTreeSet};

use watch_daemon::protocol::{Jobs, ListedJob, SettledEvent, Wait, Woken};
use watch_jobs::{Settlement, Status};

pub(crate) struct AwaitedEnds {
    /// The jobs whose wakes are taken.
    ids: Vec<String>,
    /// Those whose end is told even if no wake brings it.
    awaited: BTreeSet<String>,
    /// How those ended that have been told of.
    told: BTreeMap<String, Status>,
    has_told_any: bool,
}

impl AwaitedEnds {
    /// A label means its newest job. No name means every job but the standing ones, less those
    /// whose end has been read already.
    pub(crate) fn new(names: &[String], listed: &Jobs) -> Self {
        let jobs = &listed.jobs;
        let id_of = |name: &String| {
            let by_id = jobs.iter().find(|job| job.info.id == *name);
            let job = by_id.or_else(|| jobs.iter().rfind(|job| job.info.label == *name));
            // The server has the words for a name that means nothing.
            job.map_or(name, |job| &job.info.id).clone()
        };
        let mut ids: Vec<_> = names.iter().map(id_of).collect();
        let mut awaited = BTreeSet::from_iter(ids.clone());
        for job in jobs.iter().filter(|job| names.is_empty() && !job.standing) {
            ids.push(job.info.id.clone());
            awaited.extend((job.status == Status::Running).then(|| job.info.id.clone()));
        }
        Self { ids, awaited, told: BTreeMap::new(), has_told_any: false }
    }

    /// Send it until it fails with `nothing`. `None` if there is no job at all.
    pub(crate) fn request(&self) -> Option<Wait> {
        (!self.ids.is_empty()).then(|| Wait { end: true, ..Wait::for_jobs(self.ids.clone()) })
    }

    pub(crate) fn note(&mut self, woken: &Woken) {
        self.has_told_any |= !woken.text.is_empty();
        self.told.extend(woken.settlements.iter().map(|end| (end.job.clone(), end.status)));
    }

    /// The ends that no wake has brought, since they were read before or the job was killed. They
    /// come as a wake whose id is 0.
    pub(crate) fn untold(&mut self, listed: &Jobs) -> Option<Woken> {
        let is_untold = |job: &&ListedJob| {
            let id = &job.info.id;
            job.status != Status::Running
                && self.awaited.contains(id)
                && !self.told.contains_key(id)
        };
        let settlements: Vec<_> = listed.jobs.iter().filter(is_untold).map(settled).collect();
        let texts: Vec<_> = settlements.iter().map(|end| end.text.as_str()).collect();
        let text = texts.join("\n");
        let woken = Woken { wake: 0, text, redelivered: false, notices: Vec::new(), settlements };
        self.note(&woken);
        Some(woken).filter(|woken| !woken.settlements.is_empty())
    }

    pub(crate) fn has_told_any(&self) -> bool {
        self.has_told_any
    }

    pub(crate) fn have_all_completed(&self) -> bool {
        self.awaited.iter().all(|id| self.told.contains_key(id))
            && self.told.values().all(|&status| status == Status::Completed)
    }
}

fn settled(job: &ListedJob) -> SettledEvent {
    let settlement = Settlement::new(job.status, job.detail.as_deref().unwrap_or_default());
    SettledEvent {
        job: job.info.id.clone(),
        status: job.status,
        text: job.info.settlement_text(&settlement, ""),
        detail: settlement.detail,
        exit_code: None,
        last_lines: Vec::new(),
        notice: None,
        wake: None,
    }
}
