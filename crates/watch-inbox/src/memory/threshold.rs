//! Lines that matter only when there are many of them.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use watch_core::{Notice, format_duration, format_roughly};

use super::rules::Rate;
use super::stamp::Stamp;

/// Counts that come within this fraction of the window share a time, which bounds their number.
const COUNTS_PER_WINDOW: u32 = 256;
/// Likewise for the lines themselves, which take far more room.
const NOTICES_PER_WINDOW: u32 = 16;
/// The rate has fallen once it is under the threshold by this factor.
const FALL: f64 = 4.0;
/// Fewer lines than this fail to come by mere chance.
const FEWEST_DUE: f64 = 5.0;

/// What the lines of one notice did to the rate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum RateLevel {
    Under,
    /// They took it to the threshold, with this many lines in the window.
    Reached(u64),
    StillOver,
}

/// A time during which the rate was over the threshold, with any dips too short to end it.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Episode {
    began: Stamp,
    /// When a line last found the rate over the threshold, and the lines up to that one.
    last: Stamp,
    lines: u64,
    /// Lines since then. They count if the rate rises again.
    later_lines: u64,
    /// When the rate falls under the threshold, unless more lines come.
    over_until: Stamp,
    /// It has been far under the threshold since it was last over.
    #[serde(default)]
    has_fallen: bool,
}

impl Episode {
    /// A rate near the limit crosses it all the time, so only one far under it has fallen.
    fn is_far_under(&self, rate: Rate, now: Stamp) -> bool {
        let lines = rate.lines as f64;
        let due = now.since(self.last).div_duration_f64(rate.within) * lines;
        due >= lines.max(FEWEST_DUE.min(2.0 * lines)) && self.later_lines as f64 * FALL <= due
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Threshold {
    /// When lines came within the window, and how many.
    counts: VecDeque<(Stamp, u64)>,
    episode: Option<Episode>,
    /// Lines that no wake has shown or counted, and when the first of them came.
    held_back: Option<(u64, Stamp)>,
    /// Those in the window, for the wake to show, by the time of their first and last. They are
    /// not saved: the backlog has them, and their count is.
    #[serde(skip)]
    recent: VecDeque<(Stamp, Stamp, Notice)>,
}

impl Threshold {
    /// Counts `lines` heard at `now`.
    pub(super) fn count(&mut self, rate: Rate, lines: u64, now: Stamp) -> RateLevel {
        self.counts.retain(|&(at, _)| now.since(at) <= rate.within);
        self.recent.retain(|&(_, last, _)| now.since(last) <= rate.within);
        let before: u64 = self.counts.iter().map(|&(_, lines)| lines).sum();
        match self.counts.back_mut() {
            Some((at, count)) if now.since(*at) < rate.within / COUNTS_PER_WINDOW => {
                *count += lines
            }
            _ => self.counts.push_back((now, lines)),
        }
        if let Some(episode) = &mut self.episode {
            episode.has_fallen |= episode.is_far_under(rate, now);
        }
        let Some(oldest_needed) = self.nth_newest(rate.lines) else {
            if let Some(episode) = &mut self.episode {
                episode.later_lines += lines;
            }
            return RateLevel::Under;
        };
        let over_until = oldest_needed + rate.within;
        let Some(episode) = &mut self.episode else {
            let began = self.counts.front().map_or(now, |&(at, _)| at);
            let lines = before + lines;
            self.episode = Some(Episode {
                began,
                last: now,
                lines,
                later_lines: 0,
                over_until,
                has_fallen: false,
            });
            return RateLevel::Reached(lines);
        };
        let has_fallen = std::mem::take(&mut episode.has_fallen);
        episode.lines += lines + std::mem::take(&mut episode.later_lines);
        episode.last = now;
        episode.over_until = over_until;
        if has_fallen { RateLevel::Reached(before + lines) } else { RateLevel::StillOver }
    }

    fn nth_newest(&self, mut nth: u64) -> Option<Stamp> {
        for &(at, lines) in self.counts.iter().rev() {
            if nth <= lines {
                return Some(at);
            }
            nth -= lines;
        }
        None
    }

    /// Counts lines that will not wake.
    pub(super) fn hold_back(&mut self, lines: u64, now: Stamp) {
        if lines > 0 {
            self.held_back.get_or_insert((0, now)).0 += lines;
        }
    }

    /// Holds lines back, and keeps them in case the threshold is reached within the window.
    pub(super) fn keep(&mut self, rate: Rate, notice: Notice, now: Stamp) {
        self.hold_back(notice.count(), now);
        match self.recent.back_mut() {
            Some((first, last, kept)) if now.since(*first) < rate.within / NOTICES_PER_WINDOW => {
                *last = now;
                kept.merge(notice);
            }
            _ => self.recent.push_back((now, now, notice)),
        }
    }

    /// `notice` after the kept lines that led up to it.
    pub(super) fn release(&mut self, notice: Notice) -> Notice {
        let mut all = notice.blank();
        for (.., kept) in self.recent.drain(..) {
            all.merge(kept);
        }
        if let Some((lines, _)) = &mut self.held_back {
            *lines = lines.saturating_sub(all.count());
        }
        self.held_back.take_if(|(lines, _)| *lines == 0);
        all.merge(notice);
        all
    }

    /// Muted lines are not counted, but they show that the trouble goes on.
    pub(super) fn prolong(&mut self, now: Stamp) {
        if let Some(episode) = &mut self.episode {
            episode.over_until = episode.over_until.max(now);
        }
    }

    /// Until when the rate is over the threshold, or was.
    pub(super) fn over_until(&self) -> Option<Stamp> {
        self.episode.as_ref().map(|episode| episode.over_until)
    }

    /// Ends an episode that has been over for `resolved`, and says so.
    pub(super) fn take_stopped(
        &mut self,
        rate: Rate,
        resolved: Duration,
        now: Stamp,
    ) -> Option<String> {
        let episode = self.episode.take_if(|episode| episode.over_until + resolved <= now)?;
        Some(format!(
            "stopped after {} line(s) in {}; under {rate} for {}",
            episode.lines,
            format_roughly(episode.last.since(episode.began)),
            format_duration(resolved),
        ))
    }

    pub(super) fn has_held_back(&self) -> bool {
        self.held_back.is_some()
    }

    pub(super) fn take_remark(&mut self, now: Stamp) -> Option<String> {
        let (lines, since) = self.held_back.take()?;
        self.recent.clear();
        Some(format!("the threshold held back {lines} line(s) since {}", since.seen_from(now)))
    }
}
