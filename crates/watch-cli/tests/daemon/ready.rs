//! Starting a server in one call.

use serde_json::{Value, json};

use crate::rig::{Mcp, Peer, World, assert_has};

/// Prints its ready line once the file `go` exists.
const SLOW_SERVER: &str = "echo booting; until [ -e go ]; do sleep 0.02; done; echo up; sleep 600";

fn stdout_of(world: &World, arguments: &str, code: i32) -> String {
    let output = world.watch(arguments).assert().code(code).get_output().stdout.clone();
    String::from_utf8(output).unwrap()
}

#[test]
fn arming_returns_once_it_is_ready_and_wastes_no_wake() {
    let world = World::new();
    let server = "echo up on :80; until [ -e go ]; do sleep 0.02; done; echo ERROR; sleep 600";
    let said = world.run(&format!("arm --detach -c '{server}' -e ERROR --ready up"));
    assert_eq!(said, "watch-1\nup on :80\n[watch: ready]");
    world.write("go", "");
    assert_eq!(world.run("wait"), "[watch echo · watch-1] 1 line:\nERROR");
    assert_has(world.run("list"), "running");
}

#[test]
fn a_command_that_ends_first_says_why_and_only_once() {
    let world = World::new();
    for (code, status) in [(3, "failed"), (0, "completed")] {
        let arguments =
            format!("arm --detach -c 'echo no config; exit {code}' -e ERROR --ready up");
        let said = stdout_of(&world, &arguments, 1);
        assert_has(&said, &format!("finished [status: {status}"));
        assert!(said.ends_with("]\nno config\n"), "{said}");
        assert_has(world.fails("wait", 1), "nothing can arrive");
    }
}

#[test]
fn a_late_server_stays_and_a_wake_says_when_it_is_ready() {
    let world = World::new();
    let arguments =
        format!("arm --detach -c '{SLOW_SERVER}' -e ERROR --ready '^up' --ready-timeout 2s --json");
    let armed: Value = serde_json::from_str(&stdout_of(&world, &arguments, 124)).unwrap();
    assert_eq!(armed["ready"], "timeout");
    assert_has(armed["ready_text"].as_str().unwrap(), "[watch: last lines of watch-1]\nbooting");
    world.write("go", "");
    assert_eq!(world.run("wait"), "[watch echo · watch-1] 0 lines:\nup\n[watch: ready]");
}

#[test]
fn a_wait_that_is_cancelled_or_not_asked_for_leaves_it_to_a_wake() {
    for wait_ready in [false, true] {
        let world = World::new();
        let (mut peer, _process) = Peer::spawn(&mut world.command("serve"));
        let watch = json!({"command": SLOW_SERVER, "pattern": "ERROR", "ready": "^up"});
        let arming = peer.request(json!({"op": "arm", "watch": watch, "wait_ready": wait_ready}));
        peer.ok(json!({"op": "cancel", "request": arming}));
        assert_eq!(peer.answer(arming)["error"]["code"] == "cancelled", wait_ready);
        world.write("go", "");
        assert_has(peer.event("wake")["text"].as_str().unwrap(), "up\n[watch: ready]");
    }
}

#[test]
fn the_tool_answers_when_it_is_ready_and_spends_no_event_budget() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "--max-events 1");
    let id =
        mcp.block("watch", json!({"command": SLOW_SERVER, "ready": "^up", "pattern": "booting"}));
    world.write("go", "");
    assert!(mcp.finish(id).unwrap().ends_with(".\nup\n[watch: ready]"));
    assert_eq!(mcp.call("watch_wait", json!({})), "[watch echo · watch-1] 1 line:\nbooting");
    assert_has(mcp.call("job_list", json!({})), "running");
}
