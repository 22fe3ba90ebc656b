//! Lines that the owner has asked not to be woken for, for a while.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use watch_core::{Example, Notice, Pattern, Withheld, one_line};

use super::stamp::{DAY, Stamp};
use crate::mute_order::{MuteAuthor, OriginName};

/// A mute that is forgotten must not leave a watch deaf for good.
pub const LONGEST_MUTE: Duration = DAY.saturating_mul(7);
/// The same for a model's mute of a standing watch.
pub(crate) const LONGEST_MODEL_MUTE: Duration = DAY;
/// How many mutes of one author a job may have at a time. Each is tried on every example.
pub const MAX_MUTES: usize = 32;

/// Which lines a mute covers, and on whose word. The default is the operator's mute of all that
/// are not urgent.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Muted {
    #[serde(rename = "muted")]
    pattern: Option<MutePattern>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) origin: Option<OriginName>,
    #[serde(default)]
    pub(crate) author: MuteAuthor,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<String>,
    /// Urgent lines pass even if the pattern matches them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) spares_urgent: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "WrittenPattern", into = "WrittenPattern")]
struct MutePattern {
    written: WrittenPattern,
    compiled: Pattern,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct WrittenPattern {
    pattern: String,
    ignore_case: bool,
}

impl Muted {
    /// The lines that `pattern` matches, urgent or not.
    pub fn matching(pattern: &str, ignore_case: bool) -> Result<Self, watch_core::PatternError> {
        let written = WrittenPattern { pattern: pattern.to_owned(), ignore_case };
        Ok(Self { pattern: Some(written.try_into()?), ..Self::default() })
    }

    /// Its pattern, if it has one.
    pub fn pattern(&self) -> Option<&str> {
        self.pattern.as_ref().map(|pattern| pattern.written.pattern.as_str())
    }

    /// Whether it covers the whole job, but for its urgent lines.
    pub(super) fn is_whole(&self) -> bool {
        self.pattern.is_none() && self.origin.is_none()
    }

    pub(super) fn covers(&self, example: Example) -> bool {
        let is_elsewhere = |name: &OriginName| !example.origin().is_some_and(|it| name.names(it));
        match &self.pattern {
            _ if self.origin.as_ref().is_some_and(is_elsewhere) => false,
            _ if self.spares_urgent && example.is_urgent() => false,
            Some(pattern) => example.matches(&pattern.compiled),
            None => !example.is_urgent(),
        }
    }

    /// Whether `other` would only set a new end. Nobody renews another's mute.
    pub(crate) fn is_renewed_by(&self, other: &Self) -> bool {
        self.pattern() == other.pattern()
            && self.origin == other.origin
            && self.author == other.author
    }
}

impl TryFrom<WrittenPattern> for MutePattern {
    type Error = watch_core::PatternError;

    fn try_from(written: WrittenPattern) -> Result<Self, Self::Error> {
        Ok(Self { compiled: Pattern::new(&written.pattern, written.ignore_case)?, written })
    }
}

impl From<MutePattern> for WrittenPattern {
    fn from(pattern: MutePattern) -> Self {
        pattern.written
    }
}

/// A time during which some of a job's lines are counted instead of waking.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Mute {
    #[serde(flatten)]
    pub(crate) muted: Muted,
    from: Stamp,
    pub(super) until: Stamp,
    lines: u64,
    #[serde(default, skip_serializing_if = "Withheld::is_empty")]
    withheld: Withheld,
}

impl Mute {
    /// The pattern of the lines that it covers. `None`: all that are not urgent.
    pub fn pattern(&self) -> Option<&str> {
        self.muted.pattern()
    }

    /// The one file or host that it covers.
    pub fn origin(&self) -> Option<&str> {
        self.muted.origin.as_ref().map(|origin| origin.name.as_str())
    }

    /// Who asked for it.
    pub fn author(&self) -> MuteAuthor {
        self.muted.author
    }

    /// Why, if its author said so.
    pub fn reason(&self) -> Option<&str> {
        self.muted.reason.as_deref()
    }

    /// When it ends.
    pub fn until(&self) -> SystemTime {
        self.until.into()
    }

    pub(crate) fn as_of(&self, now: Stamp) -> Self {
        Self { until: self.until.as_of(now), ..self.clone() }
    }

    /// How many lines it has counted.
    pub fn lines(&self) -> u64 {
        self.lines
    }

    /// Whether it covers all of the job but its urgent lines.
    pub fn is_whole(&self) -> bool {
        self.muted.is_whole()
    }

    /// Whether it covers a host so that this may be absent.
    pub fn covers_host(&self, host: &str) -> bool {
        self.pattern().is_none() && self.muted.origin.as_ref().is_none_or(|name| name.names(host))
    }

    fn has_something_to_tell(&self) -> bool {
        self.lines > 0 || !self.withheld.is_empty()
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
        self.0.retain(|mute| now < mute.until || mute.has_something_to_tell());
        let until = now + duration;
        if let Some(same) = self.0.iter_mut().find(|mute| mute.muted.is_renewed_by(&muted)) {
            same.muted.reason = muted.reason.or(same.muted.reason.take());
            same.until = until;
            return;
        }
        let mut mute = Mute { muted, from: now, until, lines: 0, withheld: Withheld::default() };
        if self.0.len() >= MAX_MUTES
            && let Some(ended) = self.0.iter().position(|mute| mute.until <= now)
        {
            // The new mute takes over a count that has not been told yet.
            let ended = self.0.remove(ended);
            mute.from = ended.from;
            mute.lines = ended.lines;
            mute.withheld = ended.withheld;
        }
        self.0.push(mute);
    }

