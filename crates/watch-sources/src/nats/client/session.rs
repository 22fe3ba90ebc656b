//! Pulling from one consumer, one request at a time.

use std::time::Duration;

use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::consumer::pull::BatchConfig;
use async_nats::{Message, StatusCode, Subject, Subscriber, jetstream};
use futures_util::{FutureExt, StreamExt};
use tokio::task::unconstrained;
use tokio::time::sleep;

use super::connection::{BrokerConnection, BrokerFault};
use super::tracker::ReadingMode;

/// What one pull asks for. A paused watch holds four at the most.
const MESSAGES_IN_ORDER: usize = 2048;
const MESSAGES_SHARED: usize = 512;
const PULL_BYTES: usize = 1 << 20;
/// The first pull is short, because only its answer shows that reading works.
const FIRST_EXPIRES: Duration = Duration::from_millis(100);
const EXPIRES: Duration = Duration::from_secs(60);
/// A pull dies with the server that holds it, and only the end of its heartbeats tells.
const HEARTBEAT: Duration = Duration::from_secs(4);
const NO_HEARTBEAT: Duration = Duration::from_secs(6);

pub(super) enum PullAnswer {
    Message(Box<jetstream::Message>),
    /// The consumer is there, and has nothing to say.
    Alive,
    /// A whole pull has run out. It is time to look at the stream again.
    Expired,
}

pub(super) struct PullSession {
    connection: BrokerConnection,
    pub(super) consumer: PullConsumer,
    pub(super) reading: ReadingMode,
    /// Its own, so that nothing that an earlier session asked for arrives here.
    inbox: Subject,
    answers: Subscriber,
    pulls: u64,
    /// How many more messages the open pull may bring.
    awaited: usize,
}

impl PullSession {
    pub(super) async fn open(
        connection: &BrokerConnection,
        consumer: PullConsumer,
        reading: ReadingMode,
    ) -> Result<Self, BrokerFault> {
        let mut connection = connection.clone();
        connection.trouble.mark_unchanged();
        let inbox = Subject::from(connection.client.new_inbox());
        let answers = connection.client.subscribe(inbox.clone()).await;
        let answers = answers.map_err(|error| connection.away(error))?;
        Ok(Self { connection, consumer, reading, inbox, answers, pulls: 0, awaited: 0 })
    }

    /// Waits for an answer, after pulling if no pull is open.
    pub(super) async fn next(&mut self) -> Result<PullAnswer, BrokerFault> {
        if self.awaited == 0 {
            self.pull().await?;
        }
        tokio::select! {
            biased;
            Some(message) = self.answers.next() => self.interpret(message),
            _ = self.connection.trouble.changed() => Err(self.connection.away("it broke off")),
            () = sleep(NO_HEARTBEAT) => Err(self.connection.away("it does not answer")),
        }
    }

    /// An answer that is here already.
    pub(super) fn next_arrived(&mut self) -> Option<Result<PullAnswer, BrokerFault>> {
        let message = unconstrained(self.answers.next()).now_or_never()??;
        Some(self.interpret(message))
    }

    /// Ends the open pull, and returns where to answer for the messages that it brought and nobody
    /// took. Unanswered, those would reach the next reader late, and after newer ones.
    pub(super) async fn close(mut self) -> Vec<Subject> {
        // What was on its way has arrived by the time of this answer.
        let _ = self.consumer.get_info().await;
        let arrived = std::iter::from_fn(|| unconstrained(self.answers.next()).now_or_never()?);
        let replies = arrived.filter_map(|message| message.reply).collect();
        drop(self.answers);
        // Asking makes the broker drop a pull that nobody listens to. Server 2.9 would otherwise
        // spend on it the first message that is given back, which then waits out its `ack_wait`.
        let _ = self.consumer.get_info().await;
        replies
    }

    fn interpret(&mut self, message: Message) -> Result<PullAnswer, BrokerFault> {
        let description = message.description.as_deref().unwrap_or("no consumer answers");
        match message.status {
            None | Some(StatusCode::OK) => {
                self.awaited = self.awaited.saturating_sub(1);
                let context = self.connection.jetstream.clone();
                return Ok(PullAnswer::Message(Box::new(jetstream::Message { message, context })));
            }
            Some(StatusCode::IDLE_HEARTBEAT) => {}
            Some(StatusCode::TIMEOUT) if self.pulls > 1 => return Ok(PullAnswer::Expired),
            Some(StatusCode::TIMEOUT) => self.awaited = 0,
            Some(_) if description == "Message Size Exceeds MaxBytes" => self.awaited = 0,
            Some(_) if description == "Batch Completed" => {}
            Some(_) => return Err(self.connection.away(description)),
        }
        Ok(PullAnswer::Alive)
    }

    /// Keeps within the limits of a consumer that somebody else made.
    async fn pull(&mut self) -> Result<(), BrokerFault> {
        let Self { connection, consumer, .. } = &*self;
        let config = &consumer.cached_info().config;
        let within = |wanted: usize, limit: i64| match usize::try_from(limit) {
            Ok(limit) if limit > 0 => wanted.min(limit),
            _ => wanted,
        };
        let messages = match self.reading {
            ReadingMode::InOrder => MESSAGES_IN_ORDER,
            ReadingMode::Shared => MESSAGES_SHARED,
        };
        let mut expires = if self.pulls == 0 { FIRST_EXPIRES } else { EXPIRES };
        if !config.max_expires.is_zero() {
            expires = expires.min(config.max_expires);
        }
        let request = BatchConfig {
            batch: within(messages, config.max_batch),
            max_bytes: within(PULL_BYTES + connection.client.max_payload(), config.max_bytes),
            expires: Some(expires),
            idle_heartbeat: HEARTBEAT.min(expires / 3),
            ..BatchConfig::default()
        };
        let awaited = request.batch;
        connection.require_connected()?;
        let sent = consumer.request_batch(request, self.inbox.clone()).await;
        sent.map_err(|error| connection.away(error))?;
        self.awaited = awaited;
        self.pulls += 1;
        Ok(())
    }
}
