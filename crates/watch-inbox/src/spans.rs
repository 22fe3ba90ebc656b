//! Sets of a job's lines, by number.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A place in a job's lines. `byte` is 0 except within a queued line that goes out in parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "(u64, usize)", into = "(u64, usize)")]
pub(crate) struct Position {
    pub(crate) line: u64,
    pub(crate) byte: usize,
}

impl Position {
    pub(crate) fn before(line: u64) -> Self {
        Self { line, byte: 0 }
    }
}

impl From<(u64, usize)> for Position {
    fn from((line, byte): (u64, usize)) -> Self {
        Self { line, byte }
    }
}

impl From<Position> for (u64, usize) {
    fn from(position: Position) -> Self {
        (position.line, position.byte)
    }
}

pub(crate) type LineSpan = Range<Position>;

pub(crate) fn whole_lines(numbers: Range<u64>) -> LineSpan {
    Position::before(numbers.start)..Position::before(numbers.end)
}

/// The numbers of the lines that a span has any part of.
pub(crate) fn numbers(span: &LineSpan) -> Range<u64> {
    span.start.line..span.end.line + u64::from(span.end.byte > 0)
}

/// Spans in order, none of them empty or touching another.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Spans(Vec<LineSpan>);

impl Spans {
    pub(crate) fn of(numbers: Range<u64>) -> Self {
        let mut spans = Self::default();
        spans.insert(whole_lines(numbers));
        spans
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &LineSpan> {
        self.0.iter()
    }

    /// How many lines they have any part of.
    pub(crate) fn count(&self) -> u64 {
        self.iter().map(numbers).map(|lines| lines.end - lines.start).sum()
    }

    pub(crate) fn first_line(&self) -> Option<u64> {
        self.0.first().map(|span| span.start.line)
    }

    pub(crate) fn overlaps(&self, other: &LineSpan) -> bool {
        let index = self.0.partition_point(|span| span.end <= other.start);
        !other.is_empty() && self.0.get(index).is_some_and(|span| span.start < other.end)
    }

    pub(crate) fn covers(&self, other: &LineSpan) -> bool {
        let index = self.0.partition_point(|span| span.end < other.end);
        self.0.get(index).is_some_and(|span| span.start <= other.start)
    }

    pub(crate) fn insert(&mut self, mut new: LineSpan) {
        if new.is_empty() {
            return;
        }
        let from = self.0.partition_point(|span| span.end < new.start);
        let to = self.0.partition_point(|span| span.start <= new.end);
        if from < to {
            new.start = new.start.min(self.0[from].start);
            new.end = new.end.max(self.0[to - 1].end);
        }
        self.0.splice(from..to, [new]);
    }

    pub(crate) fn remove(&mut self, gone: &LineSpan) {
        if !self.overlaps(gone) {
            return;
        }
        let from = self.0.partition_point(|span| span.end <= gone.start);
        let to = self.0.partition_point(|span| span.start < gone.end);
        let ends = [self.0[from].start..gone.start, gone.end..self.0[to - 1].end];
        self.0.splice(from..to, ends.into_iter().filter(|end| !end.is_empty()));
    }

    pub(crate) fn insert_all(&mut self, other: &Self) {
        for span in other.iter() {
            self.insert(span.clone());
        }
    }

    pub(crate) fn remove_all(&mut self, other: &Self) {
        for span in other.iter() {
            self.remove(span);
        }
    }

    /// Closes the oldest gaps until `most` spans are left.
    pub(crate) fn coarsen(&mut self, most: usize) {
        if self.0.len() > most {
            self.insert(self.0[0].start..self.0[self.0.len() - most].end);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn spans_behave_as_a_set_of_numbers(
            steps in prop::collection::vec((any::<bool>(), 0..40u64, 0..8u64), 0..30),
        ) {
            let mut spans = Spans::default();
            let mut set = BTreeSet::new();
            for (inserts, start, length) in steps {
                let lines = start..start + length;
                let span = whole_lines(lines.clone());
                prop_assert_eq!(spans.overlaps(&span), lines.clone().any(|line| set.contains(&line)));
                if length > 0 {
                    prop_assert_eq!(spans.covers(&span), lines.clone().all(|line| set.contains(&line)));
                }
                if inserts {
                    spans.insert(span);
                    set.extend(lines);
                } else {
                    spans.remove(&span);
                    set.retain(|line| !lines.contains(line));
                }
                prop_assert!(spans.iter().flat_map(numbers).eq(set.iter().copied()));
                prop_assert!(spans.0.windows(2).all(|pair| pair[0].end < pair[1].start));
            }
        }
    }
}
