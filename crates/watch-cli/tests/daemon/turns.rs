//! An ACP agent's turns: how they end, what is journalled and what is sent again.

use serde_json::json;

use crate::rig::{Agent, LOG, World, assert_has, is_running, notice, redelivered, text, until};

const ALL_KINDS: [&str; 4] = ["allow_always", "allow_once", "reject_always", "reject_once"];

#[test]
fn the_closing_text_is_journalled_indented_and_masked() {
    let world = World::with_acp(LOG);
    let (daemon, mut agent) = world.briefed();
    world.log("one");
    agent.prompt();
    agent.say("Let me look.");
    agent.update(json!({"sessionUpdate": "tool_call", "toolCallId": "t", "title": "grep"}));
    agent.say("Two \x1b[31merrors");
    agent.say(".\nSee https://me:hunter2@db/x");
    agent.stop("end_turn");
    daemon.entry("Two errors.");
    assert!(
        daemon.journal().ends_with("Z wake 1: Two errors.\n  See https://me:[redacted]@db/x\n")
    );
    assert_eq!(daemon.entries().len(), 2, "{}", daemon.journal());
}

#[test]
fn without_a_journal_only_the_unusual_is_written() {
    let world = World::with_acp(LOG);
    world.edit_profile("[agent]", "journal = false\n[agent]");
    let (daemon, mut agent) = world.briefed();
    world.log("one");
    agent.prompt();
    agent.say("private");
    agent.stop("max_turn_requests");
    daemon.entry("stop reason");
    assert_eq!(
        daemon.entries(),
        ["up — session s1", "wake 1: the turn ended with stop reason max_turn_requests"]
    );

    world.log("two");
    assert_eq!(agent.turn(), notice("two"), "an unusual stop still acknowledges");
}

#[test]
fn lines_heard_during_a_turn_wait_for_its_end_and_go_together() {
    let world = World::with_acp(LOG);
    let (_daemon, mut agent) = world.briefed();
    world.log("one");
    agent.prompt();
    world.log("two");
    world.until_heard(2);
    world.log("three");
    let status = world.until_heard(3);
    assert_eq!((&status["state"], &status["held"]), (&json!("busy"), &json!(2)));
    assert_eq!(status["waiting"]["reason"], "the agent is in a turn");
    agent.stop("end_turn");
    assert_eq!(agent.turn(), "[watch log · watch-1] 2 lines:\ntwo\nthree");
}

#[test]
fn permissions_are_refused_by_default_and_journalled() {
    let world = World::with_acp(LOG);
    let (daemon, mut agent) = world.briefed();
    assert_eq!(agent.ask_permission("rm -r data", &ALL_KINDS)["optionId"], "id-reject_once");
    assert_eq!(daemon.entry("permission"), "brief: permission refused: rm -r data");
    assert_eq!(agent.ask_permission("x", &["allow_once"])["outcome"], "cancelled");
}

#[test]
fn permissions_are_allowed_once_where_the_profile_says_so() {
    let world = World::with_acp("permissions = 'allow'");
    let (daemon, mut agent) = world.briefed();
    assert_eq!(agent.ask_permission("ls", &ALL_KINDS)["optionId"], "id-allow_once");
    assert_eq!(agent.ask_permission("odd", &["reject_once"])["optionId"], "id-reject_once");
    assert_eq!(daemon.entry("permission"), "brief: permission refused: odd");
}

#[test]
fn failed_and_cancelled_turns_are_sent_again_with_backoff_and_no_further_credit() {
    let world = World::with_acp(&format!("[limits]\nwake_refill = 0\n{LOG}"));
    let (daemon, mut agent) = world.briefed();
    world.log("one");
    agent.prompt();
    agent.fail("401 from https://me:hunter2@model");
    assert_eq!(
        daemon.entry("401"),
        "wake 1 failed: 401 from https://me:[redacted]@model (error -32603); trying again in 1s"
    );
    assert_eq!(agent.prompt(), redelivered("one"));
    assert_has(text(&world.json("status")["last_error"]), "401 from https://me:[redacted]@model");
    agent.stop("cancelled");
    assert_has(daemon.entry("was cancelled"), "trying again in 2s");
    assert_eq!(agent.turn(), redelivered("one"));
    assert_eq!(world.until_idle()["credits"], 2);
}

#[test]
fn a_crash_in_a_turn_is_journalled_and_the_wake_goes_to_the_next_process() {
    let world = World::with_acp(LOG);
    let (daemon, mut agent) = world.briefed();
    world.log("one");
    agent.prompt();
    agent.peer.close();
    assert_has(daemon.entry("wake 1 failed"), "the agent exited (exit status: 7)");
    assert_eq!(Agent::resumed(&world, "s1").turn(), redelivered("one"));
}

#[test]
fn a_turn_that_times_out_is_cancelled_and_its_process_ended() {
    let world = World::with_acp(&format!("turn_timeout = '30m'\n{LOG}"));
    let (daemon, mut agent) = world.briefed();
    world.edit_profile("30m", "100ms");
    daemon.reload();
    world.log("one");
    agent.prompt();
    agent.peer.find(|frame| frame["method"] == "session/cancel");
    assert_has(daemon.entry("wake 1 failed"), "timed out after 100ms");
    until("the stuck agent's end", || !is_running(agent.pid));
    assert_eq!(Agent::resumed(&world, "s1").prompt(), redelivered("one"));
}

#[test]
fn stray_output_of_the_agent_does_not_end_the_conversation() {
    let world = World::with_acp(LOG);
    let (_daemon, mut agent) = world.briefed();
    world.log("one");
    agent.prompt();
    agent.peer.send("Update available! Run npm install.");
    agent.update(json!({"sessionUpdate": "from_the_future"}));
    let read = json!({"sessionId": "s1", "path": "/a"});
    agent
        .peer
        .send(json!({"jsonrpc": "2.0", "id": 9, "method": "fs/read_text_file", "params": read}));
    assert_eq!(agent.peer.answer(9)["error"]["code"], -32601);
    agent.stop("end_turn");
    assert!(world.until_idle()["last_error"].is_null());
}

#[test]
fn an_operators_message_that_fails_is_tried_again() {
    let world = World::with_acp("");
    let (daemon, mut agent) = world.briefed();
    world.ask("say how are things");
    assert_eq!(agent.prompt(), "how are things");
    agent.fail("overloaded");
    assert_has(daemon.entry("message failed"), "overloaded");
    assert_eq!(agent.turn(), "how are things");
}

#[test]
fn a_wake_that_alone_keeps_failing_is_set_aside_until_retry() {
    let world = World::with_acp(LOG);
    let (daemon, mut agent) = world.briefed();
    world.log("poison");
    for attempt in 1..=4 {
        if attempt == 4 {
            agent.open("trial");
        }
        assert_has(agent.prompt(), "poison");
        if attempt < 4 {
            world.ask("say hello");
        }
        agent.fail("content filter");
        if attempt < 4 {
            assert_eq!(agent.turn(), "hello");
        }
    }
    daemon.entry("set aside");
    assert_has(world.ask("status"), "set aside: 1 wake(s)");
    world.log("fine");
    assert_eq!((agent.turn(), agent.session()), (notice("fine"), "s1".into()));

    world.until_idle();
    daemon.terminate();
    let daemon = world.launch();
    let mut agent = Agent::resumed(&world, "s1");
    daemon.entry("up");
    assert_eq!(world.ask("retry"), "1 wake(s) will be sent again");
    assert_eq!(agent.turn(), redelivered("poison"));
    assert_eq!(world.until_idle()["set_aside"], 0);
}
