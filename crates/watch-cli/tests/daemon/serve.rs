//! `watch serve`: every op and event that a plugin's host relies on.

use serde_json::{Value, json};

use crate::rig::{Peer, Process, World, assert_has, is_running, notice, redelivered, text};

fn serve(world: &World, flags: &str) -> (Peer, Process) {
    let (mut host, process) = Peer::spawn(&mut world.command(&format!("serve {flags}")));
    let hello = json!({"event": "hello", "program": "watch", "protocol": 1, "version": env!("CARGO_PKG_VERSION")});
    assert_eq!(host.next(), hello);
    (host, process)
}

fn listening(world: &World, flags: &str) -> (Peer, Process) {
    let (mut host, process) = serve(world, flags);
    host.ok(json!({"op": "arm", "watch": {"file": "app.log", "label": "log"}}));
    (host, process)
}

fn op(name: &str) -> Value {
    json!({"op": name})
}

fn read(wake: &Value) -> Value {
    json!({"op": "read", "wake": wake["wake"]})
}

/// Logs a line, and returns its `heard` event.
fn hear(world: &World, host: &mut Peer, line: &str) -> Value {
    world.log(line);
    host.find(|frame| frame["event"] == "heard" && frame["text"] == line)
}

#[test]
fn an_idle_owner_is_woken_after_its_host_has_the_lines() {
    let world = World::new();
    let (mut host, _process) = listening(&world, "");
    world.log("one");
    assert_eq!(
        host.next(),
        json!({"event": "heard", "job": "watch-1", "text": "one", "count": 1, "lines": ["one"], "dropped": 0, "total": 1})
    );
    assert_eq!(
        host.next(),
        json!({"event": "wake", "wake": 1, "text": notice("one"), "summary": "watch log: 1 line(s)", "jobs": ["watch-1"]})
    );
    let status = host.ok(op("status"));
    assert_eq!(json!([status["state"], status["credits"]]), json!(["busy", 2]));
    assert!(!world.path("state").exists());
}

#[test]
fn a_busy_owner_gets_injections_and_only_the_unread_ones_come_again() {
    let world = World::new();
    let (mut host, _process) = listening(&world, "");
    host.ok(op("busy"));
    world.log("claimed");
    let claimed = host.event("inject");
    assert_eq!(host.ok(read(&claimed)), json!({"held": 0}));
    world.log("stranded");
    assert_eq!(host.event("inject")["text"], notice("stranded"));
    assert_eq!(host.ok(op("status"))["credits"], 3);
    host.ok(op("idle"));
    assert_eq!(host.event("wake")["text"], redelivered("stranded"));
}

#[test]
fn unread_injections_are_bounded() {
    let world = World::new();
    let (mut host, _process) = listening(&world, "--max-wake-bytes 512 --window 10ms");
    host.ok(op("busy"));
    for letter in ["a", "b", "c", "d"] {
        hear(&world, &mut host, &letter.repeat(300));
    }
    let status = host.ok(op("status"));
    assert_eq!([&status["unacknowledged"], &status["held"]], [2, 2]);
}

#[test]
fn a_spent_budget_holds_notices_until_the_operator_speaks() {
    let world = World::new();
    let (mut host, _process) = listening(&world, "--wakes 1 --wake-refill 0");
    world.log("one");
    let wake = host.event("wake");
    host.ok(read(&wake));
    host.ok(op("idle"));
    hear(&world, &mut host, "two");
    hear(&world, &mut host, "three");
    assert_eq!(host.ok(op("status"))["waiting"], json!({"reason": "no credit", "until": null}));
    host.ok(op("operator_spoke"));
    assert!(text(&host.event("wake")["text"]).starts_with("[watch] 2 notice(s) arrived"));
}

#[test]
fn reading_a_job_spares_the_wake_unless_more_was_heard_since() {
    let world = World::new();
    let (mut host, _process) = listening(&world, "--wakes 0");
    let first = hear(&world, &mut host, "one");
    let second = hear(&world, &mut host, "two");
    let mut held = |heard: &Value| {
        host.ok(json!({"op": "read", "job": "watch-1", "total": heard["total"]}))["held"].take()
    };
    assert_eq!([held(&first), held(&second)], [2, 0]);
}

#[test]
fn the_host_gives_argv_environment_folder_id_and_target() {
    let world = World::new();
    world.write("sub/keep", "");
    let (mut host, _process) = serve(&world, "");
    let arm = json!({
        "op": "arm", "watch": {"command": ["/bin/sh", "-c", "echo $0 $ONLY $HOME $PWD", "a;b"]},
        "env": {"ONLY": "this"}, "cwd": world.path("sub"), "job": "job-7", "target": "npm test",
    });
    assert_eq!(
        host.ok(arm.clone()),
        json!({"job": "job-7", "label": "npm", "source": "command", "target": "npm test", "text": "Watch armed (job-7) on command: npm test."})
    );
    assert_eq!(host.event("heard")["text"], format!("a;b this {}", world.path("sub").display()));
    let settled = host.event("settled");
    assert_eq!(json!([settled["status"], settled["exit_code"]]), json!(["completed", 0]));
    assert_has(text(&settled["text"]), "background job job-7 (watch: npm test) finished");
    assert_has(host.error(arm), "the id job-7 is taken");
}

