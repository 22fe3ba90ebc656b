//! Drives a watch and an inbox by an old log's clock, for an owner that answers at once.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant, SystemTime};

use watch_core::{Listener, Notice, Rendered, Settings, Settlement, Watch};
use watch_inbox::{Announcer, Inbox, JobId, Moment, NewsRules, Outcome, OwnerEvent, Report, Take};

use crate::spec::Plan;
use crate::{JobInfo, Limits, Refusal, WatchSpec};

const JOB: &str = "watch-1";

/// A wake that the owner would have had.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ReplayedWake {
    /// When, by the log's clock.
    pub time: SystemTime,
    /// All of it.
    pub text: String,
    /// Its notice, if it has one, and that one's text.
    pub notice: Option<(Notice, Rendered)>,
}

/// What a watch would have done with the bytes that it is given, at the times that it is told.
#[derive(Debug)]
pub struct Replay {
    watch: Watch,
    settings: Settings,
    offsets: BTreeMap<u64, u64>,
    info: JobInfo,
    limits: Limits,
    news: NewsRules,
    owner: Owner,
    /// An owner with another cooldown.
    compared: Option<Owner>,
    start: (Instant, SystemTime),
    now: Instant,
}

impl Replay {
    /// Starts at `start`. What `spec` says of its source is ignored: the bytes are UTF-8.
    pub fn new(spec: &WatchSpec, limits: &Limits, start: SystemTime) -> Result<Self, Refusal> {
        let Plan { mut info, settings, terms, .. } = Plan::without_source(spec, limits)?;
        info.id = JOB.to_owned();
        let now = Instant::now();
        let news = spec.news_rules();
        Ok(Self {
            watch: Watch::new(settings.clone(), terms, now).map_err(Refusal::new)?,
            settings,
            offsets: BTreeMap::new(),
            owner: Owner::new(&info, limits, news, (now, start)),
            compared: None,
            info,
            limits: *limits,
            news,
            start: (now, start),
            now,
        })
    }

    /// Also works out the [wakes](Self::poll_compared_wake) with this cooldown, or with none.
    pub fn compare_with_cooldown(&mut self, cooldown: Option<Duration>) {
        let mut news = self.news;
        news.cooldown = cooldown;
        self.compared = Some(Owner::new(&self.info, &self.limits, news, self.start));
    }

    /// Another listener that hears what this one does, to look ahead with. `None` if the time of
    /// every line matters.
    pub fn scout(&self) -> Option<Listener> {
        let settings = self.settings.clone();
        let hears_all =
            settings.filter.patterns.is_empty() && settings.filter.conditions.is_empty();
        if settings.silence.is_some() || !settings.filter.ready.is_empty() || hears_all {
            return None;
        }
        Listener::new(settings, self.now).ok()
    }

    /// Whether nothing waits for the lines to come, so that unheard ones need no time.
    pub fn is_idle(&self) -> bool {
        self.watch.listener().deadline().is_none()
    }

    /// Lets time pass. It never runs backwards.
    pub fn advance_to(&mut self, time: SystemTime) {
        let (start, wall) = self.start;
        self.run_until(start + time.duration_since(wall).unwrap_or_default());
    }

    /// Takes a stream's next bytes.
    pub fn handle_bytes(&mut self, stream: u64, bytes: &[u8]) {
        if self.has_settled() {
            return;
        }
        let offset = self.offsets.entry(stream).or_default();
        self.watch.listener_mut().handle_bytes(self.now, stream, *offset, bytes);
        *offset += bytes.len() as u64;
        self.poll();
    }

    /// Ends a stream.
    pub fn handle_close(&mut self, stream: u64) {
        self.watch.listener_mut().handle_close(self.now, stream);
        self.poll();
    }

