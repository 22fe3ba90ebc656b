//! Drives a hub from deadline to deadline.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use watch_core::{Listener, Pattern, Settings, Settlement, Status};
use watch_inbox::{
    Address, Announcer, Change, Checkpoint, Hub, HubEvent, JobId, JobInfo, JobRequest, JobTerms,
    Moment, NewsRules, Outcome, OwnerInbox, OwnerState, ProgressPart, Resumable, Retry, Rules,
    Take, Uptime, Wake, WakeId,
};

pub(crate) const OWNER: &str = "agent";
pub(crate) const MINUTE: Duration = Duration::from_secs(60);

/// A job's id says what it is: `q…` is a queue, `standing…` the host's own, and the host announces
/// the end of `hosted…`. `over 3/1m` has that threshold.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Named(pub(crate) String);

impl JobRequest for Named {
    type Progress = Offset;

    fn terms(&self) -> JobTerms {
        JobTerms {
            is_queue: self.0.starts_with('q'),
            is_standing: self.0.starts_with("standing"),
            announcer: if self.0.starts_with("hosted") {
                Announcer::Host
            } else {
                Announcer::Inbox
            },
            news: NewsRules {
                threshold: self.0.strip_prefix("over ").map(|rate| rate.parse().unwrap()),
                ..NewsRules::default()
            },
            ..JobTerms::default()
        }
    }

    fn for_storing(&self, job: &JobInfo) -> Self {
        Self(job.id.clone())
    }
}

/// A place in a source, too small to have parts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Offset(pub(crate) u64);

impl Resumable for Offset {
    fn changed_parts(_: Option<&Self>, _: Option<&Self>) -> Vec<ProgressPart> {
        Vec::new()
    }

    fn without_parts(&self) -> Self {
        self.clone()
    }

    fn part(&self, _: ProgressPart) -> Option<serde_json::Result<String>> {
        None
    }

    fn add_part(&mut self, _: ProgressPart, _: &str) -> serde_json::Result<()> {
        Ok(())
    }
}

pub(crate) struct Rig {
    pub(crate) hub: Hub<Named>,
    pub(crate) records: BTreeMap<String, String>,
    /// Where a store of cursors would have each job resume.
    pub(crate) cursors: BTreeMap<JobId, u64>,
    pub(crate) events: Vec<HubEvent>,
    pub(crate) is_disk_full: bool,
    pub(crate) elapsed: Duration,
    rules: Rules,
    keeps_lines: bool,
    start: Moment,
}

pub(crate) fn ended() -> Option<Settlement> {
    Some(Settlement::new(Status::Completed, "stream ended (exit code: 0)"))
}

pub(crate) fn info(id: &str, label: &str) -> JobInfo {
    let [id, owner, label, source, target] = [id, OWNER, label, "command", "app"].map(String::from);
    JobInfo { id, owner, label, source, target }
}

impl Rig {
    pub(crate) fn new(adjust: impl FnOnce(&mut Rules)) -> Self {
        let mut rules = Rules::default();
        adjust(&mut rules);
        let uptime = Some(Uptime { boot: 1, since_boot: MINUTE });
        let start = Moment { instant: Instant::now(), wall: UNIX_EPOCH, uptime };
        let rig = Self {
            hub: Hub::new(rules, start),
            records: BTreeMap::new(),
            cursors: BTreeMap::new(),
            events: Vec::new(),
            is_disk_full: false,
            elapsed: Duration::ZERO,
            rules,
            keeps_lines: true,
            start,
        };
        rig.crash()
    }

    pub(crate) fn with_only_cursors_kept() -> Self {
        Self { keeps_lines: false, ..Self::new(|_| {}) }.crash()
    }

    /// Starts again from the records alone.
    pub(crate) fn crash(mut self) -> Self {
        self.save();
        self.hub = Hub::new(self.rules, self.now());
        self.hub.restore(self.records.clone().into_iter().collect(), self.keeps_lines).unwrap();
        self.save();
        self
    }

    pub(crate) fn save(&mut self) {
        let committed = self.hub.commit(|changes| {
            let changes: Vec<_> = changes.collect();
            if self.is_disk_full {
                return Err(());
            }
            for Change { key, value } in changes {
                match value {
                    Some(value) => self.records.insert(key, value),
                    None => self.records.remove(&key),
                };
            }
            Ok(())
        });
        if committed.is_ok() {
            self.cursors.extend(self.hub.unsaved_cursors().map(|(job, at)| (job.clone(), at.0)));
            self.hub.handle_saved();
        }
        self.events.extend(std::iter::from_fn(|| self.hub.poll_event()));
    }

