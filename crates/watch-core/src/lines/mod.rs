//! Kept lines in their compact form: a tag, the text and a newline, over and over.

mod newest;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::origins::run_heading;
use crate::text::display::{CUT, UNFINISHED, clip, poses, push_escaped, remark_line};
pub use newest::{NewestLines, TakenLines};

/// Stands between a line's origin, if it has one, and its text. No printable line holds it.
const AFTER_ORIGIN: char = '\u{1f}';

/// What a kept line is. It is stored as the line's first byte, in upper case if the line belongs
/// to the event of the line before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Tag {
    Heard = b'h',
    Unfinished = b'u',
    /// The start of a heard line that is too long to keep.
    Cut = b'x',
    Context = b'c',
    Remark = b'r',
}

impl Tag {
    fn of_stored(stored: &str) -> Self {
        match stored.bytes().next().unwrap_or_default().to_ascii_lowercase() {
            b'h' => Self::Heard,
            b'u' => Self::Unfinished,
            b'x' => Self::Cut,
            b'r' => Self::Remark,
            _ => Self::Context,
        }
    }

    pub(crate) fn is_heard(self) -> bool {
        !matches!(self, Self::Context | Self::Remark)
    }
}

/// One kept line: a heard one, its context, or a remark.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Line<'a> {
    pub(crate) tag: Tag,
    /// Masked, but not escaped.
    pub(crate) text: &'a str,
    pub(crate) continues_event: bool,
    pub(crate) origin: Option<&'a str>,
}

impl<'a> Line<'a> {
    fn parse(stored: &'a str) -> Self {
        let rest = stored.get(1..).unwrap_or_default();
        let (origin, text) = match rest.split_once(AFTER_ORIGIN) {
            Some((origin, text)) => (Some(origin), text),
            None => (None, rest),
        };
        let continues_event = stored.starts_with(|tag: char| tag.is_ascii_uppercase());
        Self { tag: Tag::of_stored(stored), text, continues_event, origin }
    }

    /// A line that begins its event.
    pub(crate) fn new(tag: Tag, text: &'a str, origin: Option<&'a str>) -> Self {
        Self { tag, text, continues_event: false, origin }
    }

    /// A line of an entry without the markers that [showing](Self::shown) it adds.
    pub(crate) fn from_shown(shown: &'a str, is_heard: bool) -> Self {
        let text = shown.strip_prefix('\\').filter(|rest| poses(rest)).unwrap_or(shown);
        let (tag, text) = if !is_heard {
            (Tag::Context, text)
        } else if let Some(start) = text.strip_suffix(CUT) {
            (Tag::Cut, start)
        } else if let Some(start) = text.strip_suffix(UNFINISHED) {
            (Tag::Unfinished, start)
        } else {
            (Tag::Heard, text)
        };
        Self::new(tag, text, None)
    }

    /// Appends the form that [`parse`](Self::parse) reads, and a newline.
    fn store_in(&self, stored: &mut String) {
        let tag = char::from(self.tag as u8);
        stored.push(if self.continues_event { tag.to_ascii_uppercase() } else { tag });
        if let Some(origin) = self.origin {
            stored.push_str(origin);
            stored.push(AFTER_ORIGIN);
        }
        stored.push_str(self.text);
        stored.push('\n');
    }

    /// Where it came from, in a watch that has several origins.
    pub fn origin(&self) -> Option<&'a str> {
        self.origin
    }

    /// What to show before it, after a line from `previous`: `[from NAME]` and a newline if it
    /// begins a run of lines from its origin, and otherwise nothing.
    pub fn heading_after(&self, previous: Option<&str>) -> String {
        run_heading(self.origin, previous)
    }

    /// Whether it passed the filter, as context and remarks did not.
    pub fn is_heard(&self) -> bool {
        self.tag.is_heard()
    }

    /// Whether it belongs with the line before it, as a frame of a queued trace does.
    pub fn continues_event(&self) -> bool {
        self.continues_event
    }

    /// What it counts for in a backlog: its origin, its text and a newline.
    pub fn bytes(&self) -> usize {
        self.origin.map_or(0, |origin| origin.len() + 1) + self.text.len() + 1
    }

    /// As an owner sees it: with its markers, and unable to pose as one of ours.
    pub fn shown(&self) -> String {
        let ending = match self.tag {
            Tag::Remark => return remark_line(self.text),
            Tag::Unfinished => UNFINISHED,
            Tag::Cut => CUT,
            Tag::Heard | Tag::Context => "",
        };
        let mut shown = String::new();
        push_escaped(&mut shown, self.text);
        shown + ending
    }

    /// As [`shown`](Self::shown), cut to `max_bytes` and marked if it is longer.
    pub fn shown_within(&self, max_bytes: usize) -> String {
        clip(&self.shown(), max_bytes, CUT).into_owned()
    }
}

/// Lines with consecutive numbers. Each takes two bytes beyond its text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lines {
    first: u64,
    count: u64,
    text: String,
}

impl Lines {
    /// No lines yet; the first will have this number.
    pub fn starting_at(first: u64) -> Self {
        Self { first, count: 0, text: String::new() }
    }

    /// Their numbers.
    pub fn numbers(&self) -> Range<u64> {
        self.first..self.first + self.count
    }

    /// The bytes that they take.
    pub fn stored_bytes(&self) -> usize {
        self.text.len()
    }

    /// Each line with its number.
    pub fn iter(&self) -> impl Iterator<Item = (u64, Line<'_>)> {
        (self.first..).zip(self.text.split_terminator('\n').map(Line::parse))
    }

    /// Adds a line, which gets the next number.
    pub fn push(&mut self, line: Line) {
        line.store_in(&mut self.text);
        self.count += 1;
    }

    /// Gives back the memory that was set aside for more lines.
    pub fn shrink_to_fit(&mut self) {
        self.text.shrink_to_fit();
    }
}

/// The line that opens a backlog from which `dropped` heard lines were pushed out, with its
/// newline. Empty if none were.
pub fn trimmed_marker(dropped: u64) -> String {
    if dropped == 0 {
        return String::new();
    }
    format!("[backlog trimmed: {dropped} older line(s) dropped]\n")
}
