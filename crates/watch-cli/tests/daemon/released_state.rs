//! A store, a history and a cursor file that release 0.1.0 wrote open whole.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::rig::{World, assert_has, text};

/// When the fixtures had been written, in milliseconds since 1970.
const WRITTEN: u64 = 1_798_879_700_000;
const TWO_DAYS: u64 = 2 * 86_400_000;
/// The profile's agent. It keeps each prompt, as [`World::runs`] expects.
const AGENT: &str = r#"cat >"$HOME/$$.run" && echo $$ >>"$HOME/runs""#;

fn nanos(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap().as_nanos() as u64
}

/// A record as if it had just been written, about this test's files: a file's identity cannot be
/// committed, and mutes and cooldowns end.
fn transplanted(record: &str) -> String {
    fn visit(value: &mut Value) {
        if let Some(file) = value["real"].as_str().map(|path| std::fs::metadata(path).unwrap()) {
            let status = &mut value["fingerprint"]["status"];
            status["device"] = file.dev().into();
            status["inode"] = file.ino().into();
            status["born"] = file.created().ok().map(nanos).into();
            status["modified"] = nanos(file.modified().unwrap()).into();
        }
        if let Some(time) = value.as_u64().filter(|number| number.abs_diff(WRITTEN) < TWO_DAYS) {
            *value = (time + nanos(SystemTime::now()) / 1_000_000 - WRITTEN).into();
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(visit),
            Value::Object(fields) => fields.values_mut().for_each(visit),
            _ => {}
        }
    }
    let mut value = serde_json::from_str(record).unwrap();
    visit(&mut value);
    value.to_string()
}

fn at_home(world: &World, fixture: &str) -> String {
    fixture.replace("@HOME@", world.path("").to_str().unwrap())
}

/// The key by which 0.1.0 knows a standing watch again. It depends on where the files are.
fn standing_key(label: &str, file: Option<&Path>, glob: Option<&Path>) -> String {
    let glob = glob.map_or("", |glob| glob.to_str().unwrap());
    let identity = format!("{}{glob}", json!([label, file, null, null]));
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(identity.as_bytes()))
}

fn killed_daemon() -> World {
    let world = World::with(include_str!("fixtures/0.1.0/profile.toml"));
    world.write("agent.sh", AGENT);
    let full = "ERROR disk 1 is full\nERROR disk 2 is full\nERROR disk 3 is full\n";
    world.write("app.log", format!("{full}WARN slow query\nERROR held\n"));
    world.write("orders-a.log", "order 1\norder 3\n");
    world.write("orders-b.log", "order 2\n");

    std::fs::create_dir_all(world.state("")).unwrap();
    std::fs::write(world.state("history.jsonl"), include_str!("fixtures/0.1.0/history.jsonl"))
        .unwrap();
    let store = rusqlite::Connection::open(world.state("state.db")).unwrap();
    let (log, orders) = (world.path("app.log"), world.path("orders-*.log"));
    let dump = at_home(&world, include_str!("fixtures/0.1.0/state.sql"))
        .replace("5f9d320f8f64eecd", &standing_key("log", Some(&log), None))
        .replace("33cdc64eba0dafee", &standing_key("orders", None, Some(&orders)));
    store.execute_batch(&dump).unwrap();
    let mut query = store.prepare("SELECT key, value FROM records").unwrap();
    let records = query.query_map([], |row| Ok((row.get(0)?, row.get(1)?))).unwrap();
    for (key, value) in records.collect::<Result<Vec<(String, String)>, _>>().unwrap() {
        let update = "UPDATE records SET value = ? WHERE key = ?";
        store.execute(update, [transplanted(&value), key]).unwrap();
    }
    world
}

#[test]
fn the_message_the_wake_in_flight_held_notices_and_the_queue_each_come_once() {
    let world = killed_daemon();
    world.append("orders-b.log", "order 4");
    let _daemon = world.daemon();
    world.until_status(|status| status["jobs"][1]["heard"] == 4);
    world.until_idle();

    let runs = world.runs();
    assert_has(&runs[0], "Look at the disks first.");
    assert_has(&runs[1], "[watch] redelivered\n");
    assert_has(&runs[1], "[from orders-b.log]\norder 2\n");
    let all = runs.concat();
    let repeats = "[×2 since 08:46:43] ERROR disk 3 is full";
    for once in ["order 2", "order 3", "order 4", "ERROR held", repeats] {
        assert_eq!(all.matches(once).count(), 1, "{once} in {all}");
    }
    assert!(!all.contains("order 1"), "{all}");
    assert_has(world.ask("output log"), "ERROR disk 3 is full\nWARN slow query\nERROR held\n");
}

#[test]
fn the_cooldown_the_mute_and_the_tallies_go_on() {
    let world = killed_daemon();
    let _daemon = world.daemon();
    world.until_idle();
    world.log("ERROR disk 4 is full\nWARN another query");
    let job = world.until_heard(7)["jobs"][0].take();
    assert_eq!(json!([job["read"], job["spared"]]), json!([7, 5]));
    assert_eq!(json!([job["mutes"][0]["pattern"], job["mutes"][0]["lines"]]), json!(["WARN", 2]));
}

#[test]
fn a_settled_job_keeps_its_lines_its_exit_code_and_its_id() {
    let world = killed_daemon();
    let _daemon = world.daemon();
    let wake = world.json("wait build --owner other");
    assert_has(text(&wake["text"]), "[watch build · watch-3] 1 line:\nerror: no such module\n");
    assert_has(text(&wake["text"]), "finished [status: failed, stream died (exit code: 3)]");
    assert_has(text(&wake["text"]), "\ngiving up");
    assert_eq!(wake["settlements"][0]["exit_code"], 3);
    assert_eq!(world.ask("arm -f x --owner other"), "watch-4");
}

#[test]
fn the_history_keeps_its_wakes_and_goes_on() {
    let world = killed_daemon();
    let _daemon = world.daemon();
    world.until_idle();
    let wakes = world.json("history")["wakes"].take();
    let row = |index: usize, fields: [&str; 3]| json!(fields.map(|field| &wakes[index][field]));
    let first = "[watch log · watch-1] 1 line:\nERROR disk 1 is full";
    assert_eq!(row(0, ["wake", "text", "answer"]), json!([1, first, "Seen."]));
    let failure = "the agent exited (exit status: 1)";
    assert_eq!(row(1, ["outcome", "tries", "error"]), json!(["acknowledged", 2, failure]));
    assert_eq!(row(2, ["wake", "prompt", "outcome"]), json!([null, "message", "acknowledged"]));
    assert_eq!(row(3, ["wake", "outcome", "tries"]), json!([3, "acknowledged", 1]));
}

#[test]
fn a_globs_cursor_file_keeps_its_places_and_what_was_told() {
    let world = World::new();
    std::fs::remove_file(world.path("app.log")).unwrap();
    world.write("a.log", "ERROR disk 1 is full\n");
    world.write("b.log", "ERROR disk 2 is full\nERROR disk 3 is full\n");
    let cursor = at_home(&world, include_str!("fixtures/0.1.0/glob.cursor"));
    world.write("cursor", transplanted(&cursor));
    world.append("b.log", "ERROR disk 4 is full\nthe end");

    let output = world.run("arm --glob *.log --cooldown 1h --cursor cursor --until 'the end'");
    assert_has(&output, "\nthe end\n");
    let full: Vec<_> = output.lines().filter(|line| line.contains("is full")).collect();
    let [repeat] = full[..] else { panic!("{output}") };
    assert!(repeat.starts_with("[×1 since ") && repeat.ends_with("disk 4 is full"), "{output}");
}
