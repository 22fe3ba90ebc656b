//! Judges by its wording whether a line reports a failure.

mod patterns;
#[cfg(test)]
mod tests;

use std::ops::Range;

use patterns::{
    BAD_EXIT, CAUTION, CUES, DIAGNOSTIC, FAILURE, FAILURE_AT_ANY_LEVEL, FAILURE_AT_START, HARMLESS,
    LEAD_IN, REMARK, ROUTINE, SUSPECT, VERDICT, WARNING,
};
pub(crate) use patterns::{Wording, any_of};

use crate::event::envelope;
use crate::level::LogLevel;
use crate::stencil::WordingMemo;
use crate::text::whole_lines::lines_at;

/// A line says what it is before this, even if it is JSON with its level after a trace.
const JUDGED_BYTES: usize = 4096;

/// How strongly a line says that something went wrong.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Blame {
    #[default]
    None,
    Warning,
    /// Wording that helps to choose a reason, but that healthy output has too.
    Suspect,
    /// Sure enough to wake an agent by itself.
    Failure,
}

/// How strongly `line` says that something went wrong.
pub(crate) fn blame(line: &str) -> Blame {
    thread_local!(static KNOWN: WordingMemo<Blame> = WordingMemo::default());
    let line = &line[..line.floor_char_boundary(JUDGED_BYTES)];
    KNOWN.with(|known| known.recall(line, || blame_afresh(line)))
}

fn blame_afresh(line: &str) -> Blame {
    if !CUES.is_in(line.as_bytes()) {
        return Blame::None;
    }
    let opened = envelope::open(line);
    let body = opened.body.trim_ascii();
    if is_routine(body) {
        return Blame::None;
    }
    // What looks like a carrier's name for a program may be a verdict, as in `[FAIL] login`.
    let envelope = line.strip_suffix(&*opened.body).unwrap_or_default();
    if envelope.is_empty() {
        return blame_words(body.as_bytes());
    }
    let verdicts =
        [(&FAILURE, Blame::Failure), (&WARNING, Blame::Warning), (&ROUTINE, Blame::None)];
    let verdict = verdicts.iter().find(|(wording, _)| wording.is_in(envelope.as_bytes()));
    verdict.map_or_else(|| blame_words(body.as_bytes()), |&(_, blame)| blame)
}

fn blame_words(body: &[u8]) -> Blame {
    if FAILURE_AT_ANY_LEVEL.is_in(body) {
        return Blame::Failure;
    }
    let words = &*HARMLESS.blanked_out_if(body, |phrase| !is_false_count(body, phrase));
    if FAILURE_AT_START.is_in(words) {
        return Blame::Failure;
    }
    let failure = [&FAILURE, &VERDICT, &BAD_EXIT].iter().filter_map(|it| it.position(words)).min();
    match level(words, failure) {
        Some(LogLevel::Error | LogLevel::Fatal) => Blame::Failure,
        Some(LogLevel::Warning) => Blame::Warning,
        Some(_) if failure.is_some() => Blame::Suspect,
        Some(_) => Blame::None,
        None if failure.is_some() => Blame::Failure,
        None if CAUTION.is_in(body) => Blame::Warning,
        None if DIAGNOSTIC.is_in(words) && !LEAD_IN.is_in(words) => Blame::Failure,
        None if SUSPECT.is_in(words) => Blame::Suspect,
        None => Blame::None,
    }
}

/// Whether a phrase only looks like `0 errors`: its zero ends a name, an address or a time, as in
/// `worker-0 failed`, or stands before a level, as in `rank 0 ERROR`.
fn is_false_count(body: &[u8], phrase: Range<usize>) -> bool {
    let (before, phrase) = (&body[..phrase.start], &body[phrase]);
    let ends_a_name = matches!(
        before,
        [.., b'0'..=b'9', b':' | b'.'] | [.., b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z', b'-' | b'/']
    );
    let is_before_level = matches!(phrase, [.., b' ', b'E', b'R', b'R', b'O', b'R', b' ' | b']']);
    phrase.starts_with(b"0") && (ends_a_name || is_before_level)
}

/// The level that a line gives itself, which outweighs its words. `failure` is where they first
/// report one.
fn level(words: &[u8], failure: Option<usize>) -> Option<LogLevel> {
    if failure == Some(0) {
        return None;
    }
    let comes_first = |wording: &Wording| {
        wording.position(words).is_some_and(|at| failure.is_none_or(|failure| at < failure))
    };
    LogLevel::stated_by(&String::from_utf8_lossy(words))
        .or_else(|| comes_first(&REMARK).then_some(LogLevel::Info))
        .or_else(|| comes_first(&WARNING).then_some(LogLevel::Warning))
}

/// Where the next line starts that reports a failure. `from` is the start of a line of `text`.
pub(crate) fn next_failure(text: &str, from: usize) -> Option<usize> {
    let mut lines = lines_at(&text[from..]);
    lines.find(|(_, line)| blame(line) == Blame::Failure).map(|(start, _)| from + start)
}

/// What a line says about a whole run or process, rather than about one failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Summing {
    /// It counts the failures, or says that the run failed.
    Verdict,
    BadExit,
}

pub(super) fn summing(text: &str, blame: Blame) -> Option<Summing> {
    match blame {
        Blame::Failure if BAD_EXIT.is_in(text.as_bytes()) => Some(Summing::BadExit),
        Blame::Failure if VERDICT.is_in(text.as_bytes()) => Some(Summing::Verdict),
        _ => None,
    }
}

/// Whether a failure's line counts the failures, or says that the whole run failed.
pub(crate) fn is_failing_verdict(line: &str) -> bool {
    VERDICT.is_in(line.as_bytes())
}

/// Whether a line without its envelope tells of a test that passed or of a command being run.
pub(crate) fn is_routine(text: &str) -> bool {
    ROUTINE.is_in(text.as_bytes())
}
