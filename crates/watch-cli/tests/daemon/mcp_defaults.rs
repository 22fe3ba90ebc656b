//! What a model gets without asking.

use serde_json::json;

use crate::rig::{Mcp, World, assert_has};

#[test]
fn a_command_runs_under_bash_where_there_is_one_and_a_flag_keeps_sh() {
    let world = World::new();
    let call = json!({"command": "echo shell $0", "pattern": "shell"});
    let mut mcp = Mcp::start(&world, "");
    assert_has(mcp.call("watch", call.clone()), "on command: echo shell $0.");
    assert_has(mcp.call("watch_wait", json!({})), "\nshell bash");

    let mut mcp = Mcp::over(world.command("mcp").env("PATH", world.path("empty")));
    mcp.call("watch", call);
    assert_has(mcp.call("watch_wait", json!({})), "\nshell /bin/sh");
    assert_has(world.run("arm -c 'echo shell $0'"), "\nshell /bin/sh");
}

#[test]
fn fifty_notices_bring_a_cooldown_and_no_end() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "--window 0 --linger 0");
    mcp.call("watch", json!({"path": "app.log", "pattern": "ERROR"}));
    for number in 1..=50 {
        world.log("ERROR again");
        let wake = mcp.call("watch_wait", json!({}));
        assert_eq!(wake.contains("takes a cooldown"), number == 50, "{number}: {wake}");
    }
    world.log("ERROR the disk is full");
    assert_has(mcp.call("watch_wait", json!({})), "the disk is full");
    assert_has(mcp.call("job_list", json!({})), "running");
}

#[test]
fn stdin_is_held_on_request() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    let command = "timeout 0.2 cat; echo status $?";
    mcp.call("watch", json!({"command": command, "pattern": "status", "hold_stdin": true}));
    assert_has(mcp.call("watch_wait", json!({})), "\nstatus 124");
}
