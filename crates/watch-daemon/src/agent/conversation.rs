//! The ACP agent's session: opening, resuming and renewing it, and what it has been told.

use serde::{Deserialize, Serialize};

use super::acp::{Incoming, Process, Tools};
use super::brief::{Briefed, joined};
use super::turn::{Deeds, Prompt, Turn, TurnEnd, TurnError};
use crate::host::DaemonHost;
use crate::journal::safe_line;
use crate::profile::Agent;
use crate::protocol::{PROVENANCE, Usage};

const NOTE: &str = "session";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Session {
    id: String,
    #[serde(flatten)]
    told: Briefed,
    wakes: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    usage: Option<Usage>,
}

impl Session {
    /// Why it should have no more wakes, if that is so.
    fn reason_to_renew(&self, agent: &Agent) -> Option<String> {
        // One that the brief alone fills would be no emptier for being new.
        if agent.fresh_session_after == 0 || self.wakes == 0 {
            return None;
        }
        if self.wakes >= agent.fresh_session_after {
            return Some(format!("the last one had {} wakes", self.wakes));
        }
        let usage = self.usage.as_ref().filter(|usage| usage.is_nearly_full())?;
        Some(format!("the last one held {} of {} tokens", usage.tokens, usage.max_tokens))
    }

    fn note_turn(&mut self, turn: &Turn, prompt: &Prompt) {
        match turn.stop {
            TurnEnd::Refusal => self.told = Briefed::default(),
            TurnEnd::MaxTokens | TurnEnd::NoOutput => {}
            _ => self.told = prompt.brief.told(),
        }
        self.wakes += u64::from(prompt.name.wake().is_some());
        self.usage = turn.usage.clone().or(self.usage.take());
    }
}

pub(super) struct Conversation {
    host: DaemonHost,
    tools: Option<Tools>,
    process: Option<Process>,
    incoming: Incoming,
    session: Option<Session>,
    /// Whether the running process has the session open.
    is_open: bool,
    /// The entry that says why the last session was left, until it has been journalled.
    lost_session: Option<String>,
}

impl Conversation {
    pub(super) fn new(host: DaemonHost, tools: Option<Tools>) -> Self {
        let session = host.registry.note(NOTE).and_then(|note| serde_json::from_str(&note).ok());
        let incoming = Incoming::new(&host);
        Self { host, tools, process: None, incoming, session, is_open: false, lost_session: None }
    }

    /// Whether the agent was offered our MCP server and would not have it.
    pub(super) fn has_refused_tools(&self) -> bool {
        self.tools.is_some() && self.is_open && !self.has_tools()
    }

    pub(super) fn has_tools(&self) -> bool {
        self.process.as_ref().is_some_and(Process::has_tools)
    }

    /// Starts the agent if need be, and resumes the session or opens a new one. Returns its id.
    pub(super) async fn open(&mut self, agent: &Agent) -> Result<String, TurnError> {
        let is_current = |process: &mut Process| {
            let started_as = &process.agent;
            (&started_as.command, &started_as.workdir) == (&agent.command, &agent.workdir)
                && process.is_alive()
        };
        if !self.process.as_mut().is_some_and(is_current) || !self.is_open {
            self.resume_or_begin(agent).await?;
            self.is_open = true;
        }
        Ok(self.session.clone().unwrap_or_default().id)
    }

    /// Says why a new session had to be opened, if one had to.
    pub(super) fn report_lost_session(&mut self) {
        if let Some(entry) = self.lost_session.take() {
            self.host.journal.write(&entry);
        }
    }

    async fn resume_or_begin(&mut self, agent: &Agent) -> Result<(), TurnError> {
        let earlier = self.session.clone();
        let mut process = self.restart(agent).await?;
        let mut why_not = None;
        if let Some(session) = earlier {
            match process.reopen(&session.id).await {
                Ok(()) => return Ok(()),
                Err(error) if error.needs_login => return Err(error),
                Err(error) => why_not = Some(safe_line(&error.cause, 1000)),
            }
            // A session that kills the agent as it loads would do so at every try.
            if !process.is_alive() {
                process = self.restart(agent).await?;
            }
        }
        let id = process.new_session().await?;
        self.lost_session = why_not
            .map(|cause| format!("new session {id}: the last one could not be resumed: {cause}"));
        self.keep(Session { id, ..Session::default() });
        Ok(())
    }

    async fn restart(&mut self, agent: &Agent) -> Result<&mut Process, TurnError> {
        self.stop().await;
        let process = Process::spawn(agent, self.tools.clone(), &self.incoming, &self.host).await?;
        let process = self.process.insert(process);
        process.initialize().await?;
        Ok(process)
    }

    pub(super) async fn turn(
        &mut self,
        agent: &Agent,
        prompt: Prompt<'_>,
    ) -> Result<Turn, TurnError> {
        let turn = self.prompt_a_session(agent, prompt).await;
        // Agents read their credentials as they start.
        let needs_login = turn.as_ref().is_err_and(|error| error.needs_login);
        if needs_login || !self.process.as_mut().is_some_and(Process::is_alive) {
            self.stop().await;
        }
        turn
    }

    async fn prompt_a_session(
        &mut self,
        agent: &Agent,
        prompt: Prompt<'_>,
    ) -> Result<Turn, TurnError> {
        self.open(agent).await?;
        self.report_lost_session();
        let (Some(process), Some(current)) = (&mut self.process, self.session.clone()) else {
            return Err("the agent is not running".into());
        };
        let cost = current.usage.as_ref().and_then(|usage| usage.cost);
        self.host.meter.continue_session(&current.id, cost);
        let renewal = current.reason_to_renew(agent);
        let mut session = current.clone();
        if renewal.is_some() || prompt.try_fresh {
            session = Session { id: process.new_session().await?, ..Session::default() };
        }
        let briefing = prompt.brief.news(&session.told);
        let mut blocks = vec![joined(&briefing, prompt.text)];
        if prompt.name.wake().is_some() {
            blocks.push(format!("\n{PROVENANCE}"));
        }
        let mut turn = process.prompt(&session.id, blocks, &prompt).await;
        if let Ok(turn) = &mut turn {
            turn.briefing = briefing;
            session.note_turn(turn, &prompt);
            if turn.stop == TurnEnd::Finished {
                self.host.meter.note_turn(&session.id);
            }
        }
        if session.id == current.id {
            if turn.is_ok() {
                self.keep(session);
            }
        } else if renewal.is_some() || turn.as_ref().is_ok_and(|turn| !turn.stop.is_doubtful()) {
            process.close_session(&current.id).await;
            let why = renewal.unwrap_or("a wake kept failing in the last one".into());
            self.host.journal.write(&format!("new session {}: {why}", session.id));
            self.keep(session);
        } else {
            process.close_session(&session.id).await;
        }
        turn
    }

    /// What the agent did in the turn that is over.
    pub(super) fn take_deeds(&self) -> Deeds {
        self.incoming.take_deeds()
    }

    fn keep(&mut self, session: Session) {
        self.host.registry.set_note(NOTE, &serde_json::json!(session).to_string());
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
