//! A profile's own watches.

mod moves;

use serde_json::json;

use crate::rig::{LOG, Mcp, World, assert_has, notice, until};

#[test]
fn one_that_fails_to_arm_is_journalled_and_told_once_while_the_others_go_on() {
    let world = World::with(&format!("{LOG}[[watch]]\nlabel = 'bad'\nfile = 'x'\npattern = '('"));
    let daemon = world.daemon();
    assert_has(daemon.entry("failed to arm"), "standing watch bad (line 7)");
    assert_has(world.ask("wait"), "[status: failed, could not arm: ");
    daemon.terminate();

    let daemon = world.daemon();
    daemon.entry("failed to arm");
    world.log("one");
    assert_eq!(world.ask("wait"), notice("one"));
}

#[test]
fn the_cap_holds_for_them_too() {
    let world = World::with(&format!("[limits]\nmax_watches = 1\n{LOG}[[watch]]\nfile = 'x'"));
    assert_has(
        world.fails("check --profile p.toml", 2),
        "p.toml:6: this watch passes the cap of 1",
    );
    let daemon = world.daemon();
    assert_has(daemon.entry("failed to arm"), "the cap of 1 watches is reached");
    assert_has(world.fails("arm -f y --profile p.toml", 2), "the cap of 1 watches is reached");
}

#[test]
fn a_command_that_fails_is_started_again_and_says_so() {
    let world = World::with("[[watch]]\ncommand = 'mkdir tried 2>&- && exit 3; echo fine'");
    let _daemon = world.daemon();
    assert_has(world.ask("wait"), "stream died (exit code: 3); restarting in 1s");
    world.until_status(|status| status["jobs"][0]["status"] == "completed");
    assert_has(world.ask("wait"), "fine");
}

#[test]
fn the_restart_policy_can_be_always_or_never() {
    let world = World::with(
        "[[watch]]\ncommand = 'echo >>always'\nrestart = 'always'\n\
         [[watch]]\ncommand = 'echo >>never; exit 3'\nrestart = 'never'",
    );
    let _daemon = world.daemon();
    until("a second run", || world.lines("always").len() > 1);
    assert_has(world.ask("wait watch-2"), "[status: failed, stream died (exit code: 3)]");
    assert_eq!(world.lines("never").len(), 1);
}

#[test]
fn one_that_was_killed_comes_back_at_the_next_start() {
    let world = World::with(LOG);
    let daemon = world.daemon();
    world.ask("kill log");
    daemon.terminate();
    let _daemon = world.daemon();
    assert_eq!(world.ask("list"), "watch-1 [watch] killed — log\nwatch-2 [watch] running — log");
}

#[test]
fn paths_start_at_the_profiles_folder() {
    let world = World::new();
    world.write("etc/shop.toml", "[[watch]]\ncommand = 'pwd'\n[[watch]]\nfile = 'a.log'");
    let daemon =
        crate::rig::Daemon::start(&world, &mut world.command("daemon --profile etc/shop.toml"));
    daemon.entry("up");
    world.append("etc/a.log", "found");
    assert_has(
        world.run("wait watch-1 --profile ./etc/../etc/shop.toml"),
        &format!("\n{}", world.path("etc").display()),
    );
    assert_has(world.run("wait watch-2 --profile etc/shop.toml"), "found");
}

/// A world in which `app.log` has been a folder since the last daemon stopped.
fn with_the_log_out_of_reach() -> World {
    let world = World::with(LOG);
    world.daemon().terminate();
    world.log("written meanwhile");
    std::fs::rename(world.path("app.log"), world.path("aside")).unwrap();
    std::fs::create_dir(world.path("app.log")).unwrap();
    world
}

fn bring_the_log_back(world: &World) {
    std::fs::remove_dir(world.path("app.log")).unwrap();
    std::fs::rename(world.path("aside"), world.path("app.log")).unwrap();
}

