//! `watch mcp`. The rmcp crate's types stay in this module.

mod backend;
pub(crate) mod claude;
mod codex;
pub(crate) mod plugin;
mod reading;
mod tools;
mod waits;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CancelledNotificationParam,
    ContentBlock, CustomNotification, Implementation, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ProtocolVersion, ServerCapabilities, ServerConfig,
    ServerNotification,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use watch_daemon::ErrorCode;
use watch_daemon::protocol::Subscribe;

use crate::args::Mcp;
use crate::console::tell;
use crate::failure::{FAILED, Failure};
use crate::signals::interruption;
use backend::{Backend, BackendOptions};
use codex::Threads;
use reading::Caller;

const PROGRESS_EVERY: Duration = Duration::from_secs(2);
const RECONNECT_AFTER: Duration = Duration::from_secs(5);

struct McpServer {
    /// For every call that names no thread.
    backend: Arc<Backend>,
    threads: Arc<Threads>,
    channel: bool,
    /// Whether wakes reach the client after its turn has ended.
    is_woken: bool,
}

pub(crate) async fn run(mcp: &Mcp) -> Result<(), Failure> {
    let mut options = BackendOptions::of(mcp)?;
    if mcp.hook {
        claude::fit_wakes_to_a_hook(&mut options.limits);
    }
    let backend = Backend::new(options.clone())?;
    let threads = Arc::new(Threads::new(options));
    let interruption = interruption()?;
    // A channel promises nothing, since no client says whether it has received a push.
    let is_woken = backend.wakes_the_caller().await;
    let server = Arc::new(McpServer { backend, threads, channel: mcp.channel, is_woken });
    let serve = async {
        let failed =
            |error| Failure::new(FAILED, format!("the MCP client did not initialize: {error}"));
        let running = server.clone().serve(rmcp::transport::stdio()).await.map_err(failed)?;
        let _ = running.waiting().await;
        Ok(())
    };
    let hooks = async {
        claude::wake_through_hooks(&server.backend).await;
        std::future::pending().await
    };
    let outcome = tokio::select! {
        // The hooks' socket is there before the client hears from us.
        biased;
        never = hooks, if mcp.hook && claude::is_interactive() => never,
        outcome = serve => outcome,
        status = interruption => Err(Failure::quiet(status)),
    };
    join_all(server.backends().iter().map(|backend| backend.shut_down())).await;
    outcome
}

/// Outlasts a daemon's restarts. A push may go nowhere, so the next `watch_wait` has it too.
async fn push_wakes(backend: Arc<Backend>, peer: Peer<RoleServer>) {
    loop {
        if let Ok(client) = backend.client().await {
            if let Err(error) = client.send(&Subscribe::default()).await
                && error.code != ErrorCode::Closed
            {
                return tell(&format!("--channel pushes nothing: {error}"));
            }
            while let Some(wake) = client.next_wake().await {
                backend.keep_for_next_wait(wake.text.clone()).await;
                let params = json!({"content": wake.text, "meta": {"job_id": wake.jobs.join(",")}});
                let notification =
                    CustomNotification::new("notifications/claude/channel", Some(params));
                let _ = peer
                    .send_notification(ServerNotification::CustomNotification(notification))
                    .await;
            }
        }
        tokio::time::sleep(RECONNECT_AFTER).await;
    }
}

/// Keeps a client from timing out a call that blocks. Never returns.
async fn report_progress(context: &RequestContext<RoleServer>) {
    let Some(token) = context.meta.get_progress_token() else {
        return std::future::pending().await;
    };
    for beat in 1u32.. {
        tokio::time::sleep(if beat == 1 { PROGRESS_EVERY / 4 } else { PROGRESS_EVERY }).await;
        let _ = context
            .peer
            .notify_progress(ProgressNotificationParam::new(token.clone(), beat.into()))
            .await;
    }
}

impl McpServer {
    fn backends(&self) -> Vec<Arc<Backend>> {
        [self.threads.backends(), vec![self.backend.clone()]].concat()
    }

    async fn answer(
        &self,
        call: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<String, String> {
        let meta = |key| context.meta.get(key).and_then(Value::as_str);
        let backend = match meta("threadId") {
            Some(thread) if self.threads.are_owners() => self.threads.backend(thread).await?,
            _ => self.backend.clone(),
        };
        let caller = Caller {
            request: context.id.to_string(),
            cancellation: context.ct.clone(),
            is_woken: self.is_woken || backend.has_waker(),
            cwd: None,
            is_script: meta("callId").is_some_and(|id| id.starts_with("exec-")),
        };
        backend.call(&call.name, call.arguments.unwrap_or_default(), &caller).await
    }
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        let mut capabilities = ServerCapabilities::builder().enable_tools().build();
        capabilities.experimental =
            self.channel.then(|| [("claude/channel".to_owned(), Default::default())].into());
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("watch", env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::instructions(self.is_woken))
    }

    /// Claude Code does not register a channel under the revisions that have no `initialize`.
    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        let newest = if self.channel {
            ProtocolVersion::LATEST_WITH_INITIALIZE
        } else {
            ProtocolVersion::LATEST
        };
        ProtocolVersion::known_up_to(&newest).into()
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        if self.channel {
            tokio::spawn(push_wakes(self.backend.clone(), context.peer));
        }
    }

    async fn on_cancelled(
        &self,
        cancel: CancelledNotificationParam,
        _: NotificationContext<RoleServer>,
    ) {
        if let Some(request) = cancel.request_id {
            for backend in self.backends() {
                backend.cancelled(&request.to_string()).await;
            }
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let answer = tokio::select! {
            biased;
            answer = self.answer(call, &context) => answer,
            () = report_progress(&context) => Err("waited too long".to_owned()),
        };
        let result = match answer {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error)]),
        };
        Ok(result.into())
    }
}
