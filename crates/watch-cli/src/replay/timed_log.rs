//! Gives each line of a log its time: its own, or one at a fixed pace.

use std::time::Duration;

use jiff::Timestamp;
use watch_core::{LogStart, TimeFormat, TimeReader, UnreadableTimes};

use super::lines::{count_lines_with_text, lines_back, piece, split_lines};
use super::log::LogReader;
use crate::failure::Failure;

/// Whether a time is a stray shows in this many times after it, within this many bytes.
const WITNESSES: usize = 3;
const LOOK_AHEAD_BYTES: usize = 32 * 1024;

pub(super) struct TimedLog {
    log: LogReader,
    timing: Timing,
}

enum Timing {
    Own(OwnTimes),
    /// So far apart, after so many lines.
    Pace(Duration, u64),
    /// The log has no text.
    None,
}

struct OwnTimes {
    reader: TimeReader,
    start: LogStart,
    /// The lines before the start, whose times are strays, take this many bytes more.
    before_start: usize,
    /// The latest time read, which a line without one, or with an earlier one, shares.
    latest: Timestamp,
    has_run_backwards: bool,
}

impl TimedLog {
    pub(super) fn paced(log: LogReader, pace: Duration) -> Self {
        Self { log, timing: Timing::Pace(pace, 0) }
    }

    /// Refuses a log whose first lines show that its times cannot be read.
    pub(super) fn by_own_times(
        mut log: LogReader,
        format: Option<TimeFormat>,
    ) -> Result<Self, Failure> {
        let mut reader = TimeReader::new(format, log.modified);
        let block = log.block()?;
        if block.trim_ascii().is_empty() {
            return Ok(Self { log, timing: Timing::None });
        }
        let start = reader.survey(split_lines(block)).map_err(|why| refusal(&log.name, why))?;
        let (before_start, latest) = (start.offset, start.time);
        let times = OwnTimes { reader, start, before_start, latest, has_run_backwards: false };
        Ok(Self { log, timing: Timing::Own(times) })
    }

    pub(super) fn name(&self) -> &str {
        &self.log.name
    }

    pub(super) fn is_paced(&self) -> bool {
        matches!(self.timing, Timing::Pace(..))
    }

    /// The time of its first line, if it has one of its own.
    pub(super) fn start(&self) -> Option<Timestamp> {
        let Timing::Own(times) = &self.timing else { return None };
        Some(times.start.time)
    }

    pub(super) fn has_run_backwards(&self) -> bool {
        matches!(&self.timing, Timing::Own(times) if times.has_run_backwards)
    }

    /// Takes over from a paced log that has ended.
    pub(super) fn follow(&mut self, earlier: &Self) {
        if let Timing::Pace(pace, lines) = earlier.timing {
            self.timing = Timing::Pace(pace, lines);
        }
    }

    /// Its next lines, which are none at its end.
    pub(super) fn unread(&mut self) -> Result<&[u8], Failure> {
        self.log.block()
    }

    /// The time of its next line, or at its end of its last one. Ask once for each line.
    pub(super) fn next_time(&mut self) -> Result<Option<Timestamp>, Failure> {
        let length = piece(self.log.block()?, 0).len();
        self.time_after(length)
    }

    /// Moves past the line whose [time](Self::next_time) was asked for.
    pub(super) fn consume_line(&mut self, length: usize) {
        if let Timing::Own(times) = &mut self.timing {
            times.before_start = times.before_start.saturating_sub(length);
        }
        self.log.consume(length);
    }

    /// Moves past whole lines, reading only the last time among them.
    pub(super) fn pass(&mut self, length: usize) -> Result<(), Failure> {
        self.time_after(length)?;
        self.consume_line(length);
        Ok(())
    }

    /// The time once the next `length` bytes have been written.
    fn time_after(&mut self, length: usize) -> Result<Option<Timestamp>, Failure> {
        let (lines, ahead) = self.log.block()?.split_at(length);
        match &mut self.timing {
            Timing::Own(times) => {
                times.read_last_of(lines, ahead);
                times.reader.check().map_err(|why| refusal(&self.log.name, why))?;
                Ok(Some(times.latest))
            }
            Timing::Pace(pace, before) => {
                *before += count_lines_with_text(lines);
                Ok(Some(paced(*pace, before.saturating_sub(1))))
            }
            Timing::None => Ok(None),
        }
    }
}

impl OwnTimes {
    fn read_last_of(&mut self, lines: &[u8], ahead: &[u8]) {
        let lines = lines.get(self.before_start..).unwrap_or_default();
        // A line's end, and the blank lines after it, are not worth a look.
        let mut lines = lines_back(lines.trim_ascii_end());
        let Some(time) = lines.find_map(|line| self.reader.read(line)) else { return };
        let earliest_ahead = || {
            let mut reader = self.reader.clone();
            let lines = split_lines(piece(ahead, LOOK_AHEAD_BYTES));
            lines.filter_map(|line| reader.read(line)).take(WITNESSES).min()
        };
        if !self.start.is_stray(self.latest, time, earliest_ahead) {
            self.has_run_backwards |= LogStart::is_out_of_order(self.latest, time);
            self.latest = self.latest.max(time);
        }
    }
}

/// A paced log starts at the epoch, and at worst stops a thousand years later.
fn paced(pace: Duration, lines: u64) -> Timestamp {
    const LONGEST_MILLIS: u128 = 1000 * 365 * 86_400_000;
    let millis = (pace.as_millis() * u128::from(lines)).min(LONGEST_MILLIS);
    Timestamp::UNIX_EPOCH + Duration::from_millis(millis as u64)
}

fn refusal(name: &str, why: UnreadableTimes) -> Failure {
    let cause = match why {
        UnreadableTimes::Missing => format!("found no times in {name}, or too few"),
        UnreadableTimes::UnknownForm(line) => {
            format!("cannot read the time of lines in {name} such as `{line}`")
        }
        UnreadableTimes::OutOfOrder => {
            format!("what look like times in {name} are out of order, or are no times")
        }
    };
    Failure::refused(format!(
        "{cause}; describe its times as in --time-format '%d.%m.%Y %H:%M:%S', or put its lines \
         apart with --pace 1s"
    ))
}
