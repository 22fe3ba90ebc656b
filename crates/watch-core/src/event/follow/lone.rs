//! Tells the lines that no [`Follower`](super::Follower) need look at.

use super::headers::may_hide_part_of_trace;
use crate::event::envelope;
use crate::event::formats::Role;
use crate::stencil::ShapeMemo;

/// A sort of line that begins an event of its own when it is heard, if the two lines before it are
/// of the same sort and have begun one each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct LoneSort {
    is_record: bool,
    times: u8,
}

impl LoneSort {
    pub(crate) fn of(line: &str) -> Option<Self> {
        thread_local!(static KNOWN: ShapeMemo<Option<LoneSort>> = ShapeMemo::default());
        KNOWN.with(|known| known.recall(line, || Self::afresh(line)))
    }

    fn afresh(line: &str) -> Option<Self> {
        let opened = envelope::open(line);
        let shape = opened.shape();
        let is_record = shape.role == Role::Record;
        let is_lone = (is_record || (shape.role == Role::Text && !shape.text.ends_with(':')))
            && shape.indent == 0
            && opened.envelope.sender.is_none()
            && !may_hide_part_of_trace(&opened.body);
        is_lone.then_some(Self { is_record, times: opened.envelope.times })
    }
}
