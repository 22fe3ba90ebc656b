//! What a memory knows, and what it would do with a line, for a reader who asks.

use std::cmp::Reverse;
use std::time::SystemTime;

use watch_core::{Example, KindId, Notice, format_duration, format_roughly};

use super::baseline::UsualKind;
use super::level::Level;
use super::stamp::Stamp;
use super::told_kind::{Novelty, ToldKind};
use super::{Memory, cooldown};

/// What a job has learnt of its source.
#[derive(Debug, Clone, Default)]
pub struct Knowledge {
    /// The heard kinds and then the others, each with the most frequent first.
    pub kinds: Vec<KnownLine>,
    /// The symptoms of the incidents that are not over.
    pub going_on: Vec<String>,
}

/// One kind of line that a job knows.
#[derive(Debug, Clone)]
pub struct KnownLine {
    /// One of its lines.
    pub example: String,
    /// Its lines are heard. Other kinds are only counted, under `auto`.
    pub is_heard: bool,
    /// How many have come.
    pub count: u64,
    /// How many usually come in an hour, once that is known.
    pub usual_per_hour: Option<f64>,
    /// The usual values of its durations.
    pub usual_values: Vec<String>,
    /// When the last one came.
    pub last_seen: SystemTime,
    /// When the owner last heard of it.
    pub told_at: Option<SystemTime>,
    /// When its reminder is due, or when it will be missing if no more come.
    pub due_at: Option<SystemTime>,
}

/// What would become of a line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Explanation {
    /// Whether it would wake the owner, as far as the budget allows.
    pub wakes: bool,
    /// A name for the rule that decides.
    pub rule: &'static str,
    /// The same in a sentence.
    pub reason: String,
}

impl Explanation {
    /// The line would wake.
    pub fn wakes(rule: &'static str, reason: impl Into<String>) -> Self {
        Self { wakes: true, rule, reason: reason.into() }
    }

    /// It would not.
    pub fn sleeps(rule: &'static str, reason: impl Into<String>) -> Self {
        Self { wakes: false, rule, reason: reason.into() }
    }
}

impl Memory {
    pub(crate) fn knowledge(&self, now: Stamp) -> Knowledge {
        let told = self.told.kinds.iter().map(|(_, kind)| self.told_line(kind, now));
        let usual = self.baseline.kinds.iter().map(|(_, kind)| usual_line(kind, now));
        let mut kinds: Vec<_> = told.chain(usual).collect();
        kinds.sort_by_key(|kind| Reverse((kind.is_heard, kind.count)));
        Knowledge { kinds, going_on: self.summary.incidents.accounts(now) }
    }

    fn told_line(&self, kind: &ToldKind, now: Stamp) -> KnownLine {
        let usual_per_hour = kind.rates.usual_per_minute() * 60.0;
        KnownLine {
            example: kind.name.clone(),
            is_heard: true,
            count: kind.rhythm.times,
            usual_per_hour: (kind.rhythm.has_repeated() && usual_per_hour > 0.0)
                .then_some(usual_per_hour),
            usual_values: Vec::new(),
            last_seen: kind.rhythm.last.as_of(now).into(),
            told_at: Some(kind.told_at.as_of(now).into()),
            due_at: self
                .rules
                .cooldown
                .and_then(|it| cooldown::due_at(kind, it))
                .map(|due| due.as_of(now).into()),
        }
    }

    /// What would become of the one line that `notice` has heard.
    pub(crate) fn explain(&self, notice: &Notice, now: Stamp) -> Explanation {
        let wakes = self.clone().sift(notice.clone(), now).count() > 0;
        let Some((example, _)) = notice.kinds().next() else {
            return Explanation::sleeps("filter", "no pattern selects it");
        };
        if let Some(mute) = self.mutes(now).find(|mute| mute.muted.covers(example)) {
            let left = format_roughly(mute.until.since(now));
            return Explanation::sleeps("mute", format!("a mute covers it for another {left}"));
        }
        let known = self.told.kinds.recognize(example).filter(|_| self.rules.cooldown.is_some());
        match (known, self.rules.threshold) {
            (Some(known), _) if !wakes => self.explain_repeat(known.id, now),
            (_, Some(rate)) if !wakes => {
                Explanation::sleeps("threshold", format!("it would not take the rate up to {rate}"))
            }
            (Some(known), _) if known.has_new_value => Explanation::wakes(
                "new_value",
                "its kind is known, but not with this status or value",
            ),
            (Some(known), _) => self.explain_known_news(known.id, example, now),
            (None, _) if self.rules.cooldown.is_some() => {
                Explanation::wakes("new_kind", "the owner has not been shown a line of its kind")
            }
            (None, _) => Explanation::wakes("heard", "it is heard, and the watch has no cooldown"),
        }
    }

    fn explain_repeat(&self, id: KindId, now: Stamp) -> Explanation {
        let Some(kind) = self.told.kinds.get(id) else {
            return Explanation::sleeps("cooldown", "it is a repeat");
        };
        let known = format!(
            "it is a repeat: its kind woke the owner {} ago, and has come {} time(s)",
            format_roughly(now.since(kind.woke_at)),
            kind.rhythm.times
        );
        if kind.is_of_service() {
            return Explanation::sleeps(
                "known_failure",
                format!("{known}; a surge of it would wake"),
            );
        }
        let wait = format_duration(cooldown::wait(kind, self.rules.cooldown.unwrap_or_default()));
        Explanation::sleeps(
            "cooldown",
            format!("{known}; a reminder counts it {wait} after that wake"),
        )
    }

    fn explain_known_news(&self, id: KindId, example: Example, now: Stamp) -> Explanation {
        let cooldown = self.rules.cooldown.unwrap_or_default();
        let is_busy = self.source_traits().is_busy;
        match self.told.kinds.get(id).map(|kind| kind.standing_at(example, cooldown, is_busy, now))
        {
            Some(Novelty::Told) => Explanation::wakes("surge", "it would make a surge of its kind"),
            _ => Explanation::wakes("returned", "its kind is known, but had stopped"),
        }
    }
}

fn usual_line(kind: &UsualKind, now: Stamp) -> KnownLine {
    let pace = &kind.pace;
    KnownLine {
        example: kind.line.clone(),
        is_heard: false,
        count: pace.times,
        usual_per_hour: pace.usual_gap().map(|gap| 3600.0 / gap.as_secs_f64().max(1e-6)),
        usual_values: kind.levels.iter().filter_map(Level::usual).collect(),
        last_seen: pace.last.as_of(now).into(),
        told_at: None,
        due_at: kind
            .patience
            .filter(|_| !pace.is_missing)
            .map(|it| (pace.last + it).as_of(now).into()),
    }
}
