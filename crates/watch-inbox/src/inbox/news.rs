//! Where the [memory](crate::memory) meets the inbox: what is held, and what joins a wake.

use std::collections::BTreeSet;
use std::time::{Duration, Instant, SystemTime};

use watch_budget::Need;
use watch_core::Notice;

use super::OwnerInbox;
use crate::held::{HeldContent, HeldNotice};
use crate::memory::{CountsRoom, Occasion, Stamp};
use crate::{JobId, Mute, MuteAuthor, Muted, NewsRules, Remembered, Wake};

/// How many counts that are not due may ride along on one wake.
const MAX_RIDERS: usize = 5;
/// What a job's header and remarks may take in a wake that it joins.
const JOINING_BYTES: usize = 512;

impl OwnerInbox {
    /// Says which of an open job's lines are worth a wake. Its source is listened to from `now`.
    pub fn set_news_rules(&mut self, id: &JobId, rules: NewsRules, now: Instant) {
        if let Some(job) = self.jobs.get_mut(id)
            && (rules != NewsRules::default() || job.memory.unless_blank().is_some())
        {
            job.memory.listen(rules, self.clock.stamp(now));
        }
        self.review_memory(id);
    }

    /// Whether a report with `notice` would wake for any of its lines.
    pub fn is_news(&self, id: &JobId, notice: &Notice, now: Instant) -> bool {
        let now = self.clock.stamp(now);
        match self.jobs.get(id).filter(|job| job.memory.may_spare(now)) {
            Some(job) => job.memory.clone().sift(notice.clone(), now).count() > 0,
            None => true,
        }
    }

    /// Counts a folded job's `muted` lines instead of waking for them, also those that it holds.
    /// [`Hub::mute`](crate::Hub::mute) bounds the mutes' number and length.
    pub fn mute(&mut self, id: &JobId, muted: &Muted, duration: Duration, now: Instant) {
        let now = self.clock.stamp(now);
        let Some(job) = self.jobs.get_mut(id) else { return };
        job.memory.mute(muted, duration, now);
        let mut memory = std::mem::take(&mut job.memory);
        job.revise_held(|held, _| {
            held.sift(|mut notice| {
                memory.sift_muted(&mut notice, now);
                notice
            });
        });
        job.memory = memory;
        self.review_memory(id);
    }

    /// Ends a job's mutes, and says how many there were.
    pub fn unmute(&mut self, id: &JobId, by: MuteAuthor, now: Instant) -> usize {
        let now = self.clock.stamp(now);
        let ended = self.jobs.get_mut(id).map_or(0, |job| job.memory.unmute(by, now));
        self.review_memory(id);
        ended
    }

    /// A job's mutes that have not ended.
    pub fn mutes(&self, id: &JobId, now: Instant) -> Vec<Mute> {
        let now = self.clock.stamp(now);
        let mutes = self.jobs.get(id).into_iter().flat_map(|job| job.memory.mutes(now));
        mutes.map(|mute| mute.as_of(now)).collect()
    }

    /// How many of a job's heard lines were counted instead of waking.
    pub fn spared(&self, id: &JobId) -> u64 {
        self.jobs.get(id).map_or(0, |job| job.memory.summary.spared)
    }

    /// Whether a job has no cooldown, and one would have spared most of its wakes.
    pub fn is_repetitive(&self, id: &JobId) -> bool {
        self.jobs.get(id).is_some_and(|job| job.memory.is_repetitive())
    }

    /// What the owner has been told of a job, for a later job to [go on from](Self::remember).
    /// `None` while the owner [is owed](Self::is_owed) anything, which it may never get.
    pub fn remembered(&self, id: &JobId) -> Option<Remembered> {
        self.jobs.get(id).filter(|_| !self.is_owed(id)).map(|job| job.memory.export())
    }

    /// Gives a job that has just been opened the memory of an earlier one.
    pub fn remember(&mut self, id: &JobId, remembered: Remembered) {
        if let Some(job) = self.jobs.get_mut(id) {
            job.memory.import(remembered);
        }
        self.review_memory(id);
    }

    /// When, after `now`, time alone gives a wake of this job, or of any, something to say.
    pub fn next_due(&self, only: Option<&JobId>, now: Instant) -> Option<Instant> {
        let now = self.clock.stamp(now);
        let next = [&self.agenda.stops, &self.agenda.reminders, &self.agenda.gatherings].map(
            |deadlines| deadlines.iter().find(|&(at, id)| at > now && self.may_speak(id, only)),
        );
        self.clock.instant(next.into_iter().flatten().min()?.0)
    }

    /// Keeps only the news of what a job has just reported. A job that ends tells its counts.
    pub(super) fn sift(&mut self, id: &JobId, held: &mut HeldNotice, now: Instant) {
        self.clock.follow(crate::Moment::new(now, held.time));
        let now = self.clock.stamp(now);
        let Some(job) = self.jobs.get_mut(id) else { return };
        // Such a notice stands in for the settlement's last lines, which nothing holds back.
        if held.ending.is_some() && held.folded().is_some_and(Notice::has_reason) {
            job.memory.unmute(MuteAuthor::Operator, now);
            job.memory.lift_threshold();
        }
        if held.ending.as_ref().is_some_and(|ending| ending.settlement.is_until_matched()) {
            job.memory.lift_threshold();
        }
        held.sift(|notice| job.memory.sift(notice, now));
        if held.ending.is_some() && !held.is_queued() {
            job.memory.stop_gathering();
            let news = held.folded().cloned();
            let mut room = CountsRoom { riders: usize::MAX, bytes: usize::MAX };
            if let Some(notice) = job.memory.with_counts(news, Occasion::Settlement, &mut room, now)
            {
                held.set_notice(notice);
            }
        }
    }

