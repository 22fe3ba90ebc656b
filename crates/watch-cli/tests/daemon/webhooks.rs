//! Requests as GitHub and GitLab send them.

use serde_json::{Map, Value, json};

use crate::posts::{HOOK, address, post, try_post, with_secret};
use crate::rig::{World, assert_has};

const FAILED_RUNS: &str = "where = ['action = completed', 'workflow_run.conclusion = failure']\n";

/// With the shape and the size of GitHub's.
fn failed_run(name: &str, id: u64) -> Value {
    let with_links = |count: usize, members: Value| {
        let link = |number| (format!("thing{number}_url"), json!("https://api.example/".repeat(3)));
        let mut object: Map<_, _> = (0..count).map(link).collect();
        object.extend(members.as_object().unwrap().clone());
        Value::Object(object)
    };
    let user =
        with_links(12, json!({"login": "octocat", "type": "User", "user_view_type": "public"}));
    let repository = with_links(45, json!({"full_name": "acme/shop", "owner": user}));
    let run = json!({
        "actor": user, "triggering_actor": user, "repository": repository,
        "head_repository": repository, "head_commit": {"message": "Bump ".repeat(100)},
        "id": id, "name": name, "head_branch": "release", "conclusion": "failure",
        "html_url": format!("https://github.example/acme/shop/actions/runs/{id}"),
    });
    json!({"sender": user, "repository": repository, "workflow_run": with_links(9, run), "action": "completed"})
}

#[test]
fn a_wake_says_which_runs_failed_and_output_has_all_of_them() {
    let world = with_secret(World::with(&format!("{HOOK}{FAILED_RUNS}")));
    let _daemon = world.daemon();
    let address = address(&world);
    let runs = [("Nightly", 11), ("Lint", 22), ("Deploy", 33)];
    for (name, id) in runs {
        assert_eq!(post(&address, &failed_run(name, id).to_string()), 202);
    }
    world.until_heard(3);
    let wake = world.ask("wait");
    for (name, id) in runs {
        let line = wake.lines().find(|line| line.contains(name)).expect(&wake);
        for part in [r#""conclusion":"failure""#, r#""action":"completed""#, &format!("runs/{id}")]
        {
            assert_has(line, part);
        }
    }
    assert_has(world.ask("output hook"), &failed_run("Deploy", 33).to_string());
}

#[test]
fn a_field_is_found_behind_megabytes_and_in_a_form() {
    let world = with_secret(World::with(&format!("{HOOK}{FAILED_RUNS}")));
    let _daemon = world.daemon();
    let address = address(&world);
    let commits = json!(vec![json!({"message": "x y ".repeat(100)}); 4000]);
    let rest = failed_run("Nightly", 11).to_string();
    assert_eq!(post(&address, &format!(r#"{{"commits":{commits},{}"#, &rest[1..])), 202);
    assert_has(world.ask("wait"), r#""name":"Nightly""#);

    let payload = failed_run("Lint", 22).to_string();
    let encoded: String = payload.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let form = "Content-Type: application/x-www-form-urlencoded\r\n";
    assert_eq!(try_post(&address, form, &format!("payload={encoded}")), Some(202));
    assert_has(world.ask("wait"), r#""name":"Lint""#);
}

#[test]
fn a_ping_is_not_heard_and_a_delivery_once_even_across_a_kill() {
    let world = with_secret(World::with(HOOK));
    let daemon = world.daemon();
    let send = |headers: &str, body: &str| {
        assert_eq!(try_post(&address(&world), &format!("{headers}\r\n"), body), Some(202));
    };
    send("X-GitHub-Event: ping", "zen");
    send("X-GitHub-Delivery: a", "one");
    send("X-GitHub-Delivery: a", "one");
    daemon.kill();
    let _daemon = world.daemon();
    send("X-GitHub-Delivery: a", "one");
    send("X-GitHub-Delivery: b", "one");
    send("X-GitHub-Delivery: b", "two");
    world.until_heard(3);
    assert_has(world.ask("wait"), "3 lines:\none\none\ntwo");
}

#[test]
fn a_refused_request_with_the_right_secret_is_said_to_be_lost() {
    let world = with_secret(World::with(&format!("{HOOK}pattern = 'failed'")));
    let _daemon = world.daemon();
    assert_eq!(try_post(&address(&world), "Content-Encoding: br\r\n", "failed"), Some(415));
    assert_has(world.ask("wait"), "[watch: 1 request(s) were refused with 415, and are lost");
}
