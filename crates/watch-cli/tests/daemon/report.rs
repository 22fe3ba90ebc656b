//! `watch report`.

use serde_json::json;

use crate::rig::{LOG, World, assert_has, text};

const MARKUP: &str = "<script>alert(1)</script>";

#[test]
fn it_shows_an_incident_as_text_while_the_daemon_runs_and_after_it_is_killed() {
    let world = World::with_acp(&format!("permissions = 'ask'\n{LOG}cooldown = '1h'"));
    let (daemon, mut agent) = world.briefed();
    world.log(&format!("ERROR db stuck {MARKUP}"));
    agent.prompt();
    world.ask(&format!("mute --for 1h -e noise --reason 'deploy {MARKUP}'"));
    let request = agent.request_permission(&format!("restart {MARKUP}"), &["allow_once"]);
    let id = text(&world.until_status(|it| it["approvals"][0].is_object())["approvals"][0]["id"]);
    let asking = world.ask("report");
    assert_has(&asking, &format!("watch approve {id} --profile "));

    world.ask(&format!("approve {id}"));
    agent.permission_outcome(request);
    let done =
        json!({"sessionUpdate": "tool_call_update", "toolCallId": "t", "status": "completed"});
    agent.update(done);
    agent.say(&format!("Restarted https://me:hunter2@db {MARKUP}"));
    agent.report_usage(10, 0.25);
    agent.stop("end_turn");
    world.until_idle();
    assert_has(world.ask("report"), "Nothing does.");
    daemon.kill();

    let page = world.ask("report");
    for part in [
        "The daemon is stopped",
        "<b>Wake 1</b>",
        "ERROR db stuck &#60;script&#62;",
        "approved by the operator",
        "Restarted https://me:[redacted]@db",
        "0.25 USD",
        "1 known kind(s)",
        "deploy &#60;script&#62;",
    ] {
        assert_has(&page, part);
    }
    for outside in ["<script", "src=", "href=", "url(", "@import"] {
        assert!(!page.contains(outside) && !asking.contains(outside), "{outside}");
    }
    assert_has(world.ask("report --since 0"), "No wakes in the last");
}

#[test]
fn it_is_empty_for_a_quiet_daemon_and_refused_where_none_has_run() {
    let world = World::with("");
    assert_has(world.fails("report --profile p.toml", 2), "no daemon has run");
    world.daemon().terminate();
    let page = world.ask("report");
    assert!(page.starts_with("<!doctype html>") && page.ends_with("</html>"), "{page}");
    assert_has(page, "No watch is armed.");
}
