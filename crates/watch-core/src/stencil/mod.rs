//! A line with holes where its numbers and hexadecimal ids stood.
//!
//! Most lines of a log have the stencil of a recent one. Cutting it takes a small part of the time
//! that it takes to read a line, so what was found out about one line is kept under its stencil:
//! its kind in [`Layouts`], and what its wording says in a [`WordingMemo`].

mod cutting;
mod layouts;
mod memo;
#[cfg(test)]
pub(crate) mod tests;

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use foldhash::quality::RandomState;

pub(crate) use layouts::Layouts;
pub(crate) use memo::WordingMemo;

/// A longer line has no stencil.
const MAX_LINE_BYTES: usize = 4096;
/// Several stages go through a block's lines in turn, so the stencils of so many lines are kept,
/// each in the slot that its place in memory gives. Longer lines share one slot.
const SLOTS: usize = 256;
const BYTES_PER_SLOT: usize = 32;
const MAX_KEPT_BYTES: usize = 512;

#[derive(Clone, Default)]
pub(crate) struct Stencil {
    /// The line, and after it a row of spaces.
    padded: Vec<u8>,
    length: usize,
    /// Where each hole starts and ends in the line, after a first edge at 0.
    edges: Vec<u16>,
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
    /// They are clones of one, so their hashers have the same seed.
    static RECENT: Vec<RefCell<Stencil>> = vec![RefCell::default(); SLOTS];
}

impl Stencil {
    /// Calls `work` with the stencil of `line`, if it has one. Keys hold within one thread.
    pub(crate) fn with<T>(line: &str, work: impl FnOnce(Option<&Self>) -> T) -> T {
        let slot = match line.len() {
            1..=MAX_KEPT_BYTES => line.as_ptr().addr() / BYTES_PER_SLOT % SLOTS,
            length if length == 0 || length > MAX_LINE_BYTES => return work(None),
            _ => 0,
        };
        RECENT.with(|recent| {
            let kept = &recent[slot];
            if kept.borrow().line() != line.as_bytes() {
                // `work` may ask about another line while it holds the stencil of its own.
                let Ok(mut stencil) = kept.try_borrow_mut() else { return work(None) };
                stencil.cut(line.as_bytes());
            }
            work(Some(&kept.borrow()))
        })
    }

    fn line(&self) -> &[u8] {
        &self.padded[..self.length]
    }

    fn holes(&self) -> impl Iterator<Item = Range<usize>> {
        self.edges[1..].as_chunks().0.iter().map(|&[start, end]| start.into()..end.into())
    }

    /// The span that has all of `range` of the line.
    fn span_of(&self, range: Range<usize>) -> Span {
        let edges = &self.edges;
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
