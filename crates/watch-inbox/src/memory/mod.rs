//! What one job's owner has been told, so that it is woken only for news.
//!
//! A notice passes the stages in a row, and each takes out and counts what is not worth a wake:
//!
//! ```text
//! notice ─▶ mute ─▶ threshold ─▶ cooldown ─▶ held for a wake
//!                                   ▲              │
//!                                  told ◀─ shown ──┘
//! ```
//!
//! The counts come back as reminders, or ride along on a wake that is going anyway. `resolved`
//! reads the same state to say when something is over.
//!
//! Under `auto`, `service` adds what is not normal by the log's `baseline`, and groups it into
//! `incidents`.

mod agenda;
mod baseline;
mod cooldown;
mod incidents;
mod late_cooldown;
mod lazy;
mod level;
mod mute;
mod muting;
mod outlines;
mod pace;
mod past;
mod presence;
mod resolved;
mod rhythm;
mod rules;
mod sameness;
mod saved;
mod service;
mod stamp;
mod surge;
mod threshold;
mod told;
mod told_kind;
mod why;

use std::collections::BTreeSet;

use watch_core::{Notice, Rendered, Withheld};

use crate::MuteAuthor;
pub(crate) use agenda::Agenda;
pub(crate) use baseline::Baseline;
pub(crate) use cooldown::{CountsRoom, Occasion};
pub(crate) use lazy::LazyMemory;
pub(crate) use mute::LONGEST_MODEL_MUTE;
pub use mute::{LONGEST_MUTE, MAX_MUTES, Mute, Muted};
use outlines::Outlines;
pub use rules::{Auto, NewsRules, Rate, RateError};
use sameness::Sameness;
use saved::MemorySummary;
pub use saved::Remembered;
use service::Gathering;
pub(crate) use stamp::Stamp;
use threshold::RateLevel;
use told::{Sighting, Told};
use told_kind::{Novelty, ToldKind};
pub use why::{Explanation, Knowledge, KnownLine};

/// A notice keeps few remarks, so only so many surges at once get one.
const MAX_SURGE_REMARKS: usize = 2;

#[derive(Debug, Clone, Default)]
pub(crate) struct Memory {
    rules: NewsRules,
    /// Nothing is known to have been absent before this.
    listening_since: Stamp,
    pub(crate) summary: MemorySummary,
    is_summary_changed: bool,
    told: Told,
    sameness: Sameness,
    /// When the first and the last line came that no wake has had yet.
    passed: Option<(Stamp, Stamp)>,
    baseline: Box<Baseline>,
    baseline_saved_at: Stamp,
    is_baseline_unsaved: bool,
    gathering: Option<Gathering>,
    /// What the latest run of a repeated command has printed, once one has.
    present: Option<BTreeSet<u64>>,
}

impl Memory {
    pub(crate) fn listen(&mut self, rules: NewsRules, now: Stamp) {
        self.rules = rules;
        self.listening_since = now;
        self.baseline.listening_since = now;
        self.stop_gathering();
        self.take_earned_cooldown();
    }

    pub(crate) fn lift_threshold(&mut self) {
        self.rules.threshold = None;
    }

    /// Whether it may keep lines from waking at `now`.
    pub(crate) fn may_spare(&self, now: Stamp) -> bool {
        self.rules.cooldown.is_some()
            || self.rules.threshold.is_some()
            || self.mutes(now).next().is_some()
    }

    /// Counts what is not worth a wake, and returns the rest. Only a mute holds a remark back.
    pub(crate) fn sift(&mut self, mut notice: Notice, now: Stamp) -> Notice {
        if self.rules == NewsRules::default() && self.summary.mutes.is_empty() {
            return notice;
        }
        let heard = notice.count();
        self.remember_cap(&notice);
        if notice.clears_told() {
            self.told.clear();
        }
        self.sift_muted(&mut notice, now);
        let unmuted = notice.count();
        let level = self.sift_by_rate(&mut notice, now);
        let (source, mut outlines) = (self.source_traits(), Outlines::default());
        let sightings = self.told.hear(&notice, &mut outlines, self.rules, source, now);
        if self.rules.cooldown.is_some() {
            cooldown::sift(&mut self.told, &mut notice, &mut outlines);
            self.gather_for(&notice, now);
            self.tell_surges(sightings, &mut notice, now);
        }
        if notice.count() > 0 {
            self.passed.get_or_insert((now, now)).1 = now;
            self.count_toward_cooldown(&mut notice);
            if let (Some(RateLevel::Reached(lines)), Some(rate)) = (level, self.rules.threshold) {
                notice.add_remark(format!("{lines} line(s) reached the threshold of {rate}"));
            }
        }
        // A threshold that is reached gives back lines that it had kept.
        let spared = (self.summary.spared + heard).saturating_sub(notice.count());
        self.is_summary_changed |= spared != self.summary.spared;
        self.summary.spared = spared;
        tracing::debug!(
            heard,
            muted = heard - unmuted,
            ?level,
            worth_a_wake = notice.count(),
            "sifted"
        );
        notice
    }

