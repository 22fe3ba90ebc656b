//! The command line.

mod arm;
mod help;
mod limits;
mod replay;
mod setup;
mod wait;

use std::io::Write;
use std::path::PathBuf;

use clap::error::{ContextKind, ContextValue};
use clap::{Args, CommandFactory, Parser, Subcommand};
use watch_jobs::Span;

pub(crate) use arm::ArmArgs;
use help::CommandsByTask;
pub(crate) use limits::ServerLimits;
pub(crate) use replay::ReplayArgs;
pub(crate) use setup::{Doctor, Init, Setup};
pub(crate) use wait::WaitArgs;

const ABOUT: &str = "\
Lets an AI agent sleep until a command or a log has something to say.

Examples:
  watch arm --auto -c 'npm test'             print each failure with its reason
  watch arm --ready-port 3000 --timeout 1m   wait for a port
  watch setup codex                          let a model arm its own watches
  watch init shop -f app.log --agent codex   put an agent on a log for weeks";

const PASSED_ON: &str = "Any other call, such as `watch -n1 ls`, goes to the next `watch` on PATH.";

const ARM_ABOUT: &str = "\
Watch a command or a file, or wait for something.

Examples:
  watch arm --auto -c 'npm run dev' --label dev
  watch arm -f /var/log/app.log -e 'ERROR|FATAL' --exec 'my-agent'
  watch arm -f server.log --until Ready --timeout 30s && next-step
  watch arm --ready-url http://localhost:3000/health --timeout 1m && next-step
  watch arm --every 1m -c 'systemctl --failed --plain' -e '\\.service'
  journalctl -f | watch arm - -i -e 'oom|segfault'";

const ARM_STATUS: &str = "\
Durations read 250ms, 90s, 5m, 2h, 1d or 0.
Exit status: 0 completed; 1 failed, or a wake left undelivered; 2 refused; 124 timed out; 128+N signal N.";

#[derive(Debug, Parser)]
#[command(mut_subcommand("arm", help::shorten_arm))]
#[command(mut_subcommand("replay", replay::hide_source_flags))]
#[command(list_commands_by_task())]
#[command(name = "watch", version, about = ABOUT, after_help = PASSED_ON, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

impl Cli {
    /// Clap's own measure of likeness finds nothing for a short word such as `amr`.
    pub(crate) fn parse_or_exit() -> Self {
        Self::try_parse().unwrap_or_else(|mut error| {
            if let Some(ContextValue::String(typed)) = error.get(ContextKind::InvalidSubcommand) {
                let cli = Self::command();
                let names = cli.get_subcommands().map(|command| command.get_name());
                let nearest =
                    names.map(|name| (strsim::damerau_levenshtein(typed, name), name)).min();
                if let Some((0..=2, name)) = nearest {
                    error.insert(
                        ContextKind::SuggestedSubcommand,
                        ContextValue::Strings(vec![name.into()]),
                    );
                }
            }
            // It may quote an argument.
            let plain = error.render().to_string();
            let safe = watch_core::safe_text(&plain);
            if error.use_stderr() && safe.trim_end() != plain.trim_end() {
                let _ = writeln!(std::io::stderr(), "{safe}");
                std::process::exit(error.exit_code());
            }
            error.exit()
        })
    }
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Watch a command or a file, or wait for something
    #[command(long_about = ARM_ABOUT, after_long_help = ARM_STATUS)]
    Arm(Box<ArmArgs>),
    /// Add the tools to a harness, such as Codex or Claude Code
    Setup(Setup),
    /// Write a profile: what to watch, and which agent to wake
    Init(Init),
    /// Check the set-up, the profiles and the system's limits
    Doctor(Doctor),
    /// Run a profile in the foreground; stdout is its journal
    Daemon {
        #[command(flatten)]
        profile: ProfileChoice,
        /// Leave the caller's session first
        #[arg(long, hide = true)]
        new_session: bool,
    },
    /// Check a profile, and show what it would run and cost
    Check {
        #[command(flatten)]
        profile: ProfileChoice,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Print the JSON Schema of a TOML profile instead
        #[arg(long, exclusive = true)]
        schema: bool,
    },
    /// Say what a watch would have cost on an old log
    #[command(long_about = replay::ABOUT)]
    Replay(Box<ReplayArgs>),
    #[command(flatten)]
    Remote(Remote),
    /// Serve the tools to any MCP client, on stdio
    Mcp(Mcp),
    /// Wait for a wake as Claude Code's hook; `watch setup claude` installs it
    #[command(hide = true)]
    Hook,
    /// Speak the control protocol on stdio, for plugins
    Serve {
        /// Offer the model's tools, instead of arming jobs for the host
        #[arg(long)]
        tools: bool,
        #[command(flatten)]
        limits: ServerLimits,
    },
    /// Print a completion script
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    WriteManPages { folder: PathBuf },
}

