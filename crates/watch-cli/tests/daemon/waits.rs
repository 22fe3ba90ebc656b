//! Waiting for a time, a port, a URL, a file or several jobs.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use serde_json::json;

use crate::rig::{Mcp, World, assert_has};

const UNTIL_GO: &str = "until [ -e go ]; do sleep 0.02; done";

fn stdout_of(world: &World, arguments: &str, code: i32) -> String {
    let output = world.watch(arguments).assert().code(code).get_output().stdout.clone();
    String::from_utf8(output).unwrap()
}

/// A URL that answers with the status last stored, and redirects to itself.
fn web_server(status: u16) -> (String, Arc<AtomicU16>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/health", listener.local_addr().unwrap());
    let status = Arc::new(AtomicU16::new(status));
    let answer = status.clone();
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let head = BufReader::new(&socket).lines().map_while(Result::ok);
            head.take_while(|line| !line.is_empty()).for_each(drop);
            let status = answer.load(Ordering::Relaxed);
            let _ = write!(socket, "HTTP/1.1 {status} X\r\nlocation: /health\r\n\r\nthe body");
        }
    });
    (url, status)
}

#[test]
fn a_timer_wakes_with_its_note_and_outlives_a_restart() {
    let world = World::new();
    world.run("arm --detach --timer 1s --label 'check the deploy'");
    world.run("stop");
    assert_has(world.run("wait"), "[status: completed, time is up: check the deploy]");
}

#[test]
fn a_profiles_time_that_has_passed_wakes_once() {
    let world = World::with("[[watch]]\ntimer = 2001-01-01T00:00:00Z\nlabel = 'renew'\n");
    let daemon = world.daemon();
    assert_has(world.ask("wait"), "time is up: renew");
    daemon.terminate();
    let _daemon = world.daemon();
    assert_has(world.fails("wait --profile p.toml", 1), "nothing can arrive");
}

#[test]
fn a_timer_that_cannot_be_meant_is_refused() {
    let world = World::new();
    assert_has(world.fails("arm --timer 2001-01-01T00:00:00Z", 2), "has passed, since it is 20");
    assert_has(world.fails("arm --timer 2999-01-01T09:00", 2), "a time with its offset");
    assert_has(world.fails("arm --timer 5m -c true", 2), "use --timeout");
    assert_has(world.fails("arm --timer 5m --until x", 2), "--until needs lines");
}

#[test]
fn a_url_alone_says_why_it_is_not_ready_and_then_completes() {
    let world = World::new();
    let (url, status) = web_server(503);
    let said = stdout_of(&world, &format!("arm --ready-url {url} --timeout 2s"), 124);
    assert_has(said, "answers 503");
    stdout_of(&world, &format!("arm --detach --ready-url {url} --ready-timeout 10ms"), 124);
    status.store(302, Ordering::Relaxed);
    let wake = world.run("wait");
    assert_has(&wake, "[watch: ready]\nbackground job watch-1");
    assert!(wake.ends_with("[status: completed, ready]"), "{wake}");
}

#[test]
fn a_wait_that_the_tool_answers_costs_no_wake() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    let id = mcp.block("watch", json!({"ready_file": "dist/done"}));
    world.write("dist/done", "");
    assert!(mcp.finish(id).unwrap().ends_with("\n[watch: ready]"));
    let id = mcp.begin("watch_wait", json!({}));
    assert_has(mcp.finish(id).unwrap_err(), "nothing can arrive");
}

#[test]
fn what_was_there_before_the_command_is_not_ready() {
    let world = World::new();
    let (url, _) = web_server(200);
    world.write("built", "");
    for probe in [format!("--ready-url {url}"), "--ready-file built".to_owned()] {
        let said = stdout_of(&world, &format!("arm --detach -c true {probe}"), 1);
        assert_has(said, "since before the command started");
    }
    let rebuilt = world.run("arm --detach -c 'touch new; mv new built' --ready-file built");
    assert_has(rebuilt, "[watch: ready]");
}

