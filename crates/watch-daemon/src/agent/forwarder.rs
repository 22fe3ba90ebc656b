//! Takes the agent's place in an edge daemon: it publishes each wake for a fleet's centre.

use std::ops::ControlFlow;
use std::time::{Duration, Instant, SystemTime};

use tokio::time::sleep;
use watch_budget::Backoff;
use watch_core::FleetMessage;
use watch_jobs::{Lease, Outcome, Part, Sink, Take, Wake};
use watch_sources::{NatsPublisher, PublishFault};

use crate::host::DaemonHost;
use crate::profile::{OWNER, Uplink};
use crate::protocol::{PastOutcome, PastWake, Trouble, TroubleKind};

const LONGEST_BACKOFF: Duration = Duration::from_secs(2);
/// So many failures in a row are trouble.
const KEEPS_FAILING: u32 = 3;
/// The centre chooses what to show, so it gets more of a notice than an agent would.
const NOTICE_BYTES: usize = 64 * 1024;
/// As many of a failed command's last lines as fit in a remark.
const LAST_LINES: usize = 3;

pub(super) struct Forwarder<'a> {
    host: &'a DaemonHost,
    edge: &'a Uplink,
    publisher: Option<NatsPublisher>,
    heartbeat_at: Instant,
    backoff: Backoff,
    /// Whether the journal has said why the broker refuses, since it last took a message.
    has_said_refusal: bool,
}

impl<'a> Forwarder<'a> {
    pub(super) fn new(host: &'a DaemonHost, edge: &'a Uplink) -> Self {
        Self {
            host,
            edge,
            publisher: None,
            heartbeat_at: Instant::now(),
            backoff: Backoff::up_to(LONGEST_BACKOFF),
            has_said_refusal: false,
        }
    }

    /// Never returns.
    pub(super) async fn run(mut self) {
        loop {
            self.host.inbox.deliver(Take::Turn, &mut self).await;
            let id = format!("{} {:?}", self.edge.subject, SystemTime::now());
            self.publish(&id, &FleetMessage::new(self.edge.heartbeat).to_bytes()).await;
        }
    }

    fn pack(&self, wake: &Wake) -> FleetMessage {
        let mut message = FleetMessage::new(self.edge.heartbeat);
        for part in &wake.parts {
            // All lines of a queued wake are in its text.
            add_part(&mut message, part, NOTICE_BYTES.max(wake.text.len()));
        }
        message
    }

    /// Returns once the broker has stored the wake, in as many messages as its limits take.
    async fn forward(&mut self, wake: &Wake) {
        // A wake's id does not outlive a restart, but these do.
        let times: Vec<_> = wake.parts.iter().map(|part| part.time).collect();
        let mut stored = 0;
        let mut last_first = vec![self.pack(wake)];
        while let Some(next) = last_first.last_mut() {
            let mut message = next.clone();
            let id = message.identify(&format!("{} {times:?} {stored}", self.edge.subject));
            if wake.repeated {
                message.add_remark("redelivered", "some of its lines may have come before");
            }
            let bytes = message.to_bytes();
            let limit = self.publisher.as_ref().map_or(usize::MAX, NatsPublisher::max_bytes);
            if bytes.len() > limit.min(FleetMessage::MAX_BYTES)
                && let Some(later) = next.split_off()
            {
                last_first.insert(last_first.len() - 1, later);
            } else if self.publish(&id, &bytes).await {
                last_first.pop();
                stored += 1;
            } else {
                sleep(self.backoff.remaining(Instant::now())).await;
            }
        }
    }

    /// Whether the broker has stored it. An outage is journalled once, and so are a refusal that
    /// follows it and its end.
    async fn publish(&mut self, id: &str, message: &[u8]) -> bool {
        let DaemonHost { journal, troubles, .. } = self.host;
        let (cause, is_refusal) = match self.try_publish(id, message).await {
            Ok(()) => {
                if troubles.clear(TroubleKind::Agent) || self.backoff.failures() > 0 {
                    journal.write("forwarding works again");
                }
                self.backoff.reset();
                self.has_said_refusal = false;
                self.heartbeat_at = Instant::now() + self.edge.heartbeat.unwrap_or_default();
                return true;
            }
            Err(PublishFault::TooLarge) => return false,
            Err(PublishFault::Away(cause)) => (cause, false),
            Err(PublishFault::Refused(cause)) => (cause, true),
        };
        self.backoff.fail(Instant::now());
        let text = format!("cannot forward wakes, so they are held: {cause}");
        if self.backoff.failures() == 1 || (is_refusal && !self.has_said_refusal) {
            journal.failure(&text);
        }
        self.has_said_refusal |= is_refusal;
        if self.backoff.failures() >= KEEPS_FAILING {
            troubles.raise(Trouble::new(TroubleKind::Agent, &text));
        }
        false
    }

    async fn try_publish(&mut self, id: &str, message: &[u8]) -> Result<(), PublishFault> {
        let publisher = match &mut self.publisher {
            Some(publisher) => publisher,
            None => self.publisher.insert(self.edge.publisher().map_err(PublishFault::Refused)?),
        };
        publisher.publish(id, message).await
    }
}

impl Sink for Forwarder<'_> {
    type End = ();

    /// Waits until a heartbeat is due.
    async fn interruption(&mut self) {
        if self.edge.heartbeat.is_none() {
            return std::future::pending().await;
        }
        let now = Instant::now();
        sleep((self.heartbeat_at - now).max(self.backoff.remaining(now))).await;
    }

    async fn rejects(&mut self, wake: &Wake) -> bool {
        self.host.triage_rejects(OWNER, wake).await
    }

    /// The wake is not failed while the broker is away. It would grow before its next try, and the
    /// broker could then not tell that it had stored the first.
    async fn send(&mut self, wake: Lease) -> ControlFlow<()> {
        let started = Instant::now();
        self.forward(&wake).await;
        let past = PastWake::of(&wake, PastOutcome::Acknowledged, started.elapsed());
        wake.conclude(Outcome::Acknowledged);
        self.host.history.add(OWNER, past);
        ControlFlow::Continue(())
    }
}

fn add_part(message: &mut FleetMessage, part: &Part, room: usize) {
    let label = &part.job.label;
    if let Some((notice, _)) = &part.notice {
        message.add_notice(label, notice, room);
    }
    if let Some(settlement) = &part.settlement {
        let mut remark = format!("finished as {}, {}", settlement.status, settlement.detail);
        let shown = part.notice.as_ref().map_or("", |(_, rendered)| &rendered.text);
        let lines = watch_core::unshown_lines(&settlement.last_lines, shown);
        if !lines.is_empty() {
            let last = lines[lines.len().saturating_sub(LAST_LINES)..].join(" | ");
            remark.push_str(&format!("; last lines: {last}"));
        }
        message.add_remark(label, &remark);
    }
}
