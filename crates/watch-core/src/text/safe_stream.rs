//! The way out for text that no listener hears: errors, and the stderr of agents and hooks.

use super::display::{CUT, printable};
use super::private_key::KeyBlock;
use super::secrets::{self, below_name};

/// The rest of a longer line is dropped.
const MAX_LINE_BYTES: usize = 64 * 1024;

/// `text` with the same lines, but without secrets, escape codes and control characters.
pub fn safe_text(text: &str) -> String {
    let mut stream = SafeStream::default();
    text.lines().map(|line| stream.safe_line(line)).collect::<Vec<_>>().join("\n")
}

/// As [`safe_text`], for text that comes in pieces. It holds a line back until it is whole, since
/// half a secret no longer has a secret's shape.
#[derive(Debug, Default)]
pub struct SafeStream {
    unfinished: Vec<u8>,
    key: KeyBlock,
    above: below_name::LinesAbove,
}

impl SafeStream {
    /// The lines that `bytes` complete, without their ends.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<String> {
        let mut lines = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let room = MAX_LINE_BYTES - self.unfinished.len();
            self.unfinished.extend(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                lines.extend(self.finish());
            }
        }
        lines
    }

    /// The last line, if it has no end.
    pub fn finish(&mut self) -> Option<String> {
        let bytes = std::mem::take(&mut self.unfinished);
        let text = String::from_utf8_lossy(&bytes);
        if bytes.len() == MAX_LINE_BYTES && !text.ends_with('\n') {
            let whole_words = text.rsplit_once([' ', '"']).map_or("", |(words, _)| words);
            return Some(self.safe_line(whole_words) + CUT);
        }
        Some(self.safe_line(text.lines().next()?))
    }

    fn safe_line(&mut self, line: &str) -> String {
        let stripped = anstream::adapter::strip_str(line).to_string();
        let line = printable(&stripped);
        let line = self.key.mask(&line).map_or(line, Into::into);
        let masked = below_name::mask(&line, self.above.nearest_first());
        self.above.push(&line);
        secrets::mask(&masked, secrets::find(&masked)).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_however_the_text_is_split() {
        let text =
            "\x1b]0;title\x07401 for https://me:hun\x1b[0mter2@model\r\n\npassword:\n  hunter2";
        let expected = ["401 for https://me:[redacted]@model", "", "password:", "  [redacted]"];
        assert_eq!(safe_text(text), expected.join("\n"));
        for size in 1..text.len() {
            let mut stream = SafeStream::default();
            let pieces = text.as_bytes().chunks(size);
            let mut lines: Vec<_> = pieces.flat_map(|piece| stream.push(piece)).collect();
            lines.extend(stream.finish());
            assert_eq!(lines, expected);
        }
    }

    #[test]
    fn a_line_is_cut_before_the_word_that_is_too_long() {
        let long = format!("at https://me:{}@db\nnext\n", "s".repeat(MAX_LINE_BYTES));
        assert_eq!(SafeStream::default().push(long.as_bytes()), ["at… [line cut]", "next"]);
    }
}
