//! The times and levels with which a log's records begin. A flood asks this of every line.

use crate::level::{LogLevel, leading_word};

/// A header's time or level lies within this many bytes of the line's start.
const HEADER_BYTES: usize = 48;

/// Whether `text`, which has no indentation, begins a record of its own.
pub(super) fn begins_record(text: &str) -> bool {
    begins_with_level(text)
        || has_time(text)
        || (text.starts_with("{\"") && text.ends_with('}'))
        || ["level=", "time=", "ts="].iter().any(|key| text.starts_with(key))
        || start_of(text)
            .split(' ')
            .skip(1)
            .take(2)
            .any(|word| LogLevel::in_capitals(word.trim_matches(['[', ']', ':'])).is_some())
}

/// Whether a record is of the kind whose message may run over several lines. JSON is not.
pub(super) fn has_header(record: &str) -> bool {
    !record.starts_with('{') && (begins_with_level(record) || has_time(record))
}

/// Whether it begins with a date, a time or an address, or has a time of day near its start.
pub(super) fn has_time(text: &str) -> bool {
    if begins_with_stamp(text.strip_prefix('[').unwrap_or(text).as_bytes()) {
        return true;
    }
    let start = start_of(text).as_bytes();
    memchr::memchr_iter(b':', start).any(|at| at >= 2 && fits(&start[at - 2..], b"00:00:00"))
}

fn begins_with_stamp(bytes: &[u8]) -> bool {
    let is_stamp = |byte: &u8| matches!(byte, b'0'..=b'9' | b':' | b'.' | b'/' | b'-');
    match bytes.iter().take_while(|byte| byte.is_ascii_digit()).count() {
        0 => false,
        1..=4 => bytes.len() > 5 && bytes[1..5].iter().all(is_stamp),
        // More likely an id, and the lines with shorter ids would then seem to lack a header.
        digits @ 5..=9 => {
            bytes.get(digits).is_some_and(is_stamp)
                || (digits == 8 && bytes.starts_with(b"20"))
                || fits(bytes, b"000000 000000")
        }
        _ => true,
    }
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

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(HEADER_BYTES)]
}

/// Whether `bytes` begin like `form`, in which `0` stands for any digit.
pub(super) fn fits(bytes: &[u8], form: &[u8]) -> bool {
    bytes.len() >= form.len() && form.iter().zip(bytes).all(|(&a, &b)| is_alike(a, b))
}

fn is_alike(a: u8, b: u8) -> bool {
    (a == b) | (a.is_ascii_digit() & b.is_ascii_digit())
}

/// The length of the whole words with which two lines begin alike, apart from their digits.
pub(super) fn shared_length(a: &str, b: &str) -> usize {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let rows = a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0);
    let is_same = |(a, b): &(&[u8; 16], &[u8; 16])| {
        a.iter().zip(*b).fold(true, |same, (&a, &b)| same & is_alike(a, b))
    };
    let mut alike = rows.take_while(is_same).count() * 16;
    alike += a[alike..].iter().zip(&b[alike..]).take_while(|&(&a, &b)| is_alike(a, b)).count();
    a[..alike].iter().rposition(|&byte| byte == b' ').map_or(0, |space| space + 1)
}

/// How many digits `text` begins with.
pub(super) fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}
