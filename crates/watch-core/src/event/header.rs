//! The times and levels with which a log's records begin. A flood asks this of every line.

use crate::level::{LogLevel, leading_word};
use crate::timestamp::has_time;

/// A header's level lies within this many bytes of the line's start.
const HEADER_BYTES: usize = 48;

/// Whether `text`, which has no indentation, begins a record of its own.
pub(super) fn begins_record(text: &str) -> bool {
    begins_with_level(text)
        || has_time(text)
        || (text.starts_with("{\"") && text.ends_with('}'))
        || ["level=", "time=", "ts="].iter().any(|key| text.starts_with(key))
        || text[..text.floor_char_boundary(HEADER_BYTES)]
            .split(' ')
            .skip(1)
            .take(2)
            .any(|word| LogLevel::in_capitals(word.trim_matches(['[', ']', ':'])).is_some())
}

/// Whether a record is of the kind whose message may run over several lines. JSON is not.
pub(super) fn has_header(record: &str) -> bool {
    !record.starts_with('{') && (begins_with_level(record) || has_time(record))
}

pub(super) fn begins_with_level(text: &str) -> bool {
    let (text, is_bracketed) = match text.strip_prefix('[') {
        Some(inside) => (inside, true),
        None => (text, false),
    };
    if !text.starts_with(|first: char| first.is_ascii_alphabetic()) {
        return false;
    }
    let word = leading_word(text);
    let is_set_off = is_bracketed || text[word.len()..].starts_with(':');
    if is_set_off { LogLevel::spelled(word) } else { LogLevel::in_capitals(word) }.is_some()
}
