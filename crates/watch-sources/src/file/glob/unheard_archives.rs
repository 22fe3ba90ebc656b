//! Matches that appeared and were compressed while we were down, so that no follower knows of them.

use std::path::PathBuf;

use super::GlobSource;
use super::complaints::Loss;
use super::walk::FoundPath;
use crate::event::ReadStep;
use crate::file::handle::{FileStatus, Time};
use crate::file::names::uncompressed;
use crate::listing::Listing;

impl GlobSource {
    /// Remarks on the archives that were written since the cursor was taken, and returns when the
    /// latest of them was.
    pub(super) fn remark_on_unheard_archives(
        &mut self,
        found: &[(PathBuf, FoundPath)],
    ) -> Option<Time> {
        let since =
            self.followers.archives_since().unwrap_or(self.newest_resumed.saturating_add(1));
        let mut unheard = self.archives_without_follower(found);
        unheard.retain(|&(_, modified)| modified >= since.max(self.unread_since()));
        let remark = Loss::Compressed.remark(&unheard.first()?.0, unheard.len());
        self.followers.steps.push_back(ReadStep::remark(remark));
        unheard.iter().map(|&(_, modified)| modified).max()
    }

    /// The archives of files that would match, or of their generations, each with when it was last
    /// written. A follower sees to those of its own path.
    pub(super) fn archives_without_follower(
        &self,
        found: &[(PathBuf, FoundPath)],
    ) -> Vec<(PathBuf, Time)> {
        let patterns = &self.walker.patterns;
        let mut archives = Vec::new();
        for (folder, _) in found.iter().filter(|(_, found)| matches!(found, FoundPath::Folder(_))) {
            for entry in Listing::current(folder).entries() {
                let Some(plain) = entry.name.to_str().and_then(uncompressed) else { continue };
                let plain = folder.join(plain);
                let originals = patterns.originals(&plain).into_iter().filter(|it| it.is_likely);
                let mut names: Vec<_> = originals.map(|original| original.path).collect();
                names.extend(patterns.covers(&plain).then(|| plain.clone()));
                let path = folder.join(&*entry.name);
                if !names.is_empty()
                    && !names.iter().any(|name| self.followers.follows(name))
                    && !plain.exists()
                    && let Ok(status) = FileStatus::at(&path)
                {
                    archives.push((path, status.modified));
                }
            }
        }
        archives
    }
}
