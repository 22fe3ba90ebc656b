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
#[command(group = ArgGroup::new("source").required(true))]
pub(crate) struct Init {
    /// The profile's name, or the path of a .toml file
    pub(crate) name: String,
    /// Follow this file
    #[arg(short, long, value_name = "PATH", group = "source")]
    pub(crate) file: Option<PathBuf>,
    /// Or listen to this command
    #[arg(short, long, value_name = "CMD", group = "source")]
    pub(crate) command: Option<String>,
    /// Hear lines that match [default: the watch decides, as with --auto]
    #[arg(short = 'e', long, value_name = "RE")]
    pub(crate) pattern: Option<String>,
    /// The agent to wake, in the current folder [default: none; wakes wait for `watch wait`]
    #[arg(long, value_name = "HARNESS")]
    pub(crate) agent: Option<Harness>,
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
