//! The local registry's jobs and mailboxes, and the changes that touch both.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use watch_budget::Gate;

use super::record::{JobView, Record};
use super::saving::Key;

use crate::cursor_file::replace_file;
use crate::inbox::mailbox::Mailbox;
use crate::inbox::parcel::Parcel;
use crate::{
    CommandLine, Control, JobInfo, Limits, Progress, Refusal, Report, Request, Store, Wake,
};

/// An owner that leaves this many settled jobs uncollected may arm no more.
const MAX_UNTOLD: usize = 256;

/// Names a mailbox. A mirror gets a copy of all that its owner's jobs say, and is never stored.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Address {
    pub(crate) owner: String,
    pub(crate) mirror: bool,
}

impl Address {
    pub(crate) fn of(owner: &str) -> Self {
        Self { owner: owner.to_owned(), mirror: false }
    }
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) limits: Limits,
    pub(crate) jobs: BTreeMap<String, Record>,
    pub(crate) mailboxes: BTreeMap<Address, Mailbox>,
    pub(crate) last_job: u64,
    pub(crate) notes: BTreeMap<String, String>,
    pub(crate) store: Option<Box<dyn Store>>,
    pub(crate) store_error: Option<String>,
    pub(crate) dirty: BTreeSet<Key>,
    pub(crate) delivered: BTreeMap<String, Arc<Progress>>,
    /// Something changed that a waiter or the store may care about.
    pub(crate) changed: bool,
}

impl State {
    pub(crate) fn mailbox(&mut self, address: &Address) -> &mut Mailbox {
        let policy = self.limits.policy();
        self.mailboxes.entry(address.clone()).or_insert_with(|| Mailbox::new(Gate::new(policy)))
    }

    pub(crate) fn touch_mailbox(&mut self, address: &Address) -> &mut Mailbox {
        self.changed = true;
        self.dirty.extend((!address.mirror).then(|| Key::Owner(address.owner.clone())));
        self.mailbox(address)
    }

    pub(crate) fn touch(&mut self, key: Key) {
        self.changed = true;
        self.dirty.insert(key);
    }

    pub(crate) fn running(&self, owner: &str) -> impl Iterator<Item = &str> {
        let running = self
            .jobs
            .values()
            .filter(move |job| job.info.owner == owner && job.settlement.is_none());
        running.map(|job| job.info.id.as_str())
    }

    /// The id of the owner's job that `name` is the id or the label of.
    fn resolve(&self, owner: &str, name: &str) -> Result<String, Refusal> {
        let owned = || self.jobs.values().filter(|job| job.info.owner == owner);
        let labelled = || owned().filter(|job| job.info.label == name);
        let running: Vec<_> = labelled()
            .filter(|job| job.settlement.is_none())
            .map(|job| job.info.id.as_str())
            .collect();
        match owned().find(|job| job.info.id == name) {
            Some(job) => Ok(job.info.id.clone()),
            None if running.len() > 1 => Err(Refusal::new(format!(
                "{} are all labelled {name:?}; give an id",
                running.join(", ")
            ))),
            None => {
                let latest = labelled().max_by_key(|job| (job.settlement.is_none(), job.number));
                latest.map(|job| job.info.id.clone()).ok_or_else(|| {
                    Refusal::new(format!(
                        "no job is called {name:?}; list the jobs to see their ids"
                    ))
                })
            }
        }
    }

    pub(crate) fn view(&mut self, owner: &str, name: &str) -> Result<JobView, Refusal> {
        let id = self.resolve(owner, name)?;
        self.jobs.get_mut(&id).map(Record::view).ok_or_else(|| Refusal::new("the job is gone"))
    }

    pub(crate) fn admit(&self, request: &Request) -> Result<(), Refusal> {
        let (owner, most) = (&request.owner, self.limits.max_watches);
        if let Some(job) = request.job.as_ref().and_then(|id| self.jobs.get(id)) {
            let resumes = job.is_suspended() && job.info.owner == *owner;
            return resumes.then_some(()).ok_or_else(|| {
                Refusal::new(format!("the id {} is taken; choose another", job.info.id))
            });
        }
        let running: Vec<_> =
            self.running(owner).filter(|id| request.replaces.as_deref() != Some(id)).collect();
        if running.len() >= most {
            let some = running[..running.len().min(8)].join(", ");
            return Err(Refusal::new(format!(
                "the cap of {most} watches is reached ({some}); kill one first (job_kill, or `watch kill`), or raise `max_watches`"
            )));
        }
        let parcels = self
            .mailboxes
            .get(&Address::of(owner))
            .into_iter()
            .flat_map(|mailbox| mailbox.shelf.iter());
        match parcels.filter(|parcel| parcel.settlement.is_some()).count() {
            MAX_UNTOLD.. => Err(Refusal::new(format!(
                "{MAX_UNTOLD} watches have settled unread; collect their wakes first"
            ))),
            _ => Ok(()),
        }
    }

