//! The commands that address a profile's daemon.

use std::process::Stdio;

use serde_json::json;

use crate::rig::{LOG, Process, World, assert_has, is_running, notice, text};

#[test]
fn without_a_daemon_they_say_how_to_start_it() {
    let world = World::with(LOG);
    for command in ["list", "status", "output log", "kill log", "retry", "say hi", "arm -f x"] {
        let refusal = world.fails(&format!("{command} --profile p.toml"), 2);
        assert_has(refusal, "start one with `watch daemon --profile p.toml`");
    }
    assert_has(world.fails("wait --profile p.toml", 1), "nothing can arrive");
}

#[test]
fn wait_prints_each_wake_once_and_spends_no_credit() {
    let world = World::with(LOG);
    let daemon = world.daemon();
    assert_eq!(daemon.entry("up"), "up — no agent; wakes wait for `watch wait`");
    world.log("one");
    assert_eq!(world.ask("wait"), notice("one"));
    assert_has(world.fails("wait --timeout 20ms --profile p.toml", 124), "timed out after 20ms");

    world.log("two");
    let wake = world.json("wait log");
    assert_eq!(
        (text(&wake["text"]), &wake["notices"][0]["lines"]),
        (notice("two"), &json!(["two"]))
    );
    assert_eq!(world.json("status")["credits"], 3);
    world.ask("kill log");
    assert_has(world.fails("wait --profile p.toml", 1), "nothing can arrive");
}

#[test]
fn a_wait_whose_reader_has_gone_takes_no_wake() {
    let world = World::with(LOG);
    let _daemon = world.daemon();
    let mut waiting = Process::start(world.command("wait --profile p.toml").stdout(Stdio::piped()));
    waiting.0.stdout.take();
    assert_eq!(waiting.exit_code(), Some(141));
    world.log("one");
    assert_eq!(world.ask("wait"), notice("one"));
}

#[test]
fn a_truncated_notice_names_a_command_that_reads_the_rest() {
    let world = World::with("");
    let _daemon = world.daemon();
    world.ask("arm -f app.log --max-notice-bytes 512 --owner 'a b'");
    world.log(&(0..100).map(|number| format!("request {number}")).collect::<Vec<_>>().join("\n"));
    let wake = world.ask("wait --owner 'a b'");
    let advice = wake.split('`').nth(1).unwrap().strip_prefix("watch ").unwrap();
    assert_eq!(world.run(advice).lines().count(), 101);
}

#[test]
fn output_drains_the_backlog_and_what_was_read_wakes_nobody() {
    let world = World::with(LOG);
    let _daemon = world.daemon();
    world.log("one");
    assert_eq!(world.ask("output log --wait"), "one\n[status: running]");
    assert_eq!(world.ask("output watch-1"), "(no new output)\n[status: running]");
    world.fails("output log --wait --timeout 20ms --profile p.toml", 124);
    world.log("two");
    assert_eq!(world.ask("wait"), notice("two"));
    assert_eq!(world.json("output log")["text"], "two");
}

#[test]
fn kill_ends_the_command_and_wakes_nobody() {
    let world = World::with("");
    let _daemon = world.daemon();
    world.ask("arm -c 'echo $$ >pid; exec sleep 600'");
    let pid = world.pid_in("pid");
    assert_eq!(world.ask("kill watch-1"), "requested cancellation of job watch-1");
    assert!(!is_running(pid));
    assert_eq!(world.ask("kill watch-1"), "job watch-1 had already finished [status: killed]");
    world.fails("wait --profile p.toml", 1);
    assert_has(world.fails("kill watch-9 --profile p.toml", 2), "no job is called \"watch-9\"");
}

#[test]
fn an_explicit_label_replaces_its_namesake_and_a_default_one_nothing() {
    let world = World::with("[limits]\nmax_watches = 3");
    let _daemon = world.daemon();
    world.ask("arm -f app.log");
    world.ask("arm -f app.log");
    assert_has(
        world.fails("kill app.log --profile p.toml", 2),
        "watch-1, watch-2 are all labelled",
    );
    world.ask("arm --label dev -c 'echo $$ >pid; exec sleep 600'");
    let pid = world.pid_in("pid");
    assert!(world.json("arm --label dev -f x --owner other")["replaced"].is_null());
    world.fails("arm --label dev -c true --workdir missing --profile p.toml", 2);
    assert!(is_running(pid));

    let again =
        world.watch("arm --label dev -c 'sleep 600' --profile p.toml").assert().stdout("watch-5\n");
    assert_has(String::from_utf8_lossy(&again.get_output().stderr), "It replaces watch-3");
    assert!(!is_running(pid));
    assert_eq!(world.json("status")["held"], 0);
}

#[test]
fn status_says_why_a_watch_has_not_woken_anyone() {
    let world = World::with(&format!("{LOG}pattern = 'ERROR'\nmax_notice_bytes = 400"));
    let _daemon = world.daemon();
    assert_has(
        world.ask("status"),
        "0 read, 0 heard, 0 folded, 0 dropped; 0 wake(s), 0 bytes; has not spoken",
    );
    world.log(&("INFO fine\n".to_owned() + &"ERROR again\n".repeat(99) + "ERROR again"));
    world.until_heard(100);
    let wake = world.ask("wait");
    let job = world.json("status")["jobs"][0].take();
    assert_eq!([&job["read"], &job["wakes"], &job["bytes"]], [101, 1, wake.len()]);
    assert!(job["folded"].as_u64() > Some(50) && job["standing"] == true, "{job}");
    assert!(text(&job["last_spoke"]).ends_with('Z'));
}

#[test]
fn say_needs_an_agent_and_words() {
    let world = World::with("");
    let _daemon = world.daemon();
    assert_has(world.fails("say hi --profile p.toml", 2), "there is no agent");
    let world = World::with_exec("");
    let _daemon = world.daemon();
    assert_has(world.fails("say ' ' --profile p.toml", 2), "the message is empty");
}

/// The outer watch gives the inner one a terminal.
#[test]
fn a_command_that_asks_on_our_terminal_fails_instead_of_hanging() {
    let world = World::new();
    world.write("ask.sh", "read answer </dev/tty || echo nobody to ask");
    let binary = env!("CARGO_BIN_EXE_watch");
    world.write("outer.sh", format!(": </dev/tty && {binary} arm -- sh ask.sh"));
    assert_has(world.run("arm --pty -- sh outer.sh"), "nobody to ask");
}
