//! Who reads which file, so that one that is renamed, linked or copied is heard only once.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use super::cursor::{CursorRecord, CursorRecords, LeftFile, key_of_file};
use super::walk::Walker;
use crate::changes::{ChangedPaths, Hint};
use crate::file::fingerprint::Fingerprint;
use crate::file::handle::{FileId, Handle};
use crate::file::peers::Peers;

/// Shared by the followers of one watch. They run on one thread, and never wait for the lock.
#[derive(Clone, Default)]
pub(super) struct Claims(Arc<Mutex<ClaimTable>>);

#[derive(Default)]
pub(super) struct ClaimTable {
    held: HashMap<FileId, Holder>,
    pub left: CursorRecords,
    /// A file was left, or has lost a name, since the last sweep.
    pub needs_sweep: bool,
    /// The file that discovery has last compared with its originals.
    pub last_examined: Option<FileId>,
}

struct Holder {
    path: Arc<Path>,
    /// While the file is not open, its inode may be given to another, which content tells apart.
    closed_at: Option<Fingerprint>,
}

/// One follower's view of the others.
pub(super) struct GlobPeers {
    pub claims: Claims,
    pub own_path: Arc<Path>,
    pub walker: Arc<Walker>,
    pub changed: Arc<ChangedPaths>,
}

impl Claims {
    pub(super) fn lock(&self) -> MutexGuard<'_, ClaimTable> {
        crate::lock(&self.0)
    }
}

impl ClaimTable {
    pub(super) fn holder(&self, id: FileId) -> Option<Arc<Path>> {
        self.held.get(&id).map(|holder| holder.path.clone())
    }

    pub(super) fn hold(&mut self, id: FileId, path: &Arc<Path>, closed_at: Option<Fingerprint>) {
        self.left.remove(key_of_file(id));
        self.held.insert(id, Holder { path: path.clone(), closed_at });
    }

    pub(super) fn release(&mut self, id: FileId, path: &Path) {
        if self.held.get(&id).is_some_and(|holder| *holder.path == *path) {
            self.held.remove(&id);
        }
    }

    pub(super) fn left_file(&self, id: FileId) -> Option<LeftFile> {
        match self.left.get(key_of_file(id)) {
            Some(CursorRecord::Left(file)) => Some(*file),
            _ => None,
        }
    }

    pub(super) fn leave(&mut self, fingerprint: Fingerprint, is_copy: bool) {
        self.left.insert(CursorRecord::Left(LeftFile { fingerprint, is_copy }));
        self.needs_sweep = true;
    }

    pub(super) fn forget_left(&mut self, id: FileId) {
        self.left.remove(key_of_file(id));
    }
}

impl Peers for GlobPeers {
    fn have_seen(&self, handle: &Handle) -> bool {
        self.is_held(handle)
            || self
                .offset_in(handle)
                .is_some_and(|offset| offset > 0 && offset >= handle.status.len)
    }

    fn keep_from_us(&self, handle: &Handle) -> bool {
        self.is_held(handle)
            || self.left_file(handle).is_some_and(|file| file.is_copy)
            || self.refer_to_discovery(handle)
    }

    fn offset_in(&self, handle: &Handle) -> Option<u64> {
        self.left_file(handle).filter(|file| !file.is_copy).map(|file| file.fingerprint.offset)
    }

    fn record_read(&self, fingerprint: Fingerprint) {
        let mut table = self.claims.lock();
        table.release(fingerprint.status.id(), &self.own_path);
        if fingerprint.status.linked {
            table.leave(fingerprint, false);
        }
    }
}

impl GlobPeers {
    /// Under a generation's name a new file may be a copy, and only discovery can tell. Returns
    /// whether it has yet to look, and has been asked to.
    fn refer_to_discovery(&self, handle: &Handle) -> bool {
        let is_examined = self.claims.lock().last_examined == Some(handle.status.id());
        if is_examined || self.walker.patterns.originals(&self.own_path).is_empty() {
            return false;
        }
        self.changed.add(&self.own_path, Hint::Changed);
        true
    }

    fn left_file(&self, handle: &Handle) -> Option<LeftFile> {
        self.claims
            .lock()
            .left_file(handle.status.id())
            .filter(|file| file.fingerprint.matches(handle))
    }

    fn is_held(&self, handle: &Handle) -> bool {
        self.claims.lock().held.get(&handle.status.id()).is_some_and(|holder| {
            holder.path != self.own_path && holder.closed_at.is_none_or(|file| file.matches(handle))
        })
    }
}
