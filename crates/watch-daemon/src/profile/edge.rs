//! An `[agent]` table that forwards wakes to a fleet's centre.

use std::time::Duration;

use watch_jobs::Span;
use watch_sources::{NatsBroker, NatsPublisher};

const DEFAULT_HEARTBEAT: Duration = Duration::from_secs(60);
const HEARTBEATS: std::ops::RangeInclusive<Duration> =
    Duration::from_secs(1)..=Duration::from_secs(30 * 86_400);

/// Where an edge daemon publishes its wakes.
#[derive(Debug, Clone)]
pub(crate) struct Uplink {
    pub(crate) broker: NatsBroker,
    pub(crate) subject: String,
    pub(crate) heartbeat: Option<Duration>,
}

impl Uplink {
    /// A message costs no tokens, and news should not wait at the edge for the agent's credits.
    pub(super) const WAKE_REFILL: Span = Span(Duration::from_secs(1));

    pub(super) fn new(
        broker: NatsBroker,
        subject: Option<String>,
        heartbeat: Option<Span>,
    ) -> Result<Self, String> {
        let subject = subject.ok_or("`nats` needs a `subject` of its own, such as wakes.web-1")?;
        let heartbeat = heartbeat.map_or(DEFAULT_HEARTBEAT, |span| span.0);
        let heartbeat = Some(heartbeat).filter(|every| !every.is_zero());
        if heartbeat.is_some_and(|every| !HEARTBEATS.contains(&every)) {
            return Err("`heartbeat` must be from 1s to 30d, such as 5m, or 0 for none".into());
        }
        let edge = Self { broker, subject, heartbeat };
        edge.publisher()?;
        Ok(edge)
    }

    /// It connects with its first message.
    pub(crate) fn publisher(&self) -> Result<NatsPublisher, String> {
        NatsPublisher::new(self.broker.clone(), &self.subject).map_err(|error| error.to_string())
    }

    /// Without its login.
    pub(crate) fn describe(&self) -> String {
        format!("{} at {}", self.subject, self.broker.public_url())
    }
}
