//! Reads each example of a notice once, however many stages ask for its kind.

use std::collections::BTreeMap;

use watch_core::{Example, Outline};

/// The outlines of the examples of one notice, and of what is taken out of that.
#[derive(Debug, Default)]
pub(super) struct Outlines(BTreeMap<u64, Outline>);

impl Outlines {
    pub(super) fn of(&mut self, example: Example) -> &Outline {
        self.0.entry(example.seq()).or_insert_with(|| example.outline())
    }
}
