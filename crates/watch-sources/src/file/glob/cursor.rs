//! Where a watch of many files stands, in parts, so that saving it costs only what has changed.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64;

use crate::file::fingerprint::Fingerprint;
use crate::file::handle::{FileId, Time};
use crate::{Cursor, Mark};

/// A change copies one shard, and a comparison passes over those that two cursors share.
const SHARDS: usize = 256;

type Shard = BTreeMap<u64, Arc<GlobCursorPart>>;

/// Where a source of several files stopped, for [`FileOptions::resume`](crate::FileOptions::resume).
///
/// Like a [`Cursor`], it holds none of the files' text. A clone is cheap. Store it whole, or keep
/// its parts apart and apply each one's [changes](Self::changes_since).
#[derive(Clone, Debug, Default)]
pub struct GlobCursor {
    /// Any number of whole [`CursorRecords`], and then one shard that may hold any key.
    shards: Vec<Arc<Shard>>,
}

/// A piece of a [`GlobCursor`] that can be stored by itself, such as the place in one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct GlobCursorPart(pub(super) CursorRecord);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum CursorRecord {
    Followed(FollowedPath),
    Left(LeftFile),
    /// Of a path that is new to the watch, generations last written before this are not read.
    UnreadSince(Time),
    /// An archive that was last written before this holds nothing that was missed.
    ArchivesSince(Time),
    Barred(BarredPath),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FollowedPath {
    #[serde(with = "crate::file::stored_path")]
    pub path: Arc<Path>,
    pub cursor: Cursor,
    /// Since when it has had neither a file of its own nor bytes in a renamed one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vacant_since: Option<SystemTime>,
}

/// A file that no follower holds, and that is not to be heard again under another name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct LeftFile {
    pub fingerprint: Fingerprint,
    /// It was not read, but repeats the start of a file that is.
    pub is_copy: bool,
}

/// A folder or a link that could not be looked into, so that what it held is not known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct BarredPath {
    #[serde(with = "crate::file::stored_path")]
    pub path: Arc<Path>,
    /// A file in it that is older than this is not new.
    pub since: Time,
}

/// Parts by key.
#[derive(Clone)]
pub(super) struct CursorRecords(Vec<Arc<Shard>>);

pub(super) const UNREAD_SINCE_KEY: u64 = 0;
pub(super) const ARCHIVES_SINCE_KEY: u64 = 1;

pub(super) fn key_of_barred(path: &Path) -> u64 {
    !key_of_path(path)
}

pub(super) fn key_of_path(path: &Path) -> u64 {
    xxh3_64(path.as_os_str().as_bytes())
}

pub(super) fn key_of_file(id: FileId) -> u64 {
    xxh3_64(&id.to_bytes())
}

impl FollowedPath {
    /// Where its current file really is, if that is not at its path.
    pub(super) fn elsewhere(&self) -> Option<&Path> {
        let current = self.cursor.streams.last().filter(|last| last.current)?;
        (*current.real != *self.path).then_some(&current.real)
    }
}

impl CursorRecord {
    fn key(&self) -> u64 {
        match self {
            Self::Followed(followed) => key_of_path(&followed.path),
            Self::Left(left) => key_of_file(left.fingerprint.status.id()),
            Self::UnreadSince(_) => UNREAD_SINCE_KEY,
            Self::ArchivesSince(_) => ARCHIVES_SINCE_KEY,
            Self::Barred(barred) => key_of_barred(&barred.path),
        }
    }
}

impl GlobCursor {
    /// Puts together the latest part of every key.
    pub fn from_parts(parts: impl IntoIterator<Item = GlobCursorPart>) -> Self {
        Self { shards: vec![shard_of(parts)] }
    }

    /// Adds one more stored part to a cursor that is being [put together](Self::from_parts).
    pub fn add_part(&mut self, part: GlobCursorPart) {
        match self.shards.last_mut() {
            Some(shard) => _ = Arc::make_mut(shard).insert(part.0.key(), Arc::new(part)),
            None => *self = Self::from_parts([part]),
        }
    }

    /// The part with this key.
    pub fn part(&self, key: u64) -> Option<&GlobCursorPart> {
        let by_key = self.shards.iter().skip(key as usize % SHARDS).step_by(SHARDS);
        by_key.chain(self.shards.last()).find_map(|shard| shard.get(&key)).map(|part| &**part)
    }

