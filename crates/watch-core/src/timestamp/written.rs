//! A time that is written out: a time of day, with a date before it and a zone after it.

use jiff::civil::Time;
use jiff::tz::Offset;

use super::suffix::Suffix;
use crate::text::digits::fits;

/// `0` stands for any digit.
const CLOCK: &[u8] = b"00:00:00";
/// A header's time lies within this many bytes of the line's start.
const HEADER_BYTES: usize = 48;

/// The forms of a date, up to the time of day. `Y`, `m` and `d` are digits of the year, month and
/// day, `b` a month's name, `L` a level's initial, and `-` and `_` any of the usual separators.
const DATES: [&str; 16] = [
    // ISO 8601 and its relatives.
    "YYYY-mm-dd_",
    "YYYY-mm-dd - ",
    "YYYY-mm-d_",
    "YYYY-m-dd_",
    "YYYY-m-d_",
    "YYYY-bbb-dd_",
    // Access logs.
    "dd-bbb-YYYY_",
    "d-bbb-YYYY_",
    // Java's own logger, and network devices.
    "bbb dd, YYYY ",
    "bbb d, YYYY ",
    "bbb dd YYYY ",
    // Syslog, and Apache's error log.
    "bbb dd ",
    "bbb  d ",
    "bbb d ",
    // glog.
    "LYYYYmmdd ",
    "Lmmdd ",
];
const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
pub(super) const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

/// A date and a time as a line has them. Nothing has checked that the calendar does too.
#[derive(Clone, Copy, Default)]
pub(super) struct WrittenTime {
    /// Syslog and glog leave it out.
    pub(super) year: Option<i16>,
    pub(super) month_and_day: Option<(i8, i8)>,
    pub(super) time: Time,
    pub(super) offset: Option<Offset>,
}

