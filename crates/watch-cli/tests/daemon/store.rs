//! The store: its format, and what happens when it cannot be read or written.

use rusqlite::Connection;

use crate::posts::{HOOK, address, post, with_secret};
use crate::rig::{Daemon, LOG, World, assert_has, notice, until};

/// A world whose daemon has stopped, as `stop` stops it.
fn with_a_store(stop: fn(Daemon)) -> World {
    let world = World::with(LOG);
    stop(world.daemon());
    world
}

fn with_altered_store(sql: &str) -> World {
    let world = with_a_store(Daemon::terminate);
    Connection::open(world.state("state.db")).unwrap().execute_batch(sql).unwrap();
    world
}

#[track_caller]
fn assert_refused_untouched(world: &World, cause: &str) {
    let path = world.state("state.db");
    let before = std::fs::read(&path).unwrap();
    let refusal = world.fails("daemon --profile p.toml", 2);
    assert_has(&refusal, path.to_str().unwrap());
    assert_has(&refusal, cause);
    assert!(std::fs::read(&path).unwrap() == before, "the store was written to");
}

#[test]
fn a_newer_store_is_refused_untouched() {
    assert_refused_untouched(
        &with_altered_store("PRAGMA user_version = 99"),
        "format 99, from a newer watch",
    );
}

#[test]
fn a_newer_store_whose_daemon_was_killed_is_refused_untouched() {
    let world = with_a_store(Daemon::kill);
    let store = Connection::open(world.state("state.db")).unwrap();
    store
        .set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)
        .unwrap();
    store.execute_batch("PRAGMA user_version = 99").unwrap();
    drop(store);
    assert_refused_untouched(&world, "format 99");
}

#[test]
fn another_programs_database_is_refused_untouched() {
    let world = with_altered_store("PRAGMA application_id = 1; PRAGMA user_version = 9");
    assert_refused_untouched(&world, "not a watch store");
}

#[test]
fn a_store_with_a_damaged_record_is_refused_untouched() {
    let world = with_altered_store("PRAGMA journal_mode = DELETE; UPDATE records SET value = '{'");
    assert_refused_untouched(&world, "is damaged");
}

#[test]
fn long_records_are_packed_and_come_back_whole_or_not_at_all() {
    let world = World::with(LOG);
    let daemon = world.daemon();
    let lines: Vec<_> = (0..100).map(|order| format!("order {order} für Zoë has failed")).collect();
    world.log(&lines.join("\n"));
    world.until_heard(100);
    daemon.kill();
    let daemon = world.daemon();
    assert_eq!(world.ask("output log"), format!("{}\n[status: running]", lines.join("\n")));
    world.log(&lines.join("\n"));
    world.until_heard(200);
    daemon.terminate();

    let store = Connection::open(world.state("state.db")).unwrap();
    let cut_short = "UPDATE records SET value = substr(value, 1, length(value) - 1)
        WHERE typeof(value) = 'blob'";
    assert_ne!(store.execute(cut_short, []).unwrap(), 0);
    drop(store);
    assert_refused_untouched(&world, "is damaged");
}

#[test]
fn a_damaged_file_is_refused_untouched() {
    let world = with_a_store(Daemon::terminate);
    let path = world.state("state.db");
    let whole = std::fs::read(&path).unwrap();
    let half = whole.len() / 2;
    let scrambled = [&whole[..half], &vec![0xAB; half]].concat();
    for damaged in [b"not a database at all".to_vec(), whole[..half + 100].to_vec(), scrambled] {
        std::fs::write(&path, damaged).unwrap();
        assert_refused_untouched(&world, "is damaged");
    }
}

#[test]
fn a_cursor_is_saved_at_the_flush_interval_while_nothing_is_heard() {
    let world = World::with(&format!("flush_interval = '20ms'\n{LOG}pattern = 'ERROR'"));
    let daemon = world.daemon();
    let store = Connection::open(world.state("state.db")).unwrap();
    world.log("noise");
    let saved = "SELECT 1 FROM records WHERE value ->> '$.cursor.streams[0].known' = 6";
    until("the saved cursor", || store.prepare(saved).unwrap().exists([]).unwrap());
    daemon.kill();
    let _daemon = world.daemon();
    world.log("ERROR");
    assert_eq!(world.until_heard(1)["jobs"][0]["read"], 2, "the noise is not read again");
}

