//! The wire form of a wake. docs/reference/json.md describes it. A released version never changes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::is_default;

const VERSION: u64 = 1;

/// A wake on its way to a fleet's centre: kinds with their counts and examples, and remarks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FleetMessage {
    watch_wake: u64,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) heartbeat_ms: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) kinds: Vec<WireKind>,
    /// Heard lines that no kind stands for.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) left_out: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) remarks: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct WireKind {
    /// How many events it stands for, its examples included.
    pub(crate) times: u64,
    /// The heard lines in all of those.
    pub(crate) heard: u64,
    pub(crate) examples: Vec<WireEvent>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct WireEvent {
    pub(crate) lines: Vec<WireLine>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) urgent: bool,
    /// It has a number that is rare for its kind.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) odd: bool,
    /// Tells kinds apart by what threw them, even where the trace is not sent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) fingerprint: u64,
}

impl WireEvent {
    /// How many of its lines were heard.
    pub(crate) fn heard(&self) -> u64 {
        self.lines.iter().filter(|line| !line.context).count() as u64
    }
}

/// Markers travel as fields and never as text, so the centre can escape all text.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct WireLine {
    pub(crate) text: String,
    /// It was not heard itself, as a frame of a trace is not.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) context: bool,
    /// It names the root cause of its event.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) cause: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) cut: Option<Cut>,
    /// How many lines after it are not shown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) skipped: u32,
}

/// Why a line's end is missing.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cut {
    TooLong,
    Unfinished,
}

impl FleetMessage {
    /// The most that a centre reads.
    pub const MAX_BYTES: usize = 1 << 20;

    /// A message with nothing in it. A `heartbeat` promises the next one within that time.
    pub fn new(heartbeat: Option<Duration>) -> Self {
        let heartbeat_ms =
            heartbeat.map(|time| u64::try_from(time.as_millis()).unwrap_or(u64::MAX));
        Self { watch_wake: VERSION, heartbeat_ms, ..Self::default() }
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote. Fields that it does not know are ignored.
    /// The error is to follow the sender's name, and quotes nothing.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            watch_wake: u64,
        }
        if bytes.len() > Self::MAX_BYTES {
            return Err("sent a wake of over 1 MiB, which was not read".into());
        }
        let malformed =
            |_| "sent a wake that is not in the fleet's format, and was not read".into();
        match serde_json::from_slice(bytes).map_err(malformed)? {
            Versioned { watch_wake: VERSION } => serde_json::from_slice(bytes).map_err(malformed),
            Versioned { watch_wake } => Err(format!(
                "sent a wake of format {watch_wake}, which was not read; upgrade this watch"
            )),
        }
    }

    /// Its JSON.
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("it has only strings, numbers and lists")
    }

    /// Gives it an id, and returns that. The same content for the same `occasion` gets the same
    /// id, so a retry is known as one, and a wake that has grown meanwhile is not mistaken for one.
    pub fn identify(&mut self, occasion: &str) -> String {
        self.id = occasion.to_owned();
        self.id = format!("{:032x}", xxhash_rust::xxh3::xxh3_128(&self.to_bytes()));
        self.id.clone()
    }
}
