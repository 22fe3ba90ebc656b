//! What may follow the seconds of a time: a fraction, AM or PM, and a zone.

use jiff::civil::Time;
use jiff::tz::Offset;

use super::written::number;
use crate::text::digits::fits;

/// Zones whose short names mean one thing, with their hours ahead of UTC. CST, IST and BST do not.
const ZONES: [(&str, i8); 22] = [
    ("UTC", 0),
    ("GMT", 0),
    ("WET", 0),
    ("WEST", 1),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("MSK", 3),
    ("HKT", 8),
    ("JST", 9),
    ("KST", 9),
    ("AEST", 10),
    ("AEDT", 11),
    ("NZST", 12),
    ("NZDT", 13),
    ("EDT", -4),
    ("EST", -5),
    ("MDT", -6),
    ("MST", -7),
    ("PDT", -7),
    ("PST", -8),
];

pub(super) struct Suffix<'a> {
    nanos: Option<i32>,
    /// `None` on a clock of 24 hours.
    is_afternoon: Option<bool>,
    pub(super) offset: Option<Offset>,
    /// What comes after it.
    pub(super) rest: &'a [u8],
}

impl<'a> Suffix<'a> {
    pub(super) fn read(mut text: &'a [u8]) -> Self {
        let nanos = take_fraction(&mut text);
        let is_afternoon = take_half_of_day(&mut text);
        let named = take_zone_name(&mut text);
        let offset = take_offset(&mut text).or(named);
        Self { nanos, is_afternoon, offset, rest: text }
    }

    pub(super) fn applied_to(&self, time: Time) -> Time {
        let hour = match self.is_afternoon {
            Some(is_afternoon) if (1..=12).contains(&time.hour()) => {
                time.hour() % 12 + 12 * i8::from(is_afternoon)
            }
            _ => time.hour(),
        };
        let nanos = self.nanos.unwrap_or(time.subsec_nanosecond());
        Time::new(hour, time.minute(), time.second(), nanos).unwrap_or(time)
    }
}

fn take_fraction(text: &mut &[u8]) -> Option<i32> {
    let [b'.' | b',', fraction @ ..] = *text else { return None };
    *text = &fraction[fraction.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
    Some(number(fraction, 9))
}

/// Whether it is PM. ICU, and so Java and Node, put a narrow space before that.
fn take_half_of_day(text: &mut &[u8]) -> Option<bool> {
    let spaces = [" ", "\u{202f}", "\u{a0}", ""];
    let word = spaces.iter().find_map(|space| text.strip_prefix(space.as_bytes()))?;
    let (half, rest) = match word {
        [half, b'M' | b'm', rest @ ..] | [half, b'.', b'M' | b'm', b'.', rest @ ..] => (half, rest),
        _ => return None,
    };
    let is_in_a_name = rest.first().is_some_and(|byte| is_in_word(byte) || *byte == b'-');
    if !b"AaPp".contains(half) || is_in_a_name {
        return None;
    }
    *text = rest;
    Some(half.eq_ignore_ascii_case(&b'P'))
}

fn take_zone_name(text: &mut &[u8]) -> Option<Offset> {
    let word = text.strip_prefix(b" ")?;
    let (name, rest) = word.split_at(word.iter().take_while(|byte| is_in_word(byte)).count());
    let &(_, hours) = ZONES.iter().find(|(zone, _)| zone.as_bytes() == name)?;
    *text = rest;
    Offset::from_hours(hours).ok()
}

/// `+01`, `+0100` or `-05:30`. Only one with minutes may follow a space, since `-12` there is more
/// likely a part of the message.
fn take_offset(text: &mut &[u8]) -> Option<Offset> {
    let [sign @ (b'+' | b'-'), zone @ ..] = text.strip_prefix(b" ").unwrap_or(text) else {
        return None;
    };
    let is = |form: &[u8]| fits(zone, form) && !zone.get(form.len()).is_some_and(is_in_word);
    let (minutes, length) = if is(b"00:00") {
        (number(&zone[3..], 2), 5)
    } else if is(b"0000") {
        (number(&zone[2..], 2), 4)
    } else {
        (is(b"00") && text[0] != b' ').then_some((0, 2))?
    };
    let seconds = number(zone, 2) * 3600 + minutes * 60;
    *text = &zone[length..];
    Offset::from_seconds(if *sign == b'-' { -seconds } else { seconds }).ok()
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}
