//! What a mute may take out of a notice.

use super::Notice;
use crate::fold::{Example, Kind};

impl Notice {
    /// As [`take_out`](Self::take_out), among the lines whose origin `is_muted`. Lines that were
    /// folded with another origin's stay.
    pub fn take_out_from(
        &mut self,
        is_muted: impl Fn(&str) -> bool,
        wanted: impl FnMut(Example) -> bool,
    ) -> Notice {
        let is_from_others = |kind: &mut Kind| {
            !(kind.first.origin.as_deref().is_some_and(&is_muted)
                && kind.origins.are_all(&is_muted))
        };
        let mut others: Vec<_> = self.kinds.extract_if(.., is_from_others).collect();
        let taken = self.take_out(wanted);
        self.kinds.append(&mut others);
        self.kinds.sort_by_key(|kind| kind.first.seq);
        taken
    }
}

impl<'a> Example<'a> {
    /// The file or host that it came from, in a watch of several.
    pub fn origin(self) -> Option<&'a str> {
        self.entry.origin.as_deref()
    }
}
