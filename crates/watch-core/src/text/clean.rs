//! Makes a block of raw lines into plain text, one `\n` for each line end.

use std::borrow::Cow;

use super::census::{self, is_control};
use super::encoding::Encoding;

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(crate) struct Cleaned<'a> {
    /// The raw block's own bytes where they needed nothing, which is the usual case.
    pub(crate) text: Cow<'a, str>,
    pub(crate) lines: usize,
    /// False only if no private key block starts here.
    pub(crate) may_hold_key: bool,
}

/// Decodes `raw` and removes escape codes, control characters and byte order marks.
pub(crate) fn clean(raw: &[u8], encoding: Encoding) -> Cleaned<'_> {
    let census = census::take(raw);
    let compatible = encoding.is_ascii_compatible();
    let may_be_marked = census.may_be_marked || encoding != Encoding::default();
    let text = match census.ascii.filter(|_| compatible) {
        Some(ascii) => Cow::Borrowed(ascii),
        None => match encoding.decode(raw) {
            text if may_be_marked
                && memchr::memmem::find(text.as_bytes(), BYTE_ORDER_MARK.as_bytes()).is_some() =>
            {
                text.replace(BYTE_ORDER_MARK, "").into()
            }
            text => text,
        },
    };
    if compatible && !census.controls {
        return Cleaned { text, lines: census.newlines, may_hold_key: census.dashes };
    }
    let text = without_controls(&text);
    let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count();
    Cleaned { text: text.into(), lines, may_hold_key: census.dashes || !compatible }
}

/// Strips line by line: an unterminated OSC sequence would otherwise swallow every later line.
fn without_controls(mut rest: &str) -> String {
    let mut plain = String::with_capacity(rest.len());
    while let Some(control) = find_control(rest.as_bytes()) {
        plain.push_str(&rest[..control]);
        rest = &rest[control..];
        if let Some(after) = rest.strip_prefix('\r') {
            plain.push('\n');
            rest = after.strip_prefix('\n').unwrap_or(after);
        } else {
            let end = memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
            plain.extend(anstream::adapter::strip_str(&rest[..end]));
            rest = &rest[end..];
        }
    }
    plain + rest
}

fn find_control(bytes: &[u8]) -> Option<usize> {
    let is_plain = |row: &&[u8; 16]| !row.iter().fold(false, |any, &byte| any | is_control(byte));
    let plain = bytes.as_chunks().0.iter().take_while(is_plain).count() * 16;
    bytes[plain..].iter().position(|&byte| is_control(byte)).map(|at| plain + at)
}
