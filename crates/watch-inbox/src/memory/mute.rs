//! Lines that the owner has asked not to be woken for, for a while.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use watch_core::{Example, Notice, Pattern, one_line};

use super::stamp::{DAY, Stamp};

/// A mute that is forgotten must not leave a watch deaf for good.
pub const LONGEST_MUTE: Duration = DAY.saturating_mul(7);
/// How many mutes one job may have at a time. Each is tried on every example.
pub const MAX_MUTES: usize = 32;

/// Which lines a mute covers: those that a pattern matches, or else all that are not urgent.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "Option<MutePattern>", into = "Option<MutePattern>")]
pub struct Muted(Option<(MutePattern, Pattern)>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct MutePattern {
    pattern: String,
    ignore_case: bool,
}

impl Muted {
    /// The lines that `pattern` matches, urgent or not.
    pub fn matching(pattern: &str, ignore_case: bool) -> Result<Self, watch_core::PatternError> {
        Some(MutePattern { pattern: pattern.to_owned(), ignore_case }).try_into()
    }

    /// Its pattern, if it has one.
    pub fn pattern(&self) -> Option<&str> {
        self.0.as_ref().map(|(source, _)| source.pattern.as_str())
    }

    pub(super) fn covers(&self, example: Example) -> bool {
        match &self.0 {
            Some((_, pattern)) => example.matches(pattern),
            None => !example.is_urgent(),
        }
    }
}

impl TryFrom<Option<MutePattern>> for Muted {
    type Error = watch_core::PatternError;

    fn try_from(source: Option<MutePattern>) -> Result<Self, Self::Error> {
        let Some(source) = source else { return Ok(Self(None)) };
        let pattern = Pattern::new(&source.pattern, source.ignore_case)?;
        Ok(Self(Some((source, pattern))))
    }
}

impl From<Muted> for Option<MutePattern> {
    fn from(muted: Muted) -> Self {
        muted.0.map(|(source, _)| source)
    }
}

/// A time during which some of a job's lines are counted instead of waking.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Mute {
    pub(super) muted: Muted,
    from: Stamp,
    pub(super) until: Stamp,
    lines: u64,
}

impl Mute {
    /// The pattern of the lines that it covers. `None`: all that are not urgent.
    pub fn pattern(&self) -> Option<&str> {
        self.muted.pattern()
    }

    /// When it ends.
    pub fn until(&self) -> SystemTime {
        self.until.into()
    }

    /// How many lines it has counted.
    pub fn lines(&self) -> u64 {
        self.lines
    }
}

/// One job's mutes. One that has ended stays until its count has been told.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Mutes(Vec<Mute>);

impl Mutes {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn active(&self, now: Stamp) -> impl Iterator<Item = &Mute> {
        self.0.iter().filter(move |mute| now < mute.until)
    }

    /// Muting the same lines again sets a new end.
    pub(super) fn add(&mut self, muted: Muted, duration: Duration, now: Stamp) {
        self.0.retain(|mute| now < mute.until || mute.lines > 0);
        let until = now + duration;
        if let Some(same) = self.0.iter_mut().find(|mute| mute.muted.pattern() == muted.pattern()) {
            same.until = until;
            return;
        }
        let mut mute = Mute { muted, from: now, until, lines: 0 };
        if self.0.len() >= MAX_MUTES
            && let Some(ended) = self.0.iter().position(|mute| mute.until <= now)
        {
            // The new mute takes over a count that has not been told yet.
            let ended = self.0.remove(ended);
            mute.from = ended.from;
            mute.lines = ended.lines;
        }
        self.0.push(mute);
    }

    /// Ends them all, and says how many were active.
    pub(super) fn end(&mut self, now: Stamp) -> usize {
        let active = self.active(now).count();
        for mute in &mut self.0 {
            mute.until = mute.until.min(now);
        }
        active
    }

    /// Takes what is muted out of `notice`, counts it and returns it.
    pub(super) fn sift(&mut self, notice: &mut Notice, now: Stamp) -> Notice {
        let mut all = notice.blank();
        for mute in self.0.iter_mut().filter(|mute| now < mute.until) {
            let taken = match mute.muted.pattern() {
                Some(_) => notice.take_out(|example| mute.muted.covers(example)),
                None => {
                    notice.drop_run_remarks();
                    notice.take_ordinary()
                }
            };
            mute.lines += taken.count();
            all.merge(taken);
        }
        all
    }

    /// From when there is a count to tell.
    pub(super) fn owes_from(&self) -> Option<Stamp> {
        self.0.iter().filter(|mute| mute.lines > 0).map(|mute| mute.until).min()
    }

    /// Forgets the mutes that have ended, and says what they counted.
    pub(super) fn take_remark(&mut self, now: Stamp) -> Option<String> {
        let mut ended: Vec<_> = self.0.extract_if(.., |mute| mute.until <= now).collect();
        ended.retain(|mute| mute.lines > 0);
        let from = ended.iter().map(|mute| mute.from).min()?.seen_from(now);
        let until = ended.iter().map(|mute| mute.until).max()?.seen_from(now);
        let lines: u64 = ended.iter().map(|mute| mute.lines).sum();
        let matching = match (&ended[..], ended[0].muted.pattern()) {
            ([_], Some(pattern)) => format!(" matching /{}/", one_line(pattern, 80)),
            _ => String::new(),
        };
        Some(format!("muted {lines} line(s){matching} from {from} to {until}"))
    }
}
