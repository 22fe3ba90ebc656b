//! The state machine: reports, reads and outcomes in; wakes and events out.

mod holding;
mod loading;
mod news;
mod outcomes;
mod reading;
mod surveys;
mod waiting;
mod waking;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Instant;

use watch_budget::{Cost, Gate, GateVerdict, Need};

use crate::clock::Clock;
use crate::held::HeldNotice;
use crate::job::InboxJob;
use crate::memory::Agenda;
use crate::outstanding::Outstanding;
use crate::retry::Stage;
use crate::spans::Spans;
use crate::{JobId, Moment, Reader, RecordKey, Rules, WakeId};
pub use outcomes::Outcome;
use waiting::Waiting;
pub use waking::Take;

/// Something for the driver to do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum InboxEvent {
    /// The owner is owed nothing more for the job's lines before the number `up_to`.
    Delivered {
        /// The job.
        job: JobId,
        /// See [`OwnerInbox::next_line`].
        up_to: u64,
    },
    /// An acknowledged wake did not show all of a job's lines.
    Abridged {
        /// The job.
        job: JobId,
        /// Heard lines that it showed only as a count on a similar line.
        folded: u64,
        /// Heard lines that it left out.
        left_out: u64,
    },
    /// The job has ended, and the owner is owed nothing more of it, so it may be
    /// [forgotten](OwnerInbox::forget_job).
    Finished(JobId),
    /// Most of the job's wakes have been repeats, which a cooldown would spare. Comes once.
    Repetitive(JobId),
    /// Stop reading the job's source because its queue is full, or else read it again.
    SetPaused(JobId, bool),
    /// Write this [record](OwnerInbox::record), in one transaction with the others that are due.
    Save(RecordKey),
}

/// An owner's state at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OwnerState {
    /// Whether the owner is in a turn.
    pub busy: bool,
    /// The ordinary credits that it has.
    pub credits: u32,
    /// Its jobs that have not settled.
    pub running: usize,
    /// Notices and settlements that have not gone out in any wake.
    pub held: u64,
    /// Wakes that are under way or wait for another try.
    pub unacknowledged: usize,
    /// Wakes that were set aside.
    pub set_aside: usize,
    /// Turns that have failed in a row.
    pub failures: u32,
    /// What its turns of the last 24 hours have cost.
    pub cost_today: Cost,
    /// Whether the daily caps would let an urgent wake go.
    pub has_room_for_urgent: bool,
    /// Whether what waits may go, and if not, why. `None` if nothing waits.
    pub verdict: Option<GateVerdict>,
}

/// One owner's jobs, as far as they concern waking it.
///
/// An idle owner with credit gets a wake at once. Otherwise notices are held, merged for each job,
/// and go out together as soon as the budget allows.
#[derive(Debug)]
pub struct OwnerInbox {
    pub(crate) rules: Rules,
    pub(crate) gate: Gate,
    /// Boxed, since half of the map's room stays empty.
    pub(crate) jobs: BTreeMap<JobId, Box<InboxJob>>,
    waiting: Waiting,
    /// The jobs that have not ended.
    pub(crate) running: BTreeSet<JobId>,
    /// The running jobs that can have urgent lines.
    may_be_urgent: BTreeSet<JobId>,
    pub(crate) outstanding: BTreeMap<WakeId, Outstanding>,
    /// Also the number of wakes that have been made.
    pub(crate) last_wake: u64,
    pub(crate) last_order: u64,
    pub(crate) clock: Clock,
    /// The latest reading of the wall clock. Unlike `clock`, it follows one that is set back.
    pub(crate) latest: Moment,
    agenda: Agenda,
    pub(crate) reader: Reader,
    events: VecDeque<InboxEvent>,
}

impl OwnerInbox {
    /// An empty inbox whose owner is idle and has full credit.
    pub fn new(rules: Rules, start: Moment) -> Self {
        Self {
            rules,
            gate: Gate::new(rules.policy),
            jobs: BTreeMap::new(),
            waiting: Waiting::default(),
            running: BTreeSet::new(),
            may_be_urgent: BTreeSet::new(),
            outstanding: BTreeMap::new(),
            last_wake: 0,
            last_order: 0,
            clock: Clock::new(start),
            latest: start,
            agenda: Agenda::default(),
            reader: Reader::Nowhere,
            events: VecDeque::new(),
        }
    }

    /// Changes the rules. What has been spent stays spent.
    pub fn set_rules(&mut self, rules: Rules) {
        self.gate.set_policy(rules.policy);
        self.rules = rules;
        for (id, job) in &self.jobs {
            self.waiting.update(id, job, rules.wake_bytes(0));
        }
    }

    /// Sets how the owner reads what a notice leaves out.
    pub fn set_reader(&mut self, reader: Reader) {
        self.reader = reader;
    }

