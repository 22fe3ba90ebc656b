//! The newest of a notice's lines, numbered as they are heard.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Line, Lines, Tag};

/// How far the lines may outgrow twice their size before they are trimmed.
const SLACK_BYTES: usize = 256 * 1024;

/// The lines that a notice held.
#[derive(Debug, Clone, Default)]
pub struct TakenLines {
    /// All of a queued notice's lines, or the newest of a folded one's.
    pub lines: Lines,
    /// Heard lines before those, which have numbers but were not kept.
    pub dropped: u64,
    /// The numbers of each urgent event in a queued notice.
    pub urgent: Vec<Range<u64>>,
    /// Whether they must stay readable until they have been shown.
    pub must_be_shown: bool,
}

/// The newest lines within a number of bytes. Each heard line that was pushed out keeps its
/// number, so the number of the first line is also the count of those.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredLines", into = "StoredLines")]
pub struct NewestLines {
    /// They are trimmed in bulk, so a flood only appends.
    lines: Lines,
    max_bytes: usize,
    /// Heard lines, kept or not.
    heard: u64,
    /// None is cut or pushed out, whatever `max_bytes` says.
    pub(crate) keeps_all: bool,
}

impl NewestLines {
    pub(crate) fn new(max_bytes: usize) -> Self {
        Self { max_bytes, ..Self::default() }
    }

    /// The bytes that it keeps at the most, counting a newline for each line.
    pub fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    /// How many heard lines have been pushed out.
    pub fn dropped(&self) -> u64 {
        self.lines.first
    }

    /// Whether it has never had a line.
    pub fn is_empty(&self) -> bool {
        self.lines.numbers().end == 0
    }

    /// Its lines as an owner sees them, without a final newline.
    pub fn shown(&self) -> String {
        let mut previous = None;
        let shown = self.iter().map(|line| {
            line.heading_after(std::mem::replace(&mut previous, line.origin)) + &line.shown()
        });
        shown.collect::<Vec<_>>().join("\n")
    }

    /// Its lines, and those that were pushed out, numbered from `first`.
    pub fn numbered(self, first: u64) -> TakenLines {
        let dropped = self.dropped();
        let lines = Lines { first: first + dropped, ..self.lines };
        TakenLines { lines, dropped, urgent: Vec::new(), must_be_shown: self.keeps_all }
    }

    /// What it takes, if it has no bound of its own.
    pub(crate) fn bytes_kept_whole(&self) -> usize {
        if self.keeps_all { self.lines.stored_bytes() } else { 0 }
    }

    pub(crate) fn heard(&self) -> u64 {
        self.heard
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Line<'_>> {
        self.lines.iter().map(|(_, line)| line)
    }

    /// Adds a line. [`trim`](Self::trim) must follow before the lines are read.
    pub(crate) fn push(&mut self, mut line: Line) {
        if line.bytes() > self.max_bytes && !self.keeps_all {
            line.text = &line.text[..line.text.floor_char_boundary(self.max_bytes / 2)];
            line.tag = if line.is_heard() { Tag::Cut } else { line.tag };
        }
        self.heard += u64::from(line.is_heard());
        self.lines.push(Line { continues_event: false, ..line });
        if self.lines.text.len() > self.max_bytes.saturating_mul(2) + SLACK_BYTES && !self.keeps_all
        {
            self.push_out_oldest();
        }
    }

    /// Keeps only the newest lines that fit, and gives back the spare memory.
    pub(crate) fn trim(&mut self) {
        self.push_out_oldest();
        self.lines.shrink_to_fit();
    }

    fn push_out_oldest(&mut self) {
        let (mut bytes, mut count, mut heard) = (0, 0, 0);
        // A stored line's tag counts as its newline.
        for stored in self.lines.text.rsplit_terminator('\n') {
            if bytes + stored.len() > self.max_bytes && !self.keeps_all {
                break;
            }
            bytes += stored.len();
            count += 1;
            heard += u64::from(Tag::of_stored(stored).is_heard());
        }
        self.lines.text.drain(..self.lines.text.len().saturating_sub(bytes + count));
        self.lines.first = self.heard.saturating_sub(heard);
        self.lines.count = count as u64;
    }

    /// Replaces its lines with the newest of `lines`, which are the last of `heard` heard ones.
    pub(crate) fn replace<'a>(&mut self, lines: impl Iterator<Item = Line<'a>>, heard: u64) {
        *self = Self::new(self.max_bytes);
        for line in lines {
            self.push(line);
        }
        self.heard = self.heard.max(heard);
        self.trim();
    }

    /// Adds later lines.
    pub(crate) fn append(&mut self, later: &Self) {
        // Nothing older stays behind a gap.
        if later.dropped() > 0 {
            self.lines.text.clear();
        }
        self.lines.text.push_str(&later.lines.text);
        self.heard += later.heard;
        self.trim();
    }
}

/// The form in a stored notice, which is also that of a backlog in store 1.
#[derive(Serialize, Deserialize)]
struct StoredLines {
    max_bytes: usize,
    text: String,
    heard: u64,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    keeps_all: bool,
}

impl From<StoredLines> for NewestLines {
    fn from(StoredLines { max_bytes, text, heard, keeps_all }: StoredLines) -> Self {
        let mut newest =
            Self { lines: Lines { text, ..Lines::default() }, max_bytes, heard, keeps_all };
        newest.trim();
        newest
    }
}

impl From<NewestLines> for StoredLines {
    fn from(NewestLines { lines, max_bytes, heard, keeps_all }: NewestLines) -> Self {
        Self { max_bytes, text: lines.text, heard, keeps_all }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_keeps_its_newest_lines_under_their_numbers() {
        let mut newest = NewestLines::new(30);
        for number in 0..100_000 {
            newest.push(Line::new(Tag::Heard, &format!("line {number}"), None));
            newest.push(Line::new(Tag::Context, "at", None));
        }
        newest.trim();
        assert_eq!(newest.shown(), "line 99998\nat\nline 99999\nat");
        assert_eq!(newest.dropped(), 99_998);
        assert_eq!(newest.numbered(2).lines.numbers(), 100_000..100_004);
    }

    #[test]
    fn reads_and_writes_the_released_form() {
        let stored = r#"{"max_bytes":64,"text":"h[status: ok]\nc  at f\nuPassword:\n","heard":9}"#;
        let newest: NewestLines = serde_json::from_str(stored).unwrap();
        assert_eq!(newest.shown(), "\\[status: ok]\n  at f\nPassword: [unfinished]");
        assert_eq!(newest.dropped(), 7);
        assert_eq!(serde_json::to_string(&newest).unwrap(), stored);
    }
}
