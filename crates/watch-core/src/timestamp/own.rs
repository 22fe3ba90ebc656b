//! Tells a line's own time from the dates and numbers in its message.
//!
//! A line's own time stands in its header, or under a key such as `time`.

use jiff::Timestamp;
use regex::bytes::regex;

use super::written::{self, WEEKDAYS, WrittenTime};
use crate::level::LogLevel;
use crate::text::digits::fits;

/// A time further into a line than this belongs to its message, unless a key names it.
pub(super) const HEAD_BYTES: usize = 256;
/// Room for any one time, or for what may stand before a bare epoch.
const VALUE_BYTES: usize = 64;

/// How a line gives its time.
#[derive(Clone, Copy)]
pub(super) enum OwnTime {
    Written(WrittenTime),
    /// An epoch that a key or a format calls a time.
    Epoch(Timestamp),
    /// A number that only looks like an epoch, and may be an id.
    BareEpoch(Timestamp),
    /// A time after words or under another key, which may well be the date of something else.
    Mentioned(WrittenTime),
    /// A time of day whose date is missing, or is in no form that can be read.
    Unreadable,
}

/// The line's own time, in one of the common forms.
pub(super) fn find(line: &[u8]) -> Option<OwnTime> {
    let first_written = || written::find(&line[..line.len().min(HEAD_BYTES)]);
    if line.starts_with(b"{\"") {
        return in_json(line).or_else(|| Some(OwnTime::Mentioned(first_written()?.1?)));
    }
    let first = first_written();
    if let Some((at, written)) = first
        && is_header(&line[..at])
    {
        return Some(written.map_or(OwnTime::Unreadable, OwnTime::Written));
    }
    let elsewhere = in_json(line).or_else(|| in_logfmt(line)).or_else(|| bare_epoch(line));
    elsewhere.or_else(|| Some(OwnTime::Mentioned(first?.1?)))
}

/// Whether what stands `before` a time leaves that in the header. A message begins with a word
/// that is no level, and a field's value with its key. The first word may be the program's name.
fn is_header(before: &[u8]) -> bool {
    if before.is_empty() {
        return true;
    }
    let is_quoted = before.ends_with(b"\"");
    let before = before.strip_suffix(b"\"").unwrap_or(before);
    let is_value = before.ends_with(b"=") || (is_quoted && before.trim_ascii().ends_with(b"\":"));
    if is_value || memchr::memchr_iter(b'"', before).count() % 2 == 1 {
        return false;
    }
    let mut words = 0;
    let mut is_in_brackets = false;
    for token in before.trim_ascii().split(u8::is_ascii_whitespace).skip(1) {
        // The line's own time has no seconds.
        if fits(token, b"00:00") && !token.get(5).is_some_and(|byte| b":0123456789".contains(byte))
        {
            return false;
        }
        if let Some(bracket) = token.iter().rfind(|byte| b"[]".contains(byte)) {
            is_in_brackets = *bracket == b'[';
        } else if !is_in_brackets && is_word_of_message(token) {
            words += 1;
        }
    }
    // An access log names the user just before its `[time]`.
    words <= usize::from(before.ends_with(b"["))
}

fn is_word_of_message(token: &[u8]) -> bool {
    let word = str::from_utf8(token).unwrap_or_default().trim_end_matches([':', ',', '.', '：']);
    !word.is_empty()
        && word.chars().all(char::is_alphabetic)
        && LogLevel::spelled(&word.to_ascii_uppercase()).is_none()
        && !WEEKDAYS.contains(&word)
}

/// A record's own time is the outermost one. `date` may as well be the date of something else.
fn in_json(line: &[u8]) -> Option<OwnTime> {
    let times = regex!(
        r#"(?i-u)"[@$_]*(?:(?:realtime|event|log)_?)?(?:time_?stamp|time(?:_?(?:local|iso8601|unix_?nano|millis|utc))?|ts|t|date_?time|asctime)"\s*:\s*"?"#
    );
    let others = regex!(r#"(?i-u)"[@$_]*(?:date|created(?:_?at)?|logged_?at)"\s*:\s*"?"#);
    let mut best: Option<(usize, OwnTime)> = None;
    for key in
        times.find_iter(line).chain(std::iter::once(others).flat_map(|it| it.find_iter(line)))
    {
        let count = |brace| memchr::memchr_iter(brace, &line[..key.start()]).count();
        let depth = count(b'{').saturating_sub(count(b'}'));
        if best.as_ref().is_none_or(|(least, _)| depth < *least)
            && let Some(time) = in_value(&line[key.end()..])
        {
            if depth <= 1 {
                return Some(time);
            }
            best = Some((depth, time));
        }
    }
    best.map(|(_, time)| time)
}

fn in_logfmt(line: &[u8]) -> Option<OwnTime> {
    let keys = regex!(r#"(?i-u)(?:^|\s)[@_]*(?:timestamp|time|ts|t|datetime)="?"#);
    keys.find_iter(line).find_map(|key| in_value(&line[key.end()..]))
}

fn in_value(value: &[u8]) -> Option<OwnTime> {
    let value = &value[..value.len().min(VALUE_BYTES)];
    let value = &value[..memchr::memchr(b'"', value).unwrap_or(value.len())];
    match written::find(value) {
        Some((at, Some(written))) if at <= "Sun, ".len() => Some(OwnTime::Written(written)),
        Some((at, None)) if !value[..at].contains(&b'=') => Some(OwnTime::Unreadable),
        _ => epoch(value).map(OwnTime::Epoch),
    }
}

/// A whole number must come first in its line. An id has no fraction, so one with that need not.
fn bare_epoch(line: &[u8]) -> Option<OwnTime> {
    let head = &line[..line.len().min(VALUE_BYTES)];
    let at = regex!(r"(?-u)\b[12]\d{9}").find(head)?.start();
    let is_first = !head[..at].iter().any(u8::is_ascii_alphanumeric);
    let has_fraction = head.get(at + 10) == Some(&b'.');
    let time = epoch(&head[at..])?;
    (is_first || (has_fraction && is_header(&head[..at]))).then_some(OwnTime::BareEpoch(time))
}

/// The seconds, milliseconds, microseconds or nanoseconds since 1970 with which `text` begins.
pub(super) fn epoch(text: &[u8]) -> Option<Timestamp> {
    let found = regex!(r"(?-u)^[12]\d{9}(?:\.\d+|(?:\d{3}){1,3})?\b").find(text)?;
    let (seconds, fraction) = found.as_bytes().split_at(10);
    let nanos = written::number(fraction.strip_prefix(b".").unwrap_or(fraction), 9);
    Timestamp::new(str::from_utf8(seconds).ok()?.parse().ok()?, nanos).ok()
}
