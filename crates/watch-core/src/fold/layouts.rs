//! Spares a flood the reading of most lines. Two lines that differ only in their digits have their
//! features and numbers in the same places, so only the digits that are part of a feature need a
//! look.

use std::ops::Range;

use foldhash::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::Entry;
use crate::features::{ANY, Features};

const MAX_LAYOUTS: usize = 4096;
const MAX_ROWS: usize = 8192;

#[derive(Debug, Clone)]
struct Layout {
    /// The tokens whose digits decide the kind.
    deciding: Box<[Range<usize>]>,
    numbers: Box<[Range<usize>]>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Layouts {
    /// By the hash of a line with every digit a zero.
    layouts: HashMap<u64, Layout>,
    /// The table's row for such a hash together with the deciding digits.
    rows: HashMap<u64, usize>,
    zeroed: Vec<u8>,
}

impl Layout {
    fn key_of_row(&self, key: u64, line: &[u8]) -> u64 {
        let add = |key, span: &Range<usize>| {
            xxh3_64_with_seed(&line[span.clone()], key ^ span.start as u64)
        };
        self.deciding.iter().fold(key, add)
    }
}

impl Layouts {
    /// The key of an entry's layout. `None` unless the entry is one plain line.
    pub(super) fn key_of(&mut self, entry: &Entry) -> Option<u64> {
        if entry.line_count() != 1 || entry.fingerprint != 0 || entry.urgent {
            return None;
        }
        self.zeroed.clear();
        let zeroed = |&byte: &u8| if byte.is_ascii_digit() { b'0' } else { byte };
        self.zeroed.extend(entry.text.as_bytes().iter().map(zeroed));
        Some(xxh3_64(&self.zeroed))
    }

    /// The row of a line like one that was [remembered](Self::remember), and where its numbers are.
    pub(super) fn find(&self, key: u64, line: &str) -> Option<(usize, &[Range<usize>])> {
        let layout = self.layouts.get(&key)?;
        Some((*self.rows.get(&layout.key_of_row(key, line.as_bytes()))?, &layout.numbers))
    }

    /// `line`, which has `features`, belongs to the `row` that has `template`.
    pub(super) fn remember(
        &mut self,
        key: u64,
        line: &str,
        features: &Features,
        (row, template): (usize, &[u64]),
    ) {
        if self.layouts.len() >= MAX_LAYOUTS || self.rows.len() >= MAX_ROWS {
            return;
        }
        let deciding = features
            .deciding_digits
            .iter()
            .filter(|(at, _)| at.is_none_or(|at| template.get(at) != Some(&ANY)));
        let layout = Layout {
            deciding: deciding.map(|(_, span)| span.clone()).collect(),
            numbers: features.numbers.iter().map(|number| number.span.clone()).collect(),
        };
        self.rows.insert(layout.key_of_row(key, line.as_bytes()), row);
        self.layouts.insert(key, layout);
    }

    /// A row has gone.
    pub(super) fn forget_rows(&mut self) {
        self.rows.clear();
    }
}
