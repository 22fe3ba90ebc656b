//! Gives the profile's agent its turns, one at a time.

mod acp;
mod brief;
mod conversation;
mod exec;
mod forwarder;
mod outcome;
mod turn;
pub(crate) mod usage;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot, watch};
use watch_budget::{Backoff, LONGEST_BACKOFF};
use watch_core::format_duration;
use watch_jobs::{Lease, OperatorMessage, Reader, Retry, Sink, Take, Wake};

use crate::host::DaemonHost;
use crate::journal::safe_line;
use crate::profile::{Agent, OWNER};
use crate::protocol::{PastWake, Said};
use crate::{Error, Profile};
use acp::{SLOW_SETUP, Tools};
use brief::Brief;
use conversation::Conversation;
use forwarder::Forwarder;
use outcome::{Outcomes, describe_retry};
use turn::{Prompt, TurnError};

/// Set in the agent's environment. Our plugins then stand down, since their tools would pass
/// `allow_commands`.
const IN_DAEMON: (&str, &str) = ("WATCH_DAEMON", "1");
/// Set once any session has had the brief. After that, a restart buys no turn.
const INTRODUCED: &str = "introduced";

pub(crate) struct Driver {
    host: DaemonHost,
    profiles: watch::Receiver<Arc<Profile>>,
    conversation: Conversation,
    outcomes: Outcomes,
    /// When the brief is next tried on its own.
    introduction: Backoff,
}

impl Driver {
    pub(crate) fn new(host: &DaemonHost, program: Option<PathBuf>) -> Self {
        let tools = program.and_then(|program| Tools::new(program, &host.profile().place));
        Self {
            host: host.clone(),
            profiles: host.profiles.subscribe(),
            conversation: Conversation::new(host.clone(), tools),
            outcomes: Outcomes::new(host),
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
            () = host.stopping.cancelled() => {}
            _ = work => {}
        }
        self.conversation.stop().await;
        self.outcomes.interrupt(self.conversation.take_deeds());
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
        Prompter { driver: self, profile: &profile, agent }.prompt_once().await;
    }

    fn choose_reader(&self, profile: &Profile) {
        self.host.inbox.set_reader(if self.conversation.has_tools() {
            crate::host::tool_reader()
        } else {
            Reader::Folder(profile.place.state().to_owned())
        });
    }
}

/// The agent as a sink, under one version of the profile.
struct Prompter<'a> {
    driver: &'a mut Driver,
    profile: &'a Profile,
    agent: &'a Agent,
}

/// What the driver does next, other than to wait for a wake.
enum Errand {
    Introduce,
    Say(OperatorMessage),
    /// The idle agent has exited in this way.
    NoteExit(String),
    /// The profile or the session may have changed.
    Review,
}

impl Sink for Prompter<'_> {
    type End = Errand;

    async fn interruption(&mut self) -> Errand {
        let needs_brief = self.needs_brief();
        let Driver { host, profiles, conversation, introduction, .. } = &mut *self.driver;
        let until_brief = introduction.remaining(Instant::now());
        if needs_brief && until_brief.is_zero() {
            return Errand::Introduce;
        }
        tokio::select! {
            biased;
            _ = profiles.changed() => Errand::Review,
            message = host.messages.next() => Errand::Say(message),
            exit = conversation.exited() => Errand::NoteExit(exit),
            () = tokio::time::sleep(until_brief), if needs_brief => Errand::Introduce,
        }
    }

    async fn rejects(&mut self, wake: &Wake) -> bool {
        self.driver.host.triage_rejects(OWNER, wake).await
    }

    async fn send(&mut self, wake: Lease) -> ControlFlow<Errand> {
        let wake = wake.keep();
        let in_a_row = self.driver.host.inbox.state().failures;
        let try_fresh = self.driver.outcomes.is_in_doubt(wake.id)
            || is_time_for_a_fresh_session(wake.failures)
            || (in_a_row > 3 && is_time_for_a_fresh_session(in_a_row));
        // What became of the wake has been journalled.
        let _ = self.turn(PastWake::read(&wake), Some(&wake), try_fresh).await;
        ControlFlow::Break(Errand::Review)
    }
}

