//! The task that runs one source through one listener.

mod control;
mod feeding;
mod last_words;
mod observation;
mod posts;
mod process;
mod progress;
mod ready;
mod settlement;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::watch;
use tracing::Instrument;
use watch_core::{Finished, Listener, Notice, format_duration, format_roughly};
use watch_sources::{Ending, Exit, Mark, Source, SourceEvent};

use crate::clock::{now, sleep_until};
use crate::spec::{HeardStream, Plan, Refusal, SourcePlan, Span, WatchSpec};
use crate::{Registry, Report, Request};
pub use control::{Activity, Control};
use control::{Order, Orders};
use feeding::{Feeding, note_activity};
use observation::{Observation, show_tail};
use posts::PostStage;
pub use progress::Progress;
pub(crate) use progress::ProgressPart;
use ready::Readiness;
pub(crate) use settlement::UNTIL_MATCHED;
pub use settlement::{Settlement, Status};

/// How long a flooding source may keep the runtime from its neighbours.
const TIME_SLICE: Duration = Duration::from_micros(250);
/// After a rotation the saved cursor names a file that may soon be gone, so it is saved early.
const SAVE_AFTER_ROTATION: Duration = Duration::from_secs(1);
/// A restart's backoff is this short only when the run before it was not part of a crash loop.
const FIRST_RESTART: Duration = Duration::from_secs(1);

pub(crate) struct Job {
    source: Source,
    listener: Listener,
    spec: WatchSpec,
    orders: watch::Receiver<Orders>,
    activity: Arc<Mutex<Activity>>,
    observation: watch::Sender<Observation>,
    readiness: Option<Box<Readiness>>,
    armed_at: SystemTime,
    process: Option<String>,
    timeout_at: Option<Instant>,
    save_every: Option<Duration>,
    save_at: Option<Instant>,
    failing: Option<String>,
    /// When the runs began to fail, and how many have since.
    failed_runs: Option<(Instant, u64)>,
    has_run: bool,
    /// The source's position at the last report that a sender waited for.
    reported: u64,
    post: PostStage,
    /// What the last run had heard and not sent.
    resumed_notice: Option<Notice>,
}

/// Why the loop ends.
enum End {
    /// The source has ended.
    Ended(Settlement),
    /// It is disarmed or has timed out.
    Settled(Settlement),
    /// The listener has stopped by itself, with this notice.
    Finished(Option<Notice>),
    Suspended,
}

impl Job {
    pub(crate) fn open(plan: Plan, request: &Request) -> Result<(Self, Control), Refusal> {
        let mut listener = Listener::new(plan.settings, now()).map_err(Refusal::new)?;
        if let Some(progress) = &request.resume {
            listener.resume_heartbeats(now(), &progress.heartbeats);
        }
        let readiness = Readiness::of(&request.spec);
        let source = match plan.source {
            SourcePlan::File(options) => Source::file(options),
            SourcePlan::Command(options) => Source::command(options),
            SourcePlan::Glob(options) => Source::glob(*options),
            SourcePlan::Http(options) => Source::http(options),
            SourcePlan::Stdin => Source::stdin(),
            SourcePlan::Process(pid) => Source::process(pid),
            SourcePlan::Nats(options) => Source::nats(*options),
        };
        let source = source.map_err(Refusal::new)?;
        let (orders, receiver) = watch::channel(Orders::default());
        let (observation, observed) = watch::channel(Observation::default());
        let control = Control {
            orders,
            activity: Arc::default(),
            health: source.health(),
            observation: observed,
        };
        let armed_at =
            request.resume.as_ref().map_or_else(SystemTime::now, |progress| progress.armed_at);
        let left = |Span(timeout)| timeout.saturating_sub(armed_at.elapsed().unwrap_or_default());
        let job = Self {
            source,
            listener,
            spec: request.spec.clone(),
            orders: receiver,
            activity: control.activity.clone(),
            observation,
            readiness,
            armed_at,
            process: process::identify(request)?,
            timeout_at: request.spec.timeout.map(|timeout| now() + left(timeout)),
            save_every: request.save_every,
            save_at: None,
            failing: request.resume.as_ref().and_then(|progress| progress.failing.clone()),
            failed_runs: None,
            has_run: false,
            reported: 0,
            post: PostStage::None,
            resumed_notice: request.resume.as_ref().and_then(|progress| progress.unsent.clone()),
        };
        Ok((job, control))
    }

