//! Listeners and an inbox, whose owner answers at once, driven from deadline to deadline.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, UNIX_EPOCH};

use watch_core::{
    Attention, Listener, OldLog, Pattern, Settings, Settlement, Status, parse_duration, read_past,
};
use watch_inbox::{
    Announcer, Auto, InboxEvent, JobId, JobInfo, Moment, NewsRules, Outcome, OwnerInbox, RecordKey,
    Restoring, Rules, Take,
};

/// 2026-03-01T00:00:00Z.
const MIDNIGHT: Duration = Duration::from_secs(1_772_323_200);

pub(crate) struct Rig {
    pub(crate) inbox: OwnerInbox,
    pub(crate) now: Instant,
    /// Each wake, and how long after the start it came.
    pub(crate) wakes: Vec<(Duration, String)>,
    pub(crate) repetitive: Vec<JobId>,
    /// How many heard lines all the wakes have stood for.
    pub(crate) counted: u64,
    start: Instant,
    rules: Rules,
    news: NewsRules,
    listeners: BTreeMap<JobId, (Listener, u64)>,
    store: BTreeMap<RecordKey, String>,
}

pub(crate) fn app() -> JobId {
    "app".into()
}

pub(crate) fn span(text: &str) -> Duration {
    parse_duration(text).unwrap()
}

/// A number from 0 to 1 that looks random, and is the same for the same `seed`.
pub(crate) fn chance(seed: u64) -> f64 {
    let mixed = (0..3)
        .fold(seed, |it, _| (it ^ (it >> 29)).wrapping_add(1).wrapping_mul(0xbf58_476d_1ce4_e5b9));
    (mixed >> 11) as f64 / (1_u64 << 53) as f64
}

/// A word that no other number gives.
pub(crate) fn word(number: usize) -> String {
    number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'a')).collect()
}

impl Rig {
    /// `options` is like `cooldown=10m wakes=1`. Lines with `PANIC` are urgent.
    pub(crate) fn new(options: &str) -> Self {
        let mut rules = Rules::default();
        let mut news = NewsRules::default();
        for option in options.split_whitespace() {
            match option.split_once('=').unwrap() {
                ("cooldown", value) => news.cooldown = Some(span(value)),
                ("threshold", value) => news.threshold = Some(value.parse().unwrap()),
                ("resolved", value) => news.resolved = Some(span(value)),
                ("cools_down", value) => news.cools_down = value.parse().unwrap(),
                ("auto", "log") => {
                    (news.cooldown, news.resolved) = (Some(span("10m")), Some(span("10m")));
                    news.auto = Auto::Log;
                }
                ("wakes", value) => rules.policy.wakes = value.parse().unwrap(),
                ("refill", value) => rules.policy.refill = span(value),
                ("cap", value) => rules.policy.max_per_day = value.parse().unwrap(),
                other => panic!("unknown option {other:?}"),
            }
        }
        let start = Instant::now();
        let mut rig = Self {
            inbox: OwnerInbox::new(rules, Moment::new(start, UNIX_EPOCH + MIDNIGHT)),
            now: start,
            wakes: Vec::new(),
            repetitive: Vec::new(),
            counted: 0,
            start,
            rules,
            news,
            listeners: BTreeMap::new(),
            store: BTreeMap::new(),
        };
        rig.open(&app());
        rig
    }

    pub(crate) fn open(&mut self, job: &JobId) {
        let mut settings = Settings::default();
        match self.news.auto {
            Auto::Off => settings.filter.patterns = vec![Pattern::new("ERROR", false).unwrap()],
            Auto::Log | Auto::Command => settings.attention = Attention::Log,
        }
        settings.filter.urgent = vec![Pattern::new("PANIC", false).unwrap()];
        self.listeners.insert(job.clone(), (Listener::new(settings, self.now).unwrap(), 0));
        let (id, label) = (job.to_string(), "log".to_owned());
        self.inbox.open_job(JobInfo { id, label, ..JobInfo::default() });
        self.inbox.set_news_rules(job, self.news, self.now);
    }

    pub(crate) fn write(&mut self, lines: &str) -> &mut Self {
        self.write_to(&app(), lines)
    }

    pub(crate) fn write_to(&mut self, job: &JobId, lines: &str) -> &mut Self {
        let (listener, offset) = self.listeners.get_mut(job).unwrap();
        listener.handle_bytes(self.now, 0, *offset, format!("{lines}\n").as_bytes());
        *offset += lines.len() as u64 + 1;
        self.poll();
        self
    }

    /// Writes `lines` at a steady pace, for `length`.
    pub(crate) fn repeat(&mut self, lines: &str, every: &str, length: &str) -> &mut Self {
        let end = self.now + span(length);
        while self.now < end {
            let next = end.min(self.now + span(every));
            self.write(lines).run_until(next);
        }
        self
    }

