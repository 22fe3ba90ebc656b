//! One search for a few hundred short texts.
//!
//! `aho-corasick` has a vector search only for a few dozen, and its automaton waits for a load at
//! every byte. This looks each three bytes of a line up in a table instead. No step
//! depends on the one before, and the cost does not grow with the number of texts.

use std::collections::BTreeSet;
use std::ops::Range;

const KEY_BYTES: usize = 3;
const SLOTS: usize = 1 << u16::BITS;
/// The characters that logs are mostly made of, commonest last.
const COMMON: &[u8] = b"ywbfgh/mup:-.dclsrnioate ";

#[derive(Debug)]
pub(super) struct Hint<T> {
    text: Box<[u8]>,
    ignores_case: bool,
    /// Where in `text` the three bytes are by which it is looked up.
    key_offset: usize,
    meaning: T,
}

impl<T> Hint<T> {
    /// `text` has at least three bytes. It is found only with something after it, since the search
    /// reads four bytes at a time.
    pub(super) fn exact(text: &str, meaning: T) -> Self {
        let text = text.as_bytes();
        let commonness = |byte: &u8| {
            let rank = COMMON.iter().position(|common| common == byte);
            rank.map_or(0, |rank| rank + 1)
        };
        let key_offset = (0..=text.len() - KEY_BYTES)
            .min_by_key(|&at| text[at..at + KEY_BYTES].iter().map(commonness).sum::<usize>())
            .unwrap_or(0);
        Self { text: text.into(), ignores_case: false, key_offset, meaning }
    }

    pub(super) fn any_case(text: &str, meaning: T) -> Self {
        Self { ignores_case: true, ..Self::exact(&text.to_ascii_lowercase(), meaning) }
    }

    /// The slot of its key in each mix of cases that it is found in.
    fn slots(&self) -> BTreeSet<u16> {
        let in_case = |capitals: u8| {
            let mut key = [0; KEY_BYTES + 1];
            for (index, &byte) in self.text[self.key_offset..][..KEY_BYTES].iter().enumerate() {
                let is_capital = capitals >> index & 1 == 1;
                key[index] = if is_capital { byte.to_ascii_uppercase() } else { byte };
            }
            slot_of(key)
        };
        (0..if self.ignores_case { 1 << KEY_BYTES } else { 1 }).map(in_case).collect()
    }

    fn span_in(&self, line: &[u8], key_at: usize) -> Option<Range<usize>> {
        let start = key_at.checked_sub(self.key_offset)?;
        let there = line.get(start..start + self.text.len())?;
        let is_same = match self.ignores_case {
            true => there.eq_ignore_ascii_case(&self.text),
            false => *there == *self.text,
        };
        is_same.then_some(start..start + self.text.len())
    }
}

#[derive(Debug)]
pub(super) struct Hints<T> {
    hints: Vec<Hint<T>>,
    is_taken: Box<[bool; SLOTS]>,
    /// The taken slots by their high byte, each with the index of its hint.
    groups: Vec<Vec<(u16, usize)>>,
}

impl<T> Hints<T> {
    pub(super) fn new(hints: Vec<Hint<T>>) -> Self {
        let free = vec![false; SLOTS].into_boxed_slice();
        let mut is_taken: Box<[bool; SLOTS]> = free.try_into().expect("it has that length");
        let mut groups = vec![Vec::new(); SLOTS >> 8];
        for (index, hint) in hints.iter().enumerate() {
            for slot in hint.slots() {
                is_taken[usize::from(slot)] = true;
                groups[usize::from(slot >> 8)].push((slot, index));
            }
        }
        Self { hints, is_taken, groups }
    }

    /// Offers `take` the place of each hint, from left to right unless they overlap, until it
    /// returns something.
    pub(super) fn find_in<R>(
        &self,
        text: &str,
        mut take: impl FnMut(Range<usize>, &T) -> Option<R>,
    ) -> Option<R> {
        let text = text.as_bytes();
        let mut from = 0;
        loop {
            let (at, slot) = self.next_key(text, from)?;
            for &(_, index) in self.groups[usize::from(slot >> 8)].iter().filter(|it| it.0 == slot)
            {
                let hint = &self.hints[index];
                if let Some(taken) = hint.span_in(text, at).and_then(|it| take(it, &hint.meaning)) {
                    return Some(taken);
                }
            }
            from = at + 1;
        }
    }

    /// Apart from its caller, so that the loop keeps all that it needs in registers.
    #[inline(never)]
    fn next_key(&self, text: &[u8], mut from: usize) -> Option<(usize, u16)> {
        const ROW: usize = 16;
        let in_row = |row: &[u8], from: usize| {
            let mut slots = row.array_windows().map(|&bytes| slot_of(bytes)).enumerate();
            let (at, slot) = slots.find(|&(_, slot)| self.is_taken[usize::from(slot)])?;
            Some((from + at, slot))
        };
        // A row of a fixed length is searched without a loop.
        while let Some(row) = text[from..].first_chunk::<{ ROW + KEY_BYTES }>() {
            if let Some(found) = in_row(row, from) {
                return Some(found);
            }
            from += ROW;
        }
        in_row(&text[from..], from)
    }
}

/// Hashes the first three bytes.
fn slot_of(bytes: [u8; 4]) -> u16 {
    // The factor's low byte is zero, which pushes the fourth byte out of the product.
    (u32::from_le_bytes(bytes).wrapping_mul(0x9e37_7900) >> 16) as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_hint_wherever_it_stands() {
        let hints = vec![Hint::exact("AKIA", 0), Hint::any_case("key", 1), Hint::exact("clé€", 2)];
        let mut found = Vec::new();
        Hints::new(hints).find_in("AKIA akia KeY keys clé€.", |span, &hint| {
            found.push((span.start, hint));
            None::<()>
        });
        assert_eq!(found, [(0, 0), (10, 1), (14, 1), (19, 2)]);
    }
}
