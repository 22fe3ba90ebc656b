//! A secret on a line below its name, as YAML and indented JSON put it.
//!
//! ```text
//! password:            api_key: |          - name: DB_PASSWORD
//!   secret               secret              value: secret
//! ```
//!
//! Whoever is about to show a line passes those above it, so lines that a filter skips cost nothing.

use std::borrow::Cow;
use std::ops::Range;

use super::looks::{has_digit_and_letter, is_placeholder};
use super::{commands, named};
use crate::text::rows::are_all_within;
use crate::text::whole_lines::lines_back;

/// How many lines of one block of text are masked, and how far up its name is looked for.
pub(crate) const MAX_LINES_ABOVE: usize = 16;
/// No line of a configuration is longer.
const MAX_LINE_BYTES: usize = 512;
/// A line that ends in so many characters of base64 may be part of a wrapped secret.
const MIN_WRAPPED_BYTES: usize = 24;

/// Of the lines so far, those that could make the next one a secret. Mostly there are none.
#[derive(Debug, Clone, Default)]
pub(crate) struct LinesAbove(Vec<String>);

impl LinesAbove {
    /// Adds the lines of `text`.
    pub(crate) fn push(&mut self, text: &str) {
        let lines = lines_back(text).chain(self.nearest_first());
        self.0 = leading(lines).map(str::to_owned).collect();
    }

    /// Starts afresh, with `line` alone.
    pub(crate) fn set(&mut self, line: &str) {
        self.0.clear();
        if line.len() <= MAX_LINE_BYTES && ends_as_name(line) {
            self.0.push(line.to_owned());
        }
    }

    pub(crate) fn nearest_first(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

/// `line` without the secret that the lines `above` it name. They come nearest first.
pub(crate) fn mask<'a, 'b>(line: &'a str, above: impl Iterator<Item = &'b str>) -> Cow<'a, str> {
    super::mask(line, find(line, above).into_iter().collect())
}

/// As [`mask`] for each line of `text`.
pub(crate) fn mask_lines<'a>(text: &'a str, above: &LinesAbove) -> Cow<'a, str> {
    let mut secrets = Vec::new();
    let (mut start, mut previous) = (0, above.nearest_first().next().unwrap_or_default());
    for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
        let line = &text[start..end];
        if may_lead_to_secret(previous) {
            let above = text[..start].rsplit_terminator('\n').chain(above.nearest_first());
            secrets.extend(find(line, above).map(|span| start + span.start..start + span.end));
        }
        (start, previous) = (end + 1, line);
    }
    super::mask(text, secrets)
}

/// A quick look at how `text` ends. False if the line after it needs no [`mask`].
pub(crate) fn may_lead_to_secret(text: &str) -> bool {
    let text = text.strip_suffix('\n').unwrap_or(text);
    ends_as_name(text) || is_wrapped(text)
}

fn ends_as_name(text: &str) -> bool {
    let is_sign = |last: &u8| matches!(last, b':' | b'=' | b'|' | b'>' | b'-' | b'+' | b'\\');
    text.as_bytes().iter().rfind(|&&byte| byte != b' ').is_some_and(is_sign)
        || named::may_end_in_name(text)
}

/// Whether it ends in base64 that is indented, and so all that its line says.
fn is_wrapped(text: &str) -> bool {
    // Few last words are so long.
    let ending = text.as_bytes().last_chunk::<MIN_WRAPPED_BYTES>();
    if !ending.is_some_and(|ending| are_all_within(ending, b'+', b'z')) {
        return false;
    }
    let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/_-".contains(byte);
    let length = text.as_bytes().iter().rev().take(MAX_LINE_BYTES).take_while(is_base64).count();
    length >= MIN_WRAPPED_BYTES && text[..text.len() - length].ends_with("  ")
}

/// Those of the lines `above` that may make the next one a secret.
fn leading<'a>(above: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let leads = |line: &&str| line.len() <= MAX_LINE_BYTES && may_lead_to_secret(line);
    above.take(MAX_LINES_ABOVE).take_while(leads)
}

