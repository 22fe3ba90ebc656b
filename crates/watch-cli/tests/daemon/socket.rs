//! The control socket: who reaches it, and what a bad client can do to it.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use serde_json::json;

use crate::rig::{Daemon, LOG, Peer, World, assert_has, notice, redelivered, text};

#[test]
fn only_its_user_can_reach_the_socket_and_the_state() {
    let world = World::with("");
    std::fs::create_dir_all(world.state("")).unwrap();
    let _daemon = world.daemon();
    let mode = |name| world.state(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(""), mode("control.sock")), (0o700, 0o600));
}

#[test]
fn a_second_daemon_is_refused_and_leaves_the_first_reachable() {
    let world = World::with(LOG);
    let _daemon = world.daemon();
    std::os::unix::fs::symlink("p.toml", world.path("alias.toml")).unwrap();
    for profile in ["p.toml", "alias.toml"] {
        assert_has(world.fails(&format!("daemon --profile {profile}"), 2), "already running");
    }
    assert_eq!(world.ask("list"), "watch-1 [watch] running — log");
}

#[test]
fn a_state_folder_that_cannot_be_made_is_named() {
    let world = World::with(LOG);
    world.write("state", "a file");
    assert_has(world.fails("daemon --profile p.toml", 1), "set XDG_STATE_HOME");
}

#[cfg(target_os = "linux")]
#[test]
fn a_state_folder_deeper_than_a_sockets_address_works() {
    let world = World::with(LOG);
    let deep = world.path(&"deep/".repeat(30));
    let daemon = Daemon::start(
        &world,
        world.command("daemon --profile p.toml").env("XDG_STATE_HOME", &deep),
    );
    daemon.entry("up");
    let mut list = world.watch("list --profile p.toml");
    list.env("XDG_STATE_HOME", &deep).assert().stdout("watch-1 [watch] running — log\n");
}

#[test]
fn an_oversized_frame_is_refused_and_ends_only_its_connection() {
    let world = World::with(LOG);
    let _daemon = world.daemon();
    let mut client = Peer::connect(&world.state("control.sock"));
    client.send("x".repeat((1 << 20) + 1));
    assert_has(text(&client.next()["error"]["message"]), "longer than 1048576 bytes");
    assert_eq!(client.try_next(), None);
    assert_has(world.ask("list"), "running");
}

#[test]
fn clients_that_stop_reading_or_writing_hold_nothing_up() {
    let world = World::with(LOG);
    let daemon = world.daemon();
    let connect = || UnixStream::connect(world.state("control.sock")).unwrap();
    let (mut mute, mut deaf) = (connect(), connect());
    mute.write_all(b"{\"v\":1,").unwrap();
    deaf.set_nonblocking(true).unwrap();
    let requests = "{\"v\":1,\"id\":1,\"op\":\"status\"}\n".repeat(1000);
    while deaf.write_all(requests.as_bytes()).is_ok() {}

    world.log("one");
    assert_eq!(world.ask("wait"), notice("one"));
    daemon.terminate();
}

#[test]
fn a_wake_that_a_client_took_and_never_read_comes_again() {
    let world = World::with(LOG);
    let _daemon = world.daemon();
    let mut client = Peer::connect(&world.state("control.sock"));
    world.log("one");
    assert_eq!(client.ok(json!({"op": "wait"}))["text"], notice("one"));
    drop(client);
    assert_eq!(world.ask("wait"), redelivered("one"));
}

#[test]
fn a_subscriber_gets_pushes_that_need_no_acknowledgement() {
    let world = World::with(LOG);
    let _daemon = world.daemon();
    let mut client = Peer::connect(&world.state("control.sock"));
    client.ok(json!({"op": "subscribe"}));
    for line in ["one", "two"] {
        world.log(line);
        assert_eq!(client.next()["text"], notice(line));
    }
    assert_eq!(world.until_idle()["credits"], 1);
}

#[test]
fn no_client_takes_the_place_of_the_agent() {
    let world = World::with_exec(LOG);
    let _daemon = world.daemon();
    let mut client = Peer::connect(&world.state("control.sock"));
    for op in ["wait", "subscribe", "busy", "idle", "operator_spoke"] {
        assert_has(
            client.error(json!({"op": op})),
            "refused: this profile's wakes go to its agent",
        );
    }
}
