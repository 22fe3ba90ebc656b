//! Writes a user's file without changing what it is: its links, its mode and its owner.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// The file that `path` leads to, whether or not that is there yet. It may lie in a repository of
/// dotfiles.
pub(super) fn target_of(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = path.read_link() else { break };
        path = path.parent().unwrap_or(Path::new("")).join(target);
    }
    path
}

/// Says why the file cannot be changed, if that can be known beforehand.
pub(super) fn check_writable(path: &Path) -> Result<(), String> {
    let target = target_of(path);
    // A rename would replace it all the same, and root may write to anything.
    if target.metadata().is_ok_and(|file| file.permissions().readonly()) {
        return Err("it is read-only".into());
    }
    let mut folders = target.ancestors().skip(1);
    if target != path && !target.parent().is_some_and(Path::is_dir) {
        return Err(format!("it is a link to {}, whose folder is not there", target.display()));
    }
    let folder = folders.find(|folder| folder.symlink_metadata().is_ok()).unwrap_or(Path::new("."));
    if !folder.is_dir() {
        return Err(format!("{} is not a folder", folder.display()));
    }
    for needed in [folder, &target].into_iter().filter(|needed| needed.exists()) {
        let refusal = |error| format!("{} cannot be written: {error}", needed.display());
        access(needed, AccessFlags::W_OK).map_err(refusal)?;
    }
    Ok(())
}

pub(super) fn write(path: &Path, text: &str) -> io::Result<()> {
    let target = target_of(path);
    let old = target.metadata().ok();
    // A new file would part it from its other names.
    if old.as_ref().is_some_and(|old| old.nlink() > 1) {
        return fs::write(target, text);
    }
    let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Some(old) = old {
        // Only root may give a file away, and only root needs to.
        let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}
