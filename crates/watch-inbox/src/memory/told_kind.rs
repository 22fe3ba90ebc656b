//! One kind that the owner has been shown.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use watch_core::{Example, HeardAs, Origins, Outline, Repeats, one_line};

use super::presence::Presence;
use super::rhythm::Rhythm;
use super::stamp::{HOUR, Stamp};
use super::surge::{Rates, is_same_time_of_day};

/// How much of its line names a kind in a remark.
pub(super) const NAME_BYTES: usize = 200;
/// A log's failure gets no reminders, so one that comes back after this long is told again.
const LONG_PAUSE: Duration = Duration::from_secs(12 * HOUR.as_secs());

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Novelty {
    Told,
    /// It has stopped or paused, so its next line is news.
    NewAgain,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ToldKind {
    pub(super) standing: Novelty,
    pub(super) rhythm: Rhythm,
    #[serde(default)]
    pub(super) rates: Rates,
    /// The line that the owner was shown.
    pub(super) name: String,
    pub(super) is_urgent: bool,
    #[serde(default)]
    pub(super) heard_as: HeardAs,
    /// When it last woke the owner, and how many reminders there have been.
    pub(super) woke_at: Stamp,
    pub(super) reminders: u32,
    /// When the owner last heard of it, in a wake of its own or along with another.
    pub(super) told_at: Stamp,
    /// Its repeats since then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) spared: Option<Repeats>,
    /// Nothing is said of it before this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) muted_until: Option<Stamp>,
    /// Where the owner knows it to come from, if it is grave.
    #[serde(default, skip_serializing_if = "Origins::is_empty")]
    pub(super) origins: Origins,
    /// For a line of a repeated command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) presence: Option<Presence>,
}

impl ToldKind {
    pub(super) fn new(example: Example, rhythm: Rhythm, now: Stamp) -> Self {
        Self {
            standing: Novelty::Told,
            rhythm,
            rates: Rates::default(),
            name: one_line(example.headline(), NAME_BYTES),
            is_urgent: example.is_urgent(),
            heard_as: HeardAs::default(),
            woke_at: now,
            reminders: 0,
            told_at: now,
            spared: None,
            muted_until: None,
            origins: Origins::default(),
            presence: None,
        }
    }

    /// Starts afresh with a wake that has shown it again, and keeps what it has learnt.
    pub(super) fn renew(&mut self, example: Example, rhythm: Rhythm, now: Stamp) {
        let old = std::mem::replace(self, Self::new(example, rhythm, now));
        (self.rates, self.presence) = (old.rates, old.presence);
        if old.spared.is_some() {
            (self.spared, self.told_at) = (old.spared, old.told_at);
        }
    }

    /// The outline of the best line that it has kept.
    pub(super) fn outline(&self) -> Outline {
        match &self.spared {
            Some(spared) => spared.newest().outline(),
            None => Outline::of_line(&self.name, self.is_urgent),
        }
    }

    /// Whether it is a service's failure, of which only what is not normal is told.
    pub(super) fn is_of_service(&self) -> bool {
        self.heard_as == HeardAs::Failure
    }

    /// What it is to the owner if `example` comes `now`. Only in a log that `is_busy` is a failure
    /// now and then normal.
    pub(super) fn standing_at(
        &self,
        example: Example,
        cooldown: Duration,
        is_busy: bool,
        now: Stamp,
    ) -> Novelty {
        let rhythm = &self.rhythm;
        let is_daily = || is_same_time_of_day(rhythm.first, now) || self.rates.is_on_schedule(now);
        let is_back = match self.is_of_service() {
            _ if self.presence.is_some() => false,
            false => rhythm.has_repeated() && rhythm.ends_pause(now, cooldown),
            true if now.since(rhythm.last) < cooldown => false,
            true if !example.is_grave() && is_daily() => return Novelty::Told,
            true if example.is_grave() || !is_busy => rhythm.ends_pause(now, cooldown),
            true => rhythm.ends_pause(now, LONG_PAUSE),
        };
        if is_back { Novelty::NewAgain } else { self.standing }
    }

    /// Whether `example` is grave, and comes from a file or host that the owner has not heard of.
    pub(super) fn lacks_origin_of(&self, example: Example) -> bool {
        !self.origins.is_empty() && !self.origins.includes(&example.origins())
    }

    pub(super) fn spare(&mut self, repeats: Repeats) {
        match &mut self.spared {
            Some(spared) => spared.add(repeats),
            None => self.spared = Some(repeats),
        }
    }

    /// Takes over a kind that has turned out to be the same.
    pub(super) fn absorb(&mut self, other: ToldKind) {
        self.rhythm.first = self.rhythm.first.min(other.rhythm.first);
        self.rhythm.last = self.rhythm.last.max(other.rhythm.last);
        self.rhythm.times += other.rhythm.times;
        self.woke_at = self.woke_at.max(other.woke_at);
        self.origins.merge(&other.origins);
        if let Some(spared) = other.spared {
            self.told_at = self.told_at.min(other.told_at);
            self.spare(spared);
        }
    }

    /// `time`, or the end of its mute if that is later.
    pub(super) fn unmuted(&self, time: Stamp) -> Stamp {
        self.muted_until.map_or(time, |until| until.max(time))
    }
}