    pub(crate) fn register(
        &mut self,
        request: &Request,
        job: &JobInfo,
        control: Option<Control>,
    ) -> String {
        let is_new = !self.jobs.contains_key(&job.id);
        self.last_job += u64::from(is_new);
        let id =
            if job.id.is_empty() { format!("watch-{}", self.last_job) } else { job.id.clone() };
        let info = JobInfo { id: id.clone(), ..job.clone() };
        let mut request =
            Request { env: None, resume: None, job: Some(id.clone()), ..request.clone() };
        request.spec.command = request.spec.command.map(|_| CommandLine::Argv(Vec::new()));
        let record = self
            .jobs
            .entry(id.clone())
            .or_insert_with(|| Record::new(self.last_job, info.clone(), request.clone()));
        record.catch_up();
        (record.info, record.request, record.control) = (info, request, control);
        (record.counted, record.paused) = (0, false);
        self.touch(Key::LastJob);
        self.touch(Key::Job(id.clone()));
        id
    }

    /// The first settlement wins. After it, lines are kept for reading but wake nobody.
    pub(crate) fn report(&mut self, id: &str, report: Report) {
        let Some(job) = self.jobs.get_mut(id) else { return };
        let (was_running, progress) = (job.settlement.is_none(), report.progress.map(Arc::new));
        job.catch_up();
        if let Some(notice) = &report.notice {
            job.tally.heard += notice.count();
            job.backlog.get_or_insert_with(|| notice.recent().emptied()).append(notice.recent());
            self.dirty.insert(Key::Backlog(id.to_owned()));
        }
        if progress.is_some() || report.settlement.is_some() {
            job.progress = progress.clone().or(job.progress.take());
            self.dirty.insert(Key::Progress(id.to_owned()));
        }
        job.settlement = job.settlement.take().or(report.settlement.clone());
        let (owner, announce) = (job.info.owner.clone(), job.request.announce);
        let parcel =
            Parcel { progress, ..Parcel::new(&job.info, report.notice, report.settlement) };
        let has_settled = parcel.settlement.is_some();
        if was_running {
            if let Some(mirror) =
                self.mailboxes.get_mut(&Address { owner: owner.clone(), mirror: true })
            {
                mirror.shelf.add(parcel.clone());
            }
            let reserved = has_settled && !announce;
            self.mailbox(&Address::of(&owner)).shelf.add(Parcel {
                announce: !reserved,
                reserved,
                ..parcel
            });
        }
        self.touch(Key::Job(id.to_owned()));
        self.review(id, None);
        if has_settled {
            self.forget_old_jobs();
        }
    }

    /// Lets `make` take a wake out of a mailbox, and books what it costs.
    pub(crate) fn dispatch(
        &mut self,
        address: &Address,
        make: impl FnOnce(&mut Mailbox, &Limits) -> Option<Wake>,
    ) -> Option<Wake> {
        let limits = self.limits;
        let wake = make(self.mailbox(address), &limits)?;
        let reader = self.touch_mailbox(address).reader.clone();
        for part in wake.parts.iter().filter(|_| !address.mirror) {
            let Some(job) = self.jobs.get_mut(&part.job.id) else { continue };
            job.tally.wakes += 1;
            job.tally.bytes += part.text.len() as u64;
            self.dirty.insert(Key::Job(part.job.id.clone()));
            let Some((_, rendered)) =
                part.notice.as_ref().filter(|(_, rendered)| rendered.truncated)
            else {
                continue;
            };
            if wake.failures == 0 {
                job.tally.folded += rendered.folded;
                job.tally.dropped += rendered.left_out;
            }
            if let Some((path, mut backlog)) = reader.file(&part.job.id).zip(job.backlog.clone())
                && let Err(error) =
                    replace_file(&path, (backlog.drain(usize::MAX) + "\n").as_bytes())
            {
                tracing::warn!("cannot write the backlog to {}: {error}", path.display());
            }
        }
        Some(wake)
    }

    pub(crate) fn acknowledge(&mut self, address: &Address, wake: u64) {
        for parcel in
            self.touch_mailbox(address).acknowledge(wake).iter().filter(|_| !address.mirror)
        {
            self.review(&parcel.job.id, Some(parcel));
        }
    }

    /// After a job's parcels have changed: pauses or resumes its source, and notes how far its
    /// lines have been delivered.
    pub(crate) fn review(&mut self, id: &str, acknowledged: Option<&Parcel>) {
        let Some(job) = self.jobs.get_mut(id) else { return };
        let mailbox = self.mailboxes.get(&Address::of(&job.info.owner));
        let waiting: Vec<_> = mailbox
            .iter()
            .flat_map(|mailbox| mailbox.shelf.iter())
            .filter(|parcel| parcel.job.id == id)
            .collect();
        let queued: usize = waiting.iter().filter_map(|parcel| parcel.queued_bytes()).sum();
        let limit = self.limits.max_queue_bytes;
        job.paused =
            job.settlement.is_none() && queued > if job.paused { limit / 2 } else { limit };
        job.control.iter().for_each(|control| control.set_paused(job.paused));
        let delivered = match acknowledged {
            // A settled job is never resumed, so its progress need not be kept.
            _ if waiting.is_empty() && job.settlement.is_some() => job.progress.take(),
            _ if waiting.is_empty() => job.progress.clone(),
            Some(parcel) if waiting.iter().all(|other| other.wake.is_none()) => {
                parcel.progress.clone()
            }
            _ => None,
        };
        self.delivered.extend(delivered.map(|progress| (id.to_owned(), progress)));
    }
}
