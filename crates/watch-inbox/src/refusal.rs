//! The error for a request that cannot be met.

/// Why a request was refused. The message names the cause and the fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(String);

impl Refusal {
    /// A refusal with this message.
    pub fn new(message: impl ToString) -> Self {
        Self(message.to_string())
    }
}
