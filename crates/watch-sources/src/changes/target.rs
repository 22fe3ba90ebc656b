//! The things that can be watched.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

/// Something whose events concern a source.
#[derive(Clone)]
pub(crate) struct Target {
    /// What the system is asked to watch.
    pub(super) watched: PathBuf,
    /// For a folder, the one entry that matters.
    pub(super) entry: Option<PathBuf>,
    /// Held, so that the descriptor's number means this file for as long as it is watched.
    pub(super) file: Option<Arc<File>>,
    /// The source's path no longer leads to the file, so the slow check must ask it directly.
    pub(super) renamed: bool,
}

impl Target {
    /// An open file under any name. Unlike a watch on its folder, it is deaf to busy neighbours.
    pub(crate) fn file(file: &Arc<File>, path: &Path, renamed: bool) -> Self {
        let watched = descriptor_path(file).unwrap_or_else(|| path.to_owned());
        Self { watched, entry: None, file: Some(file.clone()), renamed }
    }

    /// A symlink itself, not what it points to.
    pub(crate) fn link(path: PathBuf) -> Self {
        Self { watched: path, entry: None, file: None, renamed: false }
    }

    /// A name in its folder, whether or not anything has that name.
    pub(crate) fn entry(path: &Path) -> Option<Self> {
        Some(Self { entry: Some(path.to_owned()), ..Self::link(path.parent()?.to_owned()) })
    }

    /// Whether it is the file at the source's path, and can only be changed through this kernel.
    pub(super) fn reports_every_change(&self) -> bool {
        !self.renamed && self.file.as_deref().is_some_and(is_on_local_disk)
    }

    /// The paths under which its events are reported.
    pub(super) fn event_paths(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.watched).chain(&self.entry)
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.event_paths().eq(other.event_paths())
            && self.file.as_ref().map(Arc::as_ptr) == other.file.as_ref().map(Arc::as_ptr)
            && self.renamed == other.renamed
    }
}

/// An overlay is not among them, since its layers can be written to past it.
#[cfg(target_os = "linux")]
fn is_on_local_disk(file: &File) -> bool {
    use nix::sys::statfs::{self, FsType};

    // Not every C library has a name for it.
    const XFS: FsType = FsType(0x5846_5342);
    const KINDS: [FsType; 5] = [
        statfs::EXT4_SUPER_MAGIC,
        XFS,
        statfs::BTRFS_SUPER_MAGIC,
        statfs::F2FS_SUPER_MAGIC,
        statfs::TMPFS_MAGIC,
    ];
    statfs::fstatfs(file).is_ok_and(|it| KINDS.contains(&it.filesystem_type()))
}

#[cfg(not(target_os = "linux"))]
fn is_on_local_disk(_: &File) -> bool {
    false
}

/// A symlink that always leads to this very file, where the system has such links.
pub(crate) fn descriptor_path(file: &File) -> Option<PathBuf> {
    const FOLDER: &str = "/proc/self/fd";
    static EXISTS: LazyLock<bool> =
        LazyLock::new(|| cfg!(target_os = "linux") && Path::new(FOLDER).is_dir());
    EXISTS.then(|| format!("{FOLDER}/{}", file.as_raw_fd()).into())
}
