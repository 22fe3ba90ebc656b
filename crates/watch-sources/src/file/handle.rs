//! An open file, and what `stat` last said about it.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// Nanoseconds since 1970, by the file system's clock.
pub(super) type Time = i64;

#[derive(Clone)]
pub(super) struct Handle {
    pub file: Arc<File>,
    /// Where it was when it was opened, without symlinks.
    pub real: PathBuf,
    pub status: FileStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FileStatus {
    pub device: u64,
    pub inode: u64,
    /// Where the file system records it. It tells apart two files that had the same inode.
    pub born: Option<Time>,
    pub modified: Time,
    pub len: u64,
    /// Whether it still has a name.
    pub linked: bool,
}

/// Tells files apart across a reboot, which can renumber devices. Where the file system records no
/// birth, or within one tick of its clock, a later file may get the id of a deleted one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct FileId {
    inode: u64,
    birth_or_device: u64,
}

impl FileId {
    pub(super) fn to_bytes(self) -> [u8; 16] {
        (u128::from(self.inode) << 64 | u128::from(self.birth_or_device)).to_le_bytes()
    }
}

impl Handle {
    /// Fills `buffer` from `offset` as far as the file goes, and returns how far that was.
    pub(super) fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            match self.file.read_at(&mut buffer[filled..], offset + filled as u64) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok(filled)
    }

    /// The `len` bytes at `offset`, or as many of them as exist.
    pub(super) fn bytes_at(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        let count = self.read_at(&mut bytes, offset)?;
        bytes.truncate(count);
        Ok(bytes)
    }

    /// Where the line that is unfinished at `offset` may start. Only the listener can tell exactly.
    pub(super) fn line_start_before(&self, offset: u64) -> io::Result<u64> {
        let ends_line = offset > 0 && self.bytes_at(offset - 1, 1)? == b"\n";
        Ok(if ends_line { offset } else { 0 })
    }

    pub(super) fn stat(&self) -> io::Result<FileStatus> {
        Ok(FileStatus::of(&self.file.metadata()?))
    }
}

impl FileStatus {
    pub(super) fn at(path: &Path) -> io::Result<Self> {
        Ok(Self::of(&fs::metadata(path)?))
    }

    pub(super) fn of(metadata: &Metadata) -> Self {
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            born: metadata.created().ok().map(time),
            modified: metadata.modified().map_or(0, time),
            len: metadata.len(),
            linked: metadata.nlink() > 0,
        }
    }

    pub(super) fn id(&self) -> FileId {
        FileId {
            inode: self.inode,
            birth_or_device: self.born.map_or(self.device, Time::cast_unsigned),
        }
    }

    /// Exact while one of the two is held open, since its inode cannot be given out again.
    pub(super) fn is_same_file(&self, other: &Self) -> bool {
        (self.device, self.inode) == (other.device, other.inode)
    }

    /// For a file that was not held open meanwhile. A reboot can renumber devices, so the caller
    /// must compare content too.
    pub(super) fn may_be(&self, other: &Self) -> bool {
        self.inode == other.inode && self.born.zip(other.born).is_none_or(|(a, b)| a == b)
    }
}

pub(super) fn time(time: SystemTime) -> Time {
    time.duration_since(UNIX_EPOCH).map_or(0, |age| age.as_nanos().try_into().unwrap_or(Time::MAX))
}
