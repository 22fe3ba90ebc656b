//! The lines that an owner can read: the newest in the log that it has not read yet.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use watch_core::trimmed_marker;

use crate::log::Log;

/// What one read of a backlog returns.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Excerpt {
    /// The lines, after a `[backlog trimmed: …]` line if older ones were pushed out.
    pub text: String,
    /// Their numbers.
    pub lines: Range<u64>,
    /// Whether more lines wait.
    pub more: bool,
    /// Its one line was too long to return whole.
    pub(crate) is_cut: bool,
    /// Older lines were pushed out.
    pub(crate) is_trimmed: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Backlog {
    /// The number of its oldest line.
    pub(crate) start: u64,
    pub(crate) max_bytes: usize,
    /// What its lines count for.
    bytes: usize,
    /// Heard lines that were pushed out since the last read.
    dropped: u64,
}

impl Backlog {
    pub(crate) fn is_empty(&self) -> bool {
        self.bytes == 0 && self.dropped == 0
    }

    /// Takes in the lines with these `numbers`, after `dropped` that were never kept. It reaches
    /// back to the line `queued` whatever its size, since the queue keeps those lines anyway.
    pub(crate) fn extend(
        &mut self,
        log: &Log,
        numbers: Range<u64>,
        dropped: u64,
        queued: Option<u64>,
    ) {
        if dropped > 0 {
            // Nothing older stays behind a gap.
            self.shrink(log, 0, queued.unwrap_or(numbers.start));
            self.dropped += dropped;
        }
        if self.bytes == 0 {
            self.start = numbers.start;
        }
        self.bytes += log.lines(numbers).map(|(_, line)| line.bytes()).sum::<usize>();
    }

    /// Pushes out the oldest lines that do not fit, but none from the line `queued` on.
    pub(crate) fn trim(&mut self, log: &Log, queued: Option<u64>) {
        if self.bytes > self.max_bytes {
            self.shrink(log, self.max_bytes, queued.unwrap_or(u64::MAX));
        }
    }

    fn shrink(&mut self, log: &Log, to_bytes: usize, before: u64) {
        for (number, line) in log.lines(self.start..before) {
            if self.bytes <= to_bytes {
                break;
            }
            self.bytes = self.bytes.saturating_sub(line.bytes());
            self.dropped += u64::from(line.is_heard());
            self.start = number + 1;
        }
    }

    /// Its oldest lines, within `max_bytes` and within its own size, but at least one.
    pub(crate) fn excerpt(&self, log: &Log, max_bytes: usize) -> Excerpt {
        let mut excerpt = Excerpt {
            text: trimmed_marker(self.dropped),
            lines: self.start..self.start,
            is_trimmed: self.dropped > 0,
            ..Excerpt::default()
        };
        let mut taken = 0;
        let mut origin = None;
        for (number, line) in log.lines(self.start..u64::MAX) {
            let heading = line.heading_after(origin);
            origin = line.origin();
            let shown = line.shown();
            let room = max_bytes.saturating_sub(excerpt.text.len() + heading.len());
            if taken > 0 && (shown.len() > room || taken + line.bytes() > self.max_bytes) {
                excerpt.more = true;
                break;
            }
            excerpt.is_cut = shown.len() > room;
            excerpt.text += &heading;
            excerpt.text += &if excerpt.is_cut { line.shown_within(room) } else { shown };
            excerpt.text.push('\n');
            excerpt.lines.end = number + 1;
            taken += line.bytes();
            if excerpt.is_cut {
                excerpt.more = taken < self.bytes;
                break;
            }
        }
        excerpt.text.pop();
        excerpt
    }

    /// Lets go of the lines before `end`, which have been read.
    pub(crate) fn drain(&mut self, log: &Log, end: u64) {
        self.shrink(log, 0, end);
        self.dropped = 0;
    }
}
