//! Groups a flood by kind of line, streaming and in bounded memory.
//!
//! A line's kind is its sequence of [features](crate::features). Drain merges two lines as soon as
//! they are similar, which hides the one line in a flood that differs by a word. Here a position
//! becomes a wildcard only once it has taken many values.

mod entry;
mod evidence;
mod family;
mod known;
mod long_entry;
mod numbers;
mod outline;
mod places;
mod repeats;
mod spread;
mod table;

pub use entry::HeardAs;
pub(crate) use entry::{Entry, Kind};
pub(crate) use family::{Family, families};
pub use known::{KindId, KnownKind, KnownKinds, Recognized};
pub use outline::Outline;
pub use repeats::{Example, Repeats};
pub(crate) use spread::{has_repeats, is_widespread};
use table::Table;

/// Collects entries: as they are while they might fit in a notice, folded after that.
#[derive(Debug, Clone)]
pub(crate) struct Folder {
    cap: usize,
    verbatim: Vec<Kind>,
    bytes: usize,
    table: Option<Box<Table>>,
    /// Held back from the table so that it is certain to be kept.
    newest: Entry,
}

impl Folder {
    /// Without a `cap`, nothing is ever folded.
    pub(crate) fn new(cap: Option<usize>) -> Self {
        let cap = cap.unwrap_or(usize::MAX);
        Self { cap, verbatim: Vec::new(), bytes: 0, table: None, newest: Entry::default() }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Takes the entry's content and leaves it empty, with a buffer to reuse. Entries of different
    /// streams may end in another order than they began in; their `seq` decides.
    pub(crate) fn push(&mut self, entry: &mut Entry) {
        self.bytes = self.bytes.saturating_add(entry.text.len() + 1);
        if self.bytes <= self.cap {
            return self.verbatim.push(Kind::of(std::mem::take(entry)));
        }
        let table = self.table.get_or_insert_with(|| Box::new(Table::new(self.cap)));
        let mut add = |entry: &mut Entry| {
            if entry.seq >= self.newest.seq {
                std::mem::swap(&mut self.newest, entry);
            }
            if !entry.is_empty() {
                table.add(entry);
            }
            entry.clear();
        };
        for mut kind in self.verbatim.drain(..) {
            add(&mut kind.first);
        }
        add(entry);
    }

    /// Counts `times` events like `example`, which must be pushed next. False if nothing is folded
    /// here, so that only whole entries can be kept.
    pub(crate) fn count_more(&mut self, example: &Entry, times: u64, heard: u64) -> bool {
        if self.cap == usize::MAX {
            return false;
        }
        self.bytes = self.bytes.max(self.cap);
        let table = self.table.get_or_insert_with(|| Box::new(Table::new(self.cap)));
        for kind in self.verbatim.drain(..) {
            table.add(&kind.first);
        }
        table.absorb(Kind { times, heard, ..Kind::of(example.clone()) }, false);
        true
    }

    /// The kinds, and the number of heard lines that none of them stands for.
    pub(crate) fn finish(mut self) -> (Vec<Kind>, u64) {
        self.verbatim.sort_by_key(|kind| kind.first.seq);
        let Some(mut table) = self.table else {
            if self.cap < usize::MAX && is_widespread(&self.verbatim) {
                return refold(self.verbatim, self.cap);
            }
            return (self.verbatim, 0);
        };
        table.absorb(Kind::of(self.newest), true);
        table.finish()
    }
}

/// Folds kinds that were collected apart. The newest entry is kept.
pub(crate) fn refold(mut kinds: Vec<Kind>, cap: usize) -> (Vec<Kind>, u64) {
    let mut table = Table::new(cap);
    let newest = (0..kinds.len()).max_by_key(|&index| kinds[index].newest_seq());
    let newest = newest.map(|index| kinds.remove(index));
    for kind in kinds {
        table.absorb(kind, false);
    }
    if let Some(kind) = newest {
        table.absorb(kind, true);
    }
    table.finish()
}
