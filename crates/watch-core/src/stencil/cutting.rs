//! Finds a line's holes, and the key of what is left.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::ops::Range;

use super::{HASHER, MAX_HOLES, MAX_LINE_BYTES};
use crate::features::{DIGITS_OF_CODE, DIGITS_OF_NAME, SHORTEST_HEX_ID};
use crate::text::rows::{ROW, bits_of};

/// Shorter text is copied with what follows it, since a copy of a fixed size takes no branch.
const COPIED_BYTES: usize = 32;

/// What stands for a hole in the stencil's text, which has no other digits. The two digits after
/// `SHORT_NUMBER` are for a number that is too long for a name, and for one too long for a code.
const SHORT_NUMBER: u8 = b'0';
const ID: u8 = b'3';

type TextBuffer = [u8; MAX_LINE_BYTES + COPIED_BYTES];

#[derive(Clone, Default)]
pub(super) struct Holes {
    /// Where each starts and ends, after a first edge at 0.
    pub(super) edges: Vec<u16>,
    /// `None` if there are too many.
    pub(super) key: Option<u64>,
}

impl Holes {
    /// `padded` is a line with every digit a zero, and after it a row of spaces.
    pub(super) fn cut(&mut self, padded: &[u8]) {
        thread_local!(static TEXT: RefCell<Box<TextBuffer>> = RefCell::new(Box::new([0; _])));
        self.key = TEXT.with_borrow_mut(|buffer| Some(HASHER.hash_one(self.text(padded, buffer)?)));
    }

    /// Finds the holes, and returns the line with one digit for each.
    pub(super) fn text<'a>(&mut self, padded: &[u8], text: &'a mut TextBuffer) -> Option<&'a [u8]> {
        self.edges.clear();
        self.edges.push(0);
        let (mut done, mut length) = (0, 0);
        for (row, row_start) in padded.as_chunks().0.iter().zip((0..).step_by(ROW)) {
            let digits = bits_of(row, |bytes| bytes.simd_eq(b'0'));
            let (mut starts, mut ends) = (digits & !(digits << 1), !digits & digits << 1);
            while starts != 0 {
                let start = row_start + starts.trailing_zeros() as usize;
                let mut end = row_start + ends.trailing_zeros() as usize;
                if ends == 0 {
                    end += padded[end..].iter().take_while(|&&byte| byte == b'0').count();
                }
                (starts, ends) = (starts & (starts - 1), ends & ends.wrapping_sub(1));
                if start < done {
                    continue;
                }
                let (hole, mark) = match id_around(padded, start..end, done) {
                    Some(id) => (id, ID),
                    None => (start..end, mark_of_number(end - start)),
                };
                if self.edges.len() > 2 * MAX_HOLES {
                    return None;
                }
                self.edges.extend_from_slice(&[hole.start as u16, hole.end as u16]);
                length += copy(&padded[done..], &mut text[length..], hole.start - done);
                text[length] = mark;
                (done, length) = (hole.end, length + 1);
            }
        }
        length += copy(&padded[done..], &mut text[length..], padded.len() - ROW - done);
        Some(&text[..length])
    }
}

fn mark_of_number(digits: usize) -> u8 {
    SHORT_NUMBER + (digits.clamp(DIGITS_OF_NAME, DIGITS_OF_CODE + 1) - DIGITS_OF_NAME) as u8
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

/// The id that has these `digits`, with the further groups that a UUID has. It begins no earlier
/// than `from`, and takes no letter of a word.
#[inline(always)]
fn id_around(padded: &[u8], digits: Range<usize>, from: usize) -> Option<Range<usize>> {
    let is_letter = |at: usize| matches!(padded.get(at), Some(b'a'..=b'f'));
    if !is_letter(digits.start.wrapping_sub(1)) && !is_letter(digits.end) {
        return None;
    }
    let start = digits.start - padded[from..digits.start].iter().rev().take_while(is_hex).count();
    let is_in_word = matches!(padded[..start], [.., last] if last.is_ascii_alphanumeric())
        && !padded[..start].ends_with(b"0x");
    let mut end = group_end(padded, digits.end).filter(|end| end - start >= SHORTEST_HEX_ID)?;
    while padded[end] == b'-'
        && let Some(next) = group_end(padded, end + 1).filter(|next| matches!(next - end, 5 | 13))
    {
        end = next;
    }
    (!is_in_word).then_some(start..end)
}

/// Where the hexadecimal digits from `at` on end, unless a word goes on there.
fn group_end(padded: &[u8], at: usize) -> Option<usize> {
    let end = at + padded[at..].iter().take_while(is_hex).count();
    (!padded[end].is_ascii_alphabetic()).then_some(end)
}

/// Capitals are left out, since codes such as `E1042` are written so.
fn is_hex(byte: &&u8) -> bool {
    matches!(byte, b'0' | b'a'..=b'f')
}
