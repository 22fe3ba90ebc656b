//! A line with holes where its numbers and hexadecimal ids stood.
//!
//! Most lines of a log have the stencil of a recent one. Cutting it takes a small part of the time
//! that it takes to read a line, so what was found out about one line is kept under its stencil:
//! its kind in [`Layouts`], and what its wording says in a [`WordingMemo`].

mod layouts;
mod memo;
#[cfg(test)]
pub(crate) mod tests;

use std::cell::{OnceCell, RefCell};
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::quality::RandomState;

use crate::features::{DIGITS_OF_CODE, DIGITS_OF_NAME, SHORTEST_HEX_ID};
use crate::text::rows::{ROW, bits_of, is_within};
pub(crate) use layouts::Layouts;
pub(crate) use memo::WordingMemo;

/// A longer line has no stencil.
const MAX_LINE_BYTES: usize = 4096;
/// Shorter text is copied with what follows it, since a copy of a fixed size takes no branch.
const COPIED_BYTES: usize = 32;
const BUFFER_BYTES: usize = MAX_LINE_BYTES + ROW;

/// What stands for a hole in the stencil's text, which has no other digits. A number counts as
/// short, as long, or as in between: too long for a name, but not for a code or a port.
const SHORT_NUMBER: u8 = b'0';
const ID: u8 = b'3';

pub(crate) struct Stencil {
    /// The line, and after it a row of spaces.
    line: [u8; BUFFER_BYTES],
    length: usize,
    /// Where each hole starts and ends in the line, after a first edge at 0.
    edges: [u16; BUFFER_BYTES],
    edge_count: usize,
    text: [u8; BUFFER_BYTES],
    /// Seeded at random, so that nobody can write a line that passes for another.
    hasher: RandomState,
    key: u64,
    wording_key: OnceCell<u64>,
}

/// A part of a stencil, which has a range in each line that fits it.
#[derive(Debug, Clone, Copy)]
struct Span([Place; 2]);

/// So many bytes after an edge.
#[derive(Debug, Clone, Copy)]
struct Place {
    edge: u16,
    offset: u16,
}

thread_local! {
    /// That of the latest line, about which several stages ask in turn.
    static LATEST: RefCell<Box<Stencil>> = RefCell::new(Stencil::blank());
}

impl Stencil {
    /// Calls `work` with the stencil of `line`, if it has one. Keys hold within one thread.
    pub(crate) fn with<T>(line: &str, work: impl FnOnce(Option<&Self>) -> T) -> T {
        if line.is_empty() || line.len() > MAX_LINE_BYTES {
            return work(None);
        }
        LATEST.with(|latest| {
            if latest.borrow().line() != line.as_bytes() {
                // `work` may ask about another line while it holds the stencil of its own.
                let Ok(mut stencil) = latest.try_borrow_mut() else { return work(None) };
                stencil.cut(line.as_bytes());
            }
            work(Some(&latest.borrow()))
        })
    }

    #[cold]
    fn blank() -> Box<Self> {
        Box::new(Self {
            line: [0; _],
            length: 0,
            edges: [0; _],
            edge_count: 1,
            text: [0; _],
            hasher: RandomState::default(),
            key: 0,
            wording_key: OnceCell::new(),
        })
    }

    fn line(&self) -> &[u8] {
        &self.line[..self.length]
    }

    fn holes(&self) -> impl Iterator<Item = Range<usize>> {
        let pairs = self.edges[1..self.edge_count].as_chunks().0.iter();
        pairs.map(|&[start, end]| start.into()..end.into())
    }

    fn cut(&mut self, line: &[u8]) {
        (self.length, self.wording_key) = (line.len(), OnceCell::new());
        self.line[..line.len()].copy_from_slice(line);
        self.line[line.len()..][..ROW].fill(b' ');
        let has_hex = self.find_digits();
        if has_hex {
            self.widen_to_ids();
        }

        let Self { line: padded, edges, edge_count, text, .. } = self;
        let (mut copied, mut length) = (0, 0);
        for &[start, end] in edges[1..*edge_count].as_chunks().0 {
            let hole = usize::from(start)..usize::from(end);
            length += copy(&padded[copied..], &mut text[length..], hole.start - copied);
            let excess = hole.len().clamp(DIGITS_OF_NAME, DIGITS_OF_CODE + 1) - DIGITS_OF_NAME;
            text[length] = SHORT_NUMBER + excess as u8;
            if has_hex && is_id(&padded[hole.clone()]) {
                text[length] = ID;
            }
            (copied, length) = (hole.end, length + 1);
        }
        length += copy(&padded[copied..], &mut text[length..], line.len() - copied);
        self.key = self.hasher.hash_one(&self.text[..length]);
    }