    /// Where it listens for HTTP.
    pub(crate) fn address(&self) -> Option<SocketAddr> {
        self.source.address()
    }

    /// Reports the starting point before it returns, so that a crash right after loses nothing.
    pub(crate) fn spawn<R: Registry>(mut self, id: String, registry: Weak<R>) {
        let span = tracing::debug_span!("job", id);
        let is_news = {
            let (registry, id) = (registry.clone(), id.clone());
            move |notice: &Notice| registry.upgrade().is_none_or(|live| live.is_news(&id, notice))
        };
        let send = move |report| {
            if let Some(registry) = registry.upgrade() {
                registry.report(&id, report);
            }
        };
        if self.save_every.is_some() {
            let notice = self.resumed_notice.take();
            send(self.report(notice, None));
        }
        let task = async move {
            let end = self.listen(&send, is_news).await;
            send(self.last_report(end));
            show_tail(&self.observation, &self.listener, u64::MAX);
            self.confirm_last_lines().await;
            drop(self.observation);
            // `orders` outlives the source, since closing it tells the control that all is over.
            self.source.stop().await;
            drop(self.orders);
        };
        tokio::spawn(task.instrument(span));
    }

    async fn listen(&mut self, send: impl Fn(Report), is_news: impl Fn(&Notice) -> bool) -> End {
        let mut yielded = Instant::now();
        loop {
            let order = if self.orders.has_changed().is_ok() {
                self.orders.borrow_and_update().order
            } else {
                Order::Disarm
            };
            show_tail(&self.observation, &self.listener, self.orders.borrow().tail_requests);
            self.listener.set_cut_off(now(), order == Order::Pause || self.source.is_cut_off());
            self.source.set_accepting(order == Order::Listen && !self.orders.borrow().cannot_save);
            let ending = match order {
                Order::Listen => self.step().await,
                // Half a body would be kept, refused and so sent again.
                Order::Pause if self.post == PostStage::Open => self.step().await,
                Order::Pause => self.rest().await,
                Order::Suspend => return End::Suspended,
                Order::Disarm => return End::Settled(Settlement::disarmed()),
            };
            let now = now();
            self.tell_readiness(now);
            if let Some(ending) = ending {
                return End::Ended(Settlement::of_ending(&ending, self.source.process_exit()));
            }
            if let Some(timeout) =
                self.spec.timeout.filter(|_| self.timeout_at.is_some_and(|at| at <= now))
            {
                let failure =
                    Settlement::new(Status::Failed, &format!("timed out after {timeout}"));
                return End::Settled(Settlement { timed_out: true, ..failure });
            }
            let notice = self.listener.poll(now);
            if self.spec.max_events > Some(0)
                && notice.as_ref().is_some_and(|notice| notice.count() > 0 && !is_news(notice))
            {
                self.listener.refund_event();
            }
            if self.listener.finished().is_some() {
                return End::Finished(notice);
            }
            let is_save_due =
                self.save_at.is_some_and(|at| at <= now) && !self.listener.has_unsent();
            if notice.is_some() || is_save_due {
                send(self.report(notice, None));
            }
            self.keep_posts(&send);
            self.confirm();
            if yielded.elapsed() > TIME_SLICE {
                tokio::task::yield_now().await;
                yielded = Instant::now();
            }
        }
    }

