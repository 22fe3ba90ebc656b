//! Carries reports to an inbox, and does what the inbox asks for.

use std::sync::Arc;
use std::time::SystemTime;

use watch_inbox::{Announcer, Inbox, InboxEvent, JobId, RecordKey};

use super::checkpoints::Checkpoint;
use super::{Address, Key, State};
use crate::clock::now;
use crate::cursor_file::replace_file;
use crate::{Overflow, Part, Progress, Report, Wake};

impl State {
    /// Every call of an inbox goes through here, so that none of its events is left waiting.
    pub(crate) fn with_inbox<T>(
        &mut self,
        address: &Address,
        act: impl FnOnce(&mut Inbox) -> T,
    ) -> T {
        let inbox = &mut self.mailbox(address).inbox;
        let result = act(inbox);
        let events: Vec<_> = std::iter::from_fn(|| inbox.poll_event()).collect();
        self.changed |= !events.is_empty();
        if !address.is_mirror {
            for event in events {
                self.carry_out(address, event);
            }
        }
        self.forget_owner_if_unused(&address.owner);
        result
    }

    fn carry_out(&mut self, address: &Address, event: InboxEvent) {
        match event {
            InboxEvent::Save(key) => {
                if let RecordKey::Memory(id) | RecordKey::Kind(id, _) = &key {
                    self.saving.note_memory_changed(id);
                }
                self.touch(Key::Inbox(address.owner.clone(), key));
            }
            InboxEvent::Repetitive(id) => _ = self.repetitive.insert(id),
            InboxEvent::Pause(id) => self.set_paused(&id, true),
            InboxEvent::Resume(id) => self.set_paused(&id, false),
            InboxEvent::Finished(id) => self.note_told(&id),
            InboxEvent::Delivered { job: id, up_to } => {
                let Some(job) = self.jobs.get_mut(&id) else { return };
                if let Some(checkpoint) = job.checkpoints.deliver(up_to) {
                    self.saving.note_safe(&id, checkpoint);
                }
            }
            InboxEvent::Abridged { job: id, folded, left_out } => {
                let Some(job) = self.jobs.get_mut(&id) else { return };
                job.tally.folded += folded;
                job.tally.dropped += left_out;
                self.touch(Key::Job(id));
            }
            _ => {}
        }
    }

    pub(super) fn set_paused(&mut self, id: &JobId, paused: bool) {
        let Some(job) = self.jobs.get_mut(id) else { return };
        job.paused = paused;
        if let Some(control) = &job.control {
            control.set_paused(paused);
        }
        if paused {
            self.paused.insert(id.clone());
        } else {
            self.paused.remove(id);
        }
    }

    /// The first settlement wins. After it, lines are kept for reading but wake nobody.
    pub(crate) fn report(&mut self, id: &str, report: Report) {
        let id = JobId::from(id);
        let Some(job) = self.jobs.get_mut(&id) else { return };
        let Report { notice, progress, settlement, position } = report;
        let address = Address::of(&job.info.owner);
        let was_running = job.settlement.is_none();
        let settlement = if was_running { settlement } else { None };
        job.catch_up();
        job.tally.heard += notice.as_ref().map_or(0, |notice| notice.count());
        if settlement.is_some() {
            job.settlement = settlement.clone();
        }

        let (number, info) = (job.number, job.info.clone());
        let announcer = if job.request.announce { Announcer::Inbox } else { Announcer::Host };
        let for_inbox = |notice, announcer| {
            let ending = settlement.as_ref().map(|settled| info.ending(settled, announcer));
            watch_inbox::Report::new(notice, ending, SystemTime::now())
        };
        if was_running && self.owner(&address.owner).mirror.is_some() {
            let copy = for_inbox(notice.clone(), Announcer::Inbox);
            self.with_inbox(&address.mirror(), |mirror| {
                mirror.open_job(&id, &info.label);
                mirror.handle_report(&id, copy, now());
            });
        }
        let next_line = self.with_inbox(&address, |inbox| {
            inbox.handle_report(&id, for_inbox(notice, announcer), now());
            inbox.next_line(&id)
        });

        let progress = progress.map(Arc::new);
        self.keep_progress(&id, progress.clone());
        self.keep_checkpoint(&id, next_line, Checkpoint { progress, position });
        self.touch(Key::Job(id.clone()));
        if settlement.is_some() {
            self.settlements += 1;
            let owner = self.owner(&address.owner);
            owner.running.remove(&id);
            owner.standing.remove(&number);
            self.forget_old_jobs(&address.owner);
        }
    }

    /// A settled job is never resumed, so it keeps none.
    fn keep_progress(&mut self, id: &JobId, progress: Option<Arc<Progress>>) {
        let Some(job) = self.jobs.get_mut(id) else { return };
        let progress = match progress {
            _ if job.settlement.is_some() => None,
            None => return,
            some => some,
        };
        let changed = Progress::changed_parts(job.progress.as_deref(), progress.as_deref());
        job.progress = progress;
        self.touch(Key::Progress(id.clone()));
        for part in changed {
            self.touch(Key::ProgressPart(id.clone(), part));
        }
    }

    /// The source may move past a report's lines once they are stored, or else delivered.
    fn keep_checkpoint(&mut self, id: &JobId, next_line: u64, checkpoint: Checkpoint) {
        let Some(job) = self.jobs.get_mut(id) else { return };
        let safe = if self.saving.keeps_lines() {
            Some(Checkpoint { progress: None, ..checkpoint })
        } else {
            let is_queued = job.request.spec.overflow == Overflow::Queue;
            job.checkpoints.add(next_line, checkpoint, is_queued)
        };
        if let Some(checkpoint) = safe {
            self.saving.note_safe(id, checkpoint);
        }
    }

    /// Lets `take` get a wake from an inbox, and books what that costs.
    pub(crate) fn take_wake(
        &mut self,
        address: &Address,
        take: impl FnOnce(&mut Inbox) -> Option<watch_inbox::Wake>,
    ) -> Option<Wake> {
        let wake = self.with_inbox(address, take)?;
        let mut parts = Vec::new();
        for part in wake.parts {
            if !address.is_mirror {
                self.book(address, &part);
            }
            let Some(job) = self.jobs.get(&part.job) else { continue };
            parts.push(Part {
                job: job.info.clone(),
                time: part.time,
                notice: part.notice,
                settlement: if part.has_ending { job.settlement.clone() } else { None },
                text: part.text,
            });
        }
        Some(Wake {
            id: wake.id.0,
            text: wake.text,
            repeated: wake.redelivered,
            failures: wake.failures,
            mid_turn: wake.mid_turn,
            parts,
        })
    }

    fn book(&mut self, address: &Address, part: &watch_inbox::Part) {
        let Some(job) = self.jobs.get_mut(&part.job) else { return };
        job.tally.wakes += 1;
        job.tally.bytes += part.text.len() as u64;
        job.checkpoints.note_wake();
        self.touch(Key::Job(part.job.clone()));

        let mailbox = self.mailbox(address);
        let is_truncated = part.notice.as_ref().is_some_and(|(_, rendered)| rendered.truncated);
        if is_truncated && let Some(path) = mailbox.reader.file(part.job.as_str()) {
            let backlog = mailbox.inbox.backlog(&part.job, usize::MAX).text + "\n";
            if let Err(error) = replace_file(&path, backlog.as_bytes()) {
                tracing::warn!("cannot write the backlog to {}: {error}", path.display());
            }
        }
    }
}
