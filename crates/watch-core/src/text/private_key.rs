//! Masks the body of a private key block, whose first line the filter may never hear.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::regex;

use super::secrets::MASK;

/// A key is over after this many lines without key material, such as headers or other output.
const PATIENCE: u16 = 12;

static KEY_WORDS: LazyLock<Finder> = LazyLock::new(|| Finder::new("PRIVATE KEY"));

#[derive(Debug, Clone, Default)]
pub(crate) struct KeyBlock {
    lines_left: u16,
    /// The line before was a full line of the body, so a short one may be its last.
    in_body: bool,
    /// The stream was joined midway, so its first line may lie within a key.
    unsure: bool,
}

impl KeyBlock {
    pub(crate) fn new(is_midway: bool) -> Self {
        Self { unsure: is_midway, ..Self::default() }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.lines_left > 0 || self.unsure
    }

    /// `text` with the same lines but no key material, or `None` if it holds none.
    pub(crate) fn mask(&mut self, text: &str) -> Option<String> {
        if std::mem::take(&mut self.unsure) && text.lines().next().is_some_and(is_full_body_line) {
            self.lines_left = PATIENCE;
        }
        if !self.is_open() {
            KEY_WORDS.find(text.as_bytes())?;
        }
        let mut masked = String::with_capacity(text.len());
        for whole in text.split_inclusive('\n') {
            let line = whole.trim_end_matches('\n');
            masked.extend([self.mask_line(line).as_deref().unwrap_or(line), &whole[line.len()..]]);
        }
        Some(masked)
    }

    fn mask_line(&mut self, line: &str) -> Option<String> {
        if line.contains("PRIVATE KEY") && line.contains("---") {
            let opens = line.rfind("BEGIN ") > line.rfind("END ");
            *self = Self { lines_left: if opens { PATIENCE } else { 0 }, ..Self::default() };
            return None;
        }
        self.lines_left = self.lines_left.checked_sub(1)?;
        // Base64 at the end of a line, so that a timestamp or a container's name before it stays.
        let body = regex!(
            r#"(^|[\s"'|:])(?:[A-Za-z0-9+/]{24,}={0,2}|[A-Za-z0-9+/]+={1,2})((?:\\[nr]|["'])\S*.*|\s*)$"#
        );
        if body.is_match(line) {
            *self = Self { lines_left: PATIENCE, in_body: true, unsure: false };
            return Some(body.replace(line, format!("${{1}}{MASK}${{2}}")).into_owned());
        }

        let is_last = !line.is_empty()
            && std::mem::take(&mut self.in_body)
            && line.trim().bytes().all(is_base64);
        is_last.then(|| MASK.to_owned())
    }
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

/// PEM wraps at 64 columns and OpenSSH at 70. A SHA-256 hash has 64 too, but no mixed case.
fn is_full_body_line(line: &str) -> bool {
    let has = |case: fn(&u8) -> bool| line.as_bytes().iter().any(case);
    matches!(line.len(), 64 | 70)
        && line.bytes().all(is_base64)
        && has(u8::is_ascii_uppercase)
        && has(u8::is_ascii_lowercase)
}
