//! The lines that an owner can read: the newest in the log that it has not read yet, and older
//! ones whose senders were told that they are safe, until they have been shown.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use watch_core::{Line, TakenLines, trimmed_marker};

use crate::log::Log;
use crate::spans::{Spans, whole_lines};

/// They are saved with every report. Closing a gap only keeps a shown line for longer.
const MAX_UNSHOWN_SPANS: usize = 64;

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
    /// How many older lines it says were pushed out.
    pub(crate) dropped: u64,
    /// How many of its lines were heard.
    heard: u64,
    /// The job had ended, which the answer to a read shows.
    pub(crate) shows_ending: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Backlog {
    /// The number of its oldest line, not counting the `unshown`.
    pub(crate) start: u64,
    pub(crate) max_bytes: usize,
    /// What its lines count for.
    bytes: usize,
    /// Heard lines that were pushed out since the last read.
    dropped: u64,
    /// Lines that stay, however old, until a wake or a read has shown them.
    #[serde(default, skip_serializing_if = "Spans::is_empty")]
    pub(crate) unshown: Spans,
    /// Where the newest report of such lines begins. A wake may show only part of a long line, so
    /// these stay afterwards too, whatever their size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    newest_whole: Option<u64>,
}

impl Backlog {
    pub(crate) fn is_empty(&self) -> bool {
        self.bytes == 0 && self.dropped == 0 && self.unshown.is_empty()
    }

    /// Takes in lines that have just gone into the log. It reaches back to the line `queued`
    /// whatever its size, since the queue keeps those lines anyway.
    pub(crate) fn extend(&mut self, log: &Log, taken: &TakenLines, queued: Option<u64>) {
        let (numbers, dropped) = (taken.lines.numbers(), taken.dropped);
        if !taken.must_be_shown {
            self.newest_whole.take_if(|_| taken.lines.iter().any(|(_, line)| line.is_heard()));
        } else if taken.lines.iter().any(|(_, line)| line.is_heard()) {
            self.newest_whole = Some(numbers.start);
            self.unshown.insert(whole_lines(numbers.clone()));
            self.unshown.coarsen(MAX_UNSHOWN_SPANS);
        }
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
            let kept_from = queued.into_iter().chain(self.newest_whole).min();
            self.shrink(log, self.max_bytes, kept_from.unwrap_or(u64::MAX));
        }
    }

    fn shrink(&mut self, log: &Log, to_bytes: usize, before: u64) {
        for (number, line) in log.lines(self.start..before) {
            if self.bytes <= to_bytes {
                break;
            }
            self.bytes = self.bytes.saturating_sub(line.bytes());
            let stays = self.unshown.overlaps(&whole_lines(number..number + 1));
            self.dropped += u64::from(line.is_heard() && !stays);
            self.start = number + 1;
        }
    }

    /// A wake has shown each of these lines.
    pub(crate) fn handle_shown(&mut self, log: &Log, shown: &Spans) {
        let is_let_go = |(number, line): &(u64, Line)| {
            line.is_heard() && shown.overlaps(&whole_lines(*number..number + 1))
        };
        let from = shown.first_line().unwrap_or(u64::MAX);
        self.dropped += self.older_lines(log, from).filter(is_let_go).count() as u64;
        self.unshown.remove_all(shown);
    }

    /// The unshown lines before its start, from the number `from` on.
    fn older_lines<'a>(&'a self, log: &'a Log, from: u64) -> impl Iterator<Item = (u64, Line<'a>)> {
        let ranges = self
            .unshown
            .iter()
            .map(move |span| span.start.line.max(from)..span.end.line.min(self.start));
        ranges.filter(|numbers| !numbers.is_empty()).flat_map(|numbers| log.lines(numbers))
    }

    /// Its oldest lines, within `max_bytes` and within its own size, but at least one.
    pub(crate) fn excerpt(&self, log: &Log, max_bytes: usize) -> Excerpt {
        let mut lines = self.older_lines(log, 0).chain(log.lines(self.start..u64::MAX)).peekable();
        let first = lines.peek().map_or(self.start, |(number, _)| *number);
        let mut excerpt = Excerpt {
            text: trimmed_marker(self.dropped),
            lines: first..first,
            dropped: self.dropped,
            ..Excerpt::default()
        };
        let mut taken = 0;
        let mut origin = None;
        while let Some((number, line)) = lines.next() {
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
            excerpt.heard += u64::from(line.is_heard());
            taken += line.bytes();
            if excerpt.is_cut {
                excerpt.more = lines.peek().is_some();
                break;
            }
        }
        excerpt.text.pop();
        excerpt
    }

    pub(crate) fn clear(&mut self, log: &Log) {
        self.shrink(log, 0, u64::MAX);
        self.dropped = 0;
    }

    /// Lets go of what has been read. Lines may have come, and pushed out others, since then.
    pub(crate) fn drain(&mut self, log: &Log, read: &Excerpt) {
        let end = read.lines.end;
        let is_overtaken = self.start > end && self.dropped > read.dropped;
        let unsaid = self.dropped.saturating_sub(read.dropped + read.heard);
        self.shrink(log, 0, end);
        self.unshown.remove(&whole_lines(0..end));
        self.dropped = if is_overtaken { unsaid } else { 0 };
    }
}
