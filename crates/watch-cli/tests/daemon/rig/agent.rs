//! An ACP agent whose every answer is the test's. Its process only relays.

use std::fs::File;

use serde_json::{Value, json};

use super::{Peer, World, eventually, text};

/// Exits 7 when the test hangs up. Like real agents, it outlives its stdin.
pub(super) const RELAY: &str = r#"cd "$HOME"
mkfifo $$.in $$.out
exec 3<&0
cat <&3 >$$.in &
echo $$ >>agents
cat $$.out
exit 7"#;

pub(crate) struct Agent {
    pub(crate) peer: Peer,
    pub(crate) pid: i32,
    /// The request that it has yet to answer.
    pub(crate) request: Value,
}

impl Agent {
    /// Takes the next agent process that the daemon starts, and answers its `initialize`.
    pub(crate) fn accept(world: &World, capabilities: Value) -> Self {
        let mut agent = Self::started(world);
        agent.reply(json!({"protocolVersion": 1, "agentCapabilities": capabilities}));
        agent
    }

    /// Takes the next agent process, and leaves its `initialize` unanswered.
    pub(crate) fn started(world: &World) -> Self {
        let index = world.agents_taken.replace(world.agents_taken.get() + 1);
        let pid = eventually("an agent to start", || world.lines("agents").get(index).cloned());
        let input = world.path(&format!("{pid}.in"));
        // Opening for both never blocks.
        let output = File::options().read(true).write(true).open(world.path(&format!("{pid}.out")));
        let peer = Peer::new(|| File::open(input).unwrap(), output.unwrap());
        let mut agent = Self { peer, pid: pid.parse().unwrap(), request: Value::Null };
        agent.expect("initialize");
        agent
    }

    /// The next process, of an agent that can resume, with `session` resumed.
    pub(crate) fn resumed(world: &World, session: &str) -> Self {
        let mut agent = Self::accept(world, Self::resumes());
        assert_eq!(agent.expect("session/resume")["sessionId"], session);
        agent.reply(json!({}));
        agent
    }

    pub(crate) fn resumes() -> Value {
        json!({"sessionCapabilities": {"resume": {}}})
    }

    /// The parameters of the next request, which must be for `method`.
    #[track_caller]
    pub(crate) fn expect(&mut self, method: &str) -> Value {
        self.request = self.peer.next();
        assert_eq!(self.request["method"], method, "{}", self.request);
        self.request["params"].clone()
    }

    pub(crate) fn reply(&mut self, result: Value) {
        self.peer.send(json!({"jsonrpc": "2.0", "id": self.request["id"], "result": result}));
    }

    pub(crate) fn fail(&mut self, message: &str) {
        self.fail_with(-32603, message);
    }

    pub(crate) fn fail_with(&mut self, code: i32, message: &str) {
        let error = json!({"code": code, "message": message});
        self.peer.send(json!({"jsonrpc": "2.0", "id": self.request["id"], "error": error}));
    }

    /// Answers `session/new`, and returns its parameters.
    #[track_caller]
    pub(crate) fn open(&mut self, session: &str) -> Value {
        let parameters = self.expect("session/new");
        self.reply(json!({"sessionId": session}));
        parameters
    }

    /// Without the line that gives a wake's age, which depends on the machine's speed and the date.
    #[track_caller]
    pub(crate) fn prompt(&mut self) -> String {
        let prompt = text(&self.expect("session/prompt")["prompt"][0]["text"]);
        prompt.split_inclusive('\n').filter(|line| !line.starts_with("[watch] this is ")).collect()
    }

    /// The session of the last prompt.
    pub(crate) fn session(&self) -> String {
        text(&self.request["params"]["sessionId"])
    }

    /// Takes a prompt and ends its turn.
    #[track_caller]
    pub(crate) fn turn(&mut self) -> String {
        let prompt = self.prompt();
        self.stop("end_turn");
        prompt
    }

    /// Ends the turn after a thought, which shows that a model ran but is no closing text.
    pub(crate) fn stop(&mut self, reason: &str) {
        let content = json!({"type": "text", "text": "Hm."});
        self.update(json!({"sessionUpdate": "agent_thought_chunk", "content": content}));
        self.stop_without_output(reason);
    }

    pub(crate) fn stop_without_output(&mut self, reason: &str) {
        self.reply(json!({"stopReason": reason}));
    }

    pub(crate) fn update(&mut self, update: Value) {
        let params = json!({"sessionId": self.session(), "update": update});
        self.peer.send(json!({"jsonrpc": "2.0", "method": "session/update", "params": params}));
    }

    pub(crate) fn say(&mut self, text: &str) {
        let content = json!({"type": "text", "text": text});
        self.update(json!({"sessionUpdate": "agent_message_chunk", "content": content}));
    }

    /// Reports the session's size, of 1,000 tokens, and its cost so far.
    pub(crate) fn report_usage(&mut self, used: u64, dollars: f64) {
        let cost = json!({"amount": dollars, "currency": "USD"});
        self.update(
            json!({"sessionUpdate": "usage_update", "used": used, "size": 1000, "cost": cost}),
        );
    }

    /// Offers an option of each kind, named `id-KIND`, and returns the outcome.
    pub(crate) fn ask_permission(&mut self, title: &str, kinds: &[&str]) -> Value {
        let request = self.request_permission(title, kinds);
        self.permission_outcome(request)
    }

    /// Returns the request's id, without waiting for the answer.
    pub(crate) fn request_permission(&mut self, title: &str, kinds: &[&str]) -> u64 {
        let option = |kind| json!({"optionId": format!("id-{kind}"), "name": "?", "kind": kind});
        let params = json!({
            "sessionId": self.session(), "toolCall": {"toolCallId": "t", "title": title},
            "options": kinds.iter().map(option).collect::<Value>(),
        });
        self.peer.send_with_id(
            json!({"jsonrpc": "2.0", "method": "session/request_permission", "params": params}),
        )
    }

    pub(crate) fn permission_outcome(&mut self, request: u64) -> Value {
        self.peer.answer(request)["result"]["outcome"].take()
    }
}
