//! A file that is replaced by a longer copy of itself, as `rsync`, `scp` and editors do it.
//!
//! Reading goes on in the copy where it stood. But a job that is run again may begin its log as it
//! did before, and that is news, so a short file counts as a copy only if it came in one step.

use std::cmp::Ordering;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use tokio::time::Instant;

use super::fingerprint::{Fingerprint, SAMPLE_BYTES, Sample};
use super::follower::PathFollower;
use super::handle::Handle;
use super::stream::{FileStream, StreamRole};
use super::writers::Writers;

/// How long a file that repeats its predecessor is given to grow past it.
const COPYING_TIME: Duration = Duration::from_secs(2);

/// The content of a file that was truncated or has left the path, until the next file there turns
/// out to repeat it or not.
pub(super) struct Predecessor {
    content: Sample,
    /// Set once the next file has begun alike. It is not read until then.
    due: Option<Instant>,
}

impl Predecessor {
    /// `None` for a short file.
    pub(super) fn of(content: Sample) -> Option<Box<Self>> {
        (content.offset >= SAMPLE_BYTES as u64).then(|| Box::new(Self { content, due: None }))
    }
}

impl PathFollower {
    /// Until when the current file is not read, since it may be a copy in the making.
    pub(super) fn awaits_copy_until(&self) -> Option<Instant> {
        self.predecessor.as_ref()?.due.filter(|_| self.current().is_some())
    }

    /// Passes over what the current file repeats of its predecessor, once it has outgrown that.
    pub(super) fn compare_with_predecessor(&mut self) -> io::Result<()> {
        let Some(current) = self.predecessor.as_ref().and(self.current()) else { return Ok(()) };
        let (file, is_unread) = (current.handle.clone(), current.sample.offset == 0);
        let Some(mut earlier) = self.predecessor.take().filter(|_| is_unread) else {
            return Ok(());
        };
        if file.status.len > earlier.content.offset {
            let offset = earlier.content.offset;
            if earlier.content.check(&file)? {
                let line_start = file.line_start_before(offset)?;
                let unread = self.streams.pop().filter(|unread| unread.unannounced().is_none());
                self.closed.extend(unread.map(|unread| unread.id));
                self.add(file, StreamRole::Current, line_start, offset)?;
            }
        } else if file.status.len == 0 {
            earlier.due = None;
            self.predecessor = Some(earlier);
        } else if earlier.content.head.starts_with(&file.bytes_at(0, SAMPLE_BYTES)?)
            && *earlier.due.get_or_insert(self.looked_at + COPYING_TIME) > self.looked_at
        {
            self.predecessor = Some(earlier);
        }
        Ok(())
    }

    /// Whether `copy` has taken the place of one of its files.
    pub(super) fn is_replaced_by(&self, copy: &Handle) -> bool {
        self.streams.iter().any(|stream| replaced_by(stream, copy).is_some())
    }

    /// Lets a stream go on in `copy`, if that took the place of the stream's file in one step.
    /// Returns whether it did.
    pub(super) fn continue_in(&mut self, copy: &Handle, role: StreamRole) -> io::Result<bool> {
        // Only the last stream can become the current one.
        let first =
            if role == StreamRole::Current { self.streams.len().saturating_sub(1) } else { 0 };
        let replaced = |stream: &FileStream| replaced_by(stream, copy);
        let mut candidates = self.streams.iter().enumerate().skip(first);
        let Some((index, original)) = candidates.find_map(|(at, it)| Some((at, replaced(it)?)))
        else {
            return Ok(false);
        };
        let stream = &mut self.streams[index];
        (stream.handle, stream.role, stream.active_at) = (copy.clone(), role, self.looked_at);
        self.reshaped = true;
        if role == StreamRole::Current {
            self.predecessor = None;
        }
        // After `sed -i`, the program goes on writing to the deleted file.
        if Writers::of(&original) != Writers::None {
            let end = original.status.len;
            self.add(original, StreamRole::Renamed, end, end)?;
        }
        Ok(true)
    }
}

/// The stream's file as it is now, if `copy` holds all of it and has taken its place.
fn replaced_by(stream: &FileStream, copy: &Handle) -> Option<Handle> {
    if stream.role != StreamRole::Renamed {
        return None;
    }
    let original = Handle { status: stream.handle.stat().ok()?, ..stream.handle.clone() };
    let length = original.status.len;
    if original.status.linked || length == 0 || length < stream.sample.offset {
        return None;
    }
    // Losing its name is the last change that a file's `ctime` records.
    let metadata = original.file.metadata().ok()?;
    let deleted = metadata.ctime().saturating_mul(1_000_000_000) + metadata.ctime_nsec();
    let has_come_in_one_step = match copy.status.born.unwrap_or(copy.status.modified).cmp(&deleted)
    {
        Ordering::Less => true,
        // Within one tick of the file system's clock.
        Ordering::Equal => copy.status.len > length,
        Ordering::Greater => false,
    };
    let is_copy = has_come_in_one_step && Fingerprint::of(&original).ok()?.matches_content(copy);
    is_copy.then_some(original)
}

/// Whether `file` is a copy of one that was `saved`, and that is no longer there to compare with.
pub(super) fn is_copy_of(saved: &Fingerprint, file: &Handle) -> bool {
    let has_grown = file.status.len > saved.status.len;
    let has_kept_its_time = file.status.modified == saved.status.modified;
    !saved.is_blank() && (has_grown || has_kept_its_time) && saved.matches_content(file)
}
