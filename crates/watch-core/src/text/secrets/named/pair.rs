//! A name and a value that are two fields of one record: `{"name":"DB_PASSWORD","value":"…"}`.

use std::ops::Range;

/// How far apart the two fields may be.
const REACH_BYTES: usize = 160;
/// What stands between a field's name and its text, in any syntax.
const PUNCTUATION: [char; 8] = [' ', '\t', '"', '\'', '\\', ':', '=', '>'];

/// Whether the text that follows `before` is that of a field such as `name` or `ParameterKey`.
pub(super) fn is_name_field(before: &str) -> bool {
    let before = &before[before.ceil_char_boundary(before.len().saturating_sub(REACH_BYTES))..];
    // A parameter's name may be a path.
    let before = match before.ends_with('/') {
        true => before.trim_end_matches(|it: char| it.is_alphanumeric() || "/_-".contains(it)),
        false => before,
    };
    let field = before.trim_end_matches(PUNCTUATION).as_bytes();
    let ends_in = |word: &str| {
        let start = field.len().saturating_sub(word.len());
        field[start..].eq_ignore_ascii_case(word.as_bytes())
    };
    field.len() < before.len() && (ends_in("name") || ends_in("key"))
}

/// The name of the value's field, in the record whose name field has its text at `name`.
pub(super) fn value_field(line: &str, name: &Range<usize>) -> Option<Range<usize>> {
    let after = &line[name.end..line.floor_char_boundary(name.end + REACH_BYTES)];
    let after = after.split(['}', '{', ')']).next()?.split("/>").next()?;
    if let Some(field) = first_value_field(after) {
        return Some(name.end + field.start..name.end + field.end);
    }
    let from = line.ceil_char_boundary(name.start.saturating_sub(REACH_BYTES));
    let record = from + line[from..name.start].rfind(['{', '}', '<'])?;
    first_value_field(&line[record..name.start]).map(|it| record + it.start..record + it.end)
}

/// The first word in `text` that ends in "value", unless the next record's name comes before it.
pub(super) fn first_value_field(text: &str) -> Option<Range<usize>> {
    let mut start = 0;
    for word in text.split(|it: char| !it.is_ascii_alphabetic() && it != '-' && it != '/') {
        start += text[start..].find(word)?;
        let span = start..start + word.len();
        if word.ends_with("value") || word.ends_with("Value") {
            return Some(span);
        }
        if word.eq_ignore_ascii_case("name") {
            return None;
        }
        start = span.end;
    }
    None
}
