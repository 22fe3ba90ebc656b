//! A look at a path that may have changed: whose file is there, and is it one to follow?

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::GlobSource;
use super::complaints::Loss;
use super::cursor::FollowedPath;
use super::originals::Original;
use super::walk::FoundPath;
use crate::changes::Hint;
use crate::file::fingerprint::{Fingerprint, SAMPLE_BYTES};
use crate::file::handle::{FileStatus, Handle};
use crate::file::names::{Kinship, NameFamily};
use crate::file::rotation_history::RotationHistory;
use crate::file::route::Route;
use crate::listing::Listing;

impl GlobSource {
    pub(super) fn visit(&mut self, path: &Arc<Path>, hint: Hint) {
        let found = match self.walker.patterns.is_named(path) {
            true => FileStatus::at(path).ok().map(FoundPath::Match),
            false => self.walker.examine_path(path),
        };
        // What cannot be looked at may still be there.
        if !matches!(found, Some(FoundPath::Refused(_)))
            && self.other_names.remove(&**path).is_some()
        {
            self.followers.claims.lock().needs_sweep = true;
        }
        if !matches!(found, Some(FoundPath::Folder(_))) {
            self.leave_folder(path);
        }
        let mut refusal = None;
        let mut file = None;
        match found {
            Some(FoundPath::Folder(status)) => refusal = self.visit_folder(path, status, hint),
            Some(FoundPath::Generation(status)) => {
                self.visit_generation(path, status);
                self.note_other_name(path, status);
            }
            Some(FoundPath::Refused(cause)) => refusal = Some(cause),
            Some(FoundPath::Match(status)) => {
                file = Some(status);
                let is_unclaimed = self.is_unclaimed(path, status);
                self.followers.claims.lock().last_examined = Some(status.id());
                if !is_unclaimed {
                    self.note_other_name(path, status);
                } else if !self.followers.follows(path) {
                    refusal = self.admit(path).err();
                    self.note_other_name(path, status);
                    return self.complaints.set_refusal(path, refusal);
                }
            }
            // A folder does not report its own removal while a file that was in it is open.
            None => {
                if let Some(folder) = path.parent() {
                    self.changed.add(folder, Hint::Changed);
                }
            }
        }
        if self.followers.follows(path) {
            let barrier = self.refresh(path, file, hint).err();
            refusal = refusal.or(barrier);
        }
        self.complaints.set_refusal(path, refusal);
    }

    /// Keeps what is known of a file from being swept while a matching name, or a generation's, leads to it.
    fn note_other_name(&mut self, path: &Path, status: FileStatus) {
        let claims = self.followers.claims.lock();
        let holder = claims.holder(status.id());
        if holder.is_some_and(|holder| *holder != *path) || claims.left_file(status.id()).is_some()
        {
            self.other_names.insert(path.to_owned(), status.id());
        }
    }

    /// Watches a folder that is new, and notes all that is in it. Returns why it cannot be listed.
    fn visit_folder(&mut self, folder: &Path, status: FileStatus, hint: Hint) -> Option<String> {
        match self.folders.get(folder) {
            Some(known) if *known != status.id() => self.leave_folder(folder),
            Some(_) if hint != Hint::Watched => return None,
            _ => {}
        }
        let mut refusal = None;
        let mut new_folders = Vec::new();
        let is_new = |folder: &Path| !self.folders.contains_key(folder);
        let _ = self.walker.walk::<()>(folder, &is_new, &mut |path, found| {
            match found {
                FoundPath::Folder(status) if is_new(path) => {
                    new_folders.push((path.to_owned(), status))
                }
                FoundPath::Refused(cause) if path == folder => refusal = Some(cause),
                FoundPath::Match(status) if self.is_parked_at(path, status) => {}
                _ if path == folder => {}
                _ => self.changed.add(path, Hint::Changed),
            }
            ControlFlow::Continue(())
        });
        for (folder, status) in new_folders {
            self.watch_folder(folder, status);
        }
        refusal
    }

    pub(super) fn watch_folder(&mut self, folder: PathBuf, status: FileStatus) {
        self.folders.insert(folder.clone(), status.id());
        self.subscription.watch(folder);
    }

    /// Lets go of a folder that is gone or replaced, and has all that was in it looked at.
    fn leave_folder(&mut self, folder: &Path) {
        if !self.folders.contains_key(folder) {
            return;
        }
        let later = self.folders.range(folder.to_owned()..).map(|(path, _)| path);
        let within: Vec<_> = later.take_while(|path| path.starts_with(folder)).cloned().collect();
        for path in within {
            self.folders.remove(&path);
            self.subscription.unwatch(path);
        }
        for path in self.followers.paths_within(folder) {
            self.changed.add(path, Hint::Changed);
        }
        let others = self.other_names.range(folder.to_owned()..).map(|(path, _)| path);
        for path in others.take_while(|path| path.starts_with(folder)) {
            self.changed.add(path, Hint::Changed);
        }
    }

