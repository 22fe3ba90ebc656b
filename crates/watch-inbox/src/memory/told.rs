//! The kinds that the owner has been shown, and what has come of them since.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use watch_core::{Example, HeardAs, KindId, KnownKinds, Notice, Rendered, presence_key};

use super::NewsRules;
use super::outlines::Outlines;
use super::rhythm::Rhythm;
use super::stamp::Stamp;
use super::surge::Surge;
use super::told_kind::{Novelty, ToldKind};

/// How many kinds one job remembers.
pub(super) const MAX_KINDS: usize = 2048;

/// Lines of a told kind that have just come.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sighting {
    pub(super) id: KindId,
    pub(super) times: u64,
    /// The surge that they begin.
    pub(super) surge: Option<Surge>,
}

/// What the bound on kinds has cost.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Forgotten {
    kinds: u64,
    /// Their repeats that no wake had counted yet.
    lines: u64,
    /// The owner knows that kinds are being forgotten.
    is_said: bool,
}

impl Forgotten {
    pub(super) fn is_worth_saying(&self) -> bool {
        self.kinds > 0 && (!self.is_said || self.lines > 0)
    }

    pub(super) fn take_remark(&mut self) -> Option<String> {
        if !self.is_worth_saying() {
            return None;
        }
        let Self { kinds, lines, .. } =
            std::mem::replace(self, Self { is_said: true, ..Self::default() });
        Some(format!(
            "the memory holds {MAX_KINDS} kinds of line, so it forgot the {kinds} least recent, \
             with {lines} repeat(s); they will wake as new"
        ))
    }
}

/// A kind enters only when a wake has shown it, so a flood of others cannot push it out.
#[derive(Debug, Clone, Default)]
pub(super) struct Told {
    pub(super) kinds: KnownKinds<ToldKind>,
}

/// What the source has turned out to be.
#[derive(Debug, Clone, Copy)]
pub(super) struct SourceTraits {
    /// It is a [service's log](super::service).
    pub(super) is_service: bool,
    /// It has steady traffic.
    pub(super) is_busy: bool,
}

impl Told {
    /// Counts the events of known kinds. One that is back after a pause becomes new again.
    pub(super) fn hear(
        &mut self,
        notice: &Notice,
        outlines: &mut Outlines,
        rules: NewsRules,
        source: SourceTraits,
        now: Stamp,
    ) -> Vec<Sighting> {
        let mut sightings: Vec<Sighting> = Vec::new();
        if self.kinds.is_empty() {
            return sightings;
        }
        for (example, repeats) in notice.kinds() {
            let Some(known) = self.kinds.sight(outlines.of(example)) else { continue };
            let Some(kind) = self.kinds.get_mut(known.id) else { continue };
            note_line(kind, example, rules, source.is_service);
            if let Some(cooldown) = rules.cooldown {
                kind.standing = kind.standing_at(example, cooldown, source.is_busy, now);
            }
            if kind.standing == Novelty::Told {
                let times = repeats.times();
                kind.rhythm.count(times, now);
                let surge = rules.patience().and_then(|it| kind.rates.count(times, it, now));
                sightings.push(Sighting { id: known.id, times, surge });
            }
        }
        sightings
    }

    /// Counts events that are muted, which shows that their kinds have not stopped.
    pub(super) fn hear_muted(&mut self, notice: &Notice, now: Stamp) -> Vec<Sighting> {
        let mut sightings = Vec::new();
        for (example, repeats) in notice.kinds() {
            if let Some(known) = self.kinds.recognize(example)
                && let Some(kind) = self.kinds.get_mut(known.id)
                && kind.standing == Novelty::Told
            {
                kind.rhythm.count(repeats.times(), now);
                sightings.push(Sighting { id: known.id, times: repeats.times(), surge: None });
            }
        }
        sightings
    }

    /// Makes every kind news again. A reminder of what a run has mended would only mislead.
    pub(super) fn clear(&mut self) {
        self.update(
            |kind| kind.standing == Novelty::Told,
            |kind| {
                kind.standing = Novelty::NewAgain;
                kind.spared = None;
            },
        );
    }

