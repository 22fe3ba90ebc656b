//! The names in a folder. The listing of a large one is shared, so that ten thousand watches in it
//! do not each read it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use crate::lock;

/// A folder with fewer names is simply read again.
const LARGE: usize = 256;
const MAX_SHARED: usize = 32;
const KEPT_FOR: Duration = Duration::from_secs(10);
/// How old a listing may be for [`Listing::recent`].
const RECENT: Duration = Duration::from_secs(1);

static SHARED: Mutex<BTreeMap<PathBuf, Arc<Listing>>> = Mutex::new(BTreeMap::new());

pub(crate) struct Listing {
    /// By name.
    entries: Vec<ListedName>,
    /// `None` if the folder could change without its stamp changing.
    stamp: Option<FolderStamp>,
    taken: Instant,
}

pub(crate) struct ListedName {
    pub name: Box<OsStr>,
    pub inode: u64,
}

#[derive(PartialEq)]
struct FolderStamp {
    device: u64,
    inode: u64,
    changed: (i64, i64),
}

impl Listing {
    /// The folder as it is now. Empty if it cannot be read.
    pub(crate) fn current(folder: &Path) -> Arc<Self> {
        let known = lock(&SHARED).get(folder).cloned();
        let stamp = FolderStamp::of(folder);
        if let Some(known) = known.filter(|known| stamp.is_some() && known.stamp == stamp) {
            return known;
        }
        let listing = Arc::new(Self::read(folder, stamp));
        let mut shared = lock(&SHARED);
        shared.remove(folder);
        if listing.is_large() {
            if shared.len() == MAX_SHARED {
                shared.pop_first();
            }
            shared.insert(folder.to_owned(), listing.clone());
        }
        listing
    }

    /// A large folder as it was within the last second, if somebody read it then.
    pub(crate) fn recent(folder: &Path) -> Option<Arc<Self>> {
        lock(&SHARED).get(folder).filter(|listing| listing.taken.elapsed() < RECENT).cloned()
    }

    /// Frees the shared listings that have had their time.
    pub(crate) fn forget_old() {
        lock(&SHARED).retain(|_, listing| listing.taken.elapsed() < KEPT_FOR);
    }

    fn read(folder: &Path, stamp: Option<FolderStamp>) -> Self {
        let stamp = stamp.filter(FolderStamp::is_settled);
        let taken = Instant::now();
        let Ok(names) = fs::read_dir(folder) else {
            return Self { entries: Vec::new(), stamp: None, taken };
        };
        let mut entries: Vec<_> = names
            .flatten()
            .map(|entry| ListedName { name: entry.file_name().into(), inode: entry.ino() })
            .collect();
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Self { entries, stamp, taken }
    }

    pub(crate) fn is_large(&self) -> bool {
        self.entries.len() >= LARGE
    }

    pub(crate) fn entries(&self) -> &[ListedName] {
        &self.entries
    }

    /// `prefix` may come from a name that was not UTF-8, and then counts up to its first such byte.
    pub(crate) fn starting_with(&self, prefix: &str) -> &[ListedName] {
        let prefix = prefix.split(char::REPLACEMENT_CHARACTER).next().unwrap_or(prefix).as_bytes();
        let from = self.entries.partition_point(|entry| entry.name.as_bytes() < prefix);
        let rest = &self.entries[from..];
        &rest[..rest.partition_point(|entry| entry.name.as_bytes().starts_with(prefix))]
    }
}

impl FolderStamp {
    fn of(folder: &Path) -> Option<Self> {
        let metadata = fs::metadata(folder).ok()?;
        let changed = (metadata.ctime(), metadata.ctime_nsec());
        Some(Self { device: metadata.dev(), inode: metadata.ino(), changed })
    }

    /// Whether the file system's clock has ticked since, so that the next change will show.
    fn is_settled(&self) -> bool {
        let (seconds, nanos) = self.changed;
        let tick = if nanos == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
        let changed = Duration::new(seconds.max(0).cast_unsigned(), nanos as u32);
        SystemTime::now().duration_since(UNIX_EPOCH).is_ok_and(|now| now > changed + tick)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_folder_is_read_once_until_it_changes() {
        let folder = tempfile::tempdir().unwrap();
        let create = |name: &str| fs::write(folder.path().join(name), "").unwrap();
        (0..LARGE).for_each(|number| create(&format!("{number}.log")));
        let current = || Listing::current(folder.path());
        while !Arc::ptr_eq(&current(), &current()) {
            std::thread::yield_now();
        }
        assert_eq!(current().starting_with("7.").len(), 1);
        create("7.log.1");
        assert_eq!(current().starting_with("7.").len(), 2);
    }
}
