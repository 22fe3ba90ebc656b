//! Finding what a rotation left beside the file: a copy of it, and generations that we never saw.

use super::fingerprint::Fingerprint;
use super::follower::{Departed, PathFollower};
use super::handle::{Handle, Time};
use super::names::{Kinship, NameFamily, same_shape};
use super::siblings::{self, Reach, Sibling};
use super::stream::{FileStream, StreamRole};

/// How many generations are opened at once.
const BATCH: usize = 32;

/// What became of the content of a file that no longer holds it.
pub(super) enum Copy {
    Found(Handle),
    /// It is in a file that is being read, or has been.
    AccountedFor,
    Missing,
}

#[derive(Default)]
pub(super) struct Generations {
    /// From the oldest.
    pub unseen: Vec<(Handle, StreamRole)>,
    /// More follow these.
    pub more: bool,
    /// The earliest last write of the files that are left for a later search.
    pub postponed: Option<Time>,
    /// Some were compressed, deleted or locked before we came.
    pub lost: bool,
}

impl PathFollower {
    /// Looks for the copy that `copytruncate` made. It is shorter than what we have read if the
    /// writer went on between copy and truncation; then only `starts_alike` can recognise it.
    pub(super) fn copy_of(
        &self,
        original: &Fingerprint,
        starts_alike: impl Fn(&Handle) -> bool,
    ) -> Copy {
        if original.is_blank() {
            return Copy::Missing;
        }
        let search = |siblings: &[Sibling]| match self.whole_copy(siblings, original) {
            Copy::Missing => {
                let is_short =
                    |copy: &&Sibling| (1..original.status.len).contains(&copy.status.len);
                let short = self.candidates(siblings).into_iter().filter(is_short);
                let copy =
                    short.filter_map(|sibling| self.open_unseen(sibling)).find(&starts_alike);
                copy.map_or(Copy::Missing, Copy::Found)
            }
            found => found,
        };
        let place = &self.rotations.place;
        siblings::examine_family(place, &NameFamily::of(place), Reach::AnyRelative, search).0
    }

    fn whole_copy(&self, siblings: &[Sibling], original: &Fingerprint) -> Copy {
        let mut recent: Vec<_> =
            self.recent(siblings).filter(|s| s.kinship != Kinship::Archive).collect();
        // An earlier backup can match too, and holds less.
        recent.sort_by_key(|sibling| std::cmp::Reverse(sibling.status.len));
        let opened = recent.iter().filter_map(|sibling| sibling.open(&self.opener));
        let mut result = Copy::Missing;
        for copy in opened.filter(|copy| original.matches_content(copy)) {
            if !self.has_seen(&copy) {
                return Copy::Found(copy);
            }
            result = Copy::AccountedFor;
        }
        result
    }

    /// Finds the generations that came and went since the last search. `live` is at the path now.
    pub(super) fn generations(
        &self,
        live: Option<&Handle>,
        departed: Option<Departed>,
    ) -> Generations {
        let place = &self.rotations.place;
        let family = NameFamily::moving_on(place, live.map_or(place, |live| &live.real));
        let was_rotated = departed.is_some_and(|file| live.is_some() || !file.vanished);
        if !was_rotated && siblings::lately_had_none(place, &family) {
            return Generations { postponed: Some(self.rotations.since), ..Generations::default() };
        }
        let (mut found, held_still) =
            siblings::examine_family(place, &family, Reach::Generations, |siblings| {
                let mut found = self.open_batch(&self.candidates(siblings), live, departed);
                let has_successors = found
                    .unseen
                    .iter()
                    .any(|(handle, _)| handle.status.len > 0 && !self.is_replaced_by(handle));
                found.lost |= departed.is_some_and(|file| has_gap(siblings, file, has_successors));
                found
            });
        if !held_still {
            found.postponed = Some(self.rotations.since);
        }
        found
    }

