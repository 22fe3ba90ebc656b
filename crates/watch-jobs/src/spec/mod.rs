//! The one description of a watch. Flags, profiles and tool calls all become a [`WatchSpec`].

#[macro_use]
mod declare;
mod carry_over;
mod files;
#[cfg(feature = "flags")]
mod flags;
mod hints;
mod http;
mod limits;
mod model;
mod nats;
mod news;
mod plan;
mod request;
mod values;
mod waits;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use files::Paths;
pub use hints::spell;
pub use limits::Limits;
pub use nats::NatsUrl;
pub use news::LineRate;
pub use plan::resolve_path;
pub(crate) use plan::{Plan, SourcePlan, info};
pub use request::Request;
pub use values::{CommandLine, HeardStream, Overflow, Patterns, Restart, Span};
pub use waits::TimerEnd;
pub use watch_inbox::Refusal;

impl WatchSpec {
    /// Whether it is a command that writes to a pipe, and so may hold its output back.
    pub fn may_buffer(&self) -> bool {
        self.command.is_some() && !self.pty
    }

    /// How long whoever arms it waits for it to be ready. `None` if it does not tell.
    pub fn ready_patience(&self) -> Option<Span> {
        let default = Span(std::time::Duration::from_secs(60));
        self.tells_when_ready().then(|| self.ready_timeout.unwrap_or(default))
    }
}

