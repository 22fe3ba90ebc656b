//! Why a profile cannot be read or hosted.

/// Why a profile cannot be read or hosted. The message names the cause and the fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    may_pass: bool,
}

impl Error {
    /// Whether another try may work with nothing edited, as once a full disk has room.
    pub fn may_pass(&self) -> bool {
        self.may_pass
    }

    pub(crate) fn refused(message: String) -> Self {
        Self { message, may_pass: false }
    }

    pub(crate) fn passing(message: String) -> Self {
        Self { message, may_pass: true }
    }

    pub(crate) fn at(path: &std::path::Path, line: usize, cause: impl std::fmt::Display) -> Self {
        Self::refused(format!("{}:{line}: {cause}", path.display()))
    }
}
