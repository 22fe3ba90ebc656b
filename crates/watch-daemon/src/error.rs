//! Why a profile cannot be read or hosted.

/// Why a profile cannot be read or hosted. The message names the cause and the fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

impl Error {
    pub(crate) fn at(path: &std::path::Path, line: usize, cause: impl std::fmt::Display) -> Self {
        Self(format!("{}:{line}: {cause}", path.display()))
    }
}
