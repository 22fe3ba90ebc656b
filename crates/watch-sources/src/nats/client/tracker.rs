//! What sequence numbers say: which messages are new, and which were removed unread. No IO.

use std::collections::BTreeSet;

use async_nats::datetime::{self, DateTime};

use super::gaps::Gaps;
use crate::nats::cursor::StreamPosition;
use crate::{NatsCursor, NatsOptions};

/// Twice what the broker lets a consumer leave unacknowledged.
const MAX_UNSETTLED: usize = 200_000;

/// How a consumer is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ReadingMode {
    /// By this watch alone. After any break it is made anew at the cursor, so order holds.
    InOrder,
    /// Perhaps by others too. What a reader leaves unacknowledged comes again, out of order.
    Shared,
}

/// Where a new consumer begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Start {
    First,
    New,
    AfterSequence(u64),
    AfterTime(i64),
}

/// What the broker says of the stream.
#[derive(Clone, Copy, Debug)]
pub(super) struct StreamState {
    pub(super) created: i64,
    pub(super) first: u64,
    pub(super) last: u64,
    /// The subject covers the whole stream, so every missing number was a message for us.
    pub(super) is_all_ours: bool,
    /// Only its limits remove messages, and acknowledgements do not.
    pub(super) keeps_what_was_read: bool,
    /// A new message may push out an older one, however young that is.
    pub(super) is_at_a_limit: bool,
}

/// The numbers that come with a message.
#[derive(Clone, Copy, Debug)]
pub(super) struct MessageNumbers {
    pub(super) sequence: u64,
    pub(super) delivery: u64,
    pub(super) time: i64,
    /// How many more were waiting for this consumer.
    pub(super) waiting: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MessageArrival {
    New,
    Again,
    /// Messages before this one went astray, and must be read first.
    OutOfOrder,
}

pub(super) fn nanoseconds(time: DateTime) -> i64 {
    time.unix_timestamp_nanos() as i64
}

pub(super) fn first_cursor(options: &NatsOptions) -> NatsCursor {
    let time = if options.from_start { 0 } else { nanoseconds(datetime::now()) };
    NatsCursor {
        subject: options.subject.clone(),
        consumer: format!("watch-{:016x}", fastrand::u64(..)),
        place: StreamPosition { time, ..StreamPosition::default() },
        unsettled: Vec::new(),
    }
}

pub(super) struct Tracker {
    pub(super) place: StreamPosition,
    pub(super) unsettled: Unsettled,
    /// Nothing was waiting, and we have been asking since.
    pub(super) is_caught_up: bool,
    pub(super) gaps: Gaps,
}

impl Tracker {
    pub(super) fn new(cursor: &NatsCursor) -> Self {
        Self {
            place: cursor.place,
            unsettled: Unsettled::from_distances(&cursor.unsettled),
            is_caught_up: false,
            gaps: Gaps::default(),
        }
    }

    /// Whether the stream numbers its messages afresh: it was made anew, or lost its newest ones.
    pub(super) fn is_renumbered(&self, stream: &StreamState) -> bool {
        self.place
            .stream_created
            .is_some_and(|created| created != stream.created || stream.last < self.place.sequence)
    }

    /// Whether it is to hear only what comes from now on, and has never reached a stream.
    pub(super) fn is_new(&self) -> bool {
        self.place.stream_created.is_none() && self.place.time != 0
    }

    pub(super) fn start(&self, stream: &StreamState) -> Start {
        if self.place.stream_created.is_some() && !self.is_renumbered(stream) {
            Start::AfterSequence(self.place.sequence)
        } else if self.place.time == 0 {
            Start::First
        } else {
            Start::AfterTime(self.place.time)
        }
    }

    /// Goes on from where a consumer stands, which has sent nothing to us that we have not seen.
    /// `unread_after` is the number after which nobody has read the stream, if that is known.
    pub(super) fn attach(
        &mut self,
        stream: &StreamState,
        unread_after: Option<u64>,
        sequence: u64,
        delivery: u64,
    ) {
        let removed_through = stream.first.saturating_sub(1);
        let sequence = sequence.max(removed_through);
        match unread_after {
            Some(read) if stream.is_all_ours => self.skip(read, sequence),
            Some(read) if !self.is_caught_up => self.skip(read, removed_through),
            _ => {}
        }
        self.place = StreamPosition {
            stream_created: Some(stream.created),
            sequence,
            delivery,
            ..self.place
        };
    }

    fn skip(&mut self, after: u64, through: u64) {
        let first = after.max(self.place.only_wakes_through) + 1;
        self.gaps.add(first..=through, self.is_caught_up);
    }

    pub(super) fn take(&mut self, reading: ReadingMode, message: MessageNumbers) -> MessageArrival {
        let follows = message.delivery == self.place.delivery + 1;
        let is_new = match reading {
            ReadingMode::InOrder if !follows => return MessageArrival::OutOfOrder,
            ReadingMode::InOrder => message.sequence > self.place.sequence,
            ReadingMode::Shared => self.unsettled.insert(message.sequence),
        };
        if follows {
            self.skip(self.place.sequence, message.sequence.saturating_sub(1));
        }
        // After another reader's turn, only a message beyond ours says where the consumer stands.
        if follows || message.sequence > self.place.sequence {
            self.place.delivery = message.delivery;
        }
        self.place.sequence = self.place.sequence.max(message.sequence);
        self.place.time = self.place.time.max(message.time);
        self.is_caught_up = message.waiting == 0;
        if is_new { MessageArrival::New } else { MessageArrival::Again }
    }
}

/// The sequence numbers by which a shared consumer's messages are known when they come again.
#[derive(Debug, Default)]
pub(super) struct Unsettled(BTreeSet<u64>);

impl Unsettled {
    pub(super) fn from_distances(distances: &[u64]) -> Self {
        let mut sequences = BTreeSet::new();
        let mut sequence = 0u64;
        for distance in distances {
            sequence = sequence.saturating_add(*distance);
            sequences.insert(sequence);
        }
        Self(sequences)
    }