    /// Ends those that are active, and says how many. A model ends only its own.
    pub(super) fn end(&mut self, by: MuteAuthor, now: Stamp) -> usize {
        let may_end = |mute: &Mute| by == MuteAuthor::Operator || mute.author() == by;
        let mut ended = 0;
        for mute in self.0.iter_mut().filter(|mute| now < mute.until && may_end(mute)) {
            mute.until = now;
            ended += 1;
        }
        ended
    }

    /// Takes the muted lines out of `notice`, counts them and returns them. Those that `are_new`
    /// are also kept for the end of their mute.
    pub(super) fn sift(
        &mut self,
        notice: &mut Notice,
        are_new: impl Fn(&Muted, Example) -> bool,
        now: Stamp,
    ) -> Notice {
        let mut all = notice.blank();
        for index in 0..self.0.len() {
            let Mute { muted, until, .. } = &self.0[index];
            if *until <= now {
                continue;
            }
            let taken = if muted.is_whole() {
                notice.take_ordinary()
            } else if muted.origin.is_none() {
                notice.take_out(|example| muted.covers(example))
            } else {
                // One kind may stand for the lines of several origins that are each muted.
                let is_muted = |origin: &str| self.mutes_origin(origin, muted.pattern(), now);
                notice.take_out_from(is_muted, |example| muted.covers(example))
            };
            let mute = &mut self.0[index];
            mute.lines += taken.count();
            mute.withheld
                .add_lines(taken.clone().take_out(|example| are_new(&mute.muted, example)));
            all.merge(taken);
        }
        all
    }

    /// Takes the remarks on lapses that are muted out of `notice`, and says whether there were any.
    pub(super) fn sift_lapses(&mut self, notice: &mut Notice, now: Stamp) -> bool {
        let mut has_taken = false;
        for index in 0..self.0.len() {
            if self.0[index].until <= now {
                continue;
            }
            let mut withheld = std::mem::take(&mut self.0[index].withheld);
            let mute = &self.0[index];
            has_taken |= withheld.take_lapses(notice, |hosts| {
                let are_muted = |hosts: Vec<&str>| {
                    hosts.iter().any(|host| mute.covers_host(host))
                        && hosts.iter().all(|host| self.mutes_origin(host, None, now))
                };
                mute.is_whole() || hosts.is_some_and(are_muted)
            });
            self.0[index].withheld = withheld;
        }
        has_taken
    }

    /// Changes what each of them has kept for its end.
    pub(super) fn revise_withheld(&mut self, revise: impl Fn(&mut Withheld)) {
        self.0.iter_mut().for_each(|mute| revise(&mut mute.withheld));
    }

    /// When the first of them ends whose end is worth a wake.
    pub(super) fn wakes_at(&self) -> Option<Stamp> {
        self.0.iter().filter(|mute| !mute.withheld.is_empty()).map(|mute| mute.until).min()
    }

    fn mutes_origin(&self, origin: &str, pattern: Option<&str>, now: Stamp) -> bool {
        let alike = self.active(now).filter(|mute| mute.pattern() == pattern);
        alike.filter_map(|mute| mute.muted.origin.as_ref()).any(|name| name.names(origin))
    }

    /// From when there is a count to tell that is worth no wake of its own.
    pub(super) fn owes_from(&self) -> Option<Stamp> {
        let counts = self.0.iter().filter(|mute| mute.lines > 0 && mute.withheld.is_empty());
        counts.map(|mute| mute.until).min()
    }

    /// Forgets the mutes that have ended, and says what they counted and kept.
    pub(super) fn tell_ended(&mut self, notice: &mut Notice, now: Stamp) -> bool {
        let mut ended: Vec<_> = self.0.extract_if(.., |mute| mute.until <= now).collect();
        ended.retain(Mute::has_something_to_tell);
        let Some(mut remark) = describe(&ended, now) else { return false };
        let mut withheld = Withheld::default();
        ended.into_iter().for_each(|mute| withheld.merge(mute.withheld));
        if let Some(mut earlier) = withheld.into_notice() {
            if earlier.count() > 0 {
                remark.push_str(&format!("; above are the {} that were new", earlier.count()));
            }
            earlier.merge(std::mem::take(notice));
            *notice = earlier;
        }
        notice.add_remark(remark);
        true
    }
}

fn describe(ended: &[Mute], now: Stamp) -> Option<String> {
    let from = ended.iter().map(|mute| mute.from).min()?.seen_from(now);
    let until = ended.iter().map(|mute| mute.until).max()?.seen_from(now);
    let lines: u64 = ended.iter().map(|mute| mute.lines).sum();
    let mut remark = match lines {
        0 => "that came in a mute".to_owned(),
        _ => format!("muted {lines} line(s)"),
    };
    let only = ended.first().filter(|_| ended.len() == 1);
    remark.extend(only.and_then(Mute::origin).map(|origin| format!(" of {origin}")));
    let pattern = only.and_then(Mute::pattern).map(|pattern| one_line(pattern, 80));
    remark.extend(pattern.map(|pattern| format!(" matching /{pattern}/")));
    remark.push_str(&format!(" from {from} to {until}"));
    remark.extend(only.and_then(Mute::reason).map(|reason| format!(": {reason}")));
    Some(remark)
}
