//! `watch mcp` under Codex, whose shared app server the test plays.

use std::os::unix::net::{UnixListener, UnixStream};

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};
use watch_daemon::protocol::PROVENANCE;

use crate::rig::{Mcp, PATIENCE, World, assert_has, eventually, is_running, notice, text, until};

struct Codex {
    mcp: Mcp,
    listener: UnixListener,
    world: World,
}

/// The app server's end of one thread's connection.
struct Thread {
    id: &'static str,
    socket: WebSocket<UnixStream>,
}

fn begin(mcp: &mut Mcp, thread: &str, tool: &str, arguments: Value) -> u64 {
    let meta = json!({"threadId": thread});
    mcp.request("tools/call", json!({"name": tool, "arguments": arguments, "_meta": meta}))
}

fn call(mcp: &mut Mcp, thread: &str, tool: &str, arguments: Value) -> String {
    let id = begin(mcp, thread, tool, arguments);
    mcp.finish(id).unwrap()
}

fn log() -> Value {
    json!({"path": "app.log", "label": "log", "auto": false})
}

impl Codex {
    fn new() -> Self {
        let world = World::new();
        std::fs::create_dir_all(world.path(".codex/app-server-control")).unwrap();
        let socket = world.path(".codex/app-server-control/app-server-control.sock");
        let listener = UnixListener::bind(socket).unwrap();
        listener.set_nonblocking(true).unwrap();
        Self { mcp: Mcp::start(&world, ""), listener, world }
    }

    /// A thread that has armed a watch, and whose turn goes on.
    fn arm(&mut self, id: &'static str, watch: Value) -> Thread {
        let arming = begin(&mut self.mcp, id, "watch", watch);
        let (stream, _) = eventually("a connection", || self.listener.accept().ok());
        stream.set_nonblocking(false).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut thread = Thread { id, socket: tungstenite::accept(stream).unwrap() };
        thread.answer("initialize", json!({"result": {}}));
        thread.answer("thread/loaded/list", json!({"result": {"data": [id]}}));
        thread.answer("thread/read", json!({"result": {"thread": {"status": {"type": "active"}}}}));
        assert_has(self.mcp.finish(arming).unwrap(), "end your turn");
        thread
    }
}

impl Thread {
    /// Returns the parameters of the next request.
    fn answer(&mut self, method: &str, mut reply: Value) -> Value {
        let mut request = loop {
            let frame = self.socket.read().unwrap();
            let message: Value = serde_json::from_str(frame.to_text().unwrap()).unwrap();
            if !message["id"].is_null() {
                break message;
            }
        };
        assert_eq!(request["method"], method);
        reply["id"] = request["id"].take();
        self.socket.send(Message::text(reply.to_string())).unwrap();
        request["params"].take()
    }

    fn becomes(&mut self, status: &str) {
        let params = json!({"threadId": self.id, "status": {"type": status}});
        let changed = json!({"method": "thread/status/changed", "params": params});
        self.socket.send(Message::text(changed.to_string())).unwrap();
    }

    /// Takes a wake and ends the turn that it started.
    fn turn(&mut self) -> String {
        let turn = self.answer("turn/start", json!({"result": {}}));
        assert_eq!(turn["threadId"], self.id);
        assert_eq!(turn.as_object().unwrap().len(), 2, "it must not set a model or a sandbox");
        self.becomes("active");
        self.becomes("idle");
        let said = text(&turn["input"][0]["text"]);
        said.strip_suffix(&format!("\n{PROVENANCE}")).unwrap().to_owned()
    }
}

#[test]
fn each_thread_is_woken_by_its_own_watches_only() {
    let mut codex = Codex::new();
    codex.world.write("other.log", "");
    let mut first = codex.arm("first", log());
    let mut second =
        codex.arm("second", json!({"path": "other.log", "label": "log", "auto": false}));
    first.becomes("idle");
    second.becomes("idle");
    for line in ["one", "two"] {
        codex.world.log(line);
        assert_eq!(first.turn(), notice(line));
    }
    codex.world.append("other.log", "three");
    assert_eq!(second.turn(), notice("three"));
}

#[test]
fn a_wake_that_the_server_refused_comes_again() {
    let mut codex = Codex::new();
    let mut thread = codex.arm("t", log());
    thread.becomes("idle");
    codex.world.log("one");
    thread.answer("turn/start", json!({"error": {"code": -32001, "message": "overloaded"}}));
    assert_has(thread.turn(), &notice("one"));
}

#[test]
fn a_wait_that_outlives_its_turn_leaves_the_wake_for_a_new_turn() {
    let mut codex = Codex::new();
    let mut thread = codex.arm("t", log());
    let meta = json!({"threadId": "t", "progressToken": 1});
    let wait = json!({"name": "watch_wait", "arguments": {}, "_meta": meta});
    let waiting = codex.mcp.request("tools/call", wait);
    codex.mcp.peer.find(|frame| frame["method"] == "notifications/progress");
    thread.becomes("idle");
    assert_has(codex.mcp.finish(waiting).unwrap(), "no wake");
    codex.world.log("one");
    assert_eq!(thread.turn(), notice("one"));
}

#[test]
fn a_threads_watches_end_with_it() {
    let mut codex = Codex::new();
    let mut thread = codex.arm("t", json!({"command": "echo $$ >pid; exec sleep 600"}));
    let pid = codex.world.pid_in("pid");
    thread.becomes("notLoaded");
    until("the command's end", || !is_running(pid));
}

#[test]
fn without_the_server_each_thread_has_watch_wait() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    assert!(!call(&mut mcp, "first", "watch", log()).contains("end your turn"));
    assert_eq!(call(&mut mcp, "second", "job_list", json!({})), "(no background jobs)");
    world.log("one");
    assert_eq!(call(&mut mcp, "first", "watch_wait", json!({})), notice("one"));
}

#[test]
fn when_the_server_goes_nothing_is_lost() {
    let mut codex = Codex::new();
    let mut thread = codex.arm("t", log());
    thread.becomes("idle");
    drop(thread);
    until("the fallback", || {
        call(&mut codex.mcp, "t", "watch_wait", json!({"timeout_ms": 1}))
            .contains("still listening")
    });
    codex.world.log("one");
    assert_eq!(call(&mut codex.mcp, "t", "watch_wait", json!({})), notice("one"));
}
