//! Finding the files of a cursor again.

use std::io;

use super::cursor::{Cursor, SavedStream};
use super::follower::Follower;
use super::handle::Handle;
use super::names::Kinship;
use super::siblings::{self, Sibling};
use super::stream::Role;
use super::survey::{Copy, Departed};

impl Follower {
    /// Reopens the cursor's streams. The first look then finds what came after them, as it does live.
    pub(super) fn resume(&mut self, cursor: Cursor, live: Option<&Handle>) -> io::Result<()> {
        self.ledger = cursor.ledger;
        self.remarks.loss = cursor.loss;
        self.catching_up = true;
        for saved in &cursor.streams {
            self.reopen(saved, live)?;
        }
        // The folder itself was moved.
        if let Some(live) =
            live.filter(|live| self.current().is_some() && live.real != self.ledger.place)
            && self
                .current()
                .is_some_and(|current| current.handle.status.is_same_file(&live.status))
        {
            self.ledger.start_at(live.real.clone(), Some(live), &self.gate);
        }
        Ok(())
    }

    fn reopen(&mut self, saved: &SavedStream, live: Option<&Handle>) -> io::Result<()> {
        let (handle, role) = match self.find_original(saved, live) {
            Some(original) if saved.current && self.current().is_none() => {
                (original, Role::Current)
            }
            Some(original) => (original, Role::Renamed),
            None => match self.find_copy(saved) {
                Some(copy) => (copy, Role::Copy),
                None => return Ok(()),
            },
        };
        // An empty file looks the same after it was filled, copied, truncated and the copy compressed.
        if role == Role::Current
            && saved.fingerprint.is_blank()
            && self.has_later_archive(saved, &handle)
        {
            self.remarks.lost_generation(&self.path);
        }
        let known = saved.known.min(handle.status.len);
        self.add(handle, role, saved.line_start.min(known), known)
    }

    fn find_original(&self, saved: &SavedStream, live: Option<&Handle>) -> Option<Handle> {
        let is_it = |handle: &Handle| saved.fingerprint.matches(handle);
        let beside = |place| {
            siblings::find_renamed(place, &saved.fingerprint.status, &self.gate).filter(is_it)
        };
        live.cloned().filter(is_it).or_else(|| beside(&saved.real))
    }

    /// Looks for a copy of a file that is gone or rewritten, and remarks on what is missing.
    fn find_copy(&mut self, saved: &SavedStream) -> Option<Handle> {
        let (fingerprint, status) = (&saved.fingerprint, saved.fingerprint.status);
        let copy = self.survey().copy_of(fingerprint, |copy| fingerprint.matches_head(copy));
        if saved.current {
            self.departed = Some(Departed { status, vanished: false });
        }
        match copy {
            Copy::Found(copy) => return Some(copy),
            Copy::AccountedFor => {}
            Copy::Missing if saved.known < status.len => {
                self.remarks.lost_bytes(&self.path, status.len - saved.known)
            }
            Copy::Missing if saved.awaits_writer && !self.was_archived_unchanged(saved) => {
                self.remarks.lost_generation(&self.path);
            }
            Copy::Missing => {}
        }
        None
    }

    /// Whether the first archive since the cursor is a gzip of exactly as many bytes as were read.
    fn was_archived_unchanged(&self, saved: &SavedStream) -> bool {
        let check = |siblings: &[Sibling]| {
            let since = archives(siblings)
                .filter(|s| s.status.modified >= saved.fingerprint.status.modified);
            let first =
                since.min_by_key(|s| s.status.modified).filter(|s| s.name.ends_with(".gz"))?;
            let size =
                first.open(&self.gate)?.bytes_at(first.status.len.checked_sub(4)?, 4).ok()?;
            Some(size == (saved.known as u32).to_le_bytes())
        };
        siblings::examine(&saved.real, check).0.unwrap_or(false)
    }

    fn has_later_archive(&self, saved: &SavedStream, now: &Handle) -> bool {
        let then = saved.fingerprint.status.modified;
        let check = |siblings: &[Sibling]| {
            archives(siblings)
                .any(|s| s.status.modified > then && s.status.modified <= now.status.modified)
        };
        now.status.modified > then && siblings::examine(&saved.real, check).0
    }
}

fn archives(siblings: &[Sibling]) -> impl Iterator<Item = &Sibling> {
    siblings.iter().filter(|sibling| sibling.kinship == Kinship::Archive)
}
