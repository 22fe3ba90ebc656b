//! Several files in a standing watch.

use crate::rig::{LOG, World, assert_has, until};

const QUEUE: &str = "overflow = 'queue'\n";

fn heard(world: &World) -> Vec<String> {
    let runs = world.runs().concat();
    let mut lines: Vec<_> =
        runs.lines().filter(|line| line.starts_with("line ")).map(String::from).collect();
    lines.sort();
    lines
}

#[test]
fn a_glob_misses_and_repeats_nothing_across_a_kill() {
    let world = World::with_exec(&format!("[[watch]]\nglob = 'logs/*.log*'\n{QUEUE}"));
    world.write("logs/a.log", "line old\n");
    let daemon = world.daemon();
    world.append("logs/a.log", "line 1");
    assert_has(world.nth_run(0), "[from a.log]\nline 1");
    world.until_idle();
    daemon.kill();
    world.append("logs/a.log", "line 2");
    std::fs::rename(world.path("logs/a.log"), world.path("logs/a.log.1")).unwrap();
    world.append("logs/a.log", "line 3");
    world.append("logs/b.log", "line 4");
    let _daemon = world.daemon();
    until("every line", || heard(&world).len() >= 4);
    assert_eq!(world.until_idle()["jobs"][0]["files"], 2);
    assert_eq!(heard(&world), ["line 1", "line 2", "line 3", "line 4"]);
}

#[test]
fn check_and_status_tell_what_is_missing_from_what_is_quiet() {
    let world = World::with(&format!(
        "{LOG}[[watch]]\nglob = ['logs/*.log']\n[[watch]]\nfile = ['app.log', 'other.log']\n[[watch]]\nfile = 'logs/*.txt'\n"
    ));
    let warnings = world.json("check")["warnings"].to_string();
    for warning in ["no file matches logs/*.log", "other.log does not exist", "use `glob`"] {
        assert_has(&warnings, warning);
    }
    let _daemon = world.daemon();
    let conditions_are = |expected: [&str; 4]| {
        world.until_status(|status| {
            (0..4).all(|job| status["jobs"][job]["condition"] == expected[job])
        })
    };
    conditions_are(["listening", "no_match", "missing", "missing"]);
    assert_has(world.ask("status"), "logs does not exist)");
    std::fs::create_dir(world.path("logs")).unwrap();
    until("the folder", || world.ask("status").contains("logs/*.log (no file matches)"));
    world.write("logs/a.log", "");
    world.write("other.log", "");
    conditions_are(["listening", "listening", "listening", "missing"]);
    std::fs::remove_file(world.path("app.log")).unwrap();
    conditions_are(["missing", "listening", "missing", "missing"]);
    assert_has(world.ask("status"), "log (the file does not exist)");
}
