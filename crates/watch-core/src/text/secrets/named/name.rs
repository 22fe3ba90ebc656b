//! Which names stand for a secret.

use std::ops::Range;

/// How far back a name is read.
const MAX_NAME_BYTES: usize = 80;

const PASSWORD_WORDS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "pwd",
    "_pw",
    "secret",
    "storepass",
    "keypass",
    "requirepass",
];
/// A key is a secret after one of these; `cache_key` and `primary_key` are not.
const KEY_QUALIFIERS: &[&str] = &[
    "api",
    "secret",
    "access",
    "private",
    "signing",
    "encryption",
    "master",
    "account",
    "auth",
    "license",
    "app",
    "subscription",
    "admin",
    "service",
    "role",
    "hmac",
    "shared",
    "client",
];
const PLAIN_KEY_QUALIFIERS: &[&str] = &[
    "cache",
    "primary",
    "foreign",
    "public",
    "publishable",
    "idempotency",
    "partition",
    "routing",
    "object",
];
/// A token after one of these is a place in a list or a piece of text.
const PLAIN_TOKEN_QUALIFIERS: &[&str] = &[
    "page",
    "next",
    "continuation",
    "pagination",
    "cancellation",
    "unexpected",
    "expected",
    "eos",
    "bos",
    "pad",
    "unk",
    "sep",
    "cls",
    "mask",
    "stop",
    "first",
    "publickey",
];
/// These leave a name's meaning as it is, as in `SECRET_KEY_BASE`.
const NEUTRAL_ENDINGS: &[&str] = &["base", "value", "confirmation", "string"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum SecretKind {
    /// Chosen by a person, so it may be short, a word or a number.
    Password,
    /// Made by a machine.
    Token,
    /// A key that is a secret only if it looks like one, as in `STRIPE_KEY` or `?key=`.
    UnqualifiedKey,
    Cookie,
    Authorization,
}

#[derive(Debug)]
pub(in super::super) struct Name<'a> {
    /// The line up to it.
    pub(super) before: &'a str,
    pub(super) text: &'a str,
    pub(super) kind: SecretKind,
    /// It is one plain word after another, as in "invalid token".
    pub(in super::super) is_in_sentence: bool,
}

impl<'a> Name<'a> {
    /// The name at `span`, if it stands for a secret.
    pub(super) fn of_secret(line: &'a str, span: Range<usize>) -> Option<Self> {
        let (before, text) = (&line[..span.start], &line[span]);
        let is_one_word = text.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
        let words_before = before.strip_suffix(' ').filter(|_| is_one_word).unwrap_or_default();
        let is_in_sentence = !text.starts_with('-') && words_before.ends_with(char::is_alphabetic);
        let stem = text.trim_end_matches(|last: char| last.is_ascii_digit() || is_joiner(last));
        let stem = before_any(stem, NEUTRAL_ENDINGS).unwrap_or(stem);
        // A qualifier may be a word of its own, as in "API key".
        let is_qualified = |rest: &str, qualifiers| {
            before_any(if rest.is_empty() { words_before } else { rest }, qualifiers).is_some()
        };
        let is_in_query = before.ends_with(['?', '&']);
        let is_password = before_any(stem, PASSWORD_WORDS).is_some()
            || is_short_for_password(stem)
            || (is_in_query && stem == "pass");
        let kind = if is_password {
            SecretKind::Password
        } else if let Some(rest) = before_any(stem, &["token"]) {
            (!is_qualified(rest, PLAIN_TOKEN_QUALIFIERS)).then_some(SecretKind::Token)?
        } else if let Some(rest) = before_any(stem, &["key"]) {
            let is_variable = !rest.is_empty() && stem.ends_with("_KEY");
            if is_qualified(rest, KEY_QUALIFIERS) {
                SecretKind::Token
            } else if is_variable || (is_in_query && rest.is_empty()) {
                (!is_qualified(rest, PLAIN_KEY_QUALIFIERS)).then_some(SecretKind::UnqualifiedKey)?
            } else {
                return None;
            }
        } else if (is_in_query && stem == "code") || (before.ends_with('"') && stem == "auth") {
            // OAuth's code or an Azure function's key, and a login in Docker's configuration.
            SecretKind::UnqualifiedKey
        } else if before_any(stem, &["cookie", "cookies"]).is_some() {
            SecretKind::Cookie
        } else if before_any(stem, &["authorization"]).is_some() {
            SecretKind::Authorization
        } else if before_any(stem, &["credential", "credentials"]).is_some()
            || stem == "_auth"
            || (is_in_query && before_any(stem, &["sig", "signature", "auth"]).is_some())
        {
            SecretKind::Token
        } else {
            return None;
        };
        Some(Self { before, text, kind, is_in_sentence })
    }
}

/// The whole name of which `at` is a part, with a flag's dashes.
pub(super) fn span_around(line: &str, at: usize) -> Range<usize> {
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || is_joiner(char::from(**byte));
    let (before, after) = line.as_bytes().split_at(at);
    let back = before.iter().rev().take(MAX_NAME_BYTES).take_while(is_in_name).count();
    at - back..at + after.iter().take_while(is_in_name).count()
}

fn is_joiner(character: char) -> bool {
    matches!(character, '_' | '-' | '.')
}

/// `DB_PASS` and `--pass`, but not `bypass`, `proxy_pass` or a test's `PASS`.
fn is_short_for_password(stem: &str) -> bool {
    let Some(at) = stem.len().checked_sub("pass".len()).filter(|&at| at > 0) else { return false };
    let (rest, last) = stem.split_at(at);
    let is_own_word = rest.ends_with(is_joiner) || last == "Pass";
    is_own_word
        && last.eq_ignore_ascii_case("pass")
        && before_any(without_joiners(rest), &["proxy"]).is_none()
}

/// What comes before the ending of `text`, if that is one of `words` in either case.
fn before_any<'a>(text: &'a str, words: &[&str]) -> Option<&'a str> {
    words.iter().find_map(|word| {
        let (rest, last) = text.split_at_checked(text.len().checked_sub(word.len())?)?;
        last.eq_ignore_ascii_case(word).then(|| without_joiners(rest))
    })
}

fn without_joiners(name: &str) -> &str {
    name.trim_end_matches(is_joiner)
}
