//! An agent process that speaks the Agent Client Protocol. The crate's types stay in this module.

mod incoming;

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema as acp;
use agent_client_protocol::{ByteStreams, Client};
use tokio::process::{Child, Command};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use watch_sources::ProcessGroup;

use crate::journal::Journal;
use crate::profile::Agent;
use incoming::{answer, note_update};

/// How long the agent may take over anything but a turn.
const SETUP_TIMEOUT: Duration = Duration::from_secs(120);
/// How long a closed pipe may precede the exit that explains it.
const EXIT_GRACE: Duration = Duration::from_millis(500);

/// How to start our MCP server for the agent.
#[derive(Debug, Clone)]
pub(super) struct Tools {
    pub(super) program: PathBuf,
    pub(super) arguments: Vec<String>,
    pub(super) environment: Vec<(String, String)>,
}

/// How a turn ended, if it did not fail.
#[derive(Debug, Default)]
pub(super) struct Turn {
    pub(super) closing_text: String,
    /// The stop reason, unless it is the usual one.
    pub(super) unusual_stop: Option<String>,
}

pub(super) struct Process {
    pub(super) agent: Agent,
    /// `None` once the agent has refused MCP servers.
    tools: Option<Tools>,
    child: Child,
    group: ProcessGroup,
    connection: ConnectionTo<agent_client_protocol::Agent>,
    capabilities: acp::AgentCapabilities,
    /// What the agent has said since its last tool call.
    said: Arc<Mutex<String>>,
    /// A request timed out or its pipe closed.
    is_stuck: bool,
    _connection_task: JoinSet<()>,
}

impl Process {
    /// Starts the process. It is ready for sessions after [`initialize`](Self::initialize).
    pub(super) async fn spawn(
        agent: &Agent,
        tools: Option<Tools>,
        journal: &Journal,
    ) -> Result<Self, String> {
        let argv = agent.command.argv();
        let mut command = Command::new(&argv[0]);
        command.args(&argv[1..]).current_dir(&agent.workdir).env_remove("NOTIFY_SOCKET");
        let spawned = ProcessGroup::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let (mut child, group) = spawned.map_err(|error| agent.cannot_start(&error))?;
        let (stdin, stdout) =
            child.stdin.take().zip(child.stdout.take()).ok_or("the agent has no pipes")?;

        let said = Arc::<Mutex<String>>::default();
        let (heard, permissions, journal) = (said.clone(), agent.permissions, journal.clone());
        let (hand_over, connected) = oneshot::channel();
        let client = Client
            .v1()
            .on_receive_notification(
                async move |notification: acp::SessionNotification, _| {
                    note_update(notification.update, &mut lock(&heard));
                    Ok(())
                },
                agent_client_protocol::on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: acp::RequestPermissionRequest, responder, _| {
                    responder.respond(answer(&request, permissions, &journal))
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
            said,
            is_stuck: false,
            _connection_task: task,
        })
    }

    pub(super) async fn initialize(&mut self) -> Result<(), String> {
        let request = acp::InitializeRequest::new(ProtocolVersion::V1);
        self.capabilities = self
            .set_up(self.connection.send_request(request).block_task())
            .await?
            .agent_capabilities;
        Ok(())
    }

    pub(super) fn has_tools(&self) -> bool {
        self.tools.is_some()
    }

    pub(super) async fn new_session(&mut self) -> Result<String, String> {
        let request = acp::NewSessionRequest::new(self.agent.workdir.clone());
        let open = async |process: &mut Self, servers| {
            let response =
                process.connection.send_request(request.clone().mcp_servers(servers)).block_task();
            process.set_up(response).await.map(|response| response.session_id.to_string())
        };
        self.with_or_without_tools(open).await
    }

    /// Tries resume, then load. False if the agent can do neither with this session.
    pub(super) async fn reopen(&mut self, session: &str) -> bool {
        let (id, workdir) = (acp::SessionId::new(session), self.agent.workdir.clone());
        let resume = async |process: &mut Self, servers| {
            let request =
                acp::ResumeSessionRequest::new(id.clone(), workdir.clone()).mcp_servers(servers);
            process.set_up(process.connection.send_request(request).block_task()).await
        };
        let load = async |process: &mut Self, servers| {
            let request =
                acp::LoadSessionRequest::new(id.clone(), workdir.clone()).mcp_servers(servers);
            process.set_up(process.connection.send_request(request).block_task()).await
        };
        (self.capabilities.session_capabilities.resume.is_some()
            && self.with_or_without_tools(resume).await.is_ok())
            || (self.capabilities.load_session && self.with_or_without_tools(load).await.is_ok())
    }

