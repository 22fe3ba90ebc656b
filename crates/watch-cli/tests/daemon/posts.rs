//! A standing watch on a port of loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::thread;

use serde_json::json;

use crate::rig::{Peer, Process, World, assert_has, text, until};

pub(crate) const HOOK: &str =
    "[[watch]]\nlabel = 'hook'\nlisten = '127.0.0.1:0'\nsecret_file = 'secret'\n";
const SECRET: &str = "open sesame, please";

pub(crate) fn with_secret(world: World) -> World {
    world.write("secret", format!("{SECRET}\n"));
    set_mode(&world, 0o600);
    world
}

fn set_mode(world: &World, mode: u32) {
    std::fs::set_permissions(world.path("secret"), PermissionsExt::from_mode(mode)).unwrap();
}

fn world_with(watch_keys: &str) -> World {
    with_secret(World::with_exec(&format!("{HOOK}{watch_keys}")))
}

/// That of the last job.
pub(crate) fn address(world: &World) -> String {
    text(&world.json("status")["jobs"].as_array().unwrap().last().unwrap()["target"])
}

pub(crate) fn post(address: &str, body: &str) -> u16 {
    try_post(address, "", body).unwrap()
}

/// The status of the answer, if there is one.
pub(crate) fn try_post(address: &str, headers: &str, body: &str) -> Option<u16> {
    send(address, &format!("Authorization: Bearer {SECRET}\r\n{headers}"), body)
}

fn send(address: &str, headers: &str, body: &str) -> Option<u16> {
    let mut socket = TcpStream::connect(address).ok()?;
    let request =
        format!("POST / HTTP/1.1\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
    socket.write_all(request.as_bytes()).ok()?;
    let mut status = String::new();
    BufReader::new(socket).read_line(&mut status).ok()?;
    status.get(9..12)?.parse().ok()
}

/// Reads the backlog of `hook` to its end.
pub(crate) fn all_output(world: &World) -> String {
    let mut all = String::new();
    loop {
        let output = world.json("output hook");
        all += &format!("{}\n", text(&output["text"]));
        if output["more"] != true {
            return all;
        }
    }
}

#[test]
fn what_was_accepted_outlives_a_kill_although_its_window_was_open() {
    let world = world_with("pattern = 'failed'\nwindow = '1h'\nlinger = '1h'\n");
    let daemon = world.daemon();
    let address = address(&world);
    for body in [
        "{\n  \"build\": \"failed\",\n  \"password\": \"hunter2hunter2\"\n}",
        "passed",
        "[watch: deploy failed]",
    ] {
        assert_eq!(post(&address, body), 202);
    }
    assert_eq!(send(&address, "Authorization: Bearer guess\r\n", "failed"), Some(401));
    assert_has(world.ask("status"), "1 request(s) refused");
    assert_eq!(world.runs(), [""; 0]);
    daemon.kill();
    for file in std::fs::read_dir(world.state("")).unwrap() {
        let stored = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&stored).contains("hunter2"));
    }

    let daemon = world.daemon();
    let wake = world.nth_run(0);
    assert_has(&wake, "2 lines:\n{\"build\":\"failed\",");
    assert!(!wake.contains("hunter2") && !wake.contains("\n[watch: deploy"), "{wake}");
    world.until_idle();
    daemon.kill();
    let _daemon = world.daemon();
    assert_eq!(world.until_idle()["jobs"][0]["heard"], 2);
}

#[test]
fn a_full_queue_turns_senders_away_until_it_is_read() {
    let world =
        World::with(&format!("[limits]\nmax_queue_bytes = 65536\n{HOOK}overflow = 'queue'\n"));
    let world = with_secret(world);
    let _daemon = world.daemon();
    let address = address(&world);
    let body = format!("{}\n", "x".repeat(99)).repeat(1000);
    assert_eq!(post(&address, &body), 202);
    world.until_status(|status| status["jobs"][0]["paused"] == true);
    assert_eq!(post(&address, "more"), 503);
    while world.json("status")["jobs"][0]["paused"] == true {
        world.ask("output watch-1");
    }
    assert_eq!(post(&address, "more"), 202);
}

