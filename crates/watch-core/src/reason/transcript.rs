//! What one run printed, as far as it may explain a failure, in flat memory.

use std::collections::VecDeque;

use super::choice::{Allotment, Choice};
use super::quote::Quoter;
use super::wording::{Blame, blame};
use super::{Focus, ReasonLine, claims, printed};
use crate::Redactor;
use crate::text::whole_lines::lines_at;

/// Lines are kept or dropped in passages of about this size, so a flood is not split into lines.
const PASSAGE_BYTES: usize = 1024;
/// A longer line is cut. It is far more than is ever shown, so that masking sees whole secrets.
const KEPT_LINE_BYTES: usize = 4096;
/// The end of the output is kept whatever it says.
const RECENT_BYTES: usize = 48 * 1024;
/// Of earlier output, this much is kept around failures,
const FAILING_BYTES: usize = 112 * 1024;
/// and this much around suspect lines.
const SUSPECT_BYTES: usize = 24 * 1024;
/// The first failure is often the cause of the others, so a flood of them spares these passages.
const FIRST_PASSAGES: usize = 8;
/// What led to a failure, and its trace or diff, may fill this many passages on either side.
const PASSAGES_AROUND_FAILURE: usize = 2;
/// The reason for the end of so long an output has room to spare for a few library frames.
const LONG_OUTPUT_BYTES: usize = 8 * 1024;

/// What one run printed: its end, and the passages around its failures. Nothing is masked yet.
#[derive(Debug, Clone, Default)]
pub(crate) struct Transcript {
    recent: PassageShelf,
    failing: PassageShelf,
    suspect: PassageShelf,
    /// How many of the next passages to leave `recent` follow a failure.
    following_failure: usize,
    /// The latest redraw of a progress bar, until a line follows it.
    frame: Option<(String, Blame)>,
    lines: usize,
    bytes: usize,
}

/// Whole lines that were printed in a row, each with its newline.
#[derive(Debug, Clone)]
struct Passage {
    text: String,
    first_line: usize,
    worst: Blame,
}

/// Passages in the order printed.
#[derive(Debug, Clone, Default)]
struct PassageShelf {
    passages: VecDeque<Passage>,
    bytes: usize,
}

impl PassageShelf {
    fn add(&mut self, passage: Passage) {
        self.bytes += passage.text.capacity();
        self.passages.push_back(passage);
    }

    /// Takes out the passage at `index` if the shelf holds more than `max_bytes`.
    fn take_excess(&mut self, max_bytes: usize, index: usize) -> Option<Passage> {
        if self.bytes <= max_bytes {
            return None;
        }
        let passage = self.passages.remove(index)?;
        self.bytes -= passage.text.capacity();
        Some(passage)
    }
}

impl Transcript {
    /// Adds one or more clean, whole lines, and returns the worst blame among them. The last line
    /// needs no newline, so an empty text is a blank line.
    pub(crate) fn push(&mut self, text: &str) -> Blame {
        self.keep_frame();
        let mut worst = Blame::None;
        let mut rest = text.strip_suffix('\n').unwrap_or(text);
        loop {
            let (lines, after) = split_passage(rest);
            let lines = without_overlong_end(lines);
            let blame = worst_blame(lines);
            self.keep(lines, blame);
            worst = worst.max(blame);
            match after {
                Some(after) => rest = after,
                None => return worst,
            }
        }
    }

    /// Adds a progress bar's redraw in place of the one before. That one stays if it was worse, or
    /// had other words: a message may end in a carriage return too.
    pub(crate) fn push_frame(&mut self, line: &str) -> Blame {
        let line = without_overlong_end(line.trim_end_matches('\n'));
        let blame = blame(line);
        if let Some((earlier, earlier_blame)) = &self.frame
            && (*earlier_blame > blame || printed::kind(earlier) != printed::kind(line))
        {
            self.keep_frame();
        }
        self.frame = Some((line.to_owned(), blame));
        blame
    }

    /// Takes back the latest frame, if no line has followed it.
    pub(crate) fn take_frame(&mut self) -> Option<String> {
        self.frame.take().map(|(frame, _)| frame)
    }

    pub(crate) fn clear(&mut self) {
        *self = Self::default();
    }

    /// The kept lines that report a failure, oldest first.
    pub(crate) fn failures(&self) -> impl Iterator<Item = &str> {
        let passages = self.failing.passages.iter().chain(&self.recent.passages);
        passages
            .filter(|passage| passage.worst == Blame::Failure)
            .flat_map(|passage| passage.text.lines())
            .chain(self.frame.iter().map(|(frame, _)| frame.as_str()))
            .filter(|line| blame(line) == Blame::Failure)
    }

