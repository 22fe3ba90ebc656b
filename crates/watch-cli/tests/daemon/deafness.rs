//! A watch that cannot hear is trouble, whatever its source.

use serde_json::Value;

use crate::rig::{World, assert_has, text, until};

fn world_with(watches: &str) -> World {
    World::with(&format!("on_trouble = 'cat >>events'\n{watches}"))
}

#[track_caller]
fn assert_event(event: &Value, name: &str, kind: &str, part: &str) {
    assert_eq!([&event["event"], &event["kind"]], [name, kind], "{event}");
    assert_has(text(&event["text"]), part);
}

#[test]
fn a_missing_folder_is_trouble_once_across_a_restart_and_a_missing_file_is_not() {
    for source in ["file = 'logs/a.log'", "glob = 'logs/*.log'", "file = ['app.log', 'logs/a.log']"]
    {
        let awaited = "[[watch]]\nfile = 'later.log'\n[[watch]]\nglob = '*.later'";
        let world = world_with(&format!("{awaited}\n[[watch]]\nlabel = 'a'\n{source}"));
        let daemon = world.daemon();
        let cause = format!("the folder {} does not exist", world.path("logs").display());
        assert_event(&world.nth_event("events", 0), "trouble", "deaf", &cause);
        daemon.entry("a (watch-3) cannot hear");
        daemon.terminate();

        let _daemon = world.daemon();
        world.watch("status --check --profile p.toml").assert().code(1);
        std::fs::create_dir(world.path("logs")).unwrap();
        assert_event(&world.nth_event("events", 1), "recovered", "deaf", &cause);
        assert_eq!(world.ask("status --check"), "ok");
    }
}

#[test]
fn the_trouble_ends_with_its_watch() {
    let world = world_with("");
    let _daemon = world.daemon();
    world.ask("arm -f gone/a.log --label a");
    assert_event(&world.nth_event("events", 0), "trouble", "deaf", "gone does not exist");
    world.ask("kill a");
    assert_event(&world.nth_event("events", 1), "recovered", "deaf", "gone does not exist");
}

#[test]
fn a_standing_command_that_exits_0_is_dead() {
    let world = world_with("[[watch]]\ncommand = 'true'");
    let _daemon = world.daemon();
    assert_event(&world.nth_event("events", 0), "trouble", "dead", "exit code: 0");
}

#[test]
fn a_crash_loop_is_one_trouble_until_a_run_lasts() {
    let world = world_with("[[watch]]\ncommand = 'test -e mended || exit 3; exec sleep 600'");
    let _daemon = world.daemon();
    assert_event(&world.nth_event("events", 0), "trouble", "deaf", "keeps ending");
    world.write("mended", "");
    assert_event(&world.nth_event("events", 1), "recovered", "deaf", "keeps ending");
    assert_eq!(world.lines("events").len(), 2);
}

#[test]
fn a_poll_that_hangs_is_ended_told_of_and_followed_by_the_next() {
    let poll = "echo $$ >>pids; test -e mended || exec sleep 600; echo again";
    let world = world_with(&format!("[[watch]]\nevery = '100ms'\ncommand = '{poll}'"));
    let _daemon = world.daemon();
    let first = world.pid_in("pids");
    assert_has(world.ask("wait"), "a run failed: it hung for 10s and was ended");
    until("the run's end", || !crate::rig::is_running(first));
    assert_event(&world.nth_event("events", 0), "trouble", "deaf", "its last run hung");
    assert_eq!(world.lines("pids").len(), 2);
}
