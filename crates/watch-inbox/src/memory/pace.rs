//! Whether a kind of line comes steadily, and how long it may then stay away.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use watch_core::Arrivals;

use super::stamp::{DAY, HOUR, Stamp};

/// A stretch has at least this many lines and seconds, so that one burst cannot fill them all.
const STRETCH_LINES: f64 = 32.0;
const STRETCH_SECONDS: f64 = 300.0;
/// A kind is judged by its last few stretches, and only once it has that many.
const STRETCHES: usize = 4;
/// A whole log is judged sooner, from this many lines and seconds.
const BUSY_LOG: (f64, f64) = (100.0, 30.0);
/// A kind is missing once so many were due at its lowest recent rate. By chance that happens less
/// than once in a million gaps.
const DUE: f64 = 16.0;
const SHORTEST_ABSENCE: f64 = 120.0;
/// Lines that come at random have a clumping of 1. Past this they come in clumps, and no pause
/// between those means anything, unless the pauses are as short as this many seconds.
const MOST_CLUMPING: f64 = 3.5;
const SHORT_PAUSE: f64 = 8.0;
/// A pause of this long, and of this many usual gaps, lies between two spells of work.
const BETWEEN_SPELLS: Duration = Duration::from_secs(600);
const GAPS_BETWEEN_SPELLS: u32 = 50;
/// A kind that has come back from this many pauses of an hour or more keeps office hours.
const LONG_PAUSES: u8 = 2;
/// A log that has gone quiet this often within a day must be quiet twice as long the next time.
const PAUSES_OF_HABIT: usize = 2;

/// Some lines in a row, and the gaps before them.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Stretch {
    lines: f64,
    seconds: f64,
    squares_of_gaps: f64,
}

impl Stretch {
    fn mean_gap(&self) -> f64 {
        self.seconds / self.lines
    }

    /// Half the length of the gap in which a random moment falls, by the mean gap.
    fn clumping(&self) -> f64 {
        self.squares_of_gaps / self.seconds / self.mean_gap() / 2.0
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Pace {
    pub(super) times: u64,
    pub(super) last: Stamp,
    /// Its absence has been remarked on.
    pub(super) is_missing: bool,
    open: Stretch,
    closed: VecDeque<Stretch>,
    long_pauses: u8,
    /// The last few times that it was missing: when it came back, and after how long.
    #[serde(default, skip_serializing_if = "VecDeque::is_empty")]
    absences: VecDeque<(Stamp, Duration)>,
}

impl Pace {
    /// Counts the `arrivals` of a census that ends `now`. Nothing is known of the time before
    /// `listening_since`. If it was missing, it returns when it came back.
    pub(super) fn count(
        &mut self,
        arrivals: Arrivals,
        listening_since: Stamp,
        now: Stamp,
    ) -> Option<Stamp> {
        let (first, last) = (now - arrivals.first, now - arrivals.last);
        let was_missing = std::mem::take(&mut self.is_missing);
        let gap = first.since(self.last);
        self.absences.extend(was_missing.then_some((first, gap)));
        let is_forgotten = |&(back, _): &(Stamp, Duration)| now.since(back) > DAY;
        self.absences.retain(|absence| !is_forgotten(absence));
        self.absences.drain(..self.absences.len().saturating_sub(PAUSES_OF_HABIT));
        if was_missing && gap >= HOUR {
            self.long_pauses = self.long_pauses.saturating_add(1);
        }
        let is_gap_usual = self.times > 0 && self.last >= listening_since && !was_missing;
        // A job that works in spells, as a nightly one does, has to prove steady in each.
        let pause = first.since(self.last.max(listening_since));
        let is_new_spell = !was_missing
            && pause >= BETWEEN_SPELLS
            && self.usual_gap().is_some_and(|usual| pause > usual * GAPS_BETWEEN_SPELLS);
        if is_new_spell {
            self.accept_absence();
        }
        let gap = if is_gap_usual && !is_new_spell { gap.as_secs_f64() } else { 0.0 };
        self.open.lines += arrivals.times as f64;
        self.open.seconds += gap + last.since(first.max(self.last)).as_secs_f64();
        self.open.squares_of_gaps += gap * gap;
        if self.open.lines >= STRETCH_LINES && self.open.seconds >= STRETCH_SECONDS {
            self.closed.push_back(std::mem::take(&mut self.open));
            self.closed.drain(..self.closed.len().saturating_sub(STRETCHES));
        }
        self.times += arrivals.times;
        self.last = self.last.max(last);
        was_missing.then_some(first)
    }

    /// The usual time between two lines, once there have been some.
    pub(super) fn usual_gap(&self) -> Option<Duration> {
        let stretches = || self.closed.iter().chain([&self.open]);
        let seconds: f64 = stretches().map(|stretch| stretch.seconds).sum();
        let lines: f64 = stretches().map(|stretch| stretch.lines).sum();
        (seconds > 0.0).then(|| Duration::from_secs_f64(seconds / lines))
    }

    /// After how long it is missing. `None` unless it comes steadily.
    pub(super) fn patience(&self) -> Option<Duration> {
        (self.closed.len() == STRETCHES).then(|| self.patience_by(self.closed.iter()))?
    }

    /// The same for a whole log.
    pub(super) fn patience_of_log(&self) -> Option<Duration> {
        let is_busy = self.open.lines >= BUSY_LOG.0 && self.open.seconds >= BUSY_LOG.1;
        let young = (self.closed.is_empty() && is_busy).then_some(&self.open);
        let patience = self.patience_by(self.closed.iter().chain(young))?;
        let habit = self
            .absences
            .iter()
            .map(|&(_, length)| length)
            .filter(|_| self.absences.len() == PAUSES_OF_HABIT);
        Some(patience.max(habit.max().unwrap_or_default() * 2))
    }

    fn patience_by<'a>(
        &self,
        stretches: impl Iterator<Item = &'a Stretch> + Clone,
    ) -> Option<Duration> {
        let slowest_gap = stretches.clone().map(Stretch::mean_gap).reduce(f64::max)?;
        // A burst makes one or two stretches look clumped.
        let mut clumpings: Vec<_> = stretches.map(Stretch::clumping).collect();
        clumpings.sort_by(f64::total_cmp);
        let clumping = clumpings[(clumpings.len() - 1) / 2].max(1.0);
        let pause = slowest_gap * clumping;
        let is_steady = clumping <= MOST_CLUMPING || pause <= SHORT_PAUSE;
        (is_steady && self.long_pauses < LONG_PAUSES)
            .then(|| Duration::from_secs_f64(SHORTEST_ABSENCE.max(DUE * pause)))
    }

    /// Its absence is normal from now on. It is steady again only once it has been for a while.
    pub(super) fn accept_absence(&mut self) {
        self.closed.clear();
        self.open = Stretch::default();
    }
}
