//! Secrets that are known by the name before them, as in `password=…` or `--token …`.
//!
//! It takes three things: a name that ends in a word for a secret, a sign that a value follows,
//! and a value that is no count, path, placeholder or prose.

mod code;
mod name;
mod pair;
mod value;

use std::ops::Range;

use super::Spans;
use super::looks::{has_digit_and_letter, is_any, is_random, run_length};
use name::{Name, SecretKind};
use value::Link;
pub(super) use value::{is_reference, quoted_at};

/// Every name has one of these.
pub(super) const HINTS: [&str; 16] = [
    "pass",
    "pwd",
    "_pw",
    "secret",
    "token",
    "key",
    "cookie",
    "authorization",
    "credential",
    "sig=",
    "signature=",
    "_auth",
    "?auth=",
    "\"auth\":",
    "?code=",
    "&code=",
];
/// A variable with one of these words anywhere in its name is secret if its value looks it.
const VARIABLE_WORDS: &[&str] =
    &["password", "pass", "secret", "token", "key", "apikey", "pat", "auth", "credentials", "salt"];
/// Unless it ends in one of these.
const PLAIN_VARIABLE_ENDINGS: &[&str] = &["id", "name", "file", "path", "dir", "url", "arn"];
/// With only a space after its name, a value must be this long, and random.
const MIN_UNLINKED_BYTES: usize = 10;

/// Adds the value of the name that has `hint` in it, and returns how far it has read.
pub(super) fn find(line: &str, hint: Range<usize>, secrets: &mut Spans) -> usize {
    // A hint may start with the sign before its name.
    let span = name::span_around(line, hint.start + 1);
    let name_end = span.end.max(hint.end);
    let link = link_after(line, &span);
    let is_in_pair = link.is_none() && pair::is_name_field(&line[..span.start]);
    if link.is_none() && !is_in_pair && !line[span.end..].starts_with([' ', '(']) {
        return name_end;
    }
    let Some(name) = Name::of_secret(line, span.clone()) else { return name_end };
    let paired = || link_after(line, &pair::value_field(line, &span).filter(|_| is_in_pair)?);
    let link = link.or_else(paired).or_else(|| unlinked_value(line, span.end, &name));
    link.map_or(0, |(link, start)| value::find(line, start, &name, link, secrets)).max(name_end)
}

/// A value that follows its name with no sign between them: SQL's `PASSWORD '…'`, or an argument
/// as in `aws configure set aws_secret_access_key …`.
fn unlinked_value(line: &str, name_end: usize, name: &Name) -> Option<(Link, usize)> {
    let rest = line[name_end..].strip_prefix([' ', '('])?;
    let rest = rest.strip_prefix("is ").unwrap_or(rest);
    let start = line.len() - rest.len();
    let is_quoted = rest.trim_start_matches('\\').starts_with(['\'', '"']);
    let is_secret = if is_quoted && name.text.eq_ignore_ascii_case("password") {
        // In `error: missing password "`, the quote closes a text.
        quoted_at(line, start)
            .is_some_and(|inside| inside.end < line.len() && !line[inside].starts_with([' ', ',']))
    } else {
        let word = &rest[..run_length(rest, b"_-+/=")];
        let is_mixed = word.contains(char::is_uppercase) && word.contains(char::is_lowercase);
        let may_be_id = !is_mixed && (name.is_in_sentence || word.contains('-'));
        word.len() >= MIN_UNLINKED_BYTES
            && has_digit_and_letter(word)
            && is_random(word)
            && !may_be_id
    };
    is_secret.then_some((Link::Assignment, start))
}

/// Whether `text` may end in a secret's name, by a look at its last three letters.
pub(super) fn may_end_in_name(text: &str) -> bool {
    let mut bytes = text.as_bytes();
    while let [rest @ .., b'"' | b'\'' | b',' | b' '] = bytes {
        bytes = rest;
    }
    let ending =
        bytes.last_chunk().map(|ending: &[u8; 3]| ending.map(|it| it.to_ascii_lowercase()));
    matches!(
        ending.as_ref(),
        Some(
            b"ord" | b"swd" | b"pwd" | b"_pw" | b"ass" | b"ase" | b"ret" | b"ken" | b"key" | b"als"
        )
    )
}

/// The secret's name that `line` ends in, and the text before it.
pub(super) fn name_at_end(line: &str) -> Option<(&str, Name<'_>)> {
    let line = line.trim_end_matches(['"', '\'', ',', ' ']);
    let span = name::span_around(line, line.len());
    Some((&line[..span.start], Name::of_secret(line, span)?))
}

/// The secret in `line`, if that is the value's field and the line `above` is the name's.
pub(super) fn value_of_pair(above: &str, line: &str) -> Option<Range<usize>> {
    let (_, name) = name_at_end(above).filter(|(before, _)| pair::is_name_field(before))?;
    let (_, start) = link_after(line, &pair::first_value_field(line)?)?;
    name.value_at(line, start)
}

impl Name<'_> {
    /// The secret that starts at `start` of another line.
    pub(in super::super) fn value_at(&self, line: &str, start: usize) -> Option<Range<usize>> {
        let mut secrets = Spans::new();
        value::find(line, start, self, Link::Loose, &mut secrets);
        secrets.pop()
    }
}

/// Whether the whole `value` of the environment's variable `name` is a secret.
pub(super) fn is_secret_variable(name: &str, value: &str) -> bool {
    if is_reference(value, false) || matches!(name, "PWD" | "OLDPWD") {
        return false;
    }
    if let Some(name) = Name::of_secret(name, 0..name.len()) {
        return name.kind == SecretKind::Password || !value::is_no_secret(value, &name);
    }
    let mut words = name.rsplit('_').peekable();
    let is_plain = words.peek().is_some_and(|last| is_any(last, PLAIN_VARIABLE_ENDINGS));
    let is_made_by_machine = value.len() >= 16 && !value.contains(' ') && is_random(value);
    !is_plain && is_made_by_machine && words.any(|word| is_any(word, VARIABLE_WORDS))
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
        // A variable that is used, as in `-v $PWD:/src`.
        [b':', ..] if before.ends_with('$') => return None,
        // A package and its architecture, as in `libsecret-1-0:amd64`.
        [b':', next, ..] if *next != b' ' && name.starts_with("lib") => return None,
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
