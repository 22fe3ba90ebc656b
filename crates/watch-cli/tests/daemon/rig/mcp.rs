//! An MCP client.

use std::process::Command;

use serde_json::{Value, json};

use super::{Peer, Process, World, text};

pub(crate) struct Mcp {
    pub(crate) peer: Peer,
    pub(crate) process: Process,
    /// The answer to `initialize`.
    pub(crate) info: Value,
}

impl Mcp {
    pub(crate) fn start(world: &World, options: &str) -> Self {
        Self::over(&mut world.command(&format!("mcp {options}")))
    }

    pub(crate) fn over(command: &mut Command) -> Self {
        let (peer, process) = Peer::spawn(command);
        let mut mcp = Self { peer, process, info: Value::Null };
        let client = json!({"name": "test", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        mcp.info = mcp.ask("initialize", hello);
        mcp.peer.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        mcp
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> u64 {
        self.peer.send_with_id(json!({"jsonrpc": "2.0", "method": method, "params": params}))
    }

    pub(crate) fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params);
        self.peer.answer(id)["result"].take()
    }

    pub(crate) fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// Returns once progress shows that the call is waiting.
    pub(crate) fn block(&mut self, tool: &str, arguments: Value) -> u64 {
        let call = json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": tool}});
        let id = self.request("tools/call", call);
        let progress = self.peer.find(|frame| frame["params"]["progressToken"] == tool);
        assert_eq!(progress["method"], "notifications/progress");
        id
    }

    /// `Err` for a tool error.
    pub(crate) fn finish(&mut self, id: u64) -> Result<String, String> {
        let result = &self.peer.answer(id)["result"];
        let said = text(&result["content"][0]["text"]);
        if result["isError"] == true { Err(said) } else { Ok(said) }
    }

    pub(crate) fn cancel(&mut self, id: u64) {
        let params = json!({"requestId": id});
        self.peer
            .send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
        self.ask("ping", json!({}));
    }

    #[track_caller]
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> String {
        let id = self.begin(tool, arguments);
        self.finish(id).unwrap()
    }

    #[track_caller]
    pub(crate) fn refusal(&mut self, tool: &str, arguments: Value) -> String {
        let id = self.begin(tool, arguments);
        self.finish(id).unwrap_err()
    }

    /// Arms the same watch as [`LOG`](super::LOG).
    pub(crate) fn watch_log(&mut self) -> String {
        self.call(
            "watch",
            json!({"source": "file", "path": "app.log", "label": "log", "auto": false}),
        )
    }
}
