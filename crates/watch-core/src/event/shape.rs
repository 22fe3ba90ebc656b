//! What a line looks like, taken by itself and without its envelope.

use std::cell::OnceCell;

pub(crate) use super::formats::Role;
use super::formats::{self, REVERSED_TRACE};
use super::header::{begins_record, begins_with_level};
use crate::text::digits::digits;

/// How many columns a tab indents.
const TAB_COLUMNS: usize = 8;
/// Cargo and its imitators align a verb so that it ends in this column.
const VERB_COLUMN: usize = 12;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Shape<'a> {
    pub(crate) role: Role,
    pub(crate) indent: usize,
    /// The line without the white space round it.
    pub(crate) text: &'a str,
}

impl<'a> Shape<'a> {
    pub(crate) fn of(line: &'a str) -> Self {
        Self::remembering(line, &OnceCell::new())
    }

    /// As [`of`](Self::of), with the line's role worked out only once.
    pub(super) fn remembering(line: &'a str, known_role: &OnceCell<Role>) -> Self {
        let margin = &line.as_bytes()[..line.len() - line.trim_ascii_start().len()];
        let indent = margin.iter().map(|&byte| if byte == b'\t' { TAB_COLUMNS } else { 1 }).sum();
        let text = line.trim_ascii();
        Self { role: *known_role.get_or_init(|| role(text, indent)), indent, text }
    }

    /// Whether it opens a trace that names its exception last, as Python's does.
    pub(super) fn opens_reversed_trace(&self) -> bool {
        let title = self.text.strip_suffix(':').and_then(|text| text.strip_suffix(REVERSED_TRACE));
        title.is_some_and(|title| title.ends_with("Traceback ")) && self.role != Role::Excerpt
    }
}

fn role(text: &str, indent: usize) -> Role {
    let Some(first) = text.chars().next() else { return Role::Blank };
    let role = match first {
        '0'..='9' => after_digit(text, indent),
        _ if first.is_alphabetic() => {
            formats::role_by_opening(text).or_else(|| after_letter(text, indent))
        }
        _ if is_banner(text, first) => Some(Role::Banner),
        _ => formats::role_by_opening(text).or_else(|| after_symbol(text, first, indent)),
    };
    if let Some(role) = role {
        return role;
    }
    let is_record = if indent == 0 { begins_record(text) } else { begins_with_level(text) };
    if is_record {
        return Role::Record;
    }
    if text.ends_with(':') && formats::ends_like_opener(text) {
        return Role::Opener;
    }
    if let Some(after) = after_location(text) {
        return after_location_role(after, indent);
    }
    let is_frame = is_call(text) || (indent > 0 && (text.contains("+0x") || is_bare_frame(text)));
    if is_frame { Role::Frame } else { Role::Text }
}

/// `Cart.total (cart.js:5:10)`, as a test report lists a stack without its `at`.
fn is_bare_frame(text: &str) -> bool {
    let Some((_, place)) = text.strip_suffix(')').and_then(|text| text.rsplit_once(" (")) else {
        return false;
    };
    let is_number = |part: &str| part.parse::<u32>().is_ok();
    let parts: Vec<_> = place.rsplitn(3, ':').collect();
    matches!(parts[..], [column, line, file] if is_number(column) && is_number(line) && !is_number(file))
}

fn after_digit(text: &str, indent: usize) -> Option<Role> {
    let rest = &text[digits(text)..];
    let gutter = rest.trim_ascii_start();
    match rest.as_bytes() {
        [b':', b' ', ..] if indent > 0 => Some(Role::Frame),
        [b')', b' ', ..] => Some(Role::Item),
        [b' ', b'+' | b'-' | b'~', b' ', ..] if text.len() - rest.len() < 5 => Some(Role::Excerpt),
        // A process manager's `0|api` has no space after the bar.
        _ if gutter == "|" || gutter.starts_with("| ") || gutter.starts_with('│') => {
            Some(Role::Excerpt)
        }
        _ => None,
    }
}

fn after_letter(text: &str, indent: usize) -> Option<Role> {
    let length = text.bytes().position(|byte| matches!(byte, b' ' | b':' | b'\t'));
    let (word, rest) = text.split_at(length.unwrap_or(text.len()));
    let then = |next: &str| rest.starts_with(next);
    Some(match word {
        "at" | "by" if indent > 0 || then(" 0x") || text.ends_with(')') => Role::Frame,
        "from" if indent > 0 && after_location(rest.trim_ascii_start()).is_some() => Role::Frame,
        "Next" if names_exception(rest.trim_ascii_start()) => Role::Cause,
        "E" if rest.is_empty() => Role::Excerpt,
        _ if then(":") && formats::is_note_label(word) => Role::Note,
        _ if names_exception(text) => Role::Exception,
        _ if indent > 0 && indent + word.len() == VERB_COLUMN && is_verb(word, rest) => {
            Role::Progress
        }
        _ if formats::ends_like_pass(text) => Role::Progress,
        _ => return None,
    })
}