#[test]
fn a_host_that_announces_settlements_gets_the_final_lines_and_no_wake() {
    let world = World::new();
    let (mut host, _process) = listening(&world, "--linger 1h --window 1h");
    let watch = json!({"command": "echo why; echo heard; exit 3", "pattern": "heard"});
    host.ok(json!({"op": "arm", "watch": watch, "announce": false}));
    assert_eq!(host.next()["event"], "heard");
    let settled = host.next();
    assert_eq!(settled["detail"], "stream died (exit code: 3)");
    assert_eq!(settled["last_lines"], json!(["why", "heard"]));
    assert_has(text(&settled["notice"]), "1 line:\nheard\n[watch: last lines of watch-2]");
    host.ok(read(&settled));
    host.ok(op("idle"));
    let status = host.ok(op("status"));
    assert_eq!([&status["credits"], &status["held"], &status["unacknowledged"]], [3, 0, 0]);
}

#[test]
fn check_list_output_kill_retry_and_say() {
    let world = World::new();
    let (mut host, _process) = listening(&world, "--wakes 0 --max-watches 2");
    assert_eq!(host.ok(json!({"op": "check", "watch": {"command": "touch ran"}})), json!({}));
    assert_has(
        host.error(json!({"op": "check", "watch": {"file": "a", "pattern": "("}})),
        "refused: ",
    );
    assert_eq!(host.ok(op("list"))["jobs"].as_array().unwrap().len(), 1);

    hear(&world, &mut host, &["x".repeat(200), "y".repeat(200)].join("\n"));
    let output = host.ok(json!({"op": "output", "job": "log", "max_bytes": 256}));
    assert_eq!(json!([output["text"], output["more"]]), json!(["x".repeat(200), true]));
    assert_eq!(host.ok(json!({"op": "kill", "job": "log"}))["status"], "killed");
    assert_eq!(host.event("settled")["detail"], "watch disarmed");
    assert_eq!(host.ok(op("retry")), json!({"wakes": 0}));
    assert_has(host.error(json!({"op": "say", "text": "hi"})), "refused: there is no agent");
    assert!(!world.path("ran").exists());
}

#[test]
fn blocking_requests_time_out_are_cancelled_and_overtaken() {
    let world = World::new();
    let (mut host, _process) = listening(&world, "");
    assert_has(host.error(json!({"op": "wait", "timeout_ms": 1})), "timeout: ");
    for request in [op("wait"), json!({"op": "output", "job": "log", "wait": true})] {
        let id = host.request(request);
        host.ok(json!({"op": "cancel", "request": id}));
        assert_eq!(host.answer(id)["error"]["code"], "cancelled");
    }
    let waiting = host.request(op("wait"));
    host.ok(op("list"));
    world.log("one");
    let wake = host.answer(waiting)["ok"].take();
    assert_eq!(wake["text"], notice("one"));
    host.ok(read(&wake));
    host.ok(json!({"op": "kill", "job": "log"}));
    assert_has(host.error(op("wait")), "nothing: ");
}

#[test]
fn many_cancelled_requests_do_not_hide_a_later_answer() {
    let world = World::new();
    let (mut host, _process) = listening(&world, "");
    let frames = (100..130).flat_map(|id| {
        [json!({"v": 1, "id": id, "op": "wait"}), json!({"v": 1, "op": "cancel", "request": id})]
    });
    host.send(frames.map(|frame| frame.to_string()).collect::<Vec<_>>().join("\n"));
    assert_has(host.error(json!({"op": "wait", "timeout_ms": 1})), "timeout: ");
}

#[test]
fn bad_frames_are_answered_and_the_connection_goes_on() {
    let world = World::new();
    let (mut host, _process) = serve(&world, "");
    let mistakes = [
        ("not json", "refused"),
        (r#"{"v":2,"op":"list"}"#, "version"),
        (r#"{"op":"list"}"#, "version"),
        (r#"{"v":1,"op":"dance"}"#, "refused"),
        (r#"{"v":1,"op":"wait"}"#, "refused"),
        (r#"{"v":1,"op":"arm","watch":{"flie":"a"}}"#, "refused"),
    ];
    for (frame, code) in mistakes {
        host.send(frame);
        assert_eq!(host.next()["error"]["code"], code, "{frame}");
    }
    host.send("\r\n{\"v\":1,\"op\":\"list\"}\r\n{\"v\":1,\"id\":\"a\",\"op\":\"list\",\"new\":1}");
    assert_eq!(host.next(), json!({"id": "a", "ok": {"jobs": []}}));
}

#[test]
fn both_servers_refuse_another_version_and_a_frame_that_is_too_long() {
    for flags in ["", "--tools"] {
        let world = World::new();
        let (mut host, mut process) = serve(&world, flags);
        host.send(json!({"v": 99, "id": 7, "op": "busy"}));
        assert_eq!(host.answer(7)["error"]["code"], "version", "{flags}");
        host.send("\r\nnot json");
        assert_has(text(&host.next()["error"]["message"]), "bad request: expected");
        assert_eq!(host.ok(op("busy")), json!({}));

        host.request(json!({"op": "busy", "padding": "x".repeat(2_000_000)}));
        assert_has(text(&host.next()["error"]["message"]), "longer than 1048576 bytes");
        assert_eq!((host.try_next(), process.exit_code()), (None, Some(0)), "{flags}");
    }
}

#[test]
fn its_watches_end_with_its_stdin() {
    let world = World::new();
    let (mut host, mut process) = serve(&world, "");
    host.ok(json!({"op": "arm", "watch": {"command": "echo $$ >pid; exec sleep 600"}}));
    let pid = world.pid_in("pid");
    host.close();
    assert_eq!(process.exit_code(), Some(0));
    assert!(!is_running(pid));
}
