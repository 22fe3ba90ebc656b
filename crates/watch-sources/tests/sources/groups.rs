//! Nothing that a command started outlives its source.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use watch_sources::{Exit, ProcessGroup, Source, SourceEnd};

use crate::commands::{shell, start};
use crate::listener::Listener;
use crate::scratch::Scratch;
use crate::subprocess::this_test;

/// Prints the id of a grandchild that ignores every polite signal.
const STUBBORN: &str = "sh -c 'trap \"\" TERM HUP; echo $$; exec sleep 600' & wait";

async fn printed_pid(heard: &mut Listener) -> u32 {
    heard.until(|heard| !heard.lines.is_empty()).await;
    heard.lines[0].parse().unwrap()
}

async fn started(script: &str, pty: bool) -> (Listener, u32) {
    let mut options = shell(script);
    options.pty = pty;
    let mut heard = start(options);
    let pid = printed_pid(&mut heard).await;
    (heard, pid)
}

async fn ends(pid: u32) {
    if let Ok(source) = Source::process(pid) {
        assert!(
            matches!(Listener::new(source).ended().await, SourceEnd::ProcessEnded(ended, _) if ended == pid)
        );
    }
}

fn is_running(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z"))
}

#[tokio::test]
async fn stopping_and_dropping_end_even_a_stubborn_grandchild() {
    let stop = async |pty| {
        let (heard, pid) = started(STUBBORN, pty).await;
        assert!(is_running(pid));
        heard.source.stop().await;
        assert!(!is_running(pid));
    };
    let drop = async |pty| {
        let (_, pid) = started(STUBBORN, pty).await;
        ends(pid).await;
    };
    tokio::join!(stop(false), stop(true), drop(false), drop(true));
}

#[tokio::test]
async fn a_stopped_command_gets_to_shut_down_in_order() {
    let scratch = Scratch::new(true);
    let mut options =
        shell("trap 'seq 50000 && touch clean; exit' TERM; echo $$; while :; do sleep 0.1; done");
    options.workdir = Some(scratch.path(""));
    let mut heard = start(options);
    printed_pid(&mut heard).await;
    heard.source.stop().await;
    assert!(scratch.path("clean").exists());
}

#[tokio::test]
async fn a_child_that_holds_the_pipe_delays_nothing_and_is_ended() {
    let (mut heard, pid) = started("sleep 600 & echo $!; exit 4", false).await;
    assert_eq!(heard.ended().await, SourceEnd::Exited(Exit::Code(4)));
    ends(pid).await;
}

#[tokio::test]
async fn a_child_that_floods_the_pipe_delays_nothing() {
    let options = shell("trap '' TERM; yes $(seq 1000) &");
    assert_eq!(start(options).ended().await, SourceEnd::Exited(Exit::Code(0)));
}

#[tokio::test]
async fn the_groups_end_when_their_owner_is_killed() {
    let Some(mut owner) = this_test() else {
        let (pipes, terminal) = tokio::join!(started(STUBBORN, false), started(STUBBORN, true));
        eprintln!("{} {}", pipes.1, terminal.1);
        return std::future::pending().await;
    };
    let mut owner = owner.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let pids = BufReader::new(owner.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    owner.kill().unwrap();
    owner.wait().unwrap();
    for pid in pids.split(' ') {
        ends(pid.parse().unwrap()).await;
    }
}

#[tokio::test]
async fn a_released_group_is_left_alone() {
    let (mut child, group) =
        ProcessGroup::spawn(tokio::process::Command::new("sleep").arg("600")).unwrap();
    group.release();
    kill(Pid::from_raw(child.id().unwrap().cast_signed()), Signal::SIGUSR1).unwrap();
    let signal = std::os::unix::process::ExitStatusExt::signal(&child.wait().await.unwrap());
    assert_eq!(signal, Some(Signal::SIGUSR1 as i32));
}

#[tokio::test]
async fn a_groups_id_is_held_after_its_leader_is_reaped() {
    let (mut child, group) =
        ProcessGroup::spawn(&mut tokio::process::Command::new("true")).unwrap();
    let id = Pid::from_raw(child.id().unwrap().cast_signed());
    child.wait().await.unwrap();
    assert!(nix::sys::signal::killpg(id, None).is_ok());
    group.stop(&mut child).await;
    assert!(nix::sys::signal::killpg(id, None).is_err());
}
