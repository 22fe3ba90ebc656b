//! A profile's `triage` command.

use serde_json::json;

use crate::rig::{LOG, World, assert_has, notice};

const DROP_NOISE: &str = "triage = '! tee -a seen | grep -q noise'";

#[test]
fn a_wake_that_it_drops_costs_nothing_and_is_counted_and_kept() {
    let limits = "[limits]\nwakes = 1\nwake_refill = 0\nmax_wakes_per_day = 2";
    let world = World::with_exec(&format!("{limits}\n{LOG}urgent = 'FATAL'"));
    world.set_keys(DROP_NOISE);
    let _daemon = world.daemon();
    world.log("noise");
    assert_eq!(world.until_status(|status| status["triaged"] == 1)["credits"], 1);
    let past = world.json("history")["wakes"][0].take();
    assert_eq!((&past["outcome"], &past["text"]), (&json!("dropped"), &json!(notice("noise"))));

    world.log("news");
    assert!(world.nth_run(0).ends_with(&(notice("news") + "\n")));
    world.log("FATAL noise");
    assert_has(world.nth_run(1), "FATAL noise");
    assert_eq!(world.read("seen"), format!("{}\n{}\n", notice("noise"), notice("news")));
}

#[test]
fn one_that_breaks_is_journalled_and_lets_the_wake_through() {
    let world = World::with_exec(LOG);
    world.set_keys("triage = ['./missing']");
    let daemon = world.daemon();
    world.log("one");
    assert_has(world.nth_run(0), &notice("one"));
    assert_has(daemon.entry("triage failed"), "so wake 1 goes");
}

#[test]
fn one_that_crashes_with_status_1_drops_nothing() {
    let world = World::with_exec(LOG);
    world.set_keys("triage = 'echo No module named judge >&2; exit 1'");
    let daemon = world.daemon();
    world.log("one");
    assert_has(world.nth_run(0), &notice("one"));
    assert_has(daemon.entry("triage failed"), "with stderr: No module named judge");
}

#[test]
fn it_spares_whoever_waits_too() {
    let world = World::with(&format!("{DROP_NOISE}\n{LOG}"));
    let _daemon = world.daemon();
    world.log("noise");
    std::thread::scope(|scope| {
        let waiting = scope.spawn({
            let mut wait = world.watch("wait --profile p.toml");
            move || wait.assert().success().stdout(notice("news") + "\n")
        });
        world.until_status(|status| status["triaged"] == 1);
        world.log("news");
        waiting.join().unwrap();
    });
}

#[test]
fn an_empty_one_is_refused_with_its_line_and_the_flag_is_not_a_daemons() {
    let world = World::with("journal = true\ntriage = ' '");
    assert_has(world.fails("check --profile p.toml", 2), "p.toml:2: `triage` is empty");
    assert_has(world.fails("arm -f x --detach --triage true", 2), "set in its profile");
}