    /// What a wake would ask of the budget for what is due at `now`.
    pub(super) fn due_need(&self, only: Option<&JobId>, now: Instant) -> Option<Need> {
        let now = self.clock.stamp(now);
        if self.agenda.stops.due(now).any(|id| self.may_speak(id, only)) {
            return Some(Need::Ordinary);
        }
        let mut reminders = self.agenda.reminders.due(now);
        reminders.any(|id| self.may_speak(id, only)).then_some(Need::Reminder)
    }

    /// Holds what is due, and the counts that can ride along, for the wake that is about to be
    /// loaded. That is left so late because until then it may still change: what had stopped may
    /// be back.
    pub(super) fn hold_what_is_due(&mut self, only: Option<&JobId>, now: Instant) {
        let Some(need) = self.need(only, now) else { return };
        let now = self.clock.stamp(now);
        let has_reminder = self.agenda.reminders.due(now).any(|id| self.may_speak(id, only));
        let occasion = if has_reminder { Occasion::Reminder } else { Occasion::News };
        let stopped: Vec<_> = self.agenda.stops.due(now).cloned().collect();
        for id in stopped {
            if self.may_speak(&id, only) {
                self.hold_stopped(&id, now);
            }
        }

        let held = || self.eligible(only).flat_map(|(_, job)| job.held());
        let taken = held().map(|held| JOINING_BYTES + held.folded().map_or(0, Notice::bytes));
        let bytes = self.cap(held()).saturating_sub(taken.sum());
        let mut room = CountsRoom { riders: MAX_RIDERS, bytes };
        let waiting = self.eligible(only).map(|(id, _)| id);
        let owing = self.agenda.reminders.due(now).chain(self.agenda.counts.due(now));
        let mut seen = BTreeSet::new();
        let joining: Vec<_> = waiting
            .chain(owing.filter(|id| self.may_speak(id, only)))
            .filter(|id| seen.insert(*id))
            .cloned()
            .collect();
        for (index, id) in joining.iter().enumerate() {
            let is_needed = index == 0 && need == Need::Reminder;
            if is_needed || room.bytes > 0 || self.waiting.contains(id) {
                self.hold_counts(id, occasion, &mut room, now);
            }
        }
    }

    fn hold_stopped(&mut self, id: &JobId, now: Stamp) {
        let Some(job) = self.jobs.get_mut(id) else { return };
        if let Some(notice) = job.memory.poll_stopped(now) {
            self.last_order += 1;
            job.hold(made_at(now, self.last_order, notice));
        }
        self.review_memory(id);
    }

    fn hold_counts(&mut self, id: &JobId, occasion: Occasion, room: &mut CountsRoom, now: Stamp) {
        let Some(job) = self.jobs.get_mut(id) else { return };
        if !job.memory.has_counts() || job.held().iter().any(HeldNotice::is_queued) {
            return;
        }
        job.merge_held();
        let news = job.held().first().and_then(HeldNotice::folded).cloned();
        let bytes_before = news.as_ref().map(Notice::bytes);
        if let Some(notice) = job.memory.with_counts(news, occasion, room, now) {
            let added = match bytes_before {
                Some(before) => notice.bytes().saturating_sub(before),
                None => notice.bytes() + JOINING_BYTES,
            };
            room.bytes = room.bytes.saturating_sub(added);
            if job.held().is_empty() {
                self.last_order += 1;
                let mut held = made_at(now, self.last_order, notice);
                held.marks.is_only_counts = true;
                job.hold(held);
            } else {
                let mut held = job.take_held(0);
                held.set_notice(notice);
                job.hold(held);
            }
        }
        self.review_memory(id);
    }

    /// The owner knows what `wake` shows.
    pub(super) fn learn(&mut self, wake: &Wake, now: Instant) {
        let now = self.clock.stamp(now);
        for part in &wake.parts {
            let id = JobId::from(part.job.id.as_str());
            let (Some(job), Some((notice, rendered))) = (self.jobs.get_mut(&id), &part.notice)
            else {
                continue;
            };
            job.memory.handle_shown(notice, rendered, now);
            if !wake.repeated && job.memory.has_become_repetitive(notice, rendered) {
                self.events.push_back(crate::InboxEvent::Repetitive(id.clone()));
            }
            self.review_memory(&id);
        }
    }

    /// After any change to a job's memory.
    pub(super) fn review_memory(&mut self, id: &JobId) {
        let job = self.jobs.get(id).filter(|job| !job.state.has_ended);
        self.agenda.update(id, job.map(|job| &*job.memory));
        self.review(id);
    }

    fn may_speak(&self, id: &JobId, only: Option<&JobId>) -> bool {
        self.jobs.get(id).is_some_and(|job| job.may_speak(id, only))
    }
}

pub(super) fn made_at(now: Stamp, order: u64, notice: Notice) -> HeldNotice {
    let mut held = HeldNotice::new(order, SystemTime::from(now));
    held.set_notice(notice);
    held
}

impl HeldNotice {
    /// Passes its folded notice, if it has one, through `sift`.
    fn sift(&mut self, sift: impl FnOnce(Notice) -> Notice) {
        match std::mem::take(&mut self.content) {
            HeldContent::Folded(notice) => {
                let heard = notice.count();
                let news = sift(notice);
                self.marks.is_sifted |= news.count() != heard;
                if news.is_empty() {
                    self.discard_lines();
                } else {
                    self.content = HeldContent::Folded(news);
                }
            }
            other => self.content = other,
        }
    }

    fn set_notice(&mut self, notice: Notice) {
        self.marks.is_sifted |= self.folded().map(Notice::count) != Some(notice.count());
        self.content = HeldContent::Folded(notice);
    }
}
