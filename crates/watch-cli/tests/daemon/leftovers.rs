//! The processes that a command leaves behind, and those that resist a kill.

use serde_json::json;

use crate::rig::{Mcp, World, assert_has, is_running};

const STUBBORN: &str = "setsid sh -c 'trap \"\" TERM; echo $$ >pid; exec sleep 600'";

#[test]
fn a_server_in_the_background_stays_under_its_job_until_a_kill() {
    let world = World::new();
    let mut mcp = Mcp::start(&world, "");
    mcp.call("watch", json!({"command": format!("nohup {STUBBORN} >/dev/null 2>&1 &")}));
    let (wake, pid) = (mcp.call("watch_wait", json!({})), world.pid_in("pid"));
    assert_has(&wake, "(exit code: 0); still running");
    assert_has(&wake, &format!("{pid} (sleep)"));
    assert_has(mcp.call("job_list", json!({})), "running");
    assert!(is_running(pid));
    let killed = mcp.call("job_kill", json!({"job_id": "watch-1"}));
    assert_has(killed, &format!("[watch: SIGTERM was not enough; SIGKILL ended {pid} (sleep)]"));
    assert!(!is_running(pid));
}

#[test]
fn in_the_foreground_it_is_ended_and_that_is_said() {
    let world = World::new();
    let said = world.run("arm -c 'setsid sleep 600 & echo $! >pid'");
    let pid = world.pid_in("pid");
    assert_has(said, &format!("[watch: stopped what the command left behind: {pid} (sleep)]"));
    assert!(!is_running(pid));
}

#[test]
fn a_timeout_says_when_sigkill_was_needed() {
    let world = World::new();
    world.write("run.sh", STUBBORN);
    let said = world.watch("arm --timeout 3s -- sh run.sh").output().unwrap().stdout;
    assert_has(String::from_utf8_lossy(&said), &format!("SIGKILL ended {}", world.pid_in("pid")));
}

#[test]
fn the_shared_daemon_outlives_the_watched_command_that_started_it() {
    let world = World::new();
    let binary = env!("CARGO_BIN_EXE_watch");
    let said = world.run(&format!("arm -- {binary} arm --detach --file app.log"));
    assert!(!said.contains("left behind"), "{said}");
    assert_has(world.run("list"), "running");
}
