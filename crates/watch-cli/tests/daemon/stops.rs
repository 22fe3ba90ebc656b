//! ACP turns that end without having done their work, and agents that cannot begin one.

use serde_json::json;
use watch_daemon::protocol::PROVENANCE;

use crate::rig::{Agent, LOG, World, assert_has, notice, redelivered, text};

#[test]
fn a_wake_that_the_model_may_not_have_seen_is_tried_in_a_fresh_session() {
    for reason in ["max_tokens", "end_turn"] {
        let world = World::with_acp(LOG);
        let (daemon, mut agent) = world.briefed();
        world.log("one");
        agent.prompt();
        agent.stop_without_output(reason);
        assert_has(daemon.entry("wake 1 failed"), "trying again in 1s, in a fresh session");
        agent.open("s2");
        let prompt = agent.turn();
        assert!(prompt.starts_with("BRIEF") && prompt.ends_with(&redelivered("one")), "{prompt}");
        world.log("two");
        assert_eq!((agent.turn(), agent.session()), (notice("two"), "s2".into()));
    }
}

#[test]
fn after_two_fresh_sessions_it_is_set_aside_and_the_old_session_stays() {
    let world = World::with_acp(LOG);
    let (daemon, mut agent) = world.briefed();
    world.log("one");
    agent.prompt();
    agent.stop("max_tokens");
    for session in ["s2", "s3"] {
        agent.open(session);
        agent.prompt();
        agent.stop("max_tokens");
    }
    daemon.entry("wake 1 is set aside until `watch retry`: the turn ended with stop reason max_t");
    let status = world.until_status(|status| status["troubles"][1]["kind"] == "set_aside");
    assert_eq!(status["troubles"][0]["kind"], "agent");
    world.log("two");
    assert_eq!((agent.turn(), agent.session()), (notice("two"), "s1".into()));
    world.ask("retry");
    assert_eq!((agent.turn(), agent.session()), (redelivered("one"), "s1".into()));
}

#[test]
fn a_turn_that_a_refused_permission_cancels_is_not_sent_again() {
    let world = World::with_acp(LOG);
    let (daemon, mut agent) = world.briefed();
    world.log("one");
    agent.prompt();
    agent.ask_permission("rm -r data", &["allow_once", "reject_once"]);
    agent.stop_without_output("cancelled");
    assert_has(daemon.entry("set aside"), "was not allowed: rm -r data");
    world.log("two");
    assert_eq!(agent.prompt(), notice("two"));
    agent.stop("cancelled");
    assert_eq!(agent.turn(), redelivered("two"), "the refusal was the last turn's");
}

#[test]
fn after_a_refusal_the_brief_goes_again_with_the_next_wake() {
    let world = World::with_acp(LOG);
    let daemon = world.launch();
    let mut agent = Agent::accept(&world, json!({}));
    agent.open("s1");
    agent.prompt();
    agent.stop("refusal");
    daemon.entry("stop reason refusal");
    for (line, reason) in [("one", "refusal"), ("two", "end_turn")] {
        world.log(line);
        let prompt = agent.prompt();
        assert!(prompt.starts_with("BRIEF") && prompt.ends_with(&notice(line)), "{prompt}");
        agent.stop(reason);
    }
    world.log("three");
    assert_eq!(agent.turn(), notice("three"));
    assert_eq!(world.until_idle()["troubles"][0]["kind"], "set_aside");
    world.ask("retry");
    assert_eq!(agent.turn(), redelivered("one"));
}

#[test]
fn only_a_wake_is_marked_as_a_streams_text() {
    let world = World::with_acp(LOG);
    let (_daemon, mut agent) = world.briefed();
    world.log("one");
    agent.turn();
    assert_has(text(&agent.request["params"]["prompt"][1]["text"]), PROVENANCE);
    world.ask("say hello");
    agent.turn();
    assert!(agent.request["params"]["prompt"][1].is_null());
}

#[test]
fn an_agent_that_needs_a_login_says_how_at_once_and_keeps_its_session() {
    let world = World::with_acp(LOG);
    world.briefed().0.terminate();
    let daemon = world.launch();
    let mut agent = Agent::started(&world);
    let methods = json!([
        {"id": "a", "name": "Account", "description": "Run `agent login`"},
        {"id": "b", "name": "Terminal", "type": "terminal", "args": ["--login"]},
    ]);
    agent.reply(
        json!({"protocolVersion": 1, "agentCapabilities": Agent::resumes(), "authMethods": methods}),
    );
    agent.expect("session/resume");
    agent.fail_with(-32000, "Authentication required");
    let entry = daemon.entry("Authentication required (error -32000); log in");
    assert_has(entry, "Account (Run `agent login`), Terminal (run `exec sh ~/relay.sh --login`)");
    let status = world.until_status(|status| status["troubles"][0]["kind"] == "agent");
    assert_has(text(&status["troubles"][0]["text"]), "the agent needs a login");

    world.log("one");
    assert_eq!(Agent::resumed(&world, "s1").turn(), notice("one"));
    daemon.entry("the agent works again");
}

#[test]
fn an_agent_that_hangs_in_initialize_is_journalled_with_its_stderr_and_still_awaited() {
    let world = World::with_acp("[[watch]]\nfile = '.'");
    world.edit_profile("exec sh", "echo Open this URL to log in >&2; exec sh");
    let daemon = world.launch();
    let mut agent = Agent::started(&world);
    daemon.entry("the agent has not answered `initialize` in 5s");
    assert_has(daemon.journal(), "\n  stderr: Open this URL to log in\n");
    daemon.entry("failed to arm");
    agent.reply(json!({"protocolVersion": 1}));
    agent.open("s1");
    daemon.entry("up — session s1");
}
