//! Finding changes under a glob without file events, by comparing one walk with the last.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::walk::{FoundPath, Walker};
use crate::changes::{ChangedPaths, Hint};

/// A larger glob sits out rounds, so that its idle cost stays that of this many paths.
const PATHS_PER_ROUND: usize = 10_000;

pub(super) struct GlobCheck {
    walker: Arc<Walker>,
    seen: HashMap<Box<Path>, CheckedPath>,
    max_paths: usize,
    walks: u64,
    rounds_to_skip: usize,
}

struct CheckedPath {
    stamp: u64,
    walk: u64,
    /// A second change within one tick of the file system's clock can leave the stamp as it is.
    just_changed: bool,
}

impl GlobCheck {
    pub(super) fn new(
        walker: Arc<Walker>,
        first_walk: &[(PathBuf, FoundPath)],
        max_paths: usize,
    ) -> Self {
        let note = |(path, found): &(PathBuf, FoundPath)| {
            (
                path.as_path().into(),
                CheckedPath { stamp: stamp(found), walk: 0, just_changed: false },
            )
        };
        Self {
            walker,
            seen: first_walk.iter().map(note).collect(),
            max_paths,
            walks: 0,
            rounds_to_skip: 0,
        }
    }

    pub(super) fn run(&mut self, changed: &ChangedPaths) {
        if self.rounds_to_skip > 0 {
            self.rounds_to_skip -= 1;
            return;
        }
        self.walks += 1;
        let walk = self.walks;
        let _ = self.walker.walk_all::<()>(&mut |path, found| {
            let stamp = stamp(&found);
            if let Some(seen) = self.seen.get_mut(path) {
                let differs = seen.stamp != stamp;
                if differs || seen.just_changed {
                    changed.add(path, Hint::Changed);
                }
                *seen = CheckedPath { stamp, walk, just_changed: differs };
            } else if self.seen.len() < self.max_paths {
                changed.add(path, Hint::Changed);
                self.seen.insert(path.into(), CheckedPath { stamp, walk, just_changed: true });
            }
            ControlFlow::Continue(())
        });
        for (gone, _) in self.seen.extract_if(|_, seen| seen.walk != walk) {
            changed.add(&gone, Hint::Changed);
        }
        self.seen.shrink_to(self.seen.len() * 4);
        self.rounds_to_skip = (self.seen.len() / PATHS_PER_ROUND).saturating_sub(1);
    }
}

fn stamp(found: &FoundPath) -> u64 {
    let mut hasher = DefaultHasher::new();
    match found {
        FoundPath::Match(file) | FoundPath::Generation(file) => {
            (file.id(), file.len, file.modified).hash(&mut hasher)
        }
        FoundPath::Folder(folder) => folder.id().hash(&mut hasher),
        FoundPath::Refused(cause) => cause.hash(&mut hasher),
    }
    hasher.finish()
}
