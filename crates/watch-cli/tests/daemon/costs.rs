//! What the agent says that its turns cost, and the cap on that.

use serde_json::json;

use crate::rig::{Agent, LOG, World, assert_has, notice, text};

const CAP: &str = "[limits]\nwakes = 99\nmax_cost_per_day = 4";

/// Takes a turn after which the session has cost this much.
fn paid_turn(agent: &mut Agent, dollars: f64) -> String {
    let prompt = agent.prompt();
    agent.report_usage(10, dollars);
    agent.stop("end_turn");
    prompt
}

/// A daemon whose brief has cost 1.
fn briefed(world: &World) -> (crate::rig::Daemon, Agent) {
    let daemon = world.launch();
    let mut agent = Agent::accept(world, json!({}));
    agent.open("s1");
    paid_turn(&mut agent, 1.0);
    (daemon, agent)
}

#[test]
fn the_cap_holds_through_a_crash_and_a_new_session_and_keeps_room_for_an_urgent_line() {
    let world = World::with_acp(&format!("{CAP}\n{LOG}urgent = 'FATAL'"));
    let (daemon, mut agent) = briefed(&world);
    world.log("one");
    agent.prompt();
    agent.report_usage(10, 2.0);
    world.until_status(|status| status["cost_today"] == 2.0);
    daemon.kill();

    let daemon = world.launch();
    let mut agent = Agent::accept(&world, json!({}));
    agent.open("s1");
    paid_turn(&mut agent, 1.0);
    world.until_idle();
    world.log("two");
    let entry = daemon.entry("daily cap reached (max_cost_per_day = 4, and 3 is spent)");
    assert_has(entry, "kept for urgent lines");
    world.log("FATAL one");
    assert_has(paid_turn(&mut agent, 2.0), "FATAL one");
    world.until_idle();
    world.log("FATAL two");
    let status = world.until_status(|status| status["troubles"][0]["kind"] == "daily_cap");
    assert_eq!(status["waiting"]["reason"], "the daily cap on cost is reached");

    world.edit_profile("per_day = 4", "per_day = 4.5");
    daemon.reload();
    assert_has(agent.turn(), "FATAL two");
}

#[test]
fn the_history_adds_up_to_the_status_whatever_began_or_ended_a_turn() {
    let world = World::with_acp(LOG);
    let (daemon, mut agent) = briefed(&world);
    world.ask("say hello");
    paid_turn(&mut agent, 1.1);
    world.log("one");
    agent.prompt();
    agent.report_usage(10, 1.3);
    agent.fail("overloaded");
    paid_turn(&mut agent, 1.6);
    world.log("two");
    agent.prompt();
    agent.update(json!({"sessionUpdate": "tool_call", "toolCallId": "t", "title": "restart db"}));
    agent.report_usage(10, 2.0);
    world.until_status(|status| status["usage"]["cost"] == 2.0);
    daemon.terminate();

    let rows = world.json("history")["wakes"].take();
    let costs =
        rows.as_array().unwrap().iter().map(|it| json!([it["prompt"], it["wake"], it["cost"]]));
    let expected =
        json!([["brief", null, 1.0], ["message", null, 0.1], ["wake", 1, 0.5], ["wake", 2, 0.4]]);
    assert_eq!(json!(costs.collect::<Vec<_>>()), expected);
    assert_eq!(rows[3]["tool_calls"][0]["title"], "restart db");
}

#[test]
fn a_cap_that_cannot_be_kept_is_trouble_until_a_cost_is_reported() {
    let world = World::with_acp(&format!("{CAP}\n{LOG}"));
    let (_daemon, mut agent) = world.briefed();
    let status = world.until_status(|status| status["troubles"][0]["kind"] == "daily_cap");
    assert_has(text(&status["troubles"][0]["text"]), "`max_cost_per_day` cannot be kept");
    world.log("one");
    assert_eq!(paid_turn(&mut agent, 0.5), notice("one"));
    world.until_status(|status| status["troubles"] == json!([]));

    let world = World::with_exec(CAP);
    assert_has(world.json("check")["warnings"].to_string(), "cannot be kept");
    world.daemon().entry("cannot be kept");
}

#[test]
fn a_cap_that_is_no_amount_is_refused_with_its_line() {
    for amount in ["-1", "nan", "inf", "'5 USD'"] {
        let world = World::with(&format!("[limits]\nwakes = 3\nmax_cost_per_day = {amount}"));
        assert_has(world.fails("check --profile p.toml", 2), "p.toml:3: ");
    }
}
