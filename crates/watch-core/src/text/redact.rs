//! Masks secrets within a line.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::Regex;

use super::private_key::KeyBlock;
use crate::pattern::{GaveUp, Pattern};

pub(crate) const MASK: &str = "[redacted]";

/// Text that every match contains, and a pattern whose one group is the secret.
const SHAPES: &[(&[&str], &str)] = &[
    (&["AKIA", "ASIA"], r"\b((?:AKIA|ASIA)[0-9A-Z]{16})\b"),
    (
        &["ccess_key", "CCESS_KEY", "ccessKey", "ion_token", "ION_TOKEN", "ionToken"],
        r#"(?i:secret_?access_?key|session_?token)["'\\]*\s*[:=]\s*["'\\]*([\w/+=]{30,})"#,
    ),
    (&["AIza", "ya29."], r"\b(AIza[\w-]{35,}|ya29\.[\w.-]{20,})"),
    (&["ountKey=", "ccessKey"], r"(?:Account|SharedAccess)Key=([\w/+=]{30,})"),
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], r"(gh[pousr]_[A-Za-z0-9]{20,})"),
    (&["b_pat_", "r_pat_"], r"((?:github|dckr)_pat_[\w-]{20,})"),
    (&["glpat-", "glrt-", "gldt-"], r"(gl(?:pat|rt|dt)-[\w.-]{19,}[\w-])"),
    (&["xoxa", "xoxb", "xoxp", "xoxr", "xoxs", "xapp-"], r"\b((?:xox[abprs]|xapp)-[\w-]{10,})"),
    (&["sk-"], r"\b(sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20,}))"),
    (&["k_live_", "k_test_"], r"\b([sr]k_(?:live|test)_[A-Za-z0-9]{16,})"),
    (&["npm_", "hf_", "pypi-"], r"\b((?:npm|hf)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{20,})"),
    (&["eyJ"], r"\b(eyJ[\w-]{5,}\.[\w-]{2,}\.[\w-]*)"),
    (
        &["orization", "ORIZATION"],
        r#"(?i:authorization["'\\]*\s*(?:[:=,]|=>)\s*b?["'\\\[]*(?:bearer|basic|token)) +([\w.~+/=-]{4,})"#,
    ),
    // Long or with a digit, so that "Bearer authentication failed" stays readable.
    (&["earer ", "EARER "], r"\b(?i:bearer) +([\w.~+/=-]{20,}|[\w.~+/=-]{5,}\d[\w.~+/=-]*)"),
    (&["://", r":\/"], r#":\\?/\\?/[^\s:/"'?\#]*:([^\s/"]+)@"#),
    (
        &["PRIVATE KEY"],
        r"BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----((?:\\+[nr]|\s)*(?:[\w+/=]{16}|Proc-Type|Version)(?:[\w+/=\\\s:,]|-\w)*)",
    ),
];

static HINTS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let hints = SHAPES.iter().flat_map(|(hints, _)| hints.iter());
    let leftmost = aho_corasick::MatchKind::LeftmostFirst;
    AhoCorasick::builder().match_kind(leftmost).build(hints).expect("the hints are valid")
});

static SECRETS: LazyLock<Regex> = LazyLock::new(|| {
    let shapes: Vec<_> = SHAPES.iter().map(|(_, shape)| *shape).collect();
    // `\w` and `\b` are ASCII, which keeps the automaton small; negated classes match any text.
    let ascii = shapes.join("|").replace(r"\b", r"(?-u:\b)").replace(r"\w", "[0-9A-Za-z_]");
    Regex::new(&ascii.replace(r"\d", "[0-9]")).expect("the shapes are valid")
});

/// What is masked before a line is stored or sent. The default masks well-known secret shapes.
#[derive(Debug, Clone)]
pub struct Redactor {
    built_in: bool,
    extra: Vec<Pattern>,
}

impl Default for Redactor {
    fn default() -> Self {
        Self::with(Vec::new())
    }
}

impl Redactor {
    /// Masks the built-in shapes and whatever `extra` matches.
    pub fn with(extra: Vec<Pattern>) -> Self {
        Self { built_in: true, extra }
    }

    /// Masks nothing.
    pub fn off() -> Self {
        Self { built_in: false, extra: Vec::new() }
    }

    pub(crate) fn is_on(&self) -> bool {
        self.built_in
    }

