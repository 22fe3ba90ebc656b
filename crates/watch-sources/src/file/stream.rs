//! Reading one incarnation of a file.

use std::io;
use std::ops::Range;

use tokio::time::Instant;

use super::fingerprint::{Fingerprint, SAMPLE_BYTES, Sample};
use super::handle::Handle;
use super::holes;
use crate::event::ReadStep;
use crate::read_buffer::aligned_room;
use crate::{READ_BYTES, SourceEvent};

/// The most of an unfinished line that is handed over as history.
const HISTORY_BYTES: u64 = 1024 * 1024;

/// Enough for any byte order mark.
const HEAD_BYTES: usize = 3;

pub(super) struct FileStream {
    pub id: u64,
    /// Its `len` is how far to read before looking again.
    pub handle: Handle,
    pub sample: Sample,
    pub role: StreamRole,
    /// When it last had bytes or lost its place at the path.
    pub active_at: Instant,
    /// Announced as closed because the source is ending.
    pub wound_up: bool,
    /// Its text ends in NULs, which a writer may fill through a memory map, unreported.
    pub awaits_filling: bool,
    /// `Some` until the stream is announced.
    history: Option<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum StreamRole {
    /// The path leads to it.
    Current,
    /// The path no longer does, but a writer may still have it open.
    Renamed,
    /// A copy, to which nobody will add.
    Copy,
}

pub(super) enum ReadOutcome {
    Event(ReadStep),
    CaughtUp,
    /// The file no longer holds what was read from it.
    Rewritten,
}

impl FileStream {
    /// Reads from `offset`, with the bytes from `line_start` up to there as history.
    pub(super) fn new(
        id: u64,
        handle: Handle,
        role: StreamRole,
        line_start: u64,
        offset: u64,
    ) -> io::Result<Self> {
        let sample = Sample::take(&handle, offset)?;
        let history = Some(history(&handle, line_start, offset)?);
        let active_at = Instant::now();
        Ok(Self {
            id,
            handle,
            sample,
            role,
            active_at,
            wound_up: false,
            awaits_filling: false,
            history,
        })
    }

    /// The length of the history that has yet to be handed over; `None` once announced.
    pub(super) fn unannounced(&self) -> Option<u64> {
        self.history.as_ref().map(|history| history.len() as u64)
    }

    pub(super) fn fingerprint(&self) -> Fingerprint {
        self.sample.fingerprint(self.handle.status)
    }

    pub(super) fn is_caught_up(&self) -> bool {
        self.history.is_none() && self.sample.offset >= self.handle.status.len
    }

    /// Whether it is a renamed file that is as it was at the last look. One call tells, which
    /// matters since such a file may stay open beside a busy one for days.
    pub(super) fn is_resting(&self) -> bool {
        self.role == StreamRole::Renamed
            && self.is_caught_up()
            && self.handle.stat().is_ok_and(|now| now == self.handle.status)
    }

    /// Learns how far there is to read. A length is never taken back: it is the evidence of loss.
    pub(super) fn measure(&mut self) -> io::Result<()> {
        self.awaits_filling = false;
        let known = self.handle.status.len;
        self.handle.status = self.handle.stat()?;
        self.handle.status.len = self.handle.status.len.max(known);
        Ok(())
    }

    pub(super) fn read(&mut self, buffer: &mut Vec<u8>) -> io::Result<ReadOutcome> {
        if let Some(history) = self.history.take() {
            return Ok(ReadOutcome::Event(self.announce(history)));
        }
        while !self.is_caught_up() {
            let Some(place) = self.read_window(buffer)? else { return Ok(ReadOutcome::Rewritten) };
            let window = &buffer[place.clone()];
            let (offset, overlap) = (self.sample.offset, self.sample.tail.len());
            let fresh = &window[overlap..];
            if fresh.is_empty() || holes::starts_with_hole(fresh) {
                self.skip_hole()?;
                continue;
            }
            let len = holes::len_before_hole(fresh);
            self.sample.advance(offset + len as u64, &window[..overlap + len]);
            let range = place.start + overlap..place.start + overlap + len;
            self.active_at = Instant::now();
            return Ok(ReadOutcome::Event(ReadStep::Bytes { stream: self.id, offset, range }));
        }
        Ok(ReadOutcome::CaughtUp)
    }

    fn announce(&self, history: Vec<u8>) -> ReadStep {
        let offset = self.sample.offset;
        let head_len = if offset == 0 { 0 } else { self.sample.head.len().min(HEAD_BYTES) };
        let head = self.sample.head[..head_len].to_vec();
        ReadStep::Plain(SourceEvent::Opened {
            stream: self.id,
            origin: None,
            offset,
            head,
            history,
        })
    }

    /// Reads the tail again along with what follows it, so that one system call both gets new bytes
    /// and proves that they continue the old ones. Returns where they lie in `buffer`, or `None` if
    /// they do not.
    fn read_window(&mut self, buffer: &mut Vec<u8>) -> io::Result<Option<Range<usize>>> {
        let overlap = self.sample.tail.len();
        let unread = self.handle.status.len - self.sample.offset;
        let len = overlap + unread.min(READ_BYTES as u64) as usize;
        let from = self.sample.offset - overlap as u64;
        let start = aligned_room(buffer, from, len).start;
        let count = self.handle.read_at(&mut buffer[start..start + len], from)?;
        let window = &buffer[start..start + count];
        let continues = window.starts_with(&self.sample.tail)
            && (overlap == SAMPLE_BYTES || self.sample.check_head(&self.handle)?);
        Ok(continues.then_some(start..start + count))
    }

    /// A hole at the end of the file is not passed, because a writer may yet fill it.
    fn skip_hole(&mut self) -> io::Result<()> {
        let offset = self.sample.offset;
        let end = holes::end_of_hole(&self.handle, offset, self.handle.status.len)?;
        self.awaits_filling = end.is_none();
        match end {
            Some(end) if end > offset => self.sample.advance(end, &[0]),
            _ => self.handle.status.len = offset,
        }
        Ok(())
    }
}

fn history(handle: &Handle, line_start: u64, offset: u64) -> io::Result<Vec<u8>> {
    let excess = (offset - line_start).saturating_sub(HISTORY_BYTES);
    let mut start = line_start + excess.next_multiple_of(2);
    if start < offset && holes::starts_with_hole(&handle.bytes_at(start, SAMPLE_BYTES)?) {
        start = holes::end_of_hole(handle, start, offset)?.unwrap_or(offset);
    }
    handle.bytes_at(start, (offset - start) as usize)
}
