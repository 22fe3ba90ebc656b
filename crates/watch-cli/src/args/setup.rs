//! The arguments of `watch setup`, `watch init` and `watch doctor`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use crate::harness::Harness;

#[derive(Debug, Args)]
#[command(arg_required_else_help = true)]
pub(crate) struct Setup {
    /// Where you talk to your agent
    pub(crate) harness: Harness,
    /// Show what would change, and change nothing
    #[arg(long)]
    pub(crate) print: bool,
    /// Take out what setup put in
    #[arg(long)]
    pub(crate) remove: bool,
    /// The profile of dsh that gets the plugin [default: web]
    #[arg(long, value_name = "NAME")]
    pub(crate) dsh_profile: Option<String>,
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("source").required(true).multiple(true))]
pub(crate) struct Init {
    /// The profile's name, or the path of a .toml file
    pub(crate) name: String,
    /// Follow this file; may be repeated
    #[arg(short, long, value_name = "PATH", group = "source")]
    pub(crate) file: Vec<PathBuf>,
    /// Follow every file that matches, now or later; quote it in a shell; may be repeated
    #[arg(long, value_name = "PATTERN", group = "source")]
    pub(crate) glob: Vec<String>,
    /// Or listen to this command
    #[arg(short, long, value_name = "CMD", group = "source", conflicts_with_all = ["file", "glob"])]
    pub(crate) command: Option<String>,
    /// Hear lines that match [default: the watch decides, as with --auto]
    #[arg(short = 'e', long, value_name = "RE")]
    pub(crate) pattern: Option<String>,
    /// The agent to wake, in the current folder [default: none; wakes wait for `watch wait`]
    #[arg(long, value_name = "HARNESS", group = "woken")]
    pub(crate) agent: Option<Harness>,
    /// Or an agent of your own that speaks the Agent Client Protocol
    #[arg(long, value_name = "CMD", group = "woken")]
    pub(crate) acp: Option<String>,
    /// Or a command of your own, which is run for each wake and gets it on stdin
    #[arg(long, value_name = "CMD", group = "woken")]
    pub(crate) exec: Option<String>,
}

#[derive(Debug, Args)]
pub(crate) struct Doctor {
    /// Check this profile, a path or a name [default: all that have a name]
    #[arg(long, value_name = "P")]
    pub(crate) profile: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub(crate) json: bool,
}