#[test]
fn a_port_that_was_taken_is_ready_once_it_has_changed_hands() {
    let world = World::new();
    let old = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = old.local_addr().unwrap();
    let arguments = format!("arm --detach -c 'sleep 600' --ready-port {}", address.port());
    let said = stdout_of(&world, &format!("{arguments} --ready-timeout 1s"), 124);
    assert_has(said, "is held by a process that had it before the command started");
    drop(old);
    let _new = TcpListener::bind(address).unwrap();
    assert_has(world.run("wait"), "[watch: ready]");
}

#[test]
fn a_model_without_commands_probes_only_loopback_and_its_own_folders() {
    let world = World::new();
    world.write("own/done", "");
    world.write("other/done", "");
    std::os::unix::fs::symlink("../other", world.path("own/link")).unwrap();
    let mut mcp = Mcp::start(&world, "--no-commands --allow-files own");
    let mut arm = |arguments| {
        let id = mcp.begin("watch", arguments);
        mcp.finish(id)
    };
    for path in ["other/done", "own/link/done", "own/../other/none"] {
        assert_has(arm(json!({"ready_file": path})).unwrap_err(), "outside the allowed folders");
    }
    assert_has(arm(json!({"ready_file": "own/done"})).unwrap(), "[watch: ready]");
    let answer = arm(json!({"ready_url": web_server(200).0})).unwrap();
    assert!(answer.ends_with("/health.\n[watch: ready]"), "{answer}");
}

#[test]
fn a_url_that_is_not_plainly_loopback_needs_leave_to_run_commands() {
    let world = World::with_exec("");
    let _daemon = world.daemon();
    // It would reach this test's own server, and nothing else.
    let url = web_server(200).0.replace("127.0.0.1", "0.0.0.0");
    for options in ["--no-commands", "--profile p.toml"] {
        let refusal = Mcp::start(&world, options).refusal("watch", json!({"ready_url": url}));
        assert_has(refusal, "reaches only this machine");
    }
}

#[test]
fn exit_status_waits_for_the_end_of_all_and_may_be_asked_again() {
    let world = World::new();
    world.run(&format!("arm --detach --label build -c 'echo compiling; {UNTIL_GO}; exit 3'"));
    world.run("arm --detach --label lint -c 'echo clean'");
    world.fails("wait lint build --exit-status --timeout 200ms", 124);
    world.write("go", "");
    let said = stdout_of(&world, "wait lint build --exit-status", 1);
    for part in ["clean", "compiling", "status: completed", "exit code: 3"] {
        assert_has(&said, part);
    }
    assert_has(stdout_of(&world, "wait build --exit-status", 1), "exit code: 3");
    assert_has(world.run("wait build --end"), "exit code: 3");
    assert_has(world.run("wait lint --exit-status"), "status: completed");
    assert_has(world.fails("wait --exit-status", 1), "nothing can arrive");
}

#[test]
fn waiting_for_the_end_drains_a_queue_that_is_full() {
    let world = World::new();
    world.write("p.toml", "[limits]\nmax_queue_bytes = 1024\n");
    let _daemon = world.daemon();
    world.run("arm --profile p.toml --overflow queue -c 'seq 30000'");
    assert_has(world.run("wait --profile p.toml --exit-status"), "\n30000\n");
}

#[test]
fn the_tool_waits_for_any_of_a_list_or_for_the_end_of_all() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    mcp.call("watch", json!({"command": format!("{UNTIL_GO}; exit 3"), "label": "slow"}));
    mcp.call("watch", json!({"timer": "10ms", "label": "soon"}));
    let both = json!(["slow", "soon"]);
    assert_has(mcp.call("watch_wait", json!({"job_id": both})), "time is up: soon");
    let id = mcp.block("watch_wait", json!({"job_id": both, "end": true}));
    world.write("go", "");
    let answer = mcp.finish(id).unwrap();
    assert_has(&answer, "exit code: 3");
    assert_has(&answer, "time is up: soon");
}

#[test]
fn a_line_that_has_come_already_is_pointed_out() {
    let world = World::new();
    world.write("app.log", "booting\nlistening on :80\nGET /\n");
    let mut mcp = Mcp::start(&world, "");
    let mut arm = |until| mcp.call("watch", json!({"path": "app.log", "until": until}));
    assert_has(arm("listening"), "already at the end of");
    assert!(!arm("stopping").contains("Warning"));
}
