//! Which files to follow together, and from where.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::GlobCursor;
use super::patterns::GlobPatterns;
use super::walk::{FoundPath, Walker};
use crate::OpenError;
use crate::file::mounts::RemoteMount;
use crate::file::opener::Opener;
use crate::file::options::CHECK_INTERVAL;

const MAX_FILES: usize = 100_000;

/// Several files for [`Source::glob`](crate::Source::glob). Give `patterns`, `paths` or both.
#[derive(Clone, Debug)]
pub struct GlobOptions {
    /// What relative patterns and paths start from. Its own name is never taken for a pattern.
    pub folder: PathBuf,
    /// With `*`, `?`, `[a-z]` and `{a,b}` within a name, and `**` for any folders. As in a shell, a
    /// wildcard matches no dot that starts a name, and `**` follows no symlink.
    pub patterns: Vec<String>,
    /// Files to follow under exactly these names. They need not exist yet.
    pub paths: Vec<PathBuf>,
    /// Also read what the files already hold. Files that appear later are always read whole.
    pub from_start: bool,
    /// Go on where an earlier source stopped. It wins over `from_start`.
    pub resume: Option<GlobCursor>,
    /// As [`FileOptions::until_exit_of`](crate::FileOptions::until_exit_of).
    pub until_exit_of: Option<u32>,
    /// As [`FileOptions::confine`](crate::FileOptions::confine), for every match.
    pub confine: Option<Vec<PathBuf>>,
    /// As [`FileOptions::file_events`](crate::FileOptions::file_events).
    pub file_events: bool,
    /// As [`FileOptions::check_interval`](crate::FileOptions::check_interval), for each 10,000 files.
    pub check_interval: Duration,
    /// The most files that are followed: 100,000 by default. Further ones are remarked on.
    pub max_files: usize,
}

impl GlobOptions {
    /// No files yet, relative to `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            patterns: Vec::new(),
            paths: Vec::new(),
            from_start: false,
            resume: None,
            until_exit_of: None,
            confine: None,
            file_events: true,
            check_interval: CHECK_INTERVAL,
            max_files: MAX_FILES,
        }
    }

    /// Refuses a malformed pattern, without looking at any file.
    pub fn check(&self) -> Result<(), OpenError> {
        self.compile().map(drop)
    }

    /// Whether a file at this absolute path would be followed.
    pub fn covers(&self, path: &Path) -> bool {
        self.compile().is_ok_and(|patterns| patterns.matches(path) || patterns.is_named(path))
    }

    /// The first file there is now that a pattern matches and `is_wanted` accepts.
    pub fn find(&self, mut is_wanted: impl FnMut(&Path) -> bool) -> Option<PathBuf> {
        let walker = Walker::new(self.compile().ok()?, Opener::new(self.confine.as_deref()));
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

    pub(super) fn compile(&self) -> Result<GlobPatterns, OpenError> {
        GlobPatterns::new(&self.folder, &self.patterns, &self.paths)
    }

    pub(in crate::file) fn remote_mount(&self) -> Option<RemoteMount> {
        let patterns = self.compile().ok()?;
        let mut roots = patterns.roots();
        let under_root = roots.find_map(|(root, goes_deeper)| match goes_deeper {
            true => RemoteMount::on_the_way_to_or_below(root),
            false => RemoteMount::on_the_way_to(root),
        });
        under_root.or_else(|| patterns.named().find_map(RemoteMount::on_the_way_to))
    }

    /// The named files, and the folders in which the patterns start.
    pub(in crate::file) fn starting_points(&self) -> Vec<PathBuf> {
        let Ok(patterns) = self.compile() else { return Vec::new() };
        patterns.roots().map(|(root, _)| root).chain(patterns.named()).map(Path::to_owned).collect()
    }
}
