//! Taking on the files that are there at arming, or those of a cursor.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::cursor::{CursorRecord, FollowedPath, GlobCursor};
use super::followers::MAX_RESTING;
use super::walk::FoundPath;
use super::{GlobSource, SWEEP_INTERVAL};
use crate::OpenError;
use crate::changes::Hint;
use crate::event::ReadStep;
use crate::file::advice::pattern_advice;
use crate::file::cursor::SavedStream;
use crate::file::fingerprint::Fingerprint;
use crate::file::handle::{FileStatus, Handle, Time, time};
use crate::file::names::Kinship;
use crate::file::rotation_history::CLOCK_SLACK;

/// A file that was removed while we were down is remarked on if it had been written within this
/// long of the newest one. Older files go by routine.
const ACTIVE_WITHIN: Time = 3600 * 1_000_000_000;

impl GlobSource {
    /// Follows what is there from its end.
    pub(super) fn start(
        &mut self,
        found: &[(PathBuf, FoundPath)],
        from_start: bool,
    ) -> Result<(), OpenError> {
        let now = SystemTime::now();
        let unread_since = time(now - CLOCK_SLACK);
        self.followers.parked.insert(CursorRecord::UnreadSince(unread_since));
        let archives = self.archives_without_follower(found).into_iter();
        let newest_archive = archives.map(|(_, modified)| modified).fold(unread_since, Time::max);
        self.followers.account_for_archives_until(newest_archive);
        if !from_start {
            self.note_barred(found, time(now));
        }
        for path in self.walker.clone().patterns.named() {
            let live = self.walker.opener.open(path)?;
            self.followers.steps.extend(pattern_advice(path).map(ReadStep::remark));
            self.start_at(path.into(), live, from_start, true)?;
        }
        let mut matches = Vec::new();
        for (path, found) in found {
            match found {
                FoundPath::Match(status) if !self.followers.follows(path) => {
                    matches.push((path, *status))
                }
                FoundPath::Generation(status) if status.modified >= unread_since => {
                    self.write_off(path, *status)
                }
                FoundPath::Refused(_) => self.changed.add(path, Hint::Changed),
                _ => {}
            }
        }
        // The newest stay open, and are kept if there are too many. A file goes by its own name
        // rather than by a link's.
        matches.sort_by_cached_key(|(path, status)| (Reverse(status.modified), path.is_symlink()));
        let names: HashSet<&Path> = matches.iter().map(|(path, _)| path.as_path()).collect();
        let mut unusable = None;
        for (path, status) in &matches {
            let is_generation = self.walker.patterns.originals(path).iter().any(|original| {
                original.is_likely
                    && original.kinship != Kinship::Loose
                    && names.contains(original.path.as_path())
            });
            let is_held = self.followers.claims.lock().holder(status.id()).is_some();
            if is_held || is_generation {
                if !is_held && from_start {
                    let unread = Fingerprint::without_content(FileStatus { len: 0, ..*status });
                    self.followers.claims.lock().leave(unread, false);
                } else if !is_held {
                    self.write_off(path, *status);
                }
                self.changed.add(path, Hint::Changed);
            } else if self.followers.len() >= self.max_files {
                self.complaints.note_surplus(path);
            } else {
                unusable = self.start_match(path, *status, from_start).err().or(unusable);
            }
        }
        unusable.filter(|_| self.followers.len() == 0).map_or(Ok(()), Err)
    }

    /// Fails if it is a file that can never be followed.
    fn start_match(
        &mut self,
        path: &Path,
        status: FileStatus,
        from_start: bool,
    ) -> Result<(), OpenError> {
        let stays_open = self.followers.len() < MAX_RESTING;
        let started = self
            .walker
            .opener
            .open(path)
            .and_then(|live| self.start_at(path.into(), live, from_start, stays_open));
        if started.is_err() || from_start {
            self.changed.add(path, Hint::Changed);
        }
        match started {
            Err(unusable @ OpenError::Unusable(_)) => return Err(unusable),
            Err(_) if !from_start => {
                self.followers.claims.lock().leave(Fingerprint::without_content(status), false);
            }
            _ => {}
        }
        Ok(())
    }

