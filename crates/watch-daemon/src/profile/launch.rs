//! How a profile's agent is started, for those who check it without starting it.

use std::path::PathBuf;

use watch_jobs::CommandLine;

use super::{Permissions, Profile};

/// How a profile's agent is started.
#[derive(Debug, Clone)]
pub struct AgentLaunch {
    /// Its command.
    pub command: CommandLine,
    /// Where that runs.
    pub workdir: PathBuf,
    /// Whether its permission requests are granted.
    pub allows_requests: bool,
}

impl Profile {
    /// `None` if it starts no agent.
    pub fn agent_launch(&self) -> Option<AgentLaunch> {
        self.agent.as_ref().map(|agent| AgentLaunch {
            command: agent.command.clone(),
            workdir: agent.workdir.clone(),
            allows_requests: agent.permissions == Permissions::Allow,
        })
    }
}
