//! A follower's place, fit for storing.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::fingerprint::Fingerprint;
use super::follower::Follower;
use super::ledger::{Ledger, serialize_lossily};
use super::stream::{Role, Stream};

/// Where a file source stopped, for [`FileOptions::resume`](crate::FileOptions::resume).
///
/// It holds paths, positions and hashes, and none of the file's text. It also stands for a file
/// that did not exist yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub(super) streams: Vec<SavedStream>,
    pub(super) ledger: Ledger,
    /// A loss that was found and not yet told.
    pub(super) loss: Option<String>,
}

/// How far a caller has consumed a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mark {
    /// Where the unfinished line starts. From here to `known`, bytes come back as history.
    pub line_start: u64,
    /// Where reading goes on.
    pub known: u64,
}

impl Mark {
    /// Expects `line_start <= known <=` the end of the bytes handed out, and is cut back to that.
    pub fn new(line_start: u64, known: u64) -> Self {
        Self { line_start, known }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct SavedStream {
    #[serde(serialize_with = "serialize_lossily")]
    pub real: PathBuf,
    /// Taken where reading stood, which may be past `known`.
    pub fingerprint: Fingerprint,
    pub line_start: u64,
    pub known: u64,
    pub current: bool,
    /// If it cannot be found again, lines may be missing.
    pub awaits_writer: bool,
}

impl Follower {
    pub(super) fn cursor(&self, mark: impl Fn(u64) -> Option<Mark>) -> Cursor {
        let save = |(index, stream): (usize, &Stream)| {
            let offset = stream.sample.offset;
            let mark = match stream.unannounced() {
                Some(history) => Mark::new(offset - history, offset),
                None => mark(stream.id).unwrap_or(Mark::new(offset, offset)),
            };
            SavedStream {
                real: stream.handle.real.clone(),
                fingerprint: stream.fingerprint(),
                line_start: mark.line_start.min(mark.known).min(offset),
                known: mark.known.min(offset),
                current: stream.role == Role::Current,
                awaits_writer: self.awaits_writer(index),
            }
        };
        Cursor {
            streams: self.streams.iter().enumerate().map(save).collect(),
            ledger: self.ledger.clone(),
            loss: self.remarks.loss.clone(),
        }
    }
}
