//! The files beside a followed one that are named after it.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::handle::{FileStatus, Handle};
use super::names::{Kinship, NameFamily, numbers, precedes};
use super::opener::Opener;
use crate::listing::{ListedName, Listing};

/// How often to start over because a rotator was renaming files meanwhile.
const ATTEMPTS: usize = 16;

pub(super) struct Sibling {
    pub name: String,
    pub kinship: Kinship,
    pub status: FileStatus,
    path: PathBuf,
    /// When it was last renamed or written.
    changed: (i64, i64),
}

/// Which relatives are looked at.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Generations,
    AnyRelative,
}

#[derive(PartialEq, Eq, Hash)]
struct ListedSibling {
    path: PathBuf,
    inode: u64,
}

impl Sibling {
    /// `None` if it is unreadable, or no longer has this name.
    pub(super) fn open(&self, opener: &Opener) -> Option<Handle> {
        opener.open(&self.path).ok()?.filter(|handle| handle.status.is_same_file(&self.status))
    }

    /// Whether it holds bytes that we may not read.
    pub(super) fn is_locked(&self, opener: &Opener) -> bool {
        self.status.len > 0 && opener.open(&self.path).is_err()
    }
}

/// Calls `examine` with the generations and archives of `place`, and again if any was renamed
/// meanwhile, since it may then have been missed. Also returns whether they held still in the end.
pub(super) fn examine<T>(place: &Path, examine: impl FnMut(&[Sibling]) -> T) -> (T, bool) {
    examine_family(place, &NameFamily::of(place), Reach::Generations, examine)
}

/// Like [`examine`], for other relatives too.
pub(super) fn examine_family<T>(
    place: &Path,
    family: &NameFamily,
    reach: Reach,
    mut examine: impl FnMut(&[Sibling]) -> T,
) -> (T, bool) {
    let folder = folder_of(place);
    let list = || relatives(folder, &Listing::current(folder), family, reach);
    let mut before = list();
    let mut attempts = 1..ATTEMPTS;
    loop {
        let siblings: Vec<_> = before.iter().filter_map(|entry| describe(entry, family)).collect();
        let result = examine(&siblings);
        let after = if before.is_empty() { HashSet::new() } else { list() };
        let still = before.is_subset(&after);
        if still || attempts.next().is_none() {
            return (result, still);
        }
        before = after;
    }
}

/// Whether `place` is in a large folder that had no generation of it a moment ago. A busy folder
/// of thousands cannot be listed afresh for each file that comes or goes.
pub(super) fn lately_had_none(place: &Path, family: &NameFamily) -> bool {
    let folder = folder_of(place);
    Listing::recent(folder)
        .is_some_and(|listing| relatives(folder, &listing, family, Reach::Generations).is_empty())
}

/// Opens the file in `place`'s folder that may be the one of `status`, whatever it is called now.
pub(super) fn find_renamed(place: &Path, status: &FileStatus, opener: &Opener) -> Option<Handle> {
    let (folder, family) = (folder_of(place), NameFamily::of(place));
    let is_it = |path: &PathBuf| {
        fs::symlink_metadata(path).is_ok_and(|at| status.may_be(&FileStatus::of(&at)))
    };
    let search = |_: &[Sibling]| {
        let listing = Listing::current(folder);
        // Some file systems list other inode numbers than `stat` gives.
        let likely = if listing.is_large() {
            listing.starting_with(family.prefix())
        } else {
            listing.entries()
        };
        let by_inode = listing.entries().iter().filter(|entry| entry.inode == status.inode);
        let path = by_inode.chain(likely).map(|entry| folder.join(&*entry.name)).find(is_it)?;
        opener.open(&path).ok()?
    };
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

fn folder_of(place: &Path) -> &Path {
    place.parent().unwrap_or(place)
}

fn relatives(
    folder: &Path,
    listing: &Listing,
    family: &NameFamily,
    reach: Reach,
) -> HashSet<ListedSibling> {
    let is_relative = |entry: &&ListedName| match family.kinship(&entry.name.to_string_lossy()) {
        Some(Kinship::Loose) => reach == Reach::AnyRelative,
        kinship => kinship.is_some(),
    };
    let related = listing.starting_with(family.prefix()).iter().filter(is_relative);
    related
        .map(|entry| ListedSibling { path: folder.join(&*entry.name), inode: entry.inode })
        .collect()
}

fn describe(entry: &ListedSibling, family: &NameFamily) -> Option<Sibling> {
    let metadata = fs::symlink_metadata(&entry.path).ok().filter(fs::Metadata::is_file)?;
    let name = entry.path.file_name()?.to_string_lossy().into_owned();
    Some(Sibling {
        kinship: family.kinship(&name)?,
        name,
        status: FileStatus::of(&metadata),
        path: entry.path.clone(),
        changed: (metadata.ctime(), metadata.ctime_nsec()),
    })
}
