//! Finding what the patterns match.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::ops::ControlFlow;
use std::path::Path;

use super::patterns::{GlobPatterns, PatternPosition};
use crate::OpenError;
use crate::file::handle::FileStatus;
use crate::file::opener::Opener;

pub(super) struct Walker {
    pub patterns: GlobPatterns,
    pub opener: Opener,
}

/// What is at a path that matters.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum FoundPath {
    /// A regular file that matches.
    Match(FileStatus),
    /// A regular file that does not match, and is named like a generation of one that would.
    Generation(FileStatus),
    /// A folder in which a match, or the way to one, may appear.
    Folder(FileStatus),
    /// Something that may not be looked at, for this cause.
    Refused(String),
}

pub(super) type Visitor<'a, T> = dyn FnMut(&Path, FoundPath) -> ControlFlow<T> + 'a;

impl Walker {
    pub(super) fn walk_all<T>(&self, visit: &mut Visitor<T>) -> ControlFlow<T> {
        self.walk(Path::new("/"), &|_| true, visit)
    }

    /// Visits all that matters in a folder, and in those below it that `descends` accepts.
    pub(super) fn walk<T>(
        &self,
        folder: &Path,
        descends: &dyn Fn(&Path) -> bool,
        visit: &mut Visitor<T>,
    ) -> ControlFlow<T> {
        let mut waiting = vec![(folder.to_owned(), self.patterns.places_in(folder))];
        while let Some((folder, places)) = waiting.pop() {
            let mut meet = |name: &OsStr, visit: &mut Visitor<T>| {
                let path = folder.join(name);
                match self.examine(&path, &places, name) {
                    Some(FoundPath::Folder(_)) if descends(&path) => {
                        waiting.push((path, self.patterns.enter(&places, name)))
                    }
                    Some(found) => visit(&path, found)?,
                    None => return ControlFlow::Continue(false),
                }
                ControlFlow::Continue(true)
            };
            let Ok(status) = FileStatus::at(&folder) else { continue };
            if let Some(names) = self.patterns.passes_through(&places) {
                let mut awaits_one = false;
                for name in names {
                    awaits_one |= !meet(name, visit)?;
                }
                if awaits_one {
                    visit(&folder, FoundPath::Folder(status))?;
                }
                continue;
            }
            match self.list(&folder) {
                Ok(entries) => {
                    visit(&folder, FoundPath::Folder(status))?;
                    for entry in entries.flatten() {
                        meet(&entry.file_name(), visit)?;
                    }
                }
                Err(OpenError::Unreadable { cause, .. }) if cause.kind() == ErrorKind::NotFound => {
                }
                Err(refusal) => visit(&folder, FoundPath::Refused(refusal.to_string()))?,
            }
        }
        ControlFlow::Continue(())
    }

    /// What a walk would find at one path, except that a folder is not looked into.
    pub(super) fn examine_path(&self, path: &Path) -> Option<FoundPath> {
        match path.parent().zip(path.iter().next_back()) {
            Some((folder, name)) => self.examine(path, &self.patterns.places_in(folder), name),
            None => FileStatus::at(path).ok().map(FoundPath::Folder),
        }
    }

    fn examine(&self, path: &Path, places: &[PatternPosition], name: &OsStr) -> Option<FoundPath> {
        let matches = self.patterns.ends_at(places, name);
        let may_be_entered = !self.patterns.enter(places, name).is_empty();
        let is_generation = || self.patterns.is_generation(places, name);
        if !matches && !may_be_entered && !is_generation() {
            return None;
        }
        let mut metadata = match fs::symlink_metadata(path) {
            Ok(metadata) => metadata,
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
                return Some(FoundPath::Refused(
                    OpenError::Unreadable { path: path.to_owned(), cause }.to_string(),
                ));
            }
            Err(_) => return None,
        };
        let is_link = metadata.is_symlink();
        if is_link {
            // Before the link is followed, so that a refusal tells nothing about what lies outside.
            if matches && !self.opener.may_follow(path) {
                return Some(FoundPath::Refused(OpenError::Outside(path.to_owned()).to_string()));
            }
            metadata = fs::metadata(path).ok()?;
        }
        let status = FileStatus::of(&metadata);
        if metadata.is_dir() {
            let places: Vec<_> = places
                .iter()
                .copied()
                .filter(|place| !is_link || self.patterns.follows_links(place))
                .collect();
            return (!self.patterns.enter(&places, name).is_empty())
                .then_some(FoundPath::Folder(status));
        }
        if !metadata.is_file() {
            None
        } else if matches {
            Some(FoundPath::Match(status))
        } else {
            (!is_link && is_generation()).then_some(FoundPath::Generation(status))
        }
    }

    fn list(&self, folder: &Path) -> Result<fs::ReadDir, OpenError> {
        if !self.opener.may_follow(folder) {
            return Err(OpenError::Outside(folder.to_owned()));
        }
        fs::read_dir(folder)
            .map_err(|cause| OpenError::Unreadable { path: folder.to_owned(), cause })
    }

    /// Everything there is now.
    pub(super) fn everything(&self) -> Vec<(std::path::PathBuf, FoundPath)> {
        let mut all = Vec::new();
        let _ = self.walk_all::<()>(&mut |path, found| {
            all.push((path.to_owned(), found));
            ControlFlow::Continue(())
        });
        all
    }
}