    /// Makes a hole of each run of digits. Returns whether any may be a part of a hexadecimal id.
    fn find_digits(&mut self) -> bool {
        let (mut count, mut digit_before, mut letter_before, mut mixed) = (1, 0, 0, 0);
        let rows = &self.line.as_chunks().0[..=self.length / ROW];
        for (row, row_start) in rows.iter().zip((0..).step_by(ROW)) {
            let digits = bits_of(row, |bytes| is_within(bytes, b'0', b'9'));
            let letters = bits_of(row, |bytes| is_within(bytes, b'a', b'f'));
            let after_digits = digits << 1 | digit_before;
            mixed |= (letters & after_digits) | (digits & (letters << 1 | letter_before));
            let mut edges = digits ^ after_digits;
            while edges != 0 {
                self.edges[count] = row_start + edges.trailing_zeros() as u16;
                count += 1;
                edges &= edges - 1;
            }
            (digit_before, letter_before) = (digits >> (ROW - 1), letters >> (ROW - 1));
        }
        self.edge_count = count;
        mixed != 0
    }

    /// Makes one hole of all those in each id.
    fn widen_to_ids(&mut self) {
        let (mut count, mut done) = (1, 0);
        for index in (1..self.edge_count).step_by(2) {
            let digits = usize::from(self.edges[index])..usize::from(self.edges[index + 1]);
            if digits.start >= done {
                let hole = self.id_around(digits.clone(), done).unwrap_or(digits);
                (self.edges[count], self.edges[count + 1]) = (hole.start as u16, hole.end as u16);
                (count, done) = (count + 2, hole.end);
            }
        }
        self.edge_count = count;
    }

    /// The id that has these `digits`, with the further groups that a UUID has. It begins no
    /// earlier than `from`, and takes no letter of a word.
    fn id_around(&self, digits: Range<usize>, from: usize) -> Option<Range<usize>> {
        let before = self.line[from..digits.start].iter().rev().take_while(is_hex).count();
        let start = digits.start - before;
        if before == 0 && !is_hex(&&self.line[digits.end]) {
            return None;
        }
        let is_in_word = matches!(self.line[..start], [.., last] if last.is_ascii_alphanumeric())
            && !self.line[..start].ends_with(b"0x");
        let mut end = self.group_end(digits.end).filter(|end| end - start >= SHORTEST_HEX_ID)?;
        while self.line[end] == b'-'
            && let Some(next) = self.group_end(end + 1).filter(|next| matches!(next - end, 5 | 13))
        {
            end = next;
        }
        (!is_in_word).then_some(start..end)
    }

    /// Where the hexadecimal digits from `at` on end, unless a word goes on there.
    fn group_end(&self, at: usize) -> Option<usize> {
        let end = at + self.line[at..].iter().take_while(is_hex).count();
        (!self.line[end].is_ascii_alphabetic()).then_some(end)
    }

    /// The span that has all of `range` of the line.
    fn span_of(&self, range: Range<usize>) -> Span {
        let edges = &self.edges[..self.edge_count];
        let place = |at: usize, rounds_up: bool| {
            let edge = edges.partition_point(|&edge| usize::from(edge) <= at) - 1;
            let (edge, offset) = (edge as u16, at as u16 - edges[edge]);
            let is_within_hole = edge % 2 == 1 && offset > 0;
            if is_within_hole {
                Place { edge: edge + u16::from(rounds_up), offset: 0 }
            } else {
                Place { edge, offset }
            }
        };
        Span([place(range.start, false), place(range.end, true)])
    }

    fn range_of(&self, span: Span) -> Range<usize> {
        let [start, end] =
            span.0.map(|it| usize::from(self.edges[usize::from(it.edge)] + it.offset));
        start..end
    }
}

/// Copies `length` bytes or more, and returns `length`.
#[inline(always)]
fn copy(from: &[u8], to: &mut [u8], length: usize) -> usize {
    to[..COPIED_BYTES].copy_from_slice(&from[..COPIED_BYTES]);
    if length > COPIED_BYTES {
        to[..length].copy_from_slice(&from[..length]);
    }
    length
}

fn is_id(hole: &[u8]) -> bool {
    hole.len() >= SHORTEST_HEX_ID && !hole.iter().all(u8::is_ascii_digit)
}

/// Capitals are left out, since codes such as `E1042` are written so.
fn is_hex(byte: &&u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'a'..=b'f')
}