    /// Waits for one event, order or deadline. The source comes first, so that a deadline that
    /// passed while we were not running is not taken for the source's silence.
    async fn step(&mut self) -> Option<Ending> {
        let save_at = self.save_at.filter(|_| !self.listener.has_unsent());
        let late_at = self.readiness.as_ref().and_then(|readiness| readiness.deadline());
        let port_accepts = async { self.readiness.as_mut()?.port_accepts().await };
        let deadline = [self.listener.deadline(), self.timeout_at, save_at, late_at]
            .into_iter()
            .flatten()
            .min();
        let event = tokio::select! {
            biased;
            event = self.source.next() => event,
            _ = self.orders.changed() => return None,
            Some(()) = port_accepts => return None,
            () = sleep_until(deadline) => {
                self.listener.handle_timeout(now());
                return None;
            }
        };
        let mut save_within = self.save_every;
        match event {
            SourceEvent::Opened { stream, offset, head, history } => {
                self.listener.handle_open(stream, offset, head, history);
                self.note_post(PostStage::Open);
                if let Some(origin) = self.source.origin(stream) {
                    self.listener.set_origin(stream, origin);
                }
                if self.source.is_stderr(stream) {
                    self.listener.mark_as_stderr(stream);
                    if self.spec.stream == HeardStream::Stdout {
                        self.listener.mute(stream);
                    }
                }
                save_within = save_within
                    .filter(|_| self.spec.follows_files())
                    .map(|every| every.min(SAVE_AFTER_ROTATION));
            }
            SourceEvent::Bytes { stream, offset, bytes } => {
                let feeding = Feeding {
                    listener: &mut self.listener,
                    activity: &self.activity,
                    orders: &self.orders,
                    observation: &self.observation,
                    timeout_at: self.timeout_at,
                    may_break_off: self.spec.follows_files() || self.spec.command.is_some(),
                };
                feeding.feed(stream, offset, bytes).await;
                tracing::debug!(
                    bytes = bytes.len(),
                    lines_so_far = self.listener.lines_read(),
                    "{}",
                    if self.listener.has_unsent() {
                        "read; heard lines wait for the linger and the window"
                    } else {
                        "read; no whole line passed the filter"
                    }
                );
            }
            SourceEvent::Forwarded { origin, message } => {
                self.listener.handle_forwarded(now(), &origin, &message);
                note_activity(&self.activity, &self.listener);
            }
            SourceEvent::Closed { stream } => {
                self.listener.handle_close(now(), stream);
                self.note_post(PostStage::Heard);
            }
            SourceEvent::Parked { stream } => self.listener.handle_park(stream),
            SourceEvent::Remark(remark) => self.listener.handle_remark(now(), &remark),
            SourceEvent::RunEnded { exit, next_in } => {
                self.end_run(&exit, next_in);
                // Until the first run is saved, a restart would take the next for the silent one.
                save_within =
                    save_within.map(|every| if self.has_run { every } else { Duration::ZERO });
                self.has_run = true;
            }
            SourceEvent::Ended(ending) => return Some(ending),
        }
        self.save_at =
            self.save_at.into_iter().chain(save_within.map(|within| now() + within)).min();
        None
    }

    async fn rest(&mut self) -> Option<Ending> {
        tokio::select! {
            _ = self.orders.changed() => None,
            () = sleep_until(self.timeout_at) => None,
        }
    }

    /// Tells the source's senders how far their lines are safe.
    fn confirm(&mut self) {
        if !self.source.awaits_confirmation() {
            return;
        }
        let confirmed = self.orders.borrow().confirmed.unwrap_or(self.reported);
        // What was not heard needs no keeping, but must not overtake what was.
        let is_all_safe = confirmed >= self.reported
            && !self.listener.has_unsent()
            && self.listener.finished().is_none();
        self.source.confirm(if is_all_safe { self.source.position() } else { confirmed });
    }

    /// Keeps the source until its last lines are safe, unless the watch is told to stop.
    async fn confirm_last_lines(&mut self) {
        if !self.source.awaits_confirmation() {
            return;
        }
        let reported = self.reported;
        let is_over = |orders: &Orders| {
            orders.order >= Order::Suspend || orders.confirmed.is_none_or(|safe| safe >= reported)
        };
        let _ = self.orders.wait_for(is_over).await;
        self.confirm();
    }

