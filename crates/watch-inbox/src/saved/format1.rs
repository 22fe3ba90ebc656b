//! The records of store format 1, which kept a line in the backlog and twice in its notice.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::Deserialize;
use watch_core::{NewestLines, Notice};

use super::{RecordKey, Restoring, SavedOwner};
use crate::held::{HeldContent, HeldNotice, Marks};
use crate::outstanding::{Outstanding, Share};
use crate::spans::Spans;
use crate::{Announcer, Ending, JobId, WakeId};

/// The record under `{"owner": NAME}`.
#[derive(Debug, Deserialize)]
pub struct Owner {
    gate: watch_budget::Snapshot,
    saved_at: SystemTime,
    last_wake: u64,
    outstanding: BTreeMap<WakeId, Outstanding>,
}

/// A record under `{"parcel": [OWNER, ORDER]}`: a notice that was held or out in a wake.
#[derive(Debug, Deserialize)]
pub struct StoredNotice {
    job: NoticeJob,
    notice: Option<Notice>,
    settlement: Option<Ending>,
    announce: bool,
    notices: u64,
    time: SystemTime,
    wake: Option<WakeId>,
    repeated: bool,
    starved: bool,
}

#[derive(Debug, Deserialize)]
struct NoticeJob {
    job: JobId,
    target: String,
}

/// What the job table and the record under `{"backlog": JOB}` knew of a job.
#[derive(Debug)]
#[non_exhaustive]
pub struct Job {
    /// Its name in notices.
    pub label: String,
    /// Whether it had settled.
    pub has_ended: bool,
    /// Its unread lines.
    pub backlog: Option<NewestLines>,
}

impl Job {
    /// A job with these facts.
    pub fn new(label: &str, has_ended: bool, backlog: Option<NewestLines>) -> Self {
        Self { label: label.to_owned(), has_ended, backlog }
    }
}

impl Restoring {
    /// Takes all of one owner's records in format 1, with the notices in the order of their
    /// keys. The inbox then asks for all of it to be saved in the current format.
    pub fn add_format1(
        &mut self,
        owner: Option<Owner>,
        jobs: BTreeMap<JobId, Job>,
        stored_notices: Vec<StoredNotice>,
    ) {
        if let Some(Owner { gate, saved_at, last_wake, outstanding }) = owner {
            self.add_owner(SavedOwner { gate, saved_at, last_wake });
            self.inbox.outstanding = outstanding;
            self.inbox.save(RecordKey::Owner);
        }
        let mut by_job = BTreeMap::<JobId, Vec<(u64, StoredNotice)>>::new();
        for (order, stored) in (1..).zip(stored_notices) {
            by_job.entry(stored.job.job.clone()).or_default().push((order, stored));
        }
        for (id, job) in jobs {
            let stored_notices = by_job.remove(&id).unwrap_or_default();
            self.add_format1_job(id, job, stored_notices);
        }
        self.inbox.outstanding.retain(|_, wake| !wake.shares.is_empty());
        for wake in self.inbox.outstanding.values_mut() {
            wake.shares.sort_by_key(|share| (!share.held.is_urgent(), share.held.order));
        }
        for id in self.inbox.outstanding.keys().copied().collect::<Vec<_>>() {
            self.inbox.save(RecordKey::Wake(id));
        }
    }

    fn add_format1_job(&mut self, id: JobId, old: Job, stored_notices: Vec<(u64, StoredNotice)>) {
        let job = self.inbox.jobs.entry(id.clone()).or_default();
        job.state.label = old.label;
        job.state.has_ended = old.has_ended;
        job.is_state_unsaved = true;

        // The backlog ends with the notices' lines, unless a later wake went past them.
        let backlog = old.backlog.unwrap_or_default();
        let max_bytes = backlog.max_bytes();
        let notices = stored_notices.iter().filter_map(|(_, stored)| stored.notice.as_ref());
        let before = backlog.without_end(notices);
        if let Some(before) = &before {
            job.keep_lines(&before.clone().numbered(0));
        }
        for (order, stored) in stored_notices {
            let mut held = match stored.notice {
                Some(notice) => job.keep(notice, order, stored.time),
                None => HeldNotice::new(order, stored.time),
            };
            if matches!(held.content, HeldContent::Nothing) {
                held.lines = Spans::default();
            }
            let announcer = if stored.announce { Announcer::Inbox } else { Announcer::Host };
            let target = stored.job.target;
            held.ending = stored.settlement.map(|ending| Ending { target, announcer, ..ending });
            held.notices = stored.notices;
            held.marks = Marks {
                redelivered: stored.repeated,
                waited_for_credit: stored.starved,
                ..Marks::default()
            };
            match stored.wake.and_then(|wake| self.inbox.outstanding.get_mut(&wake)) {
                Some(wake) => wake.shares.push(Share::new(id.clone(), held)),
                None => job.hold(held),
            }
        }
        if before.is_none() {
            job.state.backlog.drain(&job.log, job.state.next_line);
            job.keep_lines(&backlog.numbered(job.state.next_line));
        }
        job.state.backlog.max_bytes = max_bytes;
    }
}
