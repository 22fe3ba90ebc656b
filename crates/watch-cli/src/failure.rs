//! How a command ends when it does not succeed.

use watch_daemon::{Error, ErrorCode};
use watch_jobs::{Audience, spell};

pub(crate) const FAILED: u8 = 1;
pub(crate) const REFUSED: u8 = 2;
pub(crate) const TIMED_OUT: u8 = 124;
/// As if SIGPIPE had ended it.
pub(crate) const READER_GONE: u8 = 141;

/// An exit status, and what stderr is told, if anything.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) status: u8,
    pub(crate) message: String,
}

impl Failure {
    pub(crate) fn new(status: u8, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }

    pub(crate) fn refused(message: impl ToString) -> Self {
        Self::new(REFUSED, message)
    }

    /// Names options as flags. Not for a failure that is about a profile's keys.
    pub(crate) fn with_flags(self) -> Self {
        Self::new(self.status, spell(Audience::Shell, &self.message))
    }

    /// Stdout has said all that there is to say.
    pub(crate) fn quiet(status: u8) -> Self {
        Self::new(status, "")
    }
}

impl From<watch_jobs::Refusal> for Failure {
    fn from(refusal: watch_jobs::Refusal) -> Self {
        Self::refused(refusal).with_flags()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error.code {
            ErrorCode::Timeout => TIMED_OUT,
            ErrorCode::Refused => REFUSED,
            _ => FAILED,
        };
        Self::new(status, error)
    }
}
