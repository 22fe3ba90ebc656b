//! The streams of one path, and the order in which they are read.
//!
//! Work goes in passes. A look settles which files there are and how long each is, and the steps
//! that follow read them that far, from the oldest.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use tokio::time::Instant;

use super::copies::Predecessor;
use super::fingerprint::Fingerprint;
use super::handle::{FileStatus, Handle};
use super::holes;
use super::opener::Opener;
use super::peers::Peers;
use super::remarks::Remarks;
use super::rotation_history::RotationHistory;
use super::route::Route;
use super::stream::{FileStream, ReadOutcome, StreamRole};
use super::writers::Writers;
use crate::changes::{PathSubscription, Target};
use crate::event::ReadStep;
use crate::{OpenError, SourceCondition};

/// How long a renamed or deleted file must be quiet before we ask whether its writer has moved on.
pub(super) const LINGER: Duration = Duration::from_secs(60);

/// How often a file that ends in NULs is looked at: a write through a memory map raises no event
/// and need not change its times.
const FILLING_INTERVAL: Duration = Duration::from_millis(4500);

/// How many files stay open once they are read to their end, and how many if they may have a writer.
const MAX_OPEN: usize = 8;
const MAX_OPEN_FOR_WRITERS: usize = 32;

pub(super) struct PathFollower {
    pub path: PathBuf,
    pub opener: Opener,
    pub rotations: RotationHistory,
    /// From the oldest. Only the last can be current.
    pub streams: Vec<FileStream>,
    pub remarks: Remarks,
    /// Streams that are gone and have yet to be announced as closed.
    pub closed: Vec<u64>,
    /// Set when a file leaves the path, for the search that follows.
    pub departed: Option<Departed>,
    /// What the path held before, while the file there now may be a copy of that.
    pub predecessor: Option<Box<Predecessor>>,
    /// Older generations may be waiting, so the current file is not read yet.
    pub catching_up: bool,
    /// The set of open files has changed.
    pub reshaped: bool,
    pub looked_at: Instant,
    /// The other followers of a watch of several files.
    pub peers: Option<Box<dyn Peers>>,
    pub next_id: u64,
}

/// The file that last stood at the path.
#[derive(Clone, Copy)]
pub(super) struct Departed {
    pub status: FileStatus,
    /// Neither it nor a copy of it is in the folder.
    pub vanished: bool,
}

impl PathFollower {
    pub(super) fn new(path: PathBuf, opener: Opener) -> Self {
        Self {
            path,
            opener,
            rotations: RotationHistory::default(),
            streams: Vec::new(),
            remarks: Remarks::default(),
            closed: Vec::new(),
            departed: None,
            predecessor: None,
            catching_up: false,
            reshaped: true,
            looked_at: Instant::now(),
            peers: None,
            next_id: 0,
        }
    }

    /// Begins with the file that is at the path, if any.
    pub(super) fn start(&mut self, live: Option<Handle>, from_start: bool) -> io::Result<()> {
        let place = live.as_ref().map_or_else(|| Route::of(&self.path).real, |it| it.real.clone());
        self.rotations.start_at(place, live.as_ref(), &self.opener);
        let Some(live) = live else { return Ok(()) };
        let offset = if from_start { 0 } else { holes::end_of_text(&live)? };
        let line_start = live.line_start_before(offset)?;
        self.add(live, StreamRole::Current, line_start, offset)
    }

    /// Adds a stream as the newest but for the current one.
    pub(super) fn add(
        &mut self,
        handle: Handle,
        role: StreamRole,
        line_start: u64,
        offset: u64,
    ) -> io::Result<()> {
        let stream = FileStream::new(self.next_id, handle, role, line_start, offset)?;
        self.streams.reserve_exact(1);
        self.streams.insert(self.streams.len() - usize::from(self.current().is_some()), stream);
        self.next_id += 1;
        self.reshaped = true;
        Ok(())
    }

    pub(super) fn current(&self) -> Option<&FileStream> {
        self.streams.last().filter(|stream| stream.role == StreamRole::Current)
    }

    pub(super) fn holds(&self, file: &FileStatus) -> bool {
        self.position(file).is_some()
    }

    pub(super) fn position(&self, file: &FileStatus) -> Option<usize> {
        self.streams.iter().position(|stream| stream.handle.status.is_same_file(file))
    }

    /// The next event of this pass, or `None` when it is time to wait and look again.
    pub(super) fn step(&mut self, buffer: &mut Vec<u8>) -> Option<ReadStep> {
        let mut index = 0;
        loop {
            if let Some(stream) = self.closed.pop() {
                return Some(ReadStep::closed(stream));
            }
            if let Some(remark) = self.remarks.loss.take() {
                return Some(ReadStep::remark(remark));
            }
            let must_wait = self.catching_up || self.awaits_copy_until().is_some();
            let held_back =
                |stream: &&mut FileStream| must_wait && stream.role == StreamRole::Current;
            let Some(stream) = self.streams.get_mut(index).filter(|stream| !held_back(stream))
            else {
                let trouble = self.remarks.take_trouble(Some(self.looked_at));
                return trouble.map(ReadStep::remark);
            };
            match stream.read(buffer) {
                Ok(ReadOutcome::Event(step)) => return Some(step),
                Ok(ReadOutcome::CaughtUp) => match self.close_if_spent(index) {
                    Some(closed) => return Some(closed),
                    None => index += 1,
                },
                Ok(ReadOutcome::Rewritten) => {
                    self.look_after_rewrite(index);
                    index = 0;
                }
                Err(cause) => {
                    self.remarks.read_failed(self.unreadable(cause).to_string());
                    index += 1;
                }
            }
        }
    }

