//! The thread that pulls messages, and that gets back to the broker whatever happens.

mod attaching;

use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use async_nats::jetstream::stream::Stream;
use async_nats::{Subject, jetstream};
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};

use super::acks::Acks;
use super::connection::{BrokerConnection, BrokerFault, Purpose, away_text};
use super::consumer;
use super::contact::BrokerContact;
use super::lookups;
use super::session::{PullAnswer, PullSession};
use super::tracker::{MessageArrival, MessageNumbers, ReadingMode, Tracker, nanoseconds};
use crate::health::HealthReporter;
use crate::nats::cursor::StreamPosition;
use crate::{NatsCursor, NatsOptions, SourceCondition};

/// How often a busy shared consumer is asked what it is done with.
const SETTLE_EVERY: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_millis(500);
/// A source that keeps us waiting this long is paused, and retention may overtake it.
const PAUSED_AFTER: Duration = Duration::from_millis(100);
const GOODBYE_WITHIN: Duration = Duration::from_secs(1);

/// What the reader has for the source, in order.
pub(super) enum Item {
    Message(SubjectMessage),
    Remark(String),
    CutOff(bool),
    /// The cursor moves without a message.
    Reached(StreamPosition),
    /// The broker will not send a message up to this number again.
    Settled(u64),
}

pub(super) struct SubjectMessage {
    pub(super) subject: Subject,
    pub(super) payload: Vec<u8>,
    pub(super) is_wake: bool,
    /// The cursor after it.
    pub(super) place: StreamPosition,
    /// Its number, if the cursor's place is not enough to know it again.
    pub(super) may_come_again: Option<u64>,
}

pub(super) struct Channels {
    pub(super) batches: mpsc::Sender<Vec<Item>>,
    pub(super) confirmations: watch::Receiver<u64>,
    /// Somebody waits for the first attempt: its place, or its refusal.
    pub(super) arming: Option<SyncSender<Result<StreamPosition, String>>>,
    pub(super) health: HealthReporter,
}

struct SubjectReader {
    options: NatsOptions,
    consumer_name: String,
    channels: Channels,
    tracker: Tracker,
    acks: Rc<Acks>,
    contact: BrokerContact,
    has_said_forbidden: bool,
    /// False once the broker has left a question about a single message unanswered.
    may_look_up: bool,
    batch: Vec<Item>,
    /// In order, acknowledging a batch's last message covers the rest.
    last_reply: Option<Subject>,
    /// How many messages the source has been given.
    given: u64,
    /// The stream, and when the consumer that we last read was made.
    attached: Option<(Stream, i64)>,
    /// The consumer's floor at the last look. A new leader may be that far behind.
    last_floor: u64,
}

pub(super) fn spawn(
    options: NatsOptions,
    cursor: NatsCursor,
    channels: Channels,
) -> std::io::Result<()> {
    let read = move || match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => runtime.block_on(SubjectReader::new(options, &cursor, channels).run()),
        Err(cause) => {
            if let Some(arming) = channels.arming {
                let _ = arming.send(Err(format!("cannot start listening: {cause}")));
            }
        }
    };
    std::thread::Builder::new().name("watch-nats".into()).spawn(read).map(drop)
}

impl SubjectReader {
    fn new(options: NatsOptions, cursor: &NatsCursor, channels: Channels) -> Self {
        Self {
            consumer_name: options.durable.clone().unwrap_or(cursor.consumer.clone()),
            options,
            channels,
            tracker: Tracker::new(cursor),
            acks: Rc::default(),
            contact: BrokerContact::NotYet,
            has_said_forbidden: false,
            may_look_up: true,
            batch: Vec::new(),
            last_reply: None,
            given: 0,
            attached: None,
            last_floor: 0,
        }
    }

    async fn run(mut self) {
        let confirmations = self.channels.confirmations.clone();
        let connection = tokio::select! {
            connection = self.connect() => connection,
            () = dropped(confirmations.clone()) => return,
        };
        let acks = self.acks.clone();
        let mut session = None;
        tokio::select! {
            () = self.read(&connection, &mut session) => {}
            () = acks.send(&connection.client, confirmations.clone()) => {}
            // Sending waits while the connection is down.
            () = dropped(confirmations) => {}
        }
        let _ = timeout(GOODBYE_WITHIN, self.say_goodbye(&connection, session)).await;
    }

