//! A line with holes where its numbers and hexadecimal ids stood.
//!
//! Most lines of a log have the stencil of a recent one. Cutting it takes a small part of the time
//! that it takes to read a line, so what was found out about one line is kept under its stencil:
//! its kind in [`Layouts`], what its wording says in a [`WordingMemo`], and what it looks like in a
//! [`ShapeMemo`].

mod cutting;
mod layouts;
mod memo;
#[cfg(test)]
pub(crate) mod tests;

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::quality::RandomState;
use wide::u8x16;

use crate::text::rows::{ROW, is_within};
use cutting::Holes;
pub(crate) use layouts::Layouts;
pub(crate) use memo::{ShapeMemo, WordingMemo};

/// A line has no stencil if it is longer, or has more holes.
const MAX_LINE_BYTES: usize = 4096;
const MAX_HOLES: usize = 127;
const RECENT_SLOTS: usize = 2048;

/// Seeded at random, so that nobody can write a line that passes for another.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

pub(crate) struct Stencil<'a> {
    line: &'a [u8],
    /// Where each hole starts and ends in the line, after a first edge at 0.
    edges: &'a [u16],
    /// The same for all lines that differ only in their holes.
    key: u64,
}

/// The holes of a recent line, which are also those of any line that differs only in its digits.
#[derive(Clone, Default)]
struct Slot {
    /// The hash of that line with every digit a zero.
    zeroed: Option<u64>,
    holes: Holes,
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

struct Recent {
    slots: Vec<RefCell<Slot>>,
    zeroed: RefCell<Box<[u8; MAX_LINE_BYTES + ROW]>>,
}

thread_local! {
    static RECENT: Recent = Recent {
        slots: vec![RefCell::default(); RECENT_SLOTS],
        zeroed: RefCell::new(Box::new([0; _])),
    };
}

impl Recent {
    /// The slot with the holes of `line`. `None` if that is in use for another line.
    fn slot_for(&self, line: &[u8]) -> Option<&RefCell<Slot>> {
        let mut buffer = self.zeroed.borrow_mut();
        let padded = &mut buffer[..line.len() + ROW];
        zero_digits(line, padded);
        let zeroed = HASHER.hash_one(&padded[..line.len()]);
        let slot = &self.slots[zeroed as usize % RECENT_SLOTS];
        if slot.borrow().zeroed != Some(zeroed) {
            let mut slot = slot.try_borrow_mut().ok()?;
            padded[line.len()..].fill(b' ');
            slot.holes.cut(padded);
            slot.zeroed = Some(zeroed);
        }
        Some(slot)
    }
}

fn zero_digits(line: &[u8], to: &mut [u8]) {
    let zeroed = |&bytes: &[u8; 16]| {
        let bytes = u8x16::from_array(bytes);
        (bytes & !(is_within(bytes, b'0', b'9') & u8x16::splat(0x0f))).to_array()
    };
    let Some(last) = line.last_chunk() else {
        let zeroed = line.iter().map(|&byte| if byte.is_ascii_digit() { b'0' } else { byte });
        return to.iter_mut().zip(zeroed).for_each(|(to, byte)| *to = byte);
    };
    for (to, bytes) in to.as_chunks_mut().0.iter_mut().zip(line.as_chunks().0) {
        *to = zeroed(bytes);
    }
    to[line.len() - last.len()..line.len()].copy_from_slice(&zeroed(last));
}

impl Stencil<'_> {
    /// Calls `work` with the stencil of `line`, if it has one. Keys hold within one process.
    pub(crate) fn with<T>(line: &str, work: impl FnOnce(Option<&Stencil>) -> T) -> T {
        let line = line.as_bytes();
        RECENT.with(|recent| {
            let slot = (line.len() <= MAX_LINE_BYTES).then(|| recent.slot_for(line)).flatten();
            let slot = slot.map(RefCell::borrow);
            let stencil = slot.as_ref().and_then(|slot| {
                Some(Stencil { line, edges: &slot.holes.edges, key: slot.holes.key? })
            });
            work(stencil.as_ref())
        })
    }

    fn holes(&self) -> impl Iterator<Item = Range<usize>> {
        self.edges[1..].as_chunks().0.iter().map(|&[start, end]| start.into()..end.into())
    }

    /// The span that has all of `range` of the line.
    fn span_of(&self, range: Range<usize>) -> Span {
        let edges = self.edges;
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
