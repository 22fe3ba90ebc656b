//! Feeds logs to a replay, each line at its time.
//!
//! Reading a line's time costs far more than ignoring the line. So scouts, which are listeners
//! like the replay's own, go ahead: a piece in which they hear nothing is fed whole, and only the
//! few lines around a heard one have their times read.

use std::time::{Duration, Instant, SystemTime};

use jiff::{SignedDuration, Timestamp};
use watch_core::{Listener, TimeReader};
use watch_jobs::Replay;

use super::lines::{count_lines_with_text, piece, split_lines};
use super::log::LogReader;
use crate::failure::Failure;

/// What each scout takes at a time. The second sees only the pieces in which the first heard something.
const PIECE_BYTES: [usize; 2] = [32 * 1024, 1024];
/// A line this far ahead of the clock is believed only if the next one agrees.
const LEAP: SignedDuration = SignedDuration::from_hours(1);
/// Threads that share a log write a little out of order, which is not worth a mention.
const JITTER: SignedDuration = SignedDuration::from_secs(60);

/// Where lines get their times.
pub(super) enum Timing {
    Own(TimeReader),
    /// So far apart, after so many lines.
    Pace(Duration, u64),
}

impl Timing {
    /// The time of the first line that has one. It consumes nothing.
    fn first_in(&mut self, lines: &[u8]) -> Option<Timestamp> {
        match self {
            Self::Own(times) => split_lines(lines).find_map(|line| times.read(line)),
            Self::Pace(pace, before) => Some(paced(*pace, *before)),
        }
    }

    /// Passes `lines`, and gives the time of the last that has one.
    fn pass(&mut self, lines: &[u8]) -> Option<Timestamp> {
        match self {
            Self::Own(times) => split_lines(lines).rev().find_map(|line| times.read(line)),
            Self::Pace(pace, before) => {
                *before += count_lines_with_text(lines);
                Some(paced(*pace, before.checked_sub(1)?))
            }
        }
    }
}

/// A paced log starts at the epoch, and at worst stops a thousand years later.
fn paced(pace: Duration, lines: u64) -> Timestamp {
    const LONGEST_MILLIS: u128 = 1000 * 365 * 86_400_000;
    let millis = (pace.as_millis() * u128::from(lines)).min(LONGEST_MILLIS);
    Timestamp::UNIX_EPOCH + Duration::from_millis(millis as u64)
}

/// A Unix system has a time for any date that a log can give.
pub(super) fn system_time(time: Timestamp) -> SystemTime {
    time.try_into().unwrap_or(SystemTime::UNIX_EPOCH)
}

/// A log and how far it has been fed.
pub(super) struct FedLog {
    log: LogReader,
    place: FeedPosition,
}

struct FeedPosition {
    stream: u64,
    timing: Timing,
    /// The latest time read, which a line without one shares.
    latest: Option<Timestamp>,
}

impl FedLog {
    pub(super) fn new(log: LogReader, stream: u64, timing: Timing) -> Self {
        Self { log, place: FeedPosition { stream, timing, latest: None } }
    }

    /// The time of its next line. `None` at its end.
    pub(super) fn next_time(&mut self) -> Result<Option<Timestamp>, Failure> {
        let block = self.log.block()?;
        if block.trim_ascii().is_empty() && self.place.latest.is_none() || block.is_empty() {
            return Ok(None);
        }
        // Lines without a time belong to the one before them.
        let searched = if self.place.latest.is_some() { piece(block, 0) } else { block };
        match self.place.timing.first_in(searched).or(self.place.latest) {
            Some(time) => Ok(Some(time)),
            None => Err(Failure::refused(format!(
                "found no times in {}; put its lines apart with --pace 1s, or describe its times \
                 with --time-format '%d.%m.%Y %H:%M:%S'",
                self.log.name
            ))),
        }
    }

