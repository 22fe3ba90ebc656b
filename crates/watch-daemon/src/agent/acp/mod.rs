//! An agent process that speaks the Agent Client Protocol. The crate's types stay in this module.

mod incoming;
mod login;
mod tool_calls;

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema as acp;
use agent_client_protocol::{ByteStreams, Client, JsonRpcRequest};
use tokio::process::{Child, Command};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use watch_core::format_duration;
use watch_sources::ProcessGroup;

use super::turn::{Prompt, Turn, TurnError};
use crate::Place;
use crate::host::DaemonHost;
use crate::profile::Agent;
pub(super) use incoming::Incoming;

/// How long the agent may take over anything but a turn before the journal says so.
pub(super) const SLOW_SETUP: Duration = Duration::from_secs(5);
/// And before it has failed.
const SETUP_TIMEOUT: Duration = Duration::from_secs(120);
/// How long a closed pipe may precede the exit that explains it.
const EXIT_GRACE: Duration = Duration::from_millis(500);

/// How to start our MCP server for the agent.
#[derive(Debug, Clone)]
pub(super) struct Tools(acp::McpServer);

impl Tools {
    /// `None` for the built-in profile, which has no agent.
    pub(super) fn new(program: PathBuf, place: &Place) -> Option<Self> {
        let arguments = ["mcp", "--profile", &place.file()?.to_string_lossy()].map(String::from);
        // Agents start their servers with little of the environment.
        let state = acp::EnvVariable::new("XDG_STATE_HOME", place.state_home.to_string_lossy());
        let server = acp::McpServerStdio::new("watch", program).args(arguments.to_vec());
        Some(Self(acp::McpServer::Stdio(server.env(vec![state]))))
    }
}

pub(super) struct Process {
    pub(super) agent: Agent,
    /// `None` once the agent has refused MCP servers.
    tools: Option<Tools>,
    child: Child,
    group: ProcessGroup,
    connection: ConnectionTo<agent_client_protocol::Agent>,
    capabilities: acp::AgentCapabilities,
    auth_methods: Vec<acp::AuthMethod>,
    incoming: Incoming,
    host: DaemonHost,
    /// A request timed out or its pipe closed.
    is_stuck: bool,
    _connection_task: JoinSet<()>,
}

