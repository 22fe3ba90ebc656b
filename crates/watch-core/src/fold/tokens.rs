//! Splits a line into hashed words and numbers. This is the hot path of a flood.

use super::Entry;

/// Later words are hashed into the last one.
const MAX_WORDS: usize = 48;
const MAX_NUMBERS: usize = 24;

/// A word that a template no longer looks at. No real word hashes to it.
pub(super) const ANY: u64 = 0;

#[derive(Debug, Clone, Default)]
pub(super) struct Tokens {
    pub(super) words: Vec<u64>,
    /// Tokens with a digit in them: numbers, times, addresses and most ids.
    pub(super) numbers: Vec<u64>,
    /// One hash of all the words.
    pub(super) shape: u64,
}

const GAP: u8 = 0;
const LETTER: u8 = 1;
const DIGIT: u8 = 3;
/// Text outside ASCII is a token of its own, since Chinese and Japanese put no space by a number.
const WIDE: u8 = 4;

static CLASSES: [u8; 256] = {
    let mut classes = [WIDE; 256];
    let mut byte = 0;
    while byte < 128 {
        classes[byte] = match byte as u8 {
            b'0'..=b'9' => DIGIT,
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'-' | b'.' | b'+' | b'%' | b'$' => LETTER,
            _ => GAP,
        };
        byte += 1;
    }
    classes
};

impl Tokens {
    pub(super) fn read(&mut self, entry: &Entry) {
        self.words.clear();
        self.numbers.clear();
        self.shape = entry.urgent.into();
        entry.gist().into_iter().for_each(|line| self.read_line(line.as_bytes()));
        if entry.fingerprint != 0 {
            self.push(&entry.fingerprint.to_le_bytes(), false);
        }
    }

    fn read_line(&mut self, line: &[u8]) {
        let mut at = 0;
        while let Some(&byte) = line.get(at) {
            let (start, mut seen) = (at, CLASSES[usize::from(byte)]);
            at += 1;
            if seen == GAP {
                continue;
            }
            let family = seen & (LETTER | WIDE);
            while let Some(class) = line.get(at).map(|&byte| CLASSES[usize::from(byte)])
                && class & family != 0
            {
                seen |= class;
                at += 1;
            }
            self.push(&line[start..at], seen == DIGIT);
        }
    }

    fn push(&mut self, token: &[u8], is_number: bool) {
        if is_number {
            if self.numbers.len() < MAX_NUMBERS {
                self.numbers.push(xxhash_rust::xxh3::xxh3_64(token));
            }
            return;
        }
        let word = xxhash_rust::xxh3::xxh3_64(token) | 1;
        self.shape = mix(self.shape, word);
        match self.words.get_mut(MAX_WORDS - 1) {
            Some(last) => *last = mix(*last, word) | 1,
            None => self.words.push(word),
        }
    }
}

fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// At how many positions two sequences of the same length differ.
pub(super) fn distance(template: &[u64], words: &[u64]) -> usize {
    template.iter().zip(words).filter(|&(&wanted, &word)| wanted != ANY && wanted != word).count()
}
