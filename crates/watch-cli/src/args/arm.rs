//! The flags of `watch arm`.

use std::path::PathBuf;

use clap::{Args, Command};
use watch_jobs::{CommandLine, Overflow, Patterns, Refusal, Restart, Span, Stream, WatchSpec};

use super::Address;
use super::limits::{Batching, Budget};

#[derive(Debug, Args)]
pub(crate) struct Arm {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    hearing: Hearing,
    #[command(flatten)]
    ending: Ending,
    #[command(flatten)]
    batching: Batching,
    /// What does not fit in a notice: fold it, or queue every line whole [default: fold]
    #[arg(long, value_name = "fold|queue")]
    overflow: Option<Overflow>,
    #[command(flatten)]
    pub(crate) delivery: Delivery,
    #[command(flatten)]
    pub(crate) budget: Budget,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Source")]
struct Source {
    /// Read stdin
    #[arg(value_name = "-", value_parser = dash)]
    stdin: Option<bool>,
    /// Run a program without a shell
    #[arg(last = true, value_name = "PROGRAM", conflicts_with = "command")]
    argv: Vec<String>,
    /// Follow a file from its current end; it need not exist yet
    #[arg(short, long, value_name = "PATH")]
    file: Option<PathBuf>,
    /// Run a command once through `sh -c`
    #[arg(short, long, value_name = "TEXT")]
    command: Option<String>,
    /// Settle when this process ends; alone, or with --file
    #[arg(long)]
    pid: Option<u32>,
    /// Hear what the file already holds, or the first run of --every
    #[arg(long)]
    from_start: bool,
    /// The source's encoding, such as utf-16le or shift_jis [default: UTF-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The command's folder
    #[arg(long, value_name = "DIR")]
    workdir: Option<PathBuf>,
    /// Which output to hear [default: both]
    #[arg(long, value_name = "stdout|stderr|both")]
    stream: Option<Stream>,
    /// Run under a terminal, so that the command does not buffer its output
    #[arg(long)]
    pty: bool,
    /// Keep the command's stdin open, for tools that exit when it closes
    #[arg(long)]
    hold_stdin: bool,
    /// Re-run the command, and hear only lines that it has never printed
    #[arg(long, value_name = "D")]
    every: Option<Span>,
    /// With --every: hear lines that the last run did not print
    #[arg(long)]
    changes: bool,
    /// When to start the command again, with backoff [default: never]
    #[arg(long, value_name = "on-failure|always|never")]
    restart: Option<Restart>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "What is heard")]
struct Hearing {
    /// Hear lines that match, in JavaScript's syntax (repeatable) [default: every line]
    #[arg(short = 'e', long, value_name = "RE", allow_hyphen_values = true)]
    pattern: Vec<String>,
    /// Drop lines that match (repeatable)
    #[arg(long, value_name = "RE", allow_hyphen_values = true)]
    exclude: Vec<String>,
    /// Hear these lines whatever the filter, show them first, and let them use reserved credits
    #[arg(long, value_name = "RE", allow_hyphen_values = true)]
    urgent: Vec<String>,
    /// Ignore case in every pattern
    #[arg(short, long)]
    ignore_case: bool,
    /// Lines of context before a heard line
    #[arg(short = 'B', long, value_name = "N")]
    before_context: Option<usize>,
    /// Lines of context after a heard line
    #[arg(short = 'A', long, value_name = "N")]
    after_context: Option<usize>,
    /// Do not attach a stack trace to its heard line
    #[arg(long)]
    no_traces: bool,
    /// Send a notice when the source has said nothing for this long, and keep listening
    #[arg(long, value_name = "D")]
    silence: Option<Span>,
    /// Mask this too, besides the built-in secret shapes (repeatable)
    #[arg(long, value_name = "RE", allow_hyphen_values = true)]
    redact: Vec<String>,
    /// Mask nothing
    #[arg(long)]
    no_redact: bool,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "When it ends")]
