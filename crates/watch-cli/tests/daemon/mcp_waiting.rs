//! How wakes reach an MCP client: calls that block, and pushes.

use serde_json::{Value, json};

use crate::rig::{Mcp, World, assert_has, notice, redelivered, text};

fn listening(world: &World, options: &str) -> Mcp {
    let mut mcp = Mcp::start(world, options);
    mcp.watch_log();
    mcp
}

fn next_output() -> Value {
    json!({"job_id": "watch-1", "wait": true})
}

fn push(mcp: &mut Mcp) -> Value {
    mcp.peer.find(|frame| frame["method"] == "notifications/claude/channel")["params"].take()
}

#[test]
fn a_call_that_blocks_sends_progress_and_holds_up_no_other() {
    let world = World::new();
    let mut mcp = listening(&world, "");
    let waiting = mcp.block("watch_wait", json!({}));
    assert_has(mcp.call("job_list", json!({})), "running");
    world.log("one");
    assert_eq!(mcp.finish(waiting), Ok(notice("one")));
}

#[test]
fn a_timeout_is_no_error() {
    let world = World::new();
    let mut mcp = listening(&world, "");
    assert_has(mcp.call("watch_wait", json!({"timeout_ms": 5})), "still listening");
    let read = json!({"job_id": "log", "wait": true, "timeout_ms": 5});
    assert_eq!(mcp.call("job_output", read), "(no new output)\n[status: running]");
}

#[test]
fn a_cancelled_call_takes_no_line() {
    let world = World::new();
    let mut mcp = listening(&world, "");
    for (tool, arguments) in [("watch_wait", json!({})), ("job_output", next_output())] {
        let id = mcp.block(tool, arguments);
        mcp.cancel(id);
    }
    world.log("one");
    assert_eq!(mcp.call("watch_wait", json!({})), notice("one"));
    assert_eq!(mcp.call("job_output", next_output()), "one\n[status: running]");
}

#[test]
fn an_answer_that_crossed_its_cancellation_comes_again() {
    let world = World::new();
    let mut mcp = listening(&world, "");
    world.log("one");
    let reads = [
        ("watch_wait", json!({}), redelivered("one")),
        ("job_output", next_output(), "[watch] redelivered\none\n[status: running]".into()),
    ];
    for (tool, arguments, again) in reads {
        let id = mcp.begin(tool, arguments.clone());
        mcp.finish(id).unwrap();
        mcp.cancel(id);
        assert_eq!(mcp.call(tool, arguments), again);
    }
    world.log("two");
    assert_eq!(mcp.call("watch_wait", json!({})), notice("two"));
}

#[test]
fn a_channel_pushes_under_the_budget_and_the_lines_stay_readable() {
    let world = World::new();
    let mut mcp = listening(&world, "--channel --wakes 1 --urgent-wakes 0 --wake-refill 0");
    assert_eq!(mcp.info["capabilities"]["experimental"], json!({"claude/channel": {}}));
    world.log("one");
    assert_eq!(push(&mut mcp), json!({"content": notice("one"), "meta": {"job_id": "watch-1"}}));
    assert_eq!(mcp.call("job_output", next_output()), "one\n[status: running]");

    mcp.call("watch", json!({"source": "command", "command": "echo two", "auto": false}));
    crate::rig::until("its end", || mcp.call("job_list", json!({})).contains("completed"));
    // Nothing shows that the push was received.
    assert_eq!(mcp.call("watch_wait", json!({})), crate::rig::redelivered("one"));
    assert_has(mcp.call("watch_wait", json!({})), "1 line:\ntwo");
}

#[test]
fn a_client_that_waits_gets_the_wake_as_its_answer_and_not_as_a_push() {
    let world = World::new();
    let mut mcp = listening(&world, "--channel");
    let waiting = mcp.block("watch_wait", json!({}));
    world.log("one");
    assert_eq!(mcp.finish(waiting), Ok(notice("one")));
    world.log("two");
    assert_eq!(push(&mut mcp)["content"], notice("two"));
}

#[test]
fn a_channel_over_a_daemon_outlasts_its_restart() {
    let world = World::with("");
    let daemon = world.daemon();
    let mut mcp = listening(&world, "--channel --profile p.toml");
    world.log("one");
    assert_eq!(push(&mut mcp)["content"], notice("one"));
    world.until_idle();
    daemon.terminate();
    world.log("two");
    let _daemon = world.daemon();
    assert_eq!(text(&push(&mut mcp)["content"]), notice("two"));
}