    /// The parts that differ from `older`'s, by key; `None` stands for one that is gone.
    pub fn changes_since<'a>(&'a self, older: &Self) -> BTreeMap<u64, Option<&'a GlobCursorPart>> {
        let is_shared = |index: usize| match (self.shards.get(index), older.shards.get(index)) {
            (Some(ours), Some(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => false,
        };
        // A part may have moved from one shard to another.
        let mut before = BTreeMap::new();
        for (_, shard) in older.shards.iter().enumerate().filter(|(index, _)| !is_shared(*index)) {
            before.extend(shard.iter());
        }
        let mut changes = BTreeMap::new();
        for (_, shard) in self.shards.iter().enumerate().filter(|(index, _)| !is_shared(*index)) {
            for (key, part) in shard.iter() {
                if before.remove(key).is_none_or(|old| !Arc::ptr_eq(old, part) && old != part) {
                    changes.insert(*key, Some(&**part));
                }
            }
        }
        changes.extend(before.into_keys().map(|key| (*key, None)));
        changes
    }

    /// The open paths get the last shard, where [`apply_marks`](Self::apply_marks) finds them.
    pub(super) fn joining(
        tables: [&CursorRecords; 2],
        open: impl Iterator<Item = FollowedPath>,
    ) -> Self {
        let settled = tables.iter().flat_map(|parts| parts.0.iter().cloned());
        let open = shard_of(open.map(CursorRecord::Followed).map(GlobCursorPart));
        Self { shards: settled.chain([open]).collect() }
    }

    /// As [`Cursor::apply_marks`], for the paths that are open.
    pub(crate) fn apply_marks(&mut self, mark: impl Fn(u64) -> Option<Mark>) {
        let Some(open) = self.shards.get_mut(2 * SHARDS) else { return };
        for part in Arc::make_mut(open).values_mut() {
            if let CursorRecord::Followed(followed) = &mut Arc::make_mut(part).0 {
                followed.cursor.apply_marks(&mark);
            }
        }
    }

    /// Each path that is followed, and the place in it.
    pub(crate) fn followed(&self) -> impl Iterator<Item = (&Path, &Cursor)> {
        self.parts().filter_map(|part| match &part.0 {
            CursorRecord::Followed(followed) => Some((&*followed.path, &followed.cursor)),
            _ => None,
        })
    }

    pub(super) fn parts(&self) -> impl Iterator<Item = &Arc<GlobCursorPart>> {
        self.shards.iter().flat_map(|shard| shard.values())
    }
}

impl PartialEq for GlobCursor {
    fn eq(&self, other: &Self) -> bool {
        self.changes_since(other).is_empty()
    }
}

impl Serialize for GlobCursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.parts())
    }
}

impl<'de> Deserialize<'de> for GlobCursor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from_parts)
    }
}

impl Default for CursorRecords {
    fn default() -> Self {
        Self(vec![Arc::default(); SHARDS])
    }
}

impl CursorRecords {
    pub(super) fn get(&self, key: u64) -> Option<&CursorRecord> {
        self.0[key as usize % SHARDS].get(&key).map(|part| &part.0)
    }

    pub(super) fn insert(&mut self, part: CursorRecord) {
        self.insert_shared(Arc::new(GlobCursorPart(part)));
    }

    pub(super) fn insert_shared(&mut self, part: Arc<GlobCursorPart>) {
        let key = part.0.key();
        Arc::make_mut(&mut self.0[key as usize % SHARDS]).insert(key, part);
    }

    pub(super) fn remove(&mut self, key: u64) -> Option<CursorRecord> {
        self.get(key)?;
        let part = Arc::make_mut(&mut self.0[key as usize % SHARDS]).remove(&key)?;
        Some(Arc::unwrap_or_clone(part).0)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &CursorRecord> {
        self.0.iter().flat_map(|shard| shard.values()).map(|part| &part.0)
    }
}

fn shard_of(parts: impl IntoIterator<Item = GlobCursorPart>) -> Arc<Shard> {
    Arc::new(parts.into_iter().map(|part| (part.0.key(), Arc::new(part))).collect())
}