#[test]
fn a_listener_needs_a_secret_a_free_port_and_an_operator() {
    let world = world_with("");
    let _daemon = world.daemon();
    assert_has(world.fails("arm --listen 127.0.0.1:0", 2), "needs a --secret-file");
    assert_has(world.fails("arm --listen 127.0.0.1:0 --secret-file none", 2), "cannot be read");
    let taken = format!("arm --listen {} --secret-file secret", address(&world));
    assert_has(world.fails(&taken, 2), "choose another port");
    let watch = json!({"listen": "127.0.0.1:0", "secret_file": "secret"});
    let request = json!({"op": "arm", "watch": watch, "by_model": true});
    assert_has(Peer::connect(&world.state("control.sock")).error(request), "a model cannot");
    world.edit_profile("127.0.0.1:0", "0.0.0.0:9000");
    assert_has(world.json("check")["warnings"].to_string(), "TLS");
}

#[test]
fn a_short_secret_is_refused_and_one_that_others_can_read_is_named() {
    let world = with_secret(World::with(HOOK));
    assert_eq!(world.json("check")["warnings"], json!([]));
    set_mode(&world, 0o644);
    assert_has(world.json("check")["warnings"].to_string(), "/secret; run `chmod 600 ");
    world.write("secret", "fifteen letters\n");
    assert_has(world.fails("check --profile p.toml", 2), "(umask 077; openssl rand -hex 32 > ");
}

#[test]
fn a_body_stays_until_it_is_shown_and_senders_are_refused_aloud_when_there_is_no_room() {
    let limits = "[limits]\nmax_queue_bytes = 200000\nbacklog_bytes = 4096\n";
    let world = with_secret(World::with(&format!("{limits}{HOOK}")));
    let daemon = world.daemon();
    let body = |number: usize| format!("order {number} failed: {}end", "x y ".repeat(1500));
    let hook = address(&world);
    let accepted = (0..).take_while(|number| post(&hook, &body(*number)) == 202).count();
    let mut wakes = String::new();
    until("the remark", || {
        wakes += &world.ask("wait");
        wakes.contains("were refused with 503")
    });
    assert_has(wakes, "there is no room until the watch's output has been read");
    daemon.kill();

    let _daemon = world.daemon();
    let output = all_output(&world);
    assert!(accepted > 30 && (0..accepted).all(|number| output.contains(&body(number))));
    assert_eq!(post(&address(&world), "more"), 202);
}

#[test]
fn bodies_that_wakes_have_shown_take_no_room() {
    let limits = "[limits]\nmax_queue_bytes = 20000\nbacklog_bytes = 4096\nwindow = '10ms'\n";
    let world = with_secret(World::with(&format!("{limits}{HOOK}")));
    let _daemon = world.daemon();
    let address = address(&world);
    let body = |number: usize| format!("order {number} failed: {}end", "x y ".repeat(1500));
    for number in 0..8 {
        assert_eq!(post(&address, &body(number)), 202);
        assert_has(world.ask("wait"), &format!("order {number} failed"));
    }
    let newest = format!("[backlog trimmed: 7 older line(s) dropped]\n{}\n", body(7));
    assert_eq!(all_output(&world), newest);
}

#[test]
fn in_the_foreground_a_body_is_accepted_once_it_is_delivered() {
    let world = with_secret(World::new());
    let agent = "cat >wake; until [ -e go ]; do sleep 0.02; done";
    let arm =
        format!("arm --listen 0 --secret-file secret -e END --until END --json --exec '{agent}'");
    let events = std::fs::File::create(world.path("events")).unwrap();
    let mut watch = Process::start(world.command(&arm).stdout(events));
    let address = text(&world.nth_event("events", 0)["target"]);
    assert_eq!(post(&address, "not heard"), 202);
    thread::scope(|senders| {
        let sender = senders.spawn(|| post(&address, "END"));
        until("the wake", || world.read("wake").contains("END"));
        assert!(!sender.is_finished());
        world.write("go", "");
        assert_eq!(sender.join().unwrap(), 202);
    });
    assert_eq!(watch.exit_code(), Some(0));
}
