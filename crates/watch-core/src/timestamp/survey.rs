//! Judges by a log's first lines whether its times can be trusted, and where they begin.

use jiff::{SignedDuration, Timestamp};

/// Threads that share a log write a little out of order.
const JITTER: SignedDuration = SignedDuration::from_secs(60);
/// A time this far ahead of the lines after it is a stray.
const LEAP: SignedDuration = SignedDuration::from_hours(1);
/// A log may be quiet for weeks. A longer gap at its very edge is more likely a clock that was unset.
const LONGEST_QUIET: SignedDuration = SignedDuration::from_hours(30 * 24);
/// A lone time among this many lines without one is no more than a date that the log mentions.
const LINES_BESIDE_LONE_TIME: usize = 8;
const MOST_LINES_FOR_EACH_TIME: usize = 100;

/// Why a log cannot be replayed by its own times.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum UnreadableTimes {
    /// No line has a time, or hardly any.
    Missing,
    /// Lines such as this one have their time in a form that is unknown, or that can be read in
    /// two ways.
    UnknownForm(String),
    /// What was read as times goes back and forth, so it is something else, or the log is unsorted.
    OutOfOrder,
}

/// Where a log's times begin.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LogStart {
    /// The first time that is no stray.
    pub time: Timestamp,
    /// The offset of the line that has it.
    pub offset: usize,
}

impl LogStart {
    /// Whether a later line's `time` is a stray, given the `latest` time before it and the
    /// earliest of the `next` few, if the log goes on.
    pub fn is_stray(
        &self,
        latest: Timestamp,
        time: Timestamp,
        next: impl FnOnce() -> Option<Timestamp>,
    ) -> bool {
        time.duration_since(latest) > LEAP
            && match next() {
                Some(next) => time.duration_since(next) > LEAP,
                None => dwarfs(time.duration_since(latest), latest.duration_since(self.time)),
            }
    }

    /// Whether `time` is before the `latest` by more than the threads of one program would be.
    pub fn is_out_of_order(latest: Timestamp, time: Timestamp) -> bool {
        latest.duration_since(time) > JITTER
    }
}

/// What a log's first lines have for times.
#[derive(Debug, Default)]
pub(super) struct Survey {
    /// Each with the offset of its line.
    pub(super) times: Vec<(usize, Timestamp)>,
    /// These two leave out indented lines, which continue another.
    pub(super) without_time: usize,
    pub(super) unreadable: usize,
    pub(super) first_unreadable: String,
}

impl Survey {
    /// Fails unless enough of the lines have a time that was read.
    pub(super) fn check_coverage(&self) -> Result<(), UnreadableTimes> {
        let timed = self.times.len();
        if self.unreadable * 4 > timed {
            return Err(UnreadableTimes::UnknownForm(self.first_unreadable.clone()));
        }
        let is_lone = timed == 1 && self.without_time >= LINES_BESIDE_LONE_TIME;
        if is_lone || self.without_time > timed * MOST_LINES_FOR_EACH_TIME {
            return Err(UnreadableTimes::Missing);
        }
        Ok(())
    }

    /// Whether most lines have a time, and that moves forward.
    pub(super) fn looks_like_a_clock(&self) -> bool {
        let has_moved = self.times.first().map(|it| it.1) < self.times.last().map(|it| it.1);
        self.times.len() >= self.without_time && has_moved && self.start().is_ok()
    }

    pub(super) fn start(&self) -> Result<LogStart, UnreadableTimes> {
        let times = &self.times[self.leading_strays()..];
        let &(offset, time) = times.first().ok_or(UnreadableTimes::Missing)?;
        let (mut latest, mut steps, mut steps_back) = (time, 0, 0);
        for &[(_, before), (_, time)] in times.array_windows() {
            if goes_from_twelve_to_one(before, time) {
                return Err(UnreadableTimes::OutOfOrder);
            }
            steps += usize::from(time != before);
            steps_back += usize::from(time < before && LogStart::is_out_of_order(latest, time));
            latest = if before.duration_since(time) > LEAP { time } else { latest.max(time) };
        }
        if steps_back > 3 && steps_back * 4 > steps {
            return Err(UnreadableTimes::OutOfOrder);
        }
        Ok(LogStart { time, offset })
    }

    /// How many of the first times are cut off from all that follow: a build's date in a banner,
    /// or the lines of a machine that has not yet set its clock.
    fn leading_strays(&self) -> usize {
        let Some(&(_, last)) = self.times.last() else { return 0 };
        let (first, middle) = (self.times[0].1, self.times[self.times.len() / 2].1);
        let is_cut_off = |&count: &usize| {
            let (before, next) = (self.times[count - 1].1, self.times[count].1);
            let is_ahead = first.duration_since(middle) > LEAP && middle >= next;
            (is_ahead && before.duration_since(next) > LEAP)
                || dwarfs(next.duration_since(before), last.duration_since(next))
        };
        (1..=self.times.len().div_ceil(10).min(self.times.len() / 3)).find(is_cut_off).unwrap_or(0)
    }
}

/// So does a clock of twelve hours whose AM and PM are missing, or are in another language.
fn goes_from_twelve_to_one(before: Timestamp, after: Timestamp) -> bool {
    let hour = |time: Timestamp| time.as_second().div_euclid(3600);
    hour(before) % 24 == 12 && hour(before) - hour(after) == 11
}

/// Whether a `gap` is too long to belong to a log that otherwise lasts for `length`.
fn dwarfs(gap: SignedDuration, length: SignedDuration) -> bool {
    gap > LONGEST_QUIET && length.is_positive() && gap / 10 > length
}
