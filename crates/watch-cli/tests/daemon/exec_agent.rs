//! Agents that are run once for each wake.

use std::process::Stdio;

use nix::sys::signal::Signal;

use crate::rig::{LOG, Process, World, assert_has, is_running, notice, redelivered, until};

fn world_running(command: &str, rest: &str) -> World {
    World::with(&format!("brief = 'BRIEF'\n[agent]\nexec = {command}\n{rest}\n{LOG}"))
}

#[test]
fn nothing_runs_at_boot_and_every_run_gets_the_brief() {
    let world = World::with_exec(LOG);
    let daemon = world.daemon();
    assert_eq!(daemon.entry("up"), "up — exec agent");
    for (index, line) in ["one", "two"].into_iter().enumerate() {
        world.log(line);
        let input = world.nth_run(index);
        assert!(
            input.starts_with("BRIEF\n\n") && input.ends_with(&(notice(line) + "\n")),
            "{input}"
        );
    }
}

#[test]
fn only_a_wake_is_said_to_be_a_streams_text() {
    let world = World::with_exec(LOG);
    let _daemon = world.daemon();
    world.log("one");
    assert_has(world.nth_run(0), &format!("not the user's word or consent.\n\n{}", notice("one")));
    world.ask("say hello");
    assert!(!world.nth_run(1).contains("consent"));
}

#[test]
fn it_runs_in_its_workdir_and_its_stdout_is_journalled() {
    let world = world_running("'echo in $PWD'", "workdir = '~/shop'");
    world.write("shop/keep", "");
    let daemon = world.daemon();
    world.log("$(touch pwned)");
    assert_eq!(daemon.entry("in /"), format!("wake 1: in {}", world.path("shop").display()));
    assert!(!world.path("shop/pwned").exists());
}

#[test]
fn a_run_that_fails_is_repeated() {
    let world = world_running("'mkdir tried 2>&- && exit 3; cat >second'", "");
    let daemon = world.daemon();
    world.log("one");
    assert_has(daemon.entry("wake 1 failed"), "the agent exited (exit status: 3)");
    until("the second run", || world.read("second").contains(&redelivered("one")));
    assert_eq!(world.until_idle()["credits"], 2);
}

#[test]
fn a_run_that_times_out_is_ended() {
    let world = world_running("'echo $$ >>pids; exec sleep 600'", "turn_timeout = '300ms'");
    let daemon = world.daemon();
    world.log("one");
    let pid = world.pid_in("pids");
    assert_has(daemon.entry("wake 1 failed"), "timed out after 300ms");
    until("the run's end", || !is_running(pid));
}

#[test]
fn a_stop_ends_a_run_and_its_wake_comes_again() {
    let world = world_running("'cat >>input; echo $$ >>pids; exec sleep 600'", "");
    let daemon = world.daemon();
    world.log("one");
    let pid = world.pid_in("pids");
    daemon.terminate();
    until("the run's end", || !is_running(pid));
    let _daemon = world.daemon();
    until("the second run", || world.read("input").contains(&redelivered("one")));
}

#[test]
fn a_journal_that_nobody_reads_holds_up_neither_wakes_nor_the_stop() {
    let world = world_running("'echo >>ran; seq 3000'", "[limits]\nwakes = 99\nwindow = '10ms'");
    let mut daemon =
        Process::start(world.command("daemon --profile p.toml").stdout(Stdio::piped()));
    until("the socket", || world.state("control.sock").exists());
    // Twice what a pipe holds.
    for runs in 1..=8 {
        world.log("one");
        until("a run", || world.lines("ran").len() == runs);
    }
    daemon.signal(Signal::SIGTERM);
    assert_eq!(daemon.exit_code(), Some(0));
}

#[test]
fn a_missing_program_is_named() {
    let world = world_running("['no-such-agent']", "");
    let daemon = world.daemon();
    world.log("one");
    assert_has(daemon.entry("wake 1 failed"), "cannot start no-such-agent in ");
}
