//! Gives the profile's agent its turns, one at a time.

mod acp;
mod brief;
mod conversation;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::Instant;
use watch_core::format_duration;
use watch_jobs::{Exec, ExecOutput, Failure, Inbox, LocalRegistry, Reader, Wake};

use crate::Profile;
use crate::journal::Journal;
use crate::profile::{Agent, OWNER};
use acp::{Tools, Turn};
use brief::{Brief, Told};
use conversation::{Conversation, Prompt};

/// Set once any session has had the brief. After that, a restart buys no turn.
const INTRODUCED: &str = "introduced";
const LONGEST_BRIEF_BACKOFF: Duration = Duration::from_secs(5 * 60);
/// An operator's message is tried once, and once more after each of these waits.
const MESSAGE_BACKOFF: [u64; 3] = [1, 2, 4];
const NO_TIMEOUT: Duration = Duration::from_secs(3650 * 86_400);

pub(crate) struct Driver {
    registry: LocalRegistry,
    inbox: Inbox,
    profiles: watch::Receiver<Arc<Profile>>,
    journal: Journal,
    conversation: Conversation,
    /// When the brief is next tried on its own, and how long the wait after that is.
    introduction: (Instant, Duration),
}

impl Driver {
    pub(crate) fn new(
        registry: LocalRegistry,
        profiles: watch::Receiver<Arc<Profile>>,
        journal: Journal,
        program: Option<PathBuf>,
    ) -> Self {
        let place = profiles.borrow().place.clone();
        let tools = program.zip(place.file()).map(|(program, file)| Tools {
            program,
            arguments: ["mcp", "--profile", &file.to_string_lossy()].map(String::from).to_vec(),
            // Agents start their servers with little of the environment.
            environment: vec![(
                "XDG_STATE_HOME".into(),
                place.state_home.to_string_lossy().into_owned(),
            )],
        });
        let conversation = Conversation::new(registry.clone(), journal.clone(), tools);
        let introduction = (Instant::now(), Duration::from_secs(1));
        Self {
            inbox: registry.inbox(OWNER),
            registry,
            profiles,
            journal,
            conversation,
            introduction,
        }
    }

    /// Writes the `up` line and the `failures` of the boot, then works until `stopped`.
    pub(crate) async fn run(
        mut self,
        failures: Vec<String>,
        announced: oneshot::Sender<()>,
        mut messages: mpsc::Receiver<String>,
        mut stopped: watch::Receiver<bool>,
    ) {
        let work = async {
            self.announce(failures).await;
            let _ = announced.send(());
            loop {
                self.step(&mut messages).await;
            }
        };
        tokio::select! {
            biased;
            _ = stopped.wait_for(|&stopped| stopped) => {}
            _ = work => {}
        }
        self.conversation.stop().await;
    }

    async fn announce(&mut self, mut failures: Vec<String>) {
        let profile = self.profiles.borrow().clone();
        let state = match &profile.agent {
            None => "no agent; wakes wait for `watch wait`".to_owned(),
            Some(agent) if !agent.is_acp => "exec agent".to_owned(),
            Some(agent) => match self.conversation.open(agent).await {
                Ok(session) => format!("session {}", watch_core::one_line(&session, 200)),
                Err(cause) => {
                    failures.push(format!("the agent failed to start: {cause}"));
                    self.postpone_introduction();
                    "no session yet".to_owned()
                }
            },
        };
        self.journal.write(&format!("up — {state}"));
        if self.conversation.has_refused_tools() {
            self.journal.write("the agent refuses MCP servers, so it cannot arm watches itself");
        }
        failures.iter().for_each(|failure| self.journal.failure(failure));
    }

    async fn step(&mut self, messages: &mut mpsc::Receiver<String>) {
        let profile = self.profiles.borrow_and_update().clone();
        if !profile.agent.as_ref().is_some_and(|agent| agent.is_acp) {
            self.conversation.stop().await;
        }
        self.choose_reader(&profile);
        let Some(agent) = &profile.agent else {
            return self.profiles.changed().await.unwrap_or_default();
        };
        let needs_brief = agent.is_acp && self.registry.note(INTRODUCED).is_none();
        if needs_brief && self.introduction.0 <= Instant::now() {
            return self.introduce(&profile, agent).await;
        }
        tokio::select! {
            biased;
            _ = self.profiles.changed() => {}
            Some(message) = messages.recv() => self.say(&profile, agent, &message).await,
            exit = self.conversation.exited() => {
                self.journal.failure(&format!("{exit}; it is started again for the next wake"));
                self.conversation.stop().await;
            }
            wake = self.inbox.next_wake() => self.deliver(&profile, agent, &wake).await,
            () = tokio::time::sleep_until(self.introduction.0), if needs_brief => {}
        }
    }

