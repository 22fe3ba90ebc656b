//! The unheard lines since the last one that was shown, which a later heard line may bring along.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::Settings;
use crate::Redactor;
use crate::event::lead_up::{LEAD_UP_BYTES, is_barrier};
use crate::text::secrets::below_name::{LinesAbove, MAX_LINES_ABOVE};
use crate::text::whole_lines::{is_blank, lines_back, whole_lines_within};

const BYTES_PER_CONTEXT_LINE: usize = 1024;
const SMALL_BYTES: usize = 4096;

/// Those of earlier blocks. The block at hand is not copied until it has been scanned.
#[derive(Debug, Default)]
pub(super) struct Passed {
    text: String,
    /// Older lines have been let go.
    pub(super) has_more: bool,
    /// The shown line before them, which may name a secret among them.
    shown: LinesAbove,
}

impl Passed {
    pub(super) fn is_empty(&self) -> bool {
        self.text.is_empty() && !self.has_more
    }

    pub(super) fn start_after(&mut self, shown: &str) {
        self.shown.set(shown);
        self.text.clear();
        self.has_more = false;
    }

    /// The lines of `block` and then its own, newest first.
    pub(super) fn lines_back<'a>(&'a self, block: &'a str) -> impl Iterator<Item = &'a str> {
        lines_back(block).chain(lines_back(&self.text))
    }

    /// Those of the newest `count` lines whose name is on a line above them, masked, by their place
    /// in [`lines_back`](Self::lines_back).
    pub(super) fn secrets_below_names(
        &self,
        block: &str,
        count: usize,
        redactor: &Redactor,
    ) -> BTreeMap<usize, String> {
        if count == 0 {
            return BTreeMap::new();
        }
        let lines = self.lines_back(block).chain(self.shown.nearest_first());
        let lines: Vec<_> = lines.take(count + MAX_LINES_ABOVE).collect();
        let masked = lines.iter().enumerate().take(count).filter_map(|(distance, line)| {
            match redactor.mask_below_name(line, lines[distance + 1..].iter().copied()) {
                Cow::Owned(masked) => Some((distance, masked)),
                Cow::Borrowed(_) => None,
            }
        });
        masked.collect()
    }

    /// Keeps as much of the end of a block's unheard text as a later line could need.
    pub(super) fn push(&mut self, block: &str, settings: &Settings) {
        if block.is_empty() {
            return;
        }
        // Finding out what is needed takes two lines' reading, which a small block is not worth.
        let is_small = self.text.len() + block.len() <= SMALL_BYTES;
        let newest = if is_small { block } else { needed(block, settings) };
        if newest.len() < block.len() {
            self.has_more |= !is_blank(block) || !is_blank(&self.text);
            self.text.clear();
        }
        self.text.push_str(newest);
        if !newest.is_empty() && !newest.ends_with('\n') {
            self.text.push('\n');
        }
        if is_small {
            return;
        }
        // Trimming in bulk spares a source that writes line by line a copy for each.
        let excess = self.text.len() - needed(&self.text, settings).len();
        if excess > self.text.len() / 4 {
            self.has_more |= !is_blank(&self.text[..excess]);
            self.text.drain(..excess);
        }
    }
}

fn needed<'a>(text: &'a str, settings: &Settings) -> &'a str {
    if settings.before > 0 {
        return whole_lines_within(text, LEAD_UP_BYTES + settings.before * BYTES_PER_CONTEXT_LINE);
    }
    if !settings.traces {
        return "";
    }
    let newest = whole_lines_within(text, LEAD_UP_BYTES);
    let mut lines = lines_back(newest);
    if let (Some(later), Some(earlier)) = (lines.next(), lines.next())
        && is_barrier(earlier, later)
    {
        let line_ends = 1 + usize::from(newest.ends_with('\n'));
        return &newest[newest.len() - earlier.len() - later.len() - line_ends..];
    }
    newest
}
