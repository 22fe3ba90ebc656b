//! What makes two events with the same first line different: their causes, and where they arose.

use xxhash_rust::xxh3::Xxh3Default;

use super::worth::{Rated, Worth, rate};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Identity {
    /// The index of the line that best says why, or 0.
    pub(crate) cause: usize,
    /// A hash of every exception's type, of the application's frame nearest to each, and of the
    /// words of further heard lines. 0 if there are none.
    pub(crate) fingerprint: u64,
    /// The index of the line with its innermost exception, if it has frames too.
    pub(crate) exception: Option<usize>,
}

/// `lines` are an event's, each with whether it was heard.
pub(crate) fn identify(lines: &[(&str, bool)]) -> Identity {
    let rated = rate(lines.iter().map(|&(line, _)| line));
    let first_heard = lines.iter().position(|&(_, is_heard)| is_heard).unwrap_or(0);
    let cause = cause(&rated, first_heard);
    let mut hash = Xxh3Default::new();
    let mut is_empty = true;
    let mut add = |text: &str| {
        add_words(&mut hash, text);
        is_empty = false;
    };
    let mut nearest_frame = None;
    for (index, (line, &(text, is_heard))) in rated.iter().zip(lines).enumerate() {
        if let Some(exception) = &line.exception {
            if let Some(frame) = nearest_frame.take() {
                add(frame);
            }
            add(exception);
        } else if line.is_frame && line.worth > Worth::Library {
            if line.is_reversed || nearest_frame.is_none() {
                nearest_frame = Some(frame_name(text));
            }
        } else if is_heard && !line.is_in_frame && index != first_heard && index != cause {
            // A heard line must not pass for a repeat because it stands in a known event.
            add(text);
        }
    }
    if let Some(frame) = nearest_frame {
        add(frame);
    }
    let has_frames = rated.iter().any(|line| line.is_frame);
    let exception = rated.iter().rposition(|line| line.exception.is_some()).filter(|_| has_frames);
    Identity { cause, fingerprint: if is_empty { 0 } else { hash.digest() }, exception }
}

/// The last exception, or else the first message, or else the first line that is no frame.
fn cause(rated: &[Rated], first_heard: usize) -> usize {
    let later = || rated.iter().enumerate().skip(first_heard + 1);
    later()
        .rfind(|(_, line)| line.exception.is_some())
        .or_else(|| later().find(|(_, line)| line.worth == Worth::Message))
        .or_else(|| later().find(|(_, line)| !line.is_in_frame && line.worth > Worth::Nothing))
        .map_or(0, |(index, _)| index)
}

/// A frame without the arguments that PHP and Go print, which differ from call to call.
fn frame_name(frame: &str) -> &str {
    let has_arguments = frame.ends_with(')') && !frame.trim_ascii_start().starts_with("at ");
    match frame.rsplit_once('(') {
        Some((name, _)) if has_arguments => name,
        _ => frame,
    }
}

/// Numbers are left out, so that an edit that moves a line does not make its error new.
fn add_words(hash: &mut Xxh3Default, text: &str) {
    for word in words_without_digits(text) {
        hash.update(word.as_bytes());
        hash.update(b" ");
    }
}

/// The words of `text` that stay the same when its numbers and ids change.
pub(crate) fn words_without_digits(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty() && !word.bytes().any(|byte| byte.is_ascii_digit()))
}
