//! Carries out tool calls, in this process or in a daemon.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;
use watch_daemon::{Client, ClientError};

use super::tools::{self, JobCall};
use crate::args::Mcp;
use crate::failure::Failure;
use crate::remote::{Daemon, arming, texts};

/// Under the minute after which clients that ignore progress give up.
const DEFAULT_WAIT_MS: u64 = 50_000;
const MAX_ANSWER_BYTES: usize = 16 * 1024;

pub(super) struct Backend {
    daemon: Option<Daemon>,
    client: Mutex<Option<Arc<Client>>>,
    no_commands: bool,
    allow_files: Option<Vec<PathBuf>>,
}

impl Backend {
    pub(super) fn new(mcp: &Mcp) -> Result<Self, Failure> {
        let daemon = mcp.address.profile.is_some().then(|| Daemon::at(&mcp.address)).transpose()?;
        if daemon.is_some() && mcp.limits != Default::default() {
            return Err(Failure::refused(
                "a daemon's limits are set in its profile's [limits]; leave out those flags",
            ));
        }
        if daemon.is_none() && mcp.address.owner.is_some() {
            return Err(Failure::refused("--owner is for a daemon; add --profile"));
        }
        let client =
            daemon.is_none().then(|| Client::in_process(mcp.limits.limits())).transpose()?;
        let real = |folder: &PathBuf| {
            let real =
                folder.canonicalize().ok().filter(|real| real.is_dir() && real.to_str().is_some());
            real.ok_or_else(|| {
                Failure::refused(format!(
                    "--allow-files {} is not a folder; name one that exists",
                    folder.display()
                ))
            })
        };
        let folders: Vec<_> = mcp.allow_files.iter().map(real).collect::<Result<_, _>>()?;
        let allow_files = Some(folders).filter(|folders| !folders.is_empty());
        Ok(Self {
            daemon,
            client: Mutex::new(client.map(Arc::new)),
            no_commands: mcp.no_commands,
            allow_files,
        })
    }

    /// Connects again if the daemon has restarted.
    pub(super) async fn client(&self) -> Result<Arc<Client>, String> {
        let mut client = self.client.lock().await;
        if let Some(daemon) =
            self.daemon.as_ref().filter(|_| client.as_ref().is_none_or(|client| client.is_closed()))
        {
            *client =
                Some(Arc::new(daemon.connect(true).await.map_err(|failure| failure.message)?));
        }
        client.clone().ok_or_else(|| ClientError::Closed.to_string())
    }

    pub(super) async fn shut_down(&self) {
        if let Some(client) = self.client.lock().await.take() {
            client.shut_down().await;
        }
    }

    /// The answer, or an error that the model can correct.
    pub(super) async fn call(
        &self,
        tool: &str,
        mut arguments: Map<String, Value>,
    ) -> Result<String, String> {
        if tool == "watch" {
            return self.arm(arguments).await;
        }
        arguments.insert("tool".into(), tool.into());
        let call = JobCall::deserialize(Value::Object(arguments))
            .map_err(|error| format!("bad call: {error}"))?;
        let client = self.client().await?;
        let answer = match call {
            JobCall::JobList {} => {
                client.call(json!({"op": "list"})).await.map(|answer| texts::list(&answer))
            }
            JobCall::JobKill { job_id, .. } => client
                .call(json!({"op": "kill", "job": job_id}))
                .await
                .map(|answer| text_of(&answer)),
            JobCall::JobOutput { job_id, wait, timeout_ms } => {
                output(&client, &job_id, wait == Some(true), timeout_ms).await
            }
            JobCall::WatchWait { timeout_ms } => wait(&client, timeout_ms).await,
        };
        answer.map_err(|error| error.to_string())
    }

    async fn arm(&self, arguments: Map<String, Value>) -> Result<String, String> {
        let spec = tools::spec(arguments)?;
        if self.no_commands && spec.command.is_some() {
            return Err("this server runs with --no-commands; watch a file instead".into());
        }
        let mut request = arming(&spec).map_err(|failure| failure.message)?;
        (request["by_model"], request["allow_files"]) = (true.into(), json!(self.allow_files));
        self.client()
            .await?
            .call(request)
            .await
            .map(|armed| text_of(&armed))
            .map_err(|error| error.to_string())
    }
}

fn text_of(answer: &Value) -> String {
    texts::text(&answer["text"]).to_owned()
}

async fn output(
    client: &Client,
    job: &str,
    wait: bool,
    timeout_ms: Option<u64>,
) -> Result<String, ClientError> {
    let timeout_ms = timeout_ms.unwrap_or(DEFAULT_WAIT_MS);
    let read = |wait| {
        client.call(json!({"op": "output", "job": job, "wait": wait, "timeout_ms": timeout_ms, "max_bytes": MAX_ANSWER_BYTES}))
    };
    let answer = match read(wait).await {
        Err(ClientError::Failed { code, .. }) if code == "timeout" => read(false).await,
        answer => answer,
    };
    answer.map(|answer| texts::output(&answer))
}

async fn wait(client: &Client, timeout_ms: Option<u64>) -> Result<String, ClientError> {
    match client.call(json!({"op": "wait", "by_model": true, "timeout_ms": timeout_ms.unwrap_or(DEFAULT_WAIT_MS)})).await {
        Ok(wake) => {
            let read = client.call(json!({"op": "read", "wake": wake["wake"]})).await;
            let more = read.is_ok_and(|read| read["held"] != 0);
            Ok(text_of(&wake) + if more { "\n[watch: more is waiting; call watch_wait again]" } else { "" })
        }
        Err(ClientError::Failed { code, message, .. }) if code == "timeout" => Ok(format!("(no wake: {message}; your watches are still listening)")),
        Err(error) => Err(error),
    }
}
