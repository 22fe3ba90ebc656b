//! Finds a line's own time among the times and numbers in it, and places it on the calendar.

use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use regex::bytes::regex;

use super::written::{self, WrittenTime};

/// A time further into a line than this belongs to its message, unless a key names it.
const HEAD_BYTES: usize = 256;
/// A bare number is more easily something else, so it must be this near to the start.
const EPOCH_HEAD_BYTES: usize = 64;

/// Reads the times of one log's lines.
#[derive(Debug)]
pub struct TimeReader {
    format: Option<String>,
    /// A time without a year or a date is near to the last one read, or else before `modified`.
    last_read: Option<Timestamp>,
    modified: Timestamp,
    /// The log writes its times out, so a bare number in it is no time.
    has_written_times: bool,
}

impl TimeReader {
    /// `format` is a strftime format to use instead of the common forms. `modified` is when the
    /// log was last written.
    pub fn new(format: Option<String>, modified: Timestamp) -> Self {
        Self { format, last_read: None, modified, has_written_times: false }
    }

    /// The time of the log's next line, if it has one.
    pub fn read(&mut self, line: &[u8]) -> Option<Timestamp> {
        self.last_read = Some(match &self.format {
            Some(format) => self.formatted(format, line)?,
            None => self.in_common_form(line)?,
        });
        self.last_read
    }

    fn in_common_form(&mut self, line: &[u8]) -> Option<Timestamp> {
        let is_json = line.starts_with(b"{");
        if is_json && let Some(time) = self.keyed(line) {
            return Some(time);
        }
        if let Some((_, written)) = written::find(&line[..line.len().min(HEAD_BYTES)]) {
            self.has_written_times = true;
            return self.complete(written);
        }
        if self.has_written_times {
            return None;
        }
        self.keyed(line).or_else(|| Some(epoch(line)?.1))
    }

    /// The value of the first key such as `time` that has a time.
    fn keyed(&self, line: &[u8]) -> Option<Timestamp> {
        let keys = regex!(
            r#"(?i-u)["\s{][@$_]*(?:realtime_)?(?:timestamp|time|ts|t|date|datetime|asctime)(?:"\s*:\s*|=)"?"#
        );
        keys.find_iter(line).find_map(|key| {
            let value = &line[key.end()..line.len().min(key.end() + EPOCH_HEAD_BYTES)];
            let written = written::find(value).and_then(|(at, it)| Some((at, self.complete(it)?)));
            // A weekday may come first.
            let found =
                written.into_iter().chain(epoch(value)).find(|&(at, _)| at <= "Sun, ".len());
            found.map(|(_, time)| time)
        })
    }

    fn formatted(&self, format: &str, line: &[u8]) -> Option<Timestamp> {
        let is_start = |&at: &usize| at == 0 || !line[at - 1].is_ascii_alphanumeric();
        let searched = if line.starts_with(b"{") { line.len() } else { line.len().min(HEAD_BYTES) };
        (0..searched).filter(is_start).find_map(|at| {
            let (parts, _) = BrokenDownTime::parse_prefix(format, &line[at..]).ok()?;
            parts.timestamp().or_else(|| {
                self.complete(WrittenTime {
                    year: parts.year(),
                    month_and_day: parts.month().zip(parts.day()),
                    time: parts.to_time().ok()?,
                    offset: parts.offset(),
                })
            })
        })
    }

    /// Supplies the zone, the year or the whole date that a line leaves out.
    fn complete(&self, written: WrittenTime) -> Option<Timestamp> {
        let offset = written.offset.unwrap_or(Offset::UTC);
        let on = |date: Date| offset.to_timestamp(date.to_datetime(written.time)).ok();
        let near = self.last_read.unwrap_or(self.modified);
        let today = offset.to_datetime(near).date();
        let Some((month, day)) = written.month_and_day else {
            // Lines are far more often hours apart than hours out of order.
            let candidates = [today.yesterday().ok(), Some(today), today.tomorrow().ok()];
            let mut times = candidates.into_iter().flatten().filter_map(on);
            return times.find(|time| near.duration_since(*time) < SignedDuration::from_hours(2));
        };
        if let Some(year) = written.year {
            return on(Date::new(year, month, day).ok()?);
        }
        let years = today.year() - 4..=today.year() + 1;
        let times = years.filter_map(|year| on(Date::new(year, month, day).ok()?));
        if self.last_read.is_some() {
            return times.min_by_key(|time| time.duration_since(near).abs());
        }
        times.filter(|time| time.duration_since(near) < SignedDuration::from_hours(24)).max()
    }
}

