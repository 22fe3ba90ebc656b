//! Where a named value ends, and whether it is the secret or only speaks of one.

use std::ops::Range;

use super::super::looks::{is_any, is_number, is_placeholder, is_word};
use super::code::is_code;
use super::name::{Name, SecretKind};

/// How a value is tied to its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Link {
    /// Syntax that prose does not have, such as `name=value` or `"name": value`.
    Assignment,
    /// `name: value`, `name = value` or `--name value`, which may be a sentence or source code.
    Loose,
    /// `<name>value</name>`.
    Element,
}

/// A machine's secret is at least this long. A number or a word is one only from twice that.
const MIN_TOKEN_BYTES: usize = 6;

/// Schemes of an `Authorization` header whose credentials are one word.
const WORD_SCHEMES: &[&str] =
    &["bearer", "basic", "token", "negotiate", "ntlm", "apikey", "api-key", "bot", "dpop"];
/// What stands where a secret is absent, wrong or hidden.
const STATE_WORDS: &[&str] = &[
    "true",
    "false",
    "yes",
    "no",
    "null",
    "nil",
    "none",
    "undefined",
    "unset",
    "set",
    "empty",
    "missing",
    "required",
    "invalid",
    "incorrect",
    "expired",
    "revoked",
    "denied",
    "failed",
    "error",
    "timeout",
    "mismatch",
    "unauthorized",
    "forbidden",
    "unknown",
    "eof",
    "ok",
    "redacted",
    "hidden",
    "str",
    "string",
    "await",
    "new",
    "include",
    "omit",
    "same-origin",
];
/// How a validator's message about a field begins.
const COMPLAINTS: &[&str] = &["is ", "must ", "can't ", "cannot ", "should ", "This field "];
const FILE_ENDINGS: &[&str] = &[".json", ".pem", ".key", ".p12", ".txt", ".yaml", ".yml"];
const MIN_UNQUALIFIED_KEY_BYTES: usize = 16;
const COOKIE_ATTRIBUTES: &[&str] = &["path", "domain", "expires", "max-age", "samesite"];

/// Adds the secret parts of the value at `start`, and returns how far it has been read.
pub(super) fn find(
    line: &str,
    start: usize,
    name: &Name,
    link: Link,
    secrets: &mut Vec<Range<usize>>,
) -> usize {
    if link == Link::Element {
        let end = line[start..].find('<').map_or(start, |length| start + length);
        if line[end..].starts_with("</") && !is_no_secret(&line[start..end], name) {
            secrets.push(start..end);
        }
        return end;
    }
    if name.kind == SecretKind::Cookie && line[start..].starts_with('{') {
        return find_in_cookie_jar(line, start, secrets);
    }
    let quoted = quoted_at(line, start).or_else(|| go_header_at(line, start));
    let quoted = quoted.or_else(|| odbc_value_at(line, start, name));
    let (start, limit) = quoted.as_ref().map_or((start, line.len()), |span| (span.start, span.end));
    let text = &line[..limit];
    if let Some(credentials) = credentials_at(text, start, name) {
        let end = credentials.end;
        secrets.push(credentials);
        return end;
    }
    if name.kind == SecretKind::Authorization && is_scheme_with_placeholder(&text[start..]) {
        return start;
    }
    if name.kind == SecretKind::Cookie
        && let Some(end) = find_cookies(text, start, secrets)
    {
        return end;
    }
    // What follows may hold names of its own, as in a URL's query or a nested object.
    if is_reference(&text[start..], quoted.is_some()) {
        return start;
    }
    let end = if quoted.is_some() { limit } else { start + value_length(&text[start..], name) };
    let (value, after) = (&line[start..end], &line[end..]);
    let is_spoken_of = match (&quoted, link) {
        (Some(_), _) => COMPLAINTS.iter().any(|opening| value.starts_with(opening)),
        (None, Link::Loose) => is_code(value, after, name, link) || is_prose(value, after, name),
        (None, _) => is_code(value, after, name, link),
    };
    if is_spoken_of || is_no_secret(value, name) {
        // The word may be the next name, as in "bad token: password=…".
        let has_name = value.len() < 256 && (value.contains('=') || value.ends_with(':'));
        return if has_name || value.len() < 64 { start } else { end };
    }
    secrets.push(start..end);
    end
}

