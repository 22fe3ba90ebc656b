//! Daemons that wake one another, on a real NATS server.

use nats_rig::{Server, needs_nats_server};
use nix::sys::signal::Signal;

use crate::rig::{LOG, World, assert_has, eventually, until};
use crate::subjects::subject_watch;

const AMPLE: &str = "[limits]\nwakes = 99\nwindow = '10ms'\n";

fn centre(server: &Server) -> World {
    World::with_exec(&format!("{AMPLE}{}", subject_watch(&server.url(), "wakes.>")))
}

/// `rest` goes on in its `[agent]` table.
fn edge(server: &Server, host: &str, rest: &str) -> World {
    let url = server.url();
    World::with(&format!(
        "[agent]\nnats = '{url}'\nsubject = 'wakes.{host}'\n{rest}\n{LOG}pattern = 'ERROR'\n"
    ))
}

#[track_caller]
fn run_with(world: &World, part: &str) -> String {
    eventually(part, || world.runs().into_iter().find(|run| run.contains(part)))
}

#[test]
fn an_edge_wakes_the_centre_with_whole_traces_counts_and_endings() {
    needs_nats_server!();
    let server = Server::with_streams();
    let (centre, edge) = (centre(&server), edge(&server, "web-1", ""));
    let _daemons = (centre.daemon(), edge.daemon());
    let trace = "ERROR failed with password=hunter2hunter2\n\tat shop.Pool.take(Pool.java:12)";
    edge.log(&format!("INFO fine\n{trace}"));
    let wake = run_with(&centre, "1 line:\n[from wakes.web-1]\nERROR failed with password=");
    assert!(wake.contains("\n\tat shop.Pool.take(Pool.java:12)") && !wake.contains("hunter2"));

    edge.log(&["ERROR again"; 5000].join("\n"));
    centre.until_heard(5001);
    edge.ask("arm --label job -c 'echo no disk; exit 3' -e ERROR");
    let wake = run_with(&centre, "[watch: wakes.web-1: job: ");
    assert!(wake.contains("exit code: 3") && wake.contains("no disk"), "{wake}");
}

#[test]
fn an_edge_that_is_cut_off_holds_and_merges_even_across_its_own_death() {
    needs_nats_server!();
    let mut server = Server::with_streams();
    let (centre, edge) = (centre(&server), edge(&server, "web-1", ""));
    centre.daemon().terminate();
    server.kill();
    let daemon = edge.daemon();
    edge.log("ERROR one");
    daemon.entry("is away");
    for (heard, line) in [(2, "ERROR two"), (3, "ERROR three")] {
        edge.log(line);
        edge.until_heard(heard);
    }
    daemon.kill();
    let _daemon = edge.daemon();
    server.start();
    edge.until_idle();
    assert!(server.client().messages_in("WAKES") <= 2);
    let _centre = centre.daemon();
    edge.log("ERROR last");
    run_with(&centre, "ERROR last");
    centre.until_heard(4);
}

#[test]
fn a_host_that_stops_its_heartbeats_is_named_even_after_the_centres_restart() {
    needs_nats_server!();
    let server = Server::with_streams();
    let (centre, edge) = (centre(&server), edge(&server, "web-1", "heartbeat = '1s'"));
    let (first_centre, host) = (centre.daemon(), edge.daemon());
    let mut client = server.client();
    until("two heartbeats", || {
        client.consumers_of("WAKES")[0]["ack_floor"]["stream_seq"].as_u64() >= Some(2)
    });
    host.process.signal(Signal::SIGSTOP);
    first_centre.kill();
    let second_centre = centre.daemon();
    run_with(&centre, "[watch: wakes.web-1: went silent, despite a heartbeat every 1s]");
    second_centre.entry("cannot hear: wakes.web-1 went silent");
    second_centre.terminate();
    let _centre = centre.daemon();
    assert_has(centre.ask("status"), "host wakes.web-1: silent");
    assert_eq!(centre.json("status")["troubles"][0]["kind"], "deaf");
    host.process.signal(Signal::SIGCONT);
    run_with(&centre, "[watch: wakes.web-1: is reporting again]");
    centre.until_status(|status| status["troubles"][0].is_null());
}

#[test]
fn an_edge_has_a_heartbeat_by_default_and_the_centre_lists_it() {
    needs_nats_server!();
    let server = Server::with_streams();
    let (centre, edge) = (centre(&server), edge(&server, "web-1", ""));
    let _daemons = (centre.daemon(), edge.daemon());
    let host = &centre.until_status(|status| status["hosts"][0].is_object())["hosts"][0];
    assert_eq!([&host["name"], &host["job"]], ["wakes.web-1", "watch-1"]);
    assert!(host["heartbeat_ms"] == 60_000 && host["silent"] == false, "{host}");
}

#[test]
fn a_wrong_agent_table_is_refused_without_a_broker() {
    let world = World::new();
    for (agent, refusal) in [
        ("nats = 'hub.invalid'", "needs a `subject`"),
        ("nats = 'hub.invalid'\nsubject = 'wakes.*'", "p.toml:3: `subject` has a wildcard"),
        ("nats = 'hub.invalid'\nsubject = 'a'\nexec = 'cat'", "give one of them"),
        ("nats = 'hub.invalid'\nsubject = 'a'\nnats_creds = 'gone'", "cannot read `nats_creds`"),
        ("exec = 'cat'\nheartbeat = '1m'", "`heartbeat` is for an edge"),
    ] {
        world.write("p.toml", format!("[agent]\n{agent}"));
        assert_has(world.fails("check --profile p.toml", 2), refusal);
    }
}

#[test]
fn a_muted_host_may_be_absent_until_its_mute_ends() {
    needs_nats_server!();
    let server = Server::with_streams();
    let (centre, muted) = (centre(&server), edge(&server, "web-1", "heartbeat = '1s'"));
    let other = edge(&server, "web-2", "");
    let (daemon, rebooting, _other) = (centre.daemon(), muted.daemon(), other.daemon());
    centre.ask("mute --for 1h --origin web-1");
    muted.log("ERROR rebooting");
    centre.until_heard(1);
    rebooting.kill();
    centre.until_status(|status| status["hosts"][0]["silent"] == true);
    other.log("ERROR elsewhere");
    run_with(&centre, "ERROR elsewhere");
    assert!(!centre.runs().concat().contains("web-1"), "{:?}", centre.runs());
    assert_eq!(centre.ask("status --check"), "ok");

    centre.ask("unmute");
    assert_has(run_with(&centre, "ERROR rebooting"), "[watch: wakes.web-1: went silent");
    centre.until_status(|status| status["troubles"][0]["kind"] == "deaf");
    daemon.terminate();
    assert_has(centre.ask("report"), "<b>wakes.web-1</b> <span class=\"tag bad\">silent");
}
