//! Knowing a file by its content: at its head, and just before the place that was read to.

use std::io;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::handle::{FileStatus, Handle};

/// How much is compared at each of the two places.
pub(super) const SAMPLE_BYTES: usize = 1024;

/// The content of a file that is being read.
#[derive(Clone)]
pub(super) struct Sample {
    /// Where reading goes on.
    pub offset: u64,
    /// The file's first bytes, read yet or not. NULs at their end are left out, as a writer may
    /// still fill them in.
    pub head: Vec<u8>,
    /// The bytes just before `offset`.
    pub tail: Vec<u8>,
}

/// A [`Sample`] fit for storing: it holds none of the file's text.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    pub status: FileStatus,
    pub offset: u64,
    head: Digest,
    tail: Digest,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Digest {
    len: u16,
    xxh3: u64,
}

impl Sample {
    pub(super) fn take(handle: &Handle, offset: u64) -> io::Result<Self> {
        // If the file has just shrunk, the zeros that stay make the next comparison fail.
        let mut tail = vec![0; offset.min(SAMPLE_BYTES as u64) as usize];
        let start = offset - tail.len() as u64;
        handle.read_at(&mut tail, start)?;
        let mut sample = Self { offset, head: Vec::new(), tail };
        sample.check_head(handle)?;
        Ok(sample)
    }

    /// Whether the file still starts as it did. Learns more of a head that was short.
    pub(super) fn check_head(&mut self, handle: &Handle) -> io::Result<bool> {
        let mut head = handle.bytes_at(0, SAMPLE_BYTES)?;
        let same = head.starts_with(&self.head);
        if same {
            head.truncate(head.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1));
            if head.len() != self.head.len() {
                head.shrink_to_fit();
                self.head = head;
            }
        }
        Ok(same)
    }

    /// Whether the file still holds what was read from it.
    pub(super) fn check(&mut self, handle: &Handle) -> io::Result<bool> {
        let start = self.offset - self.tail.len() as u64;
        Ok(handle.bytes_at(start, self.tail.len())? == self.tail && self.check_head(handle)?)
    }

    /// Moves on to `offset`, which comes right after `before`.
    pub(super) fn advance(&mut self, offset: u64, before: &[u8]) {
        self.offset = offset;
        self.tail.clear();
        self.tail.extend_from_slice(&before[before.len().saturating_sub(SAMPLE_BYTES)..]);
    }

    pub(super) fn fingerprint(&self, status: FileStatus) -> Fingerprint {
        let (head, tail) = (Digest::of(&self.head), Digest::of(&self.tail));
        Fingerprint { status, offset: self.offset, head, tail }
    }
}

impl Fingerprint {
    /// Of a whole file, as if it had been read to its end.
    pub(super) fn of(handle: &Handle) -> io::Result<Self> {
        Ok(Sample::take(handle, handle.status.len)?.fingerprint(handle.status))
    }

    /// Of a file that cannot be opened, as if it had been read to its end.
    pub(super) fn without_content(status: FileStatus) -> Self {
        Self { status, offset: status.len, head: Digest::of(&[]), tail: Digest::of(&[]) }
    }

    /// Whether it was taken of no content, so that any file matches.
    pub(super) fn is_blank(&self) -> bool {
        self.head.len == 0 && self.offset == 0
    }

    pub(super) fn matches_head(&self, handle: &Handle) -> bool {
        self.head.matches(handle, 0)
    }

    /// As [`matches_head`](Self::matches_head), for the first bytes of a file.
    pub(super) fn has_head(&self, bytes: &[u8]) -> bool {
        bytes.get(..self.head.len.into()).is_some_and(|head| Digest::of(head) == self.head)
    }

    /// Whether this file, or a copy of it, holds the same content.
    pub(super) fn matches_content(&self, handle: &Handle) -> bool {
        let start = self.offset.saturating_sub(self.tail.len.into());
        self.matches_head(handle) && self.tail.matches(handle, start)
    }

    /// Whether this is the very file, with at most more added.
    pub(super) fn matches(&self, handle: &Handle) -> bool {
        self.status.may_be(&handle.status) && self.matches_content(handle)
    }
}

impl Digest {
    fn of(bytes: &[u8]) -> Self {
        Self { len: bytes.len() as u16, xxh3: xxh3_64(bytes) }
    }

    fn matches(&self, handle: &Handle, offset: u64) -> bool {
        handle.bytes_at(offset, self.len.into()).is_ok_and(|bytes| Self::of(&bytes) == *self)
    }
}
