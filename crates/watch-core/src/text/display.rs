//! Keeps a stream's text from posing as ours or steering a terminal.

use std::borrow::Cow;

pub(crate) use super::posing::poses;
use super::rows::are_all_within;
use super::secrets;

/// What a remark takes beyond its own words, its newline included.
pub(crate) const REMARK_BYTES: usize = "\n[watch: ]".len();
pub(crate) const CUT: &str = "… [line cut]";
/// What rules and padding are drawn with, which a quoted line may have lost.
pub(crate) const RULING: &str = " =-_*.#─━⎯";
pub(crate) const UNFINISHED: &str = " [unfinished]";

/// Control characters, line separators, the overrides that reorder what follows, and the tags that
/// spell text which a model reads and a person cannot see.
fn is_unsafe(character: char) -> bool {
    (character.is_control() && character != '\t')
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
}

/// One line with a space for each character that could steer a terminal or break the line.
pub fn printable(line: &str) -> Cow<'_, str> {
    if are_all_within(line.as_bytes(), b' ', b'~') || !line.contains(is_unsafe) {
        line.into()
    } else {
        line.replace(is_unsafe, " ").into()
    }
}

/// Any text as one printable line of at most `max_bytes`, with well-known secrets masked.
pub fn one_line(text: &str, max_bytes: usize) -> String {
    let line = without_controls(text);
    clip(secrets::mask(&line, secrets::find(&line)).trim(), max_bytes, "…").into_owned()
}

fn without_controls(text: &str) -> Cow<'_, str> {
    if are_all_within(text.as_bytes(), b' ', b'~') {
        return text.into();
    }
    let stripped = text.lines().map(|line| anstream::adapter::strip_str(line).to_string());
    printable(&stripped.collect::<Vec<_>>().join(" ")).into_owned().into()
}

/// `text` within `max_bytes`, ending in `marker` if some is missing.
pub(crate) fn clip<'a>(text: &'a str, max_bytes: usize, marker: &str) -> Cow<'a, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let Some(room) = max_bytes.checked_sub(marker.len()) else { return "".into() };
    format!("{}{marker}", &text[..text.floor_char_boundary(room)]).into()
}

pub(crate) fn push_escaped(text: &mut String, line: &str) {
    if poses(line) {
        text.push('\\');
    }
    text.push_str(line);
}

pub(crate) fn remark_line(remark: &str) -> String {
    format!("[watch: {remark}]")
}

/// Up to `max_bytes` of a line: its start, and the part around `focus` that a plain cut would lose.
pub(crate) fn excerpt(line: &str, focus: usize, max_bytes: usize) -> Cow<'_, str> {
    const GAP: &str = " […] ";
    let margin = (max_bytes / 6).min(60);
    if focus <= 4 * margin || line.len() <= max_bytes {
        return line[..line.floor_char_boundary(max_bytes)].into();
    }
    let start = &line[..line.floor_char_boundary(margin)];
    let rest = &line[line.floor_char_boundary(focus - margin)..];
    let room = max_bytes.saturating_sub(start.len() + GAP.len());
    format!("{start}{GAP}{}", &rest[..rest.floor_char_boundary(room)]).into()
}