    fn tell_surges(&mut self, sightings: Vec<Sighting>, notice: &mut Notice, now: Stamp) {
        let mut surges = 0;
        for sighting in sightings {
            let Some(kind) = self.told.kinds.get_mut(sighting.id) else { continue };
            if kind.is_of_service() {
                self.follow_failure(sighting, notice, now);
            } else if let Some(surge) = sighting.surge {
                cooldown::remind_at_once(kind, notice, now);
                surges += 1;
                if surges <= MAX_SURGE_REMARKS {
                    notice.add_remark(surge.remark());
                }
            }
        }
    }

    /// Takes what the latest run of a repeated command has printed.
    pub(crate) fn handle_present(&mut self, present: BTreeSet<u64>, now: Stamp) {
        presence::review(&mut self.told, self.present.insert(present), now);
    }

    fn remember_cap(&mut self, notice: &Notice) {
        let cap = self.summary.blank.as_ref().map(Notice::max_bytes);
        self.is_summary_changed |= cap != Some(notice.max_bytes());
        self.summary.blank = Some(notice.blank());
    }

    fn sift_by_rate(&mut self, notice: &mut Notice, now: Stamp) -> Option<RateLevel> {
        let rate = self.rules.threshold.filter(|_| notice.count() > 0)?;
        let threshold = &mut self.summary.threshold;
        self.is_summary_changed = true;
        let level = threshold.count(rate, notice.count(), now);
        match level {
            RateLevel::Under => threshold.keep(rate, notice.take_ordinary(), now),
            RateLevel::Reached(_) => *notice = threshold.release(notice.clone()),
            RateLevel::StillOver if self.rules.cooldown.is_some() => {}
            RateLevel::StillOver => threshold.hold_back(notice.take_ordinary().count(), now),
        }
        Some(level)
    }

    /// Learns what a wake shows. A kind that it had no room for stays new.
    pub(crate) fn handle_shown(&mut self, notice: &Notice, rendered: &Rendered, now: Stamp) {
        let NewsRules { cooldown, resolved, .. } = self.rules;
        let heard = self.passed.take().unwrap_or((now, now));
        if cooldown.is_some() || resolved.is_some() {
            let has_varied = |label| self.baseline.kinds.has_varied(label);
            let (rules, source) = (self.rules, self.source_traits());
            for id in self.told.learn((notice, rendered), heard, rules, source, has_varied, now) {
                self.review_new_failure(id, now);
            }
            if let Some(present) = &self.present {
                presence::review(&mut self.told, present, now);
            }
            let before = self.summary.forgotten;
            self.told.trim(&mut self.summary.forgotten);
            self.is_summary_changed |= self.summary.forgotten != before;
        }
    }

    /// Counts a wake. True once: when most of the job's wakes turn out to be repeats.
    pub(crate) fn has_become_repetitive(&mut self, notice: &Notice, rendered: &Rendered) -> bool {
        let NewsRules { cooldown, threshold, .. } = self.rules;
        // A queue's lines are items, however alike.
        let could_cool = cooldown.is_none() && threshold.is_none() && notice.max_bytes().is_some();
        if !could_cool || self.summary.is_repetitive || !self.sameness.count(notice, rendered) {
            return false;
        }
        self.sameness = Sameness::default();
        self.summary.is_repetitive = true;
        self.is_summary_changed = true;
        true
    }

    /// The owner has read every line, so it needs no count of them.
    pub(crate) fn handle_all_read(&mut self) {
        self.told.update(|kind| kind.spared.is_some(), |kind| kind.spared = None);
        self.is_summary_changed |= !self.summary.mutes.is_empty();
        self.summary.mutes.revise_withheld(Withheld::forget_lines);
    }

    /// Whether a cooldown would have spared most of the job's wakes.
    pub(crate) fn is_repetitive(&self) -> bool {
        self.summary.is_repetitive && self.rules.cooldown.is_none()
    }

    /// When [`poll_stopped`](Self::poll_stopped) next has something to say.
    pub(crate) fn stops_at(&self) -> Option<Stamp> {
        let due = [self.lines_stop_at(), self.summary.mutes.wakes_at(), self.service_due_at()];
        let due = due.into_iter().flatten().min()?;
        Some(self.whole_mute_until(due).unwrap_or(due))
    }

    fn lines_stop_at(&self) -> Option<Stamp> {
        let earliest = self.listening_since + self.rules.resolved?;
        let kinds = self.told.kinds.iter().filter_map(|(_, kind)| kind_stops_at(self.rules, kind));
        Some(kinds.chain(self.rate_stops_at()).min()?.max(earliest))
    }