    /// The owner's turn began or ended.
    pub fn set_busy(&mut self, busy: bool) {
        self.gate.set_busy(busy);
    }

    /// A person sent the owner a message, which refills its credits.
    pub fn handle_operator_message(&mut self) {
        self.gate.handle_operator_message();
        self.save(RecordKey::Owner);
    }

    /// The owner has just spent this on a turn.
    pub fn add_cost(&mut self, cost: Cost, now: Instant) {
        self.gate.add_cost(cost, now);
        self.save(RecordKey::Owner);
    }

    /// Says whether a job can have urgent lines. While any can, a share of the daily caps is kept.
    pub fn set_may_be_urgent(&mut self, id: &JobId, may_be_urgent: bool) {
        if may_be_urgent {
            self.may_be_urgent.insert(id.clone());
        } else {
            self.may_be_urgent.remove(id);
        }
        self.gate.set_expects_urgent(!self.may_be_urgent.is_empty());
    }

    /// The next thing for the driver to do. Call it until it returns `None` after every other
    /// call that changes the inbox.
    pub fn poll_event(&mut self) -> Option<InboxEvent> {
        self.events.pop_front()
    }

    /// The inbox at `now`.
    pub fn summary(&self, now: Instant) -> OwnerState {
        let set_aside = self.wakes_at(Stage::SetAside).count();
        OwnerState {
            busy: self.gate.is_busy(),
            credits: self.gate.credits(now),
            running: self.running.len(),
            held: self.waiting.notices(),
            unacknowledged: self.outstanding.len() - set_aside,
            set_aside,
            failures: self.gate.backoff.failures(),
            cost_today: self.gate.cost_today(now),
            has_room_for_urgent: !self.gate.check_budget(now, Need::Urgent).is_capped(),
            verdict: if self.waits_only_to_remind(now) { None } else { self.verdict(now) },
        }
    }

    /// Whether this job, or any, has not ended.
    pub fn is_running(&self, job: Option<&JobId>) -> bool {
        job.map_or(!self.running.is_empty(), |job| self.running.contains(job))
    }

    /// Whether the owner has yet to acknowledge anything of this job.
    pub fn is_owed(&self, job: &JobId) -> bool {
        self.owed(job).next().is_some()
    }

    fn wakes_at(&self, stage: Stage) -> impl Iterator<Item = WakeId> {
        self.outstanding
            .iter()
            .filter(move |(_, wake)| wake.tries.stage == stage)
            .map(|(&id, _)| id)
    }

    /// What a job holds, and what it has in wakes.
    fn owed(&self, id: &JobId) -> impl Iterator<Item = &HeldNotice> {
        let shares = self.outstanding.values().flat_map(|wake| &wake.shares);
        let in_wakes = shares.filter(move |share| share.job == *id).map(|share| &share.held);
        self.jobs.get(id).into_iter().flat_map(|job| job.held()).chain(in_wakes)
    }

    pub(crate) fn save(&mut self, key: RecordKey) {
        self.events.push_back(InboxEvent::Save(key));
    }

    /// After any change to a job: lets go of lines that nothing needs, pauses or resumes its
    /// source, and says how far it has been delivered and what is to be saved.
    pub(crate) fn review(&mut self, id: &JobId) {
        let undelivered = self.owed(id).filter_map(|held| held.lines.first_line()).min();
        let mut needed = Spans::default();
        for held in self.owed(id).filter(|held| held.is_queued()) {
            needed.insert_all(&held.lines);
        }
        let is_owed = self.is_owed(id);
        let Some(job) = self.jobs.get_mut(id) else { return };
        self.waiting.update(id, job, self.rules.wake_bytes(0));

        let oldest_unread = job.state.backlog.start;
        job.state.backlog.trim(&job.log, job.first_queued_line());
        job.is_state_unsaved |= job.state.backlog.start != oldest_unread;
        needed.insert_all(&job.state.backlog.unshown);
        job.log.release(job.state.backlog.start, &needed);

        // Resuming at half the limit keeps a source from flapping.
        let limit = self.rules.max_queue_bytes / if job.is_paused { 2 } else { 1 };
        let is_full = !job.state.has_ended && job.log.stored_bytes(&needed) > limit;
        if is_full != job.is_paused {
            job.is_paused = is_full;
            self.events.push_back(InboxEvent::SetPaused(id.clone(), is_full));
        }

        let up_to = undelivered.unwrap_or(job.state.next_line);
        if job.delivered.replace(up_to) != Some(up_to) {
            self.events.push_back(InboxEvent::Delivered { job: id.clone(), up_to });
        }
        if job.state.has_ended && !is_owed && !job.is_finished {
            job.is_finished = true;
            self.events.push_back(InboxEvent::Finished(id.clone()));
        }
        self.events.extend(RecordKey::take_unsaved(id, job).map(InboxEvent::Save));
    }
}
