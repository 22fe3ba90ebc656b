//! Gives the profile's agent its turns, one at a time.

mod acp;
mod brief;
mod conversation;
mod exec;
mod forwarder;
mod outcome;
mod turn;
pub(crate) mod usage;
mod waited;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{oneshot, watch};
use watch_budget::{Backoff, LONGEST_BACKOFF};
use watch_core::format_duration;
use watch_jobs::{Inbox, OperatorMessage, Reader, StderrTail, Wake};

use crate::Profile;
use crate::host::Host;
use crate::profile::{Agent, OWNER};
use acp::{SLOW_SETUP, Tools};
use brief::Brief;
use conversation::Conversation;
use forwarder::Forwarder;
use outcome::{Outcomes, describe_retry};
use turn::{Prompt, TurnError};
pub(crate) use waited::{Fate, TurnId, WaitedWakes};

/// Set in the agent's environment. Our plugins then stand down, since their tools would pass
/// `allow_commands`.
const IN_DAEMON: (&str, &str) = ("WATCH_DAEMON", "1");
/// Set once any session has had the brief. After that, a restart buys no turn.
const INTRODUCED: &str = "introduced";
const NO_TIMEOUT: Duration = Duration::from_secs(3650 * 86_400);

pub(crate) struct Driver {
    host: Host,
    inbox: Inbox,
    profiles: watch::Receiver<Arc<Profile>>,
    conversation: Conversation,
    outcomes: Outcomes,
    stderr: StderrTail,
    /// When the brief is next tried on its own.
    introduction: Backoff,
}

impl Driver {
    pub(crate) fn new(host: &Host, program: Option<PathBuf>) -> Self {
        let place = &host.profile().place;
        let tools = program.zip(place.file()).map(|(program, file)| Tools {
            program,
            arguments: ["mcp", "--profile", &file.to_string_lossy()].map(String::from).to_vec(),
            // Agents start their servers with little of the environment.
            environment: vec![(
                "XDG_STATE_HOME".into(),
                place.state_home.to_string_lossy().into_owned(),
            )],
        });
        let stderr = StderrTail::default();
        let (registry, journal) = (host.registry.clone(), host.journal.clone());
        Self {
            host: host.clone(),
            inbox: host.registry.inbox(OWNER),
            profiles: host.profiles.clone(),
            conversation: Conversation::new(registry, journal, stderr.clone(), tools),
            outcomes: Outcomes::new(host, stderr.clone()),
            stderr,
            introduction: Backoff::up_to(LONGEST_BACKOFF),
        }
    }

    /// Writes the `up` line, then works until the daemon stops. `announced` is told when other
    /// entries may follow, which is before that line only if the agent is slow to start.
    pub(crate) async fn run(mut self, announced: oneshot::Sender<()>) {
        let host = self.host.clone();
        let work = async {
            self.announce(announced).await;
            loop {
                self.step().await;
            }
        };
        tokio::select! {
            biased;
            () = host.stopping() => {}
            _ = work => {}
        }
        self.conversation.stop().await;
    }

    async fn announce(&mut self, announced: oneshot::Sender<()>) {
        let mut starting = std::pin::pin!(self.start());
        let is_slow = tokio::time::timeout(SLOW_SETUP, &mut starting).await.is_err();
        let _ = announced.send(());
        if is_slow {
            starting.await;
        }
    }

    async fn start(&mut self) {
        let profile = self.host.profile();
        let journal = &self.host.journal;
        if let Some(edge) = &profile.edge {
            return journal.write(&format!("up — wakes go to {}", edge.describe()));
        }
        let agent = match &profile.agent {
            None => return journal.write("up — no agent; wakes wait for `watch wait`"),
            Some(agent) if !agent.is_acp => return journal.write("up — exec agent"),
            Some(agent) => agent,
        };
        match self.conversation.open(agent).await {
            Ok(session) => {
                journal.write(&format!("up — session {}", watch_core::one_line(&session, 200)));
                self.conversation.report_lost_session();
                if self.conversation.has_refused_tools() {
                    journal.write("the agent refuses MCP servers, so it cannot arm watches itself");
                }
            }
            Err(error) => {
                journal.write("up — no session yet");
                journal.failure(&format!("the agent failed to start: {error}"));
                self.introduction.fail(Instant::now());
                self.outcomes.note_failure(&error).await;
            }
        }
    }

