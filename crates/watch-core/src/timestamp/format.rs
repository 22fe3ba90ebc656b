//! A user's description of how a log writes its times.

use std::str::FromStr;

use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::TimeZone;

use super::own::{self, HEAD_BYTES, OwnTime};
use super::suffix::Suffix;
use super::written::WrittenTime;

/// A strftime format that tells the time of day.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TimeFormat(String);

impl FromStr for TimeFormat {
    type Err = String;

    /// A format will do if an afternoon's hour and minute can be read back from what it writes.
    fn from_str(text: &str) -> Result<Self, String> {
        let format = Self(text.to_owned());
        let afternoon = jiff::civil::date(2026, 3, 14).at(15, 9, 26, 535_000_000);
        let afternoon =
            afternoon.to_zoned_datetime(TimeZone::UTC).map_err(|error| error.to_string())?;
        let example = strtime::format(text, &afternoon).map_err(|error| error.to_string())?;
        match format.at_start(example.as_bytes()) {
            Some(OwnTime::Written(it)) if (it.time.hour(), it.time.minute()) == (15, 9) => {
                Ok(format)
            }
            Some(OwnTime::Epoch(_)) => Ok(format),
            _ if text.contains("%Z") => Err("leave out %Z; a zone is read without it".into()),
            _ => {
                Err("it tells no time of day; that takes %H and %M, or %I, %M and %p, or %s".into())
            }
        }
    }
}

impl TimeFormat {
    /// Whether `line` has a time in this format.
    pub fn occurs_in(&self, line: &[u8]) -> bool {
        self.find(line).is_some()
    }

    /// The first time in `line` that has this format.
    pub(super) fn find(&self, line: &[u8]) -> Option<OwnTime> {
        let is_start = |&at: &usize| at == 0 || !line[at - 1].is_ascii_alphanumeric();
        let searched = if line.starts_with(b"{") { line.len() } else { line.len().min(HEAD_BYTES) };
        (0..searched).filter(is_start).find_map(|at| self.at_start(&line[at..]))
    }

    fn at_start(&self, text: &[u8]) -> Option<OwnTime> {
        // To strftime any number is an epoch, and none is in milliseconds.
        if let Some((before, _)) = self.0.split_once("%s") {
            let (_, length) = BrokenDownTime::parse_prefix(before, text).ok()?;
            return own::epoch(&text[length..]).map(OwnTime::Epoch);
        }
        let (parts, length) = BrokenDownTime::parse_prefix(&self.0, text).ok()?;
        parts.hour().zip(parts.minute())?;
        let suffix = Suffix::read(&text[length..]);
        let date = parts.to_date().ok();
        Some(OwnTime::Written(WrittenTime {
            year: parts.year(),
            month_and_day: date.map(|it| (it.month(), it.day())).or(parts.month().zip(parts.day())),
            time: suffix.applied_to(parts.to_time().ok()?),
            offset: parts.offset().or(suffix.offset),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_must_tell_the_time_of_day() {
        for text in ["%F %T", "%y%m%d %H%M%S", "%D %-I:%M %p", "%T%.f %z", "%s", "at %s:", "%R"] {
            assert!(text.parse::<TimeFormat>().is_ok(), "{text}");
        }
        for text in ["", "%Q", "%F", "%F %I:%M:%S", "%H:%m:%S", "yyyy-MM-dd HH:mm", "%T %Z", "%"] {
            assert!(text.parse::<TimeFormat>().is_err(), "{text}");
        }
    }
}
