//! Finds a line's holes, and the key of what is left.

use std::cell::{OnceCell, RefCell};
use std::hash::BuildHasher;
use std::ops::Range;

use super::{MAX_LINE_BYTES, Stencil};
use crate::features::{DIGITS_OF_CODE, DIGITS_OF_NAME, SHORTEST_HEX_ID};
use crate::text::rows::{ROW, bits_of, is_within};

/// Shorter text is copied with what follows it, since a copy of a fixed size takes no branch.
const COPIED_BYTES: usize = 32;

/// What stands for a hole in the stencil's text, which has no other digits. The two digits after
/// `SHORT_NUMBER` are for a number that is too long for a name, and for one too long for a code.
const SHORT_NUMBER: u8 = b'0';
const ID: u8 = b'3';

pub(super) type TextBuffer = [u8; MAX_LINE_BYTES + COPIED_BYTES];

impl Stencil {
    pub(super) fn cut(&mut self, line: &[u8]) {
        thread_local!(static TEXT: RefCell<Box<TextBuffer>> = RefCell::new(Box::new([0; _])));
        (self.length, self.wording_key) = (line.len(), OnceCell::new());
        self.padded.clear();
        self.padded.extend_from_slice(line);
        self.padded.extend_from_slice(&[b' '; ROW]);
        let may_have_ids = self.find_digits();
        if may_have_ids {
            self.widen_to_ids();
        }
        self.key =
            TEXT.with_borrow_mut(|buffer| self.hasher.hash_one(self.text(may_have_ids, buffer)));
    }

    /// The line with one digit for each hole.
    pub(super) fn text<'a>(&self, may_have_ids: bool, buffer: &'a mut TextBuffer) -> &'a [u8] {
        let (padded, mut copied, mut length) = (&self.padded[..], 0, 0);
        for hole in self.holes() {
            length += copy(&padded[copied..], &mut buffer[length..], hole.start - copied);
            let excess = hole.len().clamp(DIGITS_OF_NAME, DIGITS_OF_CODE + 1) - DIGITS_OF_NAME;
            buffer[length] = SHORT_NUMBER + excess as u8;
            if may_have_ids && is_id(&padded[hole.clone()]) {
                buffer[length] = ID;
            }
            (copied, length) = (hole.end, length + 1);
        }
        length += copy(&padded[copied..], &mut buffer[length..], self.length - copied);
        &buffer[..length]
    }

    /// Makes a hole of each run of digits. Returns whether any may be a part of a hexadecimal id.
    fn find_digits(&mut self) -> bool {
        let (mut digit_before, mut letter_before, mut mixed) = (0, 0, 0);
        self.edges.clear();
        self.edges.push(0);
        for (row, row_start) in self.padded.as_chunks().0.iter().zip((0..).step_by(ROW)) {
            let digits = bits_of(row, |bytes| is_within(bytes, b'0', b'9'));
            let letters = bits_of(row, |bytes| is_within(bytes, b'a', b'f'));
            let after_digits = digits << 1 | digit_before;
            mixed |= (letters & after_digits) | (digits & (letters << 1 | letter_before));
            let mut edges = digits ^ after_digits;
            self.edges.extend((0..edges.count_ones()).map(|_| {
                let edge = row_start + edges.trailing_zeros() as u16;
                edges &= edges - 1;
                edge
            }));
            (digit_before, letter_before) = (digits >> (ROW - 1), letters >> (ROW - 1));
        }
        mixed != 0
    }

    /// Makes one hole of all those in each id.
    fn widen_to_ids(&mut self) {
        let (mut count, mut done) = (1, 0);
        for index in (1..self.edges.len()).step_by(2) {
            let digits = usize::from(self.edges[index])..usize::from(self.edges[index + 1]);
            if digits.start >= done {
                let hole = self.id_around(digits.clone(), done).unwrap_or(digits);
                (self.edges[count], self.edges[count + 1]) = (hole.start as u16, hole.end as u16);
                (count, done) = (count + 2, hole.end);
            }
        }
        self.edges.truncate(count);
    }

    /// The id that has these `digits`, with the further groups that a UUID has. It begins no
    /// earlier than `from`, and takes no letter of a word.
    fn id_around(&self, digits: Range<usize>, from: usize) -> Option<Range<usize>> {
        let before = self.padded[from..digits.start].iter().rev().take_while(is_hex).count();
        let start = digits.start - before;
        if before == 0 && !is_hex(&&self.padded[digits.end]) {
            return None;
        }
        let is_in_word = matches!(self.padded[..start], [.., last] if last.is_ascii_alphanumeric())
            && !self.padded[..start].ends_with(b"0x");
        let mut end = self.group_end(digits.end).filter(|end| end - start >= SHORTEST_HEX_ID)?;
        while self.padded[end] == b'-'
            && let Some(next) = self.group_end(end + 1).filter(|next| matches!(next - end, 5 | 13))
        {
            end = next;
        }
        (!is_in_word).then_some(start..end)
    }

    /// Where the hexadecimal digits from `at` on end, unless a word goes on there.
    fn group_end(&self, at: usize) -> Option<usize> {
        let end = at + self.padded[at..].iter().take_while(is_hex).count();
        (!self.padded[end].is_ascii_alphabetic()).then_some(end)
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
