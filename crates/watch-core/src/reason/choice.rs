//! Grants the strongest claims while there is room, and marks what is left out.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::claims::{Ground, LineClaim};
use super::printed::Printed;
use super::quote::{Quote, Quoter};
use super::report::{self, DOWN, UP};
use super::wording::Blame;
use super::{Focus, ReasonLine};
use crate::event::shape::Role;
use crate::event::shorten::Gap;

/// What a marker usually takes.
const MARKER_BYTES: usize = "[… 10 more lines]\n".len();
/// A failure's line is clipped to this, and any other line to less.
const FAILURE_LINE_BYTES: usize = 400;
const OTHER_LINE_BYTES: usize = 240;
/// A line takes at most half the room, unless that is less than this.
const MIN_LINE_BYTES: usize = 100;
/// Further lines of a kind are only counted.
const MAX_OF_KIND: usize = 6;

/// The more a command printed, the less sure it is that the failures found are the cause. So the
/// lines that are not failures may fill the reason up to this part of the output,
const PRINTED_BYTES_PER_BYTE_SHOWN: usize = 4;
/// or at least up to this for the reports of failures,
const MIN_REPORT_ROOM: usize = 1200;
/// and to this for guesses, where there is a failure to show.
const MIN_GUESS_ROOM: usize = 400;

/// How long a reason may grow by lines on each ground.
#[derive(Debug, Clone, Copy)]
pub(super) struct Allotment {
    failures: usize,
    reports: usize,
    guesses: usize,
}

impl Allotment {
    pub(super) fn new(room: usize, focus: Focus, printed_bytes: usize, lines: &[Printed]) -> Self {
        let share = printed_bytes / PRINTED_BYTES_PER_BYTE_SHOWN;
        let reports = share.max(MIN_REPORT_ROOM).min(room);
        let is_explained = |line: &Printed| line.blame == Blame::Failure && line.summing.is_none();
        let guesses = match focus {
            Focus::Failures => 0,
            Focus::Ending if lines.iter().any(is_explained) => share.max(MIN_GUESS_ROOM).min(room),
            Focus::Ending => reports,
        };
        Self { failures: room, reports, guesses }
    }

    fn room(&self, ground: Ground) -> usize {
        match ground {
            Ground::Failure => self.failures,
            Ground::Report => self.reports,
            Ground::Guess => self.guesses,
        }
    }
}

/// The lines that are chosen for a reason.
pub(super) struct Choice<'a> {
    lines: &'a [Printed<'a>],
    claims: &'a [LineClaim],
    allotment: Allotment,
    chosen: BTreeMap<usize, Quote>,
    /// Each text that the reader gets or has had, with its line if it is chosen.
    told: HashMap<&'a str, Option<usize>>,
    /// The chosen texts, strongest first.
    granted: Vec<&'a str>,
}

impl<'a> Choice<'a> {
    pub(super) fn new(lines: &'a [Printed], claims: &'a [LineClaim], allotment: Allotment) -> Self {
        let (chosen, told, granted) = Default::default();
        Self { lines, claims, allotment, chosen, told, granted }
    }

    pub(super) fn grant_claims(&mut self, quoter: &Quoter, is_shown: &dyn Fn(&str) -> bool) {
        let claims = self.claims;
        let mut order: Vec<_> = (0..claims.len()).filter(|&at| claims[at].strength > 0.0).collect();
        order.sort_by(|&a, &b| claims[b].strength.total_cmp(&claims[a].strength));

        let mut chosen_of_kind = HashMap::<u64, usize>::default();
        let mut bytes = 0;
        for index in order {
            let line = &self.lines[index];
            let room = self.allotment.room(claims[index].ground);
            let alike = chosen_of_kind.entry(line.kind).or_default();
            if bytes >= room || *alike == MAX_OF_KIND || self.told.contains_key(line.text()) {
                continue;
            }
            let quote = quoter.quote(line.whole, max_line_bytes(line, self.allotment.failures));
            if is_shown(&quote.masked) || is_shown(&quote.text) {
                self.told.insert(line.text(), None);
                continue;
            }
            // A line splits a gap in two, shortens one or closes one.
            let markers = 1 - self.chosen_beside(index) as isize;
            let wanted = (bytes + quote.text.len() + 1)
                .saturating_add_signed(markers * MARKER_BYTES as isize);
            if !quote.text.is_empty() && (wanted <= room + MARKER_BYTES || self.chosen.is_empty()) {
                bytes = wanted;
                *alike += 1;
                self.told.insert(line.text(), Some(index));
                self.granted.push(line.text());
                self.chosen.insert(index, quote);
            }
        }
        self.move_repeats_up(quoter);
    }

