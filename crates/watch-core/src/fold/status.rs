//! The status codes that a kind has had. A kind ignores numbers, but a 503 is not another 404.

use serde::{Deserialize, Serialize};

/// A place with more codes than this holds something else.
const MAX_CODES: usize = 16;
const MAX_PLACES: usize = 4;
/// A number after one of these words is a code, whatever its value.
const NAMES: [&str; 4] = ["status", "code", "errno", "signal"];

/// Where a number stands: after so many words, and after so many numbers since the last of them.
type NumberPlace = (usize, usize);

/// The places that have held nothing but status codes, and those codes. A size or a duration that
/// happened to be 500 is soon something else, and its place is then dropped.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Statuses(Vec<(NumberPlace, Vec<u16>)>);

impl Statuses {
    /// Starts with the codes in a kind's first line.
    pub(super) fn of(line: &str) -> Self {
        let codes = numbers(line).filter_map(|(place, code)| Some((place, vec![code?])));
        Self(codes.take(MAX_PLACES).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `line` has a code that is new. Drops the places where it has another number.
    pub(super) fn has_new(&mut self, line: &str) -> bool {
        if self.is_empty() {
            return false;
        }
        let mut is_new = false;
        for (place, code) in numbers(line) {
            let Some(index) = self.0.iter().position(|(known, _)| *known == place) else {
                continue;
            };
            match code {
                Some(code) => is_new |= !self.0[index].1.contains(&code),
                None => drop(self.0.remove(index)),
            }
        }
        is_new
    }

    pub(super) fn learn(&mut self, line: &str) {
        for (place, code) in numbers(line) {
            if let Some(code) = code
                && let Some((_, codes)) = self.0.iter_mut().find(|(known, _)| *known == place)
                && !codes.contains(&code)
            {
                codes.push(code);
            }
        }
        self.0.retain(|(_, codes)| codes.len() <= MAX_CODES);
    }
}

/// Each token that holds a digit, with its value if that may be a status code.
fn numbers(line: &str) -> impl Iterator<Item = (NumberPlace, Option<u16>)> {
    let is_gap = |letter: char| !letter.is_alphanumeric() && !"_-.+%$".contains(letter);
    let mut next: NumberPlace = (0, 0);
    let mut last_word = "";
    line.split(is_gap).filter(|token| !token.is_empty()).filter_map(move |token| {
        if !token.bytes().any(|byte| byte.is_ascii_digit()) {
            next = (next.0 + 1, 0);
            last_word = token;
            return None;
        }
        let place = next;
        next.1 += 1;
        let is_named = place.1 == 0 && names_a_code(last_word);
        let value = token.trim_end_matches('.').parse().ok();
        let is_http = |value| token.len() <= "500.".len() && is_http_status(value);
        Some((place, value.filter(|&value| is_named || is_http(value))))
    })
}

/// As `status`, `exit_code` and `statusCode` do, and `decode` does not.
fn names_a_code(word: &str) -> bool {
    let last_part = word.rsplit(['_', '-', '.']).next().unwrap_or(word);
    NAMES.iter().any(|name| last_part.eq_ignore_ascii_case(name))
        || word.ends_with("Code")
        || word.ends_with("Status")
}

/// The registered codes, and those that common proxies add.
fn is_http_status(value: u16) -> bool {
    matches!(value, 101 | 200..=208 | 300..=308 | 400..=431 | 444 | 451 | 499..=511 | 520..=530)
}
