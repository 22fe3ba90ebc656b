//! The memory as records: a summary, what is normal, and one for each told kind, so that a repeat
//! saves only its own.

use serde::{Deserialize, Serialize};
use watch_core::{KindId, KnownKind, Notice};

use super::Memory;
use super::baseline::Baseline;
use super::incidents::Incidents;
use super::mute::Mutes;
use super::threshold::Threshold;
use super::told::Forgotten;
use super::told_kind::ToldKind;

type SavedKind = KnownKind<ToldKind>;

/// All that is saved besides the kinds and what is normal.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct MemorySummary {
    /// An empty notice of the job, which has its cap.
    pub(super) blank: Option<Notice>,
    #[serde(skip_serializing_if = "Mutes::is_empty")]
    pub(super) mutes: Mutes,
    pub(super) threshold: Threshold,
    pub(super) forgotten: Forgotten,
    /// How many heard lines were counted instead of waking.
    pub(crate) spared: u64,
    /// How many notices have counted toward a [late cooldown](super::late_cooldown).
    #[serde(skip_serializing_if = "is_zero")]
    pub(super) notices: u64,
    /// The job has no cooldown, and most of its wakes have been repeats.
    pub(super) is_repetitive: bool,
    #[serde(skip_serializing_if = "Incidents::is_empty")]
    pub(super) incidents: Incidents,
    /// Its source has logged steadily for a while.
    pub(super) is_steady: bool,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// All that an owner has been told of one job, in one piece.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Remembered {
    summary: MemorySummary,
    kinds: Vec<SavedKind>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    baseline: Option<Baseline>,
    /// The clock that its stamps go by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) clock: Option<crate::clock::ClockReading>,
}

impl Remembered {
    /// Whether a later job would do just the same without it.
    pub fn is_empty(&self) -> bool {
        self.summary.blank.is_none()
    }
}

impl Memory {
    /// Whether the summary has changed since the last call, and which kinds have changed or gone.
    pub(crate) fn take_unsaved(&mut self) -> (bool, impl Iterator<Item = KindId> + use<>) {
        (std::mem::take(&mut self.is_summary_changed), self.told.kinds.take_changed().into_iter())
    }

    pub(crate) fn mark_all_unsaved(&mut self) {
        self.is_summary_changed = true;
        self.save_baseline();
        self.told.update(|_| true, |_| ());
    }

    /// What is normal changes with every line, so it is saved only when this is called.
    pub(crate) fn save_baseline(&mut self) {
        self.is_baseline_unsaved |= self.baseline().is_some();
    }

    pub(crate) fn take_baseline_unsaved(&mut self) -> bool {
        std::mem::take(&mut self.is_baseline_unsaved)
    }

    /// `None` until it has learnt anything.
    pub(crate) fn baseline(&self) -> Option<&Baseline> {
        (self.baseline.pace.times > 0).then_some(&self.baseline)
    }

    pub(crate) fn restore_baseline(&mut self, baseline: Baseline) {
        *self.baseline = baseline;
        self.baseline.listening_since = self.listening_since;
    }

    pub(crate) fn kind(&self, id: KindId) -> Option<&SavedKind> {
        self.told.kinds.saved(id)
    }

    pub(crate) fn restore_kind(&mut self, kind: SavedKind) {
        self.told.kinds.restore(kind.upgraded(ToldKind::outline));
    }

    pub(crate) fn export(&self) -> Remembered {
        let kinds = self.told.kinds.iter().filter_map(|(id, _)| self.kind(id));
        Remembered {
            summary: self.summary.clone(),
            kinds: kinds.cloned().collect(),
            baseline: self.baseline().cloned(),
            clock: None,
        }
    }

    pub(crate) fn import(&mut self, remembered: Remembered) {
        self.summary = remembered.summary;
        self.restore_baseline(remembered.baseline.unwrap_or_default());
        for kind in remembered.kinds {
            self.restore_kind(kind);
        }
        self.mark_all_unsaved();
    }
}
