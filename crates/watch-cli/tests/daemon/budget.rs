//! What the agent's wakes may cost, whatever happens to the daemon.

use serde_json::json;

use crate::rig::{Agent, LOG, World, assert_has, notice, redelivered};

const CATCH_UP: &str = "notice(s) arrived while the wake budget was spent";

#[test]
fn a_crash_loop_earns_no_credit_but_an_operators_message_does() {
    let world = World::with_exec(&format!("[limits]\nwakes = 1\nwake_refill = '1h'\n{LOG}"));
    let mut daemon = world.daemon();
    world.log("paid for");
    world.nth_run(0);
    world.until_idle();
    for crashes in 1..=3 {
        daemon.kill();
        daemon = world.daemon();
        world.log("held");
        let status = world.until_heard(1 + crashes);
        assert_eq!((&status["credits"], &status["held"]), (&json!(0), &json!(crashes)));
    }
    assert_has(world.ask("status"), "waiting: no credit, until 2");

    world.ask("say go on");
    assert!(world.nth_run(1).ends_with("\n\ngo on\n"));
    assert_has(world.nth_run(2), &format!("[watch] 3 {CATCH_UP}"));
}

#[test]
fn a_credit_that_comes_back_brings_the_catch_up() {
    let world = World::with_acp(&format!("[limits]\nwakes = 1\nwake_refill = '1h'\n{LOG}"));
    let (daemon, mut agent) = world.briefed();
    world.log("one");
    agent.turn();
    world.log("two");
    world.until_status(|status| status["waiting"]["reason"] == "no credit");
    world.edit_profile("1h", "50ms");
    daemon.reload();
    assert_eq!(agent.turn(), format!("[watch] 1 {CATCH_UP}\n{}", notice("two")));
}

#[test]
fn an_urgent_line_has_credits_of_its_own() {
    let limits = "[limits]\nwakes = 1\nwake_refill = 0";
    let world = World::with_exec(&format!("{limits}\n{LOG}urgent = 'FATAL'"));
    let _daemon = world.daemon();
    world.log("noise");
    world.nth_run(0);
    world.log("FATAL");
    assert_has(world.nth_run(1), &notice("FATAL"));
}

#[test]
fn the_daily_cap_counts_retries_and_survives_restarts() {
    let world = World::with_acp(&format!("[limits]\nmax_wakes_per_day = 2\n{LOG}"));
    let (daemon, mut agent) = world.briefed();
    world.log("one");
    agent.prompt();
    agent.fail("overloaded");
    assert_eq!(agent.turn(), redelivered("one"));
    world.log("two");
    assert_has(daemon.entry("daily cap reached"), "max_wakes_per_day = 2");
    daemon.kill();

    let daemon = world.launch();
    let mut agent = Agent::resumed(&world, "s1");
    daemon.entry("daily cap reached");
    assert!(daemon.entries()[0].starts_with("up"), "{}", daemon.journal());
    world.ask("say hello");
    assert_eq!(agent.turn(), "hello");
    world.until_status(|status| status["waiting"]["reason"] == "the daily cap is reached");

    world.edit_profile("max_wakes_per_day = 2", "max_wakes_per_day = 3");
    daemon.reload();
    assert_has(agent.turn(), &notice("two"));
    world.log("three");
    daemon.entry("max_wakes_per_day = 3");
}