    async fn introduce(&mut self, profile: &Profile, agent: &Agent) {
        match self.turn(profile, agent, "", None).await {
            Ok(()) => self.inbox.other_prompt_succeeded(),
            Err(cause) => {
                let wait = format_duration(self.postpone_introduction());
                self.journal.failure(&format!("the brief failed: {cause}; trying again in {wait}"));
            }
        }
    }

    fn postpone_introduction(&mut self) -> Duration {
        let wait = self.introduction.1;
        self.introduction = (Instant::now() + wait, LONGEST_BRIEF_BACKOFF.min(wait * 2));
        wait
    }

    async fn say(&mut self, profile: &Profile, agent: &Agent, message: &str) {
        for wait in MESSAGE_BACKOFF.map(Some).into_iter().chain([None]) {
            let Err(cause) = self.turn(profile, agent, message, None).await else {
                return self.inbox.other_prompt_succeeded();
            };
            let next = wait.map_or("giving up, so say it again".into(), |wait| {
                format!("trying again in {wait}s")
            });
            self.journal.failure(&format!("an operator's message failed: {cause}; {next}"));
            tokio::time::sleep(Duration::from_secs(wait.unwrap_or(0))).await;
        }
    }

    async fn deliver(&mut self, profile: &Profile, agent: &Agent, wake: &Wake) {
        let Err(cause) = self.turn(profile, agent, &wake.text, Some(wake)).await else {
            return self.inbox.acknowledge(wake.id);
        };
        let next = match self.inbox.fail(wake.id) {
            Failure::RetryIn(wait) => format!("trying again in {}", format_duration(wait)),
            _ => {
                "it keeps failing while other prompts work, so it is set aside until `watch retry`"
                    .into()
            }
        };
        self.journal.failure(&format!("wake {} failed: {cause}; {next}", wake.id));
    }

    async fn turn(
        &mut self,
        profile: &Profile,
        agent: &Agent,
        text: &str,
        wake: Option<&Wake>,
    ) -> Result<(), String> {
        let try_fresh =
            wake.is_some_and(|wake| suspects_context(wake.failures, self.inbox.state().failures));
        let timeout = if agent.turn_timeout.is_zero() { NO_TIMEOUT } else { agent.turn_timeout };
        let brief = Brief::new(profile, &self.registry);
        let prompt = Prompt { brief, text, is_wake: wake.is_some(), try_fresh, timeout };
        self.inbox.set_busy(true);
        let turn = if agent.is_acp {
            self.conversation.turn(agent, prompt).await
        } else {
            run_once(agent, prompt).await
        };
        self.inbox.set_busy(false);
        let Turn { closing_text, unusual_stop } = turn?;
        if agent.is_acp && self.registry.note(INTRODUCED).is_none() {
            self.registry.set_note(INTRODUCED, "yes");
        }
        if profile.journal && !closing_text.trim().is_empty() {
            self.journal.write(&closing_text);
        }
        unusual_stop.into_iter().for_each(|reason| {
            self.journal.write(&format!("the turn ended with stop reason {reason}"))
        });
        Ok(())
    }

    fn choose_reader(&self, profile: &Profile) {
        self.inbox.set_reader(match self.conversation.has_tools() {
            true => crate::control::tool_reader(),
            false => Reader::Folder(profile.place.state().to_owned()),
        });
    }
}

/// A full context has no standard signal, so a wake that keeps failing is tried in a new session.
/// Ever more rarely, though: if the cause is an outage, its end would cost the session's history.
fn suspects_context(wake_failures: u32, failures_in_a_row: u32) -> bool {
    let is_due = |failures: u32| failures.is_multiple_of(3) && (failures / 3).is_power_of_two();
    is_due(wake_failures) || (failures_in_a_row > 3 && is_due(failures_in_a_row))
}

async fn run_once(agent: &Agent, prompt: Prompt<'_>) -> Result<Turn, String> {
    let mut exec = Exec::new(agent.command.clone(), ExecOutput::Captured);
    exec.workdir = Some(agent.workdir.clone());
    let text = prompt.brief.followed_by(prompt.text, &Told::default());
    match tokio::time::timeout(prompt.timeout, exec.run(&text)).await {
        Ok(Ok(closing_text)) => Ok(Turn { closing_text, unusual_stop: None }),
        Ok(Err(error)) if error.raw_os_error().is_some() => Err(agent.cannot_start(&error)),
        Ok(Err(exit)) => Err(format!("the agent exited ({exit})")),
        Err(_) => Err(format!("timed out after {}", format_duration(prompt.timeout))),
    }
}
