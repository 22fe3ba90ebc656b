//! What to run, and how.

use std::path::PathBuf;
use std::time::Duration;

use crate::Exit;

/// A command for [`Source::command`](crate::Source::command).
#[derive(Clone, Debug)]
pub struct CommandOptions {
    /// The program and its arguments. No shell is involved.
    pub argv: Vec<String>,
    /// Where it runs; by default, in the current folder.
    pub workdir: Option<PathBuf>,
    /// Its whole environment, in whose `PATH` the program is looked up; by default, ours. Unless
    /// that sets `PYTHONUNBUFFERED`, it is set to 1.
    pub env: Option<Vec<(String, String)>>,
    /// Its mask for the modes of new files; by default, ours.
    pub umask: Option<u32>,
    /// Send its stdout to `/dev/null`. Otherwise stdout and stderr are two streams.
    pub stderr_only: bool,
    /// Run it under a terminal, so that it does not buffer its output. Its stdin stays open.
    pub pty: bool,
    /// Give it a stdin that stays open and silent, in place of `/dev/null`.
    pub hold_stdin: bool,
    /// Whether it runs again once it has ended.
    pub rerun: Rerun,
    /// Go on listening until the processes that its last run leaves behind have ended, instead of
    /// ending them.
    pub keeps_leftovers: bool,
    /// Whether its processes are [marked](crate::mark_as_models) as a model's.
    pub is_models: bool,
}

impl CommandOptions {
    /// Runs `argv` once, hearing both its outputs.
    pub fn new(argv: Vec<String>) -> Self {
        Self {
            argv,
            workdir: None,
            env: None,
            umask: None,
            stderr_only: false,
            pty: false,
            hold_stdin: false,
            rerun: Rerun::default(),
            keeps_leftovers: false,
            is_models: false,
        }
    }
}

/// When a command runs again. There are never two runs at once.
///
/// The backoff starts at 1 s and doubles up to 60 s. A run that lasted a minute resets it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rerun {
    /// It runs once.
    #[default]
    Never,
    /// This long after the last run started, or when that ends if it takes longer.
    Every(Duration),
    /// After a backoff, unless it exited with code 0.
    OnFailure,
    /// After a backoff, however it ended.
    Always,
}

impl Rerun {
    /// Whether another run follows one that ended so.
    pub(super) fn follows(self, exit: &Exit) -> bool {
        match self {
            Self::Never => false,
            Self::OnFailure => *exit != Exit::Code(0),
            Self::Every(_) | Self::Always => true,
        }
    }
}
