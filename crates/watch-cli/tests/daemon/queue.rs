//! `overflow = "queue"`: every line, whole.

use crate::rig::{LOG, World, assert_has, until};

fn queued(limits: &str) -> World {
    World::with(&format!("[limits]\nmax_wake_bytes = 1024\n{limits}\n{LOG}overflow = 'queue'"))
}

/// Collects wakes until one has `last`, and returns their lines without the headers.
fn collect(world: &World, last: &str) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    while lines.last().is_none_or(|line| line != last) {
        let wake = world.ask("wait");
        assert!(wake.len() <= 1024, "{wake}");
        lines.extend(wake.lines().filter(|line| !line.starts_with("[watch log")).map(String::from));
    }
    lines
}

fn orders(numbers: std::ops::Range<u32>) -> Vec<String> {
    numbers.map(|number| format!("order {number} was refunded in full")).collect()
}

#[test]
fn every_line_arrives_in_order_over_many_wakes_and_a_restart() {
    let (world, lines) = (queued(""), orders(0..200));
    let daemon = world.daemon();
    world.log(&lines.join("\n"));
    world.until_heard(200);
    daemon.kill();
    let _daemon = world.daemon();
    assert_eq!(collect(&world, &lines[199]), lines);
}

#[test]
fn a_line_longer_than_a_wake_arrives_in_marked_parts() {
    let world = queued("");
    let _daemon = world.daemon();
    world.log(&format!("{}\nend", "é".repeat(1500)));
    let lines = collect(&world, "end");
    let joined = lines.join("\n").replace(" [line continues]\n[line continued] ", "");
    assert_eq!(joined, format!("{}\nend", "é".repeat(1500)));
}

#[test]
fn a_full_queue_pauses_its_source_and_drops_nothing() {
    let (world, lines) = (queued("max_queue_bytes = 1024"), orders(0..120));
    let daemon = world.daemon();
    world.log(&lines[..60].join("\n"));
    assert_has(daemon.entry("is paused"), "watch-1 (log) is paused: over 1024 bytes");
    world.log(&lines[60..].join("\n"));
    assert_has(world.ask("status"), "paused: its queue is full");
    assert_eq!(world.json("list")["jobs"][0]["heard"], 60);

    assert_eq!(collect(&world, &lines[119]), lines);
    until("the pause's end", || daemon.entries().last().unwrap().ends_with("no longer paused"));
}