    fn open_batch(
        &self,
        candidates: &[&Sibling],
        live: Option<&Handle>,
        departed: Option<Departed>,
    ) -> Generations {
        let mut found = Generations::default();
        for sibling in candidates {
            if found.unseen.len() == BATCH {
                found.more = true;
                found.postpone(sibling);
                continue;
            }
            let Some(handle) = sibling.open(&self.opener) else {
                found.lost |= departed.is_some() && sibling.is_locked(&self.opener);
                continue;
            };
            let original = live.filter(|live| self.may_be_copy(&handle, live, departed));
            if original.is_some() && handle.status.len == 0 {
                // If it is still being made, it will be recent again once it has bytes.
                continue;
            }
            if original.is_some_and(|live| is_start_of(&handle, live)) {
                // The truncation is still to come, so the live file has all of this and more.
                found.postpone(sibling);
            } else if !self.has_seen(&handle) && !self.is_backup(&handle) {
                found.unseen.push((
                    handle,
                    if original.is_some() { StreamRole::Copy } else { StreamRole::Renamed },
                ));
            }
        }
        found
    }

    /// The siblings that are named like generations and recent enough to be new, from the oldest.
    fn candidates<'s>(&self, siblings: &'s [Sibling]) -> Vec<&'s Sibling> {
        let now_called = |stream: &FileStream| {
            siblings.iter().find(|s| s.status.is_same_file(&stream.handle.status))
        };
        let predecessor = self.streams.iter().rev().find_map(now_called).map(|s| s.name.as_str());
        let is_generation = |sibling: &&Sibling| match sibling.kinship {
            Kinship::Suffixed => true,
            Kinship::Infixed => predecessor.is_some_and(|name| same_shape(name, &sibling.name)),
            Kinship::Archive | Kinship::Loose => false,
        };
        let closed = self.recent(siblings).filter(|sibling| !self.holds(&sibling.status));
        let mut candidates: Vec<_> = closed.filter(is_generation).collect();
        candidates.retain(|s| !self.rotations.may_list(&s.status) || self.open_unseen(s).is_some());
        let own_name = self.rotations.place.file_name().and_then(|name| name.to_str());
        siblings::sort(&mut candidates, predecessor.or(own_name));
        candidates
    }

    fn recent<'s>(&self, siblings: &'s [Sibling]) -> impl Iterator<Item = &'s Sibling> {
        siblings.iter().filter(|sibling| sibling.status.modified >= self.rotations.since)
    }

    fn open_unseen(&self, sibling: &Sibling) -> Option<Handle> {
        sibling.open(&self.opener).filter(|handle| !self.has_seen(handle))
    }

    fn has_seen(&self, handle: &Handle) -> bool {
        self.holds(&handle.status)
            || self.rotations.lists(handle)
            || self.peers.as_ref().is_some_and(|peers| peers.have_seen(handle))
    }

    /// A renamed generation is older than the live file, and means that the path changed hands.
    fn may_be_copy(&self, sibling: &Handle, live: &Handle, departed: Option<Departed>) -> bool {
        let stayed = self.holds(&live.status)
            || departed.is_some_and(|file| file.status.may_be(&live.status));
        !sibling.status.is_same_file(&live.status)
            && (stayed || sibling.status.born > live.status.born)
    }

    /// Whether it is a copy of an open file that was written further afterwards.
    fn is_backup(&self, sibling: &Handle) -> bool {
        let part = sibling.status;
        let went_on = |file: &Handle| {
            file.stat().is_ok_and(|whole| part.modified <= whole.modified && part.len < whole.len)
        };
        let mut originals = self.streams.iter().map(|stream| &stream.handle);
        part.len > 0 && originals.any(|file| went_on(file) && is_start_of(sibling, file))
    }
}

impl Generations {
    fn postpone(&mut self, sibling: &Sibling) {
        let modified = sibling.status.modified;
        self.postponed = Some(self.postponed.map_or(modified, |other| other.min(modified)));
    }
}

fn is_start_of(part: &Handle, whole: &Handle) -> bool {
    Fingerprint::of(part).is_ok_and(|part| part.matches_content(whole))
}

/// Whether a generation after `departed` has probably been compressed or deleted.
fn has_gap(siblings: &[Sibling], departed: Departed, has_successors: bool) -> bool {
    let archives = siblings.iter().filter(|sibling| sibling.kinship == Kinship::Archive);
    let times: Vec<_> = archives.map(|archive| archive.status.modified).collect();
    let later = times.iter().filter(|time| **time > departed.status.modified).count();
    // Most compressors keep a file's time. With the others, a routine rotation makes one later archive.
    if times.contains(&departed.status.modified) {
        later > 0
    } else {
        later > 1 || (later == 0 && departed.vanished && has_successors)
    }
}