#[test]
fn a_stored_spec_has_only_the_options_that_were_set() {
    let world = with_a_store(Daemon::terminate);
    let store = Connection::open(world.state("state.db")).unwrap();
    let specs = "SELECT value ->> '$.request.spec' AS spec FROM records WHERE spec NOT NULL";
    let spec: String = store.query_row(specs, [], |row| row.get(0)).unwrap();
    assert_eq!(spec, r#"{"file":"app.log","label":"log"}"#);
}

#[test]
fn another_programs_lock_holds_up_only_senders_and_is_named() {
    let world = with_secret(World::with(&format!("{LOG}{HOOK}")));
    let daemon = world.daemon();
    let (address, store) = (address(&world), Connection::open(world.state("state.db")).unwrap());
    store.execute_batch("BEGIN IMMEDIATE").unwrap();
    std::thread::scope(|senders| {
        let sender = senders.spawn(|| post(&address, "one"));
        world.log("meanwhile");
        assert_eq!(world.ask("wait log"), notice("meanwhile"));
        assert_has(daemon.entry("saving failed"), "is locked by another program");
        assert!(!sender.is_finished());
        store.execute_batch("ROLLBACK").unwrap();
        assert_eq!(sender.join().unwrap(), 202);
    });
    daemon.entry("the store is written again");
}

#[cfg(target_os = "linux")]
mod full_disk {
    use std::process::{Command, Stdio};

    use crate::rig::{Daemon, LOG, PATIENCE, World, assert_has, notice};

    /// The journal stays below a page, and the store does not.
    fn limit_files(daemon: &Daemon, bytes: &str) {
        let pid = daemon.process.0.id().to_string();
        let limit =
            Command::new("prlimit").args(["--pid", &pid, &format!("--fsize={bytes}:")]).status();
        assert!(limit.unwrap().success());
    }

    #[test]
    fn it_is_journalled_and_the_daemon_goes_on_and_saves_when_it_can() {
        let world = World::with(LOG);
        let daemon = world.daemon();
        limit_files(&daemon, "4096");
        world.log("one");
        assert_has(daemon.entry("saving failed"), "check the disk's free space");
        assert_eq!(world.json("status")["troubles"][0]["kind"], "store");
        assert_eq!(world.ask("wait"), notice("one"));
        world.log("two");
        world.until_heard(2);

        limit_files(&daemon, "unlimited");
        daemon.entry("the store is written again");
        daemon.kill();
        let _daemon = world.daemon();
        assert_eq!(world.ask("wait"), notice("two"));
    }

    #[test]
    fn a_start_that_cannot_save_fails_in_a_way_that_is_worth_another_try() {
        let world = World::with(LOG);
        world.daemon().terminate();
        world.log("one");
        let daemon = world.command("daemon --profile p.toml");
        let mut limited = assert_cmd::Command::new("prlimit");
        limited.arg("--fsize=4096").arg(daemon.get_program()).args(daemon.get_args()).env_clear();
        limited.envs(daemon.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let failed = limited.current_dir(world.path("")).timeout(PATIENCE).assert().code(1);
        assert_has(String::from_utf8_lossy(&failed.get_output().stderr), "the disk's free space");
        let _daemon = world.daemon();
        assert_eq!(world.ask("wait"), notice("one"));
    }

    #[test]
    fn watch_stop_reports_that_the_state_was_not_saved() {
        let world = World::with(LOG);
        let mut command = world.command("daemon --profile p.toml");
        let daemon = Daemon::start(&world, command.stderr(Stdio::null()));
        daemon.entry("up");
        limit_files(&daemon, "4096");
        world.log("one");
        daemon.entry("saving failed");
        assert_has(world.fails("stop --profile p.toml", 1), "check the disk's free space");
    }

    #[test]
    fn a_stop_that_cannot_save_fails_and_the_lines_are_read_again() {
        let world = World::with(LOG);
        let mut command = world.command("daemon --profile p.toml");
        let mut daemon = Daemon::start(&world, command.stderr(Stdio::null()));
        daemon.entry("up");
        limit_files(&daemon, "4096");
        world.log("one");
        daemon.entry("saving failed");
        daemon.process.signal(nix::sys::signal::Signal::SIGTERM);
        assert_eq!(daemon.process.exit_code(), Some(1));
        let _daemon = world.daemon();
        assert_eq!(world.ask("wait"), notice("one"));
    }
}
