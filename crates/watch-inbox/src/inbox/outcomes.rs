//! What becomes of a wake: it is acknowledged, retried, set aside, held again or dropped.

use std::time::Instant;

use super::OwnerInbox;
use crate::outstanding::Outstanding;
use crate::retry::{Retry, Stage};
use crate::{InboxEvent, RecordKey, WakeId};

const MAX_SET_ASIDE: usize = 32;

/// How a wake went. If it is held again or dropped, a turn that it started is over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// The owner has dealt with it, so it is forgotten.
    Acknowledged,
    /// Its turn failed.
    Failed,
    /// Its turn ended without dealing with it, and another would end the same way. It is set aside
    /// until an operator asks for it.
    Unhandled,
    /// The owner did not get it: what it held is held again, and its credit is returned.
    NotReceived,
    /// The owner may not have got it: what it held is held again, marked as redelivered.
    MaybeReceived,
    /// It was judged not worth a turn before the owner got it. It is forgotten, and its credit is
    /// returned.
    Dropped,
}

impl OwnerInbox {
    /// Takes how a wake went. For one that failed, it says when that is sent again.
    pub fn handle_outcome(&mut self, id: WakeId, outcome: Outcome, now: Instant) -> Option<Retry> {
        tracing::debug!(wake = %id, ?outcome);
        let wake = self.outstanding.get(&id);
        let (starts_turn, is_paid) = wake.map_or((false, false), |it| (it.starts_turn, it.is_paid));
        match outcome {
            Outcome::Failed => return Some(self.fail(id, now)),
            Outcome::Unhandled => {
                self.set_aside(id);
                return Some(Retry::WhenAsked);
            }
            Outcome::Acknowledged => self.acknowledge(id),
            Outcome::NotReceived => self.give_back(id, false),
            Outcome::MaybeReceived => self.give_back(id, true),
            Outcome::Dropped => self.drop_wake(id),
        }
        if starts_turn && outcome != Outcome::Acknowledged {
            self.gate.set_busy(false);
        }
        if is_paid && matches!(outcome, Outcome::NotReceived | Outcome::Dropped) {
            self.gate.refund(now);
            self.save(RecordKey::Owner);
        }
        None
    }

    /// Ends any backoff and takes up the wakes that were set aside. Returns how many wakes will be
    /// sent again.
    pub fn retry(&mut self) -> usize {
        for (&id, wake) in &mut self.outstanding {
            if wake.tries.take_up() {
                self.events.push_back(InboxEvent::Save(RecordKey::Wake(id)));
            }
        }
        self.gate.backoff.reset();
        self.save(RecordKey::Owner);
        let failed: Vec<_> = self.wakes_at(Stage::Failed).collect();
        for &id in &failed {
            if self.outstanding[&id].is_merged {
                self.give_back(id, true);
            }
        }
        failed.len()
    }

    /// A prompt has worked, which shows that the owner is alive, so wakes that fail may themselves
    /// be at fault.
    pub fn note_success(&mut self) {
        if self.gate.backoff.failures() > 0 {
            self.save(RecordKey::Owner);
        }
        self.gate.backoff.reset();
        for (&id, wake) in &mut self.outstanding {
            if wake.tries.note_other_success() {
                self.events.push_back(InboxEvent::Save(RecordKey::Wake(id)));
            }
        }
    }

    fn take_outstanding(&mut self, id: WakeId) -> Option<Outstanding> {
        let wake = self.outstanding.remove(&id)?;
        self.save(RecordKey::Wake(id));
        Some(wake)
    }

    fn acknowledge(&mut self, id: WakeId) {
        let Some(wake) = self.take_outstanding(id) else { return };
        self.note_success();
        for share in wake.shares {
            self.release_shown(&share);
            // Counted here, since a wake may be sent often but is acknowledged once.
            if share.folded + share.left_out > 0 {
                self.events.push_back(InboxEvent::Abridged {
                    job: share.job.clone(),
                    folded: share.folded,
                    left_out: share.left_out,
                });
            }
            self.review(&share.job);
        }
    }

    fn drop_wake(&mut self, id: WakeId) {
        let Some(wake) = self.take_outstanding(id) else { return };
        for share in wake.shares {
            if let Some(job) = self.jobs.get_mut(&share.job) {
                job.last_shown.forget();
            }
            self.release_shown(&share);
            self.review(&share.job);
        }
    }

    /// Past the limit it joins the newest that waits, so that all stays bounded and nothing is lost.
    fn set_aside(&mut self, id: WakeId) {
        let Some(mut wake) = self.take_outstanding(id) else { return };
        self.note_success();
        wake.mark_redelivered();
        wake.tries.stage = Stage::SetAside;
        let last_place = self.wakes_at(Stage::SetAside).nth(MAX_SET_ASIDE - 1);
        match last_place.and_then(|last| Some((last, self.outstanding.get_mut(&last)?))) {
            Some((last, earlier)) => {
                earlier.merge(wake);
                self.save(RecordKey::Wake(last));
            }
            None => _ = self.outstanding.insert(id, wake),
        }
    }

    fn fail(&mut self, id: WakeId, now: Instant) -> Retry {
        let has_room = self.wakes_at(Stage::SetAside).count() < MAX_SET_ASIDE;
        let another_has_failed = self.wakes_at(Stage::Failed).any(|other| other != id);
        if let Some(wake) = self.outstanding.get_mut(&id) {
            wake.mark_redelivered();
            wake.tries.fail(has_room);
            self.events.push_back(InboxEvent::Save(RecordKey::Wake(id)));
            if wake.tries.stage == Stage::SetAside {
                return Retry::WhenAsked;
            }
        }
        // No turn begins in a backoff, so this wake was in the turn that has just been counted.
        let wait = self.gate.backoff.remaining(now);
        if another_has_failed && !wait.is_zero() {
            return Retry::After(wait);
        }
        self.save(RecordKey::Owner);
        Retry::After(self.gate.backoff.fail(now))
    }

    /// Holds a wake's notices again, merged with those that came since.
    pub(super) fn give_back(&mut self, id: WakeId, is_maybe_seen: bool) {
        let Some(mut wake) = self.take_outstanding(id) else { return };
        if is_maybe_seen {
            wake.mark_redelivered();
        }
        for share in wake.shares {
            if let Some(job) = self.jobs.get_mut(&share.job) {
                job.last_shown.forget();
                job.hold(share.held);
            }
            self.review(&share.job);
        }
    }
}