fn after_symbol(text: &str, first: char, indent: usize) -> Option<Role> {
    let rest = &text[first.len_utf8()..];
    Some(match first {
        '|' | '\u{2500}'..='\u{257f}' => Role::Excerpt,
        '^' | '~' if is_underline(text) => Role::Excerpt,
        '}' | ']' | ')' if rest.len() <= 2 => Role::Closer,
        '#' if digits(rest) > 0 => Role::Frame,
        '>' | '❱' | '❯' | '#' => match role_after_marker(rest.trim_ascii_start()) {
            Some(role) => role,
            None if text.starts_with(">  ") => Role::Excerpt,
            None => return None,
        },
        '-' | '+' | '?' if indent == 0 && digits(rest.trim_ascii_start()) > 8 => Role::Record,
        '-' | '+' | '?' if rest.starts_with(' ') => Role::Item,
        _ => return None,
    })
}

/// A marker points at one line of an excerpt, or at one frame.
fn role_after_marker(text: &str) -> Option<Role> {
    if text.starts_with("File \"") || after_location(text.rsplit(' ').next()?) == Some("") {
        return Some(Role::Frame);
    }
    if after_location(text).is_some() {
        return Some(Role::Frame);
    }
    after_digit(text, 0).filter(|&role| role == Role::Excerpt && digits(text) > 0)
}

/// The role of a line that begins with a location, by what comes `after` that.
fn after_location_role(after: &str, indent: usize) -> Role {
    let message = after.trim_start_matches([':', ' ', '-']);
    if ["error", "warning", "fatal error"].iter().any(|level| message.starts_with(level)) {
        Role::Diagnostic
    } else if message.starts_with("note") {
        Role::Note
    } else if after.starts_with(":in ") && after.contains("': ") {
        // Ruby prints an exception, and each of its causes, after its innermost frame.
        Role::Cause
    } else if indent > 0 || message.starts_with("in ") {
        Role::Frame
    } else {
        Role::Location
    }
}

/// What follows `src/a.rs:3:5`, `a.ts(3,14)` or `A.java:[3,5]` at the start of `text`.
pub(super) fn after_location(text: &str) -> Option<&str> {
    let mut has_extension = false;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b' ' | b'=' | b'"' => return None,
            b'.' => has_extension = text[at + 1..].starts_with(char::is_alphabetic),
            b':' | b'(' if has_extension && digits(text[at + 1..].trim_start_matches('[')) > 0 => {
                let is_position =
                    |letter: char| letter.is_ascii_digit() || ":,()[]".contains(letter);
                let after = text[at..].trim_start_matches(is_position);
                let colon = usize::from(text[..text.len() - after.len()].ends_with(':'));
                let after = &text[text.len() - after.len() - colon..];
                // Neither a URL's port nor a call's first argument is a line number.
                let is_ended = after.is_empty() || after.starts_with([':', ' ']);
                return (is_ended && !text.starts_with("http")).then_some(after);
            }
            _ => {}
        }
    }
    None
}

/// `main.(*Cart).total(0x1)`, as Go prints a frame.
fn is_call(text: &str) -> bool {
    text.ends_with(')')
        && text
            .rsplit_once('(')
            .is_some_and(|(name, _)| name == "panic" || (name.contains('.') && !name.contains(' ')))
}

/// `TypeError: …`, `java.io.IOException`, `Error [ERR_X]: …`, `ActiveRecord::StatementError (…)`.
pub(super) fn names_exception(text: &str) -> bool {
    exception_type(text).is_some()
}

pub(super) fn exception_type(text: &str) -> Option<&str> {
    let is_name = |byte: &u8| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'$' | b':' | b'\\')
    };
    let name = text[..text.bytes().take_while(is_name).count()].trim_end_matches(':');
    let rest = &text[name.len()..];
    let is_type = ["Error", "Exception", "Throwable"].iter().any(|ending| name.ends_with(ending));
    let is_ended = rest.is_empty() || [":", " [", " ("].iter().any(|next| rest.starts_with(next));
    (is_type && is_ended).then_some(name)
}

/// The name in `shop.OutOfStock: …`, which is an exception only where one is due.
pub(super) fn possible_exception_type(text: &str) -> Option<&str> {
    let name = text.split_once(": ").map_or(text, |(name, _)| name).trim_end_matches(':');
    let is_name = name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|letter| letter.is_alphanumeric() || "_.<>".contains(letter));
    is_name.then_some(name)
}

fn is_verb(word: &str, rest: &str) -> bool {
    word.starts_with(char::is_uppercase)
        && (word.ends_with("ing") || word.ends_with("ed"))
        && !matches!(word, "Expected" | "Received" | "Failed" | "Missing")
        && rest.starts_with(' ')
}

pub(super) fn is_underline(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| b"^~ ".contains(&byte))
}

/// It begins with three of a ruling character, and ends with one.
fn is_banner(text: &str, first: char) -> bool {
    "=-_*#!⎯━".contains(first)
        && text.ends_with(first)
        && text.chars().filter(|&letter| letter != ' ').take(3).eq([first; 3])
}
