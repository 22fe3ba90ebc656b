//! How a source ends, and the settlement that says so.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::one_line;

const UNTIL_MATCHED: &str = "until matched";

/// How one run of a command, or an awaited process, ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It exited with this code.
    Code(i32),
    /// A signal ended it, such as `SIGKILL`.
    Signal(String),
    /// A later run could not start, for this cause.
    NotStarted(String),
    /// A run was ended because it had taken this long.
    Hung(std::time::Duration),
}

/// Why a source has no more to say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SourceEnd {
    /// The command ended and will not run again.
    Exited(Exit),
    /// Stdin reached its end.
    EndOfInput,
    /// The awaited process ended. The system does not always tell how.
    ProcessEnded(u32, Option<Exit>),
    /// The timer's time has come.
    TimeIsUp,
    /// The source broke, for this cause.
    Failed(String),
}

/// A job's state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It has not settled.
    Running,
    /// It ended as it was meant to.
    Completed,
    /// Its source died, or what it waited for did not come.
    Failed,
    /// It was disarmed, or a signal ended its command.
    Killed,
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// How a watch ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settlement {
    /// Never `Running`.
    pub status: Status,
    /// Such as `stream died (exit code: 3)`.
    pub detail: String,
    /// The exit code of the command or the awaited process, if it exited by itself.
    pub exit_code: Option<i32>,
    /// The signal that ended it, such as `SIGKILL`.
    pub signal: Option<String>,
    /// Whether its timeout passed.
    #[serde(default)]
    pub timed_out: bool,
    /// The source's last few lines, heard or not, where they may tell why it ended.
    pub last_lines: Vec<String>,
    /// What else its owner should know, such as that the command was stopped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
}

impl Settlement {
    /// A settlement with only a status and its detail.
    pub fn new(status: Status, detail: &str) -> Self {
        Self {
            status,
            detail: one_line(detail, 400),
            exit_code: None,
            signal: None,
            timed_out: false,
            last_lines: Vec::new(),
            remarks: Vec::new(),
        }
    }

    /// The settlement of a watch that somebody has ended.
    pub fn disarmed() -> Self {
        Self::new(Status::Killed, "watch disarmed")
    }

    /// Whether the line that the watch waited for has come.
    pub fn is_until_matched(&self) -> bool {
        self.detail == UNTIL_MATCHED
    }

    /// Whether something went wrong, as opposed to a watch that completed or was disarmed.
    pub fn is_failure(&self) -> bool {
        self.status == Status::Failed || self.signal.is_some()
    }

    /// Whether to send it only once the command is gone, with the [`Resistance`](crate::Resistance)
    /// that was met. A line that was waited for is not held up by that.
    pub fn waits_for_the_command(&self) -> bool {
        self.timed_out || self.status == Status::Killed
    }

    pub(super) fn until_matched() -> Self {
        Self::new(Status::Completed, UNTIL_MATCHED)
    }

    pub(super) fn of_source(end: &SourceEnd) -> Self {
        match end {
            SourceEnd::Exited(exit) => Self::of_exit(exit),
            SourceEnd::EndOfInput => Self::new(Status::Completed, "stream ended"),
            SourceEnd::TimeIsUp => Self::new(Status::Completed, "time is up"),
            SourceEnd::ProcessEnded(pid, exit) => Self::of_process(*pid, exit.as_ref()),
            SourceEnd::Failed(cause) => {
                Self::new(Status::Failed, &format!("stream died ({cause})"))
            }
        }
    }

    fn of_process(pid: u32, exit: Option<&Exit>) -> Self {
        let how = match exit {
            Some(Exit::Code(0)) => String::new(),
            Some(Exit::Code(code)) => format!(" (exit code: {code})"),
            Some(Exit::Signal(name)) => format!(" (signal: {name})"),
            Some(Exit::NotStarted(_) | Exit::Hung(_)) | None => " (status unknown)".to_owned(),
        };
        let outcome = exit.map_or_else(|| Self::new(Status::Completed, ""), Self::of_exit);
        Self { detail: format!("process {pid} ended{how}"), ..outcome }
    }

    pub(super) fn of_exit(exit: &Exit) -> Self {
        let exited = |status, verb, code| Self {
            exit_code: Some(code),
            ..Self::new(status, &format!("stream {verb} (exit code: {code})"))
        };
        match exit {
            Exit::Code(0) => exited(Status::Completed, "ended", 0),
            Exit::Code(code) => exited(Status::Failed, "died", *code),
            Exit::Signal(name) => Self {
                signal: Some(name.clone()),
                ..Self::new(Status::Killed, &format!("signal: {name}"))
            },
            Exit::NotStarted(cause) => {
                Self::new(Status::Failed, &format!("could not start ({cause})"))
            }
            Exit::Hung(limit) => {
                let limit = crate::format_duration(*limit);
                Self::new(Status::Failed, &format!("it hung for {limit} and was ended"))
            }
        }
    }
}
