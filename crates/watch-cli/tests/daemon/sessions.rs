//! Resuming, loading and renewing an ACP agent's session.

use serde_json::json;

use crate::rig::{Agent, LOG, World, assert_has, notice, redelivered};

#[track_caller]
fn assert_briefed_with(prompt: String, wake: &str) {
    assert!(prompt.starts_with("BRIEF\n") && prompt.ends_with(wake), "{prompt}");
}

fn stopped_after_the_brief() -> World {
    let world = World::with_acp(LOG);
    world.briefed().0.terminate();
    world
}

#[test]
fn a_restart_resumes_the_session_and_buys_no_turn() {
    let world = stopped_after_the_brief();
    let daemon = world.launch();
    let mut agent = Agent::resumed(&world, "s1");
    assert_eq!(daemon.entry("up"), "up — session s1");
    world.log("one");
    assert_eq!(agent.turn(), notice("one"));
}

#[test]
fn a_session_is_loaded_where_resuming_fails_and_its_history_is_not_journalled() {
    let world = stopped_after_the_brief();
    let daemon = world.launch();
    let can = json!({"loadSession": true, "sessionCapabilities": {"resume": {}}});
    let mut agent = Agent::accept(&world, can);
    for _with_and_without_tools in 0..2 {
        agent.expect("session/resume");
        agent.fail("no");
    }
    let load = agent.expect("session/load");
    assert_eq!(
        (&load["sessionId"], &load["mcpServers"][0]["name"]),
        (&json!("s1"), &json!("watch"))
    );
    agent.say("History.");
    agent.reply(json!({}));
    world.log("one");
    assert_eq!(agent.prompt(), notice("one"));
    agent.say("News.");
    agent.stop("end_turn");
    assert_eq!(daemon.entry("News."), "wake 1: News.");
}

#[test]
fn a_new_session_gets_the_brief_together_with_the_next_wake() {
    let world = stopped_after_the_brief();
    let daemon = world.launch();
    let mut agent = Agent::accept(&world, json!({}));
    agent.open("s2");
    assert_eq!(daemon.entry("up"), "up — session s2");
    world.log("one");
    assert_briefed_with(agent.turn(), &notice("one"));
    world.log("two");
    assert_eq!(agent.turn(), notice("two"));
}

#[test]
fn a_session_that_crashes_the_agent_as_it_resumes_is_left_behind() {
    let world = stopped_after_the_brief();
    let daemon = world.launch();
    let mut agent = Agent::accept(&world, Agent::resumes());
    agent.expect("session/resume");
    agent.peer.close();
    let mut agent = Agent::accept(&world, Agent::resumes());
    agent.open("s2");
    assert_eq!(daemon.entry("up"), "up — session s2");
    assert_has(daemon.entry("could not be resumed"), "the agent exited (exit status: 7)");
}

#[test]
fn an_agent_that_exits_while_idle_is_started_again_only_for_the_next_wake() {
    let world = World::with_acp(LOG);
    let (daemon, mut agent) = world.briefed();
    agent.peer.close();
    assert_has(daemon.entry("exit status: 7"), "started again for the next wake");
    world.until_idle();
    assert_eq!(world.lines("agents").len(), 1);

    world.log("one");
    let mut agent = Agent::accept(&world, json!({}));
    agent.open("s2");
    assert_briefed_with(agent.turn(), &notice("one"));
    daemon.entry("new session s2: the last one could not be resumed");
}

#[test]
fn a_session_is_renewed_after_so_many_wakes_counted_across_restarts() {
    let world = World::with_acp(&format!("fresh_session_after = 2\n[limits]\nwakes = 9\n{LOG}"));
    let (daemon, mut agent) = world.briefed();
    world.log("one");
    agent.turn();
    world.until_idle();
    daemon.terminate();

    let daemon = world.launch();
    let mut agent =
        Agent::accept(&world, json!({"sessionCapabilities": {"resume": {}, "close": {}}}));
    agent.expect("session/resume");
    agent.reply(json!({}));
    world.log("two");
    assert_eq!(agent.turn(), notice("two"));
    world.log("three");
    agent.open("s2");
    assert_briefed_with(agent.turn(), &notice("three"));
    assert_eq!(agent.expect("session/close")["sessionId"], "s1");
    agent.reply(json!({}));
    daemon.entry("new session s2: the last one had 2 wakes");
    world.log("four");
    assert_eq!((agent.turn(), agent.session()), (notice("four"), "s2".into()));
}

#[test]
fn a_wake_that_keeps_failing_is_tried_in_a_fresh_session_which_then_stays() {
    let world = World::with_acp(LOG);
    let (daemon, mut agent) = world.briefed();
    world.log("one");
    for failures in 1..=3 {
        agent.prompt();
        agent.fail("context is full");
        crate::rig::until("the failure", || {
            daemon.journal().matches("is full").count() == failures
        });
        // Ends the backoff.
        world.ask("retry");
    }
    agent.open("s2");
    assert_briefed_with(agent.turn(), &redelivered("one"));
    daemon.entry("new session s2: a wake kept failing");
    world.log("two");
    assert_eq!((agent.turn(), agent.session()), (notice("two"), "s2".into()));
}

#[test]
fn a_session_is_renewed_before_its_context_is_full_and_costs_add_up() {
    let world = World::with_acp(LOG);
    let (daemon, mut agent) = world.briefed();
    for (line, used, dollars) in [("one", 799, 0.1), ("two", 800, 0.3)] {
        world.log(line);
        assert_eq!(agent.prompt(), notice(line));
        agent.report_usage(used, dollars);
        agent.stop("end_turn");
    }
    world.log("three");
    agent.open("s2");
    assert_briefed_with(agent.prompt(), &notice("three"));
    agent.report_usage(50, 0.05);
    agent.stop("end_turn");
    daemon.entry("new session s2: the last one held 800 of 1000 tokens");

    let usage = json!({"tokens": 50, "max_tokens": 1000, "cost": 0.35, "currency": "USD"});
    assert_eq!(world.until_idle()["usage"], usage);
    assert_has(world.ask("status"), "usage: 50 of 1000 tokens in the session; 0.3500 USD in all");
    let history = world.json("history");
    let spent = history["wakes"].as_array().unwrap().iter().skip(1);
    let spent: Vec<_> = spent.map(|wake| json!([wake["tokens"], wake["cost"]])).collect();
    assert_eq!(json!(spent), json!([[799, 0.1], [800, 0.2], [50, 0.05]]));
}
