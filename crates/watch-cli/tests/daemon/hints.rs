//! Hints name options as their reader writes them, and only those that would help.

use serde_json::json;

use crate::rig::{Mcp, World, assert_has};

/// The text of the wakes up to the one that has `end`.
fn wakes_until(end: &str, mut next: impl FnMut() -> String) -> String {
    let mut text = String::new();
    while !text.contains(end) {
        text += &next();
    }
    text
}

/// A watch with this command and `max_events` 1 is stopped, and its line looks like a hint.
const POSER: &str = "echo 'try `pty = true` or --pty'; sleep 600";
const POSED: &str = "\ntry `pty = true` or --pty\n";

#[test]
fn a_shell_reads_flags_in_the_foreground_and_from_a_daemon() {
    let world = World::with("");
    let _daemon = world.daemon();
    let options = format!("--max-events 1 -c {}", shlex::try_quote(POSER).unwrap());
    world.ask(&format!("arm {options}"));
    let detached = wakes_until("was stopped", || world.ask("wait") + "\n");
    for text in [detached, world.run(&format!("arm {options}"))] {
        assert_has(&text, "with --max-events 0 it keeps running");
        assert_has(&text, POSED);
    }
}

#[test]
fn a_model_reads_its_parameters_and_tools() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "--max-watches 1");
    mcp.call("watch", json!({"command": POSER, "pattern": "try", "max_events": 1}));
    let text = wakes_until("was stopped", || mcp.call("watch_wait", json!({})) + "\n");
    assert_has(&text, "with `max_events: 0` it keeps running");
    assert_has(&text, POSED);

    mcp.call("watch", json!({"path": "*.log"}));
    assert_has(mcp.call("watch_wait", json!({})), "such as *.log, use `glob`");
    assert_eq!(
        mcp.refusal("watch", json!({"path": "app.log"})),
        "the cap of 1 watches is reached (watch-2); end one with job_kill"
    );
}

#[test]
fn a_profile_reads_keys_even_through_a_shell() {
    let world = World::with("[[watch]]\ncommand = 'sleep 600'\nsilence = '100ms'\n");
    let _daemon = world.daemon();
    assert_has(wakes_until("buffering", || world.ask("wait")), "try `pty = true`");
    world.edit_profile("command = 'sleep 600'", "file = 'app.log'\npty = true");
    assert_has(world.fails("reload --profile p.toml", 2), "`pty` is for commands only");
}

#[test]
fn a_terminal_is_suggested_only_for_a_command_that_has_none() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    for (mut call, hint) in [
        (json!({"command": "sleep 600"}), "try `pty: true`]"),
        (json!({"command": "sleep 600", "pty": true}), "[watch: it has printed nothing]"),
        (json!({"path": "app.log"}), "[watch: it has printed nothing]"),
    ] {
        call["ready"] = "up".into();
        call["ready_timeout"] = "100ms".into();
        assert_has(mcp.call("watch", call), hint);
    }
}
