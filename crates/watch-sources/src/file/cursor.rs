//! A follower's place, fit for storing.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::fingerprint::Fingerprint;
use super::follower::PathFollower;
use super::handle::FileStatus;
use super::rotation_history::RotationHistory;
use super::stream::{FileStream, StreamRole};

/// Where a file source stopped, for [`FileOptions::resume`](crate::FileOptions::resume).
///
/// It holds paths, positions and hashes, and none of the file's text. It also stands for a file
/// that did not exist yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub(super) streams: Vec<SavedStream>,
    #[serde(rename = "ledger")]
    pub(super) rotations: RotationHistory,
    /// A loss that was found and not yet told.
    pub(super) loss: Option<String>,
}

/// How far a caller has consumed a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    #[serde(with = "crate::file::stored_path")]
    pub real: PathBuf,
    /// Taken where reading stood, which may be past `known`.
    pub fingerprint: Fingerprint,
    pub line_start: u64,
    pub known: u64,
    pub current: bool,
    /// If it cannot be found again, lines may be missing.
    pub awaits_writer: bool,
}

impl SavedStream {
    /// Whether this is the file, untouched since it was read to its end.
    pub(super) fn is_through(&self, file: &FileStatus) -> bool {
        let then = &self.fingerprint.status;
        then.id() == file.id() && then.modified == file.modified && self.known == file.len
    }
}

/// A cursor past all that was handed out, to which the caller's marks have yet to be applied.
#[derive(Clone)]
pub(crate) struct CursorDraft {
    cursor: Cursor,
    /// The id of each saved stream, if the caller knows of it.
    announced: Vec<Option<u64>>,
}

impl CursorDraft {
    /// For a cursor of which nothing has been handed out.
    pub(crate) fn untouched(cursor: Cursor) -> Self {
        Self { cursor, announced: Vec::new() }
    }

    pub(crate) fn with_marks(mut self, mark: impl Fn(u64) -> Option<Mark>) -> Cursor {
        for (saved, id) in self.cursor.streams.iter_mut().zip(self.announced) {
            if let Some(mark) = id.and_then(&mark) {
                saved.known = mark.known.min(saved.known);
                saved.line_start = mark.line_start.min(saved.known);
            }
        }
        self.cursor
    }
}

impl PathFollower {
    pub(super) fn draft(&self) -> CursorDraft {
        let save = |(index, stream): (usize, &FileStream)| SavedStream {
            real: stream.handle.real.clone(),
            fingerprint: stream.fingerprint(),
            line_start: stream.sample.offset - stream.unannounced().unwrap_or(0),
            known: stream.sample.offset,
            current: stream.role == StreamRole::Current,
            awaits_writer: self.awaits_writer(index),
        };
        let cursor = Cursor {
            streams: self.streams.iter().enumerate().map(save).collect(),
            rotations: self.rotations.clone(),
            loss: self.remarks.loss.clone(),
        };
        let id_if_announced =
            |stream: &FileStream| stream.unannounced().is_none().then_some(stream.id);
        CursorDraft { cursor, announced: self.streams.iter().map(id_if_announced).collect() }
    }
}
