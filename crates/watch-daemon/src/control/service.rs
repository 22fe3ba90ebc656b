//! The requests that need no memory of their connection.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};
use watch_jobs::{LocalRegistry, Reader, Wake};

use super::views;
use super::wire::{Answer, Fault};
use crate::Profile;
use crate::journal::Journal;
use crate::profile::OWNER;

/// The fewest bytes that `output` may be limited to.
const MIN_OUTPUT_BYTES: usize = 256;

/// What only a daemon has.
#[derive(Debug, Clone)]
pub(crate) struct Hosted {
    pub(crate) profile: watch::Receiver<Arc<Profile>>,
    pub(crate) messages: mpsc::Sender<String>,
    pub(crate) journal: Journal,
}

#[derive(Debug, Clone)]
pub(crate) struct Service {
    pub(super) registry: LocalRegistry,
    hosted: Option<Hosted>,
    /// Whether its one client gets every event without asking, as that of `watch serve` does.
    pub(super) reports_events: bool,
}

pub(crate) fn tool_reader() -> Reader {
    Reader::Advice("read more with job_output".into())
}

impl Service {
    pub(crate) fn hosted(registry: LocalRegistry, hosted: Hosted) -> Self {
        Self { registry, hosted: Some(hosted), reports_events: false }
    }

    pub(super) fn alone(registry: LocalRegistry, reports_events: bool) -> Self {
        registry.inbox(OWNER).set_reader(tool_reader());
        Self { registry, hosted: None, reports_events }
    }

    /// Without a daemon there is one owner.
    pub(super) fn owner(&self, named: Option<String>) -> String {
        named.filter(|_| self.hosted.is_some()).unwrap_or_else(|| OWNER.to_owned())
    }

    pub(super) fn profile(&self) -> Option<Arc<Profile>> {
        self.hosted.as_ref().map(|hosted| hosted.profile.borrow().clone())
    }

    fn has_agent(&self, owner: &str) -> bool {
        owner == OWNER && self.profile().is_some_and(|profile| profile.agent.is_some())
    }

    /// Refuses to take the place of the daemon's agent.
    pub(super) fn require_no_agent(&self, owner: &str) -> Result<(), Fault> {
        let taken = "this profile's wakes go to its agent; read a job's lines with `watch output`, or arm under another `--owner`";
        if self.has_agent(owner) { Err(Fault::refused(taken)) } else { Ok(()) }
    }

    pub(super) fn list(&self, owner: &str) -> Value {
        self.registry.list(Some(owner)).iter().map(views::job).collect()
    }

    pub(super) fn status(&self, owner: &str) -> Value {
        let (state, has_agent) = (self.registry.inbox(owner).state(), self.has_agent(owner));
        let last_error = self.hosted.as_ref().and_then(|hosted| hosted.journal.last_error());
        json!({
            "owner": owner, "pid": std::process::id(), "agent": has_agent,
            "state": if state.busy { "busy" } else { "idle" }, "credits": state.credits, "held": state.held,
            "unacknowledged": state.unacknowledged, "set_aside": state.set_aside,
            "waiting": views::obstacle(&state).filter(|_| has_agent || self.reports_events),
            "last_error": last_error, "jobs": self.list(owner),
        })
    }

    pub(super) async fn output(
        &self,
        owner: &str,
        job: &str,
        wait: bool,
        max_bytes: Option<usize>,
    ) -> Answer {
        let max_bytes = max_bytes.unwrap_or(usize::MAX).max(MIN_OUTPUT_BYTES);
        let output = match wait {
            true => self.registry.wait_output(owner, job, max_bytes).await?,
            false => self.registry.output(owner, job, max_bytes)?,
        };
        let (job, settlement) = (&output.job, output.job.settlement.as_ref());
        let last_lines = settlement.map_or(&[][..], |settled| &settled.last_lines);
        Ok(json!({
            "job": job.info.id, "text": output.text, "more": output.more, "status": job.status(),
            "detail": settlement.map(|settled| &settled.detail), "last_lines": last_lines,
        }))
    }

    pub(super) async fn kill(&self, owner: &str, job: &str) -> Answer {
        let before = self.registry.job(owner, job)?;
        let (id, status) = (&before.info.id, self.registry.kill(owner, job).await?.status());
        let text = match before.settlement {
            None => format!("requested cancellation of job {id}"),
            Some(_) => format!("job {id} had already finished [status: {status}]"),
        };
        Ok(json!({"job": id, "status": status, "text": text}))
    }

    pub(super) async fn wait(
        &self,
        owner: &str,
        job: Option<&str>,
        by_model: bool,
    ) -> Result<Wake, Fault> {
        let inbox = self.registry.inbox(owner);
        if !by_model {
            self.require_no_agent(owner)?;
        }
        // Setting a reader stores the owner, which one that never armed anything is not worth.
        let has_jobs = !self.registry.list(Some(owner)).is_empty();
        if let Some(profile) = self.profile().filter(|_| has_jobs && !self.has_agent(owner)) {
            let is_default =
                owner == OWNER || (profile.place.file().is_none() && owner.starts_with('/'));
            let whose = shlex::try_quote(owner)
                .ok()
                .filter(|_| !is_default)
                .map_or(String::new(), |owner| format!(" --owner {owner}"));
            let command = Reader::Advice(format!(
                "read more with `watch output {{job}}{}{whose}`",
                profile.place.option()
            ));
            inbox.set_reader(if by_model { tool_reader() } else { command });
        }
        let job = job.map(|job| self.registry.job(owner, job)).transpose()?;
        let wake = inbox.collect(job.as_ref().map(|job| job.info.id.as_str())).await;
        wake.ok_or_else(|| {
            Fault::new(
                "nothing",
                "nothing can arrive: no such watch is running, and no notice is held",
            )
        })
    }

    /// A line heard after the `total` that the owner has read must still wake it.
    pub(super) fn read_job(&self, owner: &str, job: &str, total: Option<u64>) {
        if self
            .registry
            .job(owner, job)
            .is_ok_and(|job| total.is_none_or(|total| total >= job.tally.heard))
        {
            let _ = self.registry.output(owner, job, usize::MAX);
        }
    }

    pub(super) fn say(&self, owner: &str, text: String) -> Answer {
        let Some(hosted) = self.hosted.as_ref().filter(|_| self.has_agent(owner)) else {
            return Err(Fault::refused(
                "there is no agent to say it to; give the `--profile` of a daemon that has one",
            ));
        };
        if text.trim().is_empty() {
            return Err(Fault::refused("the message is empty; say something"));
        }
        hosted.messages.try_send(text).map_err(|_| {
            Fault::refused("too many messages wait for the agent; try again when it has caught up")
        })?;
        self.registry.inbox(owner).operator_spoke();
        Ok(json!({}))
    }
}

pub(super) async fn within<T>(
    timeout_ms: Option<u64>,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    let Some(timeout) = timeout_ms.map(Duration::from_millis) else { return work.await };
    let late = |_| {
        Err(Fault::new(
            "timeout",
            format!("timed out after {}", watch_core::format_duration(timeout)),
        ))
    };
    tokio::time::timeout(timeout, work).await.unwrap_or_else(late)
}
