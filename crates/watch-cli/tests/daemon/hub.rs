//! A hub that is locked down as docs/guide.md shows it, and one with small limits.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use nats_rig::{Server, needs_nats_server};
use serde_json::json;

use crate::rig::{LOG, World, assert_has, until};
use crate::subjects::subject_watch;

/// The guide's users and permissions, with passwords of our own.
fn documented_settings() -> String {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/guide.md");
    let page = std::fs::read_to_string(page).unwrap();
    let (_, rest) = page.split_once("include passwords.conf\n").unwrap();
    let (users, _) = rest.split_once("```").unwrap();
    format!("admin: CHANGE-ME-0\ncentre: CHANGE-ME-1\nweb-1: CHANGE-ME-2\n{users}")
}

/// `rest` goes on in its `[agent]` table.
fn edge(server: &Server, rest: &str) -> World {
    World::with(&format!("[agent]\nnats = '{}'\nsubject = 'wakes.web-1'\n{rest}", server.url()))
}

/// Whether the edge's login may subscribe to `subject`.
fn edge_may_hear(server: &Server, subject: &str) -> bool {
    let mut socket = TcpStream::connect(server.address()).unwrap();
    let login = json!({"user": "web-1", "pass": "CHANGE-ME-2", "verbose": false});
    write!(socket, "CONNECT {login}\r\nSUB {subject} 1\r\nPING\r\n").unwrap();
    let answer = BufReader::new(socket).lines().nth(1).unwrap().unwrap();
    assert!(answer == "PONG" || answer.contains("Permissions Violation"), "{answer}");
    answer == "PONG"
}

#[test]
fn the_documented_permissions_let_a_fleet_work_and_an_edge_hear_only_its_own_answers() {
    needs_nats_server!();
    let mut server = Server::with_streams();
    // So many that a new centre asks for the newest, to see if the subject has wakes.
    server.client().publish_all("wakes.old", (0..1500).map(|number| format!("line {number}")));
    server.restart_with(&documented_settings());
    let edge = edge(&server, &format!("nats_creds = 'login'\n{LOG}"));
    edge.write("login", "web-1:CHANGE-ME-2\n");
    let centre =
        World::with(&format!("{}nats_creds = 'login'", subject_watch(&server.url(), "wakes.>")));
    centre.write("login", "centre:CHANGE-ME-1\n");

    let _edge = edge.daemon();
    edge.log("before the centre");
    edge.until_heard(1);
    edge.until_idle();
    let _centre = centre.daemon();
    assert_has(centre.ask("wait"), "1 line:\n[from wakes.web-1]\nbefore the centre");
    edge.log("after");
    assert!(centre.ask("wait").ends_with("1 line:\n[from wakes.web-1]\nafter"));

    assert!(edge_may_hear(&server, "_INBOX.edge.wakes.web-1.>"));
    for others in ["_INBOX.>", "_INBOX.reader.wakes.>", "_INBOX.edge.wakes.web-2.>", "wakes.>"] {
        assert!(!edge_may_hear(&server, others), "{others}");
    }
}

#[test]
fn a_queued_wake_arrives_whole_through_any_limit_on_size() {
    needs_nats_server!();
    for (settings, limit) in [("max_payload: 2048", -1), ("", 1024)] {
        let mut server = Server::with_streams();
        let stream = json!({"name": "WAKES", "subjects": ["wakes.>"], "max_msg_size": limit});
        server.client().api("STREAM.UPDATE.WAKES", &stream);
        server.restart_with(settings);
        let queue = "overflow = 'queue'";
        let edge = edge(&server, &format!("{LOG}{queue}"));
        let centre = World::with(&format!("{}{queue}", subject_watch(&server.url(), "wakes.>")));
        let daemons = (centre.daemon(), edge.daemon());
        let mut lines: Vec<_> =
            (0..30).map(|number| format!("{number} {}end", "x y ".repeat(50))).collect();
        lines.extend([format!("{}end", "long ".repeat(600)), "last".into()]);
        edge.log(&lines.join("\n"));

        let mut heard = Vec::new();
        until("the last line", || {
            let wake = centre.ask("wait");
            let ours = |line: &&str| !line.starts_with('[');
            heard.extend(wake.lines().filter(ours).map(String::from));
            wake.ends_with("last")
        });
        let heard = heard.join("\n").replace(" [line continues]\n\\[line continued] ", "");
        assert_eq!(heard, lines.join("\n"));
        assert!(!daemons.1.journal().contains("cannot forward"));
    }
}

#[test]
fn a_refused_login_is_called_that_and_a_changed_one_is_read_again() {
    needs_nats_server!();
    let mut server = Server::with_streams();
    server.restart_with("authorization { token: first-token }");
    let edge = edge(&server, &format!("nats_creds = 'login'\n{LOG}"));
    let centre =
        World::with(&format!("{}nats_creds = 'login'", subject_watch(&server.url(), "wakes.>")));
    let write_login = |token: &str| [&edge, &centre].map(|world| world.write("login", token));
    write_login("first-token");
    std::fs::set_permissions(edge.path("login"), PermissionsExt::from_mode(0o640)).unwrap();
    assert_has(edge.json("check")["warnings"].to_string(), "other users can read the secret in");
    let (_centre, host) = (centre.daemon(), edge.daemon());
    edge.log("before");
    centre.until_heard(1);

    server.restart_with("authorization { token: second-token }");
    edge.log("after");
    host.entry("refuses the login");
    let status =
        centre.until_status(|status| status["troubles"].to_string().contains("refuses the login"));
    assert_eq!(status["jobs"][0]["condition"], "login_refused");
    write_login("second-token");
    centre.until_heard(2);
    centre.until_status(|status| status["jobs"][0]["condition"] == "listening");
}
