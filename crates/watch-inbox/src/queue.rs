//! Lines that must each be delivered whole, and the cut of those that fit in one wake.

use serde::{Deserialize, Serialize};
use watch_core::{Heading, Notice, NoticeBuilder};

use crate::log::{LinePiece, Log};
use crate::spans::Spans;

/// What is known of queued lines beside their numbers.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Queue {
    /// The newest notice that they came in, without its lines.
    pub(crate) emptied: Notice,
    /// These go before the others.
    pub(crate) urgent: Spans,
}

impl Queue {
    fn ordinary(&self, lines: &Spans) -> Spans {
        let mut ordinary = lines.clone();
        ordinary.remove_all(&self.urgent);
        ordinary
    }

    pub(crate) fn notice(&self, lines: &Spans, log: &Log) -> Notice {
        let mut builder = NoticeBuilder::like(&self.emptied);
        for (spans, is_urgent) in [(&self.urgent, true), (&self.ordinary(lines), false)] {
            for piece in log.pieces(spans) {
                builder.push(piece.line, piece.from, piece.to, is_urgent);
            }
        }
        builder.finish()
    }

    /// The first of `lines` that render whole within `room` bytes: urgent events, then the oldest.
    ///
    /// An event is split only if `may_split`, which suits a wake that holds nothing else, and
    /// nothing would go otherwise.
    pub(crate) fn front(
        &self,
        lines: &Spans,
        log: &Log,
        heading: &Heading,
        room: usize,
        may_split: bool,
    ) -> Spans {
        let mut front = Spans::default();
        // No line takes less than two bytes, which bounds the count in the header.
        let header = NoticeBuilder::header_bytes(heading, room as u64 / 2);
        let mut left = room.saturating_sub(header);
        let ordinary = self.ordinary(lines);
        let mut event = Spans::default();
        for piece in log.pieces(&self.urgent).chain(log.pieces(&ordinary)) {
            if !piece.line.continues_event() {
                front.insert_all(&std::mem::take(&mut event));
            }
            let cost = NoticeBuilder::cost(piece.line, piece.from, piece.to);
            if cost <= left {
                left -= cost;
                event.insert(piece.span());
                continue;
            }
            if may_split && front.is_empty() {
                front = if event.is_empty() { first_part(piece, left) } else { event };
            }
            return front;
        }
        front.insert_all(&event);
        front
    }
}

/// What cannot be cut goes whole, and rendering shortens it.
fn first_part(piece: LinePiece, room: usize) -> Spans {
    let cut = NoticeBuilder::cut(piece.line, piece.from, room);
    let to = cut.into_iter().chain(piece.to).min();
    let mut part = Spans::default();
    part.insert(LinePiece { to, ..piece }.span());
    part
}
