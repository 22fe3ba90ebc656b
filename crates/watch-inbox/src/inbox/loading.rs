//! What goes into a wake.

use std::cmp::Reverse;
use std::time::Instant;

use super::OwnerInbox;
use crate::held::{HeldContent, HeldNotice};
use crate::job::InboxJob;
use crate::outstanding::{Outstanding, Share};
use crate::retry::Stage;
use crate::wake::{PartDraft, RoomClaim, compose, room_for_parts};
use crate::{JobId, RecordKey, Wake, WakeId};

/// The room in a wake that is being loaded.
struct WakeRoom {
    /// What the floors of its shares have left.
    left: usize,
    /// What those shares could use beyond their floors.
    wanted: usize,
    is_empty: bool,
}

impl OwnerInbox {
    /// Makes a wake of as much as fits of what is held, for the job `only` or for all, and
    /// [sends](Self::send) it.
    pub(super) fn load(&mut self, only: Option<&JobId>, now: Instant) -> Option<Wake> {
        self.hold_what_is_due(only, now);
        let held = self.eligible(only).flat_map(|(_, job)| job.held());
        let mut room = WakeRoom { left: room_for_parts(self.cap(held)), wanted: 0, is_empty: true };
        let mut shares = Vec::new();
        let candidates = self.in_loading_order(only);
        for id in &candidates {
            let Some(job) = self.jobs.get_mut(id) else { continue };
            match take_share(id, job, &mut room) {
                Some(held) => {
                    job.passed_over = 0;
                    job.is_reserved = false;
                    shares.push(Share::new(id.clone(), held));
                }
                None => job.passed_over += 1,
            }
        }
        if shares.is_empty() {
            return None;
        }
        shares.sort_by_key(|share| (!share.held.is_urgent(), share.held.order));
        self.last_wake += 1;
        let wake = self.last_wake;
        self.outstanding.insert(wake, Outstanding { shares, ..Outstanding::default() });
        self.save(RecordKey::Owner);
        for id in &candidates {
            self.review(id);
        }
        self.send(wake, now)
    }

    /// Urgent jobs go first, then those that have ended, since the reserve may have paid for them.
    /// Then come those that have been passed over most, and then the oldest.
    fn in_loading_order(&self, only: Option<&JobId>) -> Vec<JobId> {
        let wake_bytes = self.rules.wake_bytes(0);
        let mut jobs: Vec<_> = self.eligible(only).collect();
        jobs.sort_by_cached_key(|(_, job)| {
            let is_urgent = job.held().iter().any(HeldNotice::is_urgent);
            let ends = job.held().iter().any(|held| held.reaches_end(&job.log, wake_bytes));
            let oldest = job.held().first().map(|held| held.order);
            (!is_urgent, !ends, Reverse(job.passed_over), oldest)
        });
        // A queue would take any room that it is offered, so it comes last unless it leads.
        if let Some(followers) = jobs.get_mut(1..) {
            followers.sort_by_key(|(_, job)| job.first_queued_line().is_some());
        }
        jobs.into_iter().map(|(id, _)| id.clone()).collect()
    }

    pub(super) fn cap<'a>(&self, held: impl Iterator<Item = &'a HeldNotice>) -> usize {
        let largest = held.filter_map(|held| held.folded()?.max_bytes()).max();
        self.rules.wake_bytes(largest.unwrap_or(0))
    }

    /// Puts an outstanding wake into words, and notes that the owner has it.
    pub(super) fn send(&mut self, id: WakeId, now: Instant) -> Option<Wake> {
        let outstanding = self.outstanding.get(&id)?;
        let mut drafts = Vec::new();
        for Share { job: job_id, held, .. } in &outstanding.shares {
            let job = self.jobs.get(job_id)?;
            let heading = job.heading(job_id).with_advice(&self.reader.advice(job_id.as_str()));
            drafts.push(PartDraft {
                job: &job.info,
                held,
                heading,
                notice: held.notice(&job.log),
                shown: &job.last_shown.text,
            });
        }
        let cap = self.cap(outstanding.shares.iter().map(|share| &share.held));
        let wake = compose(id, drafts, cap, outstanding.tries.failures, self.latest.at(now).wall);

        let outstanding = self.outstanding.get_mut(&id)?;
        outstanding.tries.stage = Stage::Sent;
        outstanding.bytes = wake.text.len();
        outstanding.is_paid = false;
        outstanding.starts_turn = false;
        for (share, part) in outstanding.shares.iter_mut().zip(&wake.parts) {
            if let Some((_, rendered)) = &part.notice {
                share.folded = rendered.folded;
                share.left_out = rendered.left_out;
                if let Some(job) =
                    self.jobs.get_mut(&share.job).filter(|_| part.settlement.is_none())
                {
                    job.last_shown.add(&rendered.text);
                }
            }
        }
        self.save(RecordKey::Wake(id));
        self.learn(&wake, now);
        tracing::debug!(wake = %id, bytes = wake.text.len(), wake.repeated, "sent");
        Some(wake)
    }
}

/// Takes what fits in `room` of a job's notices. The first job in a wake always fits.
fn take_share(id: &JobId, job: &mut InboxJob, room: &mut WakeRoom) -> Option<HeldNotice> {
    job.merge_held();
    let index = job.held().iter().position(HeldNotice::is_urgent).unwrap_or(0);
    let held = job.held().get(index)?;
    let heading = job.heading(id);
    let ending = RoomClaim::of_ending(held.ending.as_ref(), id.as_str());

    let HeldContent::Queued(queue) = &held.content else {
        let claim = RoomClaim::of_notice(held.folded(), &heading).plus(ending);
        if !room.is_empty && claim.floor > room.left {
            return None;
        }
        room.take(claim);
        return Some(job.take_held(index));
    };

    let spare = room.left.saturating_sub(room.wanted);
    let front =
        queue.front(&held.lines, &job.log, &heading, spare.saturating_sub(1), room.is_empty);
    if front.is_empty() {
        return None;
    }
    let mut rest = job.take_held(index);
    let mut share = rest.split_off(front);
    let mut claim = RoomClaim::of_notice(share.notice(&job.log).as_ref(), &heading);
    if rest.lines.is_empty() && claim.plus(ending).floor <= spare {
        share.ending = rest.ending.take();
        claim = claim.plus(ending);
    }
    job.hold(rest);
    room.take(claim);
    Some(share)
}

impl WakeRoom {
    fn take(&mut self, claim: RoomClaim) {
        self.left = self.left.saturating_sub(claim.floor);
        self.wanted += claim.want - claim.floor;
        self.is_empty = false;
    }
}
