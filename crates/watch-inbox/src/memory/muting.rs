//! Where a job's [mutes](super::mute) meet the rest of its memory.

use std::time::Duration;

use watch_core::{Example, Lapse, Notice};

use super::incidents::Sign;
use super::outlines::Outlines;
use super::stamp::Stamp;
use super::told::Sighting;
use super::told_kind::ToldKind;
use super::{Memory, Mute, Muted};
use crate::MuteAuthor;

impl Memory {
    /// Starts a mute, which also silences the reminders of what it covers.
    pub(crate) fn mute(&mut self, muted: &Muted, duration: Duration, now: Stamp) {
        self.summary.mutes.add(muted.clone(), duration, now);
        self.is_summary_changed = true;
        self.silence_reminders(muted, now + duration);
    }

    fn silence_reminders(&mut self, muted: &Muted, until: Stamp) {
        let covers = |kind: &ToldKind| match &kind.spared {
            Some(spared) => muted.covers(spared.newest()),
            None => muted.is_whole() && !kind.is_urgent,
        };
        self.told.update(covers, |kind| kind.muted_until = Some(until));
    }

    /// Ends the mutes that `by` may end, and says how many there were.
    pub(crate) fn unmute(&mut self, by: MuteAuthor, now: Stamp) -> usize {
        self.told.update(|kind| kind.muted_until.is_some(), |kind| kind.muted_until = None);
        let ended = self.summary.mutes.end(by, now);
        for kept in self.mutes(now).cloned().collect::<Vec<_>>() {
            self.silence_reminders(&kept.muted, kept.until);
        }
        self.is_summary_changed |= ended > 0;
        ended
    }

    pub(crate) fn mutes(&self, now: Stamp) -> impl Iterator<Item = &Mute> {
        self.summary.mutes.active(now)
    }

    /// When the mutes of the whole job end, if there are any `now`.
    pub(super) fn whole_mute_until(&self, now: Stamp) -> Option<Stamp> {
        self.mutes(now).filter(|mute| mute.muted.is_whole()).map(|mute| mute.until).max()
    }

    /// Takes out what is muted. Also for a notice that was held before the mute.
    pub(crate) fn sift_muted(&mut self, notice: &mut Notice, now: Stamp) {
        let (rules, told) = (self.rules, &self.told);
        let knows_kinds = rules.cooldown.is_some() || rules.resolved.is_some();
        let are_new = |muted: &Muted, example: Example| match muted.pattern() {
            // Under a threshold one line is no news, and a flood that goes on wakes by itself.
            _ if rules.threshold.is_some() && !example.is_urgent() => false,
            // Whoever names lines knows them.
            Some(_) if !knows_kinds => false,
            _ => !told.is_repeat(example, &mut Outlines::default()),
        };
        let muted = self.summary.mutes.sift(notice, are_new, now);
        if self.summary.mutes.sift_lapses(notice, now) || muted.count() > 0 {
            self.remember_cap(notice);
            self.is_summary_changed = true;
        }
        // Muted is not stopped.
        for Sighting { id, times, .. } in self.told.hear_muted(&muted, now) {
            self.summary.incidents.prolong(Sign::Failure(id), times, now);
            self.summary.incidents.prolong(Sign::Surge(id), times, now);
        }
        if muted.count() > 0 && self.whole_mute_until(now).is_some() {
            self.summary.threshold.prolong(now);
        }
    }

    pub(crate) fn handle_recovery(&mut self, lapse: Lapse) {
        self.is_summary_changed |= !self.summary.mutes.is_empty();
        self.summary.mutes.revise_withheld(|withheld| withheld.handle_recovery(lapse));
    }

    /// Adds what the mutes that have ended have to tell, unless the whole job is still muted.
    pub(super) fn tell_ended_mutes(&mut self, notice: &mut Notice, now: Stamp) {
        if self.whole_mute_until(now).is_none() {
            self.is_summary_changed |= self.summary.mutes.tell_ended(notice, now);
        }
    }
}
