//! Publishing a daemon's wakes.

use std::error::Error;

use async_nats::jetstream::context::{PublishError, PublishErrorKind};
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::{self, ErrorCode};

use super::WAKE_HEADER;
use super::connection::{self, BrokerConnection, BrokerFault, Purpose, away_text};
use crate::nats::options::check_subject;
use crate::{NatsBroker, OpenError};

/// What a broker takes unless it was told otherwise.
const USUAL_MAX_PAYLOAD: usize = 1 << 20;
/// Headers count toward the payload.
const HEADER_BYTES: usize = 256;

/// Why a message was not stored. No text holds a secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PublishFault {
    /// It is over the server's or the stream's limit. [`NatsPublisher::max_bytes`] is now below it.
    TooLarge,
    /// It may well pass by itself.
    Away(String),
    /// Somebody has to mend it. The text names the cause and the fix.
    Refused(String),
}

/// Publishes wakes to a subject, where a [`Source`](crate::Source) takes them as
/// [`SourceEvent::Forwarded`](crate::SourceEvent::Forwarded).
#[derive(Debug)]
pub struct NatsPublisher {
    broker: NatsBroker,
    subject: String,
    connection: Option<BrokerConnection>,
    /// Learnt from refusals, since an edge's login need not be allowed to ask about the stream.
    stream_takes: usize,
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
        Ok(Self { broker, subject: subject.to_owned(), connection: None, stream_takes: usize::MAX })
    }

    /// The largest message that the broker takes, as far as is known.
    pub fn max_bytes(&self) -> usize {
        let told = self.connection.as_ref().map(|connection| connection.client.max_payload());
        told.unwrap_or(USUAL_MAX_PAYLOAD).saturating_sub(HEADER_BYTES).min(self.stream_takes)
    }

    /// Makes one attempt, and succeeds once the stream has stored the message. The broker drops a
    /// message whose `id` it has seen lately, so a retry is no duplicate.
    pub async fn publish(&mut self, id: &str, message: &[u8]) -> Result<(), PublishFault> {
        let seemed_to_fit = message.len() <= self.max_bytes();
        let connection = self.connected().await.map_err(|fault| self.describe(fault))?;
        let outgoing = PublishMessage::build()
            .message_id(id)
            .header(WAKE_HEADER, "1")
            .payload(message.to_vec().into());
        let stored = async {
            connection.jetstream.send_publish(self.subject.clone(), outgoing).await?.await
        };
        let Err(error) = stored.await else { return Ok(()) };
        if seemed_to_fit && is_too_large(&error) {
            self.stream_takes = message.len() * 3 / 4;
            return Err(PublishFault::TooLarge);
        }
        Err(self.describe(match error.kind() {
            PublishErrorKind::StreamNotFound => connection::no_stream(&self.broker, &self.subject),
            PublishErrorKind::TimedOut | PublishErrorKind::BrokenPipe => connection.away(error),
            _ => BrokerFault::refused(format!(
                "the broker refuses the message ({error}); check its limits"
            )),
        }))
    }

    async fn connected(&mut self) -> Result<BrokerConnection, BrokerFault> {
        let connection = match &self.connection {
            Some(connection) => connection,
            None => {
                let opened = BrokerConnection::open(&self.broker, Purpose::Publish(&self.subject));
                self.connection.insert(opened.await?)
            }
        };
        connection.require_connected().map(|()| connection.clone())
    }

    fn describe(&self, fault: BrokerFault) -> PublishFault {
        match fault {
            BrokerFault::Away(cause) => {
                PublishFault::Away(away_text(&self.broker.public_url(), &cause))
            }
            BrokerFault::Refused(_, refusal) => PublishFault::Refused(refusal),
        }
    }
}

/// For the server's `max_payload`, or the stream's `max_msg_size` or whole `max_bytes`.
fn is_too_large(error: &PublishError) -> bool {
    let answer = error.source().and_then(|source| source.downcast_ref::<jetstream::Error>());
    error.kind() == PublishErrorKind::MaxPayloadExceeded
        || answer.is_some_and(|answer| match answer.error_code() {
            ErrorCode::STREAM_STORE_FAILED => answer.to_string().contains("large"),
            code => code == ErrorCode::STREAM_MESSAGE_EXCEEDS_MAXIMUM,
        })
}
