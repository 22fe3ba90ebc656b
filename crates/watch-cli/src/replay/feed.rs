//! Feeds logs to a replay, each line at its time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::SystemTime;

use jiff::Timestamp;
use watch_jobs::{Replay, SCOUTED_BYTES};

use super::lines::piece;
use super::timed_log::TimedLog;
use crate::failure::Failure;

/// A watch would take a much larger piece for a flood, and read only its end for a verdict.
const MAX_READ_BYTES: usize = 8 * 1024;

/// A Unix system has a time for any date that a log can give.
pub(super) fn system_time(time: Timestamp) -> SystemTime {
    time.try_into().unwrap_or(SystemTime::UNIX_EPOCH)
}

/// Merges logs by time, so that rotated ones may be named in any order. Paced ones follow each
/// other.
pub(super) struct Feed {
    pub(super) replay: Replay,
    /// Each is the stream that has its index for a number.
    logs: Vec<ScoutedLog>,
    /// The logs that are under way, by the time of their next line, or of their end.
    due: BinaryHeap<Reverse<(Timestamp, usize)>>,
    /// The time of the latest line so far.
    pub(super) clock: Timestamp,
    /// The lines that are being fed in one piece.
    read: Vec<u8>,
}

struct ScoutedLog {
    log: TimedLog,
    is_scouted: bool,
    /// For each scout, how many of the next bytes it has found something in.
    of_interest: [usize; SCOUTED_BYTES.len()],
}

impl Feed {
    pub(super) fn new(
        replay: Replay,
        logs: Vec<TimedLog>,
        start: Timestamp,
    ) -> Result<Self, Failure> {
        let under_way = if logs.iter().any(TimedLog::is_paced) { 1 } else { logs.len() };
        let scouted = |(stream, log)| ScoutedLog {
            log,
            is_scouted: !replay.needs_every_time(stream),
            of_interest: Default::default(),
        };
        let logs = (0..).zip(logs).map(scouted).collect();
        let mut feed =
            Self { replay, logs, due: BinaryHeap::new(), clock: start, read: Vec::new() };
        (0..under_way).try_for_each(|index| feed.schedule(index))?;
        Ok(feed)
    }

    pub(super) fn logs(&self) -> impl Iterator<Item = &TimedLog> {
        self.logs.iter().map(|scouted| &scouted.log)
    }

    /// Feeds the next lines or ends a log, and tells whether there was either to do.
    pub(super) fn step(&mut self) -> Result<bool, Failure> {
        let Some(Reverse((time, index))) = self.due.pop() else { return Ok(false) };
        self.advance_to(time);

        let ScoutedLog { log, of_interest, is_scouted } = &mut self.logs[index];
        let line = piece(log.unread()?, 0);
        let length = line.len();
        if length == 0 {
            self.close(index)?;
        } else if *is_scouted {
            self.replay.handle_bytes(index as u64, line);
            log.consume_line(length);
            *of_interest = of_interest.map(|bytes| bytes.saturating_sub(length));
            self.schedule(index)?;
        } else {
            self.feed_one_read(index)?;
        }
        Ok(true)
    }

    fn advance_to(&mut self, time: Timestamp) {
        self.clock = self.clock.max(time);
        self.replay.advance_to(system_time(self.clock));
    }

    /// Feeds a log's next line together with those that follow it closely.
    fn feed_one_read(&mut self, index: usize) -> Result<(), Failure> {
        let end = Timestamp::try_from(self.replay.end_of_read()).unwrap_or(self.clock);
        let (log, mut latest) = (&mut self.logs[index].log, self.clock);
        self.read.clear();
        let next = loop {
            let line = piece(log.unread()?, 0);
            let length = line.len();
            self.read.extend_from_slice(line);
            log.consume_line(length);
            let next = Reverse((log.next_time()?.unwrap_or(latest), index));
            let Reverse((time, _)) = next;
            let is_first = self.due.peek().is_none_or(|other| next > *other);
            if time > end || !is_first || length == 0 || self.read.len() >= MAX_READ_BYTES {
                break next;
            }
            latest = latest.max(time);
        };
        self.advance_to(latest);
        self.replay.handle_bytes(index as u64, &self.read);
        self.due.push(next);
        Ok(())
    }

    fn close(&mut self, index: usize) -> Result<(), Failure> {
        self.replay.handle_close(index as u64);
        match &mut self.logs[index..] {
            [ended, next, ..] if next.log.is_paced() => next.log.follow(&ended.log),
            _ => return Ok(()),
        }
        self.schedule(index + 1)
    }

    fn schedule(&mut self, index: usize) -> Result<(), Failure> {
        if self.logs[index].is_scouted {
            self.feed_unheard(index)?;
        }
        // A log without a line has no time, and ends at once.
        let time = self.logs[index].log.next_time()?.unwrap_or(self.clock);
        self.due.push(Reverse((time, index)));
        Ok(())
    }

    /// Feeds whole pieces whose time does not matter, up to the next line whose time may.
    fn feed_unheard(&mut self, index: usize) -> Result<(), Failure> {
        let (ScoutedLog { log, of_interest, .. }, stream) = (&mut self.logs[index], index as u64);
        while let Some(scout) = of_interest.iter().position(|&bytes| bytes == 0) {
            let unread = log.unread()?;
            let within = scout.checked_sub(1).map_or(unread.len(), |wider| of_interest[wider]);
            let lines = piece(&unread[..within], SCOUTED_BYTES[scout]);
            let length = lines.len();
            if length == 0 {
                break;
            } else if self.replay.is_indifferent_to(scout, stream, lines) {
                self.replay.handle_bytes(stream, lines);
                log.pass(length)?;
                *of_interest = of_interest.map(|bytes| bytes.saturating_sub(length));
            } else {
                of_interest[scout] = length;
            }
        }
        Ok(())
    }
}