#[test]
fn one_that_cannot_be_armed_keeps_its_place_and_says_when_it_is_back() {
    let world = with_the_log_out_of_reach();
    let daemon = world.daemon();
    assert_has(daemon.entry("failed to arm"), "is a folder");
    assert_has(world.ask("wait"), "[watch: could not arm: ");
    assert_has(world.ask("status"), "watch-1 [watch] running — log (standing watch log (line ");
    world.watch("status --check --profile p.toml").assert().code(1);

    bring_the_log_back(&world);
    daemon.entry("standing watch log (watch-1) is back");
    world.until_heard(1);
    let wake = world.ask("wait");
    assert_has(&wake, &notice("written meanwhile"));
    assert_has(&wake, "[watch: the watch is back");
    assert_eq!(world.ask("status --check"), "ok");
}

#[test]
fn its_place_outlives_further_boots_whose_failure_is_told_once() {
    let world = with_the_log_out_of_reach();
    let daemon = world.daemon();
    world.ask("wait");
    daemon.terminate();
    let daemon = world.daemon();
    daemon.entry("failed to arm");
    assert_eq!(world.json("status")["held"], 0);
    daemon.kill();

    bring_the_log_back(&world);
    let _daemon = world.daemon();
    world.until_heard(1);
    assert_has(world.ask("wait"), &notice("written meanwhile"));
}

#[test]
fn one_that_is_killed_as_it_waits_is_not_tried_again() {
    let world = with_the_log_out_of_reach();
    let daemon = world.daemon();
    daemon.entry("failed to arm");
    world.ask("kill log");
    world.until_status(|status| status["troubles"] == json!([]));
    assert_eq!(world.ask("list"), "watch-1 [watch] killed — log");
}

#[test]
fn a_file_that_takes_a_folders_place_at_the_first_boot_is_heard_from_its_start() {
    let world = World::with(&LOG.replace("app.log", "late.log"));
    std::fs::create_dir(world.path("late.log")).unwrap();
    let daemon = world.daemon();
    daemon.entry("failed to arm");
    std::fs::remove_dir(world.path("late.log")).unwrap();
    world.append("late.log", "first words");
    world.until_status(|status| status["jobs"][1]["heard"] == 1);
    assert_has(world.ask("wait log"), "\nfirst words");
}

#[test]
fn a_command_starts_once_its_workdir_is_there() {
    let world =
        World::with("[[watch]]\nlabel = 'job'\ncommand = 'pwd; sleep 600'\nworkdir = 'late'");
    let daemon = world.daemon();
    assert_has(daemon.entry("failed to arm"), "is not a folder");
    world.write("late/keep", "");
    daemon.entry("standing watch job (watch-2) is back");
    world.until_status(|status| status["jobs"][1]["heard"] == 1);
    assert_has(world.ask("wait job"), "/late");
}

#[test]
fn its_label_is_refused_to_a_model_and_to_a_shell() {
    let world = World::with(LOG);
    let _daemon = world.daemon();
    let mut mcp = Mcp::start(&world, "--profile p.toml");
    let refusal = mcp.refusal("watch", json!({"source": "file", "path": "x", "label": "log"}));
    assert_has(refusal, "the label of the standing watch watch-1");
    assert_has(world.fails("arm -f x --label log --profile p.toml", 2), "choose another --label");
    assert_eq!(world.ask("list"), "watch-1 [watch] running — log");
}

#[test]
fn every_end_is_journalled_and_only_one_that_nobody_asked_for_is_trouble() {
    let world = World::with(&format!(
        "{LOG}[[watch]]\ncommand = 'true'\n[[watch]]\ncommand = 'false'\nrestart = 'never'\n\
         [[watch]]\nfile = 'gone'"
    ));
    let daemon = world.daemon();
    daemon.entry("standing watch true (watch-2) ended: completed, stream ended (exit code: 0)");
    daemon.entry("standing watch false (watch-3) ended: failed, stream died (exit code: 1)");
    world.ask("kill log");
    daemon.entry("standing watch log (watch-1) ended: killed, watch disarmed");
    let troubles = world.json("status")["troubles"].take();
    let labels: Vec<_> = troubles.as_array().unwrap().iter().map(|it| &it["label"]).collect();
    assert_eq!(labels, [&json!("false"), &json!("true")]);

    world.write("p.toml", "");
    world.ask("reload");
    daemon.entry("standing watch gone (watch-4) ended: killed, removed from the profile");
    assert_eq!(world.ask("status --check"), "ok");
}
