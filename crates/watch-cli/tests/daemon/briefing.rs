//! What an ACP agent is told and handed before its first wake.

use serde_json::json;

use crate::rig::{Agent, LOG, Mcp, World, assert_has, notice, text};

#[test]
fn the_brief_names_the_standing_watches_and_costs_nothing() {
    let world = World::with_acp(&format!("workdir = 'shop'\n{LOG}pattern = 'ERROR'"));
    world.write("shop/keep", "");
    let daemon = world.launch();
    let mut agent = Agent::accept(&world, json!({}));
    assert_eq!(agent.open("s1")["cwd"], json!(world.path("shop")));

    let brief = agent.turn();
    assert!(brief.starts_with("BRIEF\n\nThese standing watches are already armed"), "{brief}");
    assert!(brief.ends_with("\n- log (watch-1), file: app.log"), "{brief}");
    assert_eq!(daemon.entry("up"), "up — session s1");
    assert_eq!(world.until_idle()["credits"], 3);

    world.log("INFO not this\nERROR this");
    assert_eq!(agent.turn(), notice("ERROR this"));
    assert_eq!(world.until_idle()["credits"], 2);
}

#[test]
fn a_brief_that_fails_is_tried_again() {
    let world = World::with_acp("");
    let daemon = world.launch();
    let mut agent = Agent::accept(&world, json!({}));
    agent.open("s1");
    agent.prompt();
    agent.fail("key expired");
    assert_has(daemon.entry("the brief failed"), "key expired");
    assert_eq!(agent.turn(), "BRIEF");
}

#[test]
fn an_agent_that_cannot_start_is_journalled_and_lines_are_kept_for_it() {
    let world = World::with(&format!("brief = 'BRIEF'\n[agent]\nacp = ['./missing']\n{LOG}"));
    let daemon = world.daemon();
    assert_eq!(daemon.entry("up"), "up — no session yet");
    assert_has(daemon.entry("failed to start"), "/missing in ");
    world.log("kept");
    daemon.entry("wake 1 failed");

    world.edit_profile("['./missing']", "['sh', 'relay.sh']");
    daemon.reload();
    let mut agent = Agent::accept(&world, json!({}));
    agent.open("s1");
    let first = agent.turn();
    assert!(first.starts_with("BRIEF"));
    assert!(first.ends_with(&notice("kept")) || agent.turn().ends_with(&notice("kept")));
}

#[test]
fn only_what_has_changed_is_told_again() {
    let world = World::with_acp(&format!("{LOG}[[watch]]\nlabel = 'other'\nfile = 'other.log'"));
    let (daemon, mut agent) = world.briefed();
    world.ask("kill other");
    world.log("one");
    assert_eq!(agent.turn(), notice("one"));

    daemon.reload();
    world.log("two");
    let wake = agent.turn();
    assert!(wake.starts_with("These standing watches"), "{wake}");
    assert_has(wake, "other (watch-3)");

    world.edit_profile("BRIEF", "NEW BRIEF");
    daemon.reload();
    world.log("three");
    assert_eq!(agent.turn(), format!("NEW BRIEF\n\n{}", notice("three")));
}

#[test]
fn the_agent_arms_a_watch_through_the_server_that_it_is_handed() {
    let world = World::with_acp("allow_files = ['.']");
    let _daemon = world.launch();
    let mut agent = Agent::accept(&world, json!({}));
    let server = agent.open("s1")["mcpServers"][0].take();
    agent.prompt();

    let mut command = std::process::Command::new(text(&server["command"]));
    command.args(server["args"].as_array().unwrap().iter().map(text)).env_clear();
    let variables = server["env"].as_array().unwrap().iter();
    command.envs(variables.map(|variable| (text(&variable["name"]), text(&variable["value"]))));
    let mut mcp = Mcp::over(command.env("HOME", world.path("")).current_dir("/"));
    // Every call that waits is a model request, while an ended turn is free.
    assert_has(text(&mcp.info["instructions"]), "end your turn");
    mcp.watch_log();
    assert_has(mcp.call("watch_wait", json!({"timeout_ms": 1})), "end your turn");
    agent.stop("end_turn");

    world.log("heard");
    assert_eq!(agent.turn(), notice("heard"));
}

#[test]
fn an_agent_that_refuses_mcp_servers_is_sent_to_a_file_for_the_rest() {
    let world = World::with_acp(&format!("{LOG}max_notice_bytes = 512"));
    let daemon = world.launch();
    let mut agent = Agent::accept(&world, json!({}));
    agent.expect("session/new");
    agent.fail("mcpServers is not supported");
    assert_eq!(agent.open("s1")["mcpServers"], json!([]));
    agent.turn();
    daemon.entry("refuses MCP servers");

    let lines: Vec<_> = (0..100).map(|number| format!("request {number} failed")).collect();
    world.log(&lines.join("\n"));
    let backlog = world.state("watch-1.log");
    assert_has(agent.turn(), backlog.to_str().unwrap());
    assert_eq!(std::fs::read_to_string(backlog).unwrap().lines().collect::<Vec<_>>(), lines);
}
