//! Tells which lines of a block have no hint of a secret. Where every line is heard, that is faster
//! than a search of each.

use std::ops::Range;
use std::sync::PoisonError;

use super::{HINTS, escapes, urls};

#[derive(Debug, Default)]
pub(crate) struct Lookout {
    /// Where each of its searches has found the next one.
    next: [Option<usize>; 3],
}

impl Lookout {
    /// The `line`, if it has no hint. Call it with the same `block` each time, and with its lines
    /// in their order.
    pub(crate) fn plain_line(&mut self, block: &str, line: Range<usize>) -> PlainLine {
        match self.is_plain(block, line.clone()) {
            true => PlainLine::of(&block[line]),
            false => PlainLine::default(),
        }
    }

    fn is_plain(&mut self, block: &str, line: Range<usize>) -> bool {
        let searches: [fn(&str) -> Option<usize>; 3] = [
            urls::first_login,
            |text| escapes::first_hiding(text, false),
            |text| {
                let hints = HINTS.read().unwrap_or_else(PoisonError::into_inner);
                hints.find_in(text, |hint, _| Some(hint.start))
            },
        ];
        self.next.iter_mut().zip(searches).all(|(next, search)| {
            next.take_if(|next| *next < line.start);
            let find = || search(&block[line.start..]).map_or(usize::MAX, |at| line.start + at);
            *next.get_or_insert_with(find) >= line.end
        })
    }
}

/// A line that has no hint. It is known by its place in memory, so that no other text that is shown
/// with it, and no copy that was changed, passes for it. Drop it before the line.
#[derive(Debug, Clone, Default)]
pub(crate) struct PlainLine(Range<usize>);

impl PlainLine {
    fn of(line: &str) -> Self {
        Self(line.as_ptr().addr()..line.as_ptr().addr() + line.len())
    }

    /// Whether `text` is that line, or a part of it.
    pub(crate) fn holds(&self, text: &str) -> bool {
        self.0.contains(&text.as_ptr().addr())
    }
}
