//! A time that is written out: a time of day, with a date before it and a zone after it.

use jiff::civil::Time;
use jiff::tz::Offset;

use crate::text::digits::fits;

/// `0` stands for any digit.
const CLOCK: &[u8] = b"00:00:00";
const CLOCK_WITH_DOTS: &[u8] = b"00.00.00";
/// A header's time lies within this many bytes of the line's start.
const HEADER_BYTES: usize = 48;

/// The forms of a date, up to the time of day. `Y`, `m` and `d` are digits of the year, month and
/// day, `b` a month's name, `L` a level's initial, and `-` and `_` any of the usual separators.
const DATES: [&str; 9] = [
    // ISO 8601 and its relatives.
    "YYYY-mm-dd_",
    "YYYY-mm-dd - ",
    // Access logs.
    "dd-bbb-YYYY_",
    "d-bbb-YYYY_",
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

/// A date and a time as a line has them. Nothing has checked that the calendar does too.
#[derive(Default)]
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

/// The first time of day in `text` that has a date, and where that date starts.
pub(super) fn find(text: &[u8]) -> Option<(usize, WrittenTime)> {
    memchr::memchr2_iter(b':', b'.', text).find_map(|separator| {
        let (before, clock) = text.split_at(separator.checked_sub(2)?);
        if !fits(clock, CLOCK) && !fits(clock, CLOCK_WITH_DOTS) {
            return None;
        }
        let (at, mut written) = DATES.iter().find_map(|form| date_at_end(before, form))?;
        let [hour, minute, second] = [0, 3, 6].map(|at| number(&clock[at..], 2) as i8);
        let (mut rest, mut nanos) = (&clock[CLOCK.len()..], 0);
        if let [b'.' | b',', fraction @ ..] = rest {
            nanos = number(fraction, 9);
            rest = &fraction[fraction.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
        }
        written.time = Time::new(hour, minute, second.min(59), nanos).ok()?;
        if written.year.is_some() {
            written.offset = offset(rest);
        } else if fits(rest, b" 0000]") {
            written.year = Some(number(&rest[1..], 4) as i16);
        }
        Some((at, written))
    })
}

/// The date with which `text` ends, if it has this one of the [`DATES`], and where it starts.
fn date_at_end(text: &[u8], form: &str) -> Option<(usize, WrittenTime)> {
    let at = text.len().checked_sub(form.len())?;
    let date = &text[at..];
    let has_form = form.bytes().zip(date).all(|(wanted, byte)| match wanted {
        b'Y' | b'm' | b'd' => byte.is_ascii_digit(),
        b'b' => byte.is_ascii_alphabetic(),
        b'L' => b"IWEF".contains(byte),
        b'-' => b"-/. ".contains(byte),
        b'_' => b"T _-:".contains(byte),
        _ => wanted == *byte,
    });
    // Only a year may follow other text directly.
    if !has_form || (!form.starts_with('Y') && at > 0 && text[at - 1].is_ascii_alphanumeric()) {
        return None;
    }
    let field = |letter| Some(&date[form.find(letter)?..=form.rfind(letter)?]);
    let value = |letter| field(letter).map(|digits| number(digits, digits.len()));
    let month = match field('b') {
        Some(name) => MONTHS.iter().position(|month| month.as_bytes() == name)? as i8 + 1,
        None => value('m')? as i8,
    };
    let (year, day) = (value('Y').map(|year| year as i16), value('d')? as i8);
    let time = WrittenTime { year, month_and_day: Some((month, day)), ..WrittenTime::default() };
    year.is_none_or(|year| (1000..3000).contains(&year)).then_some((at, time))
}

/// The zone `+01`, `+0100` or `-05:30` at the start of `text`. Only a zone with minutes may
/// follow a space, since `-12` there is more likely a part of the message.
fn offset(text: &[u8]) -> Option<Offset> {
    let [sign @ (b'+' | b'-'), zone @ ..] = text.strip_prefix(b" ").unwrap_or(text) else {
        return None;
    };
    let is = |form: &[u8]| {
        fits(zone, form) && !zone.get(form.len()).is_some_and(u8::is_ascii_alphanumeric)
    };
    let minutes = if is(b"00:00") {
        number(&zone[3..], 2)
    } else if is(b"0000") {
        number(&zone[2..], 2)
    } else {
        (is(b"00") && text[0] != b' ').then_some(0)?
    };
    let seconds = number(zone, 2) * 3600 + minutes * 60;
    Offset::from_seconds(if *sign == b'-' { -seconds } else { seconds }).ok()
}

/// The first `count` digits of `text`, with zeros in place of those that it lacks.
pub(super) fn number(text: &[u8], count: usize) -> i32 {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit());
    let padded = digits.chain(std::iter::repeat(&b'0')).take(count);
    padded.fold(0, |number, digit| number * 10 + i32::from(digit - b'0'))
}
