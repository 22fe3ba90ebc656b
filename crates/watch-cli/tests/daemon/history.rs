//! `watch history`.

use serde_json::json;

use crate::rig::{LOG, Peer, World, assert_has, notice, redelivered, text};

#[test]
fn it_has_a_row_for_each_wake_and_outlives_the_daemon() {
    let world = World::with_acp(&format!("{LOG}no_redact = true"));
    let (daemon, mut agent) = world.briefed();
    assert_has(text(&world.json("history")["wakes"][0]["brief"]), "BRIEF");
    world.log("one");
    agent.prompt();
    agent.fail("overloaded");
    agent.prompt();
    assert_eq!(world.json("history")["wakes"][1]["outcome"], "failed");
    agent.say("Seen.\nNothing to do.");
    agent.stop("end_turn");
    world.log("https://me:hunter2@db");
    assert_has(agent.turn(), "hunter2");
    world.until_idle();
    daemon.kill();

    let mut wakes = world.json("history")["wakes"].take();
    wakes.as_array_mut().unwrap().remove(0);
    assert!(wakes[0]["seconds"].take().is_f64() && text(&wakes[0]["time"].take()).ends_with('Z'));
    let first = json!({
        "wake": 1, "time": null, "jobs": ["watch-1"], "reason": "log: 1 line(s)", "brief": null,
        "text": redelivered("one"), "outcome": "acknowledged", "tries": 2,
        "error": "overloaded (error -32603)", "answer": "Seen.\nNothing to do.", "seconds": null,
        "tokens": null, "cost": null, "currency": null, "prompt": "wake", "tool_calls": [],
        "permissions": [],
    });
    assert_eq!(wakes[0], first);
    assert_eq!(wakes[1]["text"], notice("https://me:[redacted]@db"));

    let table = world.ask("history --since 1h");
    assert!(table.starts_with("WAKE  TIME ") && table.lines().count() == 4, "{table}");
    assert_has(table, "log: 1 line(s)  Seen. Nothing to do.");
    assert_has(world.ask("history 1"), "  one\n\nanswer:\n  Seen.\n  Nothing to do.");
    assert_eq!(world.ask("history --since 0"), "(no wakes)");
    assert_has(world.fails("history 9 --profile p.toml", 2), "wake 9 is not in the history");
}

#[test]
fn it_has_the_brief_that_went_with_a_wake() {
    let world = World::with_exec(LOG);
    let _daemon = world.daemon();
    world.log("one");
    let seen = world.nth_run(0);
    world.until_idle();
    let wake = world.json("history 1")["wakes"][0].take();
    assert_eq!(format!("{}\n\n{}\n", text(&wake["brief"]), text(&wake["text"])), seen);
}

#[test]
fn wakes_that_were_waited_for_are_their_owners_alone() {
    let world = World::with(LOG);
    assert_has(world.fails("history --profile p.toml", 2), "no daemon has run");
    let _daemon = world.daemon();
    world.log("one");
    world.ask("wait");
    assert_eq!(world.ask("history --owner other"), "(no wakes)");
    let wakes = Peer::connect(&world.state("control.sock")).ok(json!({"op": "history"}));
    assert_eq!(wakes["wakes"][0]["text"], notice("one"));
    assert_eq!(wakes, world.json("history"));
}

#[test]
fn a_history_that_cannot_be_read_is_refused() {
    let world = World::with(LOG);
    world.daemon().kill();
    let _ = std::fs::remove_file(world.state("history.jsonl"));
    std::fs::create_dir(world.state("history.jsonl")).unwrap();
    assert_has(world.fails("history --profile p.toml", 2), "cannot read the history");
}
