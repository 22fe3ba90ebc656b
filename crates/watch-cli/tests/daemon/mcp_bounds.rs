//! What a model may arm, and how much it is handed at once.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::rig::{Mcp, World, assert_has, until};

fn file(path: &str) -> Value {
    json!({"source": "file", "path": path, "from_start": true, "auto": false})
}

fn command(command: &str) -> Value {
    json!({"source": "command", "command": command, "auto": false})
}

fn lay_out_folders(world: &World) {
    world.write("open/a.log", "");
    world.write("private/key", "classified\n");
    symlink("../private/key", world.path("open/link")).unwrap();
    symlink("../private", world.path("open/folder")).unwrap();
}

#[test]
fn a_long_backlog_comes_in_parts_that_say_so() {
    let world = World::new();
    let lines: Vec<_> = (0..1000).map(|number| format!("{number:040}")).collect();
    world.log(&lines.join("\n"));
    let mut mcp = Mcp::start(&world, "");
    mcp.call("watch", file("app.log"));
    assert_has(mcp.call("watch_wait", json!({})), "job_output");
    let (mut read, mut parts) = (Vec::new(), 0);
    while read.len() < lines.len() {
        let part = mcp.call("job_output", json!({"job_id": "watch-1", "wait": true}));
        assert!(part.len() < 17_000);
        parts += usize::from(part.contains("[watch: more output is waiting"));
        read.extend(part.lines().filter(|line| !line.starts_with('[')).map(String::from));
    }
    assert!(parts > 0);
    assert_eq!(read, lines);
}

#[test]
fn a_wake_says_when_another_is_waiting() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "--max-wake-bytes 512");
    for _ in 0..3 {
        mcp.call("watch", command("seq 1000"));
    }
    until("their ends", || !mcp.call("job_list", json!({})).contains("running"));
    assert!(
        mcp.call("watch_wait", json!({}))
            .ends_with("[watch: more is waiting; call watch_wait again]")
    );
}

#[test]
fn a_long_list_keeps_the_newest_jobs() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "--max-watches 100");
    for number in 0..100 {
        mcp.call(
            "watch",
            json!({"source": "file", "path": "app.log", "label": format!("{number:0190}")}),
        );
    }
    let list = mcp.call("job_list", json!({}));
    let hidden = 100 - (list.lines().count() - 1);
    assert!(list.starts_with(&format!("[watch: {hidden} older job(s) not shown]\n")), "{list}");
    assert!(list.len() < 16_500 && list.contains("watch-100 "));
}

#[test]
fn no_path_leads_out_of_the_allowed_folders() {
    let world = World::new();
    lay_out_folders(&world);
    let mut mcp = Mcp::start(&world, "--allow-files open --no-commands");
    for path in [
        "private/key",
        "open/../private/key",
        "open/link",
        "open/folder/key",
        "open/folder/later",
        "~/app.log",
        "opener",
    ] {
        assert_has(mcp.refusal("watch", file(path)), "outside");
    }
    assert_has(mcp.refusal("watch", command("true")), "--no-commands");
    assert_has(mcp.call("watch", file("private/../open/a.log")), "Watch armed");
}

#[test]
fn no_match_of_a_glob_leads_out_either() {
    let world = World::new();
    lay_out_folders(&world);
    world.write("open/b.log", "public\n");
    let mut mcp = Mcp::start(&world, "--allow-files open");
    assert_has(mcp.refusal("watch", json!({"glob": "*/key"})), "outside");
    mcp.call("watch", json!({"glob": "open/**", "from_start": true, "auto": false}));
    let mut heard = String::new();
    until("the line and the remark", || {
        heard += &mcp.call("watch_wait", json!({}));
        heard.contains("[from b.log]\npublic") && heard.contains("outside")
    });
    assert!(!heard.contains("classified"), "{heard}");
}

#[test]
fn a_rotation_does_not_lead_out_either() {
    let world = World::new();
    lay_out_folders(&world);
    let mut mcp = Mcp::start(&world, "--allow-files open");
    mcp.call("watch", file("open/a.log"));
    std::fs::rename(world.path("open/link"), world.path("open/a.log")).unwrap();
    let wake = mcp.call("watch_wait", json!({}));
    assert_has(&wake, "outside");
    assert!(!(wake + &mcp.call("job_output", json!({"job_id": "watch-1"}))).contains("classified"));
}

#[test]
fn by_default_an_agent_arms_only_files_in_its_workdir() {
    let world = World::with_exec("workdir = 'open'");
    lay_out_folders(&world);
    let _daemon = world.daemon();
    // Neither another owner's name nor a wider flag widens it.
    for options in ["", "--owner other", "--allow-files ."] {
        let mut mcp = Mcp::start(&world, &format!("--profile p.toml {options}"));
        assert_has(mcp.refusal("watch", command("true")), "`allow_commands`");
        assert_has(mcp.refusal("watch", file("../private/key")), "outside");
        assert_has(mcp.refusal("watch", file("link")), "outside");
        assert!(!mcp.call("watch", file("a.log")).contains("does not exist"));
    }
    assert_eq!(world.ask("arm -c true"), "watch-4", "the operator is not bound");
}

#[test]
fn a_profile_can_allow_more() {
    let world =
        World::with_exec("workdir = 'open'\nallow_files = ['~/private']\nallow_commands = true");
    lay_out_folders(&world);
    let _daemon = world.daemon();
    let mut mcp = Mcp::start(&world, "--profile p.toml");
    mcp.call("watch", file("link"));
    assert_has(world.nth_run(0), "classified");
    mcp.call("watch", command("pwd"));
    assert_has(world.nth_run(1), "/open\n");
}

#[test]
fn narrowing_the_profile_ends_the_watches_that_it_no_longer_allows() {
    let world = World::with_exec("allow_files = ['open', 'private']");
    lay_out_folders(&world);
    let daemon = world.daemon();
    let mut mcp = Mcp::start(&world, "--profile p.toml");
    for path in ["private/key", "open/a.log"] {
        mcp.call("watch", json!({"source": "file", "path": path, "auto": false}));
    }
    world.edit_profile(", 'private'", "");
    daemon.reload();
    assert_has(world.nth_run(0), "[status: failed, profile reloaded, and ");
    world.append("open/a.log", "still heard");
    assert_has(world.nth_run(1), "watch-2] 1 line:\nstill heard");
}
