//! The ACP agent's session: opening, resuming and renewing it, and what it has been told.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use watch_jobs::LocalRegistry;

use super::acp::{Process, Tools, Turn};
use super::brief::{Brief, Told};
use crate::journal::Journal;
use crate::profile::Agent;

const NOTE: &str = "session";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Session {
    id: String,
    #[serde(flatten)]
    told: Told,
    wakes: u64,
}

/// One prompt for the agent.
pub(super) struct Prompt<'a> {
    /// What the session has not had of it goes first.
    pub(super) brief: Brief,
    pub(super) text: &'a str,
    pub(super) is_wake: bool,
    /// Try it in a new session, and stay there if it works.
    pub(super) try_fresh: bool,
    pub(super) timeout: Duration,
}

pub(super) struct Conversation {
    registry: LocalRegistry,
    journal: Journal,
    tools: Option<Tools>,
    process: Option<Process>,
    session: Option<Session>,
    /// Whether the running process has the session open.
    is_open: bool,
}

impl Conversation {
    pub(super) fn new(registry: LocalRegistry, journal: Journal, tools: Option<Tools>) -> Self {
        let session = registry.note(NOTE).and_then(|note| serde_json::from_str(&note).ok());
        Self { registry, journal, tools, process: None, session, is_open: false }
    }

    /// Whether the agent was offered our MCP server and would not have it.
    pub(super) fn has_refused_tools(&self) -> bool {
        self.tools.is_some() && self.is_open && !self.has_tools()
    }

    pub(super) fn has_tools(&self) -> bool {
        self.process.as_ref().is_some_and(Process::has_tools)
    }

    /// Starts the agent if need be, and resumes the session or opens a new one. Returns its id.
    pub(super) async fn open(&mut self, agent: &Agent) -> Result<String, String> {
        let is_current = |process: &mut Process| {
            let started_as = &process.agent;
            (&started_as.command, &started_as.workdir, started_as.permissions)
                == (&agent.command, &agent.workdir, agent.permissions)
                && process.is_alive()
        };
        if !self.process.as_mut().is_some_and(is_current) || !self.is_open {
            self.resume_or_begin(agent).await?;
            self.is_open = true;
        }
        Ok(self.session.clone().unwrap_or_default().id)
    }

    async fn resume_or_begin(&mut self, agent: &Agent) -> Result<(), String> {
        let earlier = self.session.clone();
        let mut process = self.restart(agent).await?;
        if let Some(session) = earlier {
            if process.reopen(&session.id).await {
                return Ok(());
            }
            // A session that kills the agent as it loads would do so at every try.
            if !process.is_alive() {
                process = self.restart(agent).await?;
            }
        }
        let id = process.new_session().await?;
        self.keep(Session { id, ..Session::default() });
        Ok(())
    }

    async fn restart(&mut self, agent: &Agent) -> Result<&mut Process, String> {
        self.stop().await;
        let process = Process::spawn(agent, self.tools.clone(), &self.journal).await?;
        let process = self.process.insert(process);
        process.initialize().await?;
        Ok(process)
    }

    pub(super) async fn turn(&mut self, agent: &Agent, prompt: Prompt<'_>) -> Result<Turn, String> {
        let before = self.session.as_ref().map(|session| session.id.clone());
        let opened = self.open(agent).await?;
        if before.is_some_and(|before| before != opened) {
            self.journal.write(&format!("new session {opened}: the last one could not be resumed"));
        }
        let (Some(process), Some(current)) = (&mut self.process, self.session.clone()) else {
            return Err("the agent is not running".into());
        };
        let is_old = agent.fresh_session_after > 0 && current.wakes >= agent.fresh_session_after;
        let mut session = current.clone();
        if is_old || prompt.try_fresh {
            session = Session { id: process.new_session().await?, ..Session::default() };
        }
        let text = prompt.brief.followed_by(prompt.text, &session.told);
        let turn = process.prompt(&session.id, &text, prompt.timeout).await;
        if turn.is_ok() {
            session.told = prompt.brief.told();
            session.wakes += u64::from(prompt.is_wake);
        }
        let moves = is_old || turn.is_ok();
        if session.id != current.id {
            process.close_session(if moves { &current.id } else { &session.id }).await;
            if moves {
                let why = if is_old {
                    format!("the last one had {} wakes", current.wakes)
                } else {
                    "a wake kept failing in the last one".into()
                };
                self.journal.write(&format!("new session {}: {why}", session.id));
            }
        }
        if !process.is_alive() {
            self.stop().await;
        }
        if moves {
            self.keep(session);
        }
        turn
    }

    fn keep(&mut self, session: Session) {
        self.registry.set_note(NOTE, &serde_json::json!(session).to_string());
        self.session = Some(session);
    }

    /// Waits until an idle agent exits by itself, and says how it did.
    pub(super) async fn exited(&mut self) -> String {
        match &mut self.process {
            Some(process) => process.exited().await,
            None => std::future::pending().await,
        }
    }

    pub(super) async fn stop(&mut self) {
        self.is_open = false;
        if let Some(process) = self.process.take() {
            process.stop().await;
        }
    }
}
