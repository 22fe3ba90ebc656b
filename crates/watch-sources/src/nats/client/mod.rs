//! The source's two halves. A thread of its own talks to the broker, so that arming can wait for
//! an answer and a paused watch still answers pings. [`NatsSource`] hands out what it brings.

mod acks;
mod connection;
mod consumer;
mod contact;
mod gaps;
mod login;
mod lookups;
mod publisher;
mod reader;
mod session;
mod subjects;
mod tracker;

use std::collections::VecDeque;
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::time::Duration;

use tokio::sync::{mpsc, watch};

pub(super) use self::connection::check;
pub use self::publisher::{NatsPublisher, PublishFault};
use self::reader::{Channels, Item, SubjectMessage};
use self::subjects::OpenSubjects;
use self::tracker::Unsettled;
use super::cursor::StreamPosition;
use super::{NatsCursor, NatsOptions};
use crate::event::ReadStep;
use crate::health::HealthReporter;
use crate::{OpenError, SourceCondition, SourceEnd, SourceEvent};

/// Marks a message as another daemon's wake. It is a header so that no line of a log can set it.
const WAKE_HEADER: &str = "Watch-Wake";
/// How long arming waits for the broker. Past that it is away, which is no reason to refuse.
const ARMING_PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct NatsSource {
    batches: mpsc::Receiver<Vec<Item>>,
    items: VecDeque<Item>,
    subjects: OpenSubjects,
    cursor: NatsCursor,
    unsettled: Unsettled,
    /// The position of each message that was handed out and is not confirmed.
    unconfirmed: VecDeque<u64>,
    /// How many messages are confirmed. Dropping it ends the thread.
    confirmed: watch::Sender<u64>,
    pub is_cut_off: bool,
    last: Option<HandedOut>,
}

/// What it takes to put a message back.
struct HandedOut {
    position: u64,
    stream: u64,
    offset: u64,
    place_before: StreamPosition,
    may_come_again: Option<u64>,
}

impl NatsSource {
    pub(crate) fn open(
        mut options: NatsOptions,
        health: HealthReporter,
    ) -> Result<Self, OpenError> {
        options.check()?;
        let resumed = options.resume.take().filter(|cursor| cursor.subject == options.subject);
        let is_new = resumed.is_none();
        let mut cursor = resumed.unwrap_or_else(|| tracker::first_cursor(&options));
        let (sender, batches) = mpsc::channel(1);
        let (confirmed, confirmations) = watch::channel(0);
        let (answer, first_answer) = sync_channel(1);
        // A watch that has run before waits for whatever is wrong to be mended.
        let arming = is_new.then_some(answer);
        if !is_new {
            // Otherwise a restart in an outage would look like its end.
            health.set(SourceCondition::BrokerAway, None);
        }
        let channels = Channels { batches: sender, confirmations, arming, health };
        reader::spawn(options, cursor.clone(), channels).map_err(OpenError::System)?;
        match first_answer.recv_timeout(ARMING_PATIENCE) {
            Ok(Ok(place)) => cursor.place = place,
            Ok(Err(refusal)) => return Err(OpenError::Unusable(refusal)),
            Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => {}
        }
        Ok(Self {
            batches,
            items: VecDeque::new(),
            subjects: OpenSubjects::default(),
            unsettled: Unsettled::from_distances(&std::mem::take(&mut cursor.unsettled)),
            cursor,
            unconfirmed: VecDeque::new(),
            confirmed,
            is_cut_off: false,
            last: None,
        })
    }

    /// `position` is the one that the step will have.
    pub(crate) async fn next(&mut self, buffer: &mut Vec<u8>, position: u64) -> ReadStep {
        loop {
            if let Some(Item::Message(message)) = self.items.front()
                && !message.is_wake
                && let Some(step) = self.subjects.make_current(&message.subject)
            {
                return step;
            }
            match self.items.pop_front() {
                Some(Item::Message(message)) => return self.hand_out(message, buffer, position),
                Some(Item::Remark(remark)) => return ReadStep::remark(remark),
                Some(Item::CutOff(is_cut_off)) => self.is_cut_off = is_cut_off,
                Some(Item::Reached(place)) => self.cursor.place = place,
                Some(Item::Settled(through)) => self.unsettled.forget(through),
                None => match self.batches.recv().await {
                    Some(batch) => self.items = batch.into(),
                    None => {
                        return ReadStep::ended(SourceEnd::Failed("the NATS client ended".into()));
                    }
                },
            }
        }
    }

    /// One message is one event, so that a watch that ends confirms none that it did not hear.
    fn hand_out(
        &mut self,
        message: SubjectMessage,
        buffer: &mut Vec<u8>,
        position: u64,
    ) -> ReadStep {
        let place_before = std::mem::replace(&mut self.cursor.place, message.place);
        if let Some(sequence) = message.may_come_again {
            self.unsettled.insert(sequence);
        }
        self.unconfirmed.push_back(position);
        if message.is_wake {
            let origin = message.subject.to_string();
            return ReadStep::Plain(SourceEvent::Forwarded { origin, message: message.payload });
        }
        *buffer = message.payload;
        if !buffer.ends_with(b"\n") {
            buffer.push(b'\n');
        }
        let (stream, offset) = self.subjects.extend_current(buffer.len());
        let may_come_again = message.may_come_again;
        self.last = Some(HandedOut { position, stream, offset, place_before, may_come_again });
        ReadStep::Bytes { stream, offset, range: 0..buffer.len() }
    }

    pub(crate) fn put_back(&mut self, consumed: impl Fn(u64) -> Option<u64>) {
        let Some(last) = self.last.take() else { return };
        if consumed(last.stream) == Some(last.offset)
            && self.unconfirmed.pop_back_if(|position| *position == last.position).is_some()
        {
            self.cursor.place = last.place_before;
            if let Some(sequence) = last.may_come_again {
                self.unsettled.remove(sequence);
            }
        }
    }

    pub(crate) fn confirm(&mut self, position: u64) {
        let count = self.unconfirmed.partition_point(|&handed_out| handed_out <= position);
        if count > 0 {
            self.unconfirmed.drain(..count);
            self.confirmed.send_modify(|confirmed| *confirmed += count as u64);
        }
    }

    pub(crate) fn awaits_confirmation(&self) -> bool {
        !self.unconfirmed.is_empty()
    }

    pub(crate) fn cursor(&self) -> NatsCursor {
        NatsCursor { unsettled: self.unsettled.to_distances(), ..self.cursor.clone() }
    }

    /// Returns once the broker has the last acknowledgements, or has had its time to take them.
    pub(crate) async fn stop(mut self) {
        drop(self.confirmed);
        while self.batches.recv().await.is_some() {}
    }
}
