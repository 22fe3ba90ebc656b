//! Drives watches and a hub by an old log's clock, for an owner that answers at once.

mod owner;
mod watch;

use std::time::{Duration, Instant, SystemTime};

use watch_core::{Notice, Rendered, Settlement};
use watch_inbox::Moment;

use crate::{Limits, Refusal, WatchSpec};
use owner::ReplayOwner;
use watch::ReplayedWatch;
pub use watch::SCOUTED_BYTES;

/// A wake that the owner would have had.
#[derive(Debug, Clone)]
pub struct ReplayedWake {
    /// When, by the log's clock.
    pub time: SystemTime,
    /// All of it.
    pub text: String,
    /// Its notices, each with its text.
    pub notices: Vec<(Notice, Rendered)>,
}

/// One of the logs that a watch reads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReplayedLog {
    /// The number under which its bytes are given. Several watches may read one stream.
    pub stream: u64,
    /// Its name in notices, in a watch of several files.
    pub origin: Option<String>,
}

/// What one owner's watches would have done with the bytes that they are given, at the times that
/// they are told.
#[derive(Debug)]
pub struct Replay {
    watches: Vec<ReplayedWatch>,
    limits: Limits,
    owner: ReplayOwner,
    /// An owner whose watches have other rules for what is news.
    compared: Option<ReplayOwner>,
    start: Moment,
    now: Instant,
}

impl Replay {
    /// Starts at `start`, with no watches.
    pub fn new(limits: &Limits, start: SystemTime) -> Self {
        let now = Instant::now();
        let start = Moment::new(now, start);
        let owner = ReplayOwner::new(limits, start);
        Self { watches: Vec::new(), limits: *limits, owner, compared: None, start, now }
    }

    /// Adds a watch of `logs`. What `spec` says of its source is ignored: the bytes are UTF-8.
    pub fn arm(&mut self, spec: &WatchSpec, logs: &[ReplayedLog]) -> Result<(), Refusal> {
        let watch = ReplayedWatch::new(spec, logs, &self.limits, self.now)?;
        self.owner.register(&watch.info, spec.clone());
        self.watches.push(watch);
        Ok(())
    }

    /// Also works out the [wakes](Self::poll_compared_wake) that the same notices would cost with
    /// each spec `changed`. Call it once all watches are armed.
    pub fn compare_with(&mut self, changed: impl Fn(&WatchSpec) -> WatchSpec) {
        let mut compared = ReplayOwner::new(&self.limits, self.start);
        for watch in &self.watches {
            compared.register(&watch.info, changed(&watch.spec));
        }
        self.compared = Some(compared);
    }

    /// Whether these whole lines of a stream may be given at any time, since no watch would hear
    /// one or mind when they come. Ask the scout of each of the [`SCOUTED_BYTES`] at most once
    /// about a line.
    pub fn is_indifferent_to(&mut self, scout: usize, stream: u64, lines: &[u8]) -> bool {
        let mut is_indifferent = true;
        for watch in self.watches.iter_mut().filter(|watch| watch.reads(stream)) {
            is_indifferent &= watch.is_indifferent_to(scout, stream, lines, self.now);
        }
        is_indifferent
    }

    /// Whether the time of every line of a stream matters, so that looking ahead is of no use.
    pub fn needs_every_time(&self, stream: u64) -> bool {
        self.watches.iter().any(|watch| watch.reads(stream) && !watch.has_scouts())
    }

    /// Up to when further lines may be given in one piece with those of this moment, as one read
    /// of a busy log would bring them. That spares most of the work that a line costs by itself.
    pub fn end_of_read(&self) -> SystemTime {
        let linger = self.watches.iter().map(|watch| watch.linger).min().unwrap_or_default();
        let before_deadline = self.deadline().map(|deadline| deadline - Duration::from_nanos(1));
        let end = self.now + linger / 2;
        self.start.at(before_deadline.map_or(end, |it| it.min(end))).wall
    }

