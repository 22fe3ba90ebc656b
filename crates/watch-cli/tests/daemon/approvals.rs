//! Permission requests: who answers them, who hears of them, and what becomes of their wakes.

use serde_json::{Value, json};

use crate::rig::{Agent, Daemon, LOG, World, assert_has, notice, redelivered, text};

const ALL_KINDS: [&str; 4] = ["allow_always", "allow_once", "reject_always", "reject_once"];

/// An agent in the turn of wake 1. Troubles go to the file `pages`.
fn in_a_turn(keys: &str) -> (World, Daemon, Agent) {
    let world = World::with_acp(&format!("{keys}\n{LOG}"));
    world.set_keys("on_trouble = 'cat >>pages'");
    let (daemon, mut agent) = world.briefed();
    world.log("db stuck");
    agent.prompt();
    (world, daemon, agent)
}

/// The id of the request that waits in this place.
fn waiting(world: &World, place: usize) -> String {
    text(&world.until_status(|it| it["approvals"][place].is_object())["approvals"][place]["id"])
}

fn trouble_kinds(status: &Value) -> Vec<String> {
    status["troubles"].as_array().unwrap().iter().map(|it| text(&it["kind"])).collect()
}

#[test]
fn a_person_is_told_what_is_asked_and_answers_it_once() {
    let (world, _daemon, mut agent) = in_a_turn("permissions = 'ask'");
    let input = json!({"command": "psql https://me:hunter2@db"});
    agent.update(json!({"sessionUpdate": "tool_call", "toolCallId": "t", "title": "bash", "rawInput": input}));
    let request = agent.request_permission("restart \x1b[31mdb", &ALL_KINDS);
    let (page, id) = (world.nth_event("pages", 0), waiting(&world, 0));
    assert_eq!((&page["kind"], &page["id"]), (&json!("approval"), &json!(id)));
    let asked = r#"wake 1: the agent asks permission for: restart db {"command":"psql https://me:[redacted]@db"}"#;
    assert_has(text(&page["text"]), asked);
    world.watch("status --check --profile p.toml").assert().code(1);

    // The page's own command works.
    let page = text(&page["text"]);
    let command = page.split('`').find_map(|it| it.strip_prefix("watch ")).unwrap();
    assert_eq!(world.run(command), "approved: restart db");
    assert_eq!(agent.permission_outcome(request)["optionId"], "id-allow_once");
    assert_has(world.fails(&format!("deny {id} --profile p.toml"), 2), "it was answered");
    assert_eq!(world.nth_event("pages", 1)["event"], "recovered");
    agent.update(
        json!({"sessionUpdate": "tool_call_update", "toolCallId": "t", "status": "completed"}),
    );
    agent.stop("end_turn");
    assert_eq!(world.until_idle()["troubles"], json!([]));
    let past = world.ask("history 1");
    assert_has(
        &past,
        "tool calls:\n  restart db (completed)\n    {\"command\":\"psql https://me:[redacted]@db\"}",
    );
    assert_has(&past, "permissions:\n  restart db (approved by the operator)");
}

#[test]
fn each_request_has_its_own_answer_and_a_denial_settles_the_wake() {
    let (world, _daemon, mut agent) = in_a_turn("permissions = 'ask'");
    let [first, second] = ["drop it", "read it"].map(|it| agent.request_permission(it, &ALL_KINDS));
    world.ask(&format!("approve {}", waiting(&world, 1)));
    assert_eq!(agent.permission_outcome(second)["optionId"], "id-allow_once");
    assert_eq!(world.ask(&format!("deny {}", waiting(&world, 0))), "denied: drop it");
    assert_eq!(agent.permission_outcome(first)["optionId"], "id-reject_once");
    agent.stop_without_output("cancelled");
    assert_eq!(world.until_idle()["troubles"], json!([]));
    assert_eq!(world.json("history 1")["wakes"][0]["outcome"], "acknowledged");
}

