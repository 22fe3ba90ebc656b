//! Cuts a log's bytes between lines, which end at LF, CRLF or a bare CR, as for the listener.

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Each line with its end. The LF of a CRLF comes as a blank line.
pub(super) fn split_lines(lines: &[u8]) -> impl Iterator<Item = &[u8]> {
    lines.split_inclusive(is_line_end)
}

/// As [`split_lines`], from the last line to the first.
pub(super) fn lines_back(mut lines: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let start = whole_lines_length(lines.split_last()?.1).unwrap_or(0);
        lines.split_off(start..)
    })
}

/// Whole lines that take `bytes` or just more, or all that there are.
pub(super) fn piece(lines: &[u8], bytes: usize) -> &[u8] {
    let rest = lines.get(bytes..).unwrap_or_default();
    let Some(text_length) = memchr::memchr2(b'\n', b'\r', rest) else { return lines };
    let ends = rest[text_length..].iter().take_while(|byte| is_line_end(byte)).count();
    &lines[..bytes + text_length + ends]
}

/// How many bytes the whole lines at the start take. `None` if no line ends.
pub(super) fn whole_lines_length(bytes: &[u8]) -> Option<usize> {
    memchr::memrchr2(b'\n', b'\r', bytes).map(|end| end + 1)
}

/// Every byte of a paced log comes through here, and [`piece`] scans faster than [`split_lines`].
pub(super) fn count_lines_with_text(mut lines: &[u8]) -> u64 {
    let mut count = 0;
    while !lines.is_empty() {
        let line = piece(lines, 0);
        count += u64::from(!line.trim_ascii().is_empty());
        lines = &lines[line.len()..];
    }
    count
}
