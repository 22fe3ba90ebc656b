//! Masks secrets within a line.

use std::borrow::Cow;

use crate::pattern::{GaveUp, Pattern};
use crate::text::private_key::KeyBlock;
use crate::text::secrets::below_name::{self, LinesAbove};
use crate::text::secrets::known::KnownSecrets;
use crate::text::secrets::lookout::PlainLine;
use crate::text::secrets::{self, MASK};

/// What is masked before a line is stored or sent. The default masks secrets that have a
/// well-known shape, follow a name such as `password`, or are [known](KnownSecrets).
#[derive(Debug, Clone)]
pub struct Redactor {
    built_in: bool,
    extra: Vec<Pattern>,
    known: Vec<KnownSecrets>,
}

impl Default for Redactor {
    fn default() -> Self {
        Self::with(Vec::new())
    }
}

impl Redactor {
    /// Masks what the default does, and whatever `extra` matches.
    pub fn with(extra: Vec<Pattern>) -> Self {
        Self { built_in: true, extra, known: Vec::new() }
    }

    /// Masks nothing.
    pub fn off() -> Self {
        Self { built_in: false, extra: Vec::new(), known: Vec::new() }
    }

    /// Keeps `secrets` known for as long as it lives.
    pub fn keep(&mut self, secrets: KnownSecrets) {
        self.known.push(secrets);
    }

    pub(crate) fn is_on(&self) -> bool {
        self.built_in
    }

    /// As [`mask`](Self::mask) for each line of `text`, and masks what only several lines show
    /// too: a private key, and a value below its name.
    pub fn mask_lines(&self, text: &str) -> String {
        let without_keys = self.built_in.then(|| KeyBlock::default().mask(text)).flatten();
        let text = without_keys.as_deref().unwrap_or(text);
        let text = self.mask_below_names(text, &LinesAbove::default());
        text.lines().map(|line| self.mask(line)).collect::<Vec<_>>().join("\n")
    }

    /// `text` with the same lines, but without the values whose name is on a line above them.
    pub(crate) fn mask_below_names<'a>(&self, text: &'a str, above: &LinesAbove) -> Cow<'a, str> {
        if self.built_in { below_name::mask_lines(text, above) } else { text.into() }
    }

    /// As [`mask_below_names`](Self::mask_below_names) for one line. Those `above` come nearest first.
    pub(crate) fn mask_below_name<'a, 'b>(
        &self,
        line: &'a str,
        above: impl Iterator<Item = &'b str>,
    ) -> Cow<'a, str> {
        if self.built_in { below_name::mask(line, above) } else { line.into() }
    }

    /// `line` with `[redacted]` in place of each secret.
    pub fn mask<'a>(&self, line: &'a str) -> Cow<'a, str> {
        self.mask_unless(line, &PlainLine::default())
    }

    /// As [`mask`](Self::mask), but only by the extra patterns if `line` lies within `plain`.
    pub(crate) fn mask_unless<'a>(&self, line: &'a str, plain: &PlainLine) -> Cow<'a, str> {
        let may_have_secret = self.built_in && !plain.holds(line);
        let mut found = if may_have_secret { secrets::find(line) } else { Vec::new() };
        for pattern in &self.extra {
            match pattern.spans(line) {
                Ok(spans) => found.extend(spans),
                Err(GaveUp) => return MASK.into(),
            }
        }
        secrets::mask(line, found)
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
            ("", format!("ghs_123456_eyJ{mixed}.eyJ{mixed}.a-b_{mixed}"), ","),
            ("", format!("AQ.Ab8{mixed}"), ""),
            ("", format!("dckr_oat_{mixed}"), ""),
            ("", format!("glcbt-{mixed}"), ""),
            ("", format!("whsec_{mixed}"), ""),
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