/// The inside of the string that starts at `start`, perhaps within a list or a wrapper. In JSON
/// that is escaped within JSON, it ends at a quote with as many backslashes as the first.
pub(in super::super) fn quoted_at(line: &str, start: usize) -> Option<Range<usize>> {
    let text = &line[start..];
    let unwrapped = ["[", "b", "N", "Some("].iter().find_map(|opening| text.strip_prefix(opening));
    let text = unwrapped.unwrap_or(text);
    let from_quote = text.trim_start_matches('\\');
    let backslashes = text.len() - from_quote.len();
    let quote = from_quote.bytes().next().filter(|first| b"\"'`".contains(first))?;
    let start = line.len() - from_quote.len() + 1;
    let inside = &line.as_bytes()[start..];
    for at in memchr::memchr_iter(quote, inside) {
        let run = inside[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
        if run % (2 * backslashes + 2) <= backslashes {
            return Some(start..start + at - run.min(backslashes));
        }
    }
    Some(start..line.len())
}

/// The inside of the brackets in Go's `map[X-Api-Key:[…]]`.
fn go_header_at(line: &str, start: usize) -> Option<Range<usize>> {
    let inside = line[start..].strip_prefix('[').filter(|_| line[..start].ends_with(':'))?;
    let length = inside.bytes().take(4096).position(|byte| matches!(byte, b']' | b'[' | b'{'))?;
    let is_list = inside[length..].starts_with(']') && !is_placeholder(&line[start..]);
    is_list.then_some(start + 1..start + 1 + length)
}

/// The inside of the braces in ODBC's `;Pwd={…}`.
fn odbc_value_at(line: &str, start: usize, name: &Name) -> Option<Range<usize>> {
    let inside = line[start..].strip_prefix('{').filter(|_| name.before.ends_with(';'))?;
    let length = inside.bytes().take(256).position(|byte| byte == b'}')?;
    (!is_placeholder(&line[start..])).then_some(start + 1..start + 1 + length)
}

/// The length of a value without quotes. No machine's token holds a separator.
fn value_length(text: &str, name: &Name) -> usize {
    let word = &text[..word_length(text)];
    match name.kind {
        SecretKind::Password => word.len(),
        _ => word.bytes().position(|byte| matches!(byte, b'&' | b',' | b';')).unwrap_or(word.len()),
    }
}

/// The length of a word. A password may hold punctuation, so `&`, `,` and `;`
/// end it only before another field.
fn word_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let ends_here = |at: usize| match bytes[at] {
        b' ' | b'\t' | b'\'' | b'`' => true,
        b'"' => {
            !bytes.get(at + 1).is_some_and(u8::is_ascii_alphanumeric)
                || text[..at].ends_with(['(', '['])
        }
        b'\\' => matches!(bytes.get(at + 1), Some(b'"' | b'\'' | b'\\' | b'n' | b'r')),
        b'&' | b',' | b';' => field_name_length(&text[at + 1..]).is_some(),
        _ => false,
    };
    let length = (0..bytes.len()).find(|&at| ends_here(at)).unwrap_or(bytes.len());
    text[..length].trim_end_matches([',', ';', ')', ']', '}', '>']).len()
}

/// The length of the name in a `name=` at the start of `text`.
fn field_name_length(text: &str) -> Option<usize> {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.[]%".contains(byte);
    let length = text.bytes().take_while(is_in_name).count();
    (length > 0 && text.as_bytes().get(length) == Some(&b'=')).then_some(length)
}

/// What follows a scheme such as `Bearer`, or the list of parameters after one such as `Digest`.
fn credentials_at(text: &str, start: usize, name: &Name) -> Option<Range<usize>> {
    let rest = &text[start..];
    let length = rest.bytes().take(24).position(|byte| byte == b' ')?;
    let (scheme, credentials) = (&rest[..length], rest[length..].trim_start_matches(' '));
    let start = text.len() - credentials.len();
    let is_header = name.kind == SecretKind::Authorization;
    let is_scheme = scheme.starts_with(|first: char| first.is_ascii_alphabetic())
        && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let is_known = is_any(scheme, WORD_SCHEMES);
    if !is_scheme || !(is_known || is_header) || is_reference(credentials, false) {
        return None;
    }
    if !is_known && field_name_length(credentials).is_some() && !has_digit_and_lowercase(scheme) {
        return Some(start..parameters_end(text, start));
    }
    let word = &credentials[..word_length(credentials)];
    let is_secret = if is_known && is_header {
        word.len() >= 4 && !is_any(word, STATE_WORDS)
    } else {
        word.len() >= 2 * MIN_TOKEN_BYTES && !is_word(word) && !has_digit_and_lowercase(scheme)
    };
    is_secret.then_some(start..start + word.len())
}

fn is_scheme_with_placeholder(text: &str) -> bool {
    let Some(length) = text.bytes().take(24).position(|byte| byte == b' ') else { return false };
    !has_digit_and_lowercase(&text[..length]) && is_placeholder(&text[length + 1..])
}

fn has_digit_and_lowercase(word: &str) -> bool {
    word.contains(|it: char| it.is_ascii_digit()) && word.contains(|it: char| it.is_lowercase())
}

/// The end of a list such as `username="u", nc=1`.
fn parameters_end(text: &str, start: usize) -> usize {
    let (mut at, mut end) = (start, start);
    while let Some(name_length) = field_name_length(&text[at..]) {
        let value = at + name_length + 1;
        end = match quoted_at(text, value) {
            Some(inside) => {
                let from_quote = text[inside.end..].trim_start_matches('\\');
                text.len() - from_quote.len().saturating_sub(1)
            }
            None => value + word_length(&text[value..]),
        };
        let Some(next) = text[end..].strip_prefix(',') else { break };
        at = text.len() - next.trim_start_matches(' ').len();
    }
    end
}