impl Process {
    /// Starts the process. It is ready for sessions after [`initialize`](Self::initialize).
    pub(super) async fn spawn(
        agent: &Agent,
        tools: Option<Tools>,
        incoming: &Incoming,
        host: &DaemonHost,
    ) -> Result<Self, TurnError> {
        let argv = agent.command.argv();
        let mut command = Command::new(&argv[0]);
        command.args(&argv[1..]).current_dir(&agent.workdir).env_remove("NOTIFY_SOCKET");
        command.envs([super::IN_DAEMON]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        watch_sources::mark_as_models(&mut command);
        let spawned = ProcessGroup::spawn(&mut command);
        let (mut child, group) = spawned.map_err(|error| agent.cannot_start(&error))?;
        let (stdin, stdout) =
            child.stdin.take().zip(child.stdout.take()).ok_or("the agent has no pipes")?;
        if let Some(pipe) = child.stderr.take() {
            host.agent_stderr.follow(pipe);
        }

        incoming.begin_process();
        let (updated, asked) = (incoming.clone(), incoming.clone());
        let (hand_over, connected) = oneshot::channel();
        let client = Client
            .v1()
            .on_receive_notification(
                async move |notification: acp::SessionNotification, _| {
                    updated.note(notification);
                    Ok(())
                },
                agent_client_protocol::on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: acp::RequestPermissionRequest, responder, connection| {
                    let cancellation = responder.cancellation();
                    let answer =
                        asked.answer(request, async move { cancellation.cancelled().await });
                    // Updates go on arriving while a person thinks.
                    connection.spawn(async move { responder.respond(answer.await) })
                },
                agent_client_protocol::on_receive_request!(),
            )
            .connect_with(
                ByteStreams::new(stdin.compat_write(), stdout.compat()),
                async move |connection: ConnectionTo<_>| {
                    let _ = hand_over.send(connection.clone());
                    connection.incoming_closed().await;
                    Ok(())
                },
            );
        let mut task = JoinSet::new();
        task.spawn(async move {
            _ = client
                .await
                .inspect_err(|error| tracing::debug!("the ACP connection ended: {error}"))
        });
        let connection =
            connected.await.map_err(|_| "the connection to the agent closed at once")?;
        Ok(Self {
            agent: agent.clone(),
            tools,
            child,
            group,
            connection,
            capabilities: Default::default(),
            auth_methods: Vec::new(),
            incoming: incoming.clone(),
            host: host.clone(),
            is_stuck: false,
            _connection_task: task,
        })
    }

    pub(super) async fn initialize(&mut self) -> Result<(), TurnError> {
        let response = self.set_up(acp::InitializeRequest::new(ProtocolVersion::V1)).await?;
        self.capabilities = response.agent_capabilities;
        self.auth_methods = response.auth_methods;
        Ok(())
    }

    pub(super) fn has_tools(&self) -> bool {
        self.tools.is_some()
    }

    pub(super) async fn new_session(&mut self) -> Result<String, TurnError> {
        let request = acp::NewSessionRequest::new(self.agent.workdir.clone());
        let open = async |process: &mut Self, servers| {
            Ok(process.set_up(request.clone().mcp_servers(servers)).await?.session_id.to_string())
        };
        let session = self.with_or_without_tools(open).await?;
        self.host.meter.begin_session(&session);
        Ok(session)
    }

    /// Tries resume, then load.
    pub(super) async fn reopen(&mut self, session: &str) -> Result<(), TurnError> {
        let (id, workdir) = (acp::SessionId::new(session), self.agent.workdir.clone());
        let resume = async |process: &mut Self, servers| {
            let request = acp::ResumeSessionRequest::new(id.clone(), workdir.clone());
            process.set_up(request.mcp_servers(servers)).await.map(drop)
        };
        let load = async |process: &mut Self, servers| {
            let request = acp::LoadSessionRequest::new(id.clone(), workdir.clone());
            process.set_up(request.mcp_servers(servers)).await.map(drop)
        };
        let mut reopened = Err("the agent can neither resume nor load a session".into());
        if self.capabilities.session_capabilities.resume.is_some() {
            reopened = self.with_or_without_tools(resume).await;
        }
        if self.capabilities.load_session && self.may_try_otherwise(&reopened) {
            reopened = self.with_or_without_tools(load).await;
        }
        reopened
    }

    fn may_try_otherwise<T>(&mut self, outcome: &Result<T, TurnError>) -> bool {
        outcome.as_ref().is_err_and(|error| !error.needs_login) && self.is_alive()
    }

    /// Lets the agent free a session, if it knows how.
    pub(super) async fn close_session(&mut self, session: &str) {
        if self.capabilities.session_capabilities.close.is_some() {
            let request = acp::CloseSessionRequest::new(acp::SessionId::new(session));
            let _ = self.call(request, EXIT_GRACE).await;
        }
    }

    /// No error code says "no MCP servers", so a refusal is tried again without ours.
    async fn with_or_without_tools<T>(
        &mut self,
        open: impl AsyncFn(&mut Self, Vec<acp::McpServer>) -> Result<T, TurnError>,
    ) -> Result<T, TurnError> {
        if let Some(Tools(server)) = self.tools.clone() {
            let opened = open(self, vec![server]).await;
            if !self.may_try_otherwise(&opened) {
                return opened;
            }
        }
        open(self, Vec::new()).await.inspect(|_| self.tools = None)
    }

    /// Runs one turn. After a timeout the process is of no more use.
    pub(super) async fn prompt(
        &mut self,
        session: &str,
        blocks: Vec<String>,
        prompt: &Prompt<'_>,
    ) -> Result<Turn, TurnError> {
        self.incoming.begin_turn(session, prompt.name);
        let id = acp::SessionId::new(session);
        let blocks = blocks.into_iter().map(acp::TextContent::new).map(acp::ContentBlock::Text);
        let request = acp::PromptRequest::new(id.clone(), blocks.collect());
        let response = self.call(request, prompt.timeout).await;
        self.host.approvals.withdraw(None);
        if self.is_stuck {
            let _ = self.connection.send_notification(acp::CancelNotification::new(id));
            // Gives the agent a moment to note the cancellation in its session.
            let _ = tokio::time::timeout(EXIT_GRACE, self.child.wait()).await;
        }
        self.incoming.end_turn(response?.stop_reason)
    }

    /// An agent that waits for a terminal, or does not speak the protocol, only stays silent.
    async fn set_up<R: JsonRpcRequest>(&mut self, request: R) -> Result<R::Response, TurnError> {
        let method = request.method().to_owned();
        let (journal, stderr) = (self.host.journal.clone(), self.host.agent_stderr.clone());
        let mut answered = std::pin::pin!(self.call(request, SETUP_TIMEOUT));
        if let Ok(answer) = tokio::time::timeout(SLOW_SETUP, &mut answered).await {
            return answer;
        }
        let mut entry = format!(
            "the agent has not answered `{method}` in {}, and has {} in all; check that its \
             command speaks ACP and does not wait for a login",
            format_duration(SLOW_SETUP),
            format_duration(SETUP_TIMEOUT)
        );
        for line in stderr.last_lines().await {
            entry.push_str(&format!("\nstderr: {line}"));
        }
        journal.write(&entry);
        answered.await
    }

    /// Waits for a response, the agent's exit or the timeout, whichever says most.
    async fn call<R: JsonRpcRequest>(
        &mut self,
        request: R,
        timeout: Duration,
    ) -> Result<R::Response, TurnError> {
        let response = self.connection.send_request(request).block_task();
        let exit = async {
            let exit = describe_exit(self.child.wait().await);
            // Its last answer may still be in the pipe.
            tokio::time::sleep(EXIT_GRACE).await;
            exit
        };
        let error = tokio::select! {
            biased;
            response = response => match response {
                Ok(response) => return Ok(response),
                Err(error) => error,
            },
            exit = exit => return Err(exit.into()),
            () = self.host.approvals.sleep_unless_asking(timeout) => {
                self.is_stuck = true;
                return Err(format!("timed out after {}", format_duration(timeout)).into());
            }
        };
        if agent_client_protocol::is_incoming_transport_closed(&error)
            || self.connection.is_incoming_closed()
        {
            self.is_stuck = true;
            let exit = tokio::time::timeout(EXIT_GRACE, self.child.wait()).await;
            return Err(exit.map_or("the agent closed its stdout".into(), describe_exit).into());
        }
        let data = error.data.map_or(String::new(), |data| format!(": {data}"));
        let code = i32::from(error.code);
        let cause = format!("{} (error {code}){data}", error.message);
        if !login::is_needed(code) {
            return Err(cause.into());
        }
        let advice = login::advice(&self.agent, &self.auth_methods);
        // An agent's own words may fill an entry, and the advice must not be cut off.
        let cause = crate::journal::safe_line(&cause, 600);
        Err(TurnError { cause: format!("{cause}; {advice}"), needs_login: true })
    }

    pub(super) fn is_alive(&mut self) -> bool {
        !self.is_stuck
            && !self.connection.is_incoming_closed()
            && matches!(self.child.try_wait(), Ok(None))
    }

    /// Waits for it to exit by itself, and says how it did.
    pub(super) async fn exited(&mut self) -> String {
        describe_exit(self.child.wait().await)
    }

    /// Some agents ignore a closed stdin, so they are stopped with a signal.
    pub(super) async fn stop(mut self) {
        self.host.approvals.withdraw(None);
        self.group.stop(&mut self.child).await;
    }
}

fn describe_exit(status: std::io::Result<std::process::ExitStatus>) -> String {
    format!(
        "the agent exited ({})",
        status.map_or_else(|error| error.to_string(), |status| status.to_string())
    )
}
