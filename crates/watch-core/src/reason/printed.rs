//! Reads a transcript's lines: what each one is.

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::wording::{Blame, Summing, blame, is_routine, summing};
use crate::event::envelope::{self, Sender};
use crate::event::identity::words_without_digits;
use crate::event::shape::{Role, Shape};
use crate::event::worth::{Rated, Worth, rate};

/// A marker saves little on so few frames, which often name the call that threw.
const SHORT_RUN_FRAMES: usize = 2;

/// A line of a transcript.
#[derive(Debug)]
pub(super) struct Printed<'a> {
    /// Its place among all the lines printed, including those that were not kept.
    pub(super) number: usize,
    pub(super) whole: &'a str,
    /// The line without its envelope.
    body: Cow<'a, str>,
    pub(super) sender: Option<Sender>,
    pub(super) role: Role,
    pub(super) indent: usize,
    pub(super) blame: Blame,
    pub(super) summing: Option<Summing>,
    /// False for a blank line, a border or an underline.
    pub(super) has_words: bool,
    /// It is a library's frame, or stands under one.
    pub(super) is_library: bool,
    /// It is the first line of a frame.
    pub(super) is_frame: bool,
    /// It is a frame, or stands under one.
    pub(super) is_in_frame: bool,
    /// Lines that differ only in their words with digits are of one kind.
    pub(super) kind: u64,
}

/// `lines` come with their numbers.
pub(super) fn read<'a>(lines: &[(usize, &'a str)]) -> Vec<Printed<'a>> {
    let ratings = rate(lines.iter().map(|&(_, line)| line));
    let mut read: Vec<Printed> = Vec::with_capacity(lines.len());
    for (&(number, whole), rated) in lines.iter().zip(ratings) {
        let mut line = Printed::new(number, whole, &rated);
        // A blank line within an error's message may still carry the level, as `[ERROR]` does.
        let only_repeats_level = |previous: &Printed| {
            previous.text().strip_prefix(line.text()).is_some_and(|rest| rest.starts_with(' '))
        };
        if line.blame == Blame::Failure && read.last().is_some_and(only_repeats_level) {
            line.has_words = false;
        }
        read.push(line);
    }
    read
}

/// Lets one or two library frames in a row be said like any other line.
pub(super) fn unfold_short_runs(lines: &mut [Printed]) {
    for run in lines.chunk_by_mut(|a, b| a.is_library == b.is_library) {
        if run.iter().filter(|line| line.is_frame).count() <= SHORT_RUN_FRAMES {
            run.iter_mut().for_each(|line| line.is_library = false);
        }
    }
}

impl<'a> Printed<'a> {
    fn new(number: usize, whole: &'a str, rated: &Rated) -> Self {
        let opened = envelope::open(whole);
        let Shape { role, indent, text } = Shape::of(&opened.body);
        // A trace that names its exception last may call it anything.
        let ends_trace = rated.is_reversed && rated.exception.is_some();
        let blame = if ends_trace { Blame::Failure } else { blame(whole) };
        let is_progress = matches!(role, Role::Text | Role::Record) && is_routine(text);
        Self {
            number,
            whole,
            sender: opened.envelope.sender,
            role: if is_progress && !rated.is_in_frame { Role::Progress } else { role },
            indent,
            blame,
            summing: summing(text, blame),
            has_words: text.contains(char::is_alphanumeric),
            is_library: rated.worth == Worth::Library && blame != Blame::Failure,
            is_frame: rated.is_frame,
            is_in_frame: rated.is_in_frame && role != Role::Blank,
            kind: kind(text),
            body: opened.body,
        }
    }

    pub(super) fn is_bad_exit(&self) -> bool {
        self.summing == Some(Summing::BadExit)
    }

    /// The line without its envelope and the white space round it.
    pub(super) fn text(&self) -> &str {
        self.body.trim_ascii()
    }
}

/// A hash of the words of `text` that have no digit.
pub(crate) fn kind(text: &str) -> u64 {
    words_without_digits(text).fold(0, |hash, word| xxh3_64_with_seed(word.as_bytes(), hash))
}
