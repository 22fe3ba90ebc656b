//! A store of each release opens whole in this one.

use std::os::unix::fs::MetadataExt;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;

use crate::rig::{Agent, World, assert_has};

/// What a cursor knows a file by, as a store has it.
fn identity(world: &World, file: &str) -> String {
    let file = world.path(file).metadata().unwrap();
    let nanos = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap().as_nanos() as u64;
    let identity = json!({
        "device": file.dev(),
        "inode": file.ino(),
        "born": file.created().ok().map(nanos),
        "modified": nanos(file.modified().unwrap()),
    });
    identity.to_string().trim_matches(['{', '}']).to_owned()
}

fn load(world: &World, dump: &str) {
    std::fs::create_dir_all(world.state("")).unwrap();
    let dump = dump.replace("@HOME@", world.path("").to_str().unwrap().trim_end_matches('/'));
    rusqlite::Connection::open(world.state("state.db")).unwrap().execute_batch(&dump).unwrap();
}

fn format_1() -> World {
    let world = World::with(include_str!("fixtures/format-1.toml"));
    world.write("app.log", "ERROR in flight\nERROR held\n");
    world.write("list", "seen\n");
    let blanks = r#""device":@DEVICE@,"inode":@INODE@,"born":@BORN@,"modified":@MODIFIED@"#;
    let dump = include_str!("fixtures/format-1.sql").replace(blanks, &identity(&world, "app.log"));
    load(&world, &dump);
    world
}

fn format_2() -> World {
    let world = World::with("");
    let full = "ERROR disk 1 is full\nERROR disk 2 is full\nERROR disk 3 is full\n";
    world.write("app.log", format!("{full}ERROR held\n"));
    world.write("orders-a.log", "order 1\norder 2\n");
    let dump = include_str!("fixtures/format-2.sql")
        .replace("@app.log@", &identity(&world, "app.log"))
        .replace("@orders-a.log@", &identity(&world, "orders-a.log"));
    load(&world, &dump);
    world
}

#[test]
fn the_session_wakes_credits_cursor_and_seen_set_go_on() {
    let world = format_1();
    let _daemon = world.launch();
    let mut agent = Agent::resumed(&world, "s1");
    assert_eq!(agent.turn(), "[watch] redelivered\n[watch log · watch-2] 1 line:\nERROR in flight");
    assert_eq!(agent.turn(), "[watch log · watch-2] 1 line:\nERROR held");
    world.log("ERROR new");
    assert_eq!(agent.turn(), "[watch log · watch-2] 1 line:\nERROR new");
    world.append("list", "unseen");
    assert_eq!(agent.turn(), "[watch poll · watch-1] 1 line:\nunseen");

    let status = world.until_idle();
    assert_eq!(json!([status["credits"], status["jobs"][1]["heard"]]), json!([0, 3]));
    assert_eq!(
        world.ask("output log"),
        "ERROR in flight\nERROR held\nERROR new\n[status: running]"
    );
}

#[test]
fn another_owners_settlement_queue_and_the_job_ids_go_on() {
    let world = format_1();
    let _daemon = world.launch();
    let _agent = Agent::resumed(&world, "s1");
    let build = world.ask("wait build --owner other");
    assert_has(&build, "[status: failed, stream died (exit code: 3)]");
    assert_has(&build, "compiling");
    let orders = world.ask("wait orders --owner other");
    assert_has(&orders, "2 lines:\norder 1\norder 2\n");
    assert_has(&orders, "daemon restarted");
    assert_eq!(world.ask("arm -f x --owner other"), "watch-5");
}

#[test]
fn a_globs_place_its_queue_and_the_counts_of_a_cooldown_go_on() {
    let world = format_2();
    world.append("orders-a.log", "order 3");
    let _daemon = world.daemon();
    let status = world.until_status(|status| status["jobs"][1]["heard"] == 3);
    assert_eq!(json!([status["jobs"][0]["heard"], status["jobs"][0]["spared"]]), json!([4, 2]));

    let mut wakes = String::new();
    while !wakes.contains("order 3") {
        wakes += &world.ask("wait");
    }
    assert!(wakes.starts_with("[watch] redelivered"), "{wakes}");
    for once in ["order 1", "order 2", "order 3", "[×2 since 12:41:23] ERROR disk 3", "ERROR held"]
    {
        assert_eq!(wakes.matches(once).count(), 1, "{once} in {wakes}");
    }
}

#[test]
fn long_records_that_were_not_packed_go_on() {
    let world = World::with("");
    load(&world, include_str!("fixtures/format-3.sql"));
    world.daemon().kill();
    let _daemon = world.daemon();
    let build = world.ask("wait build --owner other");
    assert_eq!(build.matches("\nstep ").count(), 40, "{build}");
    assert_has(&build, "[status: failed, stream died (exit code: 3)]");
}
