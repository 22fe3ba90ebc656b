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

#[test]
fn auto_is_on_unless_the_call_says_which_lines_it_wants() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    for (call, is_auto) in [
        (json!({"path": "app.log"}), true),
        (json!({"glob": "*.log", "pattern": "", "where": []}), true),
        (json!({"command": "sleep 600", "exclude": "x"}), true),
        (json!({"path": "app.log", "pattern": "x"}), false),
        (json!({"path": "app.log", "where": ["a=1"]}), false),
        (json!({"path": "app.log", "auto": false}), false),
        (json!({"command": "true", "every": "1h"}), false),
    ] {
        let answer = mcp.call("watch", call.clone());
        assert_eq!(answer.contains("`auto: false` hears every line"), is_auto, "{call}: {answer}");
    }
}

#[test]
fn a_command_alone_wakes_once_with_the_reason_even_if_it_leaves_a_process() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    let build = "echo compiling; sleep 0.5; echo 'error: no such module'; exit 2";
    for (command, ending) in [
        (build.to_owned(), "stream died (exit code: 2)"),
        (format!("setsid sleep 600 & {build}"), "(exit code: 2); still running"),
    ] {
        mcp.call("watch", json!({"command": command}));
        let wake = mcp.call("watch_wait", json!({}));
        assert_has(&wake, "\nerror: no such module");
        assert_has(&wake, ending);
    }
}
