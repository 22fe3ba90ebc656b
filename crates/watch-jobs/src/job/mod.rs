//! The task that carries one source's bytes, and time, to one [`Watch`].

mod control;
mod feeding;
mod hosts;
mod lookout;
mod observation;
mod past;
mod posts;
mod process;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::watch;
use tracing::Instrument;
use watch_core::{Audience, Notice, Settlement, Survey, Watch};
use watch_sources::{Exit, Intake, Mark, Probe, Source, SourceEnd, SourceEvent};

use crate::clock::{now, sleep_until};
use crate::registry::Registration;
use crate::spec::{HeardStream, Plan, Refusal, SourcePlan, WatchSpec};
use crate::{Progress, Registry, Request};
pub use control::{Activity, Control};
use control::{Order, Orders};
use feeding::Feeding;
use lookout::Lookout;
use observation::{Observation, show_activity, show_tail};
use past::Past;
use posts::PostStage;

/// How long a flooding source may keep the runtime from its neighbours.
const TIME_SLICE: Duration = Duration::from_micros(250);
/// After a rotation the saved cursor names a file that may soon be gone, so it is saved early.
const SAVE_AFTER_ROTATION: Duration = Duration::from_secs(1);

/// What a running watch has to say. Commit it whole: the progress is past the notice's lines.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Report {
    /// Lines that were heard.
    pub notice: Option<Notice>,
    /// Where to resume, if the request asked for that.
    pub progress: Option<Progress>,
    /// How the watch ended. No report follows one with a settlement.
    pub settlement: Option<Settlement>,
    /// How far the source has been read, if its senders wait to hear that their lines are safe.
    pub(crate) position: Option<u64>,
}

pub(crate) struct Job {
    source: Source,
    watch: Watch,
    spec: Arc<WatchSpec>,
    audience: Audience,
    orders: watch::Receiver<Orders>,
    observation: watch::Sender<Observation>,
    /// Until the watch is ready.
    lookout: Option<Box<Lookout>>,
    /// Until it has been read.
    past: Option<Box<Past>>,
    armed_at: SystemTime,
    process: Option<String>,
    save_every: Option<Duration>,
    save_at: Option<Instant>,
    has_run: bool,
    /// The source's position at the last report that a sender waited for.
    reported: u64,
    post: PostStage,
}

impl Job {
    pub(crate) fn open(mut plan: Plan, request: &Request) -> Result<(Self, Control), Refusal> {
        let armed_at =
            request.resume.as_ref().map_or_else(SystemTime::now, |progress| progress.armed_at);
        plan.terms.age = armed_at.elapsed().unwrap_or_default();
        if request.spec.command.is_some() {
            plan.probes.iter().for_each(Probe::disregard_what_is_there);
        }
        let past = Past::of(&plan);
        let mut watch = Watch::new(plan.settings, plan.terms, now()).map_err(Refusal::new)?;
        if request.spec.durable.is_some() {
            watch.listener_mut().ignore_heartbeats();
        }
        if let Some(progress) = &request.resume {
            watch.listener_mut().resume_heartbeats(now(), &progress.heartbeats);
        }
        let source = match plan.source {
            SourcePlan::Files(options) => Source::files(*options),
            SourcePlan::Command(options) => Source::command(options),
            SourcePlan::Http(options) => Source::http(options),
            SourcePlan::Stdin => Source::stdin(),
            SourcePlan::Process(pid) => Source::process(pid),
            SourcePlan::Timer(timer) => Ok(Source::timer(timer)),
            SourcePlan::Silent => Ok(Source::silent()),
            SourcePlan::Nats(options) => Source::nats(*options),
        };
        let source = source.map_err(Refusal::new)?;
        let (orders, receiver) = watch::channel(Orders::default());
        let (observation, observed) = watch::channel(Observation::default());
        let control = Control { orders, health: source.health(), observation: observed };
        let mut job = Self {
            past: past.map(|past| past.ending_at(&source)),
            source,
            watch,
            spec: request.spec.clone(),
            audience: request.audience,
            orders: receiver,
            observation,
            lookout: Lookout::start(plan.probes).map(Box::new),
            armed_at,
            process: process::identify(request)?,
            save_every: request.save_every,
            save_at: None,
            has_run: false,
            reported: 0,
            post: PostStage::None,
        };
        job.show_hosts();
        Ok((job, control))
    }

    /// Where it listens for HTTP.
    pub(crate) fn address(&self) -> Option<SocketAddr> {
        self.source.address()
    }

