//! Spares a flood the reading of most lines. Lines with one stencil have their features and numbers
//! in the same places, so only the digits that are part of a feature need a look.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;

use super::{HASHER, Span, Stencil};
use crate::features::{Features, mix};

/// What was read in earlier lines.
#[derive(Debug, Clone)]
pub(crate) struct Layouts<T> {
    /// By a stencil's key, the tokens whose digits decide.
    deciding: HashMap<u64, Box<[Span]>>,
    /// By that key together with those tokens.
    readings: HashMap<u64, (T, Box<[Span]>)>,
    max_readings: usize,
}

/// Where a line has the parts that were remembered with a reading.
pub(crate) struct Parts<'a> {
    stencil: &'a Stencil<'a>,
    spans: &'a [Span],
}

impl Parts<'_> {
    pub(crate) fn get(&self, index: usize) -> Option<Range<usize>> {
        Some(self.stencil.range_of(*self.spans.get(index)?))
    }
}

impl<T> Layouts<T> {
    pub(crate) fn new(max_readings: usize) -> Self {
        Self { deciding: HashMap::default(), readings: HashMap::default(), max_readings }
    }

    /// The reading of a line like the one with this stencil.
    pub(crate) fn find<'a>(&'a self, stencil: &'a Stencil) -> Option<(&'a T, Parts<'a>)> {
        let deciding = self.deciding.get(&stencil.key)?;
        let (reading, spans) = self.readings.get(&key_of_reading(stencil, deciding))?;
        Some((reading, Parts { stencil, spans }))
    }

    /// Keeps the `reading` of a line with `features`, and where it has some `parts`. It holds for
    /// any feature at the positions that are `is_free`.
    pub(crate) fn remember(
        &mut self,
        (stencil, features): (&Stencil, &Features),
        is_free: impl Fn(usize) -> bool,
        reading: T,
        parts: impl Iterator<Item = Range<usize>>,
    ) {
        if self.readings.len() >= self.max_readings {
            self.readings.clear();
            self.deciding.clear();
        }
        let deciding = features.deciding_digits.iter().filter(|(at, _)| !at.is_some_and(&is_free));
        let deciding: Box<[_]> =
            deciding.map(|(_, range)| stencil.span_of(range.clone())).collect();
        let spans = parts.map(|range| stencil.span_of(range)).collect();
        self.readings.insert(key_of_reading(stencil, &deciding), (reading, spans));
        self.deciding.insert(stencil.key, deciding);
    }
}

fn key_of_reading(stencil: &Stencil, deciding: &[Span]) -> u64 {
    deciding.iter().fold(stencil.key, |key, &span| {
        let token = &stencil.line[stencil.range_of(span)];
        mix(key, HASHER.hash_one((span.0[0].edge, token)))
    })
}
