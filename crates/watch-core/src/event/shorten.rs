//! Takes the middle out of an event that is too long.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::worth::{Rated, Worth, rate};
use crate::text::display::{CUT, clip};

/// What a marker for missing lines usually takes.
const GAP_BYTES: usize = "\n[… 100 library frames]".len();
/// Where all frames are a library's, those within this many lines of a message stay.
const NEAR_MESSAGE: usize = 4;
/// No line is cut shorter than this.
const MIN_LINE_BYTES: usize = 100;

/// A line of an event.
#[derive(Debug, Clone)]
pub(crate) struct EventLine<'a> {
    pub(crate) text: Cow<'a, str>,
    pub(crate) is_heard: bool,
}

/// What a marker stands for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Gap {
    pub(crate) lines: usize,
    pub(crate) library_frames: usize,
}

impl Gap {
    /// `None` unless `line` is a marker. A stream's line that starts like one has been escaped.
    pub(crate) fn parse(line: &str) -> Option<Self> {
        let mut gap = Self::default();
        for count in line.strip_prefix("[… ")?.split(", ") {
            let (number, what) = count.split_once(' ')?;
            if what.starts_with("library") {
                gap.library_frames = number.parse().ok()?;
            } else {
                gap.lines = number.parse().ok()?;
            }
        }
        Some(gap)
    }

    pub(crate) fn marker(self) -> String {
        let counts = [(self.lines, "more line"), (self.library_frames, "library frame")];
        let counts = counts.into_iter().filter(|&(count, _)| count > 0);
        let counts: Vec<_> = counts
            .map(|(count, what)| format!("{count} {what}{}", if count == 1 { "" } else { "s" }))
            .collect();
        format!("[… {}]", counts.join(", "))
    }
}

/// The lines that matter most, with markers for the others, in `room` bytes. Runs of library
/// frames go even if that leaves room to spare. With `keeps_heard`, every heard line stays whole
/// whatever that takes; otherwise only the first is sure to stay, cut if need be.
pub(crate) fn shorten<'a>(
    mut lines: Vec<EventLine<'a>>,
    room: usize,
    keeps_heard: bool,
) -> Vec<EventLine<'a>> {
    let rated = rate(lines.iter().map(|line| &*line.text));
    let order = order_of_worth(&lines, &rated);
    for (place, &index) in order.iter().enumerate() {
        let line = &mut lines[index];
        let most = (room / if place < 2 { 2 } else { 4 }).max(MIN_LINE_BYTES.min(room / 2));
        if line.text.len() > most && !(keeps_heard && line.is_heard) {
            line.text = clip(line.text.trim_ascii_end(), most, CUT).into_owned().into();
        }
    }

    let mut is_kept: Vec<_> = lines.iter().map(|line| keeps_heard && line.is_heard).collect();
    let mut bytes = length(&with_gaps(&lines, &rated, &is_kept));
    let mut added = Vec::new();
    for index in order {
        let is_gap = |at: Option<usize>| at.is_some_and(|at| is_kept.get(at) == Some(&false));
        let gaps = usize::from(is_gap(index.checked_sub(1))) + usize::from(is_gap(Some(index + 1)));
        let wanted =
            (bytes + lines[index].text.len() + 1 + gaps * GAP_BYTES).saturating_sub(GAP_BYTES);
        if !is_kept[index] && (wanted <= room || added.is_empty()) {
            is_kept[index] = true;
            added.push(index);
            bytes = wanted;
        }
    }
    // The markers' lengths were a guess.
    loop {
        let shortened = with_gaps(&lines, &rated, &is_kept);
        if length(&shortened) <= room || added.len() <= 1 {
            return shortened;
        }
        if let Some(index) = added.pop() {
            is_kept[index] = false;
        }
    }
}

/// The lines that are worth showing: the first heard one, the last exception, and then by their
/// worth. Among equals, those near a message come first, and the middle of a long run last.
fn order_of_worth(lines: &[EventLine], rated: &[Rated]) -> Vec<usize> {
    let first_heard = lines.iter().position(|line| line.is_heard).unwrap_or(0);
    let last_exception = rated.iter().rposition(|line| line.exception.is_some());
    let is_filtered = lines.iter().any(|line| !line.is_heard);
    let has_own_frames = rated.iter().any(|line| line.is_frame && line.worth > Worth::Library);
    let is_anchor = |index: usize| index == first_heard || rated[index].worth == Worth::Message;
    let distances = distances(lines.len(), is_anchor);

    let mut order = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let worth = match rated[index].worth {
            _ if index == first_heard || (is_filtered && line.is_heard) => Worth::Message,
            _ if Gap::parse(&line.text).is_some() => continue,
            Worth::Library if !has_own_frames && distances[index] <= NEAR_MESSAGE => Worth::Plain,
            Worth::Library | Worth::Nothing => continue,
            worth => worth,
        };
        let precedence = (index != first_heard, Some(index) != last_exception);
        let from_an_end = index.min(lines.len() - 1 - index);
        order.push((precedence, Reverse(worth), distances[index], from_an_end, index));
    }
    order.sort_unstable();
    order.into_iter().map(|(.., index)| index).collect()
}

/// How far each line is from the nearest anchor, or from the event's end.
fn distances(count: usize, is_anchor: impl Fn(usize) -> bool) -> Vec<usize> {
    let mut distances = vec![0; count];
    let mut distance = count;
    for (index, nearest) in distances.iter_mut().enumerate() {
        distance = if is_anchor(index) { 0 } else { distance + 1 };
        *nearest = distance;
    }
    distance = NEAR_MESSAGE;
    for (index, nearest) in distances.iter_mut().enumerate().rev() {
        distance = if is_anchor(index) { 0 } else { distance + 1 };
        *nearest = distance.min(*nearest);
    }
    distances
}

fn with_gaps<'a>(lines: &[EventLine<'a>], rated: &[Rated], is_kept: &[bool]) -> Vec<EventLine<'a>> {
    let mut shown = Vec::new();
    let mut gap = Gap::default();
    let end_gap = |gap: &mut Gap, shown: &mut Vec<EventLine>| {
        if *gap != Gap::default() {
            shown.push(EventLine { text: std::mem::take(gap).marker().into(), is_heard: false });
        }
    };
    for ((line, rated), &is_kept) in lines.iter().zip(rated).zip(is_kept) {
        if is_kept {
            end_gap(&mut gap, &mut shown);
            shown.push(line.clone());
        } else if let Some(earlier) = Gap::parse(&line.text) {
            gap.lines += earlier.lines;
            gap.library_frames += earlier.library_frames;
        } else if rated.worth == Worth::Library {
            gap.library_frames += usize::from(rated.is_frame);
        } else if line.is_heard || line.text.contains(char::is_alphanumeric) {
            // An underline or a border is not worth a marker.
            gap.lines += 1;
        }
    }
    end_gap(&mut gap, &mut shown);
    shown
}

fn length(lines: &[EventLine]) -> usize {
    lines.iter().map(|line| line.text.len() + 1).sum::<usize>().saturating_sub(1)
}
