//! Generations that gzip compressed while nobody held them open.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use flate2::bufread::MultiGzDecoder;

use super::fingerprint::{Fingerprint, SAMPLE_BYTES};
use super::handle::{FileStatus, Handle, Time};
use super::names::Kinship;
use super::opener::Opener;
use super::siblings::{self, Sibling};
use crate::READ_BYTES;

/// The most that is unpacked for one file at one resumption, since other watches wait meanwhile.
const MAX_UNPACKED_BYTES: u64 = 1 << 30;
const MAX_ARCHIVES: usize = 64;

/// Some compressors keep only the whole seconds of a file's time.
const TIME_SLACK: Time = 1_000_000_000;

/// The archives beside a file that may hold something unread, from the oldest.
pub(super) struct Archives {
    waiting: VecDeque<Archive>,
    bytes_left: u64,
    /// When the latest one that was accounted for was last written.
    pub accounted_until: Option<Time>,
}

struct Archive {
    handle: Handle,
    /// The first bytes of its content.
    head: Vec<u8>,
    /// The low bits of its content's length.
    len: u32,
}

/// What an archive holds of a file that was being read.
pub(super) enum Archived {
    /// The file, unpacked, with more in it than was read.
    Rest(Handle),
    NothingUnread,
    Missing,
}

impl Archives {
    pub(super) fn beside(place: &Path, since: Time, opener: &Opener) -> Self {
        let gather = |siblings: &[Sibling]| {
            // While the plain file is there, its archive is still being made.
            let is_finished = |archive: &Sibling| {
                let plain = archive.name.strip_suffix(".gz");
                plain.is_some_and(|plain| siblings.iter().all(|other| other.name != plain))
            };
            let is_wanted = |sibling: &&Sibling| {
                sibling.kinship == Kinship::Archive
                    && sibling.status.modified >= since.saturating_sub(TIME_SLACK)
                    && is_finished(sibling)
            };
            let mut wanted: Vec<_> = siblings.iter().filter(is_wanted).collect();
            siblings::sort(&mut wanted, None);
            let opened =
                wanted.iter().filter_map(|sibling| Archive::of(sibling.open(opener)?).ok());
            opened.take(MAX_ARCHIVES).collect()
        };
        let waiting = siblings::examine(place, gather).0;
        Self { waiting, bytes_left: MAX_UNPACKED_BYTES, accounted_until: None }
    }

    /// Looks for a file by its content. Of what lies before `needed_from`, only samples are unpacked.
    pub(super) fn take(&mut self, file: &Fingerprint, needed_from: u64) -> Archived {
        for index in 0..self.waiting.len() {
            let archive = &self.waiting[index];
            if archive.handle.status.modified < file.status.modified.saturating_sub(TIME_SLACK)
                || !file.has_head(&archive.head)
            {
                continue;
            }
            let found = if archive.len == needed_from as u32 {
                Archived::NothingUnread
            } else if file.is_blank() {
                continue;
            } else {
                match archive.unpack(needed_from, &mut self.bytes_left) {
                    Ok(copy) if file.matches_content(&copy) => Archived::Rest(copy),
                    // The writer went on between copy and truncation, and we read that too.
                    Ok(copy) if copy.status.len < needed_from => Archived::NothingUnread,
                    _ => continue,
                }
            };
            self.accounted_until = Some(archive.handle.status.modified);
            if !file.is_blank() {
                self.waiting.drain(..=index);
            }
            return found;
        }
        Archived::Missing
    }

    pub(super) fn has_later(&self, than: Time) -> bool {
        self.waiting.iter().any(|archive| archive.handle.status.modified > than)
    }

    /// Unpacks the oldest archive that was last written at `since` or later, and is none of `known`.
    pub(super) fn take_unseen(
        &mut self,
        since: Time,
        known: &[Fingerprint],
    ) -> Option<io::Result<Handle>> {
        loop {
            let archive = self.waiting.pop_front()?;
            let modified = archive.handle.status.modified;
            if modified < since {
                continue;
            }
            self.accounted_until = Some(modified);
            let is_it = |file: &Fingerprint| {
                file.offset as u32 == archive.len && file.has_head(&archive.head)
            };
            if !archive.head.is_empty() && !known.iter().any(is_it) {
                return Some(archive.unpack(0, &mut self.bytes_left));
            }
        }
    }
}

impl Archive {
    fn of(handle: Handle) -> io::Result<Self> {
        let mut head = Vec::new();
        content(&handle.file)?.take(SAMPLE_BYTES as u64).read_to_end(&mut head)?;
        let mut len = [0; 4];
        handle.read_at(&mut len, handle.status.len.saturating_sub(4))?;
        Ok(Self { handle, head, len: u32::from_le_bytes(len) })
    }

    /// Into a sparse file without a name, which is then read like any copy.
    fn unpack(&self, needed_from: u64, bytes_left: &mut u64) -> io::Result<Handle> {
        let copy = tempfile::tempfile()?;
        let mut content = content(&self.handle.file)?;
        let mut block = vec![0; READ_BYTES];
        let mut offset = 0;
        loop {
            let count = content.read(&mut block)?;
            if count == 0 {
                break;
            }
            *bytes_left =
                bytes_left.checked_sub(count as u64).ok_or(io::ErrorKind::FileTooLarge)?;
            let end = offset + count as u64;
            if offset < SAMPLE_BYTES as u64 || end + SAMPLE_BYTES as u64 > needed_from {
                copy.write_all_at(&block[..count], offset)?;
            }
            offset = end;
        }
        copy.set_len(offset)?;
        // So that a cursor taken in it leads back to the archive.
        copy.set_modified(
            UNIX_EPOCH + Duration::from_nanos(self.handle.status.modified.cast_unsigned()),
        )?;
        let status = FileStatus::of(&copy.metadata()?);
        Ok(Handle { file: copy.into(), real: self.handle.real.clone(), status })
    }
}

fn content(mut archive: &File) -> io::Result<impl Read> {
    archive.rewind()?;
    Ok(MultiGzDecoder::new(BufReader::new(archive)))
}
