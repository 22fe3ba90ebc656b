//! Why a profile cannot be read or hosted, or a request has no answer.

use serde::{Deserialize, Serialize};
use watch_jobs::{Audience, Refusal, spell};

/// What went wrong. It is also the `error` of the control protocol.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// Its kind.
    pub code: ErrorCode,
    /// The cause and the fix.
    pub message: String,
}

/// The kind of an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ErrorCode {
    /// The profile or the request is wrong.
    Refused,
    /// The request's `timeout_ms` passed.
    Timeout,
    /// No wake can arrive.
    Nothing,
    /// A `cancel` ended the request.
    Cancelled,
    /// The two ends do not speak the same protocol.
    Version,
    /// The connection ended before the answer. No server sends this.
    Closed,
    /// Another try may work with nothing edited, as once a full disk has room.
    #[serde(other)]
    Failed,
}

impl Error {
    pub(crate) fn new(code: ErrorCode, message: impl ToString) -> Self {
        // It may quote a request or a profile.
        Self { code, message: watch_core::safe_text(&message.to_string()) }
    }

    /// The input is wrong, and `message` names the cause and the fix.
    pub fn refused(message: impl ToString) -> Self {
        Self::new(ErrorCode::Refused, message)
    }

    pub(crate) fn failed(message: impl ToString) -> Self {
        Self::new(ErrorCode::Failed, message)
    }

    /// A client's connection has ended.
    pub fn closed() -> Self {
        Self::new(ErrorCode::Closed, "the daemon closed the connection; it may have stopped")
    }

    pub(crate) fn at(path: &std::path::Path, line: usize, cause: impl std::fmt::Display) -> Self {
        Self::refused(format!("{}:{line}: {cause}", path.display()))
    }

    pub(crate) fn spelled_for(self, audience: Audience) -> Self {
        Self { message: spell(audience, &self.message), ..self }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::refused(refusal)
    }
}
