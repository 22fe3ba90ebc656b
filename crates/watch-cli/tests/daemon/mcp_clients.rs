//! What real MCP clients and models do to our tools.

use serde_json::json;

use crate::rig::{Mcp, World, assert_has, notice, redelivered, until};

#[test]
fn geminis_own_argument_is_accepted_and_a_misspelt_one_of_ours_is_named() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    mcp.call("watch", json!({"path": "app.log", "wait_for_previous": true}));
    assert_has(mcp.call("job_list", json!({"wait_for_previous": false})), "running");
    let misspelt = json!({"path": "app.log", "patern": "x", "wait_for_previous": true});
    assert_has(mcp.refusal("watch", misspelt), "`patern`");
    assert_has(mcp.refusal("watch_wait", json!({"timeout": 1})), "`timeout`");
}

#[test]
fn the_source_may_be_left_out_where_one_argument_tells_it() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    assert_has(mcp.call("watch", json!({"command": "sleep 600"})), "on command");
    assert_has(mcp.call("watch", json!({"path": "app.log"})), "on file");
    assert_has(mcp.refusal("watch", json!({"path": "app.log", "command": "true"})), "either");
}

#[test]
fn a_newer_wait_takes_over_from_one_that_was_abandoned() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    mcp.watch_log();
    let abandoned = mcp.block("watch_wait", json!({}));
    let newer = mcp.begin("watch_wait", json!({}));
    assert_has(mcp.finish(abandoned).unwrap(), "taken over");
    world.log("one");
    assert_eq!(mcp.finish(newer), Ok(notice("one")));
}

#[test]
fn a_wake_that_went_to_a_wait_which_was_left_behind_comes_again_marked() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    mcp.watch_log();
    let abandoned = mcp.block("watch_wait", json!({}));
    mcp.call("job_list", json!({}));
    world.log("one");
    assert_eq!(mcp.finish(abandoned), Ok(notice("one")));
    assert_eq!(mcp.call("watch_wait", json!({})), redelivered("one"));
    world.log("two");
    assert_eq!(mcp.call("watch_wait", json!({})), notice("two"));
}

#[test]
fn the_lines_of_a_replaced_run_keep_their_id_and_are_marked() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    let run = |says: &str| {
        let command = format!("echo {says}; exec sleep 600");
        json!({"command": command, "label": "dev", "auto": false})
    };
    mcp.call("watch", run("old"));
    let tail = json!({"job_id": "dev", "tail": 1});
    until("the old line", || {
        mcp.call("job_output", tail.clone()).lines().any(|line| line == "old")
    });
    assert_has(mcp.call("watch", run("new")), "It replaces watch-1");
    let newest = mcp.call("watch_wait", json!({"job_id": "dev"}));
    assert!(newest.starts_with("[watch dev · watch-2] 1 line:\nnew\n[watch: more"), "{newest}");
    let replaced = mcp.call("watch_wait", json!({}));
    assert_has(&replaced, "[watch dev · watch-1] 1 line:");
    assert_has(&replaced, "replaced");
}

#[test]
fn a_wait_for_one_job_leaves_the_others_and_a_label_means_its_newest_job() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    mcp.watch_log();
    world.log("one");
    for run in ["first", "second"] {
        mcp.call("watch", json!({"command": format!("echo {run}"), "label": "build"}));
        let mut said = String::new();
        while !said.contains("finished") {
            said += &mcp.call("watch_wait", json!({"job_id": "build"}));
        }
        assert!(said.contains(&format!("\n{run}")) && !said.contains("\none"), "{said}");
    }
    assert_eq!(mcp.call("watch_wait", json!({})), notice("one"));
    assert_has(mcp.refusal("watch_wait", json!({"job_id": "absent"})), "no job is called");
}
