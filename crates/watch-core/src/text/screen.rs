//! Follows the cursor from row to row, to tell which frames are drawings of the same bar.

use std::collections::VecDeque;
use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::cursor::LineEnd;
use crate::severity::Severity;

/// How many rows the cursor can go back, and how many frames are remembered.
const HEIGHT: usize = 128;

/// Something that is redrawn in place: a progress bar, a spinner or a row of a status block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct BarId(NonZeroU64);

/// What a line is on the screen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Drawing {
    /// Nothing but a move of the cursor, or spaces that wipe a row.
    Nothing,
    Line,
    Frame(Frame),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Frame {
    pub(crate) bar: BarId,
    /// Whether it takes the place of an earlier frame.
    pub(crate) is_redraw: bool,
}

#[derive(Debug)]
struct DrawnFrame {
    bar: BarId,
    row: i64,
    wording: u64,
    is_overwritten: bool,
}

/// One stream's screen. Rows count downward from where the stream began.
#[derive(Debug, Default)]
pub(crate) struct Screen {
    stream: u64,
    row: i64,
    /// Nothing has been drawn on this row or below it.
    first_fresh_row: i64,
    /// How far down a newline has taken the cursor.
    lowest_row: i64,
    /// The latest frame of each bar, oldest first.
    frames: VecDeque<DrawnFrame>,
    /// Hashes of the latest frames. A spinner goes round among them without saying anything.
    recent_texts: VecDeque<u64>,
    has_changed: bool,
}

impl Screen {
    pub(crate) fn new(stream: u64) -> Self {
        Self { stream, ..Self::default() }
    }

    /// Whether lines that end in a newline are ordinary lines from here on.
    pub(crate) fn is_on_fresh_row(&self) -> bool {
        self.row >= self.first_fresh_row
    }

    /// Whether it has come to show anything new since the last call.
    pub(crate) fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }

    /// Takes ordinary lines.
    pub(crate) fn scroll(&mut self, lines: usize) {
        self.row += lines as i64;
        self.has_changed |= self.row > self.lowest_row;
        self.lowest_row = self.lowest_row.max(self.row);
    }

    /// Takes one line and moves the cursor as its end says.
    pub(crate) fn draw(&mut self, line: &str, line_end: LineEnd) -> Drawing {
        let is_blank = line.trim_ascii().is_empty();
        let drawing = if line_end == LineEnd::Newline && self.is_on_fresh_row() {
            self.has_changed |= !is_blank;
            Drawing::Line
        } else {
            if !line.is_empty() || line_end == LineEnd::EraseRow {
                self.overwrite_row();
            }
            if is_blank { Drawing::Nothing } else { Drawing::Frame(self.add_frame(line)) }
        };
        match line_end {
            LineEnd::Newline => self.scroll(1),
            LineEnd::Up(rows) => {
                self.first_fresh_row = self.first_fresh_row.max(self.row);
                self.row = (self.row - i64::from(rows)).max(self.first_fresh_row - HEIGHT as i64);
            }
            LineEnd::Down(rows) => self.row += i64::from(rows),
            LineEnd::CarriageReturn | LineEnd::ToMargin | LineEnd::EraseRow => {}
        }
        drawing
    }

    /// Takes the line in progress, which may be a new frame or the same one again.
    pub(crate) fn draw_unfinished(&mut self, line: &str) {
        let text = line.trim_ascii();
        if text.is_empty() {
            return;
        }
        if self.is_on_fresh_row() {
            self.has_changed = true;
        } else {
            self.note_text(xxh3_64(text.as_bytes()));
        }
    }

    /// The bar that the line in progress would redraw.
    pub(crate) fn bar_under(&self, line: &str) -> Option<BarId> {
        let wording = wording(line);
        let in_place = |frame: &&DrawnFrame| frame.row == self.row && frame.wording == wording;
        self.frames.iter().rfind(in_place).map(|frame| frame.bar)
    }

    fn note_text(&mut self, hash: u64) {
        if !self.recent_texts.contains(&hash) {
            self.has_changed = true;
            push_bounded(&mut self.recent_texts, hash);
        }
    }

    fn overwrite_row(&mut self) {
        self.first_fresh_row = self.first_fresh_row.max(self.row + 1);
        for frame in &mut self.frames {
            frame.is_overwritten |= frame.row == self.row;
        }
    }

    /// A frame continues one with the same wording that is no longer to be seen. That one is on
    /// its own row, unless other output has pushed the bar down.
    fn add_frame(&mut self, line: &str) -> Frame {
        let (text, wording) = (xxh3_64(line.trim_ascii().as_bytes()), wording(line));
        self.note_text(text);
        let gives_way = |frame: &DrawnFrame| frame.is_overwritten && frame.wording == wording;
        let in_place =
            self.frames.iter().rposition(|frame| frame.row == self.row && gives_way(frame));
        let earlier = in_place.or_else(|| self.frames.iter().rposition(gives_way));
        let earlier = earlier.and_then(|index| self.frames.remove(index));
        let bar = match &earlier {
            Some(earlier) => earlier.bar,
            None => {
                let place = [self.stream.to_le_bytes(), self.row.to_le_bytes()];
                BarId(NonZeroU64::MIN | xxh3_64_with_seed(place.as_flattened(), text))
            }
        };
        let frame = DrawnFrame { bar, row: self.row, wording, is_overwritten: false };
        push_bounded(&mut self.frames, frame);
        Frame { bar, is_redraw: earlier.is_some() }
    }
}

fn push_bounded<T>(items: &mut VecDeque<T>, item: T) {
    if items.len() == HEIGHT {
        items.pop_front();
    }
    items.push_back(item);
}

/// A hash of what stays the same from frame to frame: the words, without numbers, units and the
/// bar itself. An error gives way only to its very text. A bar may count its failures, though.
fn wording(line: &str) -> u64 {
    let worst_for_a_bar = if line.contains('%') { Severity::Trouble } else { Severity::Ordinary };
    if Severity::of_line(line) > worst_for_a_bar {
        return xxh3_64(line.trim_ascii().as_bytes());
    }
    line.split(|character: char| !character.is_alphanumeric())
        .filter(|word| word.len() > 2 && !word.contains(|letter: char| letter.is_numeric()))
        .fold(0, |hash, word| xxh3_64_with_seed(word.as_bytes(), hash))
}
