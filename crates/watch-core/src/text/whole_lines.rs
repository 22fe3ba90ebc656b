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

/// The lines of `text`, each with its start. A last newline begins no further line.
pub(crate) fn lines_at(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (next, text.get(next..).filter(|rest| !rest.is_empty())?);
        let length = memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len());
        next += length + 1;
        Some((start, &rest[..length]))
    })
}

/// The lines of `text`, last first. It starts faster than `rsplit_terminator`, which counts where
/// only the last line is looked at.
pub(crate) fn lines_back(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = (!text.is_empty()).then(|| text.strip_suffix('\n').unwrap_or(text));
    std::iter::from_fn(move || {
        let lines = rest?;
        let newline = memchr::memrchr(b'\n', lines.as_bytes());
        rest = newline.map(|newline| &lines[..newline]);
        Some(&lines[newline.map_or(0, |newline| newline + 1)..])
    })
}
