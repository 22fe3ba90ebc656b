//! Drives a watch and a hub by an old log's clock, for an owner that answers at once.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant, SystemTime};

use watch_core::{Listener, Notice, Rendered, Settings, Settlement, Watch};
use watch_inbox::{Address, Checkpoint, Hub, JobId, Moment, NewsRules, Outcome, Take};

use crate::spec::Plan;
use crate::{JobInfo, Limits, Refusal, Request, Span, WatchSpec};

const JOB: &str = "watch-1";

/// A wake that the owner would have had.
#[derive(Debug, Clone)]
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
    spec: WatchSpec,
    owner: ReplayOwner,
    /// An owner with another cooldown.
    compared: Option<ReplayOwner>,
    start: Moment,
    now: Instant,
}

impl Replay {
    /// Starts at `start`. What `spec` says of its source is ignored: the bytes are UTF-8.
    pub fn new(spec: &WatchSpec, limits: &Limits, start: SystemTime) -> Result<Self, Refusal> {
        let Plan { mut info, settings, terms, .. } = Plan::without_source(spec, limits)?;
        info.id = JOB.to_owned();
        let now = Instant::now();
        let start = Moment::new(now, start);
        Ok(Self {
            watch: Watch::new(settings.clone(), terms, now).map_err(Refusal::new)?,
            settings,
            offsets: BTreeMap::new(),
            owner: ReplayOwner::new(&info, spec.clone(), limits, start),
            compared: None,
            info,
            limits: *limits,
            spec: spec.clone(),
            start,
            now,
        })
    }

    /// Also works out the [wakes](Self::poll_compared_wake) with this cooldown, or with none.
    pub fn compare_with_cooldown(&mut self, cooldown: Option<Duration>) {
        let spec = WatchSpec { cooldown: cooldown.map(Span), ..self.spec.clone() };
        self.compared = Some(ReplayOwner::new(&self.info, spec, &self.limits, self.start));
    }

    /// Another listener that hears what this one does, to look ahead with. `None` if the time of
    /// every line matters.
    pub fn scout(&self) -> Option<Listener> {
        let settings = self.settings.clone();
        let hears_all =
            settings.filter.patterns.is_empty() && settings.filter.conditions.is_empty();
        if settings.silence.is_some()
            || !settings.filter.ready.is_empty()
            || settings.attention.is_auto()
            || hears_all
        {
            return None;
        }
        Listener::new(settings, self.now).ok()
    }

    /// Whether these lines, none of which is heard, can be given without their times.
    pub fn is_indifferent_to(&self, lines: &[u8]) -> bool {
        self.watch.listener().is_indifferent_to(lines)
    }

    /// Lets time pass. It never runs backwards.
    pub fn advance_to(&mut self, time: SystemTime) {
        self.run_until(
            self.start.instant + time.duration_since(self.start.wall).unwrap_or_default(),
        );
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
        for owner in std::iter::once(&mut self.owner).chain(&mut self.compared) {
            owner.hub.with_inbox(&owner.address, |inbox| {
                inbox.set_news_rules(&owner.job, NewsRules::default(), self.now);
            });
            let mut next = Some(self.now);
            while let Some(now) = next {
                owner.handle(None, None, self.start.at(now));
                next = owner.deadline;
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
            let deadlines = owners.filter_map(|owner| owner.deadline);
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
        let (now, hub) = (self.now, &mut self.owner.hub);
        let notice = self.watch.poll(now, |notice| {
            hub.set_time(self.start.at(now));
            hub.is_news(JOB, notice)
        });
        if self.watch.is_over() {
            let (notice, settlement) = self.watch.finish(now, false);
            self.report(notice, settlement);
        } else if notice.is_some() {
            self.report(notice, None);
        }
    }

    fn report(&mut self, notice: Option<Notice>, settlement: Option<Settlement>) {
        let now = self.start.at(self.now);
        if let Some(compared) = &mut self.compared {
            compared.handle(notice.clone(), settlement.clone(), now);
        }
        self.owner.handle(notice, settlement, now);
    }
}

/// An owner with a hub of its own, which acknowledges each wake at once.
#[derive(Debug)]
struct ReplayOwner {
    hub: Hub<Request>,
    address: Address,
    job: JobId,
    /// When time alone may bring the next wake.
    deadline: Option<Instant>,
    wakes: VecDeque<ReplayedWake>,
}

impl ReplayOwner {
    fn new(info: &JobInfo, spec: WatchSpec, limits: &Limits, start: Moment) -> Self {
        let mut hub = Hub::new(limits.rules(), start);
        let job = hub.register(info, &Request::new(&info.owner, spec), None);
        Self { hub, address: Address::of(&info.owner), job, deadline: None, wakes: VecDeque::new() }
    }

    /// Takes what the watch has to say, if anything, and then every wake that may go.
    fn handle(&mut self, notice: Option<Notice>, settlement: Option<Settlement>, now: Moment) {
        self.hub.set_time(now);
        if notice.is_some() || settlement.is_some() {
            self.hub.handle_report(&self.job, notice, settlement, Checkpoint::default());
        }
        while let Some(wake) = self.hub.poll_wake(&self.address, Take::Turn) {
            self.hub.with_inbox(&self.address, |inbox| {
                inbox.handle_outcome(wake.id, Outcome::Acknowledged, now.instant);
                inbox.set_busy(false);
            });
            let notice = wake.parts.into_iter().find_map(|part| part.notice);
            self.wakes.push_back(ReplayedWake { time: now.wall, text: wake.text, notice });
        }
        self.deadline = self.hub.poll_timeout(&self.address, Take::Turn);
        // A log cannot be paused, and there is nothing else to do for it.
        while self.hub.poll_event().is_some() {}
    }
}
