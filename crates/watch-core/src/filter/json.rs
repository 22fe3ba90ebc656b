//! Picks one value out of a JSON object without building the rest.
//!
//! A parser would refuse a line that was cut, has a suffix or holds `NaN`, and so leave it unheard.

use std::borrow::Cow;

/// Where the first object with a key starts.
pub(super) fn object_start(line: &str) -> Option<usize> {
    let mut braces = memchr::memchr_iter(b'{', line.as_bytes());
    braces.find(|&brace| skip_space(&line[brace + 1..]).starts_with('"'))
}

/// The value at a dotted `path` in the object or array that `text` starts with: a string's content,
/// and anything else as it is written. A key may itself hold dots, and a number indexes an array.
pub(super) fn value<'a>(text: &'a str, path: &str) -> Option<Cow<'a, str>> {
    for (index, (key, member)) in members(text).enumerate() {
        let key = key.map_or_else(|| index.to_string().into(), unquote);
        let Some(rest) = path.strip_prefix(&*key) else { continue };
        if rest.is_empty() {
            return Some(unquote(member));
        }
        if let Some(found) = rest.strip_prefix('.').and_then(|rest| value(member, rest)) {
            return Some(found);
        }
    }
    None
}

pub(super) fn keys(object: &str) -> Vec<String> {
    members(object).filter_map(|(key, _)| Some(unquote(key?).into_owned())).collect()
}

/// The members of an object with their keys, or of an array without, as far as they are well formed.
pub(super) fn members(text: &str) -> impl Iterator<Item = (Option<&str>, &str)> {
    let is_object = text.starts_with('{');
    let mut rest = text.strip_prefix(['{', '[']);
    std::iter::from_fn(move || {
        let mut member = skip_space(rest?);
        let mut key = None;
        if is_object {
            let (quoted, after) = member.split_at(string_length(member)?);
            key = Some(quoted);
            member = skip_space(skip_space(after).strip_prefix(':')?);
        } else if member.starts_with(']') {
            return None;
        }
        let (value, after) = member.split_at(value_length(member));
        rest = skip_space(after).strip_prefix(',');
        Some((key, value))
    })
}

pub(super) fn skip_space(text: &str) -> &str {
    &text[text.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()..]
}

fn value_length(text: &str) -> usize {
    if !text.starts_with(['{', '[']) {
        return string_length(text).unwrap_or_else(|| scalar_length(text));
    }
    let mut depth = 0;
    let mut at = 0;
    while at < text.len() {
        match text.as_bytes()[at] {
            b'"' => at += string_length(&text[at..]).unwrap_or(1) - 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return at + 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    text.len()
}

pub(super) fn scalar_length(text: &str) -> usize {
    let is_end = |byte| matches!(byte, b',' | b'}' | b']' | b' ' | b'\t' | b'\n');
    text.bytes().position(is_end).unwrap_or(text.len())
}

/// The length of the string that `text` starts with, with its quotes. An open one takes all.
pub(super) fn string_length(text: &str) -> Option<usize> {
    let inside = text.strip_prefix('"')?.as_bytes();
    let mut escaped = None;
    for at in memchr::memchr2_iter(b'"', b'\\', inside) {
        if escaped == Some(at) {
            continue;
        }
        if inside[at] == b'"' {
            return Some(at + 2);
        }
        escaped = Some(at + 1);
    }
    Some(text.len())
}

/// A string's content, or any other value as it is.
pub(super) fn unquote(value: &str) -> Cow<'_, str> {
    let Some(inside) = value.strip_prefix('"') else { return value.into() };
    let inside = inside.strip_suffix('"').unwrap_or(inside);
    if !inside.contains('\\') {
        return inside.into();
    }
    // Go quotes logfmt with escapes that JSON lacks, such as `\x00`.
    serde_json::from_str::<String>(value)
        .map_or_else(|_| inside.replace("\\\"", "\"").into(), Cow::Owned)
}