    /// The lines that best say what went wrong, masked and in the order printed. With a newline
    /// each they fit in `room`. A line is left out if `is_shown` is true of it, either as it was
    /// printed or as it would be said; both are masked.
    pub(crate) fn reason(
        &self,
        room: usize,
        focus: Focus,
        redactor: &Redactor,
        is_shown: impl Fn(&str) -> bool,
    ) -> Vec<ReasonLine> {
        let mut lines = printed::read(&self.numbered_lines());
        if focus == Focus::Ending && self.bytes >= LONG_OUTPUT_BYTES {
            printed::unfold_short_runs(&mut lines);
        }
        let claims = claims::weigh(&lines, focus);
        let allotment = Allotment::new(room, focus, self.bytes, &lines);
        let mut choice = Choice::new(&lines, &claims, allotment);
        choice.grant_claims(&Quoter::new(redactor, &lines), &is_shown);
        choice.into_reason(focus)
    }

    fn numbered_lines(&self) -> Vec<(usize, &str)> {
        let shelves = [&self.failing, &self.suspect, &self.recent];
        let mut passages: Vec<_> = shelves.into_iter().flat_map(|shelf| &shelf.passages).collect();
        passages.sort_by_key(|passage| passage.first_line);
        passages
            .into_iter()
            .flat_map(|passage| (passage.first_line..).zip(passage.text.lines()))
            .chain(self.frame.iter().map(|(frame, _)| (self.lines, frame.as_str())))
            .collect()
    }

    fn keep_frame(&mut self) {
        if let Some((frame, blame)) = self.frame.take() {
            self.keep(&frame, blame);
        }
    }

    /// `lines` lack their last newline.
    fn keep(&mut self, lines: &str, worst: Blame) {
        let has_room = |last: &&mut Passage| last.text.len() + lines.len() < last.text.capacity();
        if self.recent.passages.back_mut().filter(has_room).is_none() {
            let text = String::with_capacity(PASSAGE_BYTES.max(lines.len() + 1));
            self.recent.add(Passage { text, first_line: self.lines, worst });
        }
        if let Some(last) = self.recent.passages.back_mut() {
            last.text.extend([lines, "\n"]);
            last.worst = last.worst.max(worst);
        }
        self.lines += memchr::memchr_iter(b'\n', lines.as_bytes()).count() + 1;
        self.bytes = self.bytes.saturating_add(lines.len() + 1);
        while let Some(oldest) = self.recent.take_excess(RECENT_BYTES, 0) {
            self.shelve(oldest);
        }
    }

    /// Keeps a passage that is no longer recent only if it is at or near something wrong.
    fn shelve(&mut self, passage: Passage) {
        let is_failing = |passage: &Passage| passage.worst == Blame::Failure;
        let mut next = self.recent.passages.iter().take(PASSAGES_AROUND_FAILURE);
        let is_near_failure = self.following_failure > 0 || next.any(is_failing);
        self.following_failure = if is_failing(&passage) {
            PASSAGES_AROUND_FAILURE
        } else {
            self.following_failure.saturating_sub(1)
        };
        if is_failing(&passage) || is_near_failure {
            self.failing.add(passage);
            while self.failing.take_excess(FAILING_BYTES, FIRST_PASSAGES).is_some() {}
        } else if passage.worst == Blame::Suspect {
            self.suspect.add(passage);
            while self.suspect.take_excess(SUSPECT_BYTES, 0).is_some() {}
        }
    }
}

/// The lines up to the one that fills a passage, and those after its newline.
fn split_passage(text: &str) -> (&str, Option<&str>) {
    let beyond = text.as_bytes().get(PASSAGE_BYTES..).unwrap_or_default();
    match memchr::memchr(b'\n', beyond) {
        Some(at) => (&text[..PASSAGE_BYTES + at], Some(&text[PASSAGE_BYTES + at + 1..])),
        None => (text, None),
    }
}

/// Cuts the last of `lines` if it is too long; no other line of a passage can be. The cut falls
/// between words, since half a secret would no longer be known for one.
fn without_overlong_end(lines: &str) -> &str {
    const LIMIT: usize = PASSAGE_BYTES + KEPT_LINE_BYTES;
    if lines.len() <= LIMIT {
        return lines;
    }
    let is_in_word = |letter: char| letter.is_ascii_graphic() && !"\"',;".contains(letter);
    let kept = &lines[..lines.floor_char_boundary(LIMIT)];
    kept.trim_end_matches(is_in_word)
}

fn worst_blame(lines: &str) -> Blame {
    let mut worst = Blame::None;
    for (_, line) in lines_at(lines) {
        worst = worst.max(blame(line));
        if worst == Blame::Failure {
            break;
        }
    }
    worst
}
