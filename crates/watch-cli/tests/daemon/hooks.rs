//! `on_answer` and `on_trouble`.

use serde_json::json;

use crate::rig::{LOG, World, assert_has, text, until};

fn world_with(keys: &str, exec: &str, rest: &str) -> World {
    World::with(&format!("{keys}\nbrief = 'BRIEF'\n[agent]\nexec = '{exec}'\n{rest}\n{LOG}"))
}

#[test]
fn each_closing_text_goes_to_on_answer_masked() {
    let says = "echo wake $WATCH_WAKE of $WATCH_PROFILE: https://me:hunter2@db";
    let world = world_with("on_answer = 'cat >>answers'\njournal = false", says, "");
    let _daemon = world.daemon();
    world.log("one");
    let mut answer = world.nth_event("answers", 0);
    assert!(answer["time"].take().is_string());
    let profile = world.path("p.toml").display().to_string();
    let said = format!("wake 1 of {profile}: https://me:[redacted]@db");
    let expected = json!({
        "event": "answer", "text": said, "wake": 1, "jobs": ["watch-1"], "profile": profile,
        "time": null,
    });
    assert_eq!(answer, expected);
}

#[test]
fn a_hook_that_fails_or_hangs_holds_up_no_wake() {
    let hook = "on_answer = 'mkdir tried 2>&- && exit 3; exec sleep 600'";
    let world = world_with(hook, "tail -n1 | tee -a seen", "[limits]\nwakes = 9");
    let daemon = world.daemon();
    for (count, line) in (1..).zip(["one", "two", "three"]) {
        world.log(line);
        until("a run", || world.lines("seen").len() == count);
    }
    daemon.entry("on_answer failed (exit status: 3)");
    world.until_idle();
    assert_eq!(world.lines("seen"), ["one", "two", "three"]);
    daemon.terminate();
}

#[test]
fn a_hook_that_fails_gets_its_events_again_in_order_even_from_the_next_daemon() {
    let world = world_with("on_answer = 'test -e up && cat >>answers'", "tail -n1", "");
    let daemon = world.daemon();
    for line in ["one", "two"] {
        world.log(line);
        daemon.entry(&format!(": {line}"));
    }
    daemon.entry("on_answer failed (exit status: 1); trying again in 2s");
    daemon.kill();
    world.write("up", "");
    let _daemon = world.daemon();
    assert_eq!(
        [0, 1].map(|place| world.nth_event("answers", place)["text"].take()),
        ["one", "two"]
    );
}

#[test]
fn an_event_that_a_hook_never_takes_is_given_up_for_a_later_one() {
    let world = world_with("on_answer = 'grep fine >>answers'", "tail -n1", "");
    let daemon = world.daemon();
    for line in ["poison", "fine"] {
        world.log(line);
        daemon.entry(&format!(": {line}"));
    }
    assert_eq!(world.nth_event("answers", 0)["text"], "fine");
    daemon.entry("on_answer gives up an event");
}

#[test]
fn an_agent_that_keeps_failing_is_told_once_with_its_stderr_and_so_is_its_recovery() {
    let fails = "test -e key || { echo 401 from https://me:hunter2@model >&2; exit 1; }";
    let world = world_with("on_trouble = 'cat >>pages'", fails, "");
    let daemon = world.daemon();
    world.log("one");
    let page = world.nth_event("pages", 0);
    assert_eq!((&page["event"], &page["kind"]), (&json!("trouble"), &json!("agent")));
    assert_eq!(page["text"], "the agent keeps failing: the agent exited (exit status: 1)");
    assert_eq!(page["stderr"], json!(["401 from https://me:[redacted]@model"]));
    assert_has(world.ask("status"), "agent: failing");
    let check = world.watch("status --check --profile p.toml").assert().code(1);
    assert_has(String::from_utf8_lossy(&check.get_output().stdout), "\n  stderr: 401 from");
    daemon.terminate();

    let _daemon = world.daemon();
    world.write("key", "");
    world.ask("retry");
    let over = world.nth_event("pages", 1);
    assert_eq!((&over["event"], &over["since"]), (&json!("recovered"), &page["since"]));
    assert_eq!(world.ask("status --check"), "ok");
}

#[test]
fn the_daily_cap_is_trouble_while_it_holds_notices() {
    let world = world_with("on_trouble = 'cat >>pages'", "true", "[limits]\nmax_wakes_per_day = 1");
    let _daemon = world.daemon();
    world.log("one");
    world.until_heard(1);
    world.until_idle();
    world.log("two");
    assert_has(text(&world.nth_event("pages", 0)["text"]), "daily cap reached");
    world.edit_profile("per_day = 1", "per_day = 9");
    world.ask("reload");
    let over = world.nth_event("pages", 1);
    assert_eq!((&over["event"], &over["kind"]), (&json!("recovered"), &json!("daily_cap")));
}

#[test]
fn the_stderr_of_the_agent_and_of_a_hook_is_masked_and_cleaned() {
    let says = |who| {
        format!(r#"printf "{who} \033]0;title\007$MODEL_KEY $(cat ~/secret)" >&2; echo done"#)
    };
    let webhook = "[[watch]]\nlisten = '127.0.0.1:0'\nsecret_file = 'secret'";
    let world = world_with(&format!("on_answer = '{}'", says("hook")), &says("agent"), webhook);
    world.write("secret", "made-up-webhook-0123456789\n");
    let mut command = world.command("daemon --profile p.toml");
    command.env("MODEL_KEY", "made0up1model2key3");
    command.stderr(std::fs::File::create(world.path("stderr")).unwrap());
    let daemon = crate::rig::Daemon::start(&world, &mut command);
    daemon.entry("up");
    world.log("one");
    until("the hook", || world.lines("stderr").len() == 2);
    let expected = ["agent [redacted] [redacted]", "hook [redacted] [redacted]"];
    assert_eq!(world.lines("stderr"), expected);
}
