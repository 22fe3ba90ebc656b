//! What a job says goes to its owner's inbox, and what wakes cost goes to its tally.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use watch_core::{Notice, Settlement, Survey};

use super::{Address, Checkpoint, Hub, HubEvent, JobRequest, Resumable, StoreKey};
use crate::{Announcer, JobId, Part, Take, Wake};

impl<R: JobRequest> Hub<R> {
    /// Takes how many `lines` a job's watch has read since it was registered, heard or not.
    pub fn handle_activity(&mut self, id: &str, lines: u64, last_spoke: Option<SystemTime>) {
        let Some(job) = self.jobs.get_mut(id) else { return };
        job.tally.read += lines - job.lines_counted;
        job.lines_counted = lines;
        job.tally.last_spoke = last_spoke.or(job.tally.last_spoke);
    }

    /// A job's watch has stopped. Unless it has settled, the job is then suspended.
    pub fn handle_stopped(&mut self, id: &str) {
        if let Some(job) = self.jobs.get_mut(id) {
            job.is_listening = false;
        }
    }

    /// Takes what a job's listener knows besides its notices.
    pub fn handle_survey(&mut self, id: &JobId, survey: Survey) {
        let Some(job) = self.jobs.get(id) else { return };
        let (address, now) = (Address::of(&job.info.owner), self.now);
        let found = self.with_inbox(&address, |inbox| inbox.handle_survey(id, survey, now));
        if let Some(job) = self.jobs.get_mut(id) {
            job.tally.read += found;
            job.tally.heard += found;
        }
    }

    /// Whether a report with `notice` would wake the job's owner for any of its lines.
    pub fn is_news(&self, id: &str, notice: &Notice) -> bool {
        let inbox = self.job(id).and_then(|job| self.inbox(&job.info.owner));
        inbox.is_none_or(|inbox| inbox.is_news(&id.into(), notice, self.now.instant))
    }

    /// Takes what a job has to say, and the `checkpoint` that its source has reached past those
    /// lines. The first settlement wins. After it, lines are kept for reading but wake nobody.
    pub fn handle_report(
        &mut self,
        id: &JobId,
        notice: Option<Notice>,
        settlement: Option<Settlement>,
        checkpoint: Checkpoint<R::Progress>,
    ) {
        let Some(job) = self.jobs.get_mut(id) else { return };
        let was_running = job.settlement.is_none();
        let settlement = settlement.filter(|_| was_running);
        let settles = settlement.is_some();
        if settles {
            job.settlement.clone_from(&settlement);
        }
        job.tally.heard += notice.as_ref().map_or(0, Notice::count);

        let (number, info, now) = (job.number, job.info.clone(), self.now);
        let announcer = job.request.terms().announcer;
        let address = Address::of(&info.owner);
        if was_running && self.owner(&address.owner).mirror.is_some() {
            let copy = settlement.clone().map(|settlement| (settlement, Announcer::Inbox));
            self.with_inbox(&address.mirror(), |mirror| {
                mirror.open_job(info);
                mirror.handle_report(id, notice.clone(), copy, now);
            });
        }
        let next_line = self.with_inbox(&address, |inbox| {
            inbox.handle_report(id, notice, settlement.map(|it| (it, announcer)), now);
            inbox.next_line(id)
        });

        self.keep_progress(id, checkpoint.progress.clone());
        self.keep_checkpoint(id, next_line, checkpoint);
        self.touch(StoreKey::Job(id.clone()));
        if settles {
            self.settlements += 1;
            self.owner(&address.owner).standing.remove(&number);
            self.forget_old_jobs(&address.owner, id);
        }
    }

    /// Ends a job for a reason of the host's. What it has heard is still delivered, and its
    /// settlement too if `announce`.
    pub fn settle(&mut self, id: &JobId, settlement: Settlement, announce: bool) {
        self.handle_report(id, None, Some(settlement), Checkpoint::default());
        if let Some(job) = self.jobs.get(id).filter(|_| !announce) {
            self.with_inbox(&Address::of(&job.info.owner), |inbox| inbox.discard_ending(id));
        }
    }

