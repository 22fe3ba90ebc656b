//! Counts a log's ordinary lines by kind, and samples the durations that they give.

use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::glance::Glance;
use crate::features::Measure;
use crate::listener::Settings;
use crate::reason::{Blame, blame};
use crate::text::secrets::below_name::LinesAbove;
use crate::text::whole_lines::{is_blank, lines_at, lines_back};
use crate::{Notice, Outline, one_line};

/// A census is handed over this long after its first line.
const PERIOD: Duration = Duration::from_secs(5);
/// It reads no more lines than this, so that a flood costs little more than a busy log.
const MAX_LINES: u64 = 10_000;
const MAX_ROWS: usize = 256;
const MAX_SAMPLES: usize = 16;
/// A line's kind is decided within this many bytes.
const READ_BYTES: usize = 2048;
const EXAMPLE_BYTES: usize = 300;

/// The lines of a few seconds.
#[derive(Debug, Clone)]
pub struct Census {
    /// All of them, heard or not.
    pub all: Arrivals,
    /// Those that belong to no heard event, by kind, in order of arrival.
    pub rows: Vec<CensusRow>,
    /// There were too many to read, so a kind without a row may have come too.
    pub is_partial: bool,
    /// The last of those lines, masked. Empty if there were none.
    pub last_line: String,
    /// A notice of the watch with nothing in it, for what its reader has to say.
    pub blank: Notice,
}

/// How many lines came, and how long before the end of the census.
#[derive(Debug, Clone, Copy)]
pub struct Arrivals {
    /// How many.
    pub times: u64,
    /// The age of the first,
    pub first: Duration,
    /// and of the last.
    pub last: Duration,
}

/// Lines that differ only in their numbers and values.
#[derive(Debug, Clone)]
pub struct CensusRow {
    /// What decides their kind.
    pub outline: Outline,
    /// The first, masked and shortened.
    pub line: String,
    /// When they came.
    pub arrivals: Arrivals,
    /// The measures of the first few lines.
    pub samples: Vec<Measure>,
}

impl CensusRow {
    /// Whether its lines tell of work that was done, so that it is no relief when they stop.
    pub fn is_routine(&self) -> bool {
        blame(&self.line) == Blame::None
    }
}

#[derive(Debug, Default)]
pub(crate) struct CensusTaker {
    /// When the first and the last line came.
    span: Option<(Instant, Instant)>,
    lines: u64,
    lines_read: u64,
    is_partial: bool,
    /// Until it is handed over, a row's arrivals count from the first line.
    rows: Vec<CensusRow>,
    by_skeleton: HashMap<u64, usize>,
    last_line: String,
}

impl CensusTaker {
    /// Counts lines of any sort.
    pub(crate) fn count(&mut self, now: Instant, lines: usize) {
        self.span.get_or_insert((now, now)).1 = now;
        self.lines += lines as u64;
    }

    /// Takes the whole lines of `text` from `start` on, which belong to no heard event.
    pub(crate) fn take(
        &mut self,
        now: Instant,
        (text, start): (&str, usize),
        above: &LinesAbove,
        settings: &Settings,
    ) {
        let elapsed = now.saturating_duration_since(self.span.get_or_insert((now, now)).0);
        let without_secret = |at: usize, line| {
            let earlier = lines_back(&text[..at]).chain(above.nearest_first());
            settings.redactor.mask_below_name(line, earlier)
        };
        let mut last = None;
        for (at, line) in lines_at(&text[start..]) {
            let at = start + at;
            if self.lines_read == MAX_LINES {
                self.is_partial = true;
                break;
            }
            if !line.starts_with([' ', '\t']) && !is_blank(line) && !settings.filter.excludes(line)
            {
                self.lines_read += 1;
                let start = &line[..line.floor_char_boundary(READ_BYTES)];
                let example = || example(&without_secret(at, line), settings);
                Glance::at(start, |glance| self.take_line(elapsed, glance, example));
                last = Some((at, line));
            }
        }
        if let Some((at, line)) = last {
            self.last_line.clear();
            self.last_line.push_str(&without_secret(at, line));
        }
    }

    fn take_line(&mut self, elapsed: Duration, line: Glance, example: impl FnOnce() -> String) {
        let row = match self.by_skeleton.get(&line.skeleton()) {
            Some(&index) => &mut self.rows[index],
            None if self.rows.len() == MAX_ROWS => return self.is_partial = true,
            None => {
                self.by_skeleton.insert(line.skeleton(), self.rows.len());
                self.rows.push_mut(CensusRow {
                    outline: line.outline(),
                    line: example(),
                    arrivals: Arrivals { times: 0, first: elapsed, last: elapsed },
                    samples: Vec::new(),
                })
            }
        };
        row.arrivals.times += 1;
        row.arrivals.last = elapsed;
        if row.arrivals.times <= MAX_SAMPLES as u64 && row.samples.len() < MAX_SAMPLES {
            row.samples.extend(line.measures());
        }
    }

    pub(crate) fn due(&self) -> Option<Instant> {
        self.span.map(|(first, _)| first + PERIOD)
    }

    pub(crate) fn finish(self, now: Instant, settings: &Settings, blank: Notice) -> Option<Census> {
        let Self { span, lines, is_partial, mut rows, last_line, .. } = self;
        let (first, last) = span?;
        let [first, last] = [first, last].map(|time| now.saturating_duration_since(time));
        for CensusRow { arrivals, .. } in &mut rows {
            arrivals.first = first.saturating_sub(arrivals.first);
            arrivals.last = first.saturating_sub(arrivals.last);
        }
        let (all, last_line) =
            (Arrivals { times: lines, first, last }, example(&last_line, settings));
        Some(Census { all, rows, is_partial, last_line, blank })
    }
}

fn example(line: &str, settings: &Settings) -> String {
    one_line(&settings.redactor.mask(line), EXAMPLE_BYTES)
}
