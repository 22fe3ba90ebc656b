//! Questions about single messages of a stream. A login may be forbidden to ask them.

use async_nats::HeaderMap;
use async_nats::jetstream::stream::{LastRawMessageErrorKind, Stream};

use super::WAKE_HEADER;
use super::gaps::Gap;

const QUICKLY_READ_MESSAGES: u64 = 1000;
const QUICKLY_READ_BYTES: u64 = 4 << 20;
/// Each takes a round trip, while a batch waits.
const MAX_GAPS_ASKED_ABOUT: usize = 4;

pub(super) fn mark_a_wake(headers: &HeaderMap) -> bool {
    headers.get(WAKE_HEADER).is_some()
}

/// Whether reading all of it, only to see if it holds wakes, costs next to nothing.
pub(super) fn is_quickly_read(stream: &Stream) -> bool {
    let state = &stream.cached_info().state;
    state.messages <= QUICKLY_READ_MESSAGES && state.bytes <= QUICKLY_READ_BYTES
}

/// Whether the newest message on `subject` is an edge's.
pub(super) async fn ends_in_wake(stream: &Stream, subject: &str) -> bool {
    if stream.cached_info().state.messages == 0 {
        return false;
    }
    let newest = stream.get_last_raw_message_by_subject(subject).await;
    newest.is_ok_and(|message| mark_a_wake(&message.headers))
}

/// Marks the gaps whose end a limit for each subject has taken out of the stream's middle. Returns
/// whether the broker answers.
pub(super) async fn find_removed(stream: &Stream, gaps: &mut [Gap]) -> bool {
    let info = stream.cached_info();
    if info.config.max_messages_per_subject <= 0 {
        return true;
    }
    let within = gaps.iter_mut().filter(|gap| *gap.numbers.end() >= info.state.first_sequence);
    for gap in within.take(MAX_GAPS_ASKED_ABOUT) {
        match stream.get_raw_message(*gap.numbers.end()).await.map_err(|error| error.kind()) {
            Ok(_) => {}
            Err(LastRawMessageErrorKind::NoMessageFound) => gap.is_end_gone = true,
            Err(_) => return false,
        }
    }
    true
}
