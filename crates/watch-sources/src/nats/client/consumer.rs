//! Finding the stream that holds a subject, and the consumer to read it through.

use std::time::Duration;

use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, PullConsumer, pull};
use async_nats::jetstream::context::RequestErrorKind;
use async_nats::jetstream::response::Response;
use async_nats::jetstream::stream::{ConsumerError, ConsumerErrorKind, RetentionPolicy, Stream};
use serde::Deserialize;
use serde_json::json;

use super::connection::{BrokerConnection, BrokerFault, no_stream};
use super::tracker::{ReadingMode, Start, StreamState, nanoseconds};
use crate::NatsOptions;

/// How long a shared message waits for a reader that has died.
const SHARED_ACK_WAIT: Duration = Duration::from_secs(5);
/// In order, nothing depends on the broker's sending a message again.
const ORDERED_ACK_WAIT: Duration = Duration::from_secs(86_400);
/// Past this many messages that are not yet safe, the broker holds the rest back.
const MAX_UNACKNOWLEDGED: i64 = 100_000;
/// How long the broker keeps a watch's own consumer once nobody reads it.
const LASTING_FOR: Duration = Duration::from_secs(7 * 86_400);
const PASSING_FOR: Duration = Duration::from_secs(300);

pub(super) async fn find_stream(
    connection: &BrokerConnection,
    options: &NatsOptions,
) -> Result<Stream, BrokerFault> {
    #[derive(Deserialize)]
    struct Names {
        streams: Option<Vec<String>>,
    }
    let subject = &options.subject;
    let query = json!({ "subject": subject });
    let names = match connection.jetstream.request("STREAM.NAMES", &query).await {
        Ok(Response::Ok(Names { streams })) => streams.unwrap_or_default(),
        Ok(Response::Err { error }) => return Err(connection.away(error)),
        Err(error)
            if error.kind() == RequestErrorKind::NoResponders
                && !connection.client.server_info().jetstream =>
        {
            let url = options.broker.public_url();
            return Err(BrokerFault::refused(format!(
                "{url} has no JetStream; start it as nats-server --jetstream"
            )));
        }
        Err(error) => return Err(connection.away(error)),
    };
    match names.as_slice() {
        [] => Err(no_stream(&options.broker, subject)),
        [name] => {
            connection.jetstream.get_stream(name).await.map_err(|error| connection.away(error))
        }
        _ => Err(BrokerFault::refused(format!(
            "the subject {subject} spans the streams {}; arm a watch for each",
            names.join(", ")
        ))),
    }
}

pub(super) fn state_of(stream: &Stream, subject: &str) -> StreamState {
    let info = stream.cached_info();
    let (config, state) = (&info.config, &info.state);
    let subjects = &config.subjects;
    let is_near = |held: u64, limit: i64| limit > 0 && held >= limit.unsigned_abs() / 2;
    StreamState {
        created: nanoseconds(info.created),
        first: state.first_sequence,
        last: state.last_sequence,
        is_all_ours: subject == ">"
            || (!subjects.is_empty() && subjects.iter().all(|held| covers(subject, held))),
        keeps_what_was_read: config.retention == RetentionPolicy::Limits,
        is_at_a_limit: config.max_messages_per_subject > 0
            || is_near(state.messages, config.max_messages)
            || is_near(state.bytes, config.max_bytes),
    }
}

/// Whether every subject that `narrow` matches is matched by `wide`.
fn covers(wide: &str, narrow: &str) -> bool {
    let mut narrow = narrow.split('.');
    for word in wide.split('.') {
        match (word, narrow.next()) {
            (">", Some(_)) => return true,
            (_, None | Some(">")) => return false,
            (_, Some(other)) if word != "*" && word != other => return false,
            _ => {}
        }
    }
    narrow.next().is_none()
}

/// The broker's side of one source.
pub(super) struct Consumers<'a> {
    pub(super) connection: &'a BrokerConnection,
    pub(super) stream: &'a Stream,
    pub(super) options: &'a NatsOptions,
    pub(super) name: &'a str,
}

