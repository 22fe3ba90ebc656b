//! The hooks that `watch setup claude` installs, run as Claude Code's docs say that it runs them.
//! The test stands for Claude Code, as the parent of both the server and the hooks.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use watch_daemon::protocol::PROVENANCE;

use crate::rig::{Mcp, Process, World, assert_has, notice, redelivered, text};

fn hook(world: &World, event: &str, prompt: &str) -> Process {
    let settings: Value = serde_json::from_str(&world.read(".claude/settings.json")).unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &text(&settings["hooks"][event][0]["hooks"][0]["command"])]).env_clear();
    shell.env("HOME", world.path("")).env("XDG_STATE_HOME", world.path("state"));
    let mut hook = Process::start(shell.stdin(Stdio::piped()).stderr(Stdio::piped()));
    let input = json!({"session_id": "s", "hook_event_name": event, "prompt": prompt});
    hook.0.stdin.take().unwrap().write_all(input.to_string().as_bytes()).unwrap();
    hook
}

fn prompt(world: &World, text: &str) {
    assert_eq!(hook(world, "UserPromptSubmit", text).exit_code(), Some(0));
}

/// What the hook wakes the model with.
fn rewake(mut hook: Process) -> String {
    assert_eq!(hook.exit_code(), Some(2));
    let mut said = String::new();
    hook.0.stderr.take().unwrap().read_to_string(&mut said).unwrap();
    said.strip_suffix(&format!("\n{PROVENANCE}\n")).unwrap().to_owned()
}

fn session(options: &str) -> (World, Mcp) {
    let world = World::new();
    world.run("setup claude");
    let mcp = Mcp::start(&world, &format!("--hook {options}"));
    (world, mcp)
}

#[test]
fn the_hook_of_a_turns_end_wakes_the_model_once_for_each_line() {
    let (world, mut mcp) = session("");
    prompt(&world, "watch the log");
    assert_has(mcp.watch_log(), "end your turn");
    for line in ["one", "two"] {
        let waiting = hook(&world, "Stop", "");
        world.log(line);
        assert_eq!(rewake(waiting), notice(line));
    }
}

#[test]
fn where_no_hook_runs_the_model_is_not_told_to_end_its_turn() {
    let (world, mut mcp) = session("");
    assert_has(text(&mcp.info["instructions"]), "call `watch_wait`");
    assert!(!mcp.watch_log().contains("end your turn"));
    world.log("one");
    assert_eq!(mcp.call("watch_wait", json!({})), notice("one"));
}

#[test]
fn a_hook_does_not_wait_when_nothing_can_arrive() {
    let (world, mut mcp) = session("");
    assert_eq!(hook(&world, "Stop", "").exit_code(), Some(0));
    mcp.watch_log();
    let mut waiting = hook(&world, "Stop", "");
    mcp.peer.close();
    assert_eq!(waiting.exit_code(), Some(0));
    assert_eq!(hook(&world, "Stop", "").exit_code(), Some(0));
}

#[test]
fn what_is_heard_while_no_hook_waits_goes_to_the_next() {
    let (world, mut mcp) = session("");
    mcp.watch_log();
    drop(hook(&world, "Stop", ""));
    world.log("one");
    assert_has(rewake(hook(&world, "Stop", "")), "\none");
}

#[test]
fn a_wake_after_a_failed_turn_comes_again_unless_a_turn_followed() {
    let (world, mut mcp) = session("");
    mcp.watch_log();
    let waiting = hook(&world, "StopFailure", "");
    world.log("one");
    assert_eq!(rewake(waiting), notice("one"));
    prompt(&world, "are you there?");
    assert_eq!(rewake(hook(&world, "Stop", "")), redelivered("one"));
}

#[test]
fn only_a_persons_message_refills_the_budget() {
    let (world, mut mcp) = session("--wakes 1 --wake-refill 0");
    mcp.watch_log();
    world.log("one");
    let wake = rewake(hook(&world, "Stop", ""));
    prompt(&world, &format!("{wake}\n{PROVENANCE}"));
    let waiting = hook(&world, "Stop", "");
    for line in ["two", "three"] {
        world.log(line);
        assert_has(mcp.call("watch_wait", json!({})), line);
    }
    prompt(&world, "go on");
    world.log("four");
    assert_eq!(rewake(waiting), notice("four"));
}

#[test]
fn in_print_mode_no_hook_waits_and_the_model_is_not_told_to_end_its_turn() {
    let world = World::new();
    world.run("setup claude");
    let mut mcp = Mcp::over(world.command("mcp --hook").env("CLAUDE_CODE_ENTRYPOINT", "sdk-cli"));
    prompt(&world, "watch the log");
    assert!(!mcp.watch_log().contains("end your turn"));
    assert_eq!(hook(&world, "Stop", "").exit_code(), Some(0));
}

#[test]
fn a_wake_fits_what_a_hook_may_print() {
    let (world, mut mcp) = session("--max-notice-bytes 60000");
    let command = "tr -dc a-z </dev/urandom | fold -w 60 | head -n 500; echo over; sleep 600";
    mcp.call("watch", json!({"command": command, "auto": false, "ready": "^over$"}));
    mcp.call("watch", json!({"timer": "500ms", "label": "all is held"}));
    mcp.call("watch_wait", json!({"job_id": "all is held"}));
    let wake = rewake(hook(&world, "Stop", ""));
    assert!(wake.len() + PROVENANCE.len() < 10_000, "{}", wake.len());
    assert_has(wake, "job_output");
}

#[test]
fn bad_input_never_ends_in_the_status_that_wakes() {
    assert_has(World::new().fails("hook", 1), "not what Claude Code gives");
}
