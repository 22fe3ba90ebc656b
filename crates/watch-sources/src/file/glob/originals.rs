//! The matching names that a file may be a generation or a copy of.

use std::path::{Path, PathBuf};

use super::patterns::GlobPatterns;
use crate::file::advice::date_in;
use crate::file::names::{Kinship, originals_of};

/// A matching file whose generation or copy another may be, by their names.
pub(super) struct Original {
    pub path: PathBuf,
    /// Whether the names alone make that likely. `app-error.log` may well start as `app.log` does.
    pub is_likely: bool,
    pub kinship: Kinship,
}

impl GlobPatterns {
    /// The matching names of which `path` could be a generation or a copy.
    pub(super) fn originals(&self, path: &Path) -> Vec<Original> {
        let Some(name) = path.file_name().and_then(|name| name.to_str()) else { return Vec::new() };
        let describe = |(original, kinship): (String, Kinship)| {
            let stem = original.rsplit_once('.').map_or(&*original, |(stem, _)| stem);
            let is_likely = match kinship {
                Kinship::Infixed => {
                    name[stem.len()..].starts_with('.') || date_in(&name[stem.len()..]).is_some()
                }
                Kinship::Loose => {
                    name.starts_with(&format!("{original}.")) && original.contains('.')
                }
                Kinship::Suffixed | Kinship::Archive => true,
            };
            Original { path: path.with_file_name(original), is_likely, kinship }
        };
        let originals = originals_of(name).into_iter().map(describe);
        originals.filter(|original| self.covers(&original.path)).collect()
    }
}
