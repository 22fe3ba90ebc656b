//! Reads the times of a log's lines, and places them on the calendar.

use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::format::TimeFormat;
use super::own::{self, OwnTime};
use super::survey::{LogStart, Survey, UnreadableTimes};
use super::written::WrittenTime;
use crate::one_line;

/// After this many unreadable times with no other between, the log has changed its form.
const MOST_UNREADABLE_IN_A_ROW: usize = 500;
const EXAMPLE_BYTES: usize = 60;

/// Reads the times of one log's lines.
#[derive(Debug, Clone)]
pub struct TimeReader {
    format: Option<TimeFormat>,
    /// A time without a year or a date is near to the last one read, or else before `modified`.
    last_read: Option<Timestamp>,
    modified: Timestamp,
    /// In a log that gives its times in another way, a bare number is no time.
    reads_bare_epochs: bool,
    /// The log has shown that the time which its lines mention is their own.
    reads_mentioned: bool,
    unreadable_in_a_row: usize,
    /// The line that showed the log to have changed its form.
    in_changed_form: Option<String>,
}

impl TimeReader {
    /// `format` is tried before the common forms. `modified` is when the log was last written.
    pub fn new(format: Option<TimeFormat>, modified: Timestamp) -> Self {
        Self {
            format,
            last_read: None,
            modified,
            reads_bare_epochs: true,
            reads_mentioned: false,
            unreadable_in_a_row: 0,
            in_changed_form: None,
        }
    }

    /// Learns from the log's first `lines`, each with its line end, how it gives its times and
    /// where they begin. Fails if they cannot be trusted.
    pub fn survey<'a>(
        &mut self,
        lines: impl Iterator<Item = &'a [u8]>,
    ) -> Result<LogStart, UnreadableTimes> {
        let found: Vec<_> = lines.map(|line| (line, self.find(line))).collect();
        let count = |is_counted: fn(&OwnTime) -> bool| {
            found.iter().filter(|(_, own)| own.as_ref().is_some_and(is_counted)).count()
        };
        let bare = count(|own| matches!(own, OwnTime::BareEpoch(_)));
        let mentioned = count(|own| matches!(own, OwnTime::Mentioned(_)));
        let timed = count(|_| true);
        self.reads_bare_epochs = bare * 3 > timed * 2;
        self.reads_mentioned = mentioned * 3 > timed * 2;

        let mut survey = self.take_survey(&found);
        if self.reads_mentioned && !survey.looks_like_a_clock() {
            self.reads_mentioned = false;
            survey = self.take_survey(&found);
        }
        survey.check_coverage()?;
        let start = survey.start()?;
        self.last_read = Some(start.time);
        Ok(start)
    }

    fn take_survey(&mut self, found: &[(&[u8], Option<OwnTime>)]) -> Survey {
        let (mut survey, mut offset) = (Survey::default(), 0);
        self.last_read = None;
        for &(line, own) in found {
            let has_own = matches!(own, Some(OwnTime::Written(_) | OwnTime::Unreadable));
            match own.and_then(|own| self.place(own)) {
                Some(time) => survey.times.push((offset, time)),
                None if line.first().is_none_or(u8::is_ascii_whitespace) => {}
                None if has_own => {
                    if survey.unreadable == 0 {
                        survey.first_unreadable = example(line);
                    }
                    survey.unreadable += 1;
                }
                None => survey.without_time += 1,
            }
            offset += line.len();
        }
        survey
    }

    /// The time of the log's next line, if it has one.
    pub fn read(&mut self, line: &[u8]) -> Option<Timestamp> {
        let own = self.find(line)?;
        let time = self.place(own);
        match own {
            _ if time.is_some() => self.unreadable_in_a_row = 0,
            OwnTime::Unreadable => self.unreadable_in_a_row += 1,
            _ => {}
        }
        if self.unreadable_in_a_row == MOST_UNREADABLE_IN_A_ROW {
            self.in_changed_form = Some(example(line));
        }
        time
    }

    /// Fails once the log has gone over to a form that cannot be read.
    pub fn check(&self) -> Result<(), UnreadableTimes> {
        self.in_changed_form.clone().map_or(Ok(()), |line| Err(UnreadableTimes::UnknownForm(line)))
    }

    fn find(&self, line: &[u8]) -> Option<OwnTime> {
        let Some(format) = &self.format else { return own::find(line) };
        // One log may hold the lines of several programs.
        format.find(line).or_else(|| {
            own::find(line)
                .filter(|it| !matches!(it, OwnTime::BareEpoch(_) | OwnTime::Mentioned(_)))
        })
    }

    fn place(&mut self, own: OwnTime) -> Option<Timestamp> {
        self.last_read = Some(match own {
            OwnTime::Written(written) => self.complete(written)?,
            OwnTime::Epoch(time) => time,
            OwnTime::BareEpoch(time) if self.reads_bare_epochs => time,
            OwnTime::Mentioned(written) if self.reads_mentioned => self.complete(written)?,
            OwnTime::BareEpoch(_) | OwnTime::Mentioned(_) | OwnTime::Unreadable => return None,
        });
        self.last_read
    }

    /// Supplies the zone, the year or the whole date that a line leaves out.
    fn complete(&self, written: WrittenTime) -> Option<Timestamp> {
        let offset = written.offset.unwrap_or(Offset::UTC);
        let on = |date: Date| offset.to_timestamp(date.to_datetime(written.time)).ok();
        if let (Some(year), Some((month, day))) = (written.year, written.month_and_day) {
            return on(Date::new(year, month, day).ok()?);
        }
        let near = self.last_read.unwrap_or(self.modified);
        let today = offset.to_datetime(near).date();
        let Some((month, day)) = written.month_and_day else {
            // Lines are far more often hours apart than hours out of order.
            let candidates = [today.yesterday().ok(), Some(today), today.tomorrow().ok()];
            let mut times = candidates.into_iter().flatten().filter_map(on);
            return times.find(|time| near.duration_since(*time) < SignedDuration::from_hours(2));
        };
        let years = today.year() - 4..=today.year() + 1;
        let times = years.filter_map(|year| on(Date::new(year, month, day).ok()?));
        if self.last_read.is_some() {
            return times.min_by_key(|time| time.duration_since(near).abs());
        }
        times.filter(|time| time.duration_since(near) < SignedDuration::from_hours(24)).max()
    }
}