    /// Takes over from a paced log that has ended.
    pub(super) fn follow(&mut self, earlier: &FedLog) {
        if let Timing::Pace(pace, lines) = earlier.place.timing {
            self.place.timing = Timing::Pace(pace, lines);
        }
    }
}

struct Scout {
    listener: Listener,
    offset: u64,
}

impl Scout {
    fn hears(&mut self, piece: &[u8]) -> bool {
        let now = Instant::now();
        self.listener.handle_bytes(now, 0, self.offset, piece);
        self.offset += piece.len() as u64;
        let has_heard = self.listener.has_unsent() || self.listener.has_matched_until();
        if has_heard {
            self.listener.flush(now);
        }
        has_heard
    }
}

pub(super) struct Feed {
    pub(super) replay: Replay,
    /// Empty if unheard lines matter too, as they do to `--silence`.
    scouts: Vec<Scout>,
    /// The time of the latest line so far.
    pub(super) clock: Timestamp,
    pub(super) ran_backwards: bool,
}

impl Feed {
    pub(super) fn new(replay: Replay, start: Timestamp) -> Self {
        let scout = |_| Some(Scout { listener: replay.scout()?, offset: 0 });
        let scouts = PIECE_BYTES.iter().filter_map(scout).collect();
        Self { replay, scouts, clock: start, ran_backwards: false }
    }

    /// Feeds at least a line and at most a block, stopping before a line later than `until`.
    pub(super) fn feed(
        &mut self,
        input: &mut FedLog,
        until: Option<Timestamp>,
    ) -> Result<(), Failure> {
        let FedLog { log, place } = input;
        let block = log.block()?;
        let mut length = block.len();
        if let Some(until) = until
            && let Timing::Own(times) = &mut place.timing
            && split_lines(block).rev().find_map(|line| times.read(line)) > Some(until)
        {
            length = piece(block, 0).len();
            length += split_lines(&block[length..])
                .take_while(|line| times.read(line) <= Some(until))
                .map(<[u8]>::len)
                .sum::<usize>();
        }
        self.feed_pieces(place, block, length, 0);
        log.consume(length);
        Ok(())
    }

    /// Feeds the first `length` bytes of `block`. The rest is there to look ahead in.
    fn feed_pieces(
        &mut self,
        place: &mut FeedPosition,
        mut block: &[u8],
        mut length: usize,
        level: usize,
    ) {
        while length > 0 {
            let bytes = if level < self.scouts.len() { PIECE_BYTES[level] } else { 0 };
            let piece = piece(&block[..length], bytes);
            match self.scouts.get_mut(level).map(|scout| scout.hears(piece)) {
                Some(false) if self.replay.is_indifferent_to(piece) => {
                    place.latest = place.timing.pass(piece).or(place.latest);
                    self.replay.handle_bytes(place.stream, piece);
                }
                Some(_) => self.feed_pieces(place, block, piece.len(), level + 1),
                None => self.feed_line(place, piece, &block[piece.len()..]),
            }
            block = &block[piece.len()..];
            length -= piece.len();
        }
    }

    fn feed_line(&mut self, place: &mut FeedPosition, line: &[u8], ahead: &[u8]) {
        let own = place.timing.pass(line).filter(|&time| {
            let is_leap = time.duration_since(self.clock) > LEAP;
            let mut next = || place.timing.first_in(piece(ahead, PIECE_BYTES[0]));
            !(is_leap && next().is_some_and(|next| time.duration_since(next) > LEAP))
        });
        place.latest = own.or(place.latest);
        if let Some(time) = place.latest {
            self.ran_backwards |= self.clock.duration_since(time) > JITTER;
            self.clock = self.clock.max(time);
            self.replay.advance_to(system_time(self.clock));
        }
        self.replay.handle_bytes(place.stream, line);
    }

    pub(super) fn close(&mut self, input: &FedLog) {
        self.clock = self.clock.max(input.place.latest.unwrap_or(self.clock));
        self.replay.advance_to(system_time(self.clock));
        self.replay.handle_close(input.place.stream);
    }
}
