//! How far a subject has been read.

use serde::{Deserialize, Serialize};

/// Where a later source [resumes](crate::NatsOptions::resume), and how it knows a message that the
/// broker sends again. Store it in a format that has a version.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct NatsCursor {
    /// The subject that it belongs to.
    pub subject: String,
    /// The consumer that is this watch's own, unless it names a durable one.
    pub(super) consumer: String,
    pub(super) place: StreamPosition,
    /// Of a consumer that may be shared: messages that were read, and that the broker is not yet
    /// known to be done with. Each number is the distance from the one before, to keep them short.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) unsettled: Vec<u64>,
}

/// A place in a stream. Times are the broker's, in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct StreamPosition {
    /// Tells the stream from a later one of its name. `None` until the broker has been reached.
    pub(super) stream_created: Option<i64>,
    /// The highest sequence number that was read or passed over.
    pub(super) sequence: u64,
    /// The consumer's own count at the last message.
    pub(super) delivery: u64,
    /// When the newest message was published, or else when the watch was armed.
    pub(super) time: i64,
    /// The messages up to this number were there before the watch, so only wakes count of them.
    pub(super) only_wakes_through: u64,
}