fn example(line: &[u8]) -> String {
    let masked = crate::Redactor::default().mask(&String::from_utf8_lossy(line)).to_string();
    one_line(masked.trim(), EXAMPLE_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(format: Option<&str>, lines: &[&str]) -> Vec<String> {
        let modified = "2026-03-05T00:00:00Z".parse().unwrap();
        let mut times = TimeReader::new(format.map(|it| it.parse().unwrap()), modified);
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
            "2026-03-01 12:00:03 PM up",
            "2026-03-01 1:00:03 p.m. +0100 up",
            "2026/3/1  7:00:03 EST up",
            "Mar 1, 2026 12:00:03\u{202f}PM org.shop.Main main",
            "2026-03-01 00:00:03 -1200 pm-worker up",
            "Sun Mar  1 13:00:03 CET 2026 up",
            "INFO  [main thread pool] 2026-03-01 12:00:03,000 up",
            "10.0.0.1 - alice [01/Mar/2026:12:00:03 +0000] up",
            r#""7","2026-03-01 12:00:03","up""#,
            r#"msg="expired 2025-01-01 00:00:00" due=2025-01-01T00:00:00Z time=2026-03-01T12:00:03Z"#,
            r#"web | {"due":"2025-01-01T00:00:00Z","time":"2026-03-01T12:00:03Z"}"#,
            r#"{"order":{"time":"2025-01-01T00:00:00Z"},"ts":"2026-03-01T12:00:03Z"}"#,
            r#"{"date":"2025-01-01T00:00:00Z","time":"2026-03-01T12:00:03Z"}"#,
            "1772366403 ERROR cert expired 2025-01-01 00:00:00",
            "[INFO] [1772366403.000] up",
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
    fn midnight_and_noon_are_twelve() {
        assert_eq!(
            times(None, &["2026-03-01 12:10:00 AM a", "2026-03-01 12:10:00 PM b"]),
            ["2026-03-01T00:10:00Z", "2026-03-01T12:10:00Z"]
        );
        assert_eq!(times(Some("%D %T"), &["03/01/26 1:10:00.5 PM"]), ["2026-03-01T13:10:00.5Z"]);
    }

    #[test]
    fn takes_no_date_or_number_of_a_message_for_the_time() {
        for line in [
            "up",
            "2026-13-01 12:00:03",
            "order 1772366403",
            "ERROR 1772366403 failed",
            "ERROR cert expired 2025-01-01 00:00:00",
            "ERROR expires=2025-01-01T00:00:00Z",
            "01.03.2026 12:00:03 ERROR 2025-01-01 00:00:00",
            "2026-03-01 12:00 ERROR 2025-01-01 00:00:00",
            "1772366403 01/03/2026 12:00:03 up",
            "01 Mar 26 12:00:03 up",
            r#"{"msg":"up","expires":"2025-01-01T00:00:00Z","order":1772366403}"#,
        ] {
            assert_eq!(times(None, &[line]), ["none"], "{line}");
        }
    }

    fn start(lines: impl IntoIterator<Item = String>) -> Result<String, UnreadableTimes> {
        let lines: Vec<_> = lines.into_iter().collect();
        let mut reader = TimeReader::new(None, Timestamp::UNIX_EPOCH);
        reader.survey(lines.iter().map(String::as_bytes)).map(|start| start.time.to_string())
    }

    fn an_hour(form: impl Fn(u64) -> String) -> impl Iterator<Item = String> {
        (0..60).map(form)
    }

    #[test]
    fn a_log_starts_after_its_stray_first_times() {
        for stray in ["1970-01-01 00:00:03", "2025-06-01 00:00:00", "2031-01-01 00:00:00"] {
            for count in [1, 4] {
                let log = an_hour(|minute| format!("2026-03-01 12:{minute:02}:00 up"));
                let strays = std::iter::repeat_n(format!("{stray} boot"), count);
                assert_eq!(start(strays.chain(log)).unwrap(), "2026-03-01T12:00:00Z");
            }
        }
        let log = an_hour(|minute| format!("2026-03-01 12:{minute:02}:00 up"));
        let quiet_week = ["2026-02-22 12:00:00 up".to_owned()].into_iter().chain(log);
        assert_eq!(start(quiet_week).unwrap(), "2026-02-22T12:00:00Z");
    }

    #[test]
    fn a_log_whose_times_cannot_be_trusted_is_refused() {
        let banner = || ["2026-03-01 12:00:00 started".to_owned()].into_iter();
        let dotted = an_hour(|minute| format!("01.03.2026 12:{minute:02}:00 up"));
        assert_eq!(
            start(banner().chain(dotted)),
            Err(UnreadableTimes::UnknownForm("01.03.2026 12:00:00 up".into()))
        );
        assert_eq!(start(banner().chain(an_hour(|_| "up".into()))), Err(UnreadableTimes::Missing));
        let ids = an_hour(|n| format!("{} shipped", 1_500_000_000 + n * n * 7919 % 100_003));
        assert_eq!(start(ids), Err(UnreadableTimes::OutOfOrder));
        let twelve_hours =
            (11..15).map(|hour| format!("2026-03-01 {}:00:00 up", (hour - 1) % 12 + 1));
        assert_eq!(start(twelve_hours), Err(UnreadableTimes::OutOfOrder));
        let newest_first = an_hour(|minute| format!("2026-03-01 12:{:02}:00 up", 59 - minute));
        assert_eq!(start(newest_first), Err(UnreadableTimes::OutOfOrder));
    }

    #[test]
    fn a_time_in_an_unusual_place_is_read_if_it_runs_like_a_clock() {
        for form in ["ERROR shop TIME up", r#"{"zeit":"TIME"}"#] {
            let log = |minute: fn(u64) -> u64| {
                an_hour(move |n| {
                    form.replace("TIME", &format!("2026-03-01 12:{:02}:00", minute(n)))
                })
            };
            assert_eq!(start(log(|n| n)).unwrap(), "2026-03-01T12:00:00Z");
            assert_eq!(start(log(|_| 7)), Err(UnreadableTimes::Missing));
            assert_eq!(start(log(|n| n * 37 % 60)), Err(UnreadableTimes::Missing));
        }
    }

    #[test]
    fn a_bare_number_is_no_time_in_a_log_that_writes_its_times_out() {
        let mut reader = TimeReader::new(None, Timestamp::UNIX_EPOCH);
        let lines = ["1500000007", "2026-03-01 12:00:00 orders:"].map(str::as_bytes);
        assert_eq!(reader.survey(lines.into_iter()).unwrap().offset, 10);
        assert_eq!(reader.read(lines[0]), None);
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
        assert_eq!(times(Some("%s"), &["7 node-1 1772366403020"]), ["2026-03-01T12:00:03.02Z"]);
    }
}