impl Consumers<'_> {
    pub(super) async fn find(&self) -> Result<Option<PullConsumer>, BrokerFault> {
        let stream = &self.stream.cached_info().config.name;
        match self.connection.jetstream.get_consumer_from_stream(self.name, stream).await {
            Ok(consumer) => Ok(Some(consumer)),
            Err(error) if is_missing(&error) => Ok(None),
            Err(error) => Err(self.fault(&error)),
        }
    }

    /// Whether the stream has a message or this consumer from before it says that it was created.
    /// After an edit and a restart, a broker gives the time of the edit.
    pub(super) async fn is_stream_older_than_it_says(&self) -> Result<bool, BrokerFault> {
        let info = self.stream.cached_info();
        if info.state.messages > 0 && info.state.first_timestamp < info.created {
            return Ok(true);
        }
        Ok(self.find().await?.is_some_and(|consumer| consumer.cached_info().created < info.created))
    }

    /// Refuses a consumer that somebody made for another purpose.
    pub(super) fn check_shared(&self, consumer: &PullConsumer) -> Result<(), BrokerFault> {
        let config = &consumer.cached_info().config;
        let (name, subject) = (self.name, &self.options.subject);
        let is_whole_stream = || state_of(self.stream, subject).is_all_ours;
        let has_subject = config.filter_subject == *subject
            || (config.filter_subject.is_empty() && is_whole_stream());
        if has_subject && config.ack_policy == AckPolicy::Explicit {
            return Ok(());
        }
        Err(BrokerFault::refused(format!(
            "the consumer {name} exists, and does not read {subject} with explicit \
             acknowledgements; give `durable` another name"
        )))
    }

    pub(super) async fn delete(&self) -> Result<(), BrokerFault> {
        match self.stream.delete_consumer(self.name).await {
            Err(error) if !is_missing(&error) => Err(self.fault(&error)),
            _ => Ok(()),
        }
    }

    pub(super) async fn create(
        &self,
        reading: ReadingMode,
        start: Start,
    ) -> Result<PullConsumer, BrokerFault> {
        let (ack_policy, ack_wait) = match reading {
            ReadingMode::InOrder => (AckPolicy::All, ORDERED_ACK_WAIT),
            ReadingMode::Shared => (AckPolicy::Explicit, SHARED_ACK_WAIT),
        };
        let inactive_threshold = match self.options {
            NatsOptions { durable: Some(_), .. } => Duration::ZERO,
            NatsOptions { lasting: true, .. } => LASTING_FOR,
            _ => PASSING_FOR,
        };
        let mut config = pull::Config {
            durable_name: Some(self.name.to_owned()),
            filter_subject: self.options.subject.clone(),
            deliver_policy: self.deliver_policy(start),
            ack_policy,
            ack_wait,
            max_ack_pending: MAX_UNACKNOWLEDGED,
            inactive_threshold,
            ..pull::Config::default()
        };
        let mut created = self.stream.create_consumer(config.clone()).await;
        if let Some(limit) = created.as_ref().err().and_then(unacknowledged_limit) {
            config.max_ack_pending = limit;
            created = self.stream.create_consumer(config).await;
        }
        created.map_err(|error| self.fault(&error))
    }

    fn deliver_policy(&self, start: Start) -> DeliverPolicy {
        // A work queue allows nothing else, and holds only what nobody has read.
        if self.stream.cached_info().config.retention == RetentionPolicy::WorkQueue {
            return DeliverPolicy::All;
        }
        match start {
            Start::First => DeliverPolicy::All,
            Start::New => DeliverPolicy::New,
            Start::AfterSequence(last) => {
                DeliverPolicy::ByStartSequence { start_sequence: last + 1 }
            }
            Start::AfterTime(time) => async_nats::datetime::from_nanos(i128::from(time) + 1)
                .map_or(DeliverPolicy::All, |start_time| DeliverPolicy::ByStartTime { start_time }),
        }
    }

    fn fault(&self, error: &ConsumerError) -> BrokerFault {
        let is_refusal = match error.kind() {
            ConsumerErrorKind::JetStream(error) => error.code() == 400,
            kind => kind == ConsumerErrorKind::InvalidConsumerType,
        };
        if !is_refusal {
            return self.connection.away(error);
        }
        BrokerFault::refused(format!(
            "the broker refuses the consumer {} ({error}); check the stream's limits, or name a \
             pull consumer in `durable`",
            self.name
        ))
    }
}

/// The broker's own bound on unacknowledged messages, if that is why it refuses. Only the error's
/// words have the number. Without one, 0 asks for the broker's default.
fn unacknowledged_limit(error: &ConsumerError) -> Option<i64> {
    let ConsumerErrorKind::JetStream(error) = error.kind() else { return None };
    let words = error.to_string();
    let limit = words.split_whitespace().find_map(|word| word.parse().ok());
    (error.error_code() == ErrorCode::CONSUMER_MAX_PENDING_ACK_EXCESS).then(|| limit.unwrap_or(0))
}

fn is_missing(error: &ConsumerError) -> bool {
    matches!(error.kind(), ConsumerErrorKind::JetStream(error)
        if error.error_code() == ErrorCode::CONSUMER_NOT_FOUND)
}

#[cfg(test)]
mod tests {
    use super::covers;

    #[test]
    fn a_subject_covers_only_what_it_always_matches() {
        for (wide, narrow) in [("a.>", "a.>"), ("a.>", "a.*.c"), ("a.*", "a.b"), ("a", "a")] {
            assert!(covers(wide, narrow), "{wide} {narrow}");
        }
        for (wide, narrow) in [("a.*", "a.>"), ("a.b", "a.*"), ("a.>", "a"), ("a", "a.b")] {
            assert!(!covers(wide, narrow), "{wide} {narrow}");
        }
    }
}