    async fn connect(&mut self) -> BrokerConnection {
        loop {
            let purpose = Purpose::Read(&self.options.subject);
            match BrokerConnection::open(&self.options.broker, purpose).await {
                Ok(connection) => return connection,
                Err(fault) => self.handle_fault(fault).await,
            }
        }
    }

    /// The caller keeps the `open` session, to close it when this is cancelled.
    async fn read(&mut self, connection: &BrokerConnection, open: &mut Option<PullSession>) {
        loop {
            let outcome = match self.attach(connection).await {
                Ok(session) => self.read_session(connection, open.insert(session)).await,
                Err(fault) => Err(fault),
            };
            *open = None;
            if let Err(fault) = outcome {
                self.mention_forbidden(connection);
                self.handle_fault(fault).await;
            }
        }
    }

    async fn say_goodbye(&self, connection: &BrokerConnection, session: Option<PullSession>) {
        if connection.require_connected().is_err() {
            return;
        }
        let confirmed = *self.channels.confirmations.borrow();
        self.acks.send_due(&connection.client, confirmed).await;
        if let Some(session) = session.filter(|session| session.reading == ReadingMode::Shared) {
            for reply in session.close().await {
                self.acks.owe(u64::MAX, reply);
            }
        }
        self.acks.give_back(&connection.client).await;
        let Some((stream, _)) = &self.attached else { return };
        // Either answer also shows that the broker has what was sent before.
        if self.options.lasting || self.options.durable.is_some() {
            let _ = stream.consumer_info(&self.consumer_name).await;
        } else {
            let _ = stream.delete_consumer(&self.consumer_name).await;
        }
    }

    /// Says once that the broker cannot be used, and waits before the next attempt.
    async fn handle_fault(&mut self, fault: BrokerFault) {
        self.tracker.is_caught_up = false;
        let (arming, url) = (self.channels.arming.take(), self.options.broker.public_url());
        let (condition, cause) = match &fault {
            BrokerFault::Away(cause) => (SourceCondition::BrokerAway, away_text(&url, cause)),
            BrokerFault::Refused(condition, refusal) => {
                arming.inspect(|arming| _ = arming.send(Err(refusal.clone())));
                (*condition, refusal.clone())
            }
        };
        self.channels.health.set(condition, Some(cause));
        if matches!(self.contact, BrokerContact::NotYet | BrokerContact::Good) {
            self.batch.push(Item::CutOff(true));
        }
        let remark = self.contact.handle_fault(fault, &url, Instant::now());
        self.batch.extend(remark.map(Item::Remark));
        self.send_batch().await;
        sleep(RETRY_AFTER).await;
    }

    /// Reading goes on while acknowledging is forbidden, until the broker holds everything back.
    fn mention_forbidden(&mut self, connection: &BrokerConnection) {
        if let Some(forbidden) = connection.forbidden()
            && self.contact == BrokerContact::Good
            && !self.has_said_forbidden
        {
            self.has_said_forbidden = true;
            self.batch.push(Item::Remark(format!("{forbidden}; allow that to this login")));
        }
    }

    fn handle_answer(&mut self) {
        if self.contact != BrokerContact::Good {
            self.channels.health.set(SourceCondition::Listening, None);
            self.batch.push(Item::CutOff(false));
            let remark = self.contact.handle_answer(&self.options.broker.public_url());
            self.batch.extend(remark.map(Item::Remark));
        }
    }