/// The commands that address a daemon.
#[derive(Debug, Subcommand)]
pub(crate) enum Remote {
    /// List the jobs that run in the background
    List {
        /// Those of every owner, not only this project's
        #[arg(long, conflicts_with = "owner")]
        all: bool,
        #[command(flatten)]
        query: Query,
    },
    /// Show the agent's state, any trouble, and each watch's counts
    Status {
        /// Exit 1, with the reason, if anything needs a person or the daemon does not answer
        #[arg(long)]
        check: bool,
        /// Print the counters in Prometheus' text format
        #[arg(long, conflicts_with_all = ["json", "check"])]
        prometheus: bool,
        #[command(flatten)]
        query: Query,
    },
    /// Show past wakes, or all that the agent saw and answered in one
    History {
        /// A wake's id
        wake: Option<u64>,
        /// Go back only this far, such as 2h
        #[arg(long, value_name = "D", conflicts_with = "wake")]
        since: Option<Span>,
        #[command(flatten)]
        query: Query,
    },
    /// Print an HTML page of wakes, cost and what needs a person
    Report {
        /// How far back it goes
        #[arg(long, value_name = "D", default_value = "7d")]
        since: Span,
        #[command(flatten)]
        address: DaemonAddress,
    },
    /// Print a job's unread lines, or its last ones
    Output {
        /// An id or a label
        job: String,
        /// Block until there is output or the job ends
        #[arg(long)]
        wait: bool,
        /// Give up waiting after this long, with status 124
        #[arg(long, value_name = "D", requires = "wait")]
        timeout: Option<Span>,
        /// Show the last N lines instead, unfiltered, and mark nothing as read
        #[arg(long, value_name = "N", conflicts_with = "wait")]
        tail: Option<usize>,
        #[command(flatten)]
        query: Query,
    },
    /// End a job and its command
    Kill {
        /// An id or a label
        #[arg(required_unless_present = "all")]
        job: Option<String>,
        /// All of this owner's running jobs
        #[arg(long, conflicts_with = "job")]
        all: bool,
        #[command(flatten)]
        query: Query,
    },
    /// Say whether a line would wake the agent, and why
    Why {
        /// An id or a label
        job: String,
        /// A line, with any trace [default: list the kinds of line that the job knows]
        #[arg(allow_hyphen_values = true)]
        line: Option<String>,
        #[command(flatten)]
        query: Query,
    },
    /// Stop waking for a while, as during a deploy
    Mute {
        /// An id or a label [default: every running job]
        job: Option<String>,
        /// For how long; at most 7d
        #[arg(long = "for", value_name = "D")]
        duration: Span,
        /// Only the lines that match. Without this, urgent lines still wake
        #[arg(short = 'e', long, value_name = "RE", allow_hyphen_values = true)]
        pattern: Option<String>,
        /// Only the lines of this file or host, named as in notices
        #[arg(long, value_name = "NAME")]
        origin: Option<String>,
        /// Why, for whoever sees the mute
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        query: Query,
    },
    /// End a mute early
    Unmute {
        /// An id or a label [default: every running job]
        job: Option<String>,
        #[command(flatten)]
        query: Query,
    },
    /// Sleep until a background job has a wake, and print it
    Wait(WaitArgs),
    /// Make a daemon read its profile again
    Reload(Query),
    /// Stop a daemon, and wait until it has saved its state
    Stop {
        /// Stop the built-in daemon although jobs of other owners run
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        query: Query,
    },
    /// Send the wakes that kept failing again
    Retry(Query),
    /// Allow what the agent asks for, once
    Approve(ApprovalAnswer),
    /// Refuse what the agent asks for
    Deny(ApprovalAnswer),
    /// Send the agent a message, which refills its budget
    Say {
        /// The message, or - to read it from stdin
        #[arg(required = true)]
        text: Vec<String>,
        /// Wait for the answer, and print it
        #[arg(long)]
        wait: bool,
        /// Give up waiting after this long, with status 124; the message is still delivered
        #[arg(long, value_name = "D", requires = "wait")]
        timeout: Option<Span>,
        #[command(flatten)]
        query: Query,
    },
}

#[derive(Debug, Args)]
pub(crate) struct ApprovalAnswer {
    /// The request's id, as `watch status` lists it
    pub(crate) id: String,
    #[command(flatten)]
    pub(crate) query: Query,
}

#[derive(Debug, Args)]
pub(crate) struct ProfileChoice {
    /// A profile's path or name [default: the built-in one, which has no agent]
    #[arg(long, value_name = "P")]
    pub(crate) profile: Option<String>,
    /// Use this ACP agent instead of the profile's
    #[arg(long, value_name = "CMD")]
    pub(crate) acp: Option<String>,
}

#[derive(Debug, Clone, Args)]
pub(crate) struct DaemonAddress {
    /// The daemon's profile: a path or a name
    #[arg(long, value_name = "P")]
    pub(crate) profile: Option<String>,
    /// Whose jobs [default: the profile's; in the built-in one, this project folder's]
    #[arg(long, value_name = "NAME")]
    pub(crate) owner: Option<String>,
}

#[derive(Debug, Args)]
pub(crate) struct Query {
    #[command(flatten)]
    pub(crate) address: DaemonAddress,
    /// Print JSON
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Debug, Args)]
pub(crate) struct Mcp {
    /// Also push wakes as notifications/claude/channel, under the budget
    #[arg(long)]
    pub(crate) channel: bool,
    /// Wake Claude Code through the hook that `watch setup claude` installs
    #[arg(long, conflicts_with_all = ["channel", "profile"])]
    pub(crate) hook: bool,
    /// Refuse to arm commands
    #[arg(long)]
    pub(crate) no_commands: bool,
    /// Arm files only within this folder (repeatable)
    #[arg(long, value_name = "DIR", value_parser = real_folder)]
    pub(crate) allow_files: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) address: DaemonAddress,
    #[command(flatten)]
    pub(crate) limits: ServerLimits,
}

fn real_folder(path: &str) -> Result<PathBuf, &'static str> {
    let real = std::fs::canonicalize(path).ok();
    real.filter(|real| real.is_dir() && real.to_str().is_some())
        .ok_or("it is not a folder; name one that exists")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_well_formed() {
        Cli::command().debug_assert();
    }
}
