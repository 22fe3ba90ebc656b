//! A person at an ACP agent: a live session without our daemon.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::process::Process;
use super::stage::Stage;

pub(super) struct Session {
    pub(super) agent: Process,
    id: Value,
    requests: u64,
}

impl Session {
    pub(super) fn open(stage: &Stage, command: &[&str]) -> Result<Self> {
        let agent = stage.spawn("agent", stage.command(command[0]).args(&command[1..]))?;
        let mut session = Self { agent, id: Value::Null, requests: 0 };
        session.send("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}))?;
        session.answer()?;
        session.send("session/new", json!({"cwd": stage.project(), "mcpServers": []}))?;
        session.id = session.answer()?["sessionId"].take();
        Ok(session)
    }

    pub(super) fn prompt(&mut self, text: &str) -> Result<()> {
        let prompt = json!([{"type": "text", "text": text}]);
        self.send("session/prompt", json!({"sessionId": self.id, "prompt": prompt}))
    }

    /// Waits for the result of the last request; that of a prompt comes when its turn has ended.
    pub(super) fn answer(&mut self) -> Result<Value> {
        let mut answer = self.agent.find_line("the agent's answer", |line| {
            let frame: Value = serde_json::from_str(line).ok()?;
            (frame["id"] == self.requests && frame["method"].is_null()).then_some(frame)
        })?;
        ensure!(answer["error"].is_null(), "the agent answered {}", answer["error"]);
        Ok(answer["result"].take())
    }

    fn send(&mut self, method: &str, params: Value) -> Result<()> {
        self.requests += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params});
        self.agent.send_line(&request.to_string())
    }
}
