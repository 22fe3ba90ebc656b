//! Joins a stream's chunks into blocks of whole raw lines, in bounded memory.

use super::cursor::{self, MAX_CODE_BYTES};
use super::encoding::Encoding;
use crate::MAX_LINE_BYTES;

/// How much of a long line's piece is searched again with the next, for matches on the seam.
const OVERLAP: usize = 4096;

/// What a block holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    /// Whole lines, each with its line end.
    Lines,
    /// A stream's last line, which has no line end.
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
    /// Its first line was heard while it was unfinished, and has not grown since.
    pub(crate) first_is_heard: bool,
}

/// Whether a pattern matched in a block, or why the rest of the input is not taken.
pub(crate) type Scanned = Result<bool, Halt>;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Halt {
    /// How many of the block's lines were taken.
    pub(crate) lines: usize,
    /// The allowance of work is spent, and the rest comes again. Otherwise the watch is over.
    pub(crate) is_pause: bool,
}

/// Takes the blocks that an [`Assembler`] makes.
pub(crate) trait Scanner {
    fn scan(&mut self, block: Block) -> Scanned;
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

    /// Returns how many of `bytes` it is done with: all, unless `scanner` paused.
    pub(crate) fn feed(&mut self, offset: u64, bytes: &[u8], scanner: &mut impl Scanner) -> usize {
        let given = bytes.len();
        let joined;
        let mut bytes = bytes;
        self.offset = offset.saturating_sub(self.undecoded.len() as u64);
        if !self.undecoded.is_empty() {
            joined = [&std::mem::take(&mut self.undecoded), bytes].concat();
            bytes = &joined;
        }
        let end = self.offset + bytes.len() as u64;
        let mut whole = bytes.len();
        if self.offset == 0 {
            self.encoding = self.encoding.or_marked_by(bytes);
            if matches!(bytes, [0xfe | 0xff | 0xef] | [0xef, 0xbb]) {
                whole = 0;
            }
        }
        let (bytes, odd) = bytes.split_at(whole - whole % self.encoding.unit());
        // No line within one slice can pass the limit.
        for slice in bytes.chunks(MAX_LINE_BYTES / 2) {
            match self.feed_slice(slice, scanner) {
                Ok(()) => {}
                Err(halt) if halt.is_pause => return given - (end - self.offset) as usize,
                Err(_) => return given,
            }
        }
        self.undecoded = odd.to_vec();
        given
    }

    fn feed_slice(&mut self, mut bytes: &[u8], scanner: &mut impl Scanner) -> Result<(), Halt> {
        let encoding = self.encoding;
        if !self.pending.is_empty() || self.state != Partial::New {
            let Some(end) = encoding.line_ends(bytes).next() else {
                return self.extend_unended(bytes, scanner);
            };
            let (text, next_line) = (end - encoding.unit(), encoding.length_of_lines(bytes, 1));
            self.extend(&bytes[..text], scanner)?;
            self.end_line(&bytes[text..next_line], scanner)?;
            bytes = &bytes[next_line..];
        }
        let (raw, rest) = bytes.split_at(encoding.line_ends(bytes).next_back().unwrap_or(0));
        let block = Block { raw, encoding, extent: Extent::Lines, first_is_heard: false };
        if !raw.is_empty()
            && let Err(halt) = scanner.scan(block)
        {
            self.offset += encoding.length_of_lines(raw, halt.lines) as u64;
            return Err(halt);
        }
        self.offset += raw.len() as u64;
        self.extend_unended(rest, scanner)
    }

    /// Takes bytes without CR or LF. A spinner may never send either, so the frames that an escape
    /// code has ended are offered at once.
    fn extend_unended(&mut self, bytes: &[u8], scanner: &mut impl Scanner) -> Result<(), Halt> {
        self.extend(bytes, scanner)?;
        if !self.encoding.is_ascii_compatible() || self.state == Partial::Overflowing {
            return Ok(());
        }
        let from = self.pending.len().saturating_sub(bytes.len() + MAX_CODE_BYTES);
        let Some((code, _)) = cursor::line_ends(&self.pending[from..]).next_back() else {
            return Ok(());
        };
        let end = from + code.end;
        let first_is_heard = matches!(self.state, Partial::Heard(heard)
            if cursor::line_end_at(&self.pending[heard..]).is_some());
        offer(Block { first_is_heard, ..self.block(end, Extent::Lines) }, scanner)?;
        self.pending.drain(..end);
        self.start_line();
        Ok(())
    }

