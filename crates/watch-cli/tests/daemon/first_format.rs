//! A store of the first release opens whole in this one.

use std::os::unix::fs::MetadataExt;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;

use crate::rig::{Agent, World, assert_has};

fn restored() -> World {
    let world = World::with(include_str!("fixtures/format-1.toml"));
    world.write("app.log", "ERROR in flight\nERROR held\n");
    world.write("list", "seen\n");
    std::fs::create_dir_all(world.state("")).unwrap();
    let log = world.path("app.log").metadata().unwrap();
    let nanos = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap().as_nanos() as u64;
    let dump = include_str!("fixtures/format-1.sql")
        .replace("@HOME@", world.path("").to_str().unwrap())
        .replace("@DEVICE@", &log.dev().to_string())
        .replace("@INODE@", &log.ino().to_string())
        .replace("@BORN@", &json!(log.created().ok().map(nanos)).to_string())
        .replace("@MODIFIED@", &nanos(log.modified().unwrap()).to_string());
    rusqlite::Connection::open(world.state("state.db")).unwrap().execute_batch(&dump).unwrap();
    world
}

#[test]
fn the_session_wakes_credits_cursor_and_seen_set_go_on() {
    let world = restored();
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
    let world = restored();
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