    /// As [`mask`](Self::mask) for each line of `text`, and masks private key blocks too.
    #[doc(hidden)]
    pub fn mask_lines(&self, text: &str) -> String {
        let without_keys = self.built_in.then(|| KeyBlock::default().mask(text)).flatten();
        let lines = without_keys.as_deref().unwrap_or(text).lines();
        lines.map(|line| self.mask(line)).collect::<Vec<_>>().join("\n")
    }

    /// `line` with `[redacted]` in place of each secret.
    pub fn mask<'a>(&self, line: &'a str) -> Cow<'a, str> {
        let mut secrets: Vec<Range<usize>> = Vec::new();
        if self.built_in && HINTS.is_match(line) {
            let found = SECRETS.captures_iter(line);
            secrets.extend(
                found.filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.range())),
            );
        }
        for pattern in &self.extra {
            match pattern.spans(line) {
                Ok(spans) => secrets.extend(spans),
                Err(GaveUp) => return MASK.into(),
            }
        }
        if secrets.is_empty() {
            return line.into();
        }
        secrets.sort_by_key(|secret| secret.start);
        let (mut masked, mut done) = (String::new(), 0);
        for secret in secrets {
            if secret.start >= done {
                masked.extend([&line[done..secret.start], MASK]);
            }
            done = done.max(secret.end);
        }
        (masked + &line[done..]).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_each_shape() {
        let (upper, mixed) = ("A1".repeat(8), "aB3".repeat(14));
        for (before, secret, after) in [
            ("key=", format!("AKIA{upper}"), " ok"),
            ("aws_secret_access_key = ", mixed.clone(), ""),
            ("{\"SessionToken\": \"", mixed.clone(), "\"}"),
            ("密钥", format!("AIza{mixed}"), "&x=1"),
            ("AccountKey=", mixed.clone(), ";Suffix"),
            ("GITHUB_TOKEN_", format!("ghp_{mixed}"), "."),
            ("", format!("github_pat_{mixed}"), ""),
            ("", format!("glpat-{mixed}"), "."),
            ("", format!("xoxb-{mixed}"), ""),
            ("", format!("sk-ant-api03-{mixed}"), ""),
            ("", format!("sk_live_{mixed}"), ""),
            ("", format!("npm_{mixed}"), ""),
            ("jwt ", format!("eyJ{mixed}.eyJ{mixed}.{mixed}"), ","),
            ("authorization: bearer ", "opaque".into(), ""),
            ("\"Authorization\": \"Basic ", "dXNlcjpwdw==".into(), "\""),
            ("sent Bearer ", "abcdef123".into(), " twice"),
            ("postgres://app:", "p@ss:w0rd".into(), "@db/shop"),
            (r"https:\/\/u:", "hunter2".into(), r"@host\/x"),
            ("[('Authorization', 'Basic ", "dXNlcjpwdw==".into(), "')]"),
            ("redis://:", "hunter2".into(), "@cache:6379"),
            (
                "\"-----BEGIN PRIVATE KEY-----",
                format!("\\n{mixed}\\n"),
                "-----END PRIVATE KEY-----",
            ),
        ] {
            let line = format!("{before}{secret}{after}");
            assert_eq!(Redactor::default().mask(&line), format!("{before}{MASK}{after}"));
            assert_eq!(Redactor::off().mask(&line), line);
        }
    }

    #[test]
    fn leaves_ordinary_text_alone() {
        for line in [
            "commit 3f786850e387550fdab836ed7e6dc881de23001b",
            "request 123e4567-e89b-12d3-a456-426614174000",
            "Bearer authentication failed",
            "GET http://localhost:8080/users/a@b.example",
            "task-runner-with-a-very-long-name sk-learn-is-a-library-name",
            "expected -----BEGIN RSA PRIVATE KEY----- at the start",
        ] {
            assert_eq!(Redactor::default().mask(line), line);
        }
    }

    #[test]
    fn extra_patterns_may_overlap_and_look_around() {
        let patterns = [r"(?<=pin=)\d+", "34 a"].map(|source| Pattern::new(source, false).unwrap());
        let masked = Redactor::with(patterns.to_vec()).mask("pin=1234 and pin=9");
        assert_eq!(masked, "pin=[redacted]nd pin=[redacted]");
    }
}
