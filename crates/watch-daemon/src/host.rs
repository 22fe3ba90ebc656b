//! What the parts of a running daemon share.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::Instant;
use watch_jobs::{ExecOutput, Judgement, LocalRegistry, Reader, Triage, Wake};

use crate::history::HistoryFile;
use crate::hooks::Hooks;
use crate::journal::Journal;
use crate::messages::Messages;
use crate::profile::OWNER;
use crate::protocol::{PastOutcome, PastWake, Trouble, TroubleKind};
use crate::troubles::Troubles;
use crate::{Error, Profile};

/// How many wakes the triage command has dropped.
const DROPPED: &str = "dropped_wakes";

/// A request to reload, and where its result goes: the watches that could not be armed.
pub(crate) type ReloadOrder = oneshot::Sender<Result<Vec<String>, Error>>;

/// Takes the wakes that the agent reads within one turn. It is closed once that turn is over.
pub(crate) type AgentTurn = mpsc::UnboundedSender<Wake>;

pub(crate) fn tool_reader() -> Reader {
    Reader::Advice("read more with job_output".into())
}

/// How far the daemon is on its way out.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Phase {
    Running,
    Stopping,
    Stopped(Result<(), Error>),
}

#[derive(Debug, Clone)]
pub(crate) struct DaemonHost {
    pub(crate) registry: LocalRegistry,
    pub(crate) profiles: watch::Receiver<Arc<Profile>>,
    pub(crate) journal: Journal,
    pub(crate) history: HistoryFile,
    pub(crate) hooks: Hooks,
    pub(crate) troubles: Troubles,
    pub(crate) messages: Messages,
    /// The agent's turn, while one runs.
    pub(crate) turn: watch::Sender<Option<AgentTurn>>,
    pub(crate) reloads: mpsc::Sender<ReloadOrder>,
    pub(crate) phase: watch::Sender<Phase>,
}

impl DaemonHost {
    pub(crate) fn profile(&self) -> Arc<Profile> {
        self.profiles.borrow().clone()
    }

    pub(crate) fn begin_to_stop(&self) {
        if *self.phase.borrow() == Phase::Running {
            self.phase.send_replace(Phase::Stopping);
        }
    }

    /// Waits until the daemon has begun to stop.
    pub(crate) async fn stopping(&self) {
        let _ = self.phase.subscribe().wait_for(|phase| *phase != Phase::Running).await;
    }

    /// Waits until every process has ended and the state is saved, or cannot be.
    pub(crate) async fn stopped(&self) -> Result<(), Error> {
        let mut phases = self.phase.subscribe();
        loop {
            if let Phase::Stopped(outcome) = &*phases.borrow_and_update() {
                return outcome.clone();
            }
            let _ = phases.changed().await;
        }
    }

    /// Asks the profile's triage command about a wake. One that it rejects is booked as dropped.
    pub(crate) async fn triage_rejects(&self, owner: &str, wake: &Wake) -> bool {
        let profile = self.profile();
        let Some(command) = &profile.triage else { return false };
        let started = Instant::now();
        match Triage::new(profile.exec(command, ExecOutput::Captured)).judge(wake).await {
            Judgement::Drop => {
                self.history
                    .add(owner, PastWake::of(wake, PastOutcome::Dropped, started.elapsed()));
                self.registry.set_note(DROPPED, &(self.dropped_wakes() + 1).to_string());
                true
            }
            Judgement::Failed(cause) => {
                self.journal.failure(&format!("triage failed ({cause}), so wake {} goes", wake.id));
                false
            }
            Judgement::Pass => false,
        }
    }

    pub(crate) fn dropped_wakes(&self) -> u64 {
        self.registry.note(DROPPED).and_then(|count| count.parse().ok()).unwrap_or(0)
    }

    /// What is set aside waits for a person.
    pub(crate) fn review_set_aside(&self) {
        let count =
            self.registry.inbox(OWNER).state().set_aside + self.messages.queue().set_aside();
        if count == 0 {
            self.troubles.clear(TroubleKind::SetAside);
        } else {
            let text = format!("{count} prompt(s) kept failing and wait for `watch retry`");
            self.troubles.raise(Trouble::new(TroubleKind::SetAside, &text));
        }
    }
}
