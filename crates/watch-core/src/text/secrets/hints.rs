//! One search for a few hundred short texts.
//!
//! `aho-corasick` has a vector search only for a few dozen, and its automaton waits for a load at
//! every byte. This looks each three bytes of a line up in a small table of bits instead. No step
//! depends on the one before, and the cost does not grow with the number of texts.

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
    slot: u16,
    meaning: T,
}

impl<T> Hint<T> {
    /// `text` has at least three bytes. One of just three is not found at the very end of a line.
    pub(super) fn exact(text: &str, meaning: T) -> Self {
        let text = text.as_bytes();
        let commonness = |byte: &u8| {
            let rank = COMMON.iter().position(|common| common.eq_ignore_ascii_case(byte));
            rank.map_or(0, |rank| rank + 1)
        };
        // The search reads four bytes at a time, so it misses a key that ends the line.
        let key_offset = (0..text.len() - KEY_BYTES)
            .min_by_key(|&at| text[at..at + KEY_BYTES].iter().map(commonness).sum::<usize>())
            .unwrap_or(0);
        let slot = slot_of([text[key_offset], text[key_offset + 1], text[key_offset + 2], 0]);
        Self { text: text.into(), ignores_case: false, key_offset, slot, meaning }
    }

    pub(super) fn any_case(text: &str, meaning: T) -> Self {
        Self { ignores_case: true, ..Self::exact(text, meaning) }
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
    /// A bit for each slot that has a hint.
    taken: Box<[u64; SLOTS / 64]>,
    /// In the order of their slots.
    hints: Vec<Hint<T>>,
}

impl<T> Hints<T> {
    pub(super) fn new(mut hints: Vec<Hint<T>>) -> Self {
        hints.sort_by_key(|hint| hint.slot);
        let mut taken = Box::new([0; SLOTS / 64]);
        for slot in hints.iter().map(|hint| usize::from(hint.slot)) {
            taken[slot / 64] |= 1 << (slot % 64);
        }
        Self { taken, hints }
    }

    /// Calls `found` with the place of each hint, from left to right unless they overlap.
    pub(super) fn for_each_in(&self, line: &str, mut found: impl FnMut(Range<usize>, &T)) {
        let line = line.as_bytes();
        let mut from = 0;
        while let Some((at, slot)) = self.next_key(line, from) {
            let first = self.hints.partition_point(|hint| hint.slot < slot);
            for hint in self.hints[first..].iter().take_while(|hint| hint.slot == slot) {
                if let Some(span) = hint.span_in(line, at) {
                    found(span, &hint.meaning);
                }
            }
            from = at + 1;
        }
    }

    /// Apart from its caller, so that the loop keeps all that it needs in registers.
    #[inline(never)]
    fn next_key(&self, line: &[u8], from: usize) -> Option<(usize, u16)> {
        let slots = line[from..].array_windows().map(|&bytes| slot_of(bytes));
        let is_taken = |slot: u16| self.taken[usize::from(slot / 64)] >> (slot % 64) & 1 == 1;
        (from..).zip(slots).find(|&(_, slot)| is_taken(slot))
    }
}

/// Hashes the first three bytes, without regard to case.
fn slot_of(bytes: [u8; 4]) -> u16 {
    // The factor's low byte is zero, which pushes the fourth byte out of the product.
    ((u32::from_le_bytes(bytes) | 0x2020_2020).wrapping_mul(0x9e37_7900) >> 16) as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_hint_wherever_it_stands() {
        let hints = vec![Hint::exact("AKIA", 0), Hint::any_case("key", 1), Hint::exact("clé€", 2)];
        let mut found = Vec::new();
        Hints::new(hints).for_each_in("AKIA akia KEY keys clé€", |span, &hint| {
            found.push((span.start, hint));
        });
        assert_eq!(found, [(0, 0), (10, 1), (14, 1), (19, 2)]);
    }
}
