//! A follower's place, fit for storing.

use std::path::Path;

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

/// How far a caller has consumed a stream. It is cut back to `line_start <= known <=` the end of
/// the bytes handed out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    /// Where the unfinished line starts. From here to `known`, bytes come back as history.
    pub line_start: u64,
    /// Where reading goes on.
    pub known: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct SavedStream {
    #[serde(with = "crate::file::stored_path")]
    pub real: Box<Path>,
    /// Taken where reading stood, which may be past `known`.
    pub fingerprint: Fingerprint,
    pub line_start: u64,
    pub known: u64,
    pub current: bool,
    /// If it cannot be found again, lines may be missing.
    pub awaits_writer: bool,
    /// The id by which the caller knows it, until the caller's marks are applied.
    #[serde(skip)]
    announced_as: Option<u64>,
}

impl SavedStream {
    /// Whether this is the file, untouched since it was read to its end.
    pub(super) fn is_through(&self, file: &FileStatus) -> bool {
        let then = &self.fingerprint.status;
        then.id() == file.id() && then.modified == file.modified && self.known == file.len
    }
}

impl Cursor {
    /// Takes it back to where the caller has got to in each stream that it knows of.
    pub(crate) fn apply_marks(&mut self, mark: impl Fn(u64) -> Option<Mark>) {
        for saved in &mut self.streams {
            if let Some(mark) = saved.announced_as.take().and_then(&mark) {
                saved.known = mark.known.min(saved.known);
                saved.line_start = mark.line_start.min(saved.known);
            }
        }
    }
}

impl PathFollower {
    /// Past all that was handed out, until [marks](Cursor::apply_marks) take it back.
    pub(super) fn cursor(&self) -> Cursor {
        let save = |(index, stream): (usize, &FileStream)| SavedStream {
            real: stream.handle.real.as_path().into(),
            fingerprint: stream.fingerprint(),
            line_start: stream.sample.offset - stream.unannounced().unwrap_or(0),
            known: stream.sample.offset,
            current: stream.role == StreamRole::Current,
            awaits_writer: self.awaits_writer(index),
            announced_as: stream.unannounced().is_none().then_some(stream.id),
        };
        Cursor {
            streams: self.streams.iter().enumerate().map(save).collect(),
            rotations: self.rotations.clone(),
            loss: self.remarks.loss.clone(),
        }
    }
}
