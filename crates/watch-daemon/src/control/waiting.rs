//! A client waits for a wake, and says that it has read it.

use watch_jobs::{Inbox, Reader, Take, Wake};

use super::service::{Service, tool_reader};
use super::wire::Fault;
use crate::Profile;
use crate::agent::{Fate, TurnId};
use crate::profile::OWNER;
use crate::protocol::{self, PastWake};

/// Gives a wake back if the wait for it ends while it is being judged.
struct Undecided<'a> {
    inbox: &'a Inbox,
    wake: Option<u64>,
}

impl Drop for Undecided<'_> {
    fn drop(&mut self) {
        if let Some(wake) = self.wake {
            self.inbox.give_back(wake, false);
        }
    }
}

impl Service {
    pub(super) async fn wait(&self, owner: &str, request: &protocol::Wait) -> Result<Wake, Fault> {
        if !request.by_model {
            self.require_no_agent(owner)?;
        }
        // Setting a reader stores the owner, which one that never armed anything is not worth.
        if let Some(profile) = self.profile()
            && !self.has_agent(owner)
            && self.registry.has_jobs(owner)
        {
            let reader =
                if request.by_model { tool_reader() } else { shell_reader(&profile, owner) };
            self.registry.inbox(owner).set_reader(reader);
        }
        let job = request.job.as_ref().map(|name| self.newest_job(owner, name)).transpose()?;
        self.next_wake(owner, job.as_deref()).await.ok_or_else(|| {
            Fault::new(
                "nothing",
                "nothing can arrive: no such watch is running, and no notice is held",
            )
        })
    }

    /// Whoever waits for a label means the run that was started last.
    fn newest_job(&self, owner: &str, name: &str) -> Result<String, Fault> {
        let jobs = self.registry.list(Some(owner));
        let by_id = jobs.iter().find(|job| job.info.id == name);
        match by_id.or_else(|| jobs.iter().rfind(|job| job.info.label == name)) {
            Some(job) => Ok(job.info.id.clone()),
            None => Ok(self.registry.job(owner, name)?.info.id),
        }
    }

    /// A daemon's agent pays for it, since a cap that waiting could pass would be no cap.
    async fn next_wake(&self, owner: &str, job: Option<&str>) -> Option<Wake> {
        let inbox = self.registry.inbox(owner);
        loop {
            let wake = if self.has_agent(owner) {
                inbox.take(Take::WithinTurn(job)).await?
            } else {
                inbox.take(Take::Free(job)).await?
            };
            let Some(host) = &self.host else { return Some(wake) };
            let mut undecided = Undecided { inbox: &inbox, wake: Some(wake.id) };
            let is_rejected = host.triage_rejects(owner, &wake).await;
            undecided.wake = None;
            if !is_rejected {
                return Some(wake);
            }
            inbox.drop_wake(wake.id);
        }
    }

    /// The turn of the daemon's agent that a wake handed over now belongs to.
    pub(super) fn running_turn(&self, owner: &str) -> Option<TurnId> {
        if owner != OWNER {
            return None;
        }
        self.host.as_ref()?.waited.running_turn()
    }

    /// The owner has read a wake. One that was handed over in an agent's `turn` fares as that does.
    pub(super) fn acknowledge(&self, owner: &str, wake: Wake, turn: Option<TurnId>) {
        let inbox = self.registry.inbox(owner);
        let fate = match self.host.as_ref().zip(turn) {
            Some((host, turn)) => host.waited.read(turn, wake),
            None => Fate::Acknowledged(wake),
        };
        match fate {
            Fate::Open => {}
            Fate::InDoubt(wake) => inbox.give_back(wake.id, true),
            Fate::Acknowledged(wake) => {
                inbox.acknowledge(wake.id);
                if let Some(host) = &self.host {
                    host.history.add(owner, PastWake::read(&wake));
                }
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
    Reader::Advice(format!("read more with `{command}`"))
}
