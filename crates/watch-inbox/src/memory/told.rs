//! The kinds that the owner has been shown, and what has come of them since.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use watch_core::{Example, KnownKinds, Notice, Rendered, Repeats, one_line};

use super::rhythm::Rhythm;
use super::stamp::Stamp;

/// How many kinds one job remembers.
pub(super) const MAX_KINDS: usize = 2048;
/// How much of its line names a kind in a remark.
const NAME_BYTES: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Novelty {
    Told,
    /// It has stopped or paused, so its next line is news.
    NewAgain,
}

/// One kind.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ToldKind {
    pub(super) standing: Novelty,
    pub(super) rhythm: Rhythm,
    /// The line that the owner was shown.
    pub(super) name: String,
    pub(super) is_urgent: bool,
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
}

impl ToldKind {
    fn new(example: Example, rhythm: Rhythm, now: Stamp) -> Self {
        Self {
            standing: Novelty::Told,
            rhythm,
            name: one_line(example.line(), NAME_BYTES),
            is_urgent: example.is_urgent(),
            woke_at: now,
            reminders: 0,
            told_at: now,
            spared: None,
            muted_until: None,
        }
    }

    pub(super) fn spare(&mut self, repeats: Repeats) {
        match &mut self.spared {
            Some(spared) => spared.add(repeats),
            None => self.spared = Some(repeats),
        }
    }

    /// Takes over a kind that has turned out to be the same.
    fn absorb(&mut self, other: ToldKind) {
        self.rhythm.first = self.rhythm.first.min(other.rhythm.first);
        self.rhythm.times += other.rhythm.times;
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

impl Told {
    /// Counts the events of known kinds. One that is back after a pause becomes new again.
    pub(super) fn hear(&mut self, notice: &Notice, cooldown: Option<Duration>, now: Stamp) {
        if self.kinds.is_empty() {
            return;
        }
        for (example, repeats) in notice.kinds() {
            let Some(kind) = self.kind_of(example) else { continue };
            if cooldown.is_some_and(|cooldown| kind.rhythm.is_back(now, cooldown)) {
                kind.standing = Novelty::NewAgain;
            }
            if kind.standing == Novelty::Told {
                kind.rhythm.count(repeats.times(), now);
            }
        }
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

    fn kind_of(&mut self, example: Example) -> Option<&mut ToldKind> {
        let id = self.kinds.recognize(example)?.id;
        self.kinds.get_mut(id)
    }

    pub(super) fn is_repeat(&mut self, example: Example) -> bool {
        let known = self.kinds.recognize(example).filter(|known| !known.has_new_status);
        let kind = known.and_then(|known| self.kinds.get(known.id));
        kind.is_some_and(|kind| kind.standing == Novelty::Told)
    }

    /// Learns what a wake shows of `notice`, whose lines came from `heard.0` to `heard.1`.
    pub(super) fn learn(
        &mut self,
        notice: &Notice,
        rendered: &Rendered,
        heard: (Stamp, Stamp),
        cooldown: Option<Duration>,
        now: Stamp,
    ) {
        let mut fresh = BTreeSet::new();
        for example in notice.shown(rendered) {
            let mut is_fresh = false;
            let new = || {
                is_fresh = true;
                ToldKind::new(example, Rhythm::new(heard.0, heard.1), now)
            };
            let id = self.kinds.learn(example, new, ToldKind::absorb);
            if let Some(kind) = self.kinds.get_mut(id)
                && kind.standing == Novelty::NewAgain
            {
                let rhythm = kind.rhythm.again(heard.0, heard.1, cooldown.unwrap_or_default());
                let mut again = ToldKind::new(example, rhythm, now);
                if kind.spared.is_some() {
                    again.spared = kind.spared.take();
                    again.told_at = kind.told_at;
                }
                *kind = again;
                is_fresh = true;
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
            }
        }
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