    /// Pulls until it is time to look at the stream again.
    async fn read_session(
        &mut self,
        connection: &BrokerConnection,
        session: &mut PullSession,
    ) -> Result<(), BrokerFault> {
        let mut settled_at = Instant::now();
        loop {
            self.send_batch().await;
            if !self.tracker.unsettled.is_empty() && settled_at.elapsed() > SETTLE_EVERY {
                if let Ok(info) = session.consumer.get_info().await {
                    self.handle_floor(info.ack_floor.stream_sequence);
                }
                settled_at = Instant::now();
            }
            let first = session.next().await?;
            self.handle_answer();
            let outcome = self.take_arrived(connection, session, first);
            if let Some(reply) = self.last_reply.take() {
                self.acks.owe(self.given, reply);
            }
            self.account_for_gaps().await;
            if outcome?.is_break() {
                return Ok(());
            }
        }
    }

    fn take_arrived(
        &mut self,
        connection: &BrokerConnection,
        session: &mut PullSession,
        first: PullAnswer,
    ) -> Result<ControlFlow<()>, BrokerFault> {
        let mut next = Some(first);
        while let Some(answer) = next {
            match answer {
                PullAnswer::Message(message) => {
                    if self.take(session.reading, *message) == MessageArrival::OutOfOrder {
                        return Err(connection.away("messages went astray"));
                    }
                }
                PullAnswer::Alive => {}
                PullAnswer::Expired => return Ok(ControlFlow::Break(())),
            }
            next = session.next_arrived().transpose()?;
        }
        Ok(ControlFlow::Continue(()))
    }

    fn take(&mut self, reading: ReadingMode, message: jetstream::Message) -> MessageArrival {
        let Ok(info) = message.info() else { return MessageArrival::OutOfOrder };
        let numbers = MessageNumbers {
            sequence: info.stream_sequence,
            delivery: info.consumer_sequence,
            time: nanoseconds(info.published),
            waiting: info.pending,
        };
        let arrival = self.tracker.take(reading, numbers);
        let message = message.message;
        let is_wake = message.headers.as_ref().is_some_and(lookups::mark_a_wake);
        let is_wanted = is_wake || numbers.sequence > self.tracker.place.only_wakes_through;
        if arrival == MessageArrival::New && is_wanted {
            self.given += 1;
            self.batch.push(Item::Message(SubjectMessage {
                is_wake,
                subject: message.subject,
                payload: message.payload.into(),
                place: self.tracker.place,
                may_come_again: (reading == ReadingMode::Shared).then_some(numbers.sequence),
            }));
        }
        match (reading, message.reply) {
            (ReadingMode::Shared, Some(reply)) => self.acks.owe(self.given, reply),
            (ReadingMode::InOrder, reply) if arrival != MessageArrival::OutOfOrder => {
                self.last_reply = reply
            }
            _ => {}
        }
        arrival
    }

    /// Puts the remark before the batch, since the cursor passes the gap with its messages.
    async fn account_for_gaps(&mut self) {
        let Some((stream, _)) =
            self.attached.as_mut().filter(|_| !self.tracker.gaps.open.is_empty())
        else {
            return;
        };
        // Without an answer the last known state must do.
        let _ = stream.info().await;
        let state = consumer::state_of(stream, &self.options.subject);
        if !state.is_all_ours && self.may_look_up {
            self.may_look_up = lookups::find_removed(stream, &mut self.tracker.gaps.open).await;
        }
        if let Some(loss) = self.tracker.gaps.take_loss(&state, Instant::now()) {
            self.batch.insert(0, Item::Remark(loss));
        }
    }

    fn handle_floor(&mut self, floor: u64) {
        let earlier = std::mem::replace(&mut self.last_floor, floor);
        self.settle(earlier.min(floor));
    }

    fn settle(&mut self, through: u64) {
        self.tracker.unsettled.forget(through);
        self.batch.push(Item::Settled(through));
    }

    /// Waits while the source is not being read, which is what stops the pulling.
    async fn send_batch(&mut self) {
        if self.batch.is_empty() {
            return;
        }
        let began = Instant::now();
        let _ = self.channels.batches.send(std::mem::take(&mut self.batch)).await;
        if began.elapsed() > PAUSED_AFTER {
            self.tracker.is_caught_up = false;
        }
    }
}

async fn dropped(mut confirmations: watch::Receiver<u64>) {
    while confirmations.changed().await.is_ok() {}
}
