//! The one description of a watch. Flags, profiles and tool calls all become a [`WatchSpec`].

mod limits;
mod plan;
mod values;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use limits::Limits;
pub(crate) use plan::{Plan, SourcePlan, info};
pub use values::{CommandLine, Overflow, Patterns, Restart, Span, Stream};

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

/// What to listen to and what to hear. Start from the default and set one source.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct WatchSpec {
    /// Follow this file from its current end. It need not exist yet.
    pub file: Option<PathBuf>,
    /// Run this command: a string for `sh -c`, or a list that runs without a shell.
    pub command: Option<CommandLine>,
    /// Read this process's own stdin.
    #[serde(skip)]
    pub stdin: bool,
    /// Settle when this process ends; alone, or with `file`.
    pub pid: Option<u32>,
    /// The name in notices. Default: the command's first word, or the path.
    pub label: Option<String>,

    /// Hear lines that match any of these, in JavaScript's syntax. Default: every line.
    pub pattern: Patterns,
    /// Drop lines that match any of these.
    pub exclude: Patterns,
    /// Hear these lines whatever the filter, show them first, and let them use reserved credits.
    pub urgent: Patterns,
    /// Hear this line whatever the filter, then settle.
    pub until: Patterns,
    /// Ignore case in every pattern.
    pub ignore_case: bool,
    /// Lines of context before a heard line.
    pub before_context: usize,
    /// Lines of context after a heard line.
    pub after_context: usize,
    /// Do not attach a stack trace to its heard line.
    pub no_traces: bool,
    /// Mask what these match, besides the built-in secret shapes.
    pub redact: Patterns,
    /// Mask nothing.
    pub no_redact: bool,
    /// The source's encoding, such as `utf-16le` or `shift_jis`. Default: UTF-8.
    pub encoding: Option<String>,

    /// Settle after this many notices, ending the command. 0, the default: never.
    pub max_events: Option<u64>,
    /// Fail after this long.
    pub timeout: Option<Span>,
    /// Send a notice when the source has said nothing for this long, and keep listening.
    pub silence: Option<Span>,
    /// Overrides the limit of the same name.
    pub window: Option<Span>,
    /// Overrides the limit of the same name.
    pub linger: Option<Span>,
    /// Overrides the limit of the same name.
    pub max_notice_bytes: Option<usize>,
    /// Overrides the limit of the same name.
    pub backlog_bytes: Option<usize>,
    /// What happens to lines that do not fit in a notice.
    pub overflow: Overflow,

    /// Hear what the file already holds, or the first run of `every`.
    pub from_start: bool,
    /// The command's folder.
    pub workdir: Option<PathBuf>,
    /// Which of the command's outputs to hear.
    pub stream: Stream,
    /// Run the command under a terminal, so that it does not buffer its output.
    pub pty: bool,
    /// Keep the command's stdin open, for tools that exit when it closes.
    pub hold_stdin: bool,
    /// Run the command again at this interval, and hear only lines that it has never printed.
    pub every: Option<Span>,
    /// With `every`: hear lines that the last run did not print.
    pub changes: bool,
    /// When a command that ends is started again. Default: `on-failure` in a profile, else `never`.
    pub restart: Option<Restart>,
}
