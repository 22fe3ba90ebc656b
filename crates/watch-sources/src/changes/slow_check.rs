//! Finding changes without file events, for one `stat` a source.

use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Target;

pub(super) struct SlowCheck {
    path: PathBuf,
    stamp: Option<u64>,
    changed_last_time: bool,
}

impl SlowCheck {
    pub(super) fn new(path: PathBuf) -> Self {
        Self { path, stamp: None, changed_last_time: false }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the last check found anything different from the one before.
    pub(super) fn changed_last_time(&self) -> bool {
        self.changed_last_time
    }

    /// Takes the present state as seen. The source must look afterwards.
    pub(super) fn reset(&mut self, targets: &[Target]) {
        self.stamp = Some(self.stamp(targets));
    }

    /// Whether the source should look. A change counts twice, because a second one within the same
    /// tick of the file system's clock can leave the stamp as it is.
    pub(super) fn finds_change(&mut self, targets: &[Target]) -> bool {
        let stamp = Some(self.stamp(targets));
        let changed = std::mem::replace(&mut self.stamp, stamp) != stamp;
        std::mem::replace(&mut self.changed_last_time, changed) || changed
    }

    fn stamp(&self, targets: &[Target]) -> u64 {
        // A missing file may have come and been rotated away, which its folder shows.
        let nearest = self.path.ancestors().find_map(|path| fs::metadata(path).ok());
        let renamed = targets.iter().filter(|target| target.renamed);
        let renamed = renamed.filter_map(|target| target.file.as_ref()?.metadata().ok());
        let mut hasher = DefaultHasher::new();
        nearest.into_iter().chain(renamed).for_each(|metadata| hash(&metadata, &mut hasher));
        hasher.finish()
    }
}

fn hash(metadata: &Metadata, hasher: &mut impl Hasher) {
    [metadata.dev(), metadata.ino(), metadata.len()].hash(hasher);
    [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()].hash(hasher);
}