    /// A file that does not match may still be a follower's, or be all that is left of a new one.
    fn visit_generation(&mut self, path: &Path, status: FileStatus) {
        if self.is_held_elsewhere(path, status)
            || self.was_left_unchanged(status)
            || status.modified < self.unread_since()
            || (!self.is_left(status) && self.write_off_if_barred(path, status))
        {
            return;
        }
        for original in
            self.walker.patterns.originals(path).into_iter().filter(|original| original.is_likely)
        {
            let original: Arc<Path> = original.path.into();
            if self.followers.follows(&original) {
                // It may have been filled, copied and truncated since the last look.
                if self.followers.open_at(&original).is_none() {
                    self.changed.add(&original, Hint::Changed);
                }
            } else if original.symlink_metadata().is_err() && original.extension().is_some() {
                let _ = self.admit(&original);
            }
        }
    }

    /// Whether the file at a matching path is one that nobody has, and no copy of another.
    fn is_unclaimed(&mut self, path: &Path, status: FileStatus) -> bool {
        let holder = self.followers.claims.lock().holder(status.id());
        if holder.is_some_and(|holder| *holder == *path) {
            return false;
        }
        if self.is_held_elsewhere(path, status) || self.was_left_unchanged(status) {
            return false;
        }
        let mut originals = self.walker.patterns.originals(path);
        originals
            .retain(|original| self.followers.follows(&original.path) || original.path.is_file());
        if self.just_forgotten.remove(&status.id()) && status.modified < self.unread_since() {
            self.write_off(path, status);
            return false;
        }
        if !self.is_left(status)
            && !self.followers.follows(path)
            && self.write_off_if_barred(path, status)
        {
            return false;
        }
        if !originals.is_empty()
            && let Ok(Some(file)) = self.walker.opener.open(path)
        {
            // In this order: once a copy no longer repeats its original, that has been truncated,
            // and the original's follower will know the copy for its own.
            if let Some(copy) = self.as_copy(&file, &originals) {
                self.followers.claims.lock().leave(copy, true);
                return false;
            }
            for original in &originals {
                if !self.let_claim(&original.path) {
                    self.followers.revisit_after(&original.path, path);
                    return false;
                }
            }
        }
        let mut claims = self.followers.claims.lock();
        if claims.left_file(status.id()).is_some_and(|left| left.is_copy) {
            claims.forget_left(status.id());
        }
        let is_held = claims.holder(status.id()).is_some();
        drop(claims);
        !is_held && !self.was_left_unchanged(status)
    }

    /// Whether another path's follower has this file. If so, it is told of any change.
    fn is_held_elsewhere(&mut self, path: &Path, status: FileStatus) -> bool {
        let Some(holder) = self.followers.claims.lock().holder(status.id()) else { return false };
        if self.followers.open_at(&holder).is_some() {
            self.followers.look_soon(&holder);
        } else if self.point_at(&holder, path, status) {
            self.unpark(&holder, false);
        }
        self.followers.claims.lock().holder(status.id()).is_some()
    }

    /// Tells a parked follower where a file of its has gone. Returns whether it has to look.
    pub(super) fn point_at(&mut self, holder: &Path, path: &Path, status: FileStatus) -> bool {
        let Some(parked) = self.followers.parked_at(holder) else { return false };
        let streams = &parked.cursor.streams;
        let Some(index) =
            streams.iter().position(|saved| saved.fingerprint.status.id() == status.id())
        else {
            return false;
        };
        let has_changed = !streams[index].is_through(&status);
        let real = Route::of(path).real;
        if streams[index].real.parent() != real.parent() {
            let mut moved = parked.clone();
            moved.cursor.streams[index].real = real.into();
            self.followers.add_parked(moved);
        }
        has_changed
    }

    fn is_left(&self, status: FileStatus) -> bool {
        self.followers.claims.lock().left_file(status.id()).is_some()
    }

    fn was_left_unchanged(&self, status: FileStatus) -> bool {
        let left = self.followers.claims.lock().left_file(status.id());
        left.is_some_and(|left| {
            let then = left.fingerprint;
            then.offset == status.len && then.status.modified == status.modified
        })
    }

    /// The file's fingerprint, if all of it so far repeats the start of an original.
    fn as_copy(&self, file: &Handle, originals: &[Original]) -> Option<Fingerprint> {
        let content = Fingerprint::of(file).ok()?;
        let repeats = |whole: &Handle| {
            !whole.status.is_same_file(&file.status) && content.matches_content(whole)
        };
        let is_copy_of = |original: &Original| {
            let open = self
                .followers
                .open_at(&original.path)
                .into_iter()
                .flat_map(|follower| &follower.streams);
            let live = self.walker.opener.open(&original.path).ok().flatten();
            open.map(|stream| &stream.handle).chain(&live).any(repeats)
        };
        let is_long = file.status.len >= SAMPLE_BYTES as u64;
        originals
            .iter()
            .filter(|original| original.is_likely || is_long)
            .any(is_copy_of)
            .then_some(content)
    }

    /// Lets a path's follower take its generations. False if it has more than it can hold at once.
    fn let_claim(&mut self, path: &Path) -> bool {
        if self.followers.open_at(path).is_none() {
            self.visit(&path.into(), Hint::Changed);
        }
        self.followers.look_now(path)
    }