    fn extend(&mut self, bytes: &[u8], scanner: &mut impl Scanner) -> Result<(), Halt> {
        self.offset += bytes.len() as u64;
        if self.state == Partial::Skipped {
            return Ok(());
        }
        self.pending.extend_from_slice(bytes);
        if self.pending.len() > MAX_LINE_BYTES {
            let extent =
                if self.state == Partial::Overflowing { Extent::Overflow } else { Extent::Cut };
            if offer(self.block(MAX_LINE_BYTES, extent), scanner)? {
                self.pending.clear();
                self.state = Partial::Skipped;
            } else {
                self.pending.drain(..MAX_LINE_BYTES - OVERLAP);
                self.state = Partial::Overflowing;
            }
            self.offered = 0;
        }
        Ok(())
    }

    /// `line_end` is empty at the end of the stream.
    fn end_line(&mut self, line_end: &[u8], scanner: &mut impl Scanner) -> Result<(), Halt> {
        let length = self.pending.len();
        self.pending.extend_from_slice(line_end);
        self.offset += line_end.len() as u64;
        let extent = if line_end.is_empty() { Extent::Line } else { Extent::Lines };
        if self.state == Partial::Overflowing {
            offer(self.block(length, Extent::Overflow), scanner)?;
        } else if self.state != Partial::Skipped {
            let first_is_heard = self.state == Partial::Heard(length);
            offer(Block { first_is_heard, ..self.block(self.pending.len(), extent) }, scanner)?;
        }
        self.pending.clear();
        self.start_line();
        Ok(())
    }

    fn start_line(&mut self) {
        self.pending.shrink_to(1024);
        self.state = Partial::New;
        self.offered = 0;
    }

    fn block(&self, length: usize, extent: Extent) -> Block<'_> {
        Block {
            raw: &self.pending[..length],
            encoding: self.encoding,
            extent,
            first_is_heard: false,
        }
    }

    /// The line in progress, if it has begun since arming and is within the limit.
    pub(crate) fn unfinished(&self) -> Option<Block<'_>> {
        let is_shown = matches!(self.state, Partial::New | Partial::Heard(_));
        let block = self.block(self.pending.len(), Extent::Unfinished);
        (is_shown && !self.pending.is_empty()).then_some(block)
    }

    pub(crate) fn unfinished_bytes(&self) -> usize {
        if self.state == Partial::Skipped { MAX_LINE_BYTES } else { self.pending.len() }
    }

    /// Whether there is text without a line end that has not been offered.
    pub(crate) fn has_unfinished(&self) -> bool {
        self.pending.len() > self.offered && !matches!(self.state, Partial::Heard(_))
    }

    pub(crate) fn offer_unfinished(&mut self, scanner: &mut impl Scanner) {
        let overflowing = self.state == Partial::Overflowing;
        let extent = if overflowing { Extent::Overflow } else { Extent::Unfinished };
        let Ok(matched) = offer(self.block(self.pending.len(), extent), scanner) else { return };
        self.offered = self.pending.len();
        if matched {
            self.state = if overflowing { Partial::Skipped } else { Partial::Heard(self.offered) };
        }
    }

    /// The stream has ended.
    pub(crate) fn close(&mut self, scanner: &mut impl Scanner) {
        let untouched = self.state == Partial::Old && self.pending.len() == self.offered;
        if !untouched && !self.pending.is_empty() {
            // Nothing follows, so it makes no difference if the watch is over.
            let _ = self.end_line(&[], scanner);
        }
    }
}

/// Scans a block of one raw line, which is never paused in.
fn offer(block: Block, scanner: &mut impl Scanner) -> Scanned {
    scanner.scan(block).or_else(|halt| if halt.is_pause { Ok(false) } else { Err(halt) })
}