    fn rate_stops_at(&self) -> Option<Stamp> {
        self.rules.threshold?;
        Some(self.summary.threshold.over_until()? + self.rules.resolved?)
    }

    /// The news that time alone brings: a mute or a failure is over, or something goes on for long
    /// or has gone quiet.
    pub(crate) fn poll_stopped(&mut self, now: Stamp) -> Option<Notice> {
        let rules = self.rules;
        let has_listened = self.lines_stop_at().is_some_and(|at| at <= now);
        let is_due = |at: Option<Stamp>| has_listened && at.is_some_and(|at| at <= now);
        let mut remarks =
            resolved::take_stopped(&mut self.told, |kind| is_due(kind_stops_at(rules, kind)));
        if is_due(self.rate_stops_at()) {
            let threshold = &mut self.summary.threshold;
            remarks.extend(threshold.take_stopped(rules.threshold?, rules.resolved?, now));
            self.is_summary_changed = true;
            self.told.update(
                |kind| !kind.is_urgent && kind.standing == Novelty::Told,
                |kind| kind.standing = Novelty::NewAgain,
            );
        }
        remarks.extend(self.poll_service(now));
        let mut notice = self.summary.blank.clone()?;
        self.tell_ended_mutes(&mut notice, now);
        for remark in remarks {
            notice.add_remark(remark);
        }
        (!notice.is_empty()).then_some(notice)
    }

    /// When the next reminder is due. Under a threshold there is none once the rate has fallen.
    pub(crate) fn reminder_at(&self) -> Option<Stamp> {
        let cooldown = self.rules.cooldown?;
        let last =
            self.rules.threshold.map(|_| self.summary.threshold.over_until().unwrap_or_default());
        let due = self.told.kinds.iter().filter_map(|(_, kind)| {
            let due = cooldown::due_at(kind, cooldown)?;
            (kind.is_urgent || last.is_none_or(|last| due <= last)).then_some(due)
        });
        due.min()
    }

    /// From when it has a count that could ride along on another job's wake.
    pub(crate) fn owes_from(&self) -> Option<Stamp> {
        let spared = self
            .told
            .kinds
            .iter()
            .filter(|(_, kind)| kind.spared.is_some() && !kind.is_of_service());
        let kinds = spared.map(|(_, kind)| kind.unmuted(Stamp::default()));
        kinds.chain(self.summary.mutes.owes_from()).min()
    }

    /// Whether [`with_counts`](Self::with_counts) may have anything to add.
    pub(crate) fn has_counts(&self) -> bool {
        self.owes_from().is_some()
            || self.is_service()
            || self.summary.threshold.has_held_back()
            || self.summary.forgotten.is_worth_saying()
    }

    /// What the job has `held` for a wake, with the counts that go along. They use only the room
    /// that the news leaves.
    pub(crate) fn with_counts(
        &mut self,
        held: Option<Notice>,
        occasion: Occasion,
        room: &mut CountsRoom,
        now: Stamp,
    ) -> Option<Notice> {
        /// The header, and the remarks below.
        const RESERVED_BYTES: usize = 128;
        let is_own_wake = held.is_some() || occasion == Occasion::Settlement;
        let mut notice = held.or_else(|| self.summary.blank.clone())?;
        let max_bytes = notice.max_bytes().unwrap_or(usize::MAX).saturating_sub(RESERVED_BYTES);
        let max_bytes = max_bytes.min(notice.bytes().saturating_add(room.bytes));
        if occasion == Occasion::Settlement {
            self.unmute(MuteAuthor::Operator, now);
        }
        let usual = if is_own_wake { self.take_usual_failures(now) } else { None };
        self.tell_ended_mutes(&mut notice, now);
        let summary = &mut self.summary;
        let mut remarks = vec![usual, summary.forgotten.take_remark()];
        if is_own_wake {
            remarks.push(summary.threshold.take_remark(now));
        }
        for remark in remarks.into_iter().flatten() {
            notice.add_remark(remark);
            self.is_summary_changed = true;
        }
        // Counts outlast a cooldown that has been taken off the job.
        let cooldown = self.rules.cooldown.unwrap_or_default();
        let max_bytes = if occasion == Occasion::Settlement { usize::MAX } else { max_bytes };
        cooldown::add_counts(
            &mut self.told,
            &mut notice,
            (occasion, &mut room.riders),
            cooldown,
            max_bytes,
            now,
        );
        (!notice.is_empty()).then_some(notice)
    }
}

/// Under a threshold an ordinary kind's lines are seen only at times, so the rate speaks for it.
fn kind_stops_at(rules: NewsRules, kind: &ToldKind) -> Option<Stamp> {
    let resolved = rules.resolved.filter(|_| rules.threshold.is_none() || kind.is_urgent)?;
    resolved::stops_at(kind, resolved)
}
