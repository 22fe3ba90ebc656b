//! The files that a profile lets its model watch.

use std::path::{Path, PathBuf};

/// What an agent may watch without `allow_files`: its workdir, unless that holds the home folder,
/// with its keys and logins. A service starts there unless it is told otherwise.
pub(super) fn implicit_allow_files(workdir: &Path) -> Vec<PathBuf> {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let home = std::env::home_dir().unwrap_or_else(|| "/".into());
    if real(&home).starts_with(real(workdir)) { Vec::new() } else { vec![workdir.to_owned()] }
}
