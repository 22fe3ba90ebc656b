//! Lets a watch go on from an earlier one that followed some of its files.

use std::path::Path;

use watch_sources::{EarlierFiles, FileOptions};

use super::files;
use super::plan::SourcePlan;
use crate::{Progress, Request};

impl Request {
    /// Whether the [suspended](crate::LocalRegistry::suspended) `earlier` watch has a place in any
    /// of its files, or names one of them alike.
    pub fn shares_files_with(&self, earlier: &Request) -> bool {
        // Thousands of watches may be compared in pairs, and most are of one file.
        if let ([ours], [theirs]) = (&self.spec.file.0[..], &earlier.spec.file.0[..])
            && self.spec.glob.0.is_empty()
            && earlier.spec.glob.0.is_empty()
            && ours.file_name() != theirs.file_name()
        {
            return false;
        }
        let Some((options, files)) = self.file_options().zip(self.files_of(earlier)) else {
            return false;
        };
        let earlier_set = earlier.file_set();
        files.overlaps(&options.files) || self.file_set().iter().any(|it| earlier_set.contains(it))
    }

    /// The progress of an `earlier` watch that [shares files](Self::shares_files_with) with it. In
    /// its other files it starts as a new watch does.
    pub fn progress_from(&self, earlier: &Request) -> Option<Progress> {
        let cursor = self.files_of(earlier)?.cursor_for(self.file_options()?);
        Some(Progress { cursor, process: None, ..*earlier.resume.clone()? })
    }

    fn file_options(&self) -> Option<FileOptions> {
        match files::source(self).ok()?? {
            SourcePlan::Files(options) => Some(*options),
            _ => None,
        }
    }

    /// The files of `earlier`, where they are now.
    fn files_of(&self, earlier: &Request) -> Option<EarlierFiles> {
        let folders = earlier.cwd.as_deref().zip(self.cwd.as_deref());
        let moved = folders.filter(|(from, to)| from != to && earlier.has_moved(from, to));
        let cwd = moved.map(|(_, to)| to.to_owned()).or(earlier.cwd.clone());
        let as_now = Request { cwd, ..Request::new(&earlier.owner, earlier.spec.clone()) };
        let mut files = EarlierFiles::new(as_now.file_options()?.files, earlier.cursor()?)?;
        if let Some((from, to)) = moved {
            files.move_folder(from, to);
        }
        Some(files)
    }

    /// Whether its files in the folder `from` are to be looked for in `to`.
    fn has_moved(&self, from: &Path, to: &Path) -> bool {
        let is_same_folder = from.canonicalize().is_ok_and(|it| to.canonicalize().ok() == Some(it));
        is_same_folder || self.find_file(|file| file.starts_with(from) && file.exists()).is_none()
    }
}
