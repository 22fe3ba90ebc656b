//! Drives a watch from deadline to deadline, and keeps what it says.

use std::time::{Duration, Instant};

use watch_core::{
    Attention, Exit, Heading, Notice, Pattern, Settings, Settlement, SourceEnd, Terms, Watch,
    Watched,
};

const STDOUT: u64 = 0;
const STDERR: u64 = 1;

pub(crate) struct Rig {
    pub(crate) watch: Watch,
    pub(crate) now: Instant,
    start: Instant,
    offsets: [u64; 2],
    /// Whether the owner is woken by the next notice.
    pub(crate) is_news: bool,
    is_running: bool,
    /// Each notice, with the millisecond at which it came.
    pub(crate) notices: Vec<(u128, Notice)>,
    pub(crate) settlement: Option<(u128, Settlement)>,
}

pub(crate) fn pattern(source: &str) -> Vec<Pattern> {
    vec![Pattern::new(source, false).unwrap()]
}

pub(crate) fn seconds(count: u64) -> Option<Duration> {
    Some(Duration::from_secs(count))
}

impl Rig {
    /// A command whose lines with `error` are heard.
    pub(crate) fn new(adjust: impl FnOnce(&mut Settings, &mut Terms)) -> Self {
        let mut settings = Settings::default();
        settings.filter.patterns = pattern("error");
        settings.is_command = true;
        let mut terms = Terms { watched: Watched::Command, ..Terms::default() };
        adjust(&mut settings, &mut terms);
        let now = Instant::now();
        let mut rig = Self {
            watch: Watch::new(settings, terms, now).unwrap(),
            now,
            start: now,
            offsets: [0; 2],
            is_news: true,
            is_running: true,
            notices: Vec::new(),
            settlement: None,
        };
        rig.open_streams();
        rig
    }

    /// A command under `auto`, with no pattern.
    pub(crate) fn auto() -> Self {
        Self::auto_with(|_| {})
    }

    pub(crate) fn auto_with(adjust: impl FnOnce(&mut Settings)) -> Self {
        Self::new(|settings, _| {
            settings.filter.patterns.clear();
            settings.attention = Attention::Command;
            adjust(settings);
        })
    }

    /// Writes `text`, and waits as long as an edit takes.
    pub(crate) fn step(&mut self, text: &str) -> &mut Self {
        self.write(text).wait(5000)
    }

    fn open_streams(&mut self) {
        self.offsets = [0; 2];
        let listener = self.watch.listener_mut();
        listener.handle_open(STDOUT, 0, &[], &[]);
        listener.handle_open(STDERR, 0, &[], &[]);
        listener.mark_as_stderr(STDERR);
    }

    fn close_streams(&mut self) {
        self.watch.listener_mut().handle_close(self.now, STDOUT);
        self.watch.listener_mut().handle_close(self.now, STDERR);
    }

    pub(crate) fn write(&mut self, text: &str) -> &mut Self {
        self.write_to(STDOUT, text)
    }

    pub(crate) fn write_error(&mut self, text: &str) -> &mut Self {
        self.write_to(STDERR, text)
    }

    fn write_to(&mut self, stream: u64, text: &str) -> &mut Self {
        let offset = self.offsets[stream as usize];
        self.offsets[stream as usize] += text.len() as u64;
        self.act(|watch, now| {
            watch.listener_mut().handle_bytes(now, stream, offset, text.as_bytes());
        })
    }

    pub(crate) fn wait(&mut self, millis: u64) -> &mut Self {
        let end = self.now + Duration::from_millis(millis);
        while let Some(deadline) = self.watch.deadline().filter(|&deadline| deadline <= end) {
            self.now = self.now.max(deadline);
            self.act(Watch::handle_timeout);
        }
        self.now = end;
        self
    }

    /// Ends a run of a command that runs again after `next_in` seconds.
    pub(crate) fn end_run(&mut self, code: i32, next_in: u64) -> &mut Self {
        self.close_streams();
        let pause = Duration::from_secs(next_in);
        self.act(|watch, now| watch.handle_run_end(now, &Exit::Code(code), pause));
        self.wait(next_in * 1000).open_streams();
        self
    }

    pub(crate) fn exit(&mut self, code: i32) -> &mut Self {
        self.end(SourceEnd::Exited(Exit::Code(code)))
    }

    pub(crate) fn end(&mut self, end: SourceEnd) -> &mut Self {
        self.is_running = false;
        self.close_streams();
        self.act(|watch, _| watch.handle_source_end(end))
    }

    /// Gives the watch one input as a driver would, and takes what it says to that.
    pub(crate) fn act(&mut self, input: impl FnOnce(&mut Watch, Instant)) -> &mut Self {
        if self.watch.is_over() {
            return self;
        }
        input(&mut self.watch, self.now);
        let millis = self.millis();
        let mut notice = self.watch.poll(self.now, |_| self.is_news);
        if self.watch.is_over() {
            let (last, settlement) = self.watch.finish(self.now, self.is_running);
            notice = last;
            self.settlement = settlement.map(|settlement| (millis, settlement));
        }
        self.notices.extend(notice.map(|notice| (millis, notice)));
        self
    }

    pub(crate) fn millis(&self) -> u128 {
        (self.now - self.start).as_millis()
    }

    /// Each notice without its header.
    pub(crate) fn bodies(&self) -> Vec<String> {
        let heading = Heading::new("app", "watch-1");
        let texts = self.notices.iter().map(|(_, notice)| notice.render(&heading, usize::MAX).text);
        texts.map(|text| text.split_once('\n').unwrap().1.to_owned()).collect()
    }

    /// All that it has said, with the times.
    pub(crate) fn story(&self) -> String {
        let notices = self.notices.iter().zip(self.bodies());
        let mut story: Vec<_> = notices.map(|((at, _), body)| format!("@{at}\n{body}")).collect();
        if let Some((at, settlement)) = &self.settlement {
            story.push(format!("@{at} {}: {}", settlement.status, settlement.detail));
            story.extend(settlement.remarks.iter().map(|remark| format!("remark: {remark}")));
            story.extend(settlement.last_lines.iter().map(|line| format!("last: {line}")));
        }
        story.join("\n")
    }
}