#[test]
fn the_wait_outlasts_the_turns_timeout_and_then_the_request_is_refused() {
    let world = World::with_acp(&format!("permissions = 'ask'\napproval_timeout = '4s'\n{LOG}"));
    let (daemon, mut agent) = world.briefed();
    world.edit_profile("permissions", "turn_timeout = '3s'\npermissions");
    daemon.reload();
    world.log("db stuck");
    agent.prompt();
    assert_eq!(agent.ask_permission("restart db", &ALL_KINDS)["optionId"], "id-reject_once");
    agent.stop("end_turn");
    let status = world.until_status(|status| trouble_kinds(status) == ["approval", "set_aside"]);
    assert_has(text(&status["troubles"][0]["text"]), "refused for want of an answer: restart db");
}

#[test]
fn a_request_goes_with_its_turn_its_agent_or_its_daemon() {
    let (world, daemon, mut agent) = in_a_turn("permissions = 'ask'");
    let is_gone = |id: &str| {
        world.until_status(|status| !status.to_string().contains(id));
        assert_has(world.fails(&format!("approve {id} --profile p.toml"), 2), "no request");
    };
    let request = agent.request_permission("one", &ALL_KINDS);
    let id = waiting(&world, 0);
    agent.fail("overloaded");
    assert_eq!(agent.permission_outcome(request)["outcome"], "cancelled");
    is_gone(&id);

    agent.prompt();
    agent.request_permission("two", &ALL_KINDS);
    let id = waiting(&world, 0);
    agent.peer.close();
    is_gone(&id);

    let mut agent = Agent::resumed(&world, "s1");
    agent.prompt();
    agent.request_permission("three", &ALL_KINDS);
    let id = waiting(&world, 0);
    daemon.kill();
    let daemon = world.launch();
    let _agent = Agent::resumed(&world, "s1");
    daemon.entry("up");
    is_gone(&id);
}

#[test]
fn a_persons_word_never_becomes_an_answer_for_always() {
    let (world, _daemon, mut agent) = in_a_turn("permissions = 'ask'");
    let outcome = agent.ask_permission("rm -r data", &["allow_always", "reject_once"]);
    assert_eq!(outcome["optionId"], "id-reject_once");
    assert_has(text(&world.nth_event("pages", 0)["text"]), "no way to allow it once");
}

#[test]
fn a_refusal_reaches_the_hook_and_the_history_and_its_wake_waits_for_a_retry() {
    for reason in ["cancelled", "end_turn"] {
        let (world, daemon, mut agent) = in_a_turn("");
        for (place, title) in ["restart db", "kill db"].into_iter().enumerate() {
            agent.ask_permission(title, &ALL_KINDS);
            let page = text(&world.nth_event("pages", place)["text"]);
            assert_has(page, &format!("wake 1: permission refused: {title}; set `permissions"));
        }
        agent.stop(reason);
        daemon.entry("wake 1 is set aside until `watch retry`: the agent was not allowed: kill db");
        world.log("two");
        assert_eq!(agent.turn(), notice("two"));
        assert_eq!(trouble_kinds(&world.until_idle()), ["approval", "set_aside"]);

        world.edit_profile("[agent]", "[agent]\npermissions = 'allow'");
        world.ask("reload");
        world.ask("retry");
        assert_eq!(agent.prompt(), redelivered("db stuck"));
        agent.ask_permission("restart db", &ALL_KINDS);
        agent.stop("end_turn");
        assert_eq!(world.until_idle()["troubles"], json!([]));
        let asked = world.json("history 1")["wakes"][0]["permissions"].take();
        let decisions: Vec<_> =
            asked.as_array().unwrap().iter().map(|it| &it["decision"]).collect();
        assert_eq!(decisions, ["refused", "refused", "allowed"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_agent_cannot_approve_for_itself() {
    let world = World::with_acp(&format!("permissions = 'ask'\n{LOG}"));
    let watch = assert_cmd::cargo::cargo_bin!("watch").display();
    let tool = format!(
        "(until test -s id; do sleep 0.05; done; {watch} approve $(cat id) --profile p.toml) >>said 2>&1 &"
    );
    world.write("relay.sh", format!("{tool}\n{}", world.read("relay.sh")));
    let (_daemon, mut agent) = world.briefed();
    world.log("db stuck");
    agent.prompt();
    agent.request_permission("restart db", &ALL_KINDS);
    let id = waiting(&world, 0);
    world.write("id", &id);
    crate::rig::until("the refusal", || world.read("said").contains("cannot use `approve`"));
    assert_eq!(waiting(&world, 0), id);
}
