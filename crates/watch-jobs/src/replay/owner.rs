//! An owner with a hub of its own, which acknowledges each wake at once.

use std::collections::VecDeque;
use std::time::Instant;

use watch_core::{Notice, Settlement, Survey};
use watch_inbox::{Address, Checkpoint, Hub, JobId, Moment, NewsRules, Outcome, Take};

use super::ReplayedWake;
use crate::{JobInfo, Limits, Request, WatchSpec};

#[derive(Debug)]
pub(super) struct ReplayOwner {
    hub: Hub<Request>,
    address: Address,
    /// In the order of the replay's watches.
    jobs: Vec<JobId>,
    /// When time alone may bring the next wake.
    pub(super) deadline: Option<Instant>,
    pub(super) wakes: VecDeque<ReplayedWake>,
}

impl ReplayOwner {
    pub(super) fn new(limits: &Limits, start: Moment) -> Self {
        Self {
            hub: Hub::new(limits.rules(), start),
            address: Address::of(""),
            jobs: Vec::new(),
            deadline: None,
            wakes: VecDeque::new(),
        }
    }

    pub(super) fn register(&mut self, info: &JobInfo, spec: WatchSpec) {
        self.jobs.push(self.hub.register(info, &Request::new(&info.owner, spec), None));
    }

    pub(super) fn is_news(&mut self, watch: usize, notice: &Notice, now: Moment) -> bool {
        self.hub.set_time(now);
        self.hub.is_news(self.jobs[watch].as_str(), notice)
    }

    /// Takes what a watch has to say, and then every wake that may go.
    pub(super) fn handle_report(
        &mut self,
        watch: usize,
        notice: Option<Notice>,
        settlement: Option<Settlement>,
        now: Moment,
    ) {
        self.hub.set_time(now);
        if notice.is_some() || settlement.is_some() {
            self.hub.handle_report(&self.jobs[watch], notice, settlement, Checkpoint::default());
        }
        self.take_wakes(now);
    }

    pub(super) fn handle_survey(&mut self, watch: usize, survey: Survey, now: Moment) {
        self.hub.set_time(now);
        self.hub.handle_survey(&self.jobs[watch], survey);
        self.take_wakes(now);
    }

    pub(super) fn take_wakes(&mut self, now: Moment) {
        self.hub.set_time(now);
        while let Some(wake) = self.hub.poll_wake(&self.address, Take::Turn) {
            self.hub.with_inbox(&self.address, |inbox| {
                inbox.handle_outcome(wake.id, Outcome::Acknowledged, now.instant);
                inbox.set_busy(false);
            });
            let notices = wake.parts.into_iter().filter_map(|part| part.notice).collect();
            self.wakes.push_back(ReplayedWake { time: now.wall, text: wake.text, notices });
        }
        self.deadline = self.hub.poll_timeout(&self.address, Take::Turn);
        // A log cannot be paused, and there is nothing else to do for it.
        while self.hub.poll_event().is_some() {}
    }

    /// Forgets its reminders, and lets time pass until every held notice has had its credit.
    pub(super) fn take_what_waits(&mut self, now: Moment) {
        self.hub.with_inbox(&self.address, |inbox| {
            for job in &self.jobs {
                inbox.set_news_rules(job, NewsRules::default(), now.instant);
            }
        });
        self.take_wakes(now);
        while let Some(next) = self.deadline {
            self.take_wakes(now.at(next));
        }
    }
}
