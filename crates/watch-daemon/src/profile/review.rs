//! What a profile would run and cost, found without running anything.

use std::path::{Path, PathBuf};

use serde::Serialize;
use watch_jobs::{JobInfo, Overflow};
use watch_sources::exposure_warning;

use super::{Permissions, Profile};
use crate::Error;

const DIFFERENCES_FROM_DSH: [&str; 4] = [
    "commands run outside dsh's sandbox, with this user's rights",
    "the agent is a separate ACP process, and its permission requests are refused",
    "watches and undelivered notices survive a restart",
    "a standing command that fails is started again",
];

/// What `watch check` reports.
#[derive(Debug, Clone, Serialize)]
pub struct Review {
    /// The profile's file.
    pub profile: Option<PathBuf>,
    /// Where its state is kept.
    pub state: PathBuf,
    /// `acp: …` or `exec: …`, and where it runs; or `nats: …`.
    pub agent: Option<String>,
    /// The standing watches.
    pub watches: Vec<JobInfo>,
    /// The most wakes in 24 hours. Retries are extra unless there is a daily cap.
    pub max_wakes_per_day: u64,
    /// The most bytes in those wakes, with the brief where each one repeats it.
    pub max_bytes_per_day: u64,
    /// What works but is probably not meant.
    pub warnings: Vec<String>,
    /// For a `cordis.patch.yml`: what differs from running it inside dsh.
    pub differences: Vec<String>,
}

impl Profile {
    /// Validates the standing watches too, and says what the profile would run.
    pub fn review(&self) -> Result<Review, Error> {
        let (limits, path) = (&self.limits, self.place.file().unwrap_or(Path::new("")));
        let mut watches = Vec::new();
        for (standing, request) in self.watches.iter().zip(self.requests()) {
            let refuse = |cause: String| Error::at(path, standing.line_of(&cause), cause);
            if watches.len() == limits.max_watches {
                return Err(refuse(format!(
                    "this watch passes the cap of {}; raise `max_watches`",
                    limits.max_watches
                )));
            }
            watches.push(request.check(limits).map_err(|refusal| refuse(refusal.to_string()))?);
        }
        let specs = || self.watches.iter().map(|standing| &standing.spec);
        let may_be_urgent = specs().any(|spec| spec.may_be_urgent())
            || self.agent.as_ref().is_some_and(|agent| agent.is_acp);
        let wakes = limits.rules().policy.worst_case_per_day(may_be_urgent);
        let folded = specs().filter(|spec| spec.overflow == Overflow::Fold);
        let largest_notice = folded
            .filter_map(|spec| spec.max_notice_bytes)
            .fold(limits.max_notice_bytes, usize::max);
        let repeats_brief = self.agent.as_ref().is_some_and(|agent| !agent.is_acp);
        let wake_bytes = limits.rules().wake_bytes(largest_notice)
            + if repeats_brief { self.brief.len() } else { 0 };
        let agent = self.agent.as_ref().map(|agent| {
            let kind = if agent.is_acp { "acp" } else { "exec" };
            let command = crate::journal::safe_line(&agent.command.to_string(), 1000);
            format!("{kind}: {command} (in {})", agent.workdir.display())
        });
        let agent = agent.or(self.edge.as_ref().map(|edge| format!("nats: {}", edge.describe())));
        Ok(Review {
            profile: self.place.file().map(Path::to_owned),
            state: self.place.state().to_owned(),
            agent,
            watches,
            max_wakes_per_day: wakes,
            max_bytes_per_day: wakes.saturating_mul(wake_bytes as u64),
            warnings: self.warnings(),
            differences: self
                .dsh_patch
                .iter()
                .flat_map(|_| DIFFERENCES_FROM_DSH.map(String::from))
                .collect(),
        })
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if let Some((agent, file)) = self.agent.as_ref().zip(self.place.file()) {
            let workdir = real(&agent.workdir);
            if real(file).starts_with(&workdir)
                || file.parent().is_some_and(|folder| real(folder).starts_with(&workdir))
            {
                warnings.push("the profile lies inside the agent's workdir, so the agent can change what the daemon runs; move it out".into());
            }
            if !workdir.is_dir() {
                warnings.push(format!(
                    "the agent's workdir {} is not a folder; create it",
                    workdir.display()
                ));
            }
            if agent.is_acp && agent.allow_files.is_empty() {
                warnings.push("the agent may watch no file of its own choice; give it `allow_files`, or a `workdir` that is not the home folder".into());
            }
            if self.limits.wakes == 0 {
                warnings.push("`wakes` is 0, so the agent is never woken".into());
            }
        }
        let acp_agent = self.agent.as_ref().filter(|agent| agent.is_acp);
        if self.limits.max_cost_per_day > 0.0 && acp_agent.is_none() {
            warnings.push("only an `acp` agent reports its cost, so `max_cost_per_day` cannot be kept; set `max_wakes_per_day` instead".into());
        }
        if self.agent.as_ref().is_some_and(|agent| agent.permissions == Permissions::Ask) {
            if acp_agent.is_none() {
                warnings.push("only an `acp` agent asks for permission, so `permissions` binds this one to nothing".into());
            } else if self.on_trouble.is_none() {
                warnings.push(
                    "without `on_trouble`, nobody is told when the agent asks for permission"
                        .into(),
                );
            }
        }
        if let Some(edge) = &self.edge {
            warnings.extend(edge.broker.credentials.as_deref().and_then(exposure_warning));
            if !self.brief.trim().is_empty() {
                warnings.push("an edge's `brief` is not forwarded; put it in the centre's".into());
            }
        } else if self.agent.is_none() && !self.brief.trim().is_empty() {
            warnings.push("there is a `brief` but no [agent], so nobody reads it".into());
        } else if self.agent.is_none() && self.watches.is_empty() && self.place.file().is_some() {
            warnings.push("the profile has no [agent] and no [[watch]]".into());
        }
        for request in self.requests() {
            warnings.extend(request.absent_files());
            warnings.extend(request.warnings());
        }
        warnings
    }
}
