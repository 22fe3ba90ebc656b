//! A planned change to one file.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::failure::{FAILED, Failure};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(crate) struct FileChange {
    pub(crate) path: PathBuf,
    /// `None` is no file.
    before: Option<String>,
    after: Option<String>,
    /// One of a plugin's own files, whose text would tell the user nothing.
    is_bundled: bool,
}

impl FileChange {
    /// `edit` gets and gives text with plain line ends. A file that is not there is empty.
    pub(super) fn edit(
        path: PathBuf,
        edit: impl FnOnce(&str) -> Result<String, String>,
    ) -> Result<Self, Failure> {
        let before = read(&path)?;
        let saved = before.as_deref().unwrap_or_default();
        let plain = plain(saved);
        let mut edited = edit(&plain).map_err(|cause| unusable(&path, cause))?;
        if edited == plain {
            return Ok(Self { path, after: before.clone(), before, is_bundled: false });
        }
        if saved.contains("\r\n") {
            edited = edited.replace('\n', "\r\n");
        }
        if saved.starts_with(BYTE_ORDER_MARK) {
            edited.insert_str(0, BYTE_ORDER_MARK);
        }
        Ok(Self { path, before, after: Some(edited), is_bundled: false })
    }

    /// For a file that is wholly ours. `None` removes it.
    pub(super) fn replace(path: PathBuf, after: Option<String>) -> Result<Self, Failure> {
        Ok(Self { before: read(&path)?, path, after, is_bundled: false })
    }

    pub(super) fn bundled(path: PathBuf, after: Option<String>) -> Result<Self, Failure> {
        Ok(Self { is_bundled: true, ..Self::replace(path, after)? })
    }

    pub(super) fn is_needed(&self) -> bool {
        self.before != self.after
    }

    pub(super) fn summary(&self) -> String {
        let verb = match (&self.before, &self.after) {
            (None, _) => "wrote",
            (_, None) => "removed",
            _ => "edited",
        };
        format!("{verb} {}", self.path.display())
    }

    /// Only the lines that differ: the others may hold keys.
    pub(super) fn preview(&self) -> String {
        let path = self.path.display();
        let Some(after) = &self.after else { return format!("would remove {path}") };
        let verb = if self.before.is_some() { "edit" } else { "write" };
        let mut preview = format!("would {verb} {path}");
        if self.is_bundled {
            return preview;
        }
        let before = self.before.as_deref().unwrap_or_default();
        for line in diff::lines(before.trim_end(), after.trim_end()) {
            match line {
                diff::Result::Left(old) => preview.push_str(&format!("\n- {old}")),
                diff::Result::Right(new) => preview.push_str(&format!("\n+ {new}")),
                diff::Result::Both(..) => {}
            }
        }
        preview
    }

    pub(super) fn apply(&self) -> Result<(), Failure> {
        let outcome = match &self.after {
            Some(text) => write_atomically(&self.path, text),
            None => fs::remove_file(&self.path),
        };
        outcome.map_err(|error| {
            Failure::new(FAILED, format!("cannot change {}: {error}", self.path.display()))
        })?;
        if self.is_bundled && self.after.is_none() {
            super::bundled::remove_empty_folders(&self.path);
        }
        Ok(())
    }
}

/// The text with plain line ends, which is empty if there is no such file.
pub(super) fn read_plain(path: &Path) -> Result<String, Failure> {
    Ok(plain(&read(path)?.unwrap_or_default()))
}

fn read(path: &Path) -> Result<Option<String>, Failure> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(unusable(path, error)),
    }
}

fn plain(saved: &str) -> String {
    saved.trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n")
}

/// Keeps the file's mode and owner, and a symlink to it, as into a repository of dotfiles.
fn write_atomically(path: &Path, text: &str) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Ok(old) = fs::metadata(&path) {
        // Only root may give a file away, and only root needs to.
        let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// Returns what to tell the user.
pub(crate) fn carry_out(changes: &[FileChange], only_show: bool) -> Result<Vec<String>, Failure> {
    if only_show {
        return Ok(changes.iter().map(FileChange::preview).collect());
    }
    let mut report = Vec::new();
    for change in changes {
        change.apply()?;
        report.push(change.summary());
    }
    Ok(report)
}

pub(super) fn unusable(path: &Path, cause: impl std::fmt::Display) -> Failure {
    let cause = cause.to_string();
    Failure::refused(format!(
        "cannot use {}: {}; mend that file, and try again",
        path.display(),
        cause.trim_end()
    ))
}