    /// The owner ends its job, and is woken neither about that nor about what the job still holds.
    pub fn kill(&mut self, id: &JobId) {
        self.kills += u64::from(self.jobs.get(id).is_some_and(|job| job.settlement.is_none()));
        self.handle_report(id, None, Some(Settlement::disarmed()), Checkpoint::default());
        if let Some(job) = self.jobs.get(id) {
            self.with_inbox(&Address::of(&job.info.owner), |inbox| inbox.discard(id));
        }
    }

    /// Takes a wake from an inbox, if there is something to say and `how` allows it now.
    pub fn poll_wake(&mut self, address: &Address, how: Take) -> Option<Wake> {
        let now = self.now.instant;
        let mut wake = self.with_inbox(address, |inbox| inbox.poll_wake(how, now))?;
        if !address.is_mirror {
            for part in &mut wake.parts {
                self.book(part);
            }
        }
        Some(wake)
    }

    /// When [`poll_wake`](Self::poll_wake) is worth calling again, if time is all that it takes.
    pub fn poll_timeout(&mut self, address: &Address, how: Take) -> Option<Instant> {
        let now = self.now.instant;
        self.with_inbox(address, |inbox| inbox.poll_timeout(how, now))
    }

    /// Whether an owner that waits for a wake in this way may yet get one. One that waits to start
    /// a turn always may, since jobs can still be armed.
    pub fn can_arrive(&self, owner: &str, how: Take) -> bool {
        let (Take::WithinTurn(job) | Take::Free(job)) = how else { return true };
        let (Some(inbox), job) = (self.inbox(owner), job.map(JobId::from)) else { return false };
        let waits_for_credit = matches!(how, Take::WithinTurn(_));
        inbox.is_running(job.as_ref())
            || (waits_for_credit && inbox.holds(job.as_ref(), self.now.instant))
    }

    /// Whether a job has said something that no wake has carried yet.
    pub fn holds(&self, owner: &str, job: &str) -> bool {
        self.inbox(owner).is_some_and(|inbox| inbox.holds(Some(&job.into()), self.now.instant))
    }

    /// A settled job is never resumed, so it keeps no progress.
    fn keep_progress(&mut self, id: &JobId, progress: Option<Arc<R::Progress>>) {
        let Some(job) = self.jobs.get_mut(id) else { return };
        let progress = match progress {
            _ if job.settlement.is_some() => None,
            None => return,
            some => some,
        };
        let changed = Resumable::changed_parts(job.progress.as_deref(), progress.as_deref());
        job.progress = progress;
        self.touch(StoreKey::Progress(id.clone()));
        for part in changed {
            self.touch(StoreKey::ProgressPart(id.clone(), part));
        }
    }

    /// The source may move past a report's lines once they are stored, or else delivered.
    fn keep_checkpoint(&mut self, id: &JobId, next_line: u64, checkpoint: Checkpoint<R::Progress>) {
        let Some(job) = self.jobs.get_mut(id) else { return };
        let safe = if self.saving.keeps_lines {
            Checkpoint { progress: None, ..checkpoint }
        } else {
            job.checkpoints.add(next_line, checkpoint, job.request.terms().is_queue)
        };
        self.saving.note_safe(id, safe);
    }

    /// Adds a job's part in a wake to its tally, and provides the backlog that the part points to.
    fn book(&mut self, part: &mut Part) {
        let Some(job) = self.jobs.get_mut(part.job.id.as_str()) else { return };
        let id = job.id();
        job.tally.wakes += 1;
        job.tally.bytes += part.text.len() as u64;
        job.checkpoints.note_wake();
        if part.settlement.is_some() {
            // The copy that an inbox holds has no exit code or signal if an old release stored it.
            part.settlement.clone_from(&job.settlement);
        }
        if part.notice.as_ref().is_some_and(|(_, rendered)| rendered.truncated)
            && let Some(inbox) = self.inbox(&part.job.owner)
            && let Some(file) = inbox.reader.file(id.as_str())
        {
            let backlog = inbox.backlog(&id, usize::MAX).text + "\n";
            self.events.push_back(HubEvent::WriteBacklog(file, backlog));
        }
        self.touch(StoreKey::Job(id));
    }
}