/// Adds each value of `a=1; b=2`. Any of them may be the session. `None` if it is no such list.
fn find_cookies(text: &str, start: usize, secrets: &mut Vec<Range<usize>>) -> Option<usize> {
    let (mut at, mut end) = (start, None);
    while let Some(name_length) = field_name_length(&text[at..]) {
        let value = at + name_length + 1;
        let rest = &text[value..];
        // A lone value in base64 ends in `=` too.
        if end.is_none() && (rest.is_empty() || rest.starts_with(['=', ' '])) {
            return None;
        }
        let span = quoted_at(text, value).unwrap_or(value..value + word_length(rest));
        let after = text[span.end..].trim_start_matches(['\\', '"']);
        end = Some(span.end);
        if !span.is_empty()
            && !is_any(&text[at..at + name_length], COOKIE_ATTRIBUTES)
            && !is_placeholder(&text[span.clone()])
        {
            secrets.push(span);
        }
        let Some(next) = after.strip_prefix(';') else { break };
        at = text.len() - next.trim_start_matches(' ').len();
    }
    end
}

/// Adds each string value of `{'a': '1', 'b': '2'}`, and returns how far it has read.
fn find_in_cookie_jar(line: &str, start: usize, secrets: &mut Vec<Range<usize>>) -> usize {
    let after = |inside: &Range<usize>, separator: char| {
        let rest =
            line[inside.end..].trim_start_matches(['\\', '"', '\'']).strip_prefix(separator)?;
        Some(line.len() - rest.trim_start_matches(' ').len())
    };
    let mut at = start + 1;
    while let Some(value) = quoted_at(line, at).and_then(|key| quoted_at(line, after(&key, ':')?)) {
        at = after(&value, ',').unwrap_or(value.end);
        if !value.is_empty() {
            secrets.push(value);
        }
    }
    at
}

/// Whether `text` starts with a path, a URL, a variable or a structure.
pub(in super::super) fn is_reference(text: &str, is_quoted: bool) -> bool {
    let is_folder = |text: &str| {
        let name = text.bytes().skip(1).take_while(u8::is_ascii_lowercase).count() + 1;
        let is_ended = text.as_bytes().get(name).is_none_or(|next| b"/ ".contains(next));
        name > 2 && text.as_bytes()[0].is_ascii_alphabetic() && is_ended
    };
    let is_path = text
        .strip_prefix('/')
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(' ') || is_folder(rest))
        || ["./", "../", "~/", "http://", "https://", "arn:", "C:\\"]
            .iter()
            .any(|start| text.starts_with(start));
    is_path || is_placeholder(text) || (!is_quoted && text.starts_with(['{', '[', '(', '<']))
}

/// Whether it is absent, a state, a count or a file.
pub(super) fn is_no_secret(value: &str, name: &Name) -> bool {
    let word = value.trim_end_matches(['.', ':', '!']);
    if word.is_empty() || is_any(word, STATE_WORDS) {
        return true;
    }
    let is_count = word.len() < 2 * MIN_TOKEN_BYTES && is_number(word);
    let is_file = FILE_ENDINGS.iter().any(|ending| word.ends_with(ending));
    match name.kind {
        SecretKind::Password => false,
        SecretKind::UnqualifiedKey => {
            is_file
                || word.len() < MIN_UNQUALIFIED_KEY_BYTES
                || word.contains([':', ' '])
                || !word.contains(|it: char| it.is_ascii_digit())
        }
        _ => is_file || is_count || word.len() < MIN_TOKEN_BYTES,
    }
}

/// Whether the sentence goes on after the name, as in "invalid token: signature has expired".
fn is_prose(value: &str, after: &str, name: &Name) -> bool {
    // A chain of causes, an exception's name, or the next field.
    let is_field = field_name_length(value).is_some_and(|length| {
        is_word(&value[..length]) && !value.ends_with('=') && name.is_in_sentence
    });
    if is_field || [":", "Error", "Exception"].iter().any(|ending| value.ends_with(ending)) {
        return true;
    }
    let word = value.trim_end_matches(['.', '!', '?']);
    let goes_on = after.trim_start_matches(',').strip_prefix(' ').is_some_and(|next| {
        !next.is_empty() && !next.starts_with('-') && field_name_length(next).is_none()
    });
    if is_number(word) {
        // A status such as `401 Unauthorized`, a line number, or a measure such as `0.25 ms`.
        return word.len() <= 3 || (word.contains('.') && goes_on);
    }
    if name.text.starts_with('-') {
        return is_any(word, &["is", "must", "requires", "needs", "flag", "option", "or", "and"]);
    }
    let is_code_word = word.len() < 32
        && word.contains('_')
        && word.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    let may_end_sentence = name.is_in_sentence && name.kind != SecretKind::Password;
    (is_word(word) && (goes_on || may_end_sentence || after.starts_with('\'')))
        || (is_code_word && may_end_sentence)
}
