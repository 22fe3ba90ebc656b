//! Places the time that a log gives a line on the calendar.

use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use watch_core::{StatedTime, TimeReader};

/// Reads one log's times.
#[derive(Debug)]
pub(super) struct LineTimes {
    format: Option<String>,
    /// What a time without a year or a date is near to.
    near: Near,
    reader: TimeReader,
}

#[derive(Debug, Clone, Copy)]
enum Near {
    /// The log was last written then.
    Before(Timestamp),
    Line(Timestamp),
}

impl LineTimes {
    /// `format` is a strftime format to use instead of the known ones.
    pub(super) fn new(format: Option<String>, modified: Timestamp) -> Self {
        Self { format, near: Near::Before(modified), reader: TimeReader::default() }
    }

    pub(super) fn read(&mut self, line: &[u8]) -> Option<Timestamp> {
        let time = match &self.format {
            Some(format) => self.formatted(format, line),
            None => self.known(line),
        };
        if let Some(time) = time {
            self.near = Near::Line(time);
        }
        time
    }

    fn known(&mut self, line: &[u8]) -> Option<Timestamp> {
        let written = match self.reader.read(line)? {
            StatedTime::Epoch(since) => return Some(Timestamp::UNIX_EPOCH + since),
            StatedTime::Written(written) => written,
        };
        let [hour, minute, second] = written.clock;
        let time = Time::new(hour, minute, second.min(59), written.nanos).ok()?;
        let offset = Offset::from_seconds(written.offset).ok()?;
        self.complete(written.year, Some((written.month, written.day)), time, offset)
    }

    fn formatted(&self, format: &str, line: &[u8]) -> Option<Timestamp> {
        let is_start = |&at: &usize| at == 0 || !line[at - 1].is_ascii_alphanumeric();
        let searched = if line.starts_with(b"{") {
            line.len()
        } else {
            line.len().min(TimeReader::HEAD_BYTES)
        };
        (0..searched).filter(is_start).find_map(|at| {
            let (parts, _) = BrokenDownTime::parse_prefix(format, &line[at..]).ok()?;
            parts.timestamp().or_else(|| {
                let (day, offset) = (parts.month().zip(parts.day()), parts.offset());
                self.complete(
                    parts.year(),
                    day,
                    parts.to_time().ok()?,
                    offset.unwrap_or(Offset::UTC),
                )
            })
        })
    }

    /// Supplies the year, or the whole date, that a line leaves out.
    fn complete(
        &self,
        year: Option<i16>,
        month_and_day: Option<(i8, i8)>,
        time: Time,
        offset: Offset,
    ) -> Option<Timestamp> {
        let on = |date: Date| offset.to_timestamp(date.to_datetime(time)).ok();
        let (Near::Before(near) | Near::Line(near)) = self.near;
        let today = offset.to_datetime(near).date();
        let Some((month, day)) = month_and_day else {
            // Lines are far more often hours apart than hours out of order.
            let candidates = [today.yesterday().ok(), Some(today), today.tomorrow().ok()];
            let mut times = candidates.into_iter().flatten().filter_map(on);
            return times.find(|time| near.duration_since(*time) < SignedDuration::from_hours(2));
        };
        if let Some(year) = year {
            return on(Date::new(year, month, day).ok()?);
        }
        let years = today.year() - 4..=today.year() + 1;
        let times = years.filter_map(|year| on(Date::new(year, month, day).ok()?));
        match self.near {
            Near::Line(_) => times.min_by_key(|time| time.duration_since(near).abs()),
            Near::Before(_) => times
                .filter(|time| time.duration_since(near) < SignedDuration::from_hours(24))
                .max(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(format: Option<&str>, lines: &[&str]) -> Vec<String> {
        let modified = "2026-03-05T00:00:00Z".parse().unwrap();
        let mut times = LineTimes::new(format.map(str::to_owned), modified);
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
