//! `watch serve --tools`: the tools and wakes of one conversation, in the control protocol's
//! frames. A plugin that passes calls on needs to know no tool.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::io::{stdin, stdout};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use watch_daemon::protocol::{Busy, Idle, OperatorSpoke, Read};
use watch_daemon::wire::{self, Answer, FrameHandler, Handled};
use watch_daemon::{Client, Error};

use super::backend::{Backend, BackendOptions, next_wake};
use super::reading::Caller;
use super::tools;
use crate::args::ServerLimits;
use crate::failure::{FAILED, Failure};
use crate::signals::interruption;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
enum ToolOp {
    Tools {
        /// False if not every conversation is woken, so that the instructions promise nothing.
        woken: Option<bool>,
    },
    Call(ToolCall),
    Cancel {
        request: Value,
    },
    Read(Read),
    Busy,
    Idle,
    OperatorSpoke,
}

#[derive(Deserialize)]
struct ToolCall {
    tool: String,
    #[serde(default)]
    arguments: Map<String, Value>,
    cwd: Option<PathBuf>,
    /// Whether a wake can follow once the turn has ended. If it is true, `watch` answers so.
    woken: Option<bool>,
}

struct ToolServer {
    backend: Arc<Backend>,
    client: Arc<Client>,
    calls: JoinSet<(Value, Answer)>,
    cancellations: HashMap<String, CancellationToken>,
}

pub(crate) async fn serve(limits: &ServerLimits) -> Result<(), Failure> {
    let interruption = interruption()?;
    let options = BackendOptions { limits: limits.limits(), ..BackendOptions::default() };
    let backend = Backend::new(options)?;
    let server = ToolServer {
        backend: backend.clone(),
        client: backend.subscribe().await.map_err(|cause| Failure::new(FAILED, cause))?,
        calls: JoinSet::new(),
        cancellations: HashMap::new(),
    };
    let outcome = tokio::select! {
        () = wire::serve_frames(server, stdin(), stdout(), std::future::pending()) => Ok(()),
        status = interruption => Err(Failure::quiet(status)),
    };
    backend.shut_down().await;
    outcome
}

impl FrameHandler for ToolServer {
    async fn request(&mut self, frame: &Value, _: &mut Vec<Value>) -> Handled {
        let reported = match wire::decode(frame)? {
            ToolOp::Tools { woken } => {
                let instructions = tools::instructions(woken.unwrap_or(true));
                return Ok(Some(json!({"tools": tools::all(), "instructions": instructions})));
            }
            ToolOp::Call(call) => {
                self.start_call(frame["id"].clone(), call);
                return Ok(None);
            }
            ToolOp::Cancel { request } => {
                if let Some(cancellation) = self.cancellations.get(&request.to_string()) {
                    cancellation.cancel();
                }
                self.backend.cancelled(&request.to_string()).await;
                Ok(())
            }
            ToolOp::Read(read) => self.client.send(&read).await.map(drop),
            ToolOp::Busy => self.client.send(&Busy {}).await.map(drop),
            ToolOp::Idle => {
                self.backend.waits.end_all().await;
                self.client.send(&Idle {}).await.map(drop)
            }
            ToolOp::OperatorSpoke => self.client.send(&OperatorSpoke {}).await.map(drop),
        };
        reported.map(|()| Some(json!({})))
    }

    async fn next_frames(&mut self) -> Vec<Value> {
        tokio::select! {
            biased;
            Some(Ok((id, answer))) = self.calls.join_next() => {
                self.cancellations.remove(&id.to_string());
                Vec::from_iter(wire::reply(&id, answer))
            }
            Some(wake) = next_wake(&self.client) => vec![json!(wake)],
            else => std::future::pending().await,
        }
    }
}

impl ToolServer {
    fn start_call(&mut self, id: Value, call: ToolCall) {
        let ToolCall { tool, arguments, cwd, woken } = call;
        self.backend.set_has_waker(woken == Some(true));
        let caller = Caller {
            request: id.to_string(),
            cancellation: CancellationToken::new(),
            is_woken: woken.unwrap_or(true),
            cwd,
            is_script: false,
        };
        self.cancellations.insert(caller.request.clone(), caller.cancellation.clone());
        let backend = self.backend.clone();
        self.calls.spawn(async move {
            let answer = backend.call(&tool, arguments, &caller).await;
            (id, answer.map(|text| json!({"text": text})).map_err(Error::refused))
        });
    }
}
