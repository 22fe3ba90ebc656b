//! The one place where a job's lines are kept. Everything else refers to them by number.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use watch_core::{Line, Lines};

use crate::spans::{LineSpan, Position, Spans, numbers, whole_lines};

/// A chunk is saved whole, so a report adds to the last one only while that is small.
const OPEN_CHUNK_BYTES: usize = 512;
const CHUNK_BYTES: usize = 16 * 1024;

/// A line, or the part of one that a span has.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LinePiece<'a> {
    pub(crate) number: u64,
    pub(crate) line: Line<'a>,
    pub(crate) from: usize,
    /// `None` is the line's end.
    pub(crate) to: Option<usize>,
}

impl LinePiece<'_> {
    pub(crate) fn span(&self) -> LineSpan {
        let end = match self.to {
            Some(byte) => Position { line: self.number, byte },
            None => Position::before(self.number + 1),
        };
        Position { line: self.number, byte: self.from }..end
    }
}

#[derive(Debug, Default)]
pub(crate) struct Log {
    /// By the number of their first line.
    chunks: BTreeMap<u64, Lines>,
    /// Chunks that changed or went since this was last emptied.
    pub(crate) unsaved: BTreeSet<u64>,
}

impl Log {
    pub(crate) fn chunk(&self, first: u64) -> Option<&Lines> {
        self.chunks.get(&first)
    }

    pub(crate) fn restore(&mut self, chunk: Lines) {
        self.chunks.insert(chunk.numbers().start, chunk);
    }

    pub(crate) fn append(&mut self, lines: &Lines) {
        let first = lines.numbers().start;
        if lines.numbers().is_empty() {
            return;
        }
        let is_open =
            |last: &Lines| last.numbers().end == first && last.stored_bytes() < OPEN_CHUNK_BYTES;
        let open = self.chunks.last_entry().filter(|last| is_open(last.get()));
        let mut chunk = open.map_or(Lines::starting_at(first), |last| last.remove());
        for (number, line) in lines.iter() {
            if chunk.stored_bytes() >= CHUNK_BYTES {
                self.put(std::mem::replace(&mut chunk, Lines::starting_at(number)));
            }
            chunk.push(line);
        }
        self.put(chunk);
    }

    fn put(&mut self, mut chunk: Lines) {
        chunk.shrink_to_fit();
        self.unsaved.insert(chunk.numbers().start);
        self.restore(chunk);
    }

    fn chunks_with(&self, numbers: &Range<u64>) -> impl Iterator<Item = &Lines> + use<'_> {
        let before = self.chunks.range(..=numbers.start).next_back();
        let first = before.map_or(numbers.start, |(&first, _)| first);
        self.chunks.range(first..numbers.end.max(first)).map(|(_, chunk)| chunk)
    }

    /// Those of the lines with these numbers that are still kept.
    pub(crate) fn lines(&self, numbers: Range<u64>) -> impl Iterator<Item = (u64, Line<'_>)> {
        let lines = self.chunks_with(&numbers).flat_map(Lines::iter);
        lines
            .skip_while(move |(number, _)| *number < numbers.start)
            .take_while(move |(number, _)| *number < numbers.end)
    }

    pub(crate) fn pieces<'a>(&'a self, spans: &'a Spans) -> impl Iterator<Item = LinePiece<'a>> {
        spans.iter().flat_map(move |span| {
            self.lines(numbers(span)).map(|(number, line)| LinePiece {
                number,
                line,
                from: if number == span.start.line { span.start.byte } else { 0 },
                to: (number == span.end.line).then_some(span.end.byte),
            })
        })
    }

    /// What the lines in `spans` take, in memory and on disk.
    pub(crate) fn stored_bytes(&self, spans: &Spans) -> usize {
        let Some(first) = spans.first_line() else { return 0 };
        let mut bytes = 0;
        for chunk in self.chunks_with(&(first..u64::MAX)) {
            let all = whole_lines(chunk.numbers());
            if spans.covers(&all) {
                bytes += chunk.stored_bytes();
            } else if spans.overlaps(&all) {
                for (number, line) in chunk.iter() {
                    if spans.overlaps(&whole_lines(number..number + 1)) {
                        bytes += line.bytes() + 1;
                    }
                }
            }
        }
        bytes
    }

    /// Lets go of the chunks that end before the line `before` and hold nothing of `needed`.
    pub(crate) fn release(&mut self, before: u64, needed: &Spans) {
        let released = self.chunks.extract_if(..before, |_, chunk| {
            chunk.numbers().end <= before && !needed.overlaps(&whole_lines(chunk.numbers()))
        });
        self.unsaved.extend(released.map(|(first, _)| first));
    }
}
