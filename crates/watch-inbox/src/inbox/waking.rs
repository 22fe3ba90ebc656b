//! Whether a wake may go now, and which.

use std::time::Instant;

use watch_budget::{GateVerdict, Need};

use super::OwnerInbox;
use super::waiting::NEEDS;
use crate::job::InboxJob;
use crate::retry::Stage;
use crate::{JobId, RecordKey, Wake, WakeId};

/// Every so many failures in a row, another wake is tried, to tell a bad wake from a dead agent.
const PROBE_EVERY: u32 = 3;
/// No new wake is made as a probe while this many have failed.
const MAX_FAILING: usize = 8;

/// How an owner takes a wake. Where a job is named, the wake has only that job's notices.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Take<'a> {
    /// To start a turn, once the owner is idle and the budget allows it. The owner is then busy
    /// until it is said to be idle.
    Turn,
    /// As `Turn`, but a busy owner gets notices too, at no credit, while it has less than a wake's
    /// worth unread.
    TurnOrMidTurn,
    /// For an owner that waits within its turn. This spends a credit, since a cap that waiting
    /// could pass would be no cap.
    WithinTurn(Option<&'a str>),
    /// Whatever the budget, for an owner that is awake and asks. Wakes that wait for another try
    /// are merged in.
    Free(Option<&'a str>),
    /// The final lines of a job whose end [the host announces](crate::Announcer::Host). No other
    /// wake takes them, unless this one is given back.
    Unannounced(&'a str),
}

/// What should go next.
#[derive(Debug, Clone, Copy)]
enum Next {
    New(Need),
    Again(WakeId),
}

impl OwnerInbox {
    /// A wake, if there is something to say and `how` allows it now.
    pub fn poll_wake(&mut self, how: Take, now: Instant) -> Option<Wake> {
        match how {
            Take::TurnOrMidTurn if self.gate.is_busy() => {
                let unread: usize = self.outstanding.values().map(|wake| wake.bytes).sum();
                if unread >= self.rules.wake_bytes(0) {
                    return None;
                }
                Some(Wake { mid_turn: true, ..self.poll_wake(Take::Free(None), now)? })
            }
            Take::Turn | Take::TurnOrMidTurn => {
                let next = self.next(now)?;
                self.pay(self.need_of(next), now)?;
                let wake = match next {
                    Next::Again(id) => self.send(id, now),
                    Next::New(_) => self.load_paid(None, now),
                }?;
                self.outstanding.get_mut(&wake.id)?.starts_turn = true;
                Some(wake)
            }
            Take::WithinTurn(job) => {
                let job = job.map(JobId::from);
                let need = self.need(job.as_ref(), now)?;
                let was_busy = self.gate.is_busy();
                self.gate.set_busy(false);
                let paid = self.pay(need, now);
                self.gate.set_busy(was_busy);
                paid?;
                self.load_paid(job.as_ref(), now)
            }
            Take::Free(job) => {
                for failed in self.wakes_at(Stage::Failed).collect::<Vec<_>>() {
                    self.give_back(failed, true);
                }
                self.load(job.map(JobId::from).as_ref(), now)
            }
            Take::Unannounced(job) if self.jobs.get(job)?.is_reserved => {
                self.load(Some(&job.into()), now)
            }
            Take::Unannounced(_) => None,
        }
    }

    /// When [`poll_wake`](Self::poll_wake) is worth calling again, if time is all that it takes.
    pub fn poll_timeout(&self, how: Take, now: Instant) -> Option<Instant> {
        let (verdict, job) = match how {
            Take::WithinTurn(job) => {
                let job = job.map(JobId::from);
                let need = self.need(job.as_ref(), now);
                (need.map(|need| self.gate.check_budget(now, need)), job)
            }
            _ => (self.verdict(now), None),
        };
        let credit = verdict.and_then(GateVerdict::deadline);
        credit.into_iter().chain(self.next_due(job.as_ref(), now)).min()
    }

    /// Whether a wake of this job, or of any, would have anything to say.
    pub fn holds(&self, job: Option<&JobId>, now: Instant) -> bool {
        self.need(job, now).is_some()
    }

    /// Why what waits cannot go now, or `Open`. `None` if nothing waits.
    pub(super) fn verdict(&self, now: Instant) -> Option<GateVerdict> {
        self.next(now).map(|next| self.gate.check(now, self.need_of(next)))
    }

    /// A reminder that must wait is no trouble: it stops short of the budget's end on purpose.
    pub(super) fn waits_only_to_remind(&self, now: Instant) -> bool {
        matches!(self.next(now), Some(Next::New(Need::Reminder)))
    }

    /// The jobs with something that a wake of the job `only`, or of all, may take.
    pub(super) fn eligible(
        &self,
        only: Option<&JobId>,
    ) -> impl Iterator<Item = (&JobId, &InboxJob)> {
        let waiting = self.waiting.jobs().filter_map(|id| Some((id, &**self.jobs.get(id)?)));
        waiting.filter(move |(id, job)| job.may_speak(id, only))
    }

    /// What a new wake would ask of the budget. `None` if it would be empty.
    pub(super) fn need(&self, only: Option<&JobId>, now: Instant) -> Option<Need> {
        let may_go = |id: &JobId| {
            let job = self.jobs.get(id);
            job.is_some_and(|job| job.may_speak(id, only) && !self.is_gathering(job, now))
        };
        let held = self.waiting.needs(only).find(|(_, id)| may_go(id)).map(|(need, _)| need);
        let needs = [held, self.due_need(only, now)];
        NEEDS.into_iter().find(|&need| needs.contains(&Some(need)))
    }

    fn need_of(&self, next: Next) -> Need {
        match next {
            Next::New(need) => need,
            Next::Again(id) if self.outstanding[&id].is_urgent() => Need::UrgentRetry,
            Next::Again(_) => Need::Retry,
        }
    }

    /// What may still use a daily cap goes before what that cap holds back.
    fn next(&self, now: Instant) -> Option<Next> {
        let new = self.need(None, now);
        let failed: Vec<_> = self.wakes_at(Stage::Failed).collect();
        let next = self.next_in_order(new, &failed, now)?;
        let others = failed.iter().map(|&id| Next::Again(id)).chain(new.map(Next::New));
        let is_allowed =
            |next: &Next| !self.gate.check_budget(now, self.need_of(*next)).is_capped();
        Some(std::iter::once(next).chain(others).find(is_allowed).unwrap_or(next))
    }

    /// A failed wake goes before a new one, except as a probe.
    fn next_in_order(&self, new: Option<Need>, failed: &[WakeId], now: Instant) -> Option<Next> {
        let Some(&oldest) = failed.first() else { return new.map(Next::New) };
        let failures = self.gate.backoff.failures();
        let is_probe_due =
            failures >= PROBE_EVERY && (failures.is_multiple_of(PROBE_EVERY) || failed.len() == 1);
        if !is_probe_due {
            return Some(Next::Again(oldest));
        }
        if let Some(need) = new
            && failed.len() < MAX_FAILING
            && !matches!(self.gate.check(now, need), GateVerdict::NoCredit(_))
        {
            return Some(Next::New(need));
        }
        Some(Next::Again(failed[(failures / PROBE_EVERY) as usize % failed.len()]))
    }

    /// Spends what a wake needs and makes the owner busy. `None` if the gate is shut.
    fn pay(&mut self, need: Need, now: Instant) -> Option<()> {
        match self.gate.try_wake(now, need) {
            GateVerdict::Open => {
                tracing::debug!(?need, credits = self.gate.credits(now), "paid for a wake");
                self.save(RecordKey::Owner);
                return Some(());
            }
            GateVerdict::NoCredit(_) | GateVerdict::DailyCap(_) | GateVerdict::CostCap(_) => {
                self.mark_waiting_for_credit()
            }
            _ => {}
        }
        None
    }

    fn mark_waiting_for_credit(&mut self) {
        for id in &self.waiting.take_unmarked() {
            if let Some(job) = self.jobs.get_mut(id) {
                job.mark_waiting_for_credit();
                self.events.extend(RecordKey::take_unsaved(id, job).map(crate::InboxEvent::Save));
            }
        }
    }

    fn load_paid(&mut self, only: Option<&JobId>, now: Instant) -> Option<Wake> {
        let wake = self.load(only, now)?;
        self.outstanding.get_mut(&wake.id)?.is_paid = true;
        Some(wake)
    }
}
