//! Repeats are counted instead of waking, and reminders tell the counts at growing intervals.

use std::cmp::Reverse;
use std::time::Duration;

use watch_core::Notice;

use super::outlines::Outlines;
use super::stamp::{DAY, Stamp};
use super::told::Told;
use super::told_kind::ToldKind;

/// How much of its line a reminder shows, and a count that only rides along.
const REMINDER_BYTES: usize = 512;
const RIDER_BYTES: usize = 120;

/// Why a wake is going, which decides what counts go with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    News,
    /// A reminder is due. Those that are half due join it, and need no wake of their own.
    Reminder,
    /// The job has ended, so every count goes now.
    Settlement,
}

/// What a wake can still take of counts.
#[derive(Debug, Clone, Copy)]
pub(crate) struct CountsRoom {
    /// How many that are not due.
    pub(crate) riders: usize,
    pub(crate) bytes: usize,
}

/// Takes the repeats out of `notice` and counts them.
pub(super) fn sift(told: &mut Told, notice: &mut Notice, outlines: &mut Outlines) {
    let repeated = notice.take_out(|example| told.is_repeat(example, outlines));
    for (example, repeats) in repeated.kinds() {
        if let Some(known) = told.kinds.find(outlines.of(example))
            && let Some(kind) = told.kinds.get_mut(known.id)
        {
            kind.spare(repeats);
        }
    }
}

/// Puts a kind's count into `notice`, as when it surges.
pub(super) fn remind_at_once(kind: &mut ToldKind, notice: &mut Notice, now: Stamp) {
    tell_count(kind, notice, REMINDER_BYTES, usize::MAX, now);
    kind.woke_at = now;
}

/// When a kind's reminder is due, if it has anything to tell. A service's known failures are
/// normal, and get none.
pub(super) fn due_at(kind: &ToldKind, cooldown: Duration) -> Option<Stamp> {
    let is_owed = kind.spared.is_some() && !kind.is_of_service();
    is_owed.then(|| kind.unmuted(kind.woke_at + wait(kind, cooldown)))
}

/// The cooldown, doubled for each reminder so far, up to a day.
pub(super) fn wait(kind: &ToldKind, cooldown: Duration) -> Duration {
    cooldown.saturating_mul(1 << kind.reminders.min(31)).min(DAY.max(cooldown))
}

/// Adds the counts that suit `occasion` to `notice`, within `max_bytes`. Those that are not due
/// ride along briefly, while `riders` lasts.
pub(super) fn add_counts(
    told: &mut Told,
    notice: &mut Notice,
    (occasion, riders): (Occasion, &mut usize),
    cooldown: Duration,
    max_bytes: usize,
    now: Stamp,
) {
    let mut waiting = Vec::new();
    for (id, kind) in told.kinds.iter() {
        let at_the_end = (occasion == Occasion::Settlement).then_some(now);
        if let (Some(due), Some(spared)) = (due_at(kind, cooldown).or(at_the_end), &kind.spared)
            && kind.unmuted(now) == now
        {
            waiting.push((due > now, Reverse(spared.times()), id));
        }
    }
    waiting.sort_unstable();
    for (is_early, _, id) in waiting {
        let Some(kind) = told.kinds.get(id) else { continue };
        let is_half_due = kind.woke_at + wait(kind, cooldown) / 2 <= now;
        let is_reminder = match occasion {
            Occasion::News | Occasion::Settlement => !is_early,
            Occasion::Reminder => is_half_due,
        };
        if !is_reminder && *riders == 0 {
            continue;
        }
        let Some(kind) = told.kinds.get_mut(id) else { continue };
        let line_bytes = if is_early { RIDER_BYTES } else { REMINDER_BYTES };
        // The first reminder of an empty notice always goes, and rendering cuts it if need be.
        let max_bytes = if notice.count() == 0 && is_reminder { usize::MAX } else { max_bytes };
        if !tell_count(kind, notice, line_bytes, max_bytes, now) {
            break;
        }
        if is_reminder {
            kind.woke_at = now;
            kind.reminders += 1;
        } else {
            *riders -= 1;
        }
    }
}

/// False if there is no room, and the count is then kept.
fn tell_count(
    kind: &mut ToldKind,
    notice: &mut Notice,
    line_bytes: usize,
    max_bytes: usize,
    now: Stamp,
) -> bool {
    let since = kind.told_at.seen_from(now);
    let fits =
        kind.spared.take_if(|spared| notice.add_reminder(spared, &since, line_bytes, max_bytes));
    if fits.is_some() {
        kind.told_at = now;
    }
    fits.is_some()
}
