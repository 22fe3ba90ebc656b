//! A look at the path: noticing truncation and replacement, and lining up what to read next.

use std::io;

use tokio::time::Instant;

use super::copies::Predecessor;
use super::fingerprint::{Fingerprint, SAMPLE_BYTES, Sample};
use super::follower::{Departed, PathFollower};
use super::generations::Copy;
use super::handle::{FileStatus, Handle};
use super::stream::{FileStream, StreamRole};
use crate::OpenError;

impl PathFollower {
    /// Begins a pass.
    pub(super) fn look(&mut self) {
        self.look_with(None);
    }

    /// Begins a new pass because a read found the stream at `index` rewritten.
    pub(super) fn look_after_rewrite(&mut self, index: usize) {
        let truncated = self.recover(index);
        self.look_with(truncated);
    }

    /// `truncated` is the current file, if it is known to have been truncated.
    fn look_with(&mut self, mut truncated: Option<Handle>) {
        self.looked_at = Instant::now();
        let checked = self.recover_from_truncations(&mut truncated);
        let followed = self.follow_path(truncated);
        // From the newest, so that whatever was written before its bytes is in this pass too.
        let measured =
            self.streams.iter_mut().rev().map(FileStream::measure).fold(checked, Result::and);
        let measured = measured.and_then(|()| self.compare_with_predecessor());
        let trouble = followed.and(measured.map_err(|cause| self.unreadable(cause))).err();
        self.remarks.set_trouble(trouble.map(|error| error.to_string()));
    }

    fn recover_from_truncations(&mut self, truncated: &mut Option<Handle>) -> io::Result<()> {
        let mut result = Ok(());
        let mut index = 0;
        while let Some(stream) = self.streams.get_mut(index) {
            if stream.is_resting() {
                index += 1;
                continue;
            }
            match stream.sample.check(&stream.handle) {
                Ok(false) => {
                    let count = self.streams.len();
                    *truncated = self.recover(index).or(truncated.take());
                    index += self.streams.len() + 1 - count;
                }
                outcome => {
                    result = result.and(outcome.map(drop));
                    index += 1;
                }
            }
        }
        result
    }

    /// Moves a rewritten stream over to a copy of its old content, or drops it. Returns its file if
    /// that was the current one.
    fn recover(&mut self, index: usize) -> Option<Handle> {
        let mut stream = self.streams.remove(index);
        self.reshaped = true;
        let (file, was_current) = (stream.handle.clone(), stream.role == StreamRole::Current);
        let copy = self.copy_of(&stream.fingerprint(), |copy| starts_alike(&stream.sample, copy));
        if was_current {
            self.departed =
                Some(Departed { status: file.status, vanished: matches!(copy, Copy::Missing) });
        }
        let saved = match &copy {
            Copy::Found(copy) => copy.status.len,
            Copy::AccountedFor => file.status.len,
            Copy::Missing => 0,
        };
        match file.status.len.saturating_sub(saved.max(stream.sample.offset)) {
            0 => {}
            lost => self.remarks.lost_bytes(&self.path, lost),
        }
        if was_current && matches!(copy, Copy::Missing) && stream.sample.offset > 0 {
            self.predecessor = Predecessor::of(stream.sample.clone());
        }
        if let Copy::Found(copy) = copy
            && self.move_to_copy(&mut stream, copy)
        {
            self.streams.insert(index, stream);
        } else if stream.unannounced().is_none() {
            self.closed.push(stream.id);
        }
        was_current.then_some(file)
    }

    /// Whether the stream goes on in the copy, which keeps a line whole that it was in the middle of.
    fn move_to_copy(&mut self, stream: &mut FileStream, copy: Handle) -> bool {
        if copy.status.len < stream.sample.offset {
            if let Ok(read) = Fingerprint::of(&copy) {
                self.record_read(read);
            }
            return false;
        }
        let Ok(sample) = Sample::take(&copy, stream.sample.offset) else { return false };
        stream.handle = copy;
        stream.sample = sample;
        stream.role = StreamRole::Copy;
        true
    }

