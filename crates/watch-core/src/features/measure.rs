//! The numbers of a line that say how long something took, or how much work waits.

use std::ops::Range;

use super::key::Key;
use super::{Features, Number};

/// A duration or a backlog is no trouble below so many milliseconds, or steps of its last digit.
const SMALLEST_TROUBLE: f64 = 20.0;

/// A number that says how long something took, or how much work waits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Measure {
    /// Tells it from the line's other measures.
    pub label: u32,
    /// In milliseconds if `is_in_millis`, and otherwise as it is written. Never 0.
    pub value: f64,
    /// Its unit is known.
    pub is_in_millis: bool,
    /// It is too small to matter, however it compares with the usual.
    pub is_slight: bool,
}

/// A place in a line that has a measure.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Gauge {
    label: u32,
    millis_in_unit: Option<f64>,
    /// An access log gives its seconds without a name, but with three decimals.
    is_unnamed: bool,
}

impl Gauge {
    /// The measure that is `written` in its place.
    pub(crate) fn measure(self, written: &str) -> Option<Measure> {
        let Self { label, millis_in_unit: unit, is_unnamed } = self;
        let decimals = written.bytes().rev().position(|byte| byte == b'.').unwrap_or(0);
        if is_unnamed && decimals != 3 {
            return None;
        }
        let step = 0.1_f64.powi(decimals as i32);
        let value = written.parse::<f64>().ok()?.max(step) * unit.unwrap_or(1.0);
        let is_slight = value < SMALLEST_TROUBLE * if unit.is_some() { 1.0 } else { step };
        Some(Measure { label, value, is_in_millis: unit.is_some(), is_slight })
    }
}

impl Features {
    /// The gauges of `line`, which has just been read, each with where its value is written.
    pub(crate) fn gauges(&self, line: &str) -> impl Iterator<Item = (Gauge, Range<usize>)> {
        self.numbers.iter().filter_map(move |number| self.gauge(number, line))
    }

    fn gauge(&self, number: &Number, line: &str) -> Option<(Gauge, Range<usize>)> {
        let token = line.get(number.span.clone())?;
        let digits = token.bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.')).count();
        let written = number.span.start..number.span.start + digits;
        let mut is_unnamed = false;
        let unit = match (millis_in_unit(&line.as_bytes()[written.end..]), number.key) {
            (_, Key::Id | Key::Actor) => return None,
            (Some(millis), _) => Some(millis),
            _ if digits < token.len() => return None,
            (None, Key::Duration(micros)) => micros.map(|micros| f64::from(micros) / 1000.0),
            (None, Key::Backlog) => None,
            _ if self.has_request && number.label == 0 && self.is_last(number) => {
                is_unnamed = true;
                Some(1000.0)
            }
            _ => return None,
        };
        Some((Gauge { label: number.label, millis_in_unit: unit, is_unnamed }, written))
    }

    fn is_last(&self, number: &Number) -> bool {
        self.numbers.last().is_some_and(|last| last.span == number.span)
    }
}

/// The unit of time with which the text after a number begins.
pub(super) fn millis_in_unit(after: &[u8]) -> Option<f64> {
    let after = after.strip_prefix(b" ").unwrap_or(after);
    let is_in_unit = |byte: &&u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    match &after[..after.iter().take_while(is_in_unit).count()] {
        b"ns" => Some(1e-6),
        b"us" | b"\xc2\xb5s" | b"\xce\xbcs" => Some(1e-3),
        b"ms" | b"msec" | b"millis" | b"milliseconds" => Some(1.0),
        b"s" | b"sec" | b"secs" | b"seconds" => Some(1e3),
        _ => None,
    }
}
