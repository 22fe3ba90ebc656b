//! Secrets that a few fixed words introduce.

use std::ops::Range;

use regex::regex;

use super::Spans;
use super::looks::{follows_word, is_placeholder, is_word, run_length};
use super::named::quoted_at;

#[derive(Debug, Clone, Copy)]
pub(super) enum Phrase {
    Bearer,
    /// SQL's `IDENTIFIED BY`. A database logs the statement that failed.
    Identified,
    /// A whole private key on one line.
    PrivateKey,
}

pub(super) const HINTS: [(&str, Phrase); 3] = [
    ("bearer ", Phrase::Bearer),
    ("identified ", Phrase::Identified),
    ("private key", Phrase::PrivateKey),
];

impl Phrase {
    /// Adds the secret after the words at `hint`, and returns how far it has read.
    pub(super) fn find(self, line: &str, hint: Range<usize>, secrets: &mut Spans) -> usize {
        let secret = match self {
            _ if follows_word(line, hint.start) => None,
            Self::Bearer => bearer_token(line, hint.end),
            Self::Identified => sql_password(line, hint.end),
            Self::PrivateKey => key_body(line, hint.end),
        };
        let end = secret.as_ref().map_or(hint.end, |secret| secret.end);
        secrets.extend(secret);
        end
    }
}

/// Long or with a digit, so that "Bearer authentication failed" stays readable.
fn bearer_token(line: &str, at: usize) -> Option<Range<usize>> {
    let rest = line[at..].trim_start_matches(' ');
    let token = &rest[..run_length(rest, b"_.~+/=-")];
    let has_digit = token.contains(|it: char| it.is_ascii_digit());
    let start = line.len() - rest.len();
    (token.len() >= if has_digit { 6 } else { 20 }).then_some(start..start + token.len())
}

fn sql_password(line: &str, at: usize) -> Option<Range<usize>> {
    let start = at + regex!(r"(?i-u)^(?:with [\w']+ )?by (?:password )?").find(&line[at..])?.end();
    let secret = quoted_at(line, start).or_else(|| {
        // Oracle needs no quotes, and nor does "identified by its name".
        let word = &line[start..][..run_length(&line[start..], b"_#$!")];
        let ends_statement = line[start + word.len()..].starts_with(';');
        let is_statement = line[at..].starts_with("BY") || ends_statement || names_user(line, at);
        (is_statement && (ends_statement || !is_word(word))).then_some(start..start + word.len())
    })?;
    Some(secret).filter(|secret| !secret.is_empty() && !is_placeholder(&line[secret.clone()]))
}

/// Whether the text before `at` ends as `alter user shop identified ` does.
fn names_user(line: &str, at: usize) -> bool {
    let mut words = line[..at].rsplit(' ').skip(3).map(str::to_ascii_lowercase);
    words.next().is_some_and(|word| word == "user")
        && words.next().is_some_and(|word| word.ends_with("create") || word.ends_with("alter"))
}

fn key_body(line: &str, at: usize) -> Option<Range<usize>> {
    let rest = &line[at..];
    let body = rest.strip_prefix(" BLOCK").unwrap_or(rest).strip_prefix("-----")?;
    let key =
        regex!(r"(?-u)^(?:\\+[nr]|\s)*(?:[\w+/=]{16}|Proc-Type|Version)(?:[\w+/=\\\s:,]|-\w)*");
    let start = line.len() - body.len();
    let is_opening = line[..at].trim_end_matches(|it: char| it == ' ' || it.is_ascii_uppercase());
    let length = key.find(body).filter(|_| line[is_opening.len()..].contains("BEGIN"))?.end();
    Some(start..start + length)
}
