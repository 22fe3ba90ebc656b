//! Why a source was refused.

use std::io;
use std::path::PathBuf;

/// Why a source could not be opened. The message names the cause and, where there is one, the fix.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// A path, glob, address, secret file, broker, login, subject, stream or consumer will not do.
    /// The text holds no secret.
    #[error("{0}")]
    Unusable(String),
    /// The path cannot be opened for reading.
    #[error("cannot read {}: {cause}; check the path and its permissions", path.display())]
    Unreadable {
        /// The path as it was given.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The path leads out of [`FileOptions::confine`](crate::FileOptions::confine).
    #[error(
        "{} leads outside the allowed folders, or to a profile, its state or its secrets; name another file, or have the operator allow its folder",
        .0.display()
    )]
    Outside(PathBuf),
    /// There is no program to run.
    #[error("the command is empty; name a program to run")]
    EmptyCommand,
    /// [`Rerun::Every`](crate::Rerun::Every) was given no time between runs.
    #[error("the interval between runs is zero; give a longer one, such as 1s")]
    ZeroInterval,
    /// The folder to run the command in is missing or is no folder.
    #[error("the workdir {} is not an existing folder; create it or name another", .0.display())]
    Workdir(PathBuf),
    /// The program does not exist.
    #[error("program not found: {0}; check its spelling and PATH")]
    ProgramNotFound(String),
    /// The program did not start.
    #[error("cannot start {program}: {cause}; check its spelling, PATH and permissions")]
    Spawn {
        /// The first word of the command.
        program: String,
        /// What the system said.
        cause: io::Error,
    },
    /// No process has this id.
    #[error("no process has id {0}; it may have ended already")]
    NoSuchProcess(u32),
    /// The system refused a descriptor or a thread.
    #[error("cannot start listening: {0}")]
    System(io::Error),
}
