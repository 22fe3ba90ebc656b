//! Where a source may read.

use std::path::{Path, PathBuf};

use super::route::Route;

/// The places that files must really lie in, whatever symlinks and `..` lead to them.
#[derive(Clone, Debug, Default)]
pub struct Confinement {
    /// A file must be within one of these folders.
    pub allowed: Vec<PathBuf>,
    /// It must not be one of these, or within one.
    pub denied: Vec<PathBuf>,
}

impl Confinement {
    /// All within these folders.
    pub fn to(allowed: Vec<PathBuf>) -> Self {
        Self { allowed, denied: Vec::new() }
    }

    pub(super) fn resolved(&self) -> Self {
        let resolve = |paths: &[PathBuf]| {
            let absolute = paths.iter().filter_map(|path| std::path::absolute(path).ok());
            absolute.map(|path| Route::of(&path).real).collect()
        };
        Self { allowed: resolve(&self.allowed), denied: resolve(&self.denied) }
    }

    /// It must be [resolved](Self::resolved).
    pub(super) fn allows(&self, real: &Path) -> bool {
        let is_in = |places: &[PathBuf]| places.iter().any(|place| real.starts_with(place));
        is_in(&self.allowed) && !is_in(&self.denied)
    }
}