    /// Reports the starting point before it returns, so that a crash right after loses nothing.
    pub(crate) fn spawn(mut self, request: &Request, registry: Registration<impl Registry>) {
        let span = tracing::debug_span!("job", id = registry.id);
        if self.save_every.is_some() {
            // What the last run had heard and not sent.
            let unsent = request.resume.as_ref().and_then(|progress| progress.unsent.clone());
            registry.report(self.report(unsent.map(|notice| *notice), None));
        }
        let task = async move {
            if let Some(past) = self.past.take() {
                let registry = registry.clone();
                past.read(move |survey| registry.survey(survey)).await;
            }
            self.listen(&registry).await;
            // A task is as large as its largest step, so the rare large ones are boxed.
            Box::pin(self.wind_up(&registry)).await;
        };
        tokio::spawn(task.instrument(span));
    }

    async fn wind_up(mut self, registry: &Registration<impl Registry>) {
        if self.spec.is_auto() {
            registry.survey(Survey::Over);
        }
        registry.report(self.last_report().await);
        show_tail(&self.observation, self.watch.listener(), u64::MAX);
        self.confirm_last_lines().await;
        drop(self.observation);
        // `orders` outlives the source, since closing it tells the control that all is over.
        self.source.stop().await;
        drop(self.orders);
    }

    async fn listen(&mut self, registry: &Registration<impl Registry>) {
        let mut yielded = Instant::now();
        loop {
            let order = self.take_orders();
            // After the orders are marked as seen, or a sync that ends in between would wake nobody.
            self.keep_posts(|report| registry.report(report));
            self.confirm();
            match order {
                Order::Listen => self.step().await,
                // Half a body would be kept, refused and so sent again.
                Order::Pause if self.post == PostStage::Open => self.step().await,
                Order::Pause => self.rest(|report| registry.report(report)).await,
                Order::Suspend => return self.watch.suspend(),
                Order::Disarm => return self.watch.disarm(),
            }
            let now = now();
            self.watch.set_ready_teller(self.orders.borrow().ready_teller);
            let notice = self.watch.poll(now, |notice| registry.is_news(notice));
            self.show_readiness();
            self.show_hosts();
            if self.watch.is_over() {
                return;
            }
            if notice.is_some() || self.save_deadline().is_some_and(|at| at <= now) {
                registry.report(self.report(notice, None));
            }
            while let Some(survey) = self.watch.listener_mut().take_survey() {
                registry.survey(survey);
            }
            if yielded.elapsed() > TIME_SLICE {
                tokio::task::yield_now().await;
                yielded = Instant::now();
            }
        }
    }

    /// Acts on the standing orders, and returns the one that says whether to go on.
    fn take_orders(&mut self) -> Order {
        let is_abandoned = self.orders.has_changed().is_err();
        let orders = *self.orders.borrow_and_update();
        let order = if is_abandoned { Order::Disarm } else { orders.order };
        let listener = self.watch.listener_mut();
        show_tail(&self.observation, listener, orders.tail_requests);
        listener.set_cut_off(now(), order == Order::Pause || self.source.is_cut_off());
        self.source.set_intake(match order {
            Order::Pause => Intake::Full,
            _ if orders.cannot_save => Intake::CannotSave,
            _ => Intake::Open,
        });
        order
    }

    fn show_readiness(&mut self) {
        if let Some(text) = self.watch.ready_text()
            && self.observation.borrow().ready_text.is_none()
        {
            self.observation.send_modify(|shown| shown.ready_text = Some(text.to_owned()));
            self.lookout = None;
        }
    }

    fn note_finding(&mut self, finding: Result<(), String>) {
        self.watch.handle_probe(finding);
        let obstacle = self.watch.obstacle().map(str::to_owned);
        self.observation.send_modify(|shown| shown.obstacle = obstacle);
    }

    async fn end_source(&mut self, end: SourceEnd) {
        if let Some(lookout) = self.lookout.take()
            && end == SourceEnd::Exited(Exit::Code(0))
            && let Some(finding) = lookout.last_look().await
        {
            self.note_finding(finding);
        }
        self.watch.handle_source_end(end);
    }

    /// The cursor is past lines that wait for their notice, so it is not saved while any do.
    fn save_deadline(&self) -> Option<Instant> {
        self.save_at.filter(|_| !self.watch.listener().has_unsent())
    }

