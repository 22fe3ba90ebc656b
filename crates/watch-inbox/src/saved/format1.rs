//! The records of store format 1, which kept a line in the backlog and twice in its notice.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::Deserialize;
use watch_core::{NewestLines, Notice, Settlement};

use super::{RecordKey, Restoring, SavedOwner};
use crate::ending::HeldSettlement;
use crate::held::{HeldContent, HeldNotice, Marks};
use crate::outstanding::{Outstanding, Share};
use crate::spans::Spans;
use crate::{Announcer, JobId, WakeId};

/// One owner's records.
#[derive(Debug, Default)]
pub(crate) struct Format1Records {
    pub(crate) owner: Option<Format1Owner>,
    /// In the order of their keys.
    pub(crate) notices: Vec<Format1Notice>,
    /// Each job's unread lines, from the record under `{"backlog": JOB}`.
    pub(crate) backlogs: BTreeMap<JobId, NewestLines>,
}

/// The record under `{"owner": NAME}`.
#[derive(Debug, Deserialize)]
pub(crate) struct Format1Owner {
    gate: watch_budget::Snapshot,
    saved_at: SystemTime,
    last_wake: u64,
    outstanding: BTreeMap<WakeId, Outstanding>,
}

/// A record under `{"parcel": [OWNER, ORDER]}`: a notice that was held or out in a wake.
#[derive(Debug, Deserialize)]
pub(crate) struct Format1Notice {
    job: NoticeJob,
    notice: Option<Notice>,
    settlement: Option<Settlement>,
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

impl Restoring {
    /// Turns the records of format 1 into an inbox, which asks for all of it to be saved in the
    /// current format.
    pub(crate) fn migrate_format1(&mut self, has_ended: impl Fn(&JobId) -> bool) {
        let Format1Records { owner, notices, mut backlogs } = std::mem::take(&mut self.format1);
        if let Some(Format1Owner { gate, saved_at, last_wake, outstanding }) = owner {
            self.add_owner(SavedOwner { gate, saved_at, last_wake });
            self.inbox.outstanding = outstanding;
            self.inbox.save(RecordKey::Owner);
        }
        let mut by_job = BTreeMap::<JobId, Vec<(u64, Format1Notice)>>::new();
        for (order, stored) in (1..).zip(notices) {
            by_job.entry(stored.job.job.clone()).or_default().push((order, stored));
        }
        for id in self.inbox.jobs.keys().cloned().collect::<Vec<_>>() {
            let stored_notices = by_job.remove(&id).unwrap_or_default();
            self.job(id.clone()).state.has_ended = has_ended(&id);
            self.add_format1_job(&id, backlogs.remove(&id), stored_notices);
        }
        self.inbox.outstanding.retain(|_, wake| !wake.shares.is_empty());
        for wake in self.inbox.outstanding.values_mut() {
            wake.shares.sort_by_key(|share| (!share.held.is_urgent(), share.held.order));
        }
        for id in self.inbox.outstanding.keys().copied().collect::<Vec<_>>() {
            self.inbox.save(RecordKey::Wake(id));
        }
    }

    fn add_format1_job(
        &mut self,
        id: &JobId,
        backlog: Option<NewestLines>,
        stored_notices: Vec<(u64, Format1Notice)>,
    ) {
        let job = self.inbox.jobs.entry(id.clone()).or_default();
        job.is_state_unsaved = true;

        // The backlog ends with the notices' lines, unless a later wake went past them.
        let backlog = backlog.unwrap_or_default();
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
            held.ending = stored.settlement.map(|settlement| HeldSettlement {
                target,
                settlement,
                announcer,
            });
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
            job.state.backlog.clear(&job.log);
            job.keep_lines(&backlog.numbered(job.state.next_line));
        }
        job.state.backlog.max_bytes = max_bytes;
    }
}
