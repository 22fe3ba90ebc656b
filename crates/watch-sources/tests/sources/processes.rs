//! Other processes as an ending, and this process's stdin.

use std::fs::File;
use std::io::Write;
use std::process::{Command, Stdio};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use watch_sources::{Source, SourceEnd};

use crate::listener::{Listener, follow};
use crate::scratch::{LOG, Scratch};
use crate::subprocess::{passes, this_test};

#[tokio::test]
async fn a_zombie_has_ended_and_an_absent_process_is_refused() {
    let mut child = Command::new("true").spawn().unwrap();
    for _ in 0..2 {
        let mut heard = Listener::new(Source::process(child.id()).unwrap());
        assert!(
            matches!(heard.ended().await, SourceEnd::ProcessEnded(ended, _) if ended == child.id())
        );
    }
    child.wait().unwrap();
    for pid in [child.id(), 0, u32::MAX] {
        assert!(Source::process(pid).unwrap_err().to_string().contains("no process"));
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_process_tells_how_it_ended_as_a_zombie_and_once_reaped() {
    use watch_sources::{Exit, SourceEvent};
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let version: Vec<u32> = release.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    let endings = [
        ("exit 0", Exit::Code(0)),
        ("exit 3", Exit::Code(3)),
        ("kill -9 $$", Exit::Signal("SIGKILL".into())),
    ];
    for (script, exit) in endings {
        for is_reaped in [false, true] {
            let mut child = Command::new("sh").args(["-c", script]).spawn().unwrap();
            let mut source = Source::process(child.id()).unwrap();
            if is_reaped {
                child.wait().unwrap();
            }
            let SourceEvent::Ended(SourceEnd::ProcessEnded(_, told)) = source.next().await else {
                panic!("a process has no other event")
            };
            match told {
                Some(told) => assert_eq!(told, exit),
                None => assert!(version < vec![6, 15], "{script}, reaped: {is_reaped}"),
            }
            child.wait().unwrap();
        }
    }
}

#[tokio::test]
async fn a_file_ends_after_the_last_words_of_its_process() {
    let scratch = Scratch::new(true);
    let script = "read _; echo one >app.log; mv app.log app.log.1; printf two >app.log";
    let mut command = Command::new("sh");
    let mut child = command
        .args(["-c", script])
        .current_dir(scratch.path(""))
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    // Nothing but the ending makes it look.
    let mut options = scratch.options(LOG);
    options.file_events = false;
    options.until_exit_of = Some(child.id());
    let mut heard = follow(options);
    child.wait().unwrap();
    assert!(
        matches!(heard.ended().await, SourceEnd::ProcessEnded(ended, _) if ended == child.id())
    );
    assert_eq!(heard.lines, ["one", "two"]);
}

#[tokio::test]
async fn stdin_is_read_to_its_end() {
    if this_test().is_none() {
        let mut heard = Listener::new(Source::stdin().unwrap());
        assert_eq!(heard.ended().await, SourceEnd::EndOfInput);
        return assert_eq!(heard.lines.join(" "), std::env::var("EXPECTED").unwrap());
    }
    let scratch = Scratch::new(true);
    scratch.append(LOG, "a\nfile");
    let (pipe, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"a\npipe\n").unwrap();
    drop(writer);
    let file = File::open(scratch.path(LOG)).unwrap();
    for (stdin, expected) in [(file.into(), "a file"), (pipe.into(), "a pipe"), (Stdio::null(), "")]
    {
        passes(this_test().unwrap().stdin(stdin).env("EXPECTED", expected));
    }
}

#[tokio::test]
async fn a_terminal_stays_blocking_and_does_not_hold_up_the_exit() {
    let Some(mut command) = this_test() else {
        let mut heard = Listener::new(Source::stdin().unwrap());
        heard.hears(&["typed"]).await;
        let flags = OFlag::from_bits_retain(fcntl(std::io::stdin(), FcntlArg::F_GETFL).unwrap());
        return assert!(!flags.contains(OFlag::O_NONBLOCK));
    };
    let (mut keyboard, terminal) = pty_process::blocking::open().unwrap();
    keyboard.write_all(b"typed\n").unwrap();
    passes(command.stdin(std::os::fd::AsFd::as_fd(&terminal).try_clone_to_owned().unwrap()));
}