impl Prompter<'_> {
    async fn prompt_once(mut self) {
        let (inbox, journal) = (self.driver.host.inbox.clone(), self.driver.host.journal.clone());
        match inbox.deliver(Take::Turn, &mut self).await {
            Some(Errand::Introduce) => {
                if let Err(cause) = self.turn(PastWake::of_brief(), None, false).await {
                    let wait = format_duration(self.driver.introduction.fail(Instant::now()));
                    journal.failure(&format!("the brief failed: {cause}; trying again in {wait}"));
                }
            }
            Some(Errand::Say(message)) => self.say(&message).await,
            Some(Errand::NoteExit(exit)) => {
                journal.failure(&format!("{exit}; it is started again for the next wake"));
                self.driver.conversation.stop().await;
            }
            Some(Errand::Review) | None => {}
        }
    }

    fn needs_brief(&self) -> bool {
        self.agent.is_acp && self.driver.host.registry.note(INTRODUCED).is_none()
    }

    async fn say(&mut self, message: &OperatorMessage) {
        let try_fresh = is_time_for_a_fresh_session(message.failures());
        let turn = self.turn(PastWake::of_message(&message.text), None, try_fresh).await;
        let DaemonHost { messages, journal, .. } = &self.driver.host;
        match turn {
            Ok(said) => {
                messages.change(|queue| queue.acknowledge(message));
                messages.save();
                messages.answer(message, Ok(said));
            }
            Err(cause) => {
                let retry = messages.change(|queue| queue.fail(message, Instant::now()));
                let text =
                    format!("an operator's message failed: {cause}; {}", describe_retry(retry));
                journal.failure(&text);
                if retry == Retry::WhenAsked {
                    messages.answer(message, Err(Error::failed(safe_line(&text, 2000))));
                }
            }
        }
    }

    /// Sends the text of `row`, which is what the history will say of the turn.
    async fn turn(
        &mut self,
        row: PastWake,
        wake: Option<&Wake>,
        try_fresh: bool,
    ) -> Result<Said, TurnError> {
        let (profile, agent, needs_brief) = (self.profile, self.agent, self.needs_brief());
        let Driver { host, conversation, outcomes, .. } = &mut *self.driver;
        let prompt = Prompt {
            brief: Brief::new(profile, &host.registry),
            text: &row.text,
            name: row.turn_name(),
            try_fresh,
            timeout: if agent.turn_timeout.is_zero() { Duration::MAX } else { agent.turn_timeout },
        };
        host.inbox.set_busy(true);
        let (reads, mut read_wakes) = mpsc::unbounded_channel();
        host.turn.send_replace(Some(reads));
        outcomes.begin(row.clone());
        let turn = if agent.is_acp {
            conversation.turn(agent, prompt).await
        } else {
            exec::turn(profile, agent, prompt, &host.agent_stderr).await
        };
        host.turn.send_replace(None);
        read_wakes.close();
        if turn.is_ok() && needs_brief {
            host.registry.set_note(INTRODUCED, "yes");
        }
        let waited: Vec<_> = std::iter::from_fn(|| read_wakes.try_recv().ok()).collect();
        let said = outcomes.conclude(profile, turn, conversation.take_deeds(), wake, &waited).await;
        host.inbox.set_busy(false);
        said
    }
}

/// A full context has no standard signal, so a prompt that keeps failing is tried in a new session.
/// Ever more rarely, though: if the cause is an outage, its end would cost the session's history.
fn is_time_for_a_fresh_session(failures: u32) -> bool {
    failures.is_multiple_of(3) && (failures / 3).is_power_of_two()
}
