//! The files beside a followed one that are named after it.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::gate::Gate;
use super::handle::{Handle, Status};
use super::names::{Family, Kinship, numbers, precedes};

/// How often to start over because a rotator was renaming files meanwhile.
const ATTEMPTS: usize = 16;

pub(super) struct Sibling {
    pub name: String,
    pub kinship: Kinship,
    pub status: Status,
    path: PathBuf,
    /// When it was last renamed or written.
    changed: (i64, i64),
}

#[derive(PartialEq, Eq, Hash)]
struct Entry {
    path: PathBuf,
    inode: u64,
}

impl Sibling {
    /// `None` if it is unreadable, or no longer has this name.
    pub(super) fn open(&self, gate: &Gate) -> Option<Handle> {
        gate.open(&self.path).ok()?.filter(|handle| handle.status.is_same_file(&self.status))
    }

    /// Whether it holds bytes that we may not read.
    pub(super) fn is_locked(&self, gate: &Gate) -> bool {
        self.status.len > 0 && gate.open(&self.path).is_err()
    }
}

/// Calls `examine` with the siblings of `place`, and again if any was renamed meanwhile, since it
/// may then have been missed. Also returns whether they held still in the end.
pub(super) fn examine<T>(place: &Path, examine: impl FnMut(&[Sibling]) -> T) -> (T, bool) {
    examine_family(place, &Family::of(place), examine)
}

/// Like [`examine`], for a family with more members than `place`'s name tells.
pub(super) fn examine_family<T>(
    place: &Path,
    family: &Family,
    mut examine: impl FnMut(&[Sibling]) -> T,
) -> (T, bool) {
    let mut before = list(place, family);
    let mut attempts = 1..ATTEMPTS;
    loop {
        let siblings: Vec<_> = before.iter().filter_map(|entry| describe(entry, family)).collect();
        let result = examine(&siblings);
        let after = if before.is_empty() { HashSet::new() } else { list(place, family) };
        let still = before.is_subset(&after);
        if still || attempts.next().is_none() {
            return (result, still);
        }
        before = after;
    }
}

/// Opens the file in `place`'s folder that may be the one of `status`, whatever it is called now.
pub(super) fn find_renamed(place: &Path, status: &Status, gate: &Gate) -> Option<Handle> {
    let is_it =
        |entry: &fs::DirEntry| entry.metadata().is_ok_and(|at| status.may_be(&Status::of(&at)));
    let search = |_: &[Sibling]| gate.open(&entries(place).find(is_it)?.path()).ok()?;
    examine(place, search).0
}

/// Sorts generations from the oldest. Numbers count away from the name that the generation before
/// them has now, in whichever direction; times are the second choice, as they tie and as a late
/// write disturbs them.
pub(super) fn sort(generations: &mut [&Sibling], predecessor: Option<&str>) {
    let names = || generations.iter().map(|sibling| sibling.name.as_str());
    let upwards = predecessor.is_some_and(|first| names().all(|name| precedes(first, name)));
    let downwards = predecessor.is_some_and(|first| names().all(|name| precedes(name, first)));
    // Rotators that shift every name along, so that the oldest has the highest number, keep `.1`.
    let shifted = generations.iter().any(|sibling| numbers(&sibling.name).last() == Some(&1));
    generations.sort_by_cached_key(|sibling| numbers(&sibling.name));
    if downwards || (shifted && !upwards) {
        generations.reverse();
    }
    if !upwards && !downwards {
        generations.sort_by_key(|sibling| (sibling.status.modified, sibling.changed));
    }
}

fn entries(place: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    place.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten()
}

fn list(place: &Path, family: &Family) -> HashSet<Entry> {
    entries(place)
        .filter(|entry| family.kinship(&entry.file_name().to_string_lossy()).is_some())
        .map(|entry| Entry { path: entry.path(), inode: entry.ino() })
        .collect()
}

fn describe(entry: &Entry, family: &Family) -> Option<Sibling> {
    let metadata = fs::symlink_metadata(&entry.path).ok().filter(fs::Metadata::is_file)?;
    let name = entry.path.file_name()?.to_string_lossy().into_owned();
    Some(Sibling {
        kinship: family.kinship(&name)?,
        name,
        status: Status::of(&metadata),
        path: entry.path.clone(),
        changed: (metadata.ctime(), metadata.ctime_nsec()),
    })
}
