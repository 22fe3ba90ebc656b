//! The tools of `watch mcp`, alone and over a daemon.

use serde_json::json;

use crate::rig::{Mcp, World, assert_has, is_running, notice, text, until};

const SLEEPER: &str = "echo $$ >pid; exec sleep 600";

#[test]
fn the_tools_are_short_and_honest() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    assert_has(text(&mcp.info["instructions"]), "call `watch_wait`");
    assert!(mcp.info["capabilities"]["experimental"].is_null());
    let tools = mcp.ask("tools/list", json!({}))["tools"].take();
    let hints: Vec<_> = (tools.as_array().unwrap().iter())
        .map(|tool| {
            json!([
                tool["name"],
                tool["annotations"]["readOnlyHint"],
                tool["annotations"]["destructiveHint"]
            ])
        })
        .collect();
    assert_eq!(
        json!(hints),
        json!([
            ["watch", false, true],
            ["job_list", true, null],
            ["job_output", false, false],
            ["job_kill", false, true],
            ["watch_wait", false, false],
            ["watch_mute", false, false]
        ])
    );
    for advice in ["Do not poll", "Give only `command`"] {
        assert_has(text(&tools[0]["description"]), advice);
    }
    assert!(tools.to_string().len() < 4000);
}

#[test]
fn a_model_arms_waits_reads_and_disarms() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    assert_eq!(mcp.call("job_list", json!({})), "(no background jobs)");
    let command = "echo noise; echo Ready; sleep 600";
    assert_eq!(
        mcp.call(
            "watch",
            json!({"source": "command", "command": command, "pattern": "Ready", "label": "dev"})
        ),
        format!("Watch armed (watch-1) on command: {command}.")
    );
    assert_eq!(mcp.call("watch_wait", json!({})), "[watch dev · watch-1] 1 line:\nReady");
    assert_eq!(mcp.call("job_list", json!({})), "watch-1 [watch] running — dev");
    let job = json!({"job_id": "watch-1"});
    assert_eq!(mcp.call("job_output", job.clone()), "Ready\n[status: running]");
    assert_eq!(mcp.call("job_output", job.clone()), "(no new output)\n[status: running]");
    let kill = json!({"job_id": "watch-1", "reason": "done"});
    assert_eq!(mcp.call("job_kill", kill), "requested cancellation of job watch-1");
    assert_eq!(mcp.call("job_output", job), "(no new output)\n[status: killed, watch disarmed]");
    assert_has(mcp.refusal("watch_wait", json!({})), "nothing can arrive");
    assert!(!world.path("state").exists());
}

#[test]
fn a_bad_call_is_a_tool_error_that_names_the_fix() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    let mistakes = [
        ("watch", json!({}), "give a `command`, a `path` or a `timer`"),
        ("watch", json!({"source": "file", "command": "ls"}), "needs `path`"),
        ("watch", json!({"source": "command"}), "needs `command`"),
        ("watch", json!({"source": "file", "path": 1}), "bad `path`"),
        ("watch", json!({"source": "file", "path": "a", "regex": "x"}), "unknown argument `regex`"),
        ("watch", json!({"source": "file", "path": "a", "no_redact": true}), "unknown argument"),
        ("watch", json!({"source": "file", "path": "a", "pattern": "a("}), "a("),
        ("watch", json!({"source": "file", "path": "a", "max_events": -1}), "bad `max_events`"),
        ("watch", json!({"source": "file", "path": "a", "timeout": "soon"}), "bad `timeout`"),
        ("job_output", json!({}), "missing field `job_id`"),
        ("job_output", json!({"job_id": "x", "wait": "yes"}), r#""wait":{"type":"boolean"}"#),
        ("job_kill", json!({"job_id": "watch-9"}), "no job is called"),
        ("job_stop", json!({}), "there are watch, job_list"),
    ];
    for (tool, arguments, fix) in mistakes {
        assert_has(mcp.refusal(tool, arguments), fix);
    }
    assert_eq!(mcp.call("job_list", json!({})), "(no background jobs)");
}

#[test]
fn unused_arguments_may_be_null_or_empty() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    let call = json!({"source": "file", "path": "later", "command": "", "workdir": null, "until": "", "pty": false});
    assert_has(mcp.call("watch", call), "The file does not exist yet");
    assert_has(mcp.call("job_output", json!({"job_id": "later", "timeout_ms": ""})), "running");
}

#[test]
fn a_models_watch_ends_after_the_number_of_notices_that_the_limits_set() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "--max-events 1");
    mcp.call(
        "watch",
        json!({"source": "command", "command": "echo $$ >pid; echo hi; exec sleep 600", "auto": false}),
    );
    assert_has(mcp.call("watch_wait", json!({})), "event budget exhausted after 1 notice(s)");
    until("the command's end", || !is_running(world.pid_in("pid")));
}

#[test]
fn a_failure_brings_its_last_lines_past_the_filter() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    mcp.call(
        "watch",
        json!({"source": "command", "command": "echo no port; exit 3", "pattern": "Ready"}),
    );
    let output = mcp.call("job_output", json!({"job_id": "watch-1", "wait": true}));
    assert_has(&output, "no port");
    assert!(output.ends_with("[status: failed, stream died (exit code: 3)]"), "{output}");
}

#[test]
fn alone_its_watches_end_with_its_client() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    mcp.call("watch", json!({"source": "command", "command": SLEEPER}));
    let pid = world.pid_in("pid");
    mcp.block("watch_wait", json!({}));
    mcp.peer.close();
    assert_eq!(mcp.process.exit_code(), Some(0));
    assert!(!is_running(pid));
}

#[test]
fn with_a_profile_its_watches_outlive_client_and_daemon_and_stay_their_owners() {
    let world = World::with("");
    let mut first = Mcp::start(&world, "--profile p.toml --owner me");
    assert_has(first.refusal("job_list", json!({})), "no daemon is running");
    let daemon = world.daemon();
    first.watch_log();
    drop(first);

    let mut stranger = Mcp::start(&world, "--profile p.toml --owner you");
    assert_eq!(stranger.call("job_list", json!({})), "(no background jobs)");
    assert_has(stranger.refusal("job_kill", json!({"job_id": "watch-1"})), "no job is called");
    let mut second = Mcp::start(&world, "--profile p.toml --owner me");
    assert_has(second.call("job_list", json!({})), "running");
    daemon.kill();
    world.log("one");
    let _daemon = world.daemon();
    assert_eq!(second.call("watch_wait", json!({})), notice("one"));
}

#[test]
fn options_that_would_do_nothing_are_refused() {
    let world = World::with("");
    assert_has(world.fails("mcp --owner me", 2), "add --profile");
    assert_has(world.fails("mcp --profile p.toml --wakes 1", 2), "[limits]");
    assert_has(world.fails("mcp --allow-files missing", 2), "is not a folder");
}