    async fn step(&mut self) {
        let profile = self.profiles.borrow_and_update().clone();
        if !profile.agent.as_ref().is_some_and(|agent| agent.is_acp) {
            self.conversation.stop().await;
        }
        self.choose_reader(&profile);
        self.outcomes.review(&profile);
        if let Some(edge) = &profile.edge {
            return tokio::select! {
                _ = self.profiles.changed() => {}
                () = Forwarder::new(&self.host, edge).run() => {}
            };
        }
        let Some(agent) = &profile.agent else {
            return self.profiles.changed().await.unwrap_or_default();
        };
        let needs_brief = agent.is_acp && self.host.registry.note(INTRODUCED).is_none();
        if needs_brief && self.introduction.remaining(Instant::now()).is_zero() {
            return self.introduce(&profile, agent).await;
        }
        tokio::select! {
            biased;
            _ = self.profiles.changed() => {}
            message = self.host.messages.next() => self.say(&profile, agent, &message).await,
            exit = self.conversation.exited() => {
                let entry = format!("{exit}; it is started again for the next wake");
                self.host.journal.failure(&entry);
                self.conversation.stop().await;
            }
            wake = self.inbox.next_wake() => self.deliver(&profile, agent, wake).await,
            () = tokio::time::sleep(self.introduction.remaining(Instant::now())), if needs_brief => {}
        }
    }

    async fn introduce(&mut self, profile: &Profile, agent: &Agent) {
        let prompt = self.prompt(profile, agent, "");
        if let Err(cause) = self.turn(profile, agent, prompt, None).await {
            let wait = format_duration(self.introduction.fail(Instant::now()));
            let entry = format!("the brief failed: {cause}; trying again in {wait}");
            self.host.journal.failure(&entry);
        }
    }

    async fn say(&mut self, profile: &Profile, agent: &Agent, message: &OperatorMessage) {
        let mut prompt = self.prompt(profile, agent, &message.text);
        prompt.try_fresh = is_time_for_a_fresh_session(message.failures());
        match self.turn(profile, agent, prompt, None).await {
            Ok(()) => {
                self.host.messages.change(|queue| queue.acknowledge(message));
                self.host.messages.save();
            }
            Err(cause) => {
                let next = describe_retry(
                    self.host.messages.change(|queue| queue.fail(message, Instant::now())),
                );
                let entry = format!("an operator's message failed: {cause}; {next}");
                self.host.journal.failure(&entry);
            }
        }
    }

    async fn deliver(&mut self, profile: &Profile, agent: &Agent, wake: Wake) {
        if self.host.triage_rejects(OWNER, &wake).await {
            return self.inbox.drop_wake(wake.id);
        }
        let in_a_row = self.inbox.state().failures;
        let mut prompt = self.prompt(profile, agent, &wake.text);
        prompt.wake = Some(wake.id);
        prompt.try_fresh = self.outcomes.is_in_doubt(wake.id)
            || is_time_for_a_fresh_session(wake.failures)
            || (in_a_row > 3 && is_time_for_a_fresh_session(in_a_row));
        // What became of the wake has been journalled.
        let _ = self.turn(profile, agent, prompt, Some(wake.clone())).await;
    }

    fn prompt<'a>(&self, profile: &Profile, agent: &Agent, text: &'a str) -> Prompt<'a> {
        Prompt {
            brief: Brief::new(profile, &self.host.registry),
            text,
            wake: None,
            try_fresh: false,
            timeout: if agent.turn_timeout.is_zero() { NO_TIMEOUT } else { agent.turn_timeout },
        }
    }

    async fn turn(
        &mut self,
        profile: &Profile,
        agent: &Agent,
        prompt: Prompt<'_>,
        wake: Option<Wake>,
    ) -> Result<(), TurnError> {
        self.inbox.set_busy(true);
        self.host.waited.begin_turn();
        let started = Instant::now();
        let turn = if agent.is_acp {
            self.conversation.turn(agent, prompt).await
        } else {
            exec::turn(profile, agent, prompt, &self.stderr).await
        };
        if turn.is_ok() && agent.is_acp && self.host.registry.note(INTRODUCED).is_none() {
            self.host.registry.set_note(INTRODUCED, "yes");
        }
        self.outcomes.conclude(profile, &turn, wake, started.elapsed()).await;
        self.inbox.set_busy(false);
        turn.map(drop)
    }

    fn choose_reader(&self, profile: &Profile) {
        self.inbox.set_reader(if self.conversation.has_tools() {
            crate::control::tool_reader()
        } else {
            Reader::Folder(profile.place.state().to_owned())
        });
    }
}

/// A full context has no standard signal, so a prompt that keeps failing is tried in a new session.
/// Ever more rarely, though: if the cause is an outage, its end would cost the session's history.
fn is_time_for_a_fresh_session(failures: u32) -> bool {
    failures.is_multiple_of(3) && (failures / 3).is_power_of_two()
}