struct Ending {
    /// Hear this line whatever the filter, then settle; only its match exits 0
    #[arg(long, value_name = "RE", allow_hyphen_values = true)]
    until: Vec<String>,
    /// Settle after N notices, ending the command [default: 0, never]
    #[arg(long, value_name = "N")]
    max_events: Option<u64>,
    /// Give up after this long, with status 124
    #[arg(long, value_name = "D")]
    timeout: Option<Span>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Delivery")]
pub(crate) struct Delivery {
    /// The name in notices [default: the command's first word, or the path]
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// Wake by running CMD with the wake on stdin; exit 0 acknowledges it
    #[arg(long, value_name = "CMD")]
    pub(crate) exec: Option<String>,
    /// Print one JSON event a line
    #[arg(long)]
    pub(crate) json: bool,
    /// Resume where the last run with this FILE stopped
    #[arg(long, value_name = "FILE")]
    pub(crate) cursor: Option<PathBuf>,
    /// Arm in a daemon, print the job's id and return; starts the default daemon if need be
    #[arg(long)]
    pub(crate) detach: bool,
    #[command(flatten)]
    pub(crate) address: Address,
}

fn dash(argument: &str) -> Result<bool, &'static str> {
    (argument == "-").then_some(true).ok_or(
        "follow a file with -f PATH, run a command with -c TEXT or after --, or read stdin with -",
    )
}

impl Arm {
    pub(crate) fn spec(&self) -> WatchSpec {
        let Self { source, hearing, ending, batching, .. } = self;
        let mut spec = WatchSpec::default();
        let argv = (!source.argv.is_empty()).then(|| CommandLine::Argv(source.argv.clone()));
        spec.command = source.command.clone().map(CommandLine::Shell).or(argv);
        (spec.file, spec.stdin, spec.pid) =
            (source.file.clone(), source.stdin.is_some(), source.pid);
        (spec.from_start, spec.encoding) = (source.from_start, source.encoding.clone());
        (spec.workdir, spec.stream) = (source.workdir.clone(), source.stream.unwrap_or_default());
        (spec.pty, spec.hold_stdin) = (source.pty, source.hold_stdin);
        (spec.every, spec.changes, spec.restart) = (source.every, source.changes, source.restart);

        [spec.pattern, spec.exclude, spec.urgent, spec.redact, spec.until] =
            [&hearing.pattern, &hearing.exclude, &hearing.urgent, &hearing.redact, &ending.until]
                .map(|list| Patterns(list.clone()));
        spec.before_context = hearing.before_context.unwrap_or_default();
        spec.after_context = hearing.after_context.unwrap_or_default();
        (spec.ignore_case, spec.no_traces, spec.no_redact) =
            (hearing.ignore_case, hearing.no_traces, hearing.no_redact);
        (spec.silence, spec.max_events, spec.timeout) =
            (hearing.silence, ending.max_events, ending.timeout);

        (spec.window, spec.linger) = (batching.window, batching.linger);
        (spec.max_notice_bytes, spec.backlog_bytes) =
            (batching.max_notice_bytes, batching.backlog_bytes);
        (spec.overflow, spec.label) =
            (self.overflow.unwrap_or_default(), self.delivery.label.clone());
        spec
    }

    pub(crate) fn is_detached(&self) -> bool {
        self.delivery.detach || self.delivery.address.profile.is_some()
    }

    /// Refuses flags that the place where the watch runs would ignore.
    pub(crate) fn check_delivery(&self) -> Result<(), Refusal> {
        let (delivery, detached) = (&self.delivery, self.is_detached());
        let problem = match () {
            () if delivery.exec.as_ref().is_some_and(|exec| exec.trim().is_empty()) => {
                "--exec is empty; say what to run"
            }
            () if !detached && delivery.address.owner.is_some() => {
                "--owner is for a daemon; add --detach or --profile"
            }
            () if !detached => return Ok(()),
            () if self.source.stdin.is_some() => {
                "a daemon cannot read this stdin; give a --file or a --command"
            }
            () if delivery.exec.is_some() => {
                "a daemon's wakes go to its profile's agent or to `watch wait`; leave out --exec"
            }
            () if delivery.cursor.is_some() => "a daemon keeps its own cursors; leave out --cursor",
            () if self.budget != Budget::default() => {
                "a daemon's budget is set in its profile's [limits]; leave out the budget flags"
            }
            () => return Ok(()),
        };
        Err(Refusal::new(problem))
    }
}

/// A refusal names keys, as in `max_events`. On a command line those are flags.
pub(crate) fn with_flag_names(refusal: &str) -> String {
    let arm = Arm::augment_args(Command::new("arm"));
    let flags = arm.get_arguments().filter_map(|argument| argument.get_long());
    flags.fold(refusal.to_owned(), |text, flag| {
        text.replace(&format!("`{}`", flag.replace('-', "_")), &format!("--{flag}"))
    })
}
