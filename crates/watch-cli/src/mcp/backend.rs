//! Carries out one owner's tool calls, in this process or in a daemon.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Map, Value};
use tokio::sync::Mutex;
use watch_daemon::protocol::{
    Busy, GetStatus, Jobs, Kill, List, MuteJobs, PROVENANCE, Pushed, ReadyOutcome, Subscribe,
    UnmuteJobs,
};
use watch_daemon::{Client, Error};
use watch_jobs::{Audience, ConsumedAnswer, Limits, SentAnswers, Span, spell};

use super::reading::{
    Caller, MAX_ANSWER_BYTES, ReadResult, SCRIPT_PATIENCE, WaitCall, output, tail,
};
use super::tools::{self, JobCall};
use super::waits::Waits;
use crate::args::Mcp;
use crate::failure::Failure;
use crate::remote::{Daemon, arming, texts};

/// What the command line says about every owner.
#[derive(Clone, Default)]
pub(super) struct BackendOptions {
    pub(super) daemon: Option<Daemon>,
    pub(super) limits: Limits,
    pub(super) no_commands: bool,
    pub(super) allow_files: Option<Vec<PathBuf>>,
}

impl BackendOptions {
    pub(super) fn of(mcp: &Mcp) -> Result<Self, Failure> {
        let daemon = mcp.address.profile.is_some().then(|| Daemon::at(&mcp.address)).transpose()?;
        if daemon.is_some() && mcp.limits != Default::default() {
            return Err(Failure::refused(
                "a daemon's limits are set in its profile's [limits]; leave out those flags",
            ));
        }
        if daemon.is_none() && mcp.address.owner.is_some() {
            return Err(Failure::refused("--owner is for a daemon; add --profile"));
        }
        Ok(Self {
            daemon,
            limits: mcp.limits.limits(),
            no_commands: mcp.no_commands,
            allow_files: Some(mcp.allow_files.clone()).filter(|folders| !folders.is_empty()),
        })
    }
}

pub(super) struct Backend {
    options: BackendOptions,
    client: Mutex<Option<Arc<Client>>>,
    answers: Mutex<SentAnswers>,
    pub(super) waits: Waits,
    /// Whether something is known to start a turn for this owner.
    has_waker: AtomicBool,
}

impl Backend {
    pub(super) fn new(options: BackendOptions) -> Result<Arc<Self>, Failure> {
        let client = match options.daemon {
            Some(_) => None,
            None => Some(Arc::new(Client::in_process(options.limits)?)),
        };
        Ok(Arc::new(Self {
            options,
            client: Mutex::new(client),
            answers: Mutex::default(),
            waits: Waits::default(),
            has_waker: AtomicBool::new(false),
        }))
    }

    pub(super) fn has_waker(&self) -> bool {
        self.has_waker.load(Ordering::Relaxed)
    }

    pub(super) fn set_has_waker(&self, has_waker: bool) {
        self.has_waker.store(has_waker, Ordering::Relaxed);
    }

    /// A client whose events are wakes. They begin once it reports that the owner is idle.
    pub(super) async fn subscribe(&self) -> Result<Arc<Client>, String> {
        let client = self.client().await?;
        client.send(&Busy {}).await.map_err(|error| error.to_string())?;
        client.send(&Subscribe { acknowledge: true }).await.map_err(|error| error.to_string())?;
        Ok(client)
    }

    /// Leaves a wake that may not have reached the owner for its next `watch_wait`.
    pub(super) async fn keep_for_next_wait(&self, text: String) {
        self.answers.lock().await.handle_doubt(ConsumedAnswer { backlog: None, text });
    }

    /// Connects again if the daemon has restarted.
    pub(super) async fn client(&self) -> Result<Arc<Client>, String> {
        let mut client = self.client.lock().await;
        if let Some(daemon) = &self.options.daemon
            && client.as_ref().is_none_or(|client| client.is_closed())
        {
            let connected = daemon.connect(true).await.map_err(|failure| failure.message)?;
            *client = Some(Arc::new(connected.for_model()));
        }
        client.clone().ok_or_else(|| Error::closed().to_string())
    }

    pub(super) async fn shut_down(&self) {
        if let Some(client) = self.client.lock().await.take() {
            client.shut_down().await;
        }
    }

    /// Whether a daemon starts a turn for the caller, who is then its agent.
    pub(super) async fn wakes_the_caller(&self) -> bool {
        let Some(daemon) = &self.options.daemon else { return false };
        let Ok(client) = daemon.connect(false).await else { return false };
        client.send(&GetStatus {}).await.is_ok_and(|status| status.agent)
    }

