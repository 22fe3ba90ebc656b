//! Puts a notice into a message.

use std::cmp::Reverse;

use super::{Cut, FleetMessage, WireEvent, WireKind, WireLine};
use crate::Notice;
use crate::event::shorten::Gap;
use crate::fold::{Entry, Kind};
use crate::lines::{Line, Tag};
use crate::origins::without_count_markers;

/// Beside a kind's first example. The centre shows no more than a few.
const MORE_EXAMPLES: usize = 3;

impl FleetMessage {
    /// Adds the notice of the watch that is called `label`, with up to `room` bytes of its lines.
    /// The most severe kinds go first, and the lines of those that do not fit are counted.
    pub fn add_notice(&mut self, label: &str, notice: &Notice, mut room: usize) {
        let mut by_severity: Vec<_> = notice.kinds.iter().enumerate().collect();
        by_severity.sort_by_cached_key(|(_, kind)| Reverse(kind.first.severity()));
        let mut kept = Vec::new();
        for (index, kind) in by_severity {
            if kind.first.take_room(&mut room) {
                kept.push((index, kind));
            } else {
                self.left_out += kind.heard;
            }
        }
        kept.sort_by_key(|&(index, _)| index);
        for (_, kind) in kept {
            let mut others: Vec<_> = kind.others.iter().collect();
            others.sort_by_key(|entry| (!entry.odd, Reverse(entry.seq)));
            others.truncate(MORE_EXAMPLES);
            others.retain(|entry| entry.take_room(&mut room));
            others.sort_by_key(|entry| entry.seq);
            self.kinds.push(wire_kind(kind, &others));
        }
        self.left_out += notice.left_out;
        for remark in &notice.remarks {
            self.add_remark(label, remark);
        }
    }

    /// Adds something to say about the watch that is called `label`.
    pub fn add_remark(&mut self, label: &str, remark: &str) {
        self.remarks.push(format!("{label}: {remark}"));
    }
}

fn wire_kind(kind: &Kind, others: &[&Entry]) -> WireKind {
    let mut examples = vec![wire_event(&kind.first)];
    examples.extend(others.iter().map(|entry| wire_event(entry)));
    let times = reminder_count(kind.first.gist()[0]).unwrap_or(kind.times);
    WireKind { times, heard: kind.heard, examples }
}

/// The count of `[×59 since 12:00:03] line`. The centre shows counts its own way.
fn reminder_count(shown: &str) -> Option<u64> {
    shown.strip_prefix("[×")?.split([' ', ']']).next()?.parse().ok()
}

/// A stream's line that looks like a marker has been escaped, so each marker here is ours.
fn wire_event(entry: &Entry) -> WireEvent {
    let mut lines: Vec<WireLine> = Vec::new();
    for (index, (shown, is_heard)) in entry.lines().enumerate() {
        if let Some(gap) = Gap::parse(shown)
            && let Some(before) = lines.last_mut()
        {
            before.skipped = before.skipped.saturating_add((gap.lines + gap.library_frames) as u32);
            continue;
        }
        let shown = without_count_markers(shown);
        let Line { text, tag, .. } = Line::from_shown(shown, true);
        let cut = match tag {
            Tag::Cut => Some(Cut::TooLong),
            Tag::Unfinished => Some(Cut::Unfinished),
            _ => None,
        };
        let cause = index > 0 && index == entry.cause as usize;
        lines.push(WireLine { text: text.to_owned(), context: !is_heard, cause, cut, skipped: 0 });
    }
    WireEvent { lines, urgent: entry.urgent, odd: entry.odd, fingerprint: entry.fingerprint }
}
