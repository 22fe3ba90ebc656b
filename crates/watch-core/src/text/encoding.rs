//! Character encodings, and where a line ends in each.

use std::borrow::Cow;
use std::str::FromStr;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

/// A source's character encoding, parsed from a WHATWG label such as `utf-16le` or `shift_jis`.
/// The default is UTF-8. A byte order mark overrides it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Encoding(&'static encoding_rs::Encoding);

/// The name is not an encoding's.
#[derive(Debug, Clone, thiserror::Error)]
#[error("unknown encoding {0:?}; try utf-8, utf-16le, utf-16be, windows-1252, shift_jis or gbk")]
pub struct EncodingError(String);

impl Default for Encoding {
    fn default() -> Self {
        Self(UTF_8)
    }
}

impl FromStr for Encoding {
    type Err = EncodingError;

    fn from_str(name: &str) -> Result<Self, EncodingError> {
        let known = encoding_rs::Encoding::for_label_no_replacement(name.as_bytes());
        known.map(Self).ok_or_else(|| EncodingError(name.to_owned()))
    }
}

impl Encoding {
    pub(crate) fn or_marked_by(self, head: &[u8]) -> Self {
        encoding_rs::Encoding::for_bom(head).map_or(self, |(marked, _)| Self(marked))
    }

    pub(crate) fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        self.0.decode_without_bom_handling(bytes).0
    }

    pub(crate) fn is_ascii_compatible(self) -> bool {
        self.0.is_ascii_compatible()
    }

    /// Bytes in a code unit.
    pub(crate) fn unit(self) -> usize {
        if self.0 == UTF_16LE || self.0 == UTF_16BE { 2 } else { 1 }
    }

    /// The offset after each CR or LF. Outside UTF-16, no character contains those bytes.
    pub(crate) fn line_ends(self, bytes: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
        let (unit, low) = (self.unit(), usize::from(self.0 == UTF_16BE));
        memchr::memchr2_iter(b'\n', b'\r', bytes)
            .filter(move |&at| unit == 1 || (at % 2 == low && bytes.get(at ^ 1) == Some(&0)))
            .map(move |at| at + unit - low)
    }

    /// The bytes that the first `lines` lines take. CRLF is one line end.
    pub(crate) fn length_of_lines(self, bytes: &[u8], lines: usize) -> usize {
        let (unit, low) = (self.unit(), usize::from(self.0 == UTF_16BE));
        let is = |start: usize, wanted: u8| {
            bytes.get(start + low) == Some(&wanted)
                && (unit == 1 || bytes.get(start + 1 - low) == Some(&0))
        };
        let ends = self.line_ends(bytes).filter(|&end| !(is(end - unit, b'\r') && is(end, b'\n')));
        std::iter::once(0).chain(ends).nth(lines).unwrap_or(bytes.len())
    }
}
