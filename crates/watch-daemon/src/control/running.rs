//! The requests by which a person runs a daemon.

use tokio::sync::oneshot;
use watch_jobs::MessageQueue;

use super::service::Service;
use crate::Error;
use crate::history::read_history;
use crate::host::{DaemonHost, ReloadOrder};
use crate::protocol::{
    self, AllKilled, Decided, Decision, PastWakes, Reloaded, Retried, Said, Stopped,
};

impl Service {
    fn daemon(&self) -> Result<&DaemonHost, Error> {
        self.host.as_ref().ok_or(Error::refused("only a daemon does that; ask one on its socket"))
    }

    /// Stores the message at once, and returns the wait for its answer.
    pub(super) fn say(
        &self,
        owner: &str,
        text: String,
    ) -> Result<impl Future<Output = Result<Said, Error>> + use<>, Error> {
        let can_listen =
            |host: &&DaemonHost| self.has_agent(owner) && host.profile().agent.is_some();
        let Some(host) = self.host.as_ref().filter(can_listen) else {
            return Err(Error::refused(
                "there is no agent to say it to; give the `--profile` of a daemon that has one",
            ));
        };
        if text.trim().is_empty() {
            return Err(Error::refused("the message is empty; say something"));
        }
        let Some(answer) = host.messages.add(text) else {
            return Err(Error::refused(
                "too many messages wait for the agent; try again when it has caught up",
            ));
        };
        self.registry.inbox(owner).operator_spoke();
        Ok(async { answer.await.map_err(|_| Error::failed("the daemon is stopping"))? })
    }

    pub(super) fn decide(&self, approval: &str, decision: Decision) -> Result<Decided, Error> {
        self.daemon()?.approvals.answer(approval, decision)
    }

    pub(super) fn retry(&self, owner: &str) -> Retried {
        let wakes = self.registry.inbox(owner).retry();
        let host = self.host.as_ref().filter(|_| self.has_agent(owner));
        host.inspect(|host| host.approvals.forget_refusals());
        Retried {
            wakes,
            messages: host.map_or(0, |host| host.messages.change(MessageQueue::retry)),
        }
    }

    pub(super) async fn history(
        &self,
        owner: String,
        request: protocol::GetHistory,
    ) -> Result<PastWakes, Error> {
        let place = self.daemon()?.profile().place.clone();
        let read = move || read_history(&place, Some(&owner), &request);
        tokio::task::spawn_blocking(read).await.map_err(Error::failed)?
    }

    /// Side by side, since each command may take its grace. They begin in batches, so that
    /// other requests are answered meanwhile.
    pub(super) async fn kill_all(&self, owner: &str) -> AllKilled {
        const BATCH: usize = 16;
        let jobs = self.registry.list(Some(owner));
        let running = jobs.into_iter().filter(|job| job.settlement.is_none() && self.may_kill(job));
        let ids: Vec<_> = running.map(|job| job.info.id.clone()).collect();
        let mut kills = Vec::new();
        for id in ids {
            let (service, owner) = (self.clone(), owner.to_owned());
            kills.push(tokio::spawn(async move { service.kill(&owner, &id).await }));
            if kills.len() % BATCH == 0 {
                tokio::task::yield_now().await;
            }
        }
        let mut jobs = Vec::new();
        for kill in kills {
            jobs.extend(kill.await.ok().and_then(Result::ok));
        }
        AllKilled { jobs }
    }

    pub(super) async fn reload(&self, request: protocol::Reload) -> Result<Reloaded, Error> {
        let (answer, outcome) = oneshot::channel();
        let order = ReloadOrder { moved_to: request.profile, answer };
        let _ = self.daemon()?.reloads.send(order).await;
        let failures = outcome.await.map_err(|_| Error::failed("the daemon is stopping"))??;
        Ok(Reloaded { failures })
    }

    pub(super) async fn stop(&self) -> Result<Stopped, Error> {
        let host = self.daemon()?;
        host.stopping.cancel();
        host.stopped.wait().await.clone()?;
        Ok(Stopped { pid: std::process::id() })
    }

    /// Waits until a daemon has begun to stop.
    pub(super) async fn closing(&self) {
        match &self.host {
            Some(host) => host.stopping.cancelled().await,
            None => std::future::pending().await,
        }
    }
}