    /// The log is over. What has been heard is still delivered, but the time after the log says
    /// nothing, so no silence, stop or reminder comes of it.
    pub fn finish(&mut self) {
        while let Some(deadline) =
            self.watch.deadline().filter(|_| self.watch.listener().has_unsent())
        {
            self.run_until(deadline);
        }
        let start = self.start;
        for owner in std::iter::once(&mut self.owner).chain(&mut self.compared) {
            let mut now = self.now;
            owner.inbox.set_news_rules(&owner.job, NewsRules::default(), now);
            while let Some(deadline) = owner.inbox.poll_timeout(Take::Turn, now) {
                now = deadline;
                owner.take_wakes(now, wall_at(start, now));
            }
        }
    }

    /// The next wake.
    pub fn poll_wake(&mut self) -> Option<ReplayedWake> {
        self.owner.wakes.pop_front()
    }

    /// The next wake with the [other cooldown](Self::compare_with_cooldown).
    pub fn poll_compared_wake(&mut self) -> Option<ReplayedWake> {
        self.compared.as_mut()?.wakes.pop_front()
    }

    /// Whether the watch has ended by itself.
    pub fn has_settled(&self) -> bool {
        self.watch.is_over()
    }

    /// How many lines it has read, and how many of those it has heard.
    pub fn lines(&self) -> (u64, u64) {
        (self.watch.listener().lines_read(), self.watch.listener().lines_heard())
    }

    fn run_until(&mut self, end: Instant) {
        loop {
            let owners = std::iter::once(&self.owner).chain(&self.compared);
            let deadlines =
                owners.filter_map(|owner| owner.inbox.poll_timeout(Take::Turn, self.now));
            let next = deadlines.chain(self.watch.deadline()).min();
            let Some(next) = next.filter(|&next| next <= end) else { break };
            self.now = self.now.max(next);
            self.watch.handle_timeout(self.now);
            self.poll();
            self.report(None, None);
        }
        self.now = self.now.max(end);
    }

    fn poll(&mut self) {
        if self.has_settled() {
            return;
        }
        let (now, owner) = (self.now, &self.owner);
        let notice = self.watch.poll(now, |notice| owner.inbox.is_news(&owner.job, notice, now));
        if self.watch.is_over() {
            let (notice, settlement) = self.watch.finish(now, false);
            self.report(notice, settlement);
        } else if notice.is_some() {
            self.report(notice, None);
        }
    }

    fn report(&mut self, notice: Option<Notice>, settlement: Option<Settlement>) {
        let ending = settlement.map(|settled| self.info.ending(&settled, Announcer::Inbox));
        let time = wall_at(self.start, self.now);
        if let Some(compared) = &mut self.compared {
            compared.handle(Report::new(notice.clone(), ending.clone(), time), self.now);
        }
        self.owner.handle(Report::new(notice, ending, time), self.now);
    }
}

fn wall_at((start, wall): (Instant, SystemTime), now: Instant) -> SystemTime {
    wall + (now - start)
}

#[derive(Debug)]
struct Owner {
    inbox: Inbox,
    job: JobId,
    wakes: VecDeque<ReplayedWake>,
}

impl Owner {
    fn new(info: &JobInfo, limits: &Limits, news: NewsRules, start: (Instant, SystemTime)) -> Self {
        let mut inbox = Inbox::new(limits.rules(), Moment::new(start.0, start.1));
        let job = JobId::from(JOB);
        inbox.open_job(&job, &info.label);
        inbox.set_news_rules(&job, news, start.0);
        Self { inbox, job, wakes: VecDeque::new() }
    }

    fn handle(&mut self, report: Report, now: Instant) {
        let time = report.time;
        if report.notice.is_some() || report.ending.is_some() {
            self.inbox.handle_report(&self.job, report, now);
        }
        self.take_wakes(now, time);
    }

    fn take_wakes(&mut self, now: Instant, time: SystemTime) {
        while let Some(wake) = self.inbox.poll_wake(Take::Turn, now) {
            self.inbox.handle_outcome(wake.id, Outcome::Acknowledged, now);
            self.inbox.handle_owner(OwnerEvent::Idle);
            let notice = wake.parts.into_iter().find_map(|part| part.notice);
            self.wakes.push_back(ReplayedWake { time, text: wake.text, notice });
        }
        // Nothing is saved, and a log cannot be paused.
        while self.inbox.poll_event().is_some() {}
    }
}
