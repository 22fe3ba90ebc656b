//! A planned change to one file.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::saving;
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
    /// `edit` gets and gives the text without a byte order mark, and with plain line ends if all of
    /// them are CRLF. `None` is no file.
    pub(super) fn edit(
        path: PathBuf,
        edit: impl FnOnce(Option<String>) -> Result<Option<String>, String>,
    ) -> Result<Self, Failure> {
        let before = read(&path)?;
        let saved = before.as_deref().unwrap_or_default();
        let mark = if saved.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        let is_crlf = saved.contains('\n') && !saved.replace("\r\n", "").contains('\n');
        let line_end = if is_crlf { "\r\n" } else { "\n" };
        let plain = before.as_ref().map(|saved| saved[mark.len()..].replace(line_end, "\n"));
        let edited = edit(plain).map_err(|cause| unusable(&path, cause))?;
        let after = edited.map(|edited| format!("{mark}{}", edited.replace('\n', line_end)));
        Ok(Self { path, before, after, is_bundled: false })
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

    fn apply(&self) -> Result<(), Failure> {
        let failure = |cause: &dyn std::fmt::Display| {
            Failure::new(FAILED, format!("cannot change {}: {cause}", self.path.display()))
        };
        if read(&self.path)? != self.before {
            return Err(failure(&"another program has just written to it; try again"));
        }
        let outcome = match &self.after {
            Some(text) => saving::write(&self.path, text),
            None => fs::remove_file(saving::target_of(&self.path)),
        };
        outcome.map_err(|error| failure(&error))?;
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

/// Returns what to tell the user.
pub(crate) fn carry_out(changes: &[FileChange], only_show: bool) -> Result<Vec<String>, Failure> {
    if only_show {
        return Ok(changes.iter().map(FileChange::preview).collect());
    }
    for change in changes {
        saving::check_writable(&change.path).map_err(|cause| {
            let path = change.path.display();
            let fix = "mend that, or make the change yourself: --print shows it";
            Failure::refused(format!("cannot change {path}: {cause}; {fix}. Nothing was changed"))
        })?;
    }
    let mut report = Vec::new();
    for change in changes {
        change.apply().map_err(|failure| halfway(failure, &report))?;
        report.push(change.summary());
    }
    Ok(report)
}

/// Adds to a failure what had been `done` before it.
pub(super) fn halfway(failure: Failure, done: &[String]) -> Failure {
    if done.is_empty() {
        return failure;
    }
    let message = format!(
        "{}\nBefore that, it\n  {}\nRun the same command again to finish.",
        failure.message.trim_end(),
        done.join("\n  ")
    );
    Failure::new(FAILED, message)
}

pub(super) fn unusable(path: &Path, cause: impl std::fmt::Display) -> Failure {
    let cause = cause.to_string();
    Failure::refused(format!(
        "cannot use {}: {}; mend that file, and try again",
        path.display(),
        cause.trim_end()
    ))
}