/// Whether it begins with a date, a time or an address, or has a time of day near its start.
pub(crate) fn has_time(text: &str) -> bool {
    if begins_with_stamp(text.strip_prefix('[').unwrap_or(text).as_bytes()) {
        return true;
    }
    let start = &text.as_bytes()[..text.len().min(HEADER_BYTES)];
    memchr::memchr_iter(b':', start).any(|at| at >= 2 && fits(&start[at - 2..], CLOCK))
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

/// The length of the time that `text` begins with, if it has one of the three forms that carriers
/// use: `10:15:07`, `2026-03-04T10:15:07.120Z` or `Mar  4 10:15:07`.
pub(crate) fn carriers_time_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let date = match bytes {
        [b'0'..=b'9', _, b':', ..] => 0,
        [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T', ..] => "YYYY-mm-ddT".len(),
        [b'A'..=b'S', b'a'..=b'z', b'a'..=b'z', b' ', _, b'0'..=b'9', b' ', ..] => "bbb dd ".len(),
        _ => return None,
    };
    let end = fits(&bytes[date..], CLOCK).then_some(date + CLOCK.len())?;
    let is_fraction_or_zone = |byte: &&u8| matches!(byte, b'0'..=b':' | b'+'..=b'.' | b'Z');
    Some(end + bytes[end..].iter().take_while(is_fraction_or_zone).count())
}

/// The first time of day in `text`, and where it starts, with its date. The time is `None` if the
/// date is missing or in none of the known forms.
pub(super) fn find(text: &[u8]) -> Option<(usize, Option<WrittenTime>)> {
    memchr::memchr2_iter(b':', b'.', text).find_map(|separator| {
        let (up_to_hour, minutes) = text.split_at(separator);
        let has_colons = fits(minutes, b":00:00");
        if !has_colons && !fits(minutes, b".00.00") {
            return None;
        }
        let hour_digits = up_to_hour.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        if hour_digits != 2 && !(hour_digits == 1 && has_colons) {
            return None;
        }
        let (before, hour) = up_to_hour.split_at(separator - hour_digits);
        let [hour, minute, second] =
            [number(hour, hour_digits), number(&minutes[1..], 2), number(&minutes[4..], 2)];
        let time = Time::new(hour as i8, minute as i8, second.min(59) as i8, 0).ok()?;
        let rest = &minutes[":00:00".len()..];

        // A space may pad an hour of one digit.
        let before = if before.ends_with(b"  ") { &before[..before.len() - 1] } else { before };
        let Some((at, date)) = DATES.iter().find_map(|form| date_at_end(before, form)) else {
            let is_in_an_address = before.ends_with(b":") || rest.get(3) == Some(&b':');
            return (has_colons && !is_in_an_address).then_some((before.len(), None));
        };
        Some((at, Some(with_suffix(WrittenTime { time, ..date }, &text[..at], rest))))
    })
}

/// Adds what the `rest` of the line says of a time. In syslog's form that is the host's name.
fn with_suffix(mut written: WrittenTime, before_date: &[u8], rest: &[u8]) -> WrittenTime {
    let suffix = Suffix::read(rest);
    written.time = suffix.applied_to(written.time);
    let follows_weekday = |day: &&str| before_date.trim_ascii_end().ends_with(day.as_bytes());
    if written.year.is_some() {
        written.offset = suffix.offset;
    } else if fits(suffix.rest, b" 0000") && WEEKDAYS.iter().any(follows_weekday) {
        (written.year, written.offset) = (Some(number(&suffix.rest[1..], 4) as i16), suffix.offset);
    }
    written
}

/// The date with which `text` ends, if it has this one of the [`DATES`], and where it starts.
fn date_at_end(text: &[u8], form: &str) -> Option<(usize, WrittenTime)> {
    let at = text.len().checked_sub(form.len())?;
    let (before, date) = text.split_at(at);
    let has_form = form.bytes().zip(date).all(|(wanted, byte)| match wanted {
        b'Y' | b'm' | b'd' => byte.is_ascii_digit(),
        b'b' => byte.is_ascii_alphabetic(),
        b'L' => b"IWEF".contains(byte),
        b'-' => b"-/. ".contains(byte),
        b'_' => b"T _-:".contains(byte),
        _ => wanted == *byte,
    });
    // Only a year may follow other text directly.
    let is_in_a_word =
        !form.starts_with('Y') && before.last().is_some_and(u8::is_ascii_alphanumeric);
    // In `01 Mar 26`, the day comes first and 26 is the year.
    let follows_day = form.starts_with('b') && ends_with_day(before);
    if !has_form || is_in_a_word || follows_day {
        return None;
    }
    let field = |letter: u8| {
        let start = form.bytes().position(|it| it == letter)?;
        let length = form.bytes().skip(start).take_while(|&it| it == letter).count();
        Some(&date[start..start + length])
    };
    let value = |letter| field(letter).map(|digits| number(digits, digits.len()));
    let month = match field(b'b') {
        Some(name) => MONTHS.iter().position(|month| month.as_bytes() == name)? as i8 + 1,
        None => value(b'm')? as i8,
    };
    let (year, day) = (value(b'Y').map(|year| year as i16), value(b'd')? as i8);
    let time = WrittenTime { year, month_and_day: Some((month, day)), ..WrittenTime::default() };
    year.is_none_or(|year| (1000..3000).contains(&year)).then_some((at, time))
}

fn ends_with_day(text: &[u8]) -> bool {
    let Some(text) = text.strip_suffix(b" ") else { return false };
    let word = text.rsplit(|byte| b" [".contains(byte)).next().unwrap_or(text);
    word.len() == 2 && fits(word, b"00")
}

/// The first `count` digits of `text`, with zeros in place of those that it lacks.
pub(super) fn number(text: &[u8], count: usize) -> i32 {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit());
    let padded = digits.chain(std::iter::repeat(&b'0')).take(count);
    padded.fold(0, |number, digit| number * 10 + i32::from(digit - b'0'))
}