    /// Writes what `lines` gives for each whole second of the rig's time, for `length`.
    pub(crate) fn serve(
        &mut self,
        length: &str,
        mut lines: impl FnMut(u64) -> Vec<String>,
    ) -> &mut Self {
        let end = self.now + span(length);
        while self.now < end {
            let lines = lines(self.elapsed().as_secs());
            if !lines.is_empty() {
                self.write(&lines.join("\n"));
            }
            self.wait("1s");
        }
        self
    }

    /// Lets the job learn from `log`, which has just been written.
    pub(crate) fn learn_from(&mut self, log: String) -> &mut Self {
        let settings = Settings { attention: Attention::Log, ..Settings::default() };
        let log = OldLog { origin: None, bytes: log.into(), modified: self.wall() };
        let survey = read_past(settings, &[log], self.wall(), self.now).unwrap();
        self.inbox.handle_survey(&app(), survey, Moment::new(self.now, self.wall()));
        self.wait("1s")
    }

    pub(crate) fn wait(&mut self, length: &str) -> &mut Self {
        self.run_until(self.now + span(length));
        self
    }

    pub(crate) fn end(&mut self) -> &mut Self {
        self.settle(Settlement::new(Status::Completed, "stream ended"))
    }

    pub(crate) fn settle(&mut self, settlement: Settlement) -> &mut Self {
        let now = Moment::new(self.now, self.wall());
        self.inbox.handle_report(&app(), None, Some((settlement, Announcer::Inbox)), now);
        self.wait("5m")
    }

    /// Starts again from the records alone, after `downtime`.
    pub(crate) fn restart(&mut self, downtime: &str) -> &mut Self {
        self.poll();
        self.now += span(downtime);
        let mut restoring = Restoring::new(self.rules, Moment::new(self.now, self.wall()));
        for (key, record) in &self.store {
            restoring.add(key.clone(), record).unwrap();
        }
        self.inbox = restoring.finish();
        for job in std::mem::take(&mut self.listeners).keys() {
            self.open(job);
        }
        self
    }

    pub(crate) fn saved_kinds(&mut self) -> usize {
        self.poll();
        self.store.keys().filter(|key| matches!(key, RecordKey::Kind(..))).count()
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.now - self.start
    }

    pub(crate) fn last(&self) -> &str {
        &self.wakes.last().unwrap().1
    }

    /// Each wake after its time of day.
    pub(crate) fn story(&self) -> String {
        let tell = |(at, text): &(Duration, String)| {
            let second = at.as_secs();
            format!("{:02}:{:02}:{:02} {text}\n", second / 3600, second / 60 % 60, second % 60)
        };
        self.wakes.iter().map(tell).collect()
    }

    fn wall(&self) -> std::time::SystemTime {
        UNIX_EPOCH + MIDNIGHT + self.elapsed()
    }

    fn run_until(&mut self, end: Instant) {
        self.poll();
        loop {
            let listeners = self.listeners.values().filter_map(|(listener, _)| listener.deadline());
            let next = listeners.chain(self.inbox.poll_timeout(Take::Turn, self.now)).min();
            let Some(next) = next.filter(|&next| next <= end) else { break };
            self.now = self.now.max(next);
            for (listener, _) in self.listeners.values_mut() {
                listener.handle_timeout(self.now);
            }
            self.poll();
        }
        self.now = end;
    }

    fn poll(&mut self) {
        let (now, wall) = (self.now, self.wall());
        for (job, (listener, _)) in &mut self.listeners {
            if let Some(notice) = listener.poll(now) {
                self.inbox.handle_report(job, Some(notice), None, Moment::new(now, wall));
            }
            if let Some(survey) = listener.take_survey() {
                self.inbox.handle_survey(job, survey, Moment::new(now, wall));
            }
        }
        while let Some(wake) = self.inbox.poll_wake(Take::Turn, now) {
            self.inbox.handle_outcome(wake.id, Outcome::Acknowledged, now);
            self.inbox.set_busy(false);
            let notices = wake.parts.iter().filter_map(|part| part.notice.as_ref());
            self.counted += notices.map(|(notice, _)| notice.count()).sum::<u64>();
            self.wakes.push((self.elapsed(), wake.text));
        }
        while let Some(event) = self.inbox.poll_event() {
            match event {
                InboxEvent::Repetitive(job) => self.repetitive.push(job),
                InboxEvent::Save(key) => match self.inbox.record(&key, Moment::new(now, wall)) {
                    Some(record) => {
                        self.store.insert(key, record.unwrap());
                    }
                    None => drop(self.store.remove(&key)),
                },
                _ => {}
            }
        }
    }
}