    /// Makes the file at the path the current one.
    fn follow_path(&mut self, truncated: Option<Handle>) -> Result<(), OpenError> {
        let was_catching_up = std::mem::take(&mut self.catching_up);
        let at = match FileStatus::at(&self.path) {
            // A folder on the way is closed to us. That says nothing of the file, which stays readable.
            Err(cause)
                if cause.kind() == io::ErrorKind::PermissionDenied && self.current().is_some() =>
            {
                return Err(self.unreadable(cause));
            }
            at => at,
        };
        if let Some(current) = self.current()
            && let Ok(at) = at
            && at.is_same_file(&current.handle.status)
        {
            let touched = at.len > 0 || at.modified != current.handle.status.modified;
            // Until something was read, no content can show that the file was copied and truncated.
            if current.sample.offset == 0 && (touched || was_catching_up) {
                let live = current.handle.clone();
                self.add_generations(Some(&live)).map_err(|cause| self.unreadable(cause))?;
            }
            return Ok(());
        }
        self.retire_current();
        let opened = self.opener.open(&self.path);
        let live = opened.as_ref().ok().and_then(Option::as_ref);
        self.succeed(live, truncated).map_err(|cause| self.unreadable(cause))?;
        opened.map(drop)
    }

    fn retire_current(&mut self) {
        let Some(stream) =
            self.streams.last_mut().filter(|stream| stream.role == StreamRole::Current)
        else {
            return;
        };
        let status = stream.handle.stat().unwrap_or(stream.handle.status);
        stream.role = StreamRole::Renamed;
        stream.active_at = self.looked_at;
        stream.handle.status.modified = status.modified;
        if status.len > 0 {
            self.predecessor =
                Sample::take(&stream.handle, status.len).ok().and_then(Predecessor::of);
        }
        self.departed = Some(Departed { status, vanished: !status.linked });
        self.reshaped = true;
    }

    /// Lines up what came after the last current file, ending with `live`.
    fn succeed(&mut self, live: Option<&Handle>, truncated: Option<Handle>) -> io::Result<()> {
        let older = self.streams.len();
        self.add_generations(live)?;
        // Written again after its truncation, and then deleted or moved out of the search's sight.
        if let Some(mut file) = truncated
            && !self.holds(&file.status)
            && live.is_none_or(|live| !live.status.is_same_file(&file.status))
        {
            file.status = file.stat()?;
            self.add(file, StreamRole::Renamed, 0, 0)?;
            let copies = self.streams[older..]
                .iter()
                .take_while(|stream| stream.role == StreamRole::Copy)
                .count();
            self.streams[older + copies..].rotate_right(1);
        }
        match live {
            Some(live) if !self.catching_up => self.make_current(live, older),
            _ => Ok(()),
        }
    }

    fn make_current(&mut self, live: &Handle, older: usize) -> io::Result<()> {
        if live.real != self.rotations.place {
            self.rotations.start_at(live.real.clone(), Some(live), &self.opener);
        }
        match self.position(&live.status) {
            // It was rotated away during the search, and has successors already.
            Some(index) if (older..self.streams.len() - 1).contains(&index) => {
                self.catching_up = true
            }
            Some(index) => {
                let mut returned = self.streams.remove(index);
                returned.role = StreamRole::Current;
                self.streams.push(returned);
                self.reshaped = true;
            }
            None if self.peers.as_ref().is_some_and(|peers| peers.keep_from_us(live)) => {}
            None => self.add_unread(live.clone(), StreamRole::Current)?,
        }
        Ok(())
    }

    fn add_generations(&mut self, live: Option<&Handle>) -> io::Result<()> {
        let departed = self.departed.take();
        let found = self.generations(live, departed);
        if found.lost {
            self.remarks.lost_generation(&self.path);
        }
        for (handle, role) in found.unseen {
            self.add_unread(handle, role)?;
        }
        self.catching_up = found.more;
        // Every later generation is written after the live file was, as it stood before the search.
        let settled = live.map(|live| live.status.modified);
        if let Some(since) = settled.into_iter().chain(found.postponed).min() {
            self.rotations.advance(since);
        }
        Ok(())
    }

    /// Adds a file from where we or a peer left it, and otherwise from its start.
    fn add_unread(&mut self, handle: Handle, role: StreamRole) -> io::Result<()> {
        if let Some(offset) = self.peers.as_ref().and_then(|peers| peers.offset_in(&handle)) {
            let line_start = handle.line_start_before(offset)?;
            return self.add(handle, role, line_start, offset);
        }
        if role != StreamRole::Copy && self.continue_in(&handle, role)? {
            return Ok(());
        }
        let offset = self.rotations.offset_in(&handle).unwrap_or(0);
        self.add(handle, role, offset, offset)
    }
}

fn starts_alike(sample: &Sample, copy: &Handle) -> bool {
    let head = copy.bytes_at(0, SAMPLE_BYTES);
    head.is_ok_and(|head| head.iter().zip(&sample.head).all(|(a, b)| a == b))
}
