//! A job's life in the inbox: it is opened, reports, ends and is forgotten.

use std::sync::Arc;

use watch_core::{Notice, Settlement};

use super::OwnerInbox;
use crate::ending::HeldSettlement;
use crate::held::HeldNotice;
use crate::log::Log;
use crate::retry::Stage;
use crate::spans::Spans;
use crate::{Announcer, InboxEvent, JobId, JobInfo, Moment, RecordKey};

impl OwnerInbox {
    /// Makes a job known, or resumes one that is known.
    pub fn open_job(&mut self, info: impl Into<Arc<JobInfo>>) {
        let info = info.into();
        let id = &JobId::from(info.id.as_str());
        let job = self.jobs.entry(id.clone()).or_default();
        if job.state.label != info.label {
            job.state.label.clone_from(&info.label);
            job.is_state_unsaved = true;
        }
        job.info = info;
        if !job.state.has_ended {
            self.running.insert(id.clone());
        }
        job.is_paused = false;
        job.delivered = None;
        self.review(id);
    }

    /// The number that the job's next line gets.
    pub fn next_line(&self, id: &JobId) -> u64 {
        self.jobs.get(id).map_or(0, |job| job.state.next_line)
    }

    /// Keeps an open job's lines, and holds what it says for the next wake. The first ending wins:
    /// after it, lines are kept for reading but wake nobody.
    pub fn handle_report(
        &mut self,
        id: &JobId,
        notice: Option<Notice>,
        settlement: Option<(Settlement, Announcer)>,
        now: Moment,
    ) {
        let Some(job) = self.jobs.get_mut(id) else { return };
        self.last_order += 1;
        self.latest = now;
        let heard = notice.as_ref().map_or(0, Notice::count);
        let mut held = match notice {
            Some(notice) => job.keep(notice, self.last_order, now.wall),
            None => HeldNotice::new(self.last_order, now.wall),
        };
        if job.state.has_ended {
            tracing::debug!(job = %id, heard, "kept for reading only, since the job has ended");
            return self.review(id);
        }
        if let Some((settlement, announcer)) = settlement {
            self.running.remove(id);
            job.state.has_ended = true;
            job.is_state_unsaved = true;
            job.is_reserved = announcer == Announcer::Host;
            let ending = HeldSettlement::new(&job.info, settlement, announcer);
            held.ending.insert(ending).drop_if_all_shown(&job.last_shown.text);
        }
        if held.ending.is_some() {
            self.set_may_be_urgent(id, false);
        }
        self.sift(id, &mut held, now.instant);
        if let Some(job) = self.jobs.get_mut(id) {
            job.hold(held);
        }
        self.review_memory(id);
        tracing::debug!(job = %id, heard, verdict = ?self.verdict(now.instant), "held for the next wake");
    }

    /// The owner wants to hear no more of this job, as when it has killed it. A wake that is under
    /// way stays as it is.
    pub fn discard(&mut self, id: &JobId) {
        tracing::debug!(job = %id, "what it holds is discarded");
        self.revise(id, |held, _| {
            held.discard_lines();
            held.ending = None;
        });
    }

    /// The owner knows that this job has ended, and is still owed its lines.
    pub fn discard_ending(&mut self, id: &JobId) {
        self.revise(id, |held, _| held.ending = None);
    }

    /// Forgets a job with its backlog, unless the owner [is owed](Self::is_owed) anything of it.
    pub fn forget_job(&mut self, id: &JobId) {
        if self.is_owed(id) {
            return;
        }
        let Some(mut job) = self.jobs.remove(id) else { return };
        job.log.release(u64::MAX, &Spans::default());
        job.memory.mark_all_unsaved();
        self.agenda.update(id, None);
        self.running.remove(id);
        job.is_state_unsaved = true;
        self.events.extend(RecordKey::take_unsaved(id, &mut job).map(InboxEvent::Save));
    }

    /// Changes what a job has waiting, in wakes that failed too, but not in one that is under way.
    pub(super) fn revise(&mut self, id: &JobId, revise: impl Fn(&mut HeldNotice, &Log)) {
        let Some(job) = self.jobs.get_mut(id) else { return };
        job.revise_held(&revise);
        for (&wake_id, wake) in &mut self.outstanding {
            if wake.tries.stage == Stage::Sent {
                continue;
            }
            for share in wake.shares.iter_mut().filter(|share| share.job == *id) {
                revise(&mut share.held, &job.log);
                self.events.push_back(InboxEvent::Save(RecordKey::Wake(wake_id)));
            }
            wake.shares.retain(|share| !share.held.is_empty());
        }
        self.outstanding.retain(|_, wake| !wake.shares.is_empty());
        self.review(id);
    }
}
