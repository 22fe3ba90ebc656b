//! Makes a block of raw lines into plain text, one `\n` for each line end.

use std::borrow::Cow;

use super::block_facts::{BYTE_ORDER_MARK, BlockFacts, has_control};
use super::colours;
use super::cursor::{self, LineEnd};
use super::encoding::Encoding;

pub(crate) struct Cleaned<'a> {
    /// The raw block's own bytes where they needed nothing, which is the usual case.
    pub(crate) text: Cow<'a, str>,
    pub(crate) lines: usize,
    /// What each `\n` stands for. Empty if they are all newlines.
    pub(crate) line_ends: Vec<LineEnd>,
    /// False only if no private key block starts here.
    pub(crate) may_hold_key: bool,
}

impl Cleaned<'_> {
    /// A last line without an end counts as ending in a newline.
    pub(crate) fn line_end(&self, line: usize) -> LineEnd {
        self.line_ends.get(line).copied().unwrap_or(LineEnd::Newline)
    }

    /// How many lines in a row end in a newline, from the one at index `line` of `total`.
    pub(crate) fn newlines_from(&self, line: usize, total: usize) -> usize {
        let ends = self.line_ends.get(line..).unwrap_or_default();
        ends.iter().position(|&end| end != LineEnd::Newline).unwrap_or(total - line)
    }

    /// How many of the raw block's lines end within the first `lines`.
    pub(crate) fn raw_lines(&self, lines: usize) -> usize {
        lines - self.line_ends.iter().take(lines).filter(|end| !end.is_cr_or_lf()).count()
    }
}

/// Hold a block's text if it differs from its raw bytes.
#[derive(Default)]
pub(crate) struct Buffers {
    with_lf: Vec<u8>,
    stripped: Vec<u8>,
}

/// Decodes `raw` and removes escape codes, control characters and byte order marks.
pub(crate) fn clean<'a>(
    raw: &'a [u8],
    encoding: Encoding,
    buffers: &'a mut Buffers,
) -> Cleaned<'a> {
    let Buffers { with_lf, stripped } = buffers;
    let (bytes, encoding) = if encoding.is_ascii_compatible() {
        if let Some(facts) = BlockFacts::of(raw) {
            return without_controls(raw, encoding, &facts);
        }
        if encoding == Encoding::default()
            && let Some(facts) = BlockFacts::of_crlf(raw, with_lf)
        {
            return without_controls(raw, encoding, &facts);
        }
        (raw.into(), encoding)
    } else {
        (Cow::<[u8]>::from(encoding.decode(raw).into_owned().into_bytes()), Encoding::default())
    };
    *stripped = colours::strip(&bytes);
    match BlockFacts::of(stripped) {
        Some(facts) => without_controls(stripped, encoding, &facts),
        None => with_controls(&decode(stripped, encoding)),
    }
}

fn without_controls<'a>(
    bytes: &'a [u8],
    encoding: Encoding,
    facts: &BlockFacts<'a>,
) -> Cleaned<'a> {
    let text = match facts.text {
        Some(text) if encoding == Encoding::default() => text.into(),
        _ => decode(bytes, encoding),
    };
    Cleaned { text, lines: facts.newlines, line_ends: Vec::new(), may_hold_key: facts.has_dashes }
}

/// Strips line by line: an unterminated OSC sequence would otherwise swallow every later line.
fn with_controls(text: &str) -> Cleaned<'static> {
    let mut plain = String::with_capacity(text.len());
    let mut line_ends = Vec::new();
    let mut line_start = 0;
    for (span, line_end) in cursor::line_ends(text.as_bytes()) {
        push_stripped(&mut plain, &text[line_start..span.start]);
        plain.push('\n');
        line_ends.push(line_end);
        line_start = span.end;
    }
    push_stripped(&mut plain, &text[line_start..]);
    let lines = line_ends.len();
    if line_ends.iter().all(|&line_end| line_end == LineEnd::Newline) {
        line_ends.clear();
    }
    Cleaned { text: plain.into(), lines, line_ends, may_hold_key: true }
}

fn push_stripped(plain: &mut String, line: &str) {
    if has_control(line.as_bytes()) {
        plain.extend(anstream::adapter::strip_str(line));
    } else {
        plain.push_str(line);
    }
}

fn decode(bytes: &[u8], encoding: Encoding) -> Cow<'_, str> {
    let text = encoding.decode(bytes);
    if memchr::memmem::find(text.as_bytes(), BYTE_ORDER_MARK.as_bytes()).is_some() {
        return text.replace(BYTE_ORDER_MARK, "").into();
    }
    text
}