    pub(crate) fn now(&self) -> Moment {
        self.start.at(self.start.instant + self.elapsed)
    }

    /// The hub sees it at the next `pass` or `crash`.
    pub(crate) fn set_wall_clock(&mut self, ahead: Duration) {
        self.start.wall = UNIX_EPOCH + ahead;
    }

    pub(crate) fn pass(&mut self, time: Duration) {
        self.elapsed += time;
        self.hub.set_time(self.now());
    }

    pub(crate) fn arm(&mut self, id: &str, label: &str) -> JobId {
        self.hub.register(&info(id, label), &Named(id.to_owned()), None)
    }

    /// Arms the job if it is new. Lines with `URGENT` are urgent.
    pub(crate) fn report(&mut self, job: &str, text: &str, settlement: Option<Settlement>) {
        self.report_at(job, text, settlement, None);
    }

    pub(crate) fn report_at(
        &mut self,
        job: &str,
        text: &str,
        settlement: Option<Settlement>,
        position: Option<u64>,
    ) {
        let mut settings = Settings { queue: job.starts_with('q'), ..Settings::default() };
        settings.filter.urgent = vec![Pattern::new("URGENT", false).unwrap()];
        let now = self.now().instant;
        let mut listener = Listener::new(settings, now).unwrap();
        listener.handle_bytes(now, 0, 0, format!("{text}\n").as_bytes());
        if self.hub.job(job).is_none() {
            self.arm(job, "app");
        }
        let checkpoint = Checkpoint { progress: position.map(Offset).map(Arc::new), position };
        self.hub.handle_report(&job.into(), listener.flush(now), settlement, checkpoint);
        self.save();
    }

    pub(crate) fn hear(&mut self, job: &str, text: &str) {
        self.report(job, text, None);
    }

    pub(crate) fn inbox<T>(&mut self, act: impl FnOnce(&mut OwnerInbox) -> T) -> T {
        let result = self.hub.with_inbox(&Address::of(OWNER), act);
        self.save();
        result
    }

    pub(crate) fn state(&mut self) -> OwnerState {
        let now = self.now().instant;
        self.inbox(|inbox| inbox.summary(now))
    }

    /// Lets up to `patience` pass until a wake comes.
    pub(crate) fn take(&mut self, how: Take, patience: Duration) -> Option<Wake> {
        let (address, end) = (Address::of(OWNER), self.now().instant + patience);
        loop {
            let wake = self.hub.poll_wake(&address, how);
            self.save();
            if wake.is_some() || self.now().instant == end {
                return wake;
            }
            let next = self.hub.poll_timeout(&address, how).map_or(end, |next| next.min(end));
            self.pass(next - self.now().instant);
        }
    }

    pub(crate) fn next_wake(&mut self) -> Wake {
        self.take(Take::Turn, 600 * MINUTE).expect("no wake came")
    }

    pub(crate) fn stays_quiet(&mut self) -> bool {
        self.take(Take::Turn, 600 * MINUTE).is_none()
    }

    /// Ends a wake's turn.
    pub(crate) fn conclude(&mut self, wake: WakeId, outcome: Outcome) -> Option<Retry> {
        let now = self.now().instant;
        self.inbox(|inbox| {
            inbox.set_busy(false);
            inbox.handle_outcome(wake, outcome, now)
        })
    }

    /// Takes a whole turn that works.
    pub(crate) fn turn(&mut self) -> String {
        let wake = self.next_wake();
        self.conclude(wake.id, Outcome::Acknowledged);
        wake.text
    }

    pub(crate) fn failing_turn(&mut self) -> (String, Retry) {
        let wake = self.next_wake();
        (wake.text, self.conclude(wake.id, Outcome::Failed).unwrap())
    }

    /// Acknowledges all that is held, at no credit, and returns its text.
    pub(crate) fn collect(&mut self) -> String {
        let mut text = String::new();
        while let Some(wake) = self.take(Take::Free(None), Duration::ZERO) {
            self.conclude(wake.id, Outcome::Acknowledged);
            text += &wake.text;
        }
        text
    }
}
