//! Joins a stream's chunks into blocks of whole raw lines, in bounded memory.

use super::encoding::Encoding;
use crate::MAX_LINE_BYTES;

/// How much of a long line's piece is searched again with the next, for matches on the seam.
const OVERLAP: usize = 4096;

/// What a block holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    /// Whole lines, each with its line end.
    Lines,
    /// One finished line, without its line end.
    Line,
    /// A line that has gone quiet without its end.
    Unfinished,
    /// The start of a line that passes the limit.
    Cut,
    /// A later piece of a line that was cut.
    Overflow,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Block<'a> {
    pub(crate) raw: &'a [u8],
    pub(crate) encoding: Encoding,
    pub(crate) extent: Extent,
}

/// What became of a block.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Scanned {
    Whole {
        matched: bool,
    },
    /// The watch is over; only this many lines were taken.
    StoppedAfter(usize),
}

/// What is known about the line in progress.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Partial {
    New,
    /// It was there at arming and has not grown.
    Old,
    /// It was heard as unfinished when it had this many bytes.
    Heard(usize),
    /// It was cut, and the rest is still searched.
    Overflowing,
    /// It was cut and has matched, so the rest is skipped.
    Skipped,
}

#[derive(Debug)]
pub(crate) struct Assembler {
    encoding: Encoding,
    pending: Vec<u8>,
    state: Partial,
    /// The offset after the last byte that was taken.
    offset: u64,
    /// How much of `pending` has been offered as an unfinished line, or was there at arming.
    offered: usize,
    /// Half a UTF-16 code unit, or a possible start of a byte order mark.
    undecoded: Vec<u8>,
}

impl Assembler {
    /// `history` ends at `offset`; its unfinished last line is kept to be heard whole.
    pub(crate) fn new(encoding: Encoding, offset: u64, head: &[u8], history: &[u8]) -> Self {
        let encoding = encoding.or_marked_by(head);
        let (history, odd) = history.split_at(history.len() / encoding.unit() * encoding.unit());
        let pending = history[encoding.line_ends(history).next_back().unwrap_or(0)..].to_vec();
        Self {
            encoding,
            state: if pending.is_empty() { Partial::New } else { Partial::Old },
            offset: offset.saturating_sub(odd.len() as u64),
            offered: pending.len(),
            pending,
            undecoded: odd.to_vec(),
        }
    }

    /// Where the line in progress starts, and how far it need not be offered again.
    pub(crate) fn mark(&self) -> (u64, u64) {
        let line_start = self.offset.saturating_sub(self.pending.len() as u64);
        (line_start, line_start + self.offered as u64)
    }

    pub(crate) fn feed(
        &mut self,
        offset: u64,
        bytes: &[u8],
        scan: &mut impl FnMut(Block) -> Scanned,
    ) {
        let joined;
        let mut bytes = bytes;
        self.offset = offset.saturating_sub(self.undecoded.len() as u64);
        if !self.undecoded.is_empty() {
            joined = [&std::mem::take(&mut self.undecoded), bytes].concat();
            bytes = &joined;
        }
        let mut whole = bytes.len();
        if self.offset == 0 {
            self.encoding = self.encoding.or_marked_by(bytes);
            whole = if matches!(bytes, [0xfe | 0xff | 0xef] | [0xef, 0xbb]) { 0 } else { whole };
        }
        let (bytes, odd) = bytes.split_at(whole - whole % self.encoding.unit());
        self.undecoded = odd.to_vec();
        // No line within one slice can pass the limit.
        let _ = bytes.chunks(MAX_LINE_BYTES / 2).try_for_each(|slice| self.feed_slice(slice, scan));
    }

    /// `None` once the watch is over.
    fn feed_slice(
        &mut self,
        mut bytes: &[u8],
        scan: &mut impl FnMut(Block) -> Scanned,
    ) -> Option<()> {
        let encoding = self.encoding;
        if !self.pending.is_empty() || self.state != Partial::New {
            let Some(end) = encoding.line_ends(bytes).next() else {
                return self.extend(bytes, scan);
            };
            let (text, next_line) = (end - encoding.unit(), encoding.length_of_lines(bytes, 1));
            self.extend(&bytes[..text], scan)?;
            self.end_line(scan)?;
            self.offset += (next_line - text) as u64;
            bytes = &bytes[next_line..];
        }
        let (raw, rest) = bytes.split_at(encoding.line_ends(bytes).next_back().unwrap_or(0));
        if !raw.is_empty()
            && let Scanned::StoppedAfter(lines) =
                scan(Block { raw, encoding, extent: Extent::Lines })
        {
            self.offset += encoding.length_of_lines(raw, lines) as u64;
            return None;
        }
        self.offset += raw.len() as u64;
        self.extend(rest, scan)
    }

    fn extend(&mut self, bytes: &[u8], scan: &mut impl FnMut(Block) -> Scanned) -> Option<()> {
        self.offset += bytes.len() as u64;
        if self.state == Partial::Skipped {
            return Some(());
        }
        self.pending.extend_from_slice(bytes);
        if self.pending.len() > MAX_LINE_BYTES {
            let extent =
                if self.state == Partial::Overflowing { Extent::Overflow } else { Extent::Cut };
            let matched = self.offer(MAX_LINE_BYTES, extent, scan)?;
            self.pending
                .drain(..if matched { self.pending.len() } else { MAX_LINE_BYTES - OVERLAP });
            self.state = if matched { Partial::Skipped } else { Partial::Overflowing };
            self.offered = 0;
        }
        Some(())
    }

    fn end_line(&mut self, scan: &mut impl FnMut(Block) -> Scanned) -> Option<()> {
        let length = self.pending.len();
        match self.state {
            Partial::Skipped => {}
            Partial::Heard(heard) if heard == length => {}
            Partial::Overflowing => _ = self.offer(length, Extent::Overflow, scan)?,
            _ => _ = self.offer(length, Extent::Line, scan)?,
        }
        self.pending.clear();
        self.pending.shrink_to(1024);
        (self.state, self.offered) = (Partial::New, 0);
        Some(())
    }

    fn offer(
        &self,
        length: usize,
        extent: Extent,
        scan: &mut impl FnMut(Block) -> Scanned,
    ) -> Option<bool> {
        match scan(Block { raw: &self.pending[..length], encoding: self.encoding, extent }) {
            Scanned::Whole { matched } => Some(matched),
            Scanned::StoppedAfter(_) => None,
        }
    }

    /// Whether there is text without a line end that has not been offered.
    pub(crate) fn has_unfinished(&self) -> bool {
        self.pending.len() > self.offered && !matches!(self.state, Partial::Heard(_))
    }

    pub(crate) fn offer_unfinished(&mut self, scan: &mut impl FnMut(Block) -> Scanned) {
        let overflowing = self.state == Partial::Overflowing;
        let extent = if overflowing { Extent::Overflow } else { Extent::Unfinished };
        let Some(matched) = self.offer(self.pending.len(), extent, scan) else { return };
        self.offered = self.pending.len();
        if matched {
            self.state = if overflowing { Partial::Skipped } else { Partial::Heard(self.offered) };
        }
    }

    /// The stream has ended.
    pub(crate) fn close(&mut self, scan: &mut impl FnMut(Block) -> Scanned) {
        let untouched = self.state == Partial::Old && self.pending.len() == self.offered;
        if !untouched && !self.pending.is_empty() {
            self.end_line(scan);
        }
    }
}