pub(super) fn find<'a>(line: &str, above: impl Iterator<Item = &'a str>) -> Option<Range<usize>> {
    let mut above = leading(above).peekable();
    if above.peek()?.ends_with('\\') {
        return in_continued_command(line, above);
    }
    for (distance, above) in above.enumerate() {
        let above = above.trim_ascii_end();
        if let Some(name) = before_block(above) {
            return in_block(line, name);
        }
        if distance == 0 {
            let secret = match above.strip_suffix([':', '=']) {
                Some(name) => after_name(line, name),
                None if is_flag(above) => after_name(line, above),
                None => match above.strip_suffix('>').filter(|tag| !tag.contains("</")) {
                    Some(name) => after_name(line, name),
                    None => named::value_of_pair(above, line),
                },
            };
            if secret.is_some() {
                return secret;
            }
        }
        if !is_wrapped(above) {
            break;
        }
    }
    None
}

/// The password in `line`, if the lines `above` begin a command and end in a backslash.
fn in_continued_command<'a>(
    line: &str,
    above: impl Iterator<Item = &'a str>,
) -> Option<Range<usize>> {
    let mut parts: Vec<_> = above.map_while(|above| above.strip_suffix('\\')).collect();
    parts.reverse();
    let start = parts.join(" ") + " ";
    let mut secrets = Vec::new();
    commands::find(&format!("{start}{line}"), &mut secrets);
    let secret = secrets.into_iter().find(|secret| secret.start >= start.len())?;
    Some(secret.start - start.len()..secret.end - start.len())
}

/// Whether it ends as an item of a list of arguments does: `- "--password"`.
fn is_flag(line: &str) -> bool {
    line.rsplit([' ', '\t'])
        .next()
        .is_some_and(|last| last.trim_start_matches(['"', '\'']).starts_with("--"))
}

/// The text before the `: |` or `: >-` that opens a block of text in YAML.
fn before_block(line: &str) -> Option<&str> {
    let line = line.trim_end_matches(['-', '+']).strip_suffix(['|', '>'])?;
    line.trim_ascii_end().strip_suffix(':')
}

fn in_block(line: &str, above: &str) -> Option<Range<usize>> {
    let (before_name, _) = named::name_at_end(above)?;
    let (start, is_indented) = own_text(line, before_name);
    let text = line[start..].split('"').next()?.trim_ascii_end();
    let is_next_key = text.split(' ').next().is_some_and(|word| word.ends_with(':'));
    let is_secret = is_indented && !text.is_empty() && !is_next_key && !is_placeholder(text);
    // A private key keeps its first and last line.
    (is_secret && !text.starts_with("-----")).then_some(start..start + text.len())
}

fn after_name(line: &str, above: &str) -> Option<Range<usize>> {
    let (before_name, name) = named::name_at_end(above)?;
    let (start, is_indented) = own_text(line, before_name);
    let is_item = before_name.trim_end_matches(['"', '\'']).ends_with("- ") && is_flag(above);
    let start = start + if is_item && line[start..].starts_with("- ") { 2 } else { 0 };
    let secret = name.value_at(line, start)?;
    let is_alone = line[secret.end..].bytes().all(|byte| b"\"',;)]} ".contains(&byte))
        || line[secret.end..].starts_with("\",\"");
    // After a prompt, or the `if token:` of a source excerpt, comes anything.
    let is_field = is_indented && !name.is_in_sentence && !is_flag(above);
    (is_alone && (is_field || has_digit_and_letter(&line[secret.clone()]))).then_some(secret)
}

/// Where the text of `line` starts, and whether it is indented. A logger or a carrier puts the same
/// before both lines, but for the digits of its time.
fn own_text(line: &str, before_name: &str) -> (usize, bool) {
    let is_telling = |character: &char| !character.is_ascii_digit() && *character != ' ';
    let prefix = before_name.trim_end_matches([' ', '\t', '-', '"', '\'']);
    let mut own = line.char_indices().filter(|(_, character)| is_telling(character));
    let mut start = 0;
    for wanted in prefix.chars().filter(is_telling) {
        match own.next() {
            Some((at, character)) if character == wanted => start = at + character.len_utf8(),
            _ => {
                start = 0;
                break;
            }
        }
    }
    if start > 0 && prefix.ends_with(|last: char| last.is_ascii_digit()) {
        start += line[start..].bytes().take_while(u8::is_ascii_digit).count();
    }
    let text = line[start..].trim_ascii_start();
    let gap = line.len() - text.len() - start;
    (start + gap, gap > usize::from(start > 0))
}
