//! Where a path really leads, even if nothing is there yet.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows. It also ends a loop of links.
const MAX_LINKS: usize = 40;

#[derive(Default)]
pub(super) struct Route {
    /// The destination, without symlinks or `..`.
    pub real: PathBuf,
    /// The symlinks on the way.
    pub links: Vec<PathBuf>,
    /// The first name on the way that does not exist.
    pub missing: Option<PathBuf>,
}

impl Route {
    /// `path` must be absolute.
    pub(super) fn of(path: &Path) -> Self {
        Self::stopping_at(path, &[])
    }

    /// Says so if a folder on the way to this absolute path does not exist.
    pub(super) fn missing_folder(path: &Path) -> Option<String> {
        let route = Self::of(path);
        let folder = route.missing.filter(|missing| *missing != route.real && !missing.exists())?;
        Some(format!("the folder {} does not exist", folder.display()))
    }

    /// Ends at the first of `stops` that is on the way, without touching it.
    pub(super) fn stopping_at(path: &Path, stops: &[PathBuf]) -> Self {
        let mut route = Self::default();
        route.walk(path, stops);
        route
    }

    fn walk(&mut self, path: &Path, stops: &[PathBuf]) {
        for component in path.components() {
            if stops.contains(&self.real) {
                return;
            }
            match component {
                Component::CurDir => {}
                Component::RootDir => self.real.push(component),
                Component::ParentDir => _ = self.real.pop(),
                _ => {
                    self.real.push(component);
                    if !stops.contains(&self.real) {
                        self.follow_link(stops);
                    }
                }
            }
        }
    }

    fn follow_link(&mut self, stops: &[PathBuf]) {
        match fs::read_link(&self.real) {
            Ok(target) if self.links.len() < MAX_LINKS => {
                self.links.push(self.real.clone());
                self.real.pop();
                self.walk(&target, stops);
            }
            // Exists, and is no link.
            Err(cause) if cause.kind() == std::io::ErrorKind::InvalidInput => {}
            _ => _ = self.missing.get_or_insert_with(|| self.real.clone()),
        }
    }
}
