//! The last of what a source said, heard or not.

use std::collections::VecDeque;

use crate::Filter;
use crate::text::screen::BarId;
use crate::text::whole_lines::{is_blank, whole_lines_within};

/// Lines are kept in pieces of up to this size, which spares a flood a search for each line's end.
/// A longer line is cut to it.
const PIECE_BYTES: usize = 4096;
/// At least this much is kept, and at most one piece more.
const TAIL_BYTES: usize = 5 * PIECE_BYTES;
/// How many pieces back a bar's earlier frame is looked for.
const BAR_REACH: usize = 64;

/// It is not masked yet: few lines are ever asked for.
#[derive(Debug, Default, Clone)]
pub(super) struct Tail {
    pieces: VecDeque<Piece>,
    bytes: usize,
    /// How many runs of the command have ended.
    run: u64,
}

#[derive(Debug, Clone)]
struct Piece {
    text: Box<str>,
    bar: Option<BarId>,
    run: u64,
}

impl Piece {
    fn bytes(&self) -> usize {
        self.text.len() + size_of::<Self>()
    }
}

impl Tail {
    /// Adds whole lines, or a frame of `bar` in place of its earlier one.
    pub(super) fn push(&mut self, text: &str, bar: Option<BarId>) {
        self.push_judged(text, bar, &Filter::default());
    }

    /// As [`push`](Self::push), but for an excluded line that would be cut. What excludes it may be
    /// lost with its end, so it cannot be judged later as the others are.
    pub(super) fn push_judged(&mut self, mut text: &str, bar: Option<BarId>, filter: &Filter) {
        if bar.is_some() {
            self.remove_frame(bar);
        }
        let end = self.pieces.len();
        let mut added = 0;
        while !text.is_empty() && added < TAIL_BYTES {
            let mut lines = whole_lines_within(text, PIECE_BYTES);
            if lines.is_empty() {
                let before_end = &text.as_bytes()[..text.len() - 1];
                lines =
                    &text[memchr::memrchr(b'\n', before_end).map_or(0, |newline| newline + 1)..];
            }
            text = &text[..text.len() - lines.len()];
            let is_left_out = lines.len() > PIECE_BYTES && filter.excludes(lines);
            if !is_blank(lines) && !is_left_out {
                let text = lines[..lines.floor_char_boundary(PIECE_BYTES)].into();
                let piece = Piece { text, bar, run: self.run };
                added += piece.bytes();
                self.pieces.insert(end, piece);
            }
        }
        self.bytes += added;
        while let Some(oldest) =
            self.pieces.pop_front_if(|oldest| self.bytes - oldest.bytes() >= TAIL_BYTES)
        {
            self.bytes -= oldest.bytes();
        }
    }

    fn remove_frame(&mut self, bar: Option<BarId>) {
        let back = self.pieces.iter().rev().take(BAR_REACH).position(|piece| piece.bar == bar);
        if let Some(frame) = back.and_then(|back| self.pieces.remove(self.pieces.len() - 1 - back))
        {
            self.bytes -= frame.bytes();
        }
    }

    pub(super) fn end_run(&mut self) {
        self.run += 1;
    }

    /// The last `count` lines that are not blank, oldest first.
    pub(super) fn last(&self, count: usize, this_run_only: bool) -> Vec<&str> {
        let pieces =
            self.pieces.iter().rev().filter(|piece| !this_run_only || piece.run == self.run);
        let lines = pieces.flat_map(|piece| piece.text.rsplit('\n'));
        let mut lines: Vec<_> = lines.filter(|line| !is_blank(line)).take(count).collect();
        lines.reverse();
        lines
    }
}
