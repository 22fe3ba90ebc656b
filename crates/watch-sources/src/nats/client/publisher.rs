//! Publishing a daemon's wakes.

use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::message::PublishMessage;

use super::WAKE_HEADER;
use super::connection::{self, BrokerConnection, BrokerFault};
use crate::nats::options::check_subject;
use crate::{NatsBroker, OpenError};

/// What a broker takes unless it was told otherwise.
const USUAL_MAX_PAYLOAD: usize = 1 << 20;
/// Headers count toward the payload.
const HEADER_BYTES: usize = 256;

/// Publishes wakes to a subject, where a [`Source`](crate::Source) takes them as
/// [`SourceEvent::Forwarded`](crate::SourceEvent::Forwarded).
#[derive(Debug)]
pub struct NatsPublisher {
    broker: NatsBroker,
    subject: String,
    connection: Option<BrokerConnection>,
}

impl NatsPublisher {
    /// Checks the URL, the files and the subject. It connects with the first message.
    pub fn new(broker: NatsBroker, subject: &str) -> Result<Self, OpenError> {
        connection::check(&broker)?;
        check_subject(subject)?;
        if subject.contains(['*', '>']) {
            return Err(OpenError::Unusable(
                "`subject` has a wildcard; give this daemon its own, such as wakes.web-1".into(),
            ));
        }
        Ok(Self { broker, subject: subject.to_owned(), connection: None })
    }

    /// The largest message that the broker takes, as far as is known.
    pub fn max_bytes(&self) -> usize {
        let told = self.connection.as_ref().map(|connection| connection.client.max_payload());
        told.unwrap_or(USUAL_MAX_PAYLOAD).saturating_sub(HEADER_BYTES)
    }

    /// Makes one attempt, and succeeds once the stream has stored the message. The broker drops a
    /// message whose `id` it has seen lately, so a retry is no duplicate. An error holds no secret.
    pub async fn publish(&mut self, id: &str, message: &[u8]) -> Result<(), String> {
        self.try_publish(id, message).await.map_err(|fault| match fault {
            BrokerFault::Away(cause) => {
                format!("the broker {} is away ({cause})", self.broker.public_url())
            }
            BrokerFault::Refused(refusal) => refusal,
        })
    }

    async fn try_publish(&mut self, id: &str, message: &[u8]) -> Result<(), BrokerFault> {
        let connection = match &self.connection {
            Some(connection) => connection,
            None => self.connection.insert(BrokerConnection::open(&self.broker).await?),
        };
        connection.require_connected()?;
        let message = PublishMessage::build()
            .message_id(id)
            .header(WAKE_HEADER, "1")
            .payload(message.to_vec().into());
        let stored =
            async { connection.jetstream.send_publish(self.subject.clone(), message).await?.await };
        stored.await.map(drop).map_err(|error| match error.kind() {
            PublishErrorKind::StreamNotFound => {
                BrokerFault::Refused(connection::no_stream(&self.broker, &self.subject))
            }
            PublishErrorKind::TimedOut | PublishErrorKind::BrokenPipe => connection.away(error),
            _ => BrokerFault::Refused(format!(
                "the broker refuses the message ({error}); check its limits"
            )),
        })
    }
}
