//! Which files are accounted for, so that none is read twice and none is overlooked.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::fingerprint::Fingerprint;
use super::handle::{FileStatus, Handle, Time, time};
use super::names::{Kinship, NameFamily};
use super::opener::Opener;
use super::siblings::{self, Sibling};

/// How many files are remembered beyond need, for a symlink that may come back to one.
const REMEMBERED: usize = 32;

/// How many old generations are noted in case their writer is not done with them.
const RECENT_GENERATIONS: usize = 4;

/// How far a file system's clock may lag ours.
pub(super) const CLOCK_SLACK: Duration = Duration::from_secs(2);

/// A sibling of `place` is accounted for if it was last written before `since`, or has an entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct RotationHistory {
    /// Where the path really led when we last knew.
    #[serde(with = "crate::file::stored_path")]
    pub place: PathBuf,
    pub since: Time,
    /// When the latest of the files that were read and closed was last written.
    #[serde(default)]
    pub newest_read: Time,
    entries: Vec<PastGeneration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct PastGeneration {
    fingerprint: Fingerprint,
    /// False for a file that was there before us.
    followed: bool,
}

impl RotationHistory {
    /// For a place whose generations are unread if they were last written at `since` or later.
    pub(super) fn unread_since(place: PathBuf, since: Time) -> Self {
        Self { place, since, ..Self::default() }
    }

    /// Turns to a new place, and writes off the generations that lie there already.
    pub(super) fn start_at(&mut self, place: PathBuf, live: Option<&Handle>, opener: &Opener) {
        let now = SystemTime::now();
        self.since =
            live.map_or(time(now - CLOCK_SLACK), |live| live.status.modified.min(time(now)));
        let old = if siblings::lately_had_none(&place, &NameFamily::of(&place)) {
            Vec::new()
        } else {
            siblings::examine(&place, |siblings| self.recent_generations(siblings, opener)).0
        };
        self.place = place;
        for fingerprint in old {
            if !self.entries.iter().any(|entry| entry.fingerprint == fingerprint) {
                self.entries.insert(0, PastGeneration { fingerprint, followed: false });
            }
        }
    }

    fn recent_generations(&self, siblings: &[Sibling], opener: &Opener) -> Vec<Fingerprint> {
        let is_numbered =
            |sibling: &&Sibling| matches!(sibling.kinship, Kinship::Suffixed | Kinship::Infixed);
        let mut numbered: Vec<_> = siblings.iter().filter(is_numbered).collect();
        numbered.sort_by_key(|sibling| Reverse(sibling.status.modified));
        let recent = numbered.partition_point(|sibling| sibling.status.modified >= self.since);
        numbered.truncate(recent + RECENT_GENERATIONS);
        numbered.iter().filter_map(|sibling| Fingerprint::of(&sibling.open(opener)?).ok()).collect()
    }

    /// Writes off what was last written before `since`. Only a clock that is set back takes that back.
    pub(super) fn advance(&mut self, since: Time) {
        self.since = self.since.max(since).min(time(SystemTime::now()));
    }

    /// Notes how far a file was read.
    pub(super) fn record(&mut self, fingerprint: Fingerprint) {
        self.newest_read = self.newest_read.max(fingerprint.status.modified);
        self.entries.retain(|entry| !entry.fingerprint.status.is_same_file(&fingerprint.status));
        if fingerprint.status.linked {
            self.entries.push(PastGeneration { fingerprint, followed: true });
        }
        let spare = self.entries.len().saturating_sub(REMEMBERED);
        let is_implied =
            |entry: &mut PastGeneration| entry.fingerprint.status.modified < self.since;
        self.entries.extract_if(..spare, is_implied).for_each(drop);
    }

    pub(super) fn fingerprints(&self) -> impl Iterator<Item = &Fingerprint> {
        self.entries.iter().map(|entry| &entry.fingerprint)
    }

    /// Whether it is worth opening the file to ask [`lists`](Self::lists).
    pub(super) fn may_list(&self, status: &FileStatus) -> bool {
        self.entries.iter().any(|entry| entry.fingerprint.status.may_be(status))
    }

    /// Whether the file has an entry. One that has grown since it was followed, or since it was
    /// empty, has none.
    pub(super) fn lists(&self, handle: &Handle) -> bool {
        self.entries.iter().any(|PastGeneration { fingerprint: known, followed }| {
            let has_grown = handle.status.len > known.offset.max(known.status.len);
            known.matches(handle) && !(has_grown && (*followed || known.is_blank()))
        })
    }

    /// How far this file was read when it was followed before.
    pub(super) fn offset_in(&self, handle: &Handle) -> Option<u64> {
        let mut followed = self.entries.iter().filter(|entry| entry.followed);
        Some(followed.find(|entry| entry.fingerprint.matches(handle))?.fingerprint.offset)
    }
}
