//! Folders that could not be listed at arming or on resuming. What they held then is not new.

use std::path::{Path, PathBuf};

use super::GlobSource;
use super::cursor::{BarredPath, CursorRecord, key_of_barred};
use super::walk::FoundPath;
use crate::file::handle::{FileStatus, Time};

impl GlobSource {
    /// Notes the paths that were refused. Files in them from before `since` are old.
    pub(super) fn note_barred(&mut self, found: &[(PathBuf, FoundPath)], since: Time) {
        for (path, _) in found.iter().filter(|(_, found)| matches!(found, FoundPath::Refused(_))) {
            if self.followers.parked.get(key_of_barred(path)).is_none() {
                self.add_barred(BarredPath { path: path.as_path().into(), since });
            }
        }
    }

    pub(super) fn add_barred(&mut self, barred: BarredPath) {
        self.barred.push(barred.path.clone());
        self.followers.parked.insert(CursorRecord::Barred(barred));
    }

    /// Takes an unknown file for read if it was there while its folder was barred, and returns
    /// whether it was. Nothing tells where its old lines end, so one that has grown is a loss.
    pub(super) fn write_off_if_barred(&mut self, path: &Path, status: FileStatus) -> bool {
        let since = |folder| match self.followers.parked.get(key_of_barred(folder)) {
            Some(CursorRecord::Barred(barred)) => Some(barred.since),
            _ => None,
        };
        let mut folders = path.ancestors().take_while(|_| !self.barred.is_empty());
        let first_written = status.born.unwrap_or(status.modified).min(status.modified);
        let Some(since) = folders.find_map(since).filter(|&since| first_written < since) else {
            return false;
        };
        if status.modified >= since {
            self.complaints.note_loss(super::complaints::Loss::Barred, path);
        }
        self.write_off(path, status);
        true
    }

    /// Forgets those that have since been looked into. Call it when no path waits for a look.
    pub(super) fn forget_unbarred(&mut self) {
        for path in self.barred.extract_if(.., |path| !self.complaints.is_refused(path)) {
            self.followers.parked.remove(key_of_barred(&path));
        }
    }
}
