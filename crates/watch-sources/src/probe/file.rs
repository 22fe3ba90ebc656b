//! Whether a path exists.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use super::Sight;
use crate::OpenError;
use crate::file::Opener;

#[derive(Clone)]
pub(super) struct AwaitedFile {
    pub(super) path: PathBuf,
    opener: Opener,
}

/// Changes when the file is written, touched or replaced.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct FileVersion {
    inode: u64,
    changed: (i64, i64),
}

impl AwaitedFile {
    pub(super) fn new(
        path: PathBuf,
        confine: Option<&crate::Confinement>,
    ) -> Result<Self, OpenError> {
        let path = std::path::absolute(&path).unwrap_or(path);
        let opener = Opener::new(confine);
        if !opener.may_follow(&path) {
            return Err(OpenError::Outside(path));
        }
        Ok(Self { path, opener })
    }

    pub(super) fn version(&self) -> Option<FileVersion> {
        let file = self.path.metadata().ok().filter(|_| self.opener.may_follow(&self.path))?;
        Some(FileVersion { inode: file.ino(), changed: (file.ctime(), file.ctime_nsec()) })
    }

    /// On another thread, since a mount may hang.
    pub(super) async fn look(&self) -> Sight {
        let file = self.clone();
        let looked = tokio::task::spawn_blocking(move || file.look_now()).await;
        looked.unwrap_or_else(|error| self.unclear(&error.into()))
    }

    fn look_now(&self) -> Sight {
        // A link that was made after arming must not tell what exists outside.
        if !self.opener.may_follow(&self.path) {
            return Sight::Down(OpenError::Outside(self.path.clone()).to_string());
        }
        match self.path.metadata() {
            Ok(_) => Sight::Up,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Sight::Down(format!("{} does not exist", self.path.display()))
            }
            Err(error) => self.unclear(&error),
        }
    }

    fn unclear(&self, error: &io::Error) -> Sight {
        Sight::Unclear(format!("cannot look for {}: {error}", self.path.display()))
    }
}