    /// Reports a failure once, however often it repeats.
    fn end_run(&mut self, exit: &Exit, next_in: Duration) {
        let outcome = Settlement::of_exit(exit);
        let failure = (outcome.status != Status::Completed).then_some(outcome.detail);
        let is_new =
            failure != self.failing || (self.spec.every.is_none() && next_in <= FIRST_RESTART);
        if let Some(failure) = failure.as_ref().filter(|_| is_new) {
            let what = match self.spec.every {
                Some(every) => format!("a run failed: {failure}; it still runs every {every}"),
                None => format!("{failure}; restarting in {}", format_duration(next_in)),
            };
            let last_lines = self.listener.last_lines();
            let said = last_lines[last_lines.len().saturating_sub(3)..].join(" | ");
            let remark = if said.is_empty() { what } else { format!("{what}; last lines: {said}") };
            self.listener.handle_remark(now(), &remark);
        }
        if failure.is_some() {
            self.failed_runs.get_or_insert((now(), 0)).1 += 1;
        } else if self.failing.is_some() {
            self.remark_on_recovery();
        }
        self.listener.handle_run_end(now(), failure.is_some());
        self.failing = failure;
    }

    fn remark_on_recovery(&mut self) {
        let remark = match self.failed_runs.take() {
            _ if self.spec.resolved.is_none() || self.spec.every.is_none() => return,
            Some((since, runs)) => {
                format!("stopped failing after {runs} run(s) in {}", format_roughly(now() - since))
            }
            // The runs that failed were before a restart.
            None => "stopped failing".to_owned(),
        };
        self.listener.handle_remark(now(), &remark);
    }

    fn last_report(&mut self, mut end: End) -> Report {
        // Only the line after a watch's last one shows that it was the last.
        self.source.put_back(|stream| self.listener.mark(stream).map(|(line_start, _)| line_start));
        let notice = match &mut end {
            End::Finished(last) => last.take(),
            End::Ended(_) | End::Settled(_) => self.listener.finish(now()),
            End::Suspended => self.listener.flush(now()),
        };
        let completed = |detail: &str| Some(Settlement::new(Status::Completed, detail));
        let spent =
            format!("event budget exhausted after {} notice(s)", self.listener.events_spent());
        let is_by_source = matches!(end, End::Ended(_));
        let mut settlement = match (self.listener.finished(), end) {
            (Some(Finished::UntilMatched), _) => completed(UNTIL_MATCHED),
            // A failure matters more than a budget that its last lines happened to spend.
            (_, End::Ended(ended) | End::Settled(ended)) if ended.status != Status::Completed => {
                Some(ended)
            }
            (Some(_), _) => completed(&spent),
            (None, End::Ended(ended) | End::Settled(ended)) => Some(ended),
            (None, _) => None,
        };
        if let Some(settlement) = &mut settlement {
            let is_unmatched = !self.spec.until.0.is_empty()
                && self.listener.finished() != Some(Finished::UntilMatched);
            if is_unmatched && settlement.status == Status::Completed {
                settlement.status = Status::Failed;
                settlement.detail = "ended before until matched".into();
            }
            self.add_last_words(settlement, is_by_source);
        }
        self.report(notice, settlement)
    }

    fn report(&mut self, notice: Option<Notice>, settlement: Option<Settlement>) -> Report {
        self.save_at = None;
        let mark = |stream| {
            self.listener.mark(stream).map(|(line_start, known)| Mark::new(line_start, known))
        };
        let progress = self.save_every.map(|_| Progress {
            cursor: self.source.cursor(mark),
            unsent: self.unsent_posts(),
            heartbeats: self.listener.heartbeats(),
            seen: self.listener.seen().cloned(),
            failing: self.failing.clone(),
            events_spent: self.listener.events_spent(),
            armed_at: self.armed_at,
            process: self.process.clone(),
        });
        let position = self.source.awaits_confirmation().then(|| self.source.position());
        self.reported = position.unwrap_or(self.reported);
        Report { notice, progress, settlement, position }
    }
}