    fn start_at(
        &mut self,
        path: Arc<Path>,
        live: Option<Handle>,
        from_start: bool,
        stays_open: bool,
    ) -> Result<(), OpenError> {
        let mut follower = self.followers.blank_follower(&path);
        let live =
            live.filter(|live| self.followers.claims.lock().holder(live.status.id()).is_none());
        follower.start(live, from_start).map_err(|cause| follower.unreadable(cause))?;
        if stays_open {
            self.followers.add_open(path, follower, None);
        } else if follower.current().is_some() {
            let cursor = follower.cursor();
            self.followers.add_parked(FollowedPath { path, cursor, vacant_since: None });
        }
        Ok(())
    }

    /// Takes a file for read to its end, without following its name.
    pub(super) fn write_off(&mut self, path: &Path, status: FileStatus) {
        let file = self.walker.opener.open(path).ok().flatten();
        let fingerprint = file.and_then(|file| Fingerprint::of(&file).ok());
        self.followers
            .claims
            .lock()
            .leave(fingerprint.unwrap_or(Fingerprint::without_content(status)), false);
    }

    /// Takes over a cursor, and has everything looked at that differs from it.
    pub(super) fn resume(
        &mut self,
        cursor: &GlobCursor,
        found: &[(PathBuf, FoundPath)],
    ) -> Result<(), OpenError> {
        self.is_resuming = true;
        let last_sweep = time(SystemTime::now() - SWEEP_INTERVAL);
        for part in cursor.parts() {
            match &part.0 {
                CursorRecord::Followed(followed) => {
                    if !self.walker.patterns.covers(&followed.path) {
                        continue;
                    }
                    self.followers.note_parked(followed);
                    self.followers.parked.insert_shared(part.clone());
                    let written = followed
                        .cursor
                        .streams
                        .iter()
                        .map(|saved| saved.fingerprint.status.modified);
                    self.newest_resumed = written.fold(self.newest_resumed, Time::max);
                }
                CursorRecord::Left(left) => {
                    self.followers.claims.lock().leave(left.fingerprint, left.is_copy);
                    if left.fingerprint.status.modified < last_sweep {
                        self.unnamed.insert(left.fingerprint.status.id());
                    }
                }
                CursorRecord::UnreadSince(_) | CursorRecord::ArchivesSince(_) => {
                    self.followers.parked.insert_shared(part.clone())
                }
                CursorRecord::Barred(barred) => self.add_barred(barred.clone()),
            }
        }
        self.note_barred(found, self.unread_since());
        self.newest_unheard_archive = self.remark_on_unheard_archives(found);
        let mut unchanged = HashSet::new();
        for (path, found) in found {
            if let FoundPath::Match(status) | FoundPath::Generation(status) = found {
                if self.is_parked_at(path, *status) {
                    unchanged.insert(path.as_path());
                    continue;
                }
                let holder = self.followers.claims.lock().holder(status.id());
                if let Some(holder) = holder {
                    self.point_at(&holder, path, *status);
                }
            }
        }
        for path in self.walker.clone().patterns.named() {
            self.walker.opener.open(path)?;
            if self.followers.follows(path) {
                self.unpark(path, false);
            } else {
                let _ = self.admit(&path.into());
            }
        }
        let followed = self.followers.paths_within(Path::new("/")).map(|path| &**path);
        let others = found
            .iter()
            .filter(|(_, found)| !matches!(found, FoundPath::Folder(_)))
            .map(|(path, _)| path.as_path());
        for path in followed.chain(others).filter(|path| !unchanged.contains(path)) {
            self.changed.add(path, Hint::Changed);
        }
        Ok(())
    }

    /// Whether a file was in use when the cursor was taken.
    pub(super) fn was_active(&self, saved: &SavedStream) -> bool {
        saved.fingerprint.status.modified >= self.newest_resumed.saturating_sub(ACTIVE_WITHIN)
    }

    /// Opens the files that were written last, as far as there is room: an open file can still be
    /// read once it is deleted, and reports writes through a symlink at once.
    pub(super) fn open_the_newest(&mut self) {
        let mut parked: Vec<_> = self
            .followers
            .parked
            .iter()
            .filter_map(|part| match part {
                CursorRecord::Followed(followed) => Some((
                    Reverse(followed.cursor.streams.last()?.fingerprint.status.modified),
                    followed.path.clone(),
                )),
                _ => None,
            })
            .collect();
        let room = MAX_RESTING.saturating_sub(self.followers.len() - parked.len());
        parked.sort_unstable();
        for (_, path) in parked.into_iter().take(room) {
            self.unpark(&path, false);
        }
    }
}
