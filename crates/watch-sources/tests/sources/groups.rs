//! Nothing that a command started outlives its source, and nothing else is touched.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use watch_sources::{Exit, ProcessGroup, Rerun, Source, SourceEnd};

use crate::commands::{shell, start};
use crate::listener::Listener;
use crate::scratch::Scratch;
use crate::subprocess::this_test;

/// Prints the id of a grandchild that ignores every polite signal.
const STUBBORN: &str = "sh -c 'trap \"\" TERM HUP; echo $$; exec sleep 600' & wait";

/// The same, for one that has a session of its own, an empty environment and no parent.
const STRAY: &str = "(env -i setsid sh -c 'trap \"\" TERM HUP; echo $$; exec sleep 600' &)";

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

/// Returns once the command has exited, and the process whose id it printed is being kept.
async fn kept(script: &str, pty: bool) -> (Listener, u32) {
    // A terminal hangs up on whatever has not left it by the time that the command exits.
    let mut options = shell(&format!("trap '' HUP; {script}"));
    (options.pty, options.keeps_leftovers) = (pty, true);
    let mut heard = start(options);
    let pid = printed_pid(&mut heard).await;
    heard.until(|heard| !heard.left_behind.is_empty()).await;
    assert!(heard.left_behind[0].are_kept && is_running(pid));
    (heard, pid)
}

fn pids(processes: &[watch_core::NamedProcess]) -> Vec<u32> {
    processes.iter().map(|process| process.pid).collect()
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
    let [left] = &heard.left_behind[..] else { panic!("{:?}", heard.left_behind) };
    assert_eq!((pids(&left.processes), left.are_kept), (vec![pid], false));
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
        let script = format!("{STRAY}; sleep 600");
        let (stray, kept) = tokio::join!(started(&script, false), kept(STRAY, true));
        eprintln!("{} {} {} {}", pipes.1, terminal.1, stray.1, kept.1);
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

#[tokio::test]
async fn a_stop_reaches_a_stray_names_it_and_spares_the_stray_of_another_command() {
    let script = format!("{STRAY}; sleep 600");
    let stop = async |pty| {
        let (_other, stranger) = started(&script, pty).await;
        let (mut heard, pid) = started(&script, pty).await;
        let resistance = heard.source.stop_command().await;
        assert_eq!((pids(&resistance.killed), resistance.survivors), (vec![pid], vec![]));
        assert!(!is_running(pid) && is_running(stranger));
        stranger
    };
    let (first, second) = tokio::join!(stop(false), stop(true));
    tokio::join!(ends(first), ends(second));
}

#[tokio::test]
async fn a_command_that_heeds_sigterm_meets_no_sigkill() {
    let (mut heard, _) = started("setsid sh -c 'echo $$; exec sleep 600' & wait", false).await;
    assert_eq!(heard.source.stop_command().await, Default::default());
}

#[tokio::test]
async fn kept_processes_are_heard_and_the_source_ends_with_the_last_of_them() {
    let scratch = Scratch::new(true);
    let go = scratch.path("go").display().to_string();
    // The server hands over to a successor, which was not there when the command exited.
    let server =
        format!("echo $$; until test -e {go}; do sleep 0.05; done; (sleep 0.5; echo late) &");
    let (mut heard, _) = kept(&format!("setsid sh -c '{server}' & exit 3"), false).await;
    assert_eq!(heard.left_behind[0].exit, Exit::Code(3));
    assert!(heard.source.is_running());
    scratch.append("go", "");
    assert_eq!(heard.ended().await, SourceEnd::Exited(Exit::Code(3)));
    assert_eq!((&heard.lines[1..], heard.left_behind.len()), (&["late".to_owned()][..], 1));
}

#[tokio::test]
async fn kept_processes_end_with_their_source() {
    let stop = async |pty| {
        let (heard, pid) = kept(STRAY, pty).await;
        heard.source.stop().await;
        assert!(!is_running(pid));
    };
    let drop = async |pty| {
        let (_, pid) = kept("sleep 600 & echo $!", pty).await;
        ends(pid).await;
    };
    tokio::join!(stop(false), stop(true), drop(false), drop(true));
}

#[tokio::test]
async fn the_stray_of_a_repeated_command_lasts_until_the_source_is_stopped() {
    let scratch = Scratch::new(true);
    let mut options = shell("mkdir once 2>/dev/null && setsid sh -c 'sleep 600 & echo $!'");
    options.workdir = Some(scratch.path(""));
    options.rerun = Rerun::Every(Duration::from_millis(1));
    let mut heard = start(options);
    let pid = printed_pid(&mut heard).await;
    heard.until(|heard| heard.runs.len() == 3).await;
    assert!(is_running(pid));
    heard.source.stop().await;
    assert!(!is_running(pid));
}
