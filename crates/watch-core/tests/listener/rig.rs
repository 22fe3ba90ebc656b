//! Drives a listener from deadline to deadline.

use std::time::{Duration, Instant};

use proptest::test_runner::{Config, RngSeed};
use watch_core::{Heading, Listener, Notice, Pattern, Settings};

pub(crate) struct Rig {
    pub(crate) listener: Listener,
    start: Instant,
    now: Instant,
    offset: u64,
    /// Each notice, with the millisecond at which it came.
    pub(crate) notices: Vec<(u128, Notice)>,
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn pattern(source: &str) -> Vec<Pattern> {
    vec![Pattern::new(source, false).unwrap()]
}

pub(crate) fn heading() -> Heading {
    Heading::new("app", "watch-1").with_advice("read more with job_output")
}

impl Rig {
    /// An empty `source` hears every line.
    pub(crate) fn new(source: &str, adjust: impl FnOnce(&mut Settings)) -> Self {
        let (mut settings, now) = (Settings::default(), Instant::now());
        settings.filter.patterns = if source.is_empty() { Vec::new() } else { pattern(source) };
        adjust(&mut settings);
        let listener = Listener::new(settings, now).unwrap();
        Self { listener, start: now, now, offset: 0, notices: Vec::new() }
    }

    pub(crate) fn hearing(source: &str) -> Self {
        Self::new(source, |_| {})
    }

    pub(crate) fn open_at_end_of(&mut self, history: &[u8]) -> &mut Self {
        self.offset = history.len() as u64;
        self.listener.handle_open(0, self.offset, &history[..history.len().min(3)], history);
        self
    }

    pub(crate) fn write(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.listener.handle_bytes(self.now, 0, self.offset, bytes.as_ref());
        self.offset += bytes.as_ref().len() as u64;
        self.poll()
    }

    /// Writes to a second stream.
    pub(crate) fn write_beside(&mut self, offset: u64, text: &str) -> &mut Self {
        self.listener.handle_bytes(self.now, 1, offset, text.as_bytes());
        self.poll()
    }

    pub(crate) fn wait(&mut self, millis: u64) -> &mut Self {
        let end = self.now + Duration::from_millis(millis);
        while let Some(deadline) = self.listener.deadline().filter(|&deadline| deadline <= end) {
            self.now = self.now.max(deadline);
            self.listener.handle_timeout(self.now);
            self.poll();
        }
        self.now = end;
        self
    }

    pub(crate) fn close(&mut self) -> &mut Self {
        self.listener.handle_close(self.now, 0);
        let last = self.listener.finish(self.now);
        self.record(last)
    }

    fn poll(&mut self) -> &mut Self {
        let due = self.listener.poll(self.now);
        self.record(due)
    }

    fn record(&mut self, notice: Option<Notice>) -> &mut Self {
        self.notices.extend(notice.map(|notice| ((self.now - self.start).as_millis(), notice)));
        self
    }

    pub(crate) fn lines(&self) -> Vec<&str> {
        self.notices.iter().flat_map(|(_, notice)| notice.lines()).collect()
    }

    pub(crate) fn times(&self) -> Vec<u128> {
        self.notices.iter().map(|(time, _)| *time).collect()
    }

    pub(crate) fn texts(&self) -> Vec<String> {
        self.notices.iter().map(|(_, notice)| notice.render(&heading(), usize::MAX).text).collect()
    }

    /// Each notice without its header.
    pub(crate) fn bodies(&self) -> Vec<String> {
        self.texts().iter().map(|text| text.split_once('\n').unwrap().1.to_owned()).collect()
    }
}