    /// The answer, or an error that the model can correct.
    pub(super) async fn call(
        &self,
        tool: &str,
        arguments: Map<String, Value>,
        caller: &Caller,
    ) -> Result<String, String> {
        if tool != "watch_wait" {
            self.waits.note_other_call();
        }
        if tool == "watch" {
            return self.arm(arguments, caller).await;
        }
        let call = JobCall::parse(tool, arguments)?;
        let client = self.client().await?;
        let answer = match call {
            JobCall::JobList {} => {
                client.send(&List::default()).await.map(|answer| bounded_list(&answer))
            }
            JobCall::JobKill { job_id, .. } => {
                client.send(&Kill { job: job_id }).await.map(|killed| killed.text)
            }
            JobCall::WatchMute { job_id, duration, .. } if duration.0.is_zero() => {
                client.send(&UnmuteJobs { job: job_id }).await.map(|unmuted| unmuted.text)
            }
            JobCall::WatchMute { job_id, duration, pattern } => {
                let mute = MuteJobs { job: job_id, duration, pattern, origin: None, reason: None };
                client.send(&mute).await.map(|muted| muted.text)
            }
            JobCall::JobOutput { job_id, tail: Some(count @ 1..), .. } => {
                tail(&client, &job_id, count).await
            }
            JobCall::JobOutput { job_id, wait, timeout_ms, .. } => {
                let read = output(&client, &job_id, wait == Some(true), timeout_ms, caller);
                self.consume(Some(job_id.clone()), read, caller, || false).await
            }
            JobCall::WatchWait { job_id, end, timeout_ms } => {
                let open = self.waits.begin(job_id.clone()).await;
                let superseded = &open.superseded;
                let call =
                    WaitCall { client: &client, jobs: job_id, timeout_ms, caller, superseded };
                let read = async { if end { call.ends().await } else { call.next_wake().await } };
                self.consume(None, read, caller, || open.was_left_behind()).await
            }
        };
        answer.map_err(|error| spell(Audience::Model, &error.to_string()))
    }

    /// The client has cancelled `request`, and ignores any answer to it.
    pub(super) async fn cancelled(&self, request: &str) {
        self.answers.lock().await.handle_cancellation(request, Instant::now());
    }

    /// Runs `read` unless an earlier answer about this job's `backlog`, or else a wake, is in doubt.
    async fn consume(
        &self,
        backlog: Option<String>,
        read: impl Future<Output = Result<ReadResult, Error>>,
        caller: &Caller,
        was_left_behind: impl Fn() -> bool,
    ) -> Result<String, Error> {
        let began = Instant::now();
        let owed = self.answers.lock().await.poll_redelivery(backlog.as_deref());
        let text = match owed {
            Some(text) => text,
            None => match read.await? {
                ReadResult::Consumed(text) => text,
                ReadResult::Nothing(text) => return Ok(text),
            },
        };
        let mut answers = self.answers.lock().await;
        let answer = ConsumedAnswer { backlog, text: text.clone() };
        let outlasted_script = caller.is_script && began.elapsed() >= SCRIPT_PATIENCE;
        if caller.cancellation.is_cancelled() || outlasted_script || was_left_behind() {
            answers.handle_doubt(answer);
        } else {
            answers.handle_sent(caller.request.clone(), answer, Instant::now());
        }
        Ok(text)
    }

    async fn arm(&self, arguments: Map<String, Value>, caller: &Caller) -> Result<String, String> {
        let mut spec = tools::spec(arguments)?;
        if spec.tells_when_ready() {
            let wanted = spec.ready_timeout.map(|Span(timeout)| timeout.as_millis() as u64);
            spec.ready_timeout = Some(Span(Duration::from_millis(caller.timeout_ms(wanted))));
        }
        if self.options.no_commands && spec.command.is_some() {
            return Err("this server runs with --no-commands; watch a file instead".into());
        }
        if self.options.no_commands {
            spec.require_loopback().map_err(|refusal| refusal.to_string())?;
        }
        let mut request = arming(&spec).map_err(|failure| failure.message)?;
        request.by_model = true;
        request.cwd = caller.cwd.clone().or(request.cwd);
        request.allow_files.clone_from(&self.options.allow_files);
        let armed =
            self.client().await?.send_until(&request, caller.cancellation.cancelled()).await;
        let armed = armed.map_err(|error| error.to_string())?;
        let mut text = armed.text;
        if let Some(ready_text) = &armed.ready_text {
            text.extend(["\n", ready_text]);
        }
        let is_over = match armed.ready {
            Some(ReadyOutcome::Ended) => true,
            Some(ReadyOutcome::Ready) => spec.only_waits_to_be_ready(),
            Some(ReadyOutcome::Timeout) | None => false,
        };
        if self.has_waker() && !is_over {
            text.push_str("\nYou are woken when it has something to say; end your turn to wait.");
        }
        Ok(text)
    }
}

/// The next wake of a [subscribed](Backend::subscribe) client, worded as a user's message.
pub(super) async fn next_wake(client: &Client) -> Option<Pushed> {
    let wake = client.next_wake().await?;
    Some(Pushed { text: format!("{}\n{PROVENANCE}", wake.text), ..wake })
}

/// The newest jobs that fit.
fn bounded_list(answer: &Jobs) -> String {
    let list = texts::list(answer);
    let excess = list.len().saturating_sub(MAX_ANSWER_BYTES);
    match list.match_indices('\n').enumerate().find(|(_, (end, _))| excess > 0 && *end >= excess) {
        Some((index, (end, _))) => {
            format!("[watch: {} older job(s) not shown]{}", index + 1, &list[end..])
        }
        None => list,
    }
}
