//! A client waits for a wake, and says that it has read it.

use std::ops::ControlFlow;

use futures_util::stream::{FuturesUnordered, StreamExt};
use watch_jobs::{JobId, Lease, Outcome, Reader, Sink, Take, Wake};

use super::service::Service;
use crate::host::{AgentTurn, DaemonHost, tool_reader};
use crate::profile::OWNER;
use crate::protocol::{self, PastWake};
use crate::{Error, ErrorCode, Profile};

/// A client as a sink. Its connection gets the lease, since the client says later how it went.
pub(super) struct Handover {
    /// The daemon whose triage judges the wake, and the owner's name.
    pub(super) judge: Option<(DaemonHost, String)>,
}

impl Sink for Handover {
    type End = Lease;

    async fn rejects(&mut self, wake: &Wake) -> bool {
        let Some((host, owner)) = &self.judge else { return false };
        host.triage_rejects(owner, wake).await
    }

    async fn send(&mut self, wake: Lease) -> ControlFlow<Lease> {
        ControlFlow::Break(wake)
    }
}

impl Service {
    pub(super) async fn wait(&self, owner: &str, request: &protocol::Wait) -> Result<Lease, Error> {
        if !request.by_model {
            self.require_no_agent(owner)?;
        }
        // Setting a reader stores the owner, which one that never armed anything is not worth.
        if let Some(profile) = self.profile()
            && !self.has_agent(owner)
            && self.registry.with_hub(|hub| hub.jobs_of(owner).next().is_some())
        {
            let reader =
                if request.by_model { tool_reader() } else { shell_reader(&profile, owner) };
            self.registry.inbox(owner).set_reader(reader);
        }
        let names = request.jobs.iter().chain(&request.job);
        let jobs = names.map(|name| self.newest_job(owner, name)).collect::<Result<Vec<_>, _>>()?;
        if request.end {
            self.until_ended(&jobs).await;
        }
        let mut takes: FuturesUnordered<_> = if jobs.is_empty() {
            [self.take_wake(owner, None)].into_iter().collect()
        } else {
            jobs.iter().map(|job| self.take_wake(owner, Some(job))).collect()
        };
        while let Some(taken) = takes.next().await {
            if let Some(wake) = taken {
                return Ok(wake);
            }
        }
        Err(Error::new(
            ErrorCode::Nothing,
            "nothing can arrive: no such watch is running, and no notice is held",
        ))
    }

    /// `None` if nothing can arrive.
    async fn take_wake(&self, owner: &str, job: Option<&str>) -> Option<Lease> {
        let how = if self.has_agent(owner) { Take::WithinTurn(job) } else { Take::Free(job) };
        let mut sink = Handover { judge: self.host.clone().map(|host| (host, owner.to_owned())) };
        self.registry.inbox(owner).deliver(how, &mut sink).await
    }

    /// A job whose queue is full cannot end until a wake has been taken, so that counts too.
    async fn until_ended(&self, jobs: &[String]) {
        let ended = self.registry.until(|hub| {
            let has_ended = |id: &String| hub.job(id).is_none_or(|job| job.settlement.is_some());
            let is_paused = |id: &String| hub.paused().contains(&JobId::from(id.as_str()));
            (jobs.iter().all(has_ended) || jobs.iter().any(is_paused)).then_some(())
        });
        ended.await;
    }

    /// Whoever waits for a label means the run that was started last.
    fn newest_job(&self, owner: &str, name: &str) -> Result<String, Error> {
        let jobs = self.registry.list(Some(owner));
        let by_id = jobs.iter().find(|job| job.info.id == name);
        match by_id.or_else(|| jobs.iter().rfind(|job| job.info.label == name)) {
            Some(job) => Ok(job.info.id.clone()),
            None => Ok(self.registry.job(owner, name)?.info.id),
        }
    }

    /// The turn of the daemon's agent that a wake handed over now belongs to.
    pub(super) fn running_turn(&self, owner: &str) -> Option<AgentTurn> {
        self.host.as_ref().filter(|_| owner == OWNER)?.turn.borrow().clone()
    }

    /// The owner has read a wake. If it was handed over in an agent's `turn`, it is acknowledged
    /// only if that turn succeeds.
    pub(super) fn acknowledge(&self, wake: Lease, turn: Option<AgentTurn>) {
        match turn {
            // The turn ended before the model could see the wake, so it comes again.
            Some(turn) if turn.is_closed() => drop(wake),
            Some(turn) => _ = turn.send(wake.keep()),
            None => {
                if let Some(host) = &self.host {
                    host.history.add(wake.owner(), PastWake::read(&wake));
                }
                wake.conclude(Outcome::Acknowledged);
            }
        }
    }
}

fn shell_reader(profile: &Profile, owner: &str) -> Reader {
    let mut command = format!("watch output {{job}}{}", profile.place.option());
    let is_default = owner == OWNER || (profile.place.file().is_none() && owner.starts_with('/'));
    if !is_default && let Ok(owner) = shlex::try_quote(owner) {
        command.push_str(&format!(" --owner {owner}"));
    }
    Reader::Advice(watch_core::one_line(&format!("read more with `{command}`"), usize::MAX))
}
