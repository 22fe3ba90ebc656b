//! A whole watch as a state machine: what it hears, what it says about its source, and how it ends.

mod ending;
mod failed_runs;
mod poll_wait;
mod processes;
mod readiness;
mod settlement;
mod terms;

use std::time::{Duration, Instant};

use crate::{Listener, Notice, PatternError, Settings, one_line};
use ending::StopCause;
use poll_wait::PollWait;
use processes::Leftovers;
pub use processes::{LeftBehind, NamedProcess, Resistance};
use readiness::Readiness;
pub use readiness::ReadyTeller;
pub use settlement::{Exit, Settlement, SourceEnd, Status};
pub use terms::{Carryover, Terms, Watched};

const MAX_OBSTACLE_BYTES: usize = 400;

/// One watch, from arming to its settlement. The caller supplies the bytes and the time.
///
/// Give the source's streams to its [`listener`](Self::listener_mut) and everything else to a
/// `handle_*` method, and [`poll`](Self::poll) after each. When no input comes before the
/// [`deadline`](Self::deadline), call [`handle_timeout`](Self::handle_timeout). Once it
/// [is over](Self::is_over), [`finish`](Self::finish) it.
#[derive(Debug)]
pub struct Watch {
    listener: Listener,
    watched: Watched,
    /// When it gives up, and how long after arming that is.
    timeout: Option<(Instant, Duration)>,
    max_events: u64,
    events_spent: u64,
    readiness: Option<Box<Readiness>>,
    /// How the command's last run failed.
    failing: Option<String>,
    /// When the runs began to fail, and how many have since.
    failed_runs: Option<(Instant, u64)>,
    poll_wait: Option<Box<PollWait>>,
    note: Option<String>,
    leftovers: Option<Leftovers>,
    stop: Option<StopCause>,
}

impl Watch {
    /// Starts listening at `now`. Fails if the patterns together are too large.
    pub fn new(settings: Settings, terms: Terms, now: Instant) -> Result<Self, PatternError> {
        let readiness = terms.tells_when_ready.then(|| Box::new(Readiness::new(&terms, now)));
        let poll_wait = PollWait::of(&settings, &terms).map(Box::new);
        let Carryover { events_spent, failing } = terms.carryover;
        let mut watch = Self {
            listener: Listener::new(settings, now)?,
            watched: terms.watched,
            timeout: terms
                .timeout
                .map(|timeout| (now + timeout.saturating_sub(terms.age), timeout)),
            max_events: terms.max_events,
            events_spent,
            readiness,
            failing,
            failed_runs: None,
            poll_wait,
            note: terms.note,
            leftovers: None,
            stop: None,
        };
        if terms.tells_when_ready {
            watch.listener.leave_first_start_unsaid();
        }
        watch.announce_last_event();
        Ok(watch)
    }

    /// What hears its streams.
    pub fn listener(&self) -> &Listener {
        &self.listener
    }

    /// Takes its source's streams and remarks. Leave the polling to the watch.
    pub fn listener_mut(&mut self) -> &mut Listener {
        &mut self.listener
    }

    /// The source has no more to say.
    pub fn handle_source_end(&mut self, end: SourceEnd) {
        self.stop.get_or_insert(StopCause::SourceEnded(end));
    }

    /// The port, URL and file that it waits for are ready, or else this is why they are not.
    pub fn handle_probe(&mut self, finding: Result<(), String>) {
        let Some(readiness) = self.readiness.as_mut().filter(|it| it.is_starting()) else { return };
        match finding {
            Ok(()) => readiness.become_ready(None),
            Err(why) => {
                let masked = self.listener.settings().redactor.mask(&why);
                readiness.obstacle = Some(one_line(&masked, MAX_OBSTACLE_BYTES));
            }
        }
    }

    /// Why its port, URL or file is not ready yet.
    pub fn obstacle(&self) -> Option<&str> {
        self.readiness.as_ref()?.obstacle.as_deref()
    }

    /// Tells it that the source has nothing to read at `now`. Calling it early is harmless.
    pub fn handle_timeout(&mut self, now: Instant) {
        self.listener.handle_timeout(now);
    }

    /// Ends it as `killed`.
    pub fn disarm(&mut self) {
        self.stop.get_or_insert(StopCause::Disarmed);
    }

    /// Stops it without a settlement, so that another can go on from its [`Carryover`].
    pub fn suspend(&mut self) {
        self.stop.get_or_insert(StopCause::Suspended);
    }

    /// Says who is to tell the owner that it is ready.
    pub fn set_ready_teller(&mut self, teller: ReadyTeller) {
        if let Some(readiness) = &mut self.readiness {
            readiness.teller = teller;
        }
    }

    /// The words for being ready, once it is: the line that told so, and `[watch: ready]`.
    pub fn ready_text(&self) -> Option<&str> {
        self.readiness.as_ref()?.text.as_deref()
    }

    /// The notice that is due at `now`, if any. The last one comes from [`finish`](Self::finish).
    ///
    /// `is_news` says whether a notice will wake the owner. Only then is it one of `max_events`.
    pub fn poll(&mut self, now: Instant, is_news: impl FnOnce(&Notice) -> bool) -> Option<Notice> {
        if let Some(readiness) = &mut self.readiness {
            readiness.tell(now, &mut self.listener);
            if self.watched == Watched::Probes && !readiness.is_starting() {
                self.stop.get_or_insert(StopCause::Ready);
            }
        }
        if self.timeout_at().is_some_and(|at| at <= now) {
            self.stop.get_or_insert(StopCause::TimedOut);
        }
        if self.is_over() {
            return None;
        }
        let mut notice = self.listener.poll(now);
        if let Some(wait) = &mut self.poll_wait {
            wait.hold(notice);
            if self.listener.has_matched_until() {
                wait.release();
            }
            notice = wait.take_released();
        }
        if let Some(notice) = &notice
            && (self.max_events == 0 || notice.count() == 0 || is_news(notice))
        {
            self.spend_event(notice);
        }
        if self.is_fulfilled() {
            self.stop = Some(StopCause::Fulfilled(notice.map(Box::new)));
            return None;
        }
        notice
    }

    /// When it next needs [`handle_timeout`](Self::handle_timeout) and a poll. `None` while it is
    /// idle.
    pub fn deadline(&self) -> Option<Instant> {
        let late_at = self.readiness.as_ref().and_then(|readiness| readiness.deadline());
        let deadlines = [self.listener.deadline(), self.timeout_at(), late_at];
        deadlines.into_iter().flatten().min().filter(|_| !self.is_over())
    }

    /// When it gives up: the one deadline that still holds while its source is not being read.
    pub fn timeout_at(&self) -> Option<Instant> {
        self.timeout.map(|(at, _)| at)
    }

    /// Whether it has stopped listening.
    pub fn is_over(&self) -> bool {
        self.stop.is_some()
    }

    /// Whether it has heard all that it was to hear: its `until` line, or `max_events` notices.
    pub fn is_fulfilled(&self) -> bool {
        self.listener.has_matched_until() || self.are_events_spent()
    }

    /// What a later run needs to go on from here.
    pub fn carryover(&self) -> Carryover {
        Carryover { events_spent: self.events_spent, failing: self.failing.clone() }
    }

    fn spend_event(&mut self, notice: &Notice) {
        self.events_spent += u64::from(notice.count() > 0);
        self.announce_last_event();
    }

    fn announce_last_event(&mut self) {
        self.listener.set_next_notice_is_last(self.events_spent + 1 == self.max_events);
    }

    fn are_events_spent(&self) -> bool {
        self.max_events > 0 && self.events_spent >= self.max_events
    }
}
