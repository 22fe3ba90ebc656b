//! The flags of `watch arm`.

use std::path::PathBuf;

use clap::Args;
use watch_jobs::{CommandLine, Refusal, WatchSpec};

use super::DaemonAddress;
use super::limits::Budget;

#[derive(Debug, Args)]
pub(crate) struct ArmArgs {
    /// Read stdin
    #[arg(value_name = "-", value_parser = dash, help_heading = "Source")]
    stdin: Option<bool>,
    /// Run a program without a shell
    #[arg(
        last = true,
        value_name = "PROGRAM",
        conflicts_with = "command",
        help_heading = "Source"
    )]
    argv: Vec<String>,
    #[command(flatten)]
    options: WatchSpec,
    #[command(flatten)]
    pub(crate) delivery: Delivery,
    #[command(flatten)]
    pub(crate) budget: Budget,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Delivery")]
pub(crate) struct Delivery {
    /// Wake by running CMD with the wake on stdin; exit 0 acknowledges it
    #[arg(long, value_name = "CMD")]
    pub(crate) exec: Option<String>,
    /// Before a credit is spent, give CMD the wake on stdin; exit 1 drops it
    #[arg(long, value_name = "CMD")]
    pub(crate) triage: Option<String>,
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
    pub(crate) address: DaemonAddress,
}

fn dash(argument: &str) -> Result<bool, &'static str> {
    (argument == "-").then_some(true).ok_or(
        "follow a file with -f PATH, run a command with -c TEXT or after --, or read stdin with -",
    )
}

impl ArmArgs {
    pub(crate) fn spec(&self) -> WatchSpec {
        let mut spec = self.options.clone();
        spec.stdin = self.stdin.is_some();
        if !self.argv.is_empty() {
            spec.command = Some(CommandLine::Argv(self.argv.clone()));
        }
        spec
    }

    pub(crate) fn is_detached(&self) -> bool {
        self.delivery.detach || self.delivery.address.profile.is_some()
    }

    /// Refuses flags that the place where the watch runs would ignore.
    pub(crate) fn check_delivery(&self) -> Result<(), Refusal> {
        let delivery = &self.delivery;
        let refuse = |problem| Err(Refusal::new(problem));
        if delivery.exec.as_ref().is_some_and(|exec| exec.trim().is_empty()) {
            return refuse("--exec is empty; say what to run");
        }
        if delivery.triage.as_ref().is_some_and(|triage| triage.trim().is_empty()) {
            return refuse("--triage is empty; say what to run");
        }
        if !self.is_detached() {
            if delivery.address.owner.is_some() {
                return refuse("--owner is for a daemon; add --detach or --profile");
            }
            return Ok(());
        }
        if self.stdin.is_some() {
            return refuse("a daemon cannot read this stdin; give a --file or a --command");
        }
        if delivery.exec.is_some() {
            return refuse(
                "a daemon's wakes go to its profile's agent or to `watch wait`; leave out --exec",
            );
        }
        if delivery.triage.is_some() {
            return refuse("a daemon's triage is set in its profile; leave out --triage");
        }
        if delivery.cursor.is_some() {
            return refuse("a daemon keeps its own cursors; leave out --cursor");
        }
        if self.budget != Budget::default() {
            return refuse(
                "a daemon's budget is set in its profile's [limits]; leave out the budget flags",
            );
        }
        Ok(())
    }
}
