//! Finding the files of a cursor again.

use std::io;

use super::archives::{Archived, Archives};
use super::copies::is_copy_of;
use super::cursor::{Cursor, SavedStream};
use super::fingerprint::SAMPLE_BYTES;
use super::follower::{Departed, PathFollower};
use super::generations::Copy;
use super::handle::{Handle, Time};
use super::names::Kinship;
use super::siblings::{self, Sibling};
use super::stream::StreamRole;

impl PathFollower {
    /// Reopens the cursor's streams. The first look then finds what came after them, as it does live.
    pub(super) fn resume(&mut self, cursor: Cursor, live: Option<&Handle>) -> io::Result<()> {
        self.rotations = cursor.rotations;
        self.remarks.loss = cursor.loss;
        self.catching_up = true;
        let mut gone = Vec::new();
        let mut found = Vec::new();
        for saved in &cursor.streams {
            let file = self.find_plain(saved, live);
            if matches!(file, FoundStream::Gone(Copy::Missing)) {
                gone.push(saved.fingerprint.status.modified);
            }
            found.push(file);
        }
        let unseen_since = self.unseen_archives_since(&cursor.streams, &found);
        let since = gone.into_iter().chain(unseen_since).min();
        let mut archives =
            since.map(|since| Archives::beside(&self.rotations.place, since, &self.opener));
        for (saved, found) in cursor.streams.iter().zip(found) {
            self.reopen(saved, found, archives.as_mut())?;
        }
        if let Some((archives, since)) = archives.as_mut().zip(unseen_since) {
            self.add_unseen_archives(archives, since, &cursor.streams)?;
        }
        // The folder itself was moved.
        if let Some(live) = live.filter(|live| live.real != self.rotations.place)
            && self
                .current()
                .is_some_and(|current| current.handle.status.is_same_file(&live.status))
        {
            self.rotations.start_at(live.real.clone(), Some(live), &self.opener);
        }
        Ok(())
    }

    fn find_plain(&self, saved: &SavedStream, live: Option<&Handle>) -> FoundStream {
        let fingerprint = &saved.fingerprint;
        let is_it = |handle: &Handle| fingerprint.matches(handle);
        let renamed =
            || siblings::find_renamed(&saved.real, &fingerprint.status, &self.opener).filter(is_it);
        if let Some(original) = live.cloned().filter(is_it).or_else(renamed) {
            return FoundStream::Original(original);
        }
        if let Some(copy) = live.filter(|live| saved.current && is_copy_of(fingerprint, live)) {
            return FoundStream::Original(copy.clone());
        }
        // A copy that is shorter than the saved head cannot be compared with it. If it was made
        // before the last write that we saw, it is the one that this truncation left.
        let is_truncated = live.is_some_and(|live| fingerprint.status.may_be(&live.status));
        let is_early_copy = |copy: &Handle| {
            is_truncated
                && copy.status.len < SAMPLE_BYTES as u64
                && copy.status.modified <= fingerprint.status.modified
        };
        let starts_alike = |copy: &Handle| fingerprint.matches_head(copy) || is_early_copy(copy);
        FoundStream::Gone(self.copy_of(fingerprint, starts_alike))
    }

    /// From when on an archive would be a generation that was never read, if there can be one.
    fn unseen_archives_since(&self, saved: &[SavedStream], found: &[FoundStream]) -> Option<Time> {
        let Some((current, found)) = saved.last().filter(|last| last.current).zip(found.last())
        else {
            let read = saved.iter().map(|stream| stream.fingerprint.status.modified);
            let newest = read.fold(self.rotations.newest_read, Time::max);
            return Some(self.rotations.since.max(newest.saturating_add(1)));
        };
        let then = current.fingerprint.status.modified;
        match found {
            // An empty file looks the same after it was filled, copied and truncated.
            FoundStream::Original(file)
                if current.fingerprint.is_blank() && file.status.modified > then =>
            {
                Some(then.saturating_add(1))
            }
            FoundStream::Gone(Copy::Missing) => Some(then.saturating_add(1)),
            _ => None,
        }
    }

    fn reopen(
        &mut self,
        saved: &SavedStream,
        found: FoundStream,
        archives: Option<&mut Archives>,
    ) -> io::Result<()> {
        if saved.current && !matches!(found, FoundStream::Original(_)) {
            self.departed = Some(Departed { status: saved.fingerprint.status, vanished: false });
        }
        let (handle, role) = match found {
            FoundStream::Original(file) if saved.current => (file, StreamRole::Current),
            FoundStream::Original(file) => (file, StreamRole::Renamed),
            FoundStream::Gone(Copy::Found(copy)) if !self.holds(&copy.status) => {
                (copy, StreamRole::Copy)
            }
            FoundStream::Gone(Copy::Found(_) | Copy::AccountedFor) => return Ok(()),
            FoundStream::Gone(Copy::Missing) => {
                match archives.and_then(|archives| self.find_archived(saved, archives)) {
                    Some(copy) => (copy, StreamRole::Copy),
                    None => return Ok(()),
                }
            }
        };
        let known = saved.known.min(handle.status.len);
        self.add(handle, role, saved.line_start.min(known), known)
    }

    /// Looks for a file that is gone or rewritten among the archives, and remarks on what is missing.
    fn find_archived(&mut self, saved: &SavedStream, archives: &mut Archives) -> Option<Handle> {
        let fingerprint = &saved.fingerprint;
        let unread = fingerprint.status.len.saturating_sub(saved.known);
        // What an empty file came to hold is a generation like the later ones.
        let may_be_unseen =
            fingerprint.is_blank() && archives.has_later(fingerprint.status.modified);
        match archives.take(fingerprint, saved.line_start) {
            Archived::Rest(copy) => return Some(copy),
            Archived::NothingUnread => {}
            Archived::Missing if unread > 0 => self.remarks.lost_bytes(&self.path, unread),
            Archived::Missing if saved.awaits_writer && !may_be_unseen => {
                self.remarks.lost_generation(&self.path)
            }
            Archived::Missing => {}
        }
        None
    }

    fn add_unseen_archives(
        &mut self,
        archives: &mut Archives,
        since: Time,
        saved: &[SavedStream],
    ) -> io::Result<()> {
        let mut known: Vec<_> = self.rotations.fingerprints().copied().collect();
        known.extend(saved.iter().map(|stream| stream.fingerprint));
        while let Some(unpacked) = archives.take_unseen(since, &known) {
            match unpacked {
                Ok(copy) => self.add(copy, StreamRole::Copy, 0, 0)?,
                Err(_) => self.remarks.lost_generation(&self.path),
            }
        }
        // Only what was compressed later still, or in another way, is a gap.
        let accounted_until = archives.accounted_until.unwrap_or(Time::MIN);
        if let Some(departed) = &mut self.departed {
            departed.status.modified = departed.status.modified.max(accounted_until);
        } else if let Some(current) = self.current()
            && self.has_archive_within(
                since.max(accounted_until.saturating_add(1))..=current.handle.status.modified,
            )
        {
            self.remarks.lost_generation(&self.path);
        }
        Ok(())
    }

    fn has_archive_within(&self, times: std::ops::RangeInclusive<Time>) -> bool {
        let is_it = |sibling: &Sibling| {
            sibling.kinship == Kinship::Archive && times.contains(&sibling.status.modified)
        };
        siblings::examine(&self.rotations.place, |siblings| siblings.iter().any(is_it)).0
    }
}

/// What there is of a saved stream among the files that are not compressed.
enum FoundStream {
    Original(Handle),
    Gone(Copy),
}
