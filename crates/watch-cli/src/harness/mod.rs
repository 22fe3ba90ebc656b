//! The harnesses that `watch setup`, `watch init` and `watch doctor` know. Each is one [`Harness`],
//! in the module of its name.

mod agent;
mod bundled;
mod change;
pub(crate) mod claude;
pub(crate) mod codex;
mod dsh;
mod gemini;
mod json;
mod plugin;
mod saving;
mod server;
mod splice;
mod toml;
pub(crate) mod versions;

use std::fmt;

use clap::ValueEnum;
use clap::builder::PossibleValue;

pub(crate) use self::agent::AgentCommand;
use self::change::FileChange;
pub(crate) use self::change::carry_out;
use self::versions::Versions;
use crate::failure::Failure;
use crate::findings::Findings;
use crate::homes::Homes;

pub(crate) const ALL: &[Harness] =
    &[claude::HARNESS, codex::HARNESS, gemini::HARNESS, plugin::OPENCODE, plugin::PI, dsh::HARNESS];

/// All that is particular to one harness.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Harness {
    /// Its name on our command line, which is also that of its program.
    pub(crate) name: &'static str,
    /// The binary that its set-up names, if it has one.
    pub(crate) wired_binary: fn(&Homes) -> Result<Option<String>, Failure>,
    /// It writes nothing, so a file that is refused stops the whole set-up before it begins, and
    /// `doctor` can ask what a set-up lacks.
    plan: fn(&Homes, Goal) -> Result<Vec<FileChange>, Failure>,
    /// Those of its versions that the set-up works with.
    pub(crate) versions: Versions,
    /// For a harness whose set-up takes more than changing files.
    pub(crate) install: Option<Installer>,
    /// What its user should know after a set-up.
    pub(crate) caveat: Option<&'static str>,
    /// What goes wrong if its set-up is incomplete.
    pub(crate) if_incomplete: &'static str,
    /// The `[agent]` keys of a new profile. They widen nothing that it allows by default.
    pub(crate) agent_keys: &'static str,
    /// Looks for what else can keep a complete set-up from working.
    pub(crate) check_setup: Option<SetupCheck>,
    /// Looks for what is known to go wrong if a profile's agent is this harness.
    pub(crate) check_agent: Option<AgentCheck>,
}

/// Carries out the changes for one of the harness's own profiles, or only shows them if the last
/// argument is true. Returns what to tell the user.
type Installer =
    fn(&Homes, Goal, &[FileChange], Option<&str>, bool) -> Result<Vec<String>, Failure>;
type SetupCheck = fn(&Homes, &mut Findings) -> Result<(), Failure>;
type AgentCheck = fn(&AgentCommand, &Homes, &mut Findings) -> Result<(), Failure>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal<'a> {
    Wired { binary: &'a str },
    Removed,
}

impl Harness {
    /// What has to change in its files to reach `goal`.
    pub(crate) fn changes(&self, homes: &Homes, goal: Goal) -> Result<Vec<FileChange>, Failure> {
        let mut changes = (self.plan)(homes, goal)?;
        changes.retain(FileChange::is_needed);
        Ok(changes)
    }
}

impl ValueEnum for Harness {
    fn value_variants<'a>() -> &'a [Self] {
        ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name))
    }
}

impl fmt::Display for Harness {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}
