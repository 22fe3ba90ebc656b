//! Finds a line's own time among the times and numbers in it.

use std::sync::LazyLock;
use std::time::Duration;

use regex::bytes::Regex;

use super::written::{self, WrittenTime};

/// A bare number is more easily something else, so it must be this near to the start.
const EPOCH_HEAD_BYTES: usize = 64;
const EPOCH: &str = r"(?-u)\b[12]\d{9}(?:\.\d+|(?:\d{3}){1,3})?\b";
const KEY: &str = r#"(?i-u)["\s{][@$_]*(?:realtime_)?(?:timestamp|time|ts|t|date|datetime|asctime)(?:"\s*:\s*|=)"?"#;

static PATTERNS: LazyLock<[Regex; 2]> =
    LazyLock::new(|| [EPOCH, KEY].map(|text| Regex::new(text).expect("the pattern is valid")));

/// The time that a line gives itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StatedTime {
    /// A date and a time of day.
    Written(WrittenTime),
    /// So long after the start of 1970.
    Epoch(Duration),
}

/// Reads the times of one log's lines.
#[derive(Debug, Default)]
pub struct TimeReader {
    /// The log writes its times out, so a bare number in it is no time.
    has_written_times: bool,
}

impl TimeReader {
    /// A time further into a line than this belongs to its message, unless a key names it.
    pub const HEAD_BYTES: usize = 256;

    /// The time of the log's next line, if it has one in a common form.
    pub fn read(&mut self, line: &[u8]) -> Option<StatedTime> {
        let is_json = line.starts_with(b"{");
        if is_json && let Some(time) = keyed(line) {
            return Some(time);
        }
        if let Some((_, time)) = written::find(&line[..line.len().min(Self::HEAD_BYTES)]) {
            self.has_written_times = true;
            return Some(StatedTime::Written(time));
        }
        if self.has_written_times {
            return None;
        }
        keyed(line).or_else(|| Some(epoch(line)?.1))
    }
}

/// The value of the first key such as `time` that has a time.
fn keyed(line: &[u8]) -> Option<StatedTime> {
    let [_, keys] = &*PATTERNS;
    keys.find_iter(line).find_map(|key| {
        let value = &line[key.end()..line.len().min(key.end() + EPOCH_HEAD_BYTES)];
        let written = written::find(value).map(|(at, time)| (at, StatedTime::Written(time)));
        // A weekday may come first.
        let found = written.into_iter().chain(epoch(value)).find(|&(at, _)| at <= "Sun, ".len());
        found.map(|(_, time)| time)
    })
}

/// Seconds, milliseconds, microseconds or nanoseconds since 1970, and where they start.
fn epoch(text: &[u8]) -> Option<(usize, StatedTime)> {
    let [epochs, _] = &*PATTERNS;
    let found = epochs.find(&text[..text.len().min(EPOCH_HEAD_BYTES)])?;
    let (seconds, fraction) = found.as_bytes().split_at(10);
    let nanos = written::number(fraction.strip_prefix(b".").unwrap_or(fraction), 9);
    let time = Duration::new(str::from_utf8(seconds).ok()?.parse().ok()?, nanos as u32);
    Some((found.start(), StatedTime::Epoch(time)))
}
