//! Secrets that are known by the name before them, as in `password=…` or `--token …`.
//!
//! It takes three things: a name that ends in a word for a secret, a sign that a value follows,
//! and a value that is no count, path, placeholder or prose.

mod name;
mod value;

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use name::Name;
use value::Link;

/// Every name has one of these. Leaving out a first letter saves spelling it in both cases.
const HINTS: [&str; 22] = [
    "pass",
    "Pass",
    "PASS",
    "pwd",
    "Pwd",
    "PWD",
    "ecret",
    "ECRET",
    "oken",
    "OKEN",
    "key",
    "Key",
    "KEY",
    "ookie",
    "OOKIE",
    "orization",
    "ORIZATION",
    "redential",
    "REDENTIAL",
    "sig=",
    "ignature=",
    "_auth",
];

static HINT_SEARCH: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let search = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(HINTS);
    search.expect("the hints are valid")
});

/// Adds the place of each such secret in `line` to `secrets`.
pub(super) fn find(line: &str, secrets: &mut Vec<Range<usize>>) {
    let mut at = 0;
    while let Some(hint) = HINT_SEARCH.find(aho_corasick::Input::new(line).range(at..)) {
        let span = name::span_around(line, hint.start());
        at = span.end.max(hint.end());
        if let Some((link, start)) = link_after(line, &span)
            && let Some(name) = Name::of_secret(line, span)
        {
            at = at.max(value::find(line, start, &name, link, secrets));
        }
    }
}

/// The link that follows the name at `span`, and where its value starts.
fn link_after(line: &str, span: &Range<usize>) -> Option<(Link, usize)> {
    let (before, name, after) = (&line[..span.start], &line[span.clone()], &line[span.end..]);
    let unquoted = after.trim_start_matches(['\\', '"', '\'']);
    let is_quoted = unquoted.len() < after.len();
    let is_flag = name.starts_with('-');
    let unspaced = unquoted.strip_prefix(']').unwrap_or(unquoted).trim_start_matches([' ', '\t']);
    let is_spaced = unquoted.starts_with([' ', '\t']);
    let (link, rest) = match unspaced.as_bytes() {
        [b':', b':', ..] | [b'=', b'=', ..] => return None,
        [b'=', b'>', ..] | [b':', b'=', ..] => (Link::Assignment, &unspaced[2..]),
        [b'=' | b':', ..] if is_quoted => (Link::Assignment, &unspaced[1..]),
        // In `password= user=shop` the value is empty.
        [b'=', ..] if !is_spaced => {
            return Some((Link::Assignment, line.len() - unspaced.len() + 1));
        }
        // The end of a path, as in "open /run/token: …".
        [b':', ..] if before.ends_with('/') => return None,
        [b'=' | b':', ..] => (Link::Loose, &unspaced[1..]),
        [b'%', b'3', b'D' | b'd', ..] if !is_spaced => (Link::Assignment, &unspaced[3..]),
        [b'>', ..] if before.ends_with('<') => (Link::Element, &unspaced[1..]),
        // A header as a pair, or a flag in a list of arguments.
        [b',', ..] if is_quoted && (name.contains('-') || opens_pair(before)) => {
            (Link::Loose, &unspaced[1..])
        }
        [first, ..] if is_flag && is_spaced && *first != b'-' => (Link::Loose, unspaced),
        _ => return None,
    };
    Some((link, line.len() - rest.trim_start_matches([' ', '\t']).len()))
}

fn opens_pair(before: &str) -> bool {
    let before = before.trim_end_matches(['\\', '"', '\'', 'b']);
    before.strip_suffix('(').is_some_and(|call| !call.ends_with(char::is_alphanumeric))
}

#[cfg(test)]
mod tests;