    pub(super) fn to_distances(&self) -> Vec<u64> {
        let mut before = 0;
        self.0.iter().map(|&sequence| sequence - std::mem::replace(&mut before, sequence)).collect()
    }

    /// Whether it is new.
    pub(super) fn insert(&mut self, sequence: u64) -> bool {
        if self.0.len() >= MAX_UNSETTLED {
            self.0.pop_first();
        }
        self.0.insert(sequence)
    }

    pub(super) fn remove(&mut self, sequence: u64) {
        self.0.remove(&sequence);
    }

    pub(super) fn forget(&mut self, through: u64) {
        self.0.retain(|&sequence| sequence > through);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::*;

    const WHOLE: StreamState = StreamState {
        created: 1,
        first: 1,
        last: 100,
        is_all_ours: true,
        keeps_what_was_read: true,
        is_at_a_limit: false,
    };
    const MIXED: StreamState = StreamState { is_all_ours: false, ..WHOLE };

    fn attached() -> Tracker {
        let mut tracker = Tracker::new(&NatsCursor::default());
        tracker.attach(&WHOLE, None, 0, 0);
        tracker
    }

    fn message(sequence: u64, delivery: u64, waiting: u64) -> MessageNumbers {
        MessageNumbers { sequence, delivery, time: 7, waiting }
    }

    #[test]
    fn in_order_nothing_is_taken_past_a_message_that_went_astray() {
        let mut tracker = attached();
        assert_eq!(tracker.take(ReadingMode::InOrder, message(1, 1, 9)), MessageArrival::New);
        assert_eq!(tracker.take(ReadingMode::InOrder, message(1, 2, 9)), MessageArrival::Again);
        assert_eq!(
            tracker.take(ReadingMode::InOrder, message(3, 4, 9)),
            MessageArrival::OutOfOrder
        );
        assert_eq!(tracker.start(&WHOLE), Start::AfterSequence(1));
    }

    #[test]
    fn a_shared_message_is_known_again_after_a_restart_and_an_older_one_is_still_new() {
        let mut tracker = attached();
        tracker.take(ReadingMode::Shared, message(5, 5, 9));
        tracker.take(ReadingMode::Shared, message(9, 9, 9));
        let unsettled = tracker.unsettled.to_distances();
        let mut tracker = Tracker::new(&NatsCursor { unsettled, ..NatsCursor::default() });
        assert_eq!(tracker.take(ReadingMode::Shared, message(9, 20, 0)), MessageArrival::Again);
        assert_eq!(tracker.take(ReadingMode::Shared, message(7, 21, 0)), MessageArrival::New);
        assert_eq!(tracker.gaps.take_loss(&WHOLE, Instant::now()), None);
    }

    #[test]
    fn a_gap_among_other_subjects_is_loss_only_if_retention_can_have_overtaken_us() {
        let loss = |waiting, stream: StreamState| {
            let mut tracker = attached();
            tracker.take(ReadingMode::InOrder, message(1, 1, waiting));
            tracker.take(ReadingMode::InOrder, message(50, 2, 0));
            tracker.gaps.take_loss(&stream, Instant::now()).unwrap_or_default()
        };
        assert!(loss(3, WHOLE).starts_with("48 message(s) were lost"));
        assert!(loss(3, StreamState { first: 12, ..MIXED }).starts_with("up to 10 message(s)"));
        assert_eq!(loss(3, MIXED), "");
        assert_eq!(loss(0, StreamState { first: 12, ..MIXED }), "");
        assert!(loss(0, WHOLE).starts_with("48 message(s) were lost"));
        assert_eq!(loss(0, StreamState { first: 50, ..MIXED }), "", "they have only aged");
        assert_eq!(loss(0, StreamState { first: 49, is_at_a_limit: true, ..MIXED }), "");
    }

    #[test]
    fn bursts_among_other_subjects_are_doubted_at_once_and_then_rarely() {
        let (mut tracker, start) = (attached(), Instant::now());
        tracker.is_caught_up = true;
        let remarks = [(1, 0), (2, 1), (3, 600)].map(|(burst, seconds)| {
            tracker.take(ReadingMode::InOrder, message(burst * 10, burst, 0));
            let stream = StreamState { first: burst * 10, is_at_a_limit: true, ..MIXED };
            let loss = tracker.gaps.take_loss(&stream, start + Duration::from_secs(seconds));
            loss.map(|loss| loss[..8].trim().to_owned())
        });
        assert_eq!(remarks, [Some("up to 9".into()), None, Some("up to 18".into())]);
    }

    #[test]
    fn a_stream_that_numbers_afresh_is_resumed_by_time() {
        let mut tracker = attached();
        tracker.take(ReadingMode::InOrder, message(1, 1, 0));
        assert_eq!(tracker.start(&StreamState { created: 2, ..WHOLE }), Start::AfterTime(7));
        assert_eq!(tracker.start(&StreamState { last: 0, ..WHOLE }), Start::AfterTime(7));
    }
}