    /// Lets time pass. It never runs backwards.
    pub fn advance_to(&mut self, time: SystemTime) {
        self.run_until(
            self.start.instant + time.duration_since(self.start.wall).unwrap_or_default(),
        );
    }

    /// Takes a stream's next bytes.
    pub fn handle_bytes(&mut self, stream: u64, bytes: &[u8]) {
        for index in 0..self.watches.len() {
            if self.watches[index].reads(stream) {
                self.watches[index].handle_bytes(self.now, stream, bytes);
                self.poll(index);
            }
        }
    }

    /// Ends a stream.
    pub fn handle_close(&mut self, stream: u64) {
        for index in 0..self.watches.len() {
            if self.watches[index].reads(stream) {
                self.watches[index].machine.listener_mut().handle_close(self.now, stream);
                self.poll(index);
            }
        }
    }

    /// The logs are over. What has been heard is still delivered, but the time after them says
    /// nothing, so no silence, stop or reminder comes of it.
    pub fn finish(&mut self) {
        while let Some(deadline) = self.watches.iter().filter_map(ReplayedWatch::unsent_due).min() {
            self.run_until(deadline);
        }
        for owner in std::iter::once(&mut self.owner).chain(&mut self.compared) {
            owner.take_what_waits(self.start.at(self.now));
        }
    }

    /// The next wake.
    pub fn poll_wake(&mut self) -> Option<ReplayedWake> {
        self.owner.wakes.pop_front()
    }

    /// The next wake with the [changed specs](Self::compare_with).
    pub fn poll_compared_wake(&mut self) -> Option<ReplayedWake> {
        self.compared.as_mut()?.wakes.pop_front()
    }

    /// Whether every watch has ended by itself.
    pub fn has_settled(&self) -> bool {
        self.watches.iter().all(|watch| watch.machine.is_over())
    }

    /// How many lines the watches have read, and how many of those they have heard. A line that
    /// two of them read counts twice.
    pub fn lines(&self) -> (u64, u64) {
        let listeners = self.watches.iter().map(|watch| watch.machine.listener());
        let read = listeners.clone().map(|listener| listener.lines_read()).sum();
        (read, listeners.map(|listener| listener.lines_heard()).sum())
    }

    fn run_until(&mut self, end: Instant) {
        while let Some(next) = self.deadline().filter(|&next| next <= end) {
            self.now = self.now.max(next);
            for index in 0..self.watches.len() {
                if !self.watches[index].machine.is_over() {
                    self.watches[index].machine.handle_timeout(self.now);
                    self.poll(index);
                }
            }
            for owner in std::iter::once(&mut self.owner).chain(&mut self.compared) {
                owner.take_wakes(self.start.at(self.now));
            }
        }
        self.now = self.now.max(end);
    }

    fn deadline(&self) -> Option<Instant> {
        let owners = std::iter::once(&self.owner).chain(&self.compared);
        let watches = self.watches.iter().filter_map(ReplayedWatch::deadline);
        owners.filter_map(|owner| owner.deadline).chain(watches).min()
    }

    fn poll(&mut self, index: usize) {
        let (now, machine) = (self.now, &mut self.watches[index].machine);
        let notice = machine.poll(now, |it| self.owner.is_news(index, it, self.start.at(now)));
        let survey = machine.listener_mut().take_survey();
        if machine.is_over() {
            let (notice, settlement) = machine.finish(now, false);
            self.report(index, notice, settlement);
        } else if notice.is_some() {
            self.report(index, notice, None);
        }
        if let Some(survey) = survey {
            self.owner.handle_survey(index, survey, self.start.at(now));
        }
    }

    fn report(&mut self, index: usize, notice: Option<Notice>, settlement: Option<Settlement>) {
        let now = self.start.at(self.now);
        if let Some(compared) = &mut self.compared {
            compared.handle_report(index, notice.clone(), settlement.clone(), now);
        }
        self.owner.handle_report(index, notice, settlement, now);
    }
}
