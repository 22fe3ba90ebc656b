//! Joins the lines that Docker and other container runtimes split, usually at 16 KiB.

use memchr::memmem;

use super::envelope::{self, DOCKER_OPENING, DOCKER_STREAM, Envelope, Sender};
use crate::MAX_LINE_BYTES;

/// A line is given up as it stands once this many lines of the other stream have passed it.
const MAX_LINES_BETWEEN: usize = 100;

/// Where the first part of a split line is in `text`, which is whole lines. Only a text that
/// starts with a line of a container runtime is searched.
pub(crate) fn find_part(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    if text.starts_with(DOCKER_OPENING) {
        memmem::find_iter(bytes, DOCKER_STREAM).find(|&at| !is_ended(&bytes[..at]))
    } else {
        envelope::container_text(text)?;
        let is_stream = |at: usize| bytes[..at].ends_with(b"out") || bytes[..at].ends_with(b"err");
        memmem::find_iter(bytes, " P ").find(|&at| is_stream(at))
    }
}

/// Whether escaped text ends in a newline, and not in a backslash and the letter.
fn is_ended(escaped: &[u8]) -> bool {
    let Some(before) = escaped.strip_suffix(b"n") else { return false };
    before.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

/// What became of a line.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Joined {
    /// It was whole.
    Untouched,
    /// It waits for the rest.
    Held,
    /// It completes this line, which has the envelope of a whole one.
    Whole(String),
}

#[derive(Debug, Default)]
struct Begun {
    sender: Option<Sender>,
    /// The text so far, as the carrier wrote it.
    text: String,
    /// The latest part's envelope, before and after the text.
    round: (String, String),
    lines_between: usize,
}

/// The lines that have begun, at most one for standard output and one for standard error.
#[derive(Debug, Default)]
pub(crate) struct Parts {
    begun: Vec<Begun>,
}

impl Parts {
    pub(crate) fn is_empty(&self) -> bool {
        self.begun.is_empty()
    }

    pub(crate) fn join(&mut self, line: &str, envelope: Envelope) -> Joined {
        if self.is_empty() && !envelope.is_partial {
            return Joined::Untouched;
        }
        for begun in &mut self.begun {
            begun.lines_between += 1;
        }
        let Some((before, text, after)) = split(line) else { return Joined::Untouched };
        let mut begun = match self.begun.iter().position(|begun| begun.sender == envelope.sender) {
            Some(index) => self.begun.remove(index),
            None if !envelope.is_partial || self.begun.len() == 2 => return Joined::Untouched,
            None => Begun { sender: envelope.sender, ..Begun::default() },
        };
        begun.text.push_str(text);
        begun.round = (before.to_owned(), after.to_owned());
        begun.lines_between = 0;
        if envelope.is_partial && begun.text.len() < MAX_LINE_BYTES {
            self.begun.push(begun);
            return Joined::Held;
        }
        Joined::Whole(begun.into_line())
    }

    /// A line whose rest is overdue, or with `any` one whose rest may still come.
    pub(crate) fn give_up(&mut self, any: bool) -> Option<String> {
        let is_due = |begun: &Begun| any || begun.lines_between >= MAX_LINES_BETWEEN;
        let index = self.begun.iter().position(is_due)?;
        Some(self.begun.remove(index).into_line())
    }
}

impl Begun {
    fn into_line(self) -> String {
        [self.round.0, self.text, self.round.1].concat()
    }
}

fn split(line: &str) -> Option<(&str, &str, &str)> {
    if let Some((text, after)) = envelope::docker_text(line) {
        return Some((DOCKER_OPENING, text, after));
    }
    let (before, text) = envelope::container_text(line)?;
    Some((before, text, ""))
}
