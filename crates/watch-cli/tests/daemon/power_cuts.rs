//! What is left when all that was not synced is thrown away, and what waits for the disk.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex};
use std::thread;

use nats_rig::{Server, needs_nats_server};
use serde_json::json;

use crate::posts::{HOOK, address, all_output, post, try_post, with_secret};
use crate::rig::{Daemon, LOG, World, assert_has, notice, until};
use crate::subjects::subject_watch;

static RECORDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/daemon/fixtures/sync_recorder.rs");
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("sync_recorder.so");
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=cdylib", source, "-o"]).arg(&library);
    assert!(rustc.status().unwrap().success());
    library
});

fn recorded(world: &World, arguments: &str) -> Command {
    std::fs::create_dir_all(world.path("disk")).unwrap();
    let mut command = world.command(arguments);
    command.env("LD_PRELOAD", &*RECORDER).env("DISK", world.path("disk"));
    command
}

fn recorded_daemon(world: &World) -> Daemon {
    let daemon = Daemon::start(world, &mut recorded(world, "daemon --profile p.toml"));
    daemon.entry("up — ");
    daemon
}

/// Leaves in `folder` only the names that were synced, each with the content that was.
fn cut_power(world: &World, folder: &Path) {
    let inode = |path: &Path| path.metadata().unwrap().ino().to_string();
    let on_disk = |inode: &str| std::fs::read(world.path("disk").join(inode)).unwrap_or_default();
    let listing = String::from_utf8(on_disk(&inode(folder))).unwrap();
    let names = listing.lines().filter_map(|line| line.split_once(' '));
    let survivors: Vec<_> = names.map(|(inode, name)| (name, on_disk(inode))).collect();
    for entry in std::fs::read_dir(folder).unwrap().flatten() {
        if entry.file_type().unwrap().is_file() {
            std::fs::remove_file(entry.path()).unwrap();
        }
    }
    // What has survived is on the disk, under new inodes.
    let mut listing = String::new();
    for (name, content) in survivors {
        std::fs::write(folder.join(name), &content).unwrap();
        let inode = inode(&folder.join(name));
        world.write(&format!("disk/{inode}"), content);
        listing += &format!("{inode} {name}\n");
    }
    world.write(&format!("disk/{}", inode(folder)), listing);
}

#[test]
fn no_body_that_was_accepted_is_lost() {
    let world = with_secret(World::with(HOOK));
    let state = world.state("");
    let (next, accepted) = (AtomicU64::new(0), Mutex::new(BTreeSet::new()));
    for posts_so_far in [1, 30, 150, 600, 620] {
        let daemon = recorded_daemon(&world);
        let address = address(&world);
        let send = || {
            loop {
                let body = format!("order {} failed", next.fetch_add(1, Ordering::Relaxed));
                match try_post(&address, "", &body) {
                    Some(202) => _ = accepted.lock().unwrap().insert(body),
                    _ => return,
                }
            }
        };
        let goal = posts_so_far.max(accepted.lock().unwrap().len() + 1);
        thread::scope(|senders| {
            let daemon = daemon;
            (0..8).for_each(|_| _ = senders.spawn(send));
            until("more posts", || accepted.lock().unwrap().len() >= goal);
            daemon.kill();
        });
        cut_power(&world, &state);
    }
    let _daemon = world.daemon();
    let kept: BTreeSet<_> = all_output(&world).lines().map(String::from).collect();
    let accepted = accepted.into_inner().unwrap();
    assert_eq!(accepted.difference(&kept).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn no_message_that_was_acknowledged_is_lost() {
    needs_nats_server!();
    let server = Server::with_streams();
    let mut client = server.client();
    // An acknowledgement removes a message from this, so ours is then the only copy.
    client
        .create_stream(&json!({"name": "JOBS", "subjects": ["jobs.>"], "retention": "workqueue"}));
    let world = World::with(&subject_watch(&server.url(), "jobs.>"));
    for line in ["one", "two"] {
        let daemon = recorded_daemon(&world);
        client.publish("jobs.ci", line);
        until("the acknowledgement", || client.messages_in("JOBS") == 0);
        daemon.kill();
        cut_power(&world, &world.state(""));
    }
    let _daemon = world.daemon();
    assert_has(world.ask("output fleet"), "one\ntwo\n");
}

#[test]
fn a_cursor_file_keeps_its_place() {
    let world = World::new();
    std::fs::create_dir(world.path("cursors")).unwrap();
    let arm = "arm -f app.log --from-start --max-events 1 --cursor cursors/app";
    world.log("one");
    assert_cmd::Command::from_std(recorded(&world, arm)).assert().success();
    cut_power(&world, &world.path("cursors"));
    world.log("two");
    assert_has(world.run(arm), "1 line:\ntwo");

    world.write("cursors/app", "");
    assert_has(world.fails(arm, 2), "is empty, so its place is lost");
}

#[test]
fn a_slow_disk_holds_up_only_the_sender_and_a_failing_one_is_trouble() {
    let world = with_secret(World::with(&format!("{LOG}{HOOK}")));
    let _daemon = recorded_daemon(&world);
    let address = address(&world);
    world.write("disk/hang", "");
    thread::scope(|senders| {
        let sender = senders.spawn(|| post(&address, "one"));
        until("the sync", || world.path("disk/hanging").exists());
        world.log("meanwhile");
        assert_eq!(world.ask("wait log"), notice("meanwhile"));
        assert!(!sender.is_finished());
        std::fs::remove_file(world.path("disk/hang")).unwrap();
        assert_eq!(sender.join().unwrap(), 202);
    });

    world.write("disk/fail", "");
    assert_eq!(post(&address, "two"), 503);
    assert_has(world.json("status")["troubles"].to_string(), "cannot sync the store");
}