    /// Whether `example` is only more of what the owner has been told.
    pub(super) fn is_repeat(&self, example: Example, outlines: &mut Outlines) -> bool {
        if self.kinds.is_empty() {
            return false;
        }
        let known = self.kinds.find(outlines.of(example)).filter(|known| !known.has_new_value);
        known
            .and_then(|known| self.kinds.get(known.id))
            .is_some_and(|kind| kind.standing == Novelty::Told && !kind.lacks_origin_of(example))
    }

    /// Learns what a wake shows of `notice`, whose lines came from `heard.0` to `heard.1`, and
    /// returns the kinds that were news. `has_varied` knows of places that vary in unheard lines.
    pub(super) fn learn(
        &mut self,
        (notice, rendered): (&Notice, &Rendered),
        heard: (Stamp, Stamp),
        rules: NewsRules,
        source: SourceTraits,
        has_varied: impl Fn(u32) -> bool,
        now: Stamp,
    ) -> BTreeSet<KindId> {
        let mut fresh = BTreeSet::new();
        for example in notice.shown(rendered) {
            let outline = example.outline();
            let was_known = self.kinds.find(&outline).is_some();
            let mut is_fresh = false;
            let new = || {
                is_fresh = true;
                ToldKind::new(example, Rhythm::new(heard.0, heard.1), now)
            };
            let id = self.kinds.learn_outline(&outline, &has_varied, new, ToldKind::absorb);
            let Some(kind) = self.kinds.get_mut(id) else { continue };
            if kind.standing == Novelty::NewAgain {
                let rhythm =
                    kind.rhythm.again(heard.0, heard.1, rules.cooldown.unwrap_or_default());
                kind.renew(example, rhythm, now);
                is_fresh = true;
            } else if !was_known && !is_fresh {
                // It has turned out to be of a kind that was known by other values.
                kind.rhythm.count(1, heard.1.max(kind.rhythm.last));
            }
            note_line(kind, example, rules, source.is_service);
            if example.is_grave() {
                kind.origins.merge(&example.origins());
            }
            if is_fresh {
                fresh.insert(id);
            }
        }
        // The other kinds' events were counted when they came.
        for (example, repeats) in notice.kinds() {
            if let Some(known) =
                self.kinds.recognize(example).filter(|known| fresh.contains(&known.id))
                && let Some(kind) = self.kinds.get_mut(known.id)
            {
                kind.rhythm.times += repeats.times();
                if let Some(patience) = rules.patience() {
                    kind.rates.count(repeats.times(), patience, now);
                }
            }
        }
        fresh
    }

    /// Keeps the bound, at the cost of the kinds that were heard longest ago.
    pub(super) fn trim(&mut self, forgotten: &mut Forgotten) {
        let Some(excess) = self.kinds.len().checked_sub(MAX_KINDS) else { return };
        let mut by_age: Vec<_> =
            self.kinds.iter().map(|(id, kind)| (kind.rhythm.last, id)).collect();
        by_age.sort_unstable();
        for (_, id) in by_age.into_iter().take(excess) {
            let spared = self.kinds.remove(id).and_then(|kind| kind.spared);
            forgotten.kinds += 1;
            forgotten.lines += spared.map_or(0, |spared| spared.lines());
        }
    }

    /// Applies `change` to the kinds that `wanted` picks.
    pub(super) fn update(
        &mut self,
        wanted: impl Fn(&ToldKind) -> bool,
        mut change: impl FnMut(&mut ToldKind),
    ) {
        let picked = self.kinds.iter().filter(|(_, kind)| wanted(kind));
        for id in picked.map(|(id, _)| id).collect::<Vec<_>>() {
            if let Some(kind) = self.kinds.get_mut(id) {
                change(kind);
            }
        }
    }
}

/// Keeps what a kind needs to know of its newest line.
fn note_line(kind: &mut ToldKind, example: Example, rules: NewsRules, is_service: bool) {
    kind.heard_as = match example.heard_as() {
        HeardAs::Failure if !is_service => HeardAs::Selected,
        heard_as => heard_as,
    };
    if rules.is_polled {
        kind.presence.get_or_insert_default().key = presence_key(example.line());
    }
}
