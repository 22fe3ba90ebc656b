//! What is left after SIGKILL.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;

use crate::rig::{Agent, LOG, World, assert_has, is_running, notice, redelivered, text, until};

const KILLS: u64 = 20;

/// For each numbered line that the agent got: how often in a wake that was not marked as a repeat.
fn unmarked_deliveries(world: &World) -> BTreeMap<u64, usize> {
    let mut deliveries = BTreeMap::new();
    for run in world.runs() {
        for number in run.lines().filter_map(|line| line.strip_prefix("line ")?.parse().ok()) {
            *deliveries.entry(number).or_default() +=
                usize::from(!run.contains("[watch] redelivered"));
        }
    }
    deliveries
}

#[test]
fn twenty_kills_under_a_steady_writer_lose_no_line_and_mark_every_repeat() {
    let limits = "[limits]\nwakes = 100000\nwindow = '10ms'\nlinger = '2ms'";
    let world = World::with_exec(&format!("{limits}\n{LOG}overflow = 'queue'"));
    let (mut daemon, mut written) = (world.daemon(), 0);
    let mut write = |lines: u64| {
        for _ in 0..lines {
            written += 1;
            world.log(&format!("line {written}"));
            std::thread::sleep(Duration::from_millis(1));
        }
    };
    for kill in 0..KILLS {
        // Some kills fall into the boot, and the others at any point of a wake.
        if kill % 4 != 3 {
            let runs = world.lines("runs").len();
            until("a wake", || {
                write(3);
                world.lines("runs").len() > runs
            });
        }
        write(kill * 7 % 23);
        daemon.kill();
        write(5);
        if kill == KILLS / 2 {
            std::fs::rename(world.path("app.log"), world.path("app.log.1")).unwrap();
            write(5);
        }
        daemon = world.launch();
    }
    until("every line", || unmarked_deliveries(&world).into_keys().eq(1..=written));
    world.until_idle();
    let repeats: Vec<_> =
        unmarked_deliveries(&world).into_iter().filter(|(_, times)| *times > 1).collect();
    assert_eq!(repeats, []);
    assert_eq!(world.json("list")["jobs"][0]["heard"], written);
}

#[test]
fn only_the_wake_in_flight_is_repeated_and_costs_nothing_more() {
    let world = World::with_acp(&format!("[limits]\nwake_refill = 0\n{LOG}"));
    let (daemon, mut agent) = world.briefed();
    world.log("acknowledged");
    agent.turn();
    world.log("in flight");
    agent.prompt();
    world.log("held");
    world.until_heard(3);
    daemon.kill();
    until("the orphaned agent's end", || !is_running(agent.pid));

    let _daemon = world.launch();
    let mut agent = Agent::resumed(&world, "s1");
    assert_eq!(agent.turn(), redelivered("in flight"));
    assert_eq!(agent.turn(), notice("held"));
    assert_eq!(world.until_idle()["credits"], 0);
}

#[test]
fn files_armed_at_run_time_go_on_and_commands_fail_aloud() {
    let world = World::with("");
    let daemon = world.daemon();
    world.ask("arm -f app.log --label log");
    world.ask("arm -f killed.log");
    world.ask("kill watch-2");
    world.ask("arm -c 'echo $$ >>pids; echo started; exec sleep 600'");
    assert_has(world.ask("wait"), "started");
    daemon.kill();
    until("the orphaned command's end", || !is_running(world.pid_in("pids")));
    world.log("meanwhile");

    let _daemon = world.daemon();
    assert_eq!(world.ask("wait log"), notice("meanwhile"));
    assert_has(world.ask("wait"), "finished [status: failed, daemon restarted]");
    let jobs = world.json("list")["jobs"].take();
    let statuses: Vec<_> =
        jobs.as_array().unwrap().iter().map(|job| text(&job["status"])).collect();
    assert_eq!(statuses, ["running", "killed", "failed"]);
    assert_has(world.ask("output watch-3"), "started\n[status: failed, daemon restarted]");
    assert_eq!(world.lines("pids").len(), 1);
    assert_eq!(world.json("arm -f new.log")["job"], json!("watch-4"));
}

#[test]
fn a_polled_command_remembers_what_it_has_seen() {
    let world = World::with("[[watch]]\ncommand = 'cat list'\nevery = '20ms'\nfrom_start = true");
    world.write("list", "old\n");
    let daemon = world.daemon();
    assert_has(world.ask("wait"), "1 line:\nold");
    daemon.kill();
    world.append("list", "new");
    let _daemon = world.daemon();
    assert_eq!(world.ask("wait"), "[watch cat · watch-1] 1 line:\nnew");
}
