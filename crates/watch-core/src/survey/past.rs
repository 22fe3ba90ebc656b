//! Listens to what some logs already hold, on their own clock.

use std::collections::VecDeque;
use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;

use super::{PastReport, Survey};
use crate::{Filter, Listener, Settings, TimeReader};

/// A sparse log has a report for nearly every line, so only the newest so many notices are kept,
/// and as many censuses.
const MAX_REPORTS: usize = 4096;
/// The lines of a log without times are taken to have come evenly within this long.
const UNTIMED_SPAN: Duration = Duration::from_secs(86_400);
/// What is older says little about what is normal now.
const OLDEST: Duration = Duration::from_secs(30 * 86_400);

/// The end of a file, as it was when a watch began.
#[derive(Debug, Clone)]
pub struct OldLog {
    /// Its name, in a watch of several files.
    pub origin: Option<String>,
    /// Whole lines.
    pub bytes: Vec<u8>,
    /// When it was last written.
    pub modified: SystemTime,
}

struct OldLine<'a> {
    age: Duration,
    stream: u64,
    offset: u64,
    bytes: &'a [u8],
    is_timed: bool,
}

/// The failures and the censuses that a watch with `settings` would have had of `logs`, up to
/// `now`. What its patterns select is left out, since those ask about lines to come. `instant` may
/// be any.
pub fn read_past(
    mut settings: Settings,
    logs: &[OldLog],
    now: SystemTime,
    instant: Instant,
) -> Option<Survey> {
    settings.filter = Filter { exclude: settings.filter.exclude, ..Filter::default() };
    (settings.silence, settings.before, settings.after) = (None, 0, 0);
    let mut lines: Vec<_> =
        logs.iter().zip(0..).flat_map(|(log, stream)| lines_of(log, stream, now)).collect();
    lines.retain(|line| line.age <= OLDEST);
    lines.sort_by_key(|line| std::cmp::Reverse(line.age));
    let end = instant + lines.first()?.age;
    let has_times = lines.iter().any(|line| line.is_timed);

    let listener = Listener::new(settings, instant).ok()?;
    let mut past = PastListener {
        listener,
        end,
        has_times,
        notices: VecDeque::new(),
        censuses: VecDeque::new(),
    };
    for (log, stream) in logs.iter().zip(0..) {
        let first = lines.iter().find(|line| line.stream == stream);
        past.listener.handle_open(stream, first.map_or(0, |line| line.offset), &[], &[]);
        log.origin.iter().for_each(|origin| past.listener.set_origin(stream, origin));
    }
    for OldLine { age, stream, offset, bytes, .. } in lines {
        past.run_until(end - age);
        past.listener.handle_bytes(end - age, stream, offset, bytes);
        past.poll(end - age);
    }
    // The last lines may be seconds old, and their reports are due only after the end.
    past.run_until(end + UNTIMED_SPAN);
    let mut reports: Vec<_> = past.notices.into_iter().chain(past.censuses).collect();
    reports.sort_by_key(|&(age, _)| std::cmp::Reverse(age));
    Some(Survey::Past(reports))
}

struct PastListener {
    listener: Listener,
    end: Instant,
    /// Otherwise a census would make up a pace.
    has_times: bool,
    notices: VecDeque<(Duration, PastReport)>,
    censuses: VecDeque<(Duration, PastReport)>,
}

impl PastListener {
    fn run_until(&mut self, until: Instant) {
        while let Some(deadline) = self.listener.deadline().filter(|&deadline| deadline <= until) {
            self.listener.handle_timeout(deadline);
            self.poll(deadline);
        }
    }

    fn poll(&mut self, now: Instant) {
        let age = self.end.saturating_duration_since(now);
        if let Some(mut notice) = self.listener.poll(now).filter(|notice| notice.count() > 0) {
            notice.recent.replace(std::iter::empty(), 0);
            self.notices.push_back((age, PastReport::Notice(notice)));
        }
        if let Some(Survey::Census(census)) = self.listener.take_survey().filter(|_| self.has_times)
        {
            // Thousands are kept, and a copy has no spare room.
            self.censuses.push_back((age, PastReport::Census(census.as_ref().clone())));
        }
        for reports in [&mut self.notices, &mut self.censuses] {
            reports.drain(..reports.len().saturating_sub(MAX_REPORTS));
        }
    }
}

/// A log's times may be in any zone, so its newest line is taken to be as old as the file.
fn lines_of(log: &OldLog, stream: u64, now: SystemTime) -> Vec<OldLine<'_>> {
    let mut reader = TimeReader::new(None, Timestamp::try_from(log.modified).unwrap_or_default());
    let texts: Vec<_> = log.bytes.split_inclusive(|&byte| byte == b'\n').collect();
    let times: Vec<_> = texts.iter().map(|line| reader.read(line)).collect();
    let newest = times.iter().rev().flatten().next();
    let age_of_file = now.duration_since(log.modified).unwrap_or_default();

    // A line without a time comes with the one before it, and time never runs backwards.
    let before_newest = |time: &Timestamp| newest?.duration_since(*time).try_into().ok();
    let mut earlier = times.iter().flatten().find_map(before_newest).unwrap_or(UNTIMED_SPAN);
    let (mut lines, mut offset) = (Vec::new(), 0);
    for (bytes, time) in texts.into_iter().zip(&times) {
        if newest.is_none() && follows_a_record(&log.bytes[..offset], bytes) {
            earlier = UNTIMED_SPAN.mul_f64(1.0 - offset as f64 / log.bytes.len() as f64);
        }
        earlier = earlier.min(time.as_ref().and_then(before_newest).unwrap_or(earlier));
        let (age, is_timed) = (age_of_file + earlier, newest.is_some());
        lines.push(OldLine { age, stream, offset: offset as u64, bytes, is_timed });
        offset += bytes.len();
    }
    lines
}

/// Whether neither `line` nor the one before it is indented, as the lines of a trace are.
fn follows_a_record(before: &[u8], line: &[u8]) -> bool {
    let previous = before.rsplit(|&byte| byte == b'\n').nth(1).unwrap_or_default();
    [previous, line].iter().all(|line| !line.first().is_some_and(u8::is_ascii_whitespace))
}
