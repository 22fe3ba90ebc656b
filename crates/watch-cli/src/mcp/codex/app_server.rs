//! One thread on Codex's shared app server: JSON-RPC over WebSocket over a Unix socket.
//!
//! It never resumes the thread. A client that does is sent the thread's approvals, and keeps it
//! loaded after its window has closed.

use std::collections::VecDeque;
use std::io;

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::UnixStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;

use crate::homes::Homes;

const SOCKET: &str = "app-server-control/app-server-control.sock";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ThreadStatus {
    Active,
    Idle,
    Closed,
}

impl ThreadStatus {
    fn of(status: &Value) -> Self {
        match status["type"].as_str() {
            Some("active") => Self::Active,
            Some("notLoaded") => Self::Closed,
            // After `systemError` too, the thread takes the next turn.
            _ => Self::Idle,
        }
    }
}

/// A request's result, or the server's message.
type Reply = Result<Value, String>;

pub(super) struct AppServer {
    socket: WebSocketStream<UnixStream>,
    thread: String,
    last_id: u64,
    /// Changes that came while a reply was awaited.
    statuses: VecDeque<ThreadStatus>,
}

impl AppServer {
    /// Fails unless the server runs `thread`. The first status is the one that it has now.
    pub(super) async fn connect(thread: &str) -> io::Result<Self> {
        let homes = Homes::find().map_err(|failure| io::Error::other(failure.message))?;
        let stream = UnixStream::connect(crate::harness::codex::home(&homes).join(SOCKET)).await?;
        let handshake = tokio_tungstenite::client_async("ws://localhost/", stream);
        let (socket, _) = handshake.await.map_err(io::Error::other)?;
        let mut server =
            Self { socket, thread: thread.to_owned(), last_id: 0, statuses: VecDeque::new() };

        let client = json!({"name": "watch", "version": env!("CARGO_PKG_VERSION")});
        server.ask("initialize", json!({"clientInfo": client})).await?.map_err(io::Error::other)?;
        server.send(json!({"method": "initialized"})).await?;
        let loaded =
            server.ask("thread/loaded/list", json!({})).await?.map_err(io::Error::other)?;
        if !loaded["data"].as_array().is_some_and(|ids| ids.contains(&json!(thread))) {
            return Err(io::Error::other("it runs outside the shared server"));
        }
        let read =
            server.ask("thread/read", json!({"threadId": thread})).await?.unwrap_or_default();
        if read["thread"]["parentThreadId"].is_string() {
            return Err(io::Error::other("it is a subagent, whose work is over with its turn"));
        }
        server.statuses.push_back(ThreadStatus::of(&read["thread"]["status"]));
        Ok(server)
    }

    /// Returns whether the server took `text`. The thread keeps its model, sandbox and approvals.
    pub(super) async fn start_turn(&mut self, text: &str) -> io::Result<bool> {
        let turn = json!({"threadId": self.thread, "input": [{"type": "text", "text": text}]});
        let Err(refusal) = self.ask("turn/start", turn).await? else { return Ok(true) };
        tracing::warn!("Codex refused a wake: {refusal}");
        if refusal.starts_with("thread not found") {
            self.statuses.push_back(ThreadStatus::Closed);
        }
        Ok(false)
    }

    /// Cancel safe.
    pub(super) async fn next_status(&mut self) -> io::Result<ThreadStatus> {
        loop {
            if let Some(status) = self.statuses.pop_front() {
                return Ok(status);
            }
            self.receive().await?;
        }
    }

    async fn ask(&mut self, method: &str, params: Value) -> io::Result<Reply> {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params})).await?;
        loop {
            let mut message = self.receive().await?;
            if message["id"] == self.last_id && message["method"].is_null() {
                return Ok(match message["error"]["message"].as_str() {
                    Some(refusal) => Err(refusal.to_owned()),
                    None => Ok(message["result"].take()),
                });
            }
        }
    }

    async fn send(&mut self, message: Value) -> io::Result<()> {
        self.socket.send(Message::text(message.to_string())).await.map_err(io::Error::other)
    }

    /// The next message, after noting any change to our thread that it reports.
    async fn receive(&mut self) -> io::Result<Value> {
        let frame = self.socket.next().await.ok_or(io::ErrorKind::UnexpectedEof)?;
        let Message::Text(text) = frame.map_err(io::Error::other)? else { return Ok(Value::Null) };
        let message: Value = serde_json::from_str(&text)?;
        if message["params"]["threadId"] == self.thread {
            match message["method"].as_str() {
                Some("thread/status/changed") => {
                    self.statuses.push_back(ThreadStatus::of(&message["params"]["status"]));
                }
                Some("thread/closed") => self.statuses.push_back(ThreadStatus::Closed),
                _ => {}
            }
        }
        Ok(message)
    }
}
