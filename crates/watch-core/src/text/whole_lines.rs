//! Small questions about a text of whole lines.

pub(crate) fn is_blank(line: &str) -> bool {
    line.trim_ascii_start().is_empty()
}

/// The last whole lines of `text` that fit in `bytes`.
pub(crate) fn whole_lines_within(text: &str, bytes: usize) -> &str {
    let Some(from) = text.len().checked_sub(bytes + 1) else { return text };
    memchr::memchr(b'\n', &text.as_bytes()[from..])
        .map_or("", |newline| &text[from + newline + 1..])
}