    /// The next event of a source that is ending and has had its last pass.
    pub(super) fn wind_up(&mut self) -> Option<ReadStep> {
        if let Some(cause) = self.remarks.take_trouble(None) {
            return Some(ReadStep::remark(cause));
        }
        // The streams stay, so that a cursor taken now still follows them.
        let stream = self
            .streams
            .iter_mut()
            .find(|stream| stream.unannounced().is_none() && !stream.wound_up)?;
        stream.wound_up = true;
        Some(ReadStep::closed(stream.id))
    }

    /// When to look even if nothing changes.
    pub(super) fn deadline(&self) -> Option<Instant> {
        let expiries = (0..self.streams.len()).filter_map(|index| self.expiry(index));
        let is_filling = self.current().is_some_and(|current| current.awaits_filling);
        let filling = is_filling.then(|| self.looked_at + FILLING_INTERVAL);
        let others = [self.remarks.due(), filling, self.awaits_copy_until()];
        expiries.chain(others.into_iter().flatten()).filter(|at| *at > self.looked_at).min()
    }

    pub(super) fn condition(&self) -> SourceCondition {
        if self.remarks.is_in_trouble() {
            SourceCondition::Unreadable
        } else if self.current().is_none() && !self.catching_up {
            SourceCondition::Missing
        } else {
            SourceCondition::Listening
        }
    }

    /// Whether a writer is likely to add to this file: it has a name, and no later one has any bytes.
    pub(super) fn awaits_writer(&self, index: usize) -> bool {
        let stream = &self.streams[index];
        let is_latest = self.streams[index + 1..].iter().all(|later| later.handle.status.len == 0);
        stream.role == StreamRole::Current
            || (stream.role == StreamRole::Renamed && stream.handle.status.linked && is_latest)
    }

    fn expiry(&self, index: usize) -> Option<Instant> {
        (!self.awaits_writer(index)).then(|| self.streams[index].active_at + LINGER)
    }

    /// Closes a stream that has been read to its end, unless more may come.
    fn close_if_spent(&mut self, index: usize) -> Option<ReadStep> {
        let is_spent = match self.streams[index].role {
            StreamRole::Current => false,
            StreamRole::Copy => true,
            StreamRole::Renamed => !self.keeps_renamed(index),
        };
        is_spent.then(|| self.close(index))
    }

    /// A quiet file is kept while it has a writer. Where that cannot be known, it is kept while it
    /// has a name, since holding a deleted one would keep its disk space from being freed.
    fn keeps_renamed(&mut self, index: usize) -> bool {
        let place_from_newest = self.streams.len() - index;
        let is_quiet = self.expiry(index).is_some_and(|at| at <= self.looked_at);
        if !is_quiet && place_from_newest <= MAX_OPEN {
            return true;
        }
        let has_room = place_from_newest <= MAX_OPEN_FOR_WRITERS;
        let stream = &mut self.streams[index];
        match Writers::of(&stream.handle) {
            Writers::None => false,
            Writers::Unknown => has_room && stream.handle.status.linked,
            Writers::Some if has_room => {
                stream.active_at = self.looked_at;
                true
            }
            Writers::Some => {
                self.remarks.left_writer(&self.path);
                false
            }
        }
    }

    /// Whether a program is known to have one of its files open for writing.
    pub(super) fn has_writer(&self) -> bool {
        self.streams.iter().any(|stream| Writers::of(&stream.handle) == Writers::Some)
    }

    pub(super) fn close(&mut self, index: usize) -> ReadStep {
        let stream = self.streams.remove(index);
        self.record_read(stream.fingerprint());
        self.reshaped = true;
        ReadStep::closed(stream.id)
    }

    /// Notes how far a file was read that is not kept open.
    pub(super) fn record_read(&mut self, fingerprint: Fingerprint) {
        self.rotations.record(fingerprint);
        if let Some(peers) = &self.peers {
            peers.record_read(fingerprint);
        }
    }

    pub(super) fn unreadable(&self, cause: io::Error) -> OpenError {
        OpenError::Unreadable { path: self.path.clone(), cause }
    }

    pub(super) fn update_watches(&mut self, subscription: &mut PathSubscription) {
        let moved = subscription.take_moved();
        if std::mem::take(&mut self.reshaped) || moved || self.current().is_none() {
            subscription.watch(self.targets(), moved);
        }
    }

    /// What to watch. Folders report every write to every file in them, so they are watched only
    /// while there is no file to ask.
    fn targets(&self) -> Vec<Target> {
        let route = Route::of(&self.path);
        let files = self.streams.iter().map(|stream| {
            Target::file(
                &stream.handle.file,
                &stream.handle.real,
                stream.role != StreamRole::Current,
            )
        });
        let mut targets: Vec<_> = files.chain(route.links.into_iter().map(Target::link)).collect();
        if self.current().is_none() {
            // A folder does not report its own removal while we hold a file that was in it.
            let holds_deleted = self.streams.iter().any(|stream| !stream.handle.status.linked);
            let depth = if holds_deleted { usize::MAX } else { 1 };
            let awaited = route.missing.unwrap_or(route.real);
            targets.extend(awaited.ancestors().take(depth).filter_map(Target::entry));
        }
        targets
    }
}
