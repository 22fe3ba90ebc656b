//! `auto` on files and polled commands, and `watch why`.

use serde_json::json;

use crate::rig::{World, assert_has};

#[test]
fn auto_tells_once_what_a_log_held_and_why_says_what_it_knows() {
    let world =
        World::with("[[watch]]\nlabel = 'log'\nfile = 'app.log'\nauto = true\nexclude = 'probe'");
    world.write(
        "app.log",
        "INFO order 1 placed\nERROR client 1 went away\nERROR client 2 went away\n",
    );
    let daemon = world.daemon();
    let wake = world.ask("wait");
    assert_has(&wake, "[×2 since ");
    assert_has(&wake, "ERROR client 2 went away\n[watch: found in the ");
    daemon.terminate();

    let _daemon = world.daemon();
    let kinds = world.json("why log")["kinds"].take();
    assert_eq!(kinds[0]["heard"], true);
    assert_has(world.ask("why log"), " went away");
    for (line, wakes, rule) in [
        ("ERROR client 3 went away", false, "known_failure"),
        ("ERROR disk is full", true, "new_kind"),
        ("INFO 0 errors in /error.php", false, "no_failure"),
        ("ERROR probe failed", false, "exclude"),
    ] {
        let answer = world.json(&format!("why log '{line}'"));
        assert_eq!(json!([answer["wakes"], answer["rule"]]), json!([wakes, rule]), "{line}");
    }
    world.log("ERROR client 3 went away\nERROR disk is full");
    let wake = world.ask("wait");
    assert_has(&wake, " 1 line:\nERROR disk is full\n[watch: besides, 1 line(s) of 1 known");
}

#[test]
fn a_polled_state_is_told_at_first_when_it_is_over_and_when_it_is_back() {
    let world = World::with(
        "[limits]\nwakes = 1000\n[[watch]]\ncommand = 'cat pods'\nevery = '50ms'\nauto = true\nresolved = '200ms'",
    );
    let show = |rows: &str| {
        world.write("next", format!("NAME STATUS AGE\n{rows}\n"));
        std::fs::rename(world.path("next"), world.path("pods")).unwrap();
    };
    show("web Running 9s\ndb CrashLoopBackOff 9s");
    let _daemon = world.daemon();
    assert_has(world.ask("wait"), " 1 line:\ndb CrashLoopBackOff 9s");
    show("web Running 1m\ndb CrashLoopBackOff 1m\ncache Pending 1s");
    assert!(world.ask("wait").ends_with(" 1 line:\ncache Pending 1s"));
    show("web Running 2m");
    assert_has(world.ask("wait"), "[watch: stopped after 1 line(s) in ");
    show("web Running 3m\ndb CrashLoopBackOff 3m");
    assert!(world.ask("wait").ends_with(" 1 line:\ndb CrashLoopBackOff 3m"));
}

#[test]
fn replay_keeps_a_profiles_auto() {
    let world = World::with("[[watch]]\nfile = 'app.log'\nauto = true");
    world.write("app.log", "INFO up\nERROR down\nINFO up\n");
    assert_has(world.run("replay --profile p.toml --pace 1m"), ", 1 heard");
}
