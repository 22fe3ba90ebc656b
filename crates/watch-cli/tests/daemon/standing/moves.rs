//! State follows a profile that is moved or edited.

use std::fs::rename;
use std::os::unix::fs::symlink;

use crate::rig::{Daemon, LOG, World, assert_has};

fn start(world: &World, profile: &str) -> Daemon {
    let daemon = Daemon::start(world, &mut world.command(&format!("daemon --profile {profile}")));
    daemon.entry("up — ");
    daemon
}

/// The lines of every wake up to the one that has `last`, sorted.
fn heard_until(world: &World, profile: &str, last: &str) -> Vec<String> {
    let mut wakes = String::new();
    while !wakes.contains(last) {
        wakes += &(world.run(&format!("wait --profile {profile}")) + "\n");
    }
    assert!(!wakes.contains("[watch: "), "{wakes}");
    let mut lines: Vec<_> =
        wakes.lines().filter(|line| line.starts_with("line")).map(String::from).collect();
    lines.sort();
    lines
}

#[test]
fn a_folder_that_is_moved_with_its_logs_keeps_its_place_whether_or_not_the_daemon_runs() {
    for source in ["file = 'app.log'", "glob = '*.log'"] {
        let world = World::new();
        world.write("a/p.toml", format!("[[watch]]\n{source}"));
        world.write("a/app.log", "line old\n");
        let daemon = start(&world, "a/p.toml");
        world.append("a/app.log", "line held");
        crate::rig::until("a line", || world.run("status --profile a/p.toml").contains("1 heard"));
        daemon.terminate();
        world.append("a/app.log", "line meanwhile");
        rename(world.path("a"), world.path("b")).unwrap();
        let daemon = start(&world, "b/p.toml");
        daemon.entry("keeps its state");
        assert_eq!(heard_until(&world, "b/p.toml", "meanwhile"), ["line held", "line meanwhile"]);

        rename(world.path("b"), world.path("c")).unwrap();
        rename(world.path("c/p.toml"), world.path("c/q.toml")).unwrap();
        assert_has(world.fails("daemon --profile c/q.toml", 2), "already running");
        world.append("c/app.log", "line before reload");
        world.run("reload --profile c/q.toml");
        world.append("c/app.log", "line last");
        assert_eq!(heard_until(&world, "c/q.toml", "last"), ["line before reload", "line last"]);
        assert_has(world.run("list --profile c/q.toml"), "watch-1 [watch] running");
    }
}

#[test]
fn a_link_to_a_new_release_reaches_the_running_daemon_which_loads_that() {
    let world = World::new();
    world.write("v1.toml", LOG);
    world.write("v2.toml", format!("{LOG}[[watch]]\nfile = 'new.log'"));
    symlink("v1.toml", world.path("p.toml")).unwrap();
    let _daemon = world.daemon();
    std::fs::remove_file(world.path("p.toml")).unwrap();
    symlink("v2.toml", world.path("p.toml")).unwrap();
    world.ask("reload");
    assert_eq!(
        world.ask("list"),
        "watch-1 [watch] running — log\nwatch-2 [watch] running — new.log"
    );
}

#[test]
fn an_edited_watch_keeps_its_job_mutes_and_place_and_hears_nothing_old_of_a_new_file() {
    let world = World::with(LOG);
    let mut daemon = world.daemon();
    world.ask("mute --for 1h -e muted");
    let edits = [
        ("'log'", "'shop'"),
        ("file = 'app.log'", "file = ['app.log', 'more.log']"),
        ("'shop'\nfile = ['app.log', 'more.log']", "'all'\nglob = '*.log'"),
        ("glob = '*.log'", "file = 'app.log'"),
    ];
    for (index, (old, new)) in edits.into_iter().enumerate() {
        daemon.terminate();
        let added = ["more.log", "more.log", "third.log", "third.log"][index];
        world.append(added, "line old");
        world.log(&format!("line muted\nline meanwhile {index}"));
        world.edit_profile(old, new);
        daemon = world.daemon();
        world.log("line last");
        let heard = heard_until(&world, "p.toml", "last");
        assert_eq!(heard, ["line last".to_owned(), format!("line meanwhile {index}")]);
        assert_eq!(world.ask("list").lines().count(), 1);
    }
}

#[test]
fn a_relabelled_poll_keeps_what_it_has_seen_and_another_source_starts_afresh() {
    let world = World::with("[[watch]]\nlabel = 'a'\nevery = '50ms'\ncommand = 'cat app.log'");
    world.log("line old");
    let daemon = world.daemon();
    world.until_status(|status| status["jobs"][0]["read"].as_u64() > Some(1));
    daemon.terminate();
    world.log("line meanwhile");
    world.edit_profile("'a'", "'b'");
    let daemon = world.daemon();
    assert_eq!(heard_until(&world, "p.toml", "meanwhile"), ["line meanwhile"]);
    world.edit_profile("cat", "sort");
    world.ask("reload");
    daemon.entry("b (watch-1) ended: killed, its source has changed, so it starts afresh");
}

#[test]
fn the_journal_says_when_a_profile_is_not_known_again() {
    let world = World::with(LOG);
    world.daemon().terminate();
    std::fs::remove_file(world.state("state.db")).unwrap();
    let daemon = world.daemon();
    assert_has(daemon.entry("starts afresh"), "state.db is gone");
    daemon.terminate();
    world.write("q.toml", LOG.replace("'log'", "'other'"));
    std::fs::remove_file(world.path("p.toml")).unwrap();
    assert_has(start(&world, "q.toml").entry("starts afresh"), "none is known for this profile");
}
