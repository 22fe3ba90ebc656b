//! Cooldowns, mutes and what is said of them, in a daemon and over MCP.

use serde_json::json;

use crate::rig::{LOG, Mcp, World, assert_has, notice};

fn unrationed(rest: &str) -> World {
    World::with_exec(&format!("[limits]\nwakes = 1000\nwindow = '0'\n{LOG}{rest}"))
}

#[test]
fn a_known_kind_stays_known_and_counted_through_a_crash() {
    let world = unrationed("cooldown = '1h'");
    let daemon = world.daemon();
    world.log("ERROR timeout 1");
    assert_has(world.nth_run(0), &notice("ERROR timeout 1"));
    world.log("ERROR timeout 2");
    world.until_heard(2);
    world.until_idle();
    daemon.kill();

    let _daemon = world.daemon();
    world.log("ERROR timeout 3");
    assert_eq!(world.until_heard(3)["jobs"][0]["spared"], 2);
    world.log("ERROR disk full");
    let wake = world.nth_run(1);
    assert_has(&wake, "ERROR disk full\n[×2 since ");
    assert_has(&wake, "] ERROR timeout 3");
    assert_has(world.ask("output log"), "ERROR timeout 2\nERROR timeout 3");
}

#[test]
fn time_alone_brings_a_reminder_and_a_stop() {
    let world = World::with(&format!("{LOG}cooldown = '200ms'\nresolved = '3s'"));
    let _daemon = world.daemon();
    world.log("ERROR timeout 1");
    assert_eq!(world.ask("wait"), notice("ERROR timeout 1"));
    world.log("ERROR timeout 2");
    assert_has(world.ask("wait"), "[×1 since ");
    assert_has(world.ask("wait"), "[watch: stopped after 2 line(s) in ");
}

#[test]
fn a_mute_is_journalled_shown_kept_and_told() {
    let world = unrationed("urgent = 'PANIC'");
    let daemon = world.daemon();
    assert_has(world.ask("mute --for 1h"), "muted watch-1 (log) for 1h");
    daemon.entry("muted watch-1 (log) for 1h");
    daemon.terminate();

    let daemon = world.daemon();
    world.log("deploying");
    world.until_heard(1);
    assert_has(world.ask("status"), ": 1 line(s) so far");
    world.log("PANIC");
    assert_has(world.nth_run(0), &notice("PANIC"));
    assert_eq!(world.ask("unmute log"), "unmuted watch-1 (log)");
    daemon.entry("unmuted watch-1");
    assert_has(world.nth_run(1), "deploying\n[watch: muted 1 line(s) from ");
}

#[test]
fn a_bad_mute_is_refused_with_the_fix() {
    let queue = "[[watch]]\nlabel = 'jobs'\nfile = 'jobs.log'\noverflow = 'queue'";
    let world = World::with(&format!("{LOG}{queue}"));
    let _daemon = world.daemon();
    for (arguments, fix) in [
        ("--for 8d", "at most 7d"),
        ("--for 0", "such as 30m"),
        ("--for soon", "write it like"),
        ("--for 1h -e '('", "("),
        ("--for 1h -e ''", "leave it out"),
        ("nothing --for 1h", "list the jobs"),
        ("jobs --for 1h", "a queue delivers every line"),
    ] {
        assert_has(world.fails(&format!("mute {arguments} --profile p.toml"), 2), fix);
    }
    assert_eq!(world.ask("unmute"), "nothing was muted");
}

#[test]
fn a_watch_that_repeats_itself_gets_one_suggestion() {
    let world = unrationed("");
    let daemon = world.daemon();
    for index in 0..9 {
        world.log(&format!("ERROR timeout {index}"));
        world.nth_run(index);
    }
    let advice = "`cooldown = \"10m\"` would spare them";
    daemon.entry(advice);
    assert_eq!(daemon.journal().matches(advice).count(), 1);
    assert_eq!(world.ask("status").matches(advice).count(), 1);
}

#[test]
fn a_model_cools_and_mutes_without_spending_its_events() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    mcp.call("watch", json!({"path": "app.log", "cooldown": "1h", "max_events": 2}));
    world.log("ERROR timeout 1");
    assert_has(mcp.call("watch_wait", json!({})), "ERROR timeout 1");
    mcp.call("watch_mute", json!({"job_id": "watch-1", "duration": "1h", "pattern": "cache"}));
    for spared in ["ERROR timeout 2", "ERROR cache miss"] {
        world.log(spared);
        let read = mcp.call("job_output", json!({"job_id": "watch-1", "wait": true}));
        assert_has(read, "[status: running]");
    }
    assert_has(mcp.refusal("watch_mute", json!({"duration": "30d"})), "at most 7d");
    assert_has(mcp.call("watch_mute", json!({"duration": "0"})), "unmuted watch-1");
    world.log("ERROR disk full");
    let wake = mcp.call("watch_wait", json!({}));
    assert_has(&wake, "[watch: muted 1 line(s) matching /cache/");
    assert_has(&wake, "event budget exhausted after 2 notice(s)");
}

#[test]
fn a_mute_does_not_hide_why_a_command_has_ended() {
    let script = "until [ -e go ]; do sleep 0.02; done; printf 'error: the %s' cause; exit 1";
    let watch = format!("label = 'job'\nauto = true\nrestart = 'never'\ncommand = {script:?}");
    let world = World::with_exec(&format!("[[watch]]\n{watch}"));
    let _daemon = world.daemon();
    assert_has(world.ask("mute --for 1h"), "muted");
    std::fs::write(world.path("go"), "").unwrap();
    assert_has(world.nth_run(0), "error: the cause");
}