    /// Waits for one event, order or deadline. The source comes first, so that a deadline that
    /// passed while we were not running is not taken for the source's silence.
    async fn step(&mut self) {
        let deadline = self.watch.deadline().into_iter().chain(self.save_deadline()).min();
        if let Some(finding) = self.lookout.as_deref_mut().and_then(Lookout::take_news) {
            return self.note_finding(finding);
        }
        let event = tokio::select! {
            biased;
            event = self.source.next() => event,
            _ = self.orders.changed() => return,
            Some(finding) = async { Box::pin(self.lookout.as_mut()?.news()).await } => {
                return self.note_finding(finding);
            }
            () = sleep_until(deadline) => return self.watch.handle_timeout(now()),
        };
        let mut save_within = self.save_every;
        let timeout_at = self.watch.timeout_at();
        let listener = self.watch.listener_mut();
        match event {
            SourceEvent::Opened { stream, origin, offset, head, history } => {
                listener.handle_open(stream, offset, &head, &history);
                if let Some(origin) = &origin {
                    listener.set_origin(stream, origin);
                }
                if self.source.is_stderr(stream) {
                    listener.mark_as_stderr(stream);
                    if self.spec.stream == HeardStream::Stdout {
                        listener.mute(stream);
                    }
                }
                self.note_post(PostStage::Open);
                save_within = save_within
                    .filter(|_| self.spec.follows_files())
                    .map(|every| every.min(SAVE_AFTER_ROTATION));
            }
            SourceEvent::Bytes { stream, offset, bytes } => {
                let feeding = Feeding {
                    listener,
                    orders: &self.orders,
                    observation: &self.observation,
                    timeout_at,
                    may_break_off: self.spec.follows_files() || self.spec.command.is_some(),
                };
                feeding.feed(stream, offset, bytes).await;
            }
            SourceEvent::Forwarded { origin, message } => {
                listener.handle_forwarded(now(), &origin, &message);
                show_activity(&self.observation, listener);
            }
            SourceEvent::Closed { stream } => {
                listener.handle_close(now(), stream);
                self.note_post(PostStage::Heard);
            }
            SourceEvent::Parked { stream } => listener.handle_park(stream),
            SourceEvent::Remark(remark) => {
                listener.handle_remark(now(), &crate::spell(self.audience, &remark));
            }
            SourceEvent::LeftBehind(left) => self.watch.handle_left_behind(now(), &left),
            SourceEvent::RunEnded { exit, next_in } => {
                self.watch.handle_run_end(now(), &exit, next_in);
                // Until the first run is saved, a restart would take the next for the silent one.
                save_within =
                    save_within.map(|every| if self.has_run { every } else { Duration::ZERO });
                self.has_run = true;
            }
            SourceEvent::Ended(end) => Box::pin(self.end_source(end)).await,
        }
        self.save_at =
            self.save_at.into_iter().chain(save_within.map(|within| now() + within)).min();
    }

    async fn rest(&mut self, send: impl Fn(Report)) {
        tokio::select! {
            _ = self.orders.changed() => {}
            () = sleep_until(self.watch.timeout_at()) => {}
            remark = self.source.remark_while_paused() => {
                let listener = self.watch.listener_mut();
                listener.handle_remark(now(), &remark);
                let notice = listener.flush(now());
                send(self.report(notice, None));
            }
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
            && !self.watch.listener().has_unsent()
            && !self.watch.is_fulfilled();
        self.source.confirm(if is_all_safe { self.source.position() } else { confirmed });
    }

    /// Keeps the source until its last lines are safe, unless the watch is told to stop. Even
    /// then it waits for the disk, or senders would send again what has been stored.
    async fn confirm_last_lines(&mut self) {
        if !self.source.awaits_confirmation() {
            return;
        }
        let reported = self.reported;
        let is_over = |orders: &Orders| {
            let is_synced = orders.has_confirmed(orders.committed) || orders.cannot_save;
            orders.has_confirmed(reported) || (orders.order >= Order::Suspend && is_synced)
        };
        let _ = self.orders.wait_for(is_over).await;
        self.confirm();
    }

    async fn last_report(&mut self) -> Report {
        let listener = self.watch.listener();
        // Only the line after a watch's last one shows that it was the last.
        self.source.put_back(|stream| listener.mark(stream).map(|(line_start, _)| line_start));
        let (notice, mut settlement) = self.watch.finish(now(), self.source.is_running());
        if let Some(settlement) = settlement.as_mut().filter(|it| it.waits_for_the_command()) {
            let remarks = self.source.stop_command().await.remarks();
            settlement.remarks.extend_from_slice(&remarks);
            self.observation.send_modify(|shown| shown.stop_remarks = remarks);
        }
        self.report(notice, settlement)
    }

    fn report(&mut self, notice: Option<Notice>, settlement: Option<Settlement>) -> Report {
        self.save_at = None;
        let (listener, carryover) = (self.watch.listener(), self.watch.carryover());
        let mark =
            |stream| listener.mark(stream).map(|(line_start, known)| Mark { line_start, known });
        let progress = self.save_every.map(|_| Progress {
            cursor: self.source.cursor(mark),
            unsent: self.unsent_posts(),
            heartbeats: listener.heartbeats(),
            seen: listener.seen().cloned(),
            failing: carryover.failing,
            events_spent: carryover.events_spent,
            armed_at: self.armed_at,
            process: self.process.clone(),
        });
        let position = self.source.awaits_confirmation().then(|| self.source.position());
        self.reported = position.unwrap_or(self.reported);
        Report { notice, progress, settlement, position }
    }
}