/// Seconds, milliseconds, microseconds or nanoseconds since 1970, and where they start.
fn epoch(text: &[u8]) -> Option<(usize, Timestamp)> {
    let epochs = regex!(r"(?-u)\b[12]\d{9}(?:\.\d+|(?:\d{3}){1,3})?\b");
    let found = epochs.find(&text[..text.len().min(EPOCH_HEAD_BYTES)])?;
    let (seconds, fraction) = found.as_bytes().split_at(10);
    let nanos = written::number(fraction.strip_prefix(b".").unwrap_or(fraction), 9);
    Some((found.start(), Timestamp::new(str::from_utf8(seconds).ok()?.parse().ok()?, nanos).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(format: Option<&str>, lines: &[&str]) -> Vec<String> {
        let modified = "2026-03-05T00:00:00Z".parse().unwrap();
        let mut times = TimeReader::new(format.map(str::to_owned), modified);
        let read =
            |line: &&str| times.read(line.as_bytes()).map_or("none".into(), |t| t.to_string());
        lines.iter().map(read).collect()
    }

    #[test]
    fn reads_the_common_formats() {
        for line in [
            "2026-03-01T12:00:03Z up",
            "2026-03-01T13:00:03+01:00 up",
            "2026-03-01 06:30:03 -0530 up",
            "2026-03-01 14:00:03+02 [77] LOG: up",
            "web-1  | [2026-03-01 12:00:03,000] -12 degrees since 2020-01-01 00:00:00",
            "2026/03/01 12:00:03 [error] 7#7: up",
            r#"10.0.0.1 - - [01/Mar/2026:13:00:03 +0100] "GET / HTTP/1.1" 200 1772000000"#,
            "[Sun Mar 01 12:00:03.000000 2026] [core:error] up",
            "Mar  1 12:00:03 host cron[1]: due 2030-01-01 00:00:00",
            "E0301 12:00:03.000000    1 main.go:7] up",
            "1-Mar-2026 12:00:03 up",
            "2026.03.01 - 12.00.03 up",
            "I20260301 12:00:03.000000 up",
            "1772366403 up",
            "[1772366403.000] up",
            "level=info msg=up ts=1772366403000",
            r#"{"msg":"due 2030-01-01T00:00:00Z","time":"2026-03-01T12:00:03Z"}"#,
            r#"{"id":1999999999,"t":3,"ts":1772366403.0}"#,
            r#"{"__REALTIME_TIMESTAMP" : "1772366403000000"}"#,
            r#"{"t":{"$date":"2026-03-01T12:00:03.000+00:00"}}"#,
        ] {
            assert_eq!(times(None, &[line]), ["2026-03-01T12:00:03Z"], "{line}");
        }
        assert_eq!(times(None, &["1772366403020 up"]), ["2026-03-01T12:00:03.02Z"]);
    }

    #[test]
    fn finds_no_time_where_there_is_none() {
        let lines = ["up", "2026-13-01 12:00:03", "2026-03-01 12:00:03 up", "order 1772366403"];
        assert_eq!(times(None, &lines), ["none", "none", "2026-03-01T12:00:03Z", "none"]);
    }

    #[test]
    fn supplies_a_missing_year_or_date() {
        assert_eq!(
            times(None, &["Dec 31 23:59:59 a", "Jan  1 00:00:01 b"]),
            ["2025-12-31T23:59:59Z", "2026-01-01T00:00:01Z"]
        );
        assert_eq!(
            times(Some("%H:%M:%S"), &["[23:59:59] a", "[00:00:01] b"]),
            ["2026-03-04T23:59:59Z", "2026-03-05T00:00:01Z"]
        );
        assert_eq!(times(Some("%y%m%d %H%M%S"), &["081109 204106 INFO"]), ["2008-11-09T20:41:06Z"]);
    }
}
