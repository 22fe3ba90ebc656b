//! Takes up the reading of a stream, at the start and after every break.

use std::time::Instant;

use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::stream::Stream;

use super::{Item, SubjectReader};
use crate::nats::client::connection::{BrokerConnection, BrokerFault};
use crate::nats::client::consumer::{self, Consumers};
use crate::nats::client::lookups;
use crate::nats::client::session::PullSession;
use crate::nats::client::tracker::{ReadingMode, Start, StreamState, nanoseconds};

impl SubjectReader {
    /// Finds or makes the consumer, and accounts for what happened while we were not reading.
    pub(super) async fn attach(
        &mut self,
        connection: &BrokerConnection,
    ) -> Result<PullSession, BrokerFault> {
        connection.require_connected()?;
        let stream = consumer::find_stream(connection, &self.options).await?;
        let state = consumer::state_of(&stream, &self.options.subject);
        // Where acknowledgements remove messages, so would replacing the consumer.
        let is_own = self.options.durable.is_none() && state.keeps_what_was_read;
        let reading = if is_own { ReadingMode::InOrder } else { ReadingMode::Shared };
        let consumers = Consumers {
            connection,
            stream: &stream,
            options: &self.options,
            name: &self.consumer_name,
        };
        if self.tracker.place.stream_created.is_some_and(|created| created != state.created)
            && consumers.is_stream_older_than_it_says().await?
        {
            self.tracker.place.stream_created = Some(state.created);
        }
        let (start, only_wakes_through) = self.choose_start(&stream, &state, reading).await;
        let (consumer, is_fresh) = self.open_consumer(&consumers, reading, start).await?;
        let info = consumer.cached_info();
        let delivered = &info.delivered;
        let is_renumbered = self.tracker.is_renumbered(&state);
        if is_renumbered || (is_fresh && self.tracker.is_new()) {
            self.tracker.place.only_wakes_through = only_wakes_through;
        }
        let only_we_read = is_fresh || delivered.consumer_sequence == self.tracker.place.delivery;
        let unread_after = match start {
            Start::AfterSequence(read) if only_we_read => Some(read),
            _ if is_fresh => None,
            _ => Some(delivered.stream_sequence),
        };
        let reached = match start {
            // The consumer may have skipped a gap that the first message must still show.
            Start::AfterSequence(read) if only_we_read && info.num_pending > 0 => read,
            _ => delivered.stream_sequence,
        };
        self.tracker.attach(&state, unread_after, reached, delivered.consumer_sequence);
        self.tracker.is_caught_up = info.num_pending == 0;
        if let Some(arming) = self.channels.arming.take() {
            let _ = arming.send(Ok(self.tracker.place));
        }
        if is_renumbered {
            self.last_floor = 0;
            self.settle(u64::MAX);
            self.batch.push(Item::Remark(
                "the stream was made anew or cut short, so messages may have been lost".into(),
            ));
        }
        self.batch.extend(self.tracker.gaps.take_loss(&state, Instant::now()).map(Item::Remark));
        self.batch.push(Item::Reached(self.tracker.place));
        self.handle_floor(info.ack_floor.stream_sequence);
        self.acks.renew_every((reading == ReadingMode::Shared).then_some(info.config.ack_wait / 3));
        self.attached = Some((stream, nanoseconds(info.created)));
        PullSession::open(connection, consumer, reading).await
    }

    /// Where a new consumer begins, and up to which number it wants only wakes. A new watch hears
    /// no old lines, but the wakes that edges have published are owed to somebody.
    async fn choose_start(
        &self,
        stream: &Stream,
        state: &StreamState,
        reading: ReadingMode,
    ) -> (Start, u64) {
        let is_arming = self.channels.arming.is_some();
        if self.tracker.is_new() && state.keeps_what_was_read {
            // Without an answer at arming, nobody knows which number was the last then.
            let old_through = if is_arming { state.last } else { 0 };
            let may_search = is_arming && reading == ReadingMode::InOrder;
            if (may_search && lookups::is_quickly_read(stream))
                || lookups::ends_in_wake(stream, &self.options.subject).await
            {
                return (Start::First, old_through);
            }
        }
        match self.tracker.start(state) {
            // The broker's clock need not agree with ours.
            Start::AfterTime(_) if is_arming => (Start::New, 0),
            start => (start, 0),
        }
    }

    /// The consumer, and whether it was made just now.
    async fn open_consumer(
        &self,
        consumers: &Consumers<'_>,
        reading: ReadingMode,
        start: Start,
    ) -> Result<(PullConsumer, bool), BrokerFault> {
        if let Some(consumer) = consumers.find().await? {
            if reading == ReadingMode::Shared {
                consumers.check_shared(&consumer)?;
                return Ok((consumer, false));
            }
            let info = consumer.cached_info();
            let is_known = |(_, created): &(Stream, i64)| *created == nanoseconds(info.created);
            if self.attached.as_ref().is_some_and(is_known)
                && info.delivered.consumer_sequence == self.tracker.place.delivery
                && matches!(start, Start::AfterSequence(_))
            {
                return Ok((consumer, false));
            }
            consumers.delete().await?;
        }
        self.acks.forget();
        Ok((consumers.create(reading, start).await?, true))
    }
}
