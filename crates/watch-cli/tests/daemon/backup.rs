//! The manual's way to back up and restore a daemon's state.

use std::process::Command;

use crate::rig::{LOG, World, assert_has, notice};

/// Runs the manual's script that has `marker` in it, as it stands there.
fn follow_manual(world: &World, marker: &str) {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/operating.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    let scripts = manual.split("```sh\n").filter_map(|rest| rest.split("```").next());
    let script = scripts.skip(1).find(|script| script.contains(marker)).unwrap();
    let watch = world.command("");
    let mut shell = Command::new("sh");
    let function = r#"watch() { "$0" "$@"; }"#;
    shell.args([
        "-ec",
        &format!("{function}\n{}", script.replace("--profile shop", "--profile p.toml")),
    ]);
    shell.arg(watch.get_program()).current_dir(world.path("")).env_clear();
    shell.envs(watch.get_envs().filter_map(|(name, value)| Some((name, value?))));
    assert_cmd::Command::from_std(shell).assert().success();
}

#[test]
fn a_restored_daemon_has_its_history_mutes_held_lines_and_place() {
    // After a total loss, and over a newer state that a killed daemon has left.
    for is_lost in [true, false] {
        let world = World::with(LOG);
        let mut daemon = world.daemon();
        world.log("told");
        world.ask("wait");
        world.log("held");
        world.until_heard(2);
        world.ask("mute --for 1h -e noise --reason deploy");
        follow_manual(&world, "tar -czf");
        assert_eq!(daemon.process.exit_code(), Some(0));

        let daemon = world.daemon();
        assert_has(world.ask("wait"), &notice("held"));
        world.log("since");
        world.ask("wait");
        world.ask("unmute");
        daemon.kill();
        if is_lost {
            std::fs::remove_dir_all(world.path("state")).unwrap();
        }

        follow_manual(&world, "tar -xzf");
        let _daemon = world.daemon();
        let status = world.until_heard(3);
        assert_eq!(status["jobs"][0]["mutes"][0]["reason"], "deploy");
        assert_eq!(world.json("history")["wakes"].as_array().unwrap().len(), 1);
        assert_has(world.ask("wait"), "2 lines:\nheld\nsince");
    }
}
