//! What the parts of a running daemon share.

use std::sync::Arc;

use tokio::sync::{SetOnce, mpsc, oneshot, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use watch_jobs::{ExecOutput, Inbox, Judgement, LocalRegistry, Reader, StderrTail, Wake};

use crate::agent::usage::Meter;
use crate::approvals::Approvals;
use crate::history::HistoryFile;
use crate::hooks::Hooks;
use crate::journal::Journal;
use crate::messages::Messages;
use crate::protocol::{PastOutcome, PastWake, Trouble, TroubleKind};
use crate::troubles::Troubles;
use crate::{Error, Profile};

/// How many wakes the triage command has dropped.
const DROPPED: &str = "dropped_wakes";

/// A request to reload.
pub(crate) struct ReloadOrder {
    /// Where the caller has found the profile.
    pub(crate) moved_to: Option<std::path::PathBuf>,
    /// Gets the watches that could not be armed.
    pub(crate) answer: oneshot::Sender<Result<Vec<String>, Error>>,
}

/// Takes the wakes that the agent reads within one turn. It is closed once that turn is over.
pub(crate) type AgentTurn = mpsc::UnboundedSender<Wake>;

pub(crate) fn tool_reader() -> Reader {
    Reader::Advice("read more with job_output".into())
}

#[derive(Debug, Clone)]
pub(crate) struct DaemonHost {
    pub(crate) registry: LocalRegistry,
    /// The inbox of the profile itself.
    pub(crate) inbox: Inbox,
    pub(crate) profiles: watch::Sender<Arc<Profile>>,
    pub(crate) agent_stderr: StderrTail,
    pub(crate) journal: Journal,
    pub(crate) history: HistoryFile,
    pub(crate) hooks: Hooks,
    pub(crate) troubles: Troubles,
    pub(crate) messages: Messages,
    pub(crate) approvals: Approvals,
    pub(crate) meter: Meter,
    /// The agent's turn, while one runs.
    pub(crate) turn: watch::Sender<Option<AgentTurn>>,
    pub(crate) reloads: mpsc::Sender<ReloadOrder>,
    /// Cancelled once the daemon begins to stop.
    pub(crate) stopping: CancellationToken,
    /// Set once every process has ended and the state is saved, or cannot be.
    pub(crate) stopped: Arc<SetOnce<Result<(), Error>>>,
}

impl DaemonHost {
    pub(crate) fn profile(&self) -> Arc<Profile> {
        self.profiles.borrow().clone()
    }

    /// Asks the profile's triage command about a wake. One that it rejects is booked as dropped.
    pub(crate) async fn triage_rejects(&self, owner: &str, wake: &Wake) -> bool {
        let profile = self.profile();
        let Some(command) = &profile.triage else { return false };
        let started = Instant::now();
        match profile.exec(command, ExecOutput::Captured).triage(wake).await {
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
        let count = self.inbox.state().set_aside + self.messages.queue().set_aside();
        if count == 0 {
            self.troubles.clear(TroubleKind::SetAside);
        } else {
            let text = format!("{count} prompt(s) were not dealt with, and wait for `watch retry`");
            self.troubles.raise(Trouble::new(TroubleKind::SetAside, &text));
        }
    }
}