    /// Begins to follow a path that is new to the watch, from the oldest generation that is unread.
    pub(super) fn admit(&mut self, path: &Arc<Path>) -> Result<(), String> {
        if self.followers.len() >= self.max_files && !self.walker.patterns.is_named(path) {
            self.complaints.note_surplus(path);
            return Ok(());
        }
        self.walker.opener.open(path).map_err(|refusal| refusal.to_string())?;
        let mut follower = self.followers.blank_follower(path);
        follower.rotations =
            RotationHistory::unread_since(Route::of(path).real, self.unread_since());
        self.followers.add_open(path.clone(), follower, None);
        Ok(())
    }

    /// Has a path's follower look, unless it is parked and nothing has changed. Fails with the
    /// reason why a parked one cannot.
    fn refresh(
        &mut self,
        path: &Arc<Path>,
        file: Option<FileStatus>,
        hint: Hint,
    ) -> Result<(), String> {
        let Some(parked) = self.followers.parked_at(path) else {
            self.followers.look_soon(path);
            return Ok(());
        };
        let is_vacant = parked.cursor.streams.last().is_none_or(|last| !last.current);
        let was_written = hint == Hint::Written;
        match file {
            Some(status) if self.is_parked_at(path, status) => {}
            Some(_) if is_vacant && self.other_names.contains_key(&**path) => {}
            Some(_) => self.try_to_unpark(path, was_written)?,
            None if is_vacant => {}
            None => {
                self.walker.opener.open_unless_barred(path).map_err(|it| it.to_string())?;
                self.note_missing(path, was_written);
            }
        }
        Ok(())
    }

    /// Whether the path is parked with this very file, read to its end.
    pub(super) fn is_parked_at(&self, path: &Path, status: FileStatus) -> bool {
        let Some(FollowedPath { cursor, .. }) = self.followers.parked_at(path) else {
            return false;
        };
        cursor.loss.is_none()
            && cursor.streams.last().is_some_and(|last| last.current && last.is_through(&status))
    }

    /// `was_written` says that the system reported a write to its file.
    pub(super) fn unpark(&mut self, path: &Path, was_written: bool) {
        if let Err(barrier) = self.try_to_unpark(path, was_written) {
            self.complaints.set_refusal(path, Some(barrier));
        }
    }

    /// A path that cannot be read stays parked, and so keeps its place.
    fn try_to_unpark(&mut self, path: &Path, was_written: bool) -> Result<(), String> {
        if self.followers.parked_at(path).is_none() {
            return Ok(());
        }
        let live = self.walker.opener.open_unless_barred(path).map_err(|it| it.to_string())?;
        let Some(mut followed) = self.followers.take_parked(path) else { return Ok(()) };
        let was_written = self.missing.remove(path).unwrap_or(was_written);
        if !self.is_resuming {
            // We were listening, so a file that is gone took nothing with it but for a write that
            // we were told of. A truncation is reported as one too, but leaves the file there.
            for stream in &mut followed.cursor.streams {
                let is_there = |live: &Handle| stream.fingerprint.status.may_be(&live.status);
                stream.awaits_writer =
                    stream.current && was_written && !live.as_ref().is_some_and(is_there);
            }
        }
        self.followers.resume(followed, live.as_ref());
        Ok(())
    }

    /// Decides about the parked paths whose file has gone. All of a folder share one listing.
    pub(super) fn settle_missing(&mut self) {
        let mut listed: Option<(PathBuf, Arc<Listing>, HashSet<u64>)> = None;
        while self.followers.has_room_to_read()
            && let Some((path, was_written)) = self.missing.pop_first()
        {
            let Some(saved) =
                self.followers.parked_at(&path).and_then(|parked| parked.cursor.streams.last())
            else {
                continue;
            };
            let folder = saved.real.parent().unwrap_or(&saved.real);
            listed.take_if(|(known, ..)| known != folder);
            let (_, listing, inodes) = listed.get_or_insert_with(|| {
                let listing = Listing::current(folder);
                let inodes = listing.entries().iter().map(|entry| entry.inode).collect();
                (folder.to_owned(), listing, inodes)
            });
            let family = NameFamily::of(&saved.real);
            let is_generation = |name: &std::ffi::OsStr| {
                family
                    .kinship(&name.to_string_lossy())
                    .is_some_and(|kinship| kinship != Kinship::Loose)
            };
            let has_traces = inodes.contains(&saved.fingerprint.status.inode)
                || listing
                    .starting_with(family.prefix())
                    .iter()
                    .any(|entry| is_generation(&entry.name));
            if has_traces || path.try_exists().unwrap_or(true) {
                self.unpark(&path, was_written);
                continue;
            }
            let is_loss = was_written
                || saved.known < saved.fingerprint.status.len
                || (self.is_resuming && self.was_active(saved));
            if is_loss {
                self.complaints.note_loss(Loss::Removed, &path);
            }
            self.followers.take_parked(&path);
        }
    }
}