    /// Lets the agent free a session, if it knows how.
    pub(super) async fn close_session(&mut self, session: &str) {
        if self.capabilities.session_capabilities.close.is_some() {
            let request = acp::CloseSessionRequest::new(acp::SessionId::new(session));
            let _ = self.call(self.connection.send_request(request).block_task(), EXIT_GRACE).await;
        }
    }

    /// No error code says "no MCP servers", so a refusal is tried again without ours.
    async fn with_or_without_tools<T>(
        &mut self,
        open: impl AsyncFn(&mut Self, Vec<acp::McpServer>) -> Result<T, String>,
    ) -> Result<T, String> {
        if let Some(Tools { program, arguments, environment }) = self.tools.clone() {
            let environment =
                environment.into_iter().map(|(name, value)| acp::EnvVariable::new(name, value));
            let server = acp::McpServerStdio::new("watch", program)
                .args(arguments)
                .env(environment.collect());
            match open(self, vec![acp::McpServer::Stdio(server)]).await {
                Err(_) if self.is_alive() => {}
                opened => return opened,
            }
        }
        open(self, Vec::new()).await.inspect(|_| self.tools = None)
    }

    /// Runs one turn. After a timeout the process is of no more use.
    pub(super) async fn prompt(
        &mut self,
        session: &str,
        text: &str,
        timeout: Duration,
    ) -> Result<Turn, String> {
        lock(&self.said).clear();
        let id = acp::SessionId::new(session);
        let request = acp::PromptRequest::new(
            id.clone(),
            vec![acp::ContentBlock::Text(acp::TextContent::new(text))],
        );
        let response = self.call(self.connection.send_request(request).block_task(), timeout).await;
        if self.is_stuck {
            let _ = self.connection.send_notification(acp::CancelNotification::new(id));
            // Gives the agent a moment to note the cancellation in its session.
            let _ = tokio::time::timeout(EXIT_GRACE, self.child.wait()).await;
        }
        let unusual_stop = match response?.stop_reason {
            acp::StopReason::Cancelled => return Err("the turn was cancelled".into()),
            acp::StopReason::EndTurn => None,
            other => Some(serde_json::json!(other).as_str().unwrap_or("unknown").to_owned()),
        };
        Ok(Turn { closing_text: std::mem::take(&mut lock(&self.said)), unusual_stop })
    }

    async fn set_up<T>(
        &mut self,
        response: impl Future<Output = agent_client_protocol::Result<T>>,
    ) -> Result<T, String> {
        self.call(response, SETUP_TIMEOUT).await
    }

    /// Waits for a response, the agent's exit or the timeout, whichever says most.
    async fn call<T>(
        &mut self,
        response: impl Future<Output = agent_client_protocol::Result<T>>,
        timeout: Duration,
    ) -> Result<T, String> {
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
            exit = exit => return Err(exit),
            () = tokio::time::sleep(timeout) => {
                self.is_stuck = true;
                return Err(format!("timed out after {}", watch_core::format_duration(timeout)));
            }
        };
        if agent_client_protocol::is_incoming_transport_closed(&error)
            || self.connection.is_incoming_closed()
        {
            self.is_stuck = true;
            let exit = tokio::time::timeout(EXIT_GRACE, self.child.wait()).await;
            return Err(exit.map_or("the agent closed its stdout".into(), describe_exit));
        }
        let data = error.data.map_or(String::new(), |data| format!(": {data}"));
        Err(format!("{} (error {}){data}", error.message, i32::from(error.code)))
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
        self.group.stop(&mut self.child).await;
    }
}

fn describe_exit(status: std::io::Result<std::process::ExitStatus>) -> String {
    format!(
        "the agent exited ({})",
        status.map_or_else(|error| error.to_string(), |status| status.to_string())
    )
}

fn lock(said: &Mutex<String>) -> MutexGuard<'_, String> {
    said.lock().unwrap_or_else(PoisonError::into_inner)
}
