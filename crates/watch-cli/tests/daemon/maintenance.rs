//! A mute as a maintenance window.

use crate::rig::{LOG, World, assert_has, until};

/// Counts its runs in a file, and fails while `down` exists.
const HEALTH: &str =
    "[[watch]]\nlabel = 'health'\ncommand = 'echo >>runs; test ! -e down'\nevery = '100ms'\n";

fn let_runs_pass(world: &World) {
    let before = world.lines("runs").len();
    until("further runs", || world.lines("runs").len() > before + 6);
}

#[test]
fn silence_and_failed_runs_wake_only_if_they_outlast_the_mute_but_deafness_always_does() {
    let world = World::with(&format!("{LOG}pattern = 'ERROR'\nsilence = '300ms'\n{HEALTH}"));
    let _daemon = world.daemon();
    world.ask("mute --for 1h --reason upgrade");
    world.log("still here");
    world.write("down", "");
    let_runs_pass(&world);
    assert_eq!(world.json("status")["held"], 0);
    std::fs::remove_file(world.path("app.log")).unwrap();
    std::fs::create_dir(world.path("app.log")).unwrap();
    assert_has(world.ask("wait"), "app.log is a folder");

    world.ask("unmute health");
    let wake = world.ask("wait");
    assert_has(&wake, "[watch: a run failed: ");
    assert_has(&wake, ": upgrade]");

    world.ask("mute health --for 1h");
    for is_down in [false, true, false] {
        match is_down {
            true => world.write("down", ""),
            false => std::fs::remove_file(world.path("down")).unwrap(),
        }
        let_runs_pass(&world);
    }
    world.ask("unmute");
    let wake = world.ask("wait");
    assert!(wake.contains("silent for 300ms") && !wake.contains("run failed"), "{wake}");
}

#[test]
fn one_file_can_be_muted_and_what_was_new_in_it_is_told_afterwards() {
    let world = World::with("[[watch]]\nlabel = 'web'\nglob = '*.log'\ncooldown = '1h'");
    world.write("web-2.log", "");
    let _daemon = world.daemon();
    world.ask("mute --for 1h --origin web-2.log --reason 'new disk'");
    world.append("web-2.log", "rebooting");
    world.until_heard(1);
    assert_has(world.ask("status"), "1 line(s) of web-2.log so far, by the operator (new disk)");
    world.log("cache is cold");
    assert!(!world.ask("wait").contains("rebooting"));
    world.ask("unmute");
    assert_has(
        world.ask("wait"),
        "[from web-2.log]\nrebooting\n[watch: muted 1 line(s) of web-2.log",
    );
}

#[test]
fn a_watch_of_one_file_is_muted_by_that_name_and_by_no_other() {
    let world = World::with(LOG);
    let _daemon = world.daemon();
    let refusal = world.fails("mute --for 1h --origin db.log --profile p.toml", 2);
    assert_has(refusal, "no such watch hears from db.log");
    assert_has(world.ask("mute --for 1h --origin app.log"), "muted watch-1 (log)");
}