watch_options! {
    /// Follow this file, or each in a list, from its current end; it need not exist yet.
    #[flag(SOURCE, short = 'f', value_name = "PATH", value_parser = path(), help = FILE_HELP)]
    pub file: Paths,
    /// Follow every file that matches, now or later; ** crosses folders. Quote it in a shell.
    #[flag(SOURCE, value_name = "PATTERN")]
    #[tool(string, "Files, also later ones, e.g. logs/**/*.log")]
    pub glob: Patterns,
    /// Run this command: a string goes through `sh -c`, and a list runs without a shell.
    #[flag(SOURCE, short = 'c', value_name = "TEXT", help = "Run a command once through `sh -c`")]
    #[tool(string, "Runs in bash")]
    pub command: Option<CommandLine>,
    /// End when this process ends. Give it alone, or with `file`.
    #[flag(SOURCE, value_name = "PID")]
    pub pid: Option<u32>,
    /// Complete after this long, or at this RFC 3339 time. The wake repeats its `label`.
    #[flag(SOURCE, value_name = "WHEN")]
    #[tool(string, "Alone: wake after e.g. 10m, or at an RFC 3339 time; label is your note")]
    pub timer: Option<TimerEnd>,
    /// Hear the bodies of HTTP POSTs to this address, such as 127.0.0.1:9000.
    #[flag(SOURCE, value_name = "ADDR")]
    pub listen: Option<String>,
    /// With `listen`: the secret that requests carry as a bearer token, or sign with.
    #[flag(SOURCE, value_name = "FILE", value_parser = path())]
    pub secret_file: Option<PathBuf>,
    /// Hear a `subject` of the NATS JetStream server at this URL.
    #[flag(SOURCE, value_name = "URL")]
    pub nats: Option<NatsUrl>,
    /// With `nats`: the subject, such as logs.web or logs.>.
    #[flag(SOURCE, value_name = "S")]
    pub subject: Option<String>,
    /// With `nats`: a consumer that the broker keeps. Watches that name it share its messages.
    #[flag(SOURCE, value_name = "NAME")]
    pub durable: Option<String>,
    /// With `nats`: a file with credentials, an NKEY seed, a token or user:password.
    #[flag(SOURCE, value_name = "FILE", value_parser = path())]
    pub nats_creds: Option<PathBuf>,
    /// With `nats`: require TLS, and trust these PEM certificates instead of the system's.
    #[flag(SOURCE, value_name = "FILE", value_parser = path())]
    pub nats_ca: Option<PathBuf>,
    /// Hear what the file or subject already holds, or the first run of `every`.
    #[flag(SOURCE)]
    #[tool(boolean, "Also hear existing lines")]
    pub from_start: bool,
    /// The source's encoding, such as utf-16le or shift_jis. Default: UTF-8.
    #[flag(SOURCE, value_name = "NAME")]
    pub encoding: Option<String>,
    /// The command's folder.
    #[flag(SOURCE, value_name = "DIR", value_parser = path())]
    #[tool(string)]
    pub workdir: Option<PathBuf>,
    /// Which of the command's outputs to hear. Default: both.
    #[flag(SOURCE, value_name = "stdout|stderr|both")]
    pub stream: HeardStream,
    /// Run under a terminal, so that the command does not buffer its output.
    #[flag(SOURCE)]
    #[tool(boolean, "For commands that buffer output")]
    pub pty: bool,
    /// Keep the command's stdin open, for tools that exit when it closes.
    #[flag(SOURCE)]
    #[tool(boolean)]
    pub hold_stdin: bool,
    /// Run the command again at this interval, and hear only what is new.
    #[flag(SOURCE, value_name = "D")]
    #[tool(string, "Re-run at this interval; hear only new lines")]
    pub every: Option<Span>,
    /// With `every`: hear lines that the last run did not print.
    #[flag(SOURCE)]
    #[tool(boolean, "With every: new since the last run")]
    pub changes: bool,
    /// When to start the command again, with backoff. Default: never; in a profile, on-failure.
    #[flag(SOURCE, value_name = "on-failure|always|never")]
    pub restart: Option<Restart>,

    /// Hear lines that match, in JavaScript's syntax. Default: every line, unless `auto` is given.
    #[flag(HEARING, short = 'e')]
    #[tool(string, "Hear only these lines (JS regex)")]
    pub pattern: Patterns,
    /// Hear only lines whose field passes, as in 'status >= 500': a JSON path, a logfmt key or a
    /// named group of `pattern`, then = != > >= < <= ~ or !~, then a value.
    #[flag(HEARING, value_name = "FIELD OP VALUE")]
    #[tool(array, "JSON or logfmt fields, e.g. status>=500")]
    pub r#where: Patterns,
    /// Drop lines that match.
    #[flag(HEARING)]
    #[tool(string)]
    pub exclude: Patterns,
    /// Hear these lines whatever the filter, show them first, and let them use reserved credits.
    #[flag(HEARING)]
    #[tool(string, "Lines that pass the filter and come first")]
    pub urgent: Patterns,
    /// Ignore case in every pattern.
    #[flag(HEARING, short = 'i')]
    #[tool(boolean)]
    pub ignore_case: bool,
    /// Lines of context before a heard line.
    #[flag(HEARING, short = 'B', value_name = "N")]
    #[tool(integer)]
    pub before_context: usize,
    /// Lines of context after a heard line.
    #[flag(HEARING, short = 'A', value_name = "N")]
    #[tool(integer)]
    pub after_context: usize,
    /// Do not attach a stack trace to its heard line.
    #[flag(HEARING)]
    pub no_traces: bool,
    /// Send a notice when the source has said nothing for this long, and keep listening.
    #[flag(HEARING, value_name = "D")]
    #[tool(string, "Notify when quiet this long")]
    pub silence: Option<Span>,
    /// Say `[watch: ready]` at the first such line, whatever the filter, and keep running.
    #[flag(HEARING)]
    #[tool(string, "Answer once a line matches, or say why not; keeps running")]
    pub ready: Patterns,
    /// Say `[watch: ready]` when this port accepts on loopback. Without a source, then complete.
    #[flag(HEARING, value_name = "N")]
    #[tool(integer, "Likewise, once this local port accepts; also alone")]
    pub ready_port: Option<u16>,
    /// As `ready_port`, when a GET of this URL answers below 400.
    #[flag(HEARING, value_name = "URL")]
    #[tool(string, "Likewise, once it answers")]
    pub ready_url: Option<String>,
    /// As `ready_port`, when this path exists.
    #[flag(HEARING, value_name = "PATH", value_parser = path())]
    #[tool(string, "Likewise, once it exists")]
    pub ready_file: Option<PathBuf>,
    /// Say so if it is not ready after this long. Arming in a daemon stops waiting then, or after 60s.
    #[flag(HEARING, value_name = "D")]
    #[tool(string)]
    pub ready_timeout: Option<Span>,
    /// Mask this too, besides the built-in secret shapes.
    #[flag(HEARING)]
    pub redact: Patterns,
    /// Mask nothing.
    #[flag(HEARING)]
    pub no_redact: bool,

    /// Decide what is worth a wake: a failure with its reason, a run that passes, a server that is up, a stall. Implies a `cooldown` of 10m.
    #[flag(NEWS, num_args = 0, default_missing_value = "true")]
    #[tool(boolean, "false: hear every line")]
    pub auto: Option<bool>,
    /// Wake for each kind of line once, count its repeats, and remind after this long, then twice as long each time.
    #[flag(NEWS, value_name = "D")]
    #[tool(string)]
    pub cooldown: Option<Span>,
    /// Wake only once this many lines are heard within this long, as in 20/1m.
    #[flag(NEWS, value_name = "N/D", allow_hyphen_values = true)]
    pub threshold: Option<LineRate>,
    /// Say so when an error has stayed away for this long.
    #[flag(NEWS, value_name = "D")]
    pub resolved: Option<Span>,

    /// End at this line, whatever the filter. Any other end is then a failure.
    #[flag(ENDING)]
    #[tool(string, "End, with the command, once a line matches")]
    pub until: Patterns,
    /// End after this many notices, and stop the command. Default: 0, never.
    #[flag(ENDING, value_name = "N")]
    #[tool(integer)]
    pub max_events: Option<u64>,
    /// Give up after this long.
    #[flag(ENDING, value_name = "D")]
    #[tool(string, "Fail after e.g. 90s, 10m")]
    pub timeout: Option<Span>,

    /// At most one notice in this time, and no heard line waits longer. Default: 300ms.
    #[flag(BATCHING, value_name = "D")]
    pub window: Option<Span>,
    /// Send earlier, once nothing more has been heard for this long. Default: 20ms.
    #[flag(BATCHING, value_name = "D")]
    pub linger: Option<Span>,
    /// Cap on a whole notice; at least 256. Default: 4096.
    #[flag(BATCHING, value_name = "N")]
    pub max_notice_bytes: Option<usize>,
    /// Heard lines kept for reading; at least 1024. Default: 65536.
    #[flag(BATCHING, value_name = "N")]
    pub backlog_bytes: Option<usize>,
    /// What does not fit in a notice: fold it, or queue every line whole. Default: fold.
    #[flag(BATCHING, value_name = "fold|queue")]
    pub overflow: Overflow,

    /// The name in notices. Default: the command's first word, or the path.
    #[flag(DELIVERY, value_name = "TEXT")]
    #[tool(string)]
    pub label: Option<String>,
}
