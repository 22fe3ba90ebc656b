//! Stopping and reloading a daemon, as a service manager does.

use std::os::unix::net::UnixDatagram;

use crate::rig::{
    Agent, Daemon, LOG, World, assert_has, eventually, is_running, notice, redelivered,
};

const SLEEPER: &str = "[[watch]]\ncommand = 'echo $$ >>pids; exec sleep 600'\n";

#[test]
fn sigterm_ends_the_agent_and_every_child_and_saves() {
    let world = World::with_acp(&format!("{LOG}{SLEEPER}"));
    let (daemon, mut agent) = world.briefed();
    let child = world.pid_in("pids");
    world.log("one");
    agent.prompt();
    daemon.terminate();
    assert!(!is_running(agent.pid) && !is_running(child));
    assert!(!world.state("control.sock").exists());

    let _daemon = world.launch();
    assert_eq!(Agent::resumed(&world, "s1").turn(), redelivered("one"));
}

#[test]
fn sigterm_does_not_wait_for_an_agent_that_never_answers() {
    let world = World::with_acp("");
    let daemon = world.launch();
    let agent = Agent::accept(&world, Agent::resumes());
    daemon.terminate();
    assert!(!is_running(agent.pid));
}

#[test]
fn sighup_changes_adds_and_removes_watches_and_leaves_the_rest_running() {
    let world =
        World::with(&format!("{LOG}pattern = 'old'\n{SLEEPER}[[watch]]\nfile = 'gone.log'"));
    let daemon = world.daemon();
    let child = world.pid_in("pids");
    world.edit_profile("'old'", "'new'");
    world.edit_profile("gone.log", "added.log");
    assert_eq!(daemon.reload(), "profile reloaded");

    world.log("old\nnew");
    assert_eq!(world.ask("wait"), notice("new"));
    let status = world.ask("status");
    assert_has(&status, "watch-3 [watch] killed — gone.log (removed from the profile)");
    assert_has(&status, "watch-4 [watch] running — added.log");
    assert!(is_running(child));
}

#[test]
fn sighup_keeps_the_old_profile_if_the_new_one_is_bad() {
    let world = World::with(LOG);
    let daemon = world.daemon();
    for (profile, place) in
        [("brif = 1", "p.toml:1: "), ("[[watch]]\nfile = 'x'\nuntil = '('", "p.toml:3: ")]
    {
        world.write("p.toml", profile);
        let outcome = daemon.reload();
        assert_has(&outcome, "reload failed, so the old profile stays");
        assert_has(&outcome, place);
    }
    world.log("one");
    assert_eq!(world.ask("wait"), notice("one"));
}

#[test]
fn sighup_ends_an_acp_agent_that_the_profile_no_longer_has() {
    let world = World::with_acp(LOG);
    let (daemon, agent) = world.briefed();
    world.edit_profile("acp = 'exec sh ~/relay.sh'", "exec = 'tail -n1'");
    daemon.reload();
    crate::rig::until("the old agent's end", || !is_running(agent.pid));
    world.log("for the new agent");
    daemon.entry("for the new agent");
}

#[test]
fn the_service_manager_is_told_of_readiness_reloads_and_the_stop() {
    let world = World::with(LOG);
    let manager = UnixDatagram::bind(world.path("notify")).unwrap();
    manager.set_nonblocking(true).unwrap();
    let told = || {
        let mut message = [0; 256];
        let length = eventually("a notification", || manager.recv(&mut message).ok());
        String::from_utf8_lossy(&message[..length]).into_owned()
    };
    let mut command = world.command("daemon --profile p.toml");
    let daemon = Daemon::start(&world, command.env("NOTIFY_SOCKET", world.path("notify")));
    assert_has(told(), "READY=1");
    world.log("one");
    assert_eq!(world.ask("wait"), notice("one"));
    daemon.reload();
    assert_has(told(), "RELOADING=1\nMONOTONIC_USEC=");
    assert_has(told(), "READY=1");
    daemon.terminate();
    assert_has(told(), "STOPPING=1");
}
