//! How a watch ends, and the words for it.

use std::fmt;

use serde::{Deserialize, Serialize};
use watch_core::one_line;
use watch_inbox::Announcer;
use watch_sources::{Ending, Exit};

use crate::JobInfo;

pub(crate) const UNTIL_MATCHED: &str = "until matched";

/// A job's state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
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
#[non_exhaustive]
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
        let detail = one_line(detail, 400);
        Self {
            status,
            detail,
            exit_code: None,
            signal: None,
            timed_out: false,
            last_lines: Vec::new(),
            remarks: Vec::new(),
        }
    }

    pub(crate) fn disarmed() -> Self {
        Self::new(Status::Killed, "watch disarmed")
    }

    pub(super) fn of_ending(ending: &Ending, process_exit: Option<&Exit>) -> Self {
        match ending {
            Ending::Exited(exit) => Self::of_exit(exit),
            Ending::ProcessEnded(pid) => Self::of_process(*pid, process_exit),
            Ending::Failed(cause) => Self::new(Status::Failed, &format!("stream died ({cause})")),
            Ending::EndOfInput => Self::new(Status::Completed, "stream ended"),
        }
    }

    fn of_process(pid: u32, exit: Option<&Exit>) -> Self {
        let how = match exit {
            Some(Exit::Code(0)) => String::new(),
            Some(Exit::Code(code)) => format!(" (exit code: {code})"),
            Some(Exit::Signal(name)) => format!(" (signal: {name})"),
            _ => " (status unknown)".to_owned(),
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
        }
    }

    /// The remarks, `background job … finished [status: …]`, then the last lines.
    pub fn text(&self, job: &JobInfo) -> String {
        self.in_words(job, Announcer::Inbox).text(&job.id.as_str().into())
    }

    /// What an inbox needs to tell of it.
    pub(crate) fn in_words(&self, job: &JobInfo, announcer: Announcer) -> watch_inbox::Ending {
        let mut ending = watch_inbox::Ending::default();
        ending.was_awaited = self.detail == UNTIL_MATCHED;
        ending.target = job.target.clone();
        ending.status = self.status.to_string();
        ending.detail = self.detail.clone();
        ending.last_lines = self.last_lines.clone();
        ending.remarks = self.remarks.clone();
        ending.announcer = announcer;
        ending
    }
}