    /// Of two reports that share a line, the first keeps it, so that it reads whole.
    fn move_repeats_up(&mut self, quoter: &Quoter) {
        for (index, line) in self.lines.iter().enumerate() {
            if let Some(&Some(later)) = self.told.get(line.text())
                && later > index
                && self.claims[index].ground > Ground::Guess
                && self.chosen_beside(index) > 0
            {
                let quote = quoter.quote(line.whole, max_line_bytes(line, self.allotment.failures));
                self.chosen.remove(&later);
                self.chosen.insert(index, quote);
                self.told.insert(line.text(), Some(index));
            }
        }
    }

    /// How many of the lines just above and below `index` are chosen.
    fn chosen_beside(&self, index: usize) -> usize {
        let nearest = |direction| {
            report::neighbours(self.lines, index, direction).find(|&at| self.lines[at].has_words)
        };
        [UP, DOWN].into_iter().filter_map(nearest).filter(|at| self.chosen.contains_key(at)).count()
    }

    /// The chosen lines with their markers. The lengths of markers and envelopes were a guess, so
    /// the weakest lines may yet have to go.
    pub(super) fn into_reason(mut self, focus: Focus) -> Vec<ReasonLine> {
        loop {
            let reason = self.write(focus);
            let bytes: usize = reason.iter().map(|line| line.text().len() + 1).sum();
            if bytes <= self.allotment.failures {
                return reason;
            }
            if let Some(weakest) = self.granted.pop()
                && let Some(Some(index)) = self.told.remove(weakest)
                && let Some(quote) = self.chosen.remove(&index)
                && self.chosen.is_empty()
            {
                return vec![ReasonLine::Said { text: quote.text, blame: self.lines[index].blame }];
            }
        }
    }

    fn write(&self, focus: Focus) -> Vec<ReasonLine> {
        let mut reason = Vec::new();
        let mut gap = Gap::default();
        let mut previous: Option<&Quote> = None;
        // Library frames are named only in a trace of which something is said.
        let mut is_in_said_trace = false;
        for (index, line) in self.lines.iter().enumerate() {
            if focus == Focus::Ending && index > 0 {
                gap.lines += line.number - self.lines[index - 1].number - 1;
            }
            if let Some(quote) = self.chosen.get(&index) {
                let gap = std::mem::take(&mut gap);
                // An ending is known to be the end of more.
                if gap != Gap::default() && (previous.is_some() || focus == Focus::Failures) {
                    reason.push(ReasonLine::Omitted(gap.marker()));
                }
                reason.push(ReasonLine::Said { text: quote.after(previous), blame: line.blame });
                previous = Some(quote);
                is_in_said_trace = true;
            } else if line.is_library && is_in_said_trace {
                gap.library_frames += usize::from(line.is_frame);
            } else if self.is_missed(index, focus) {
                gap.lines += 1;
                is_in_said_trace &= line.is_in_frame || line.role == Role::Opener;
            }
        }
        if gap != Gap::default() && previous.is_some() {
            reason.push(ReasonLine::Omitted(gap.marker()));
        }
        reason
    }

    /// Whether a line that is not chosen counts towards a marker.
    fn is_missed(&self, index: usize, focus: Focus) -> bool {
        let line = &self.lines[index];
        line.has_words
            && (focus == Focus::Ending || self.claims[index].ground > Ground::Guess)
            && !self.told.contains_key(line.text())
            && !report::is_surrounding_source(self.lines, index)
    }
}

fn max_line_bytes(line: &Printed, room: usize) -> usize {
    let usual = if line.blame == Blame::Failure { FAILURE_LINE_BYTES } else { OTHER_LINE_BYTES };
    usual.min((room / 2).max(MIN_LINE_BYTES)).min(room - 1)
}
