//! What can be asked of the file system about a glob before it is followed.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::patterns::GlobPatterns;
use super::walk::{FoundPath, Walker};
use crate::file::mounts::RemoteMount;
use crate::file::opener::Opener;

impl GlobPatterns {
    /// The first file there is now that a pattern matches and `is_wanted` accepts, within
    /// [`confine`](crate::FileOptions::confine).
    pub fn find(
        self,
        confine: Option<&crate::Confinement>,
        mut is_wanted: impl FnMut(&Path) -> bool,
    ) -> Option<PathBuf> {
        let walker = Walker { patterns: self, opener: Opener::new(confine) };
        let found = walker.walk_all(&mut |path, found| match found {
            FoundPath::Match(_) if is_wanted(path) => ControlFlow::Break(path.to_owned()),
            _ => ControlFlow::Continue(()),
        });
        found.break_value()
    }

    /// Whether any of it lies [on a remote mount](crate::is_on_remote_mount).
    pub fn reaches_remote_mount(&self) -> bool {
        self.remote_mount().is_some()
    }

    pub(crate) fn remote_mount(&self) -> Option<RemoteMount> {
        let under_root =
            self.roots().find_map(|(root, goes_deeper)| RemoteMount::find(root, goes_deeper));
        under_root.or_else(|| self.named().find_map(RemoteMount::on_the_way_to))
    }

    /// The named files, and the folders in which the patterns start.
    pub(crate) fn starting_points(&self) -> Vec<PathBuf> {
        self.roots().map(|(root, _)| root).chain(self.named()).map(Path::to_owned).collect()
    }
}
