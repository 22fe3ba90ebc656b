//! A command's output, its ending, and its later runs.

use std::time::Duration;

use watch_sources::{CommandOptions, Exit, Rerun, Source, SourceEnd};

use crate::listener::Listener;
use crate::scratch::Scratch;

pub(crate) fn shell(script: &str) -> CommandOptions {
    CommandOptions::new(["sh", "-c", script].map(String::from).to_vec())
}

pub(crate) fn start(options: CommandOptions) -> Listener {
    Listener::new(Source::command(options).unwrap())
}

/// The sorted lines of a command that succeeds.
async fn lines_of(options: CommandOptions) -> Vec<String> {
    let mut heard = start(options);
    assert_eq!(heard.ended().await, SourceEnd::Exited(Exit::Code(0)), "{:?}", heard.lines);
    heard.lines.sort();
    heard.lines
}

#[tokio::test]
async fn outputs_stay_apart_and_can_be_picked() {
    for pty in [false, true] {
        for (stderr_only, expected) in [(false, &["err", "out"][..]), (true, &["err"])] {
            let mut options = shell("printf o; printf e >&2; echo ut; printf rr >&2");
            options.stderr_only = stderr_only;
            options.pty = pty;
            assert_eq!(lines_of(options).await, expected);
        }
    }
}

#[tokio::test]
async fn no_output_is_lost_at_the_exit() {
    for pty in [false, true] {
        let mut options = shell("seq 50000");
        options.pty = pty;
        assert_eq!(lines_of(options).await.len(), 50000);
    }
}

#[tokio::test]
async fn the_ending_names_the_code_or_signal_and_is_the_last_event() {
    for (script, exit) in
        [("exit 3", Exit::Code(3)), ("kill -9 $$", Exit::Signal("SIGKILL".into()))]
    {
        let mut heard = start(shell(script));
        assert_eq!(heard.ended().await, SourceEnd::Exited(exit));
        assert!(tokio::time::timeout(Duration::ZERO, heard.source.next()).await.is_err());
    }
}

#[tokio::test]
async fn a_terminal_makes_a_buffering_program_speak() {
    let mut options = shell(
        "test -t 0 && (echo 'on a terminal' >/dev/tty; echo early; sleep 600) | sed s/early/heard/",
    );
    options.pty = true;
    start(options).hears(&["on a terminal", "heard"]).await;
}

#[tokio::test]
async fn stdin_is_closed_unless_it_is_held() {
    for (hold_stdin, expected) in [(false, "0"), (true, "124")] {
        let mut options =
            shell(if hold_stdin { "timeout 0.2 cat; echo $?" } else { "cat; echo $?" });
        options.hold_stdin = hold_stdin;
        assert_eq!(lines_of(options).await, [expected]);
    }
}

#[tokio::test]
async fn the_environment_and_workdir_are_the_given_ones() {
    let scratch = Scratch::new(true);
    std::os::unix::fs::symlink("/bin/sh", scratch.path("own-shell")).unwrap();
    for pty in [false, true] {
        let mut options = shell("echo ${HOME-homeless} *");
        options.argv[0] = "own-shell".into();
        options.env = Some(vec![("PATH".into(), scratch.path("").display().to_string())]);
        options.workdir = Some(scratch.path(""));
        options.pty = pty;
        assert_eq!(lines_of(options).await, ["homeless own-shell"]);
    }
}

#[tokio::test]
async fn refusals_name_their_cause() {
    type Spoil = fn(&mut CommandOptions);
    let cases: [(Spoil, &str); 5] = [
        (|options| options.argv.clear(), "empty"),
        (|options| options.argv[0] = "/no/such/program".into(), "not found: /no/such/program"),
        (|options| options.argv[0] = "/dev/null".into(), "Permission denied"),
        (|options| options.workdir = Some("/no/such/folder".into()), "workdir"),
        (|options| options.rerun = Rerun::Every(Duration::ZERO), "interval"),
    ];
    for pty in [false, true] {
        for (spoil, words) in cases {
            let mut options = shell("true");
            options.pty = pty;
            spoil(&mut options);
            let refusal = Source::command(options).unwrap_err().to_string();
            assert!(refusal.contains(words), "{refusal}");
        }
    }
}

#[tokio::test]
async fn runs_never_overlap() {
    let scratch = Scratch::new(true);
    let mut options = shell("mkdir lock && sleep 0.02 && rmdir lock && echo alone; exit 7");
    options.workdir = Some(scratch.path(""));
    options.rerun = Rerun::Every(Duration::from_millis(1));
    let mut heard = start(options);
    heard.until(|heard| heard.runs.len() == 4).await;
    assert_eq!(heard.lines, ["alone"; 4]);
    assert_eq!(heard.runs, vec![(Exit::Code(7), Duration::ZERO); 4]);
}

#[tokio::test]
async fn a_failure_is_retried_until_it_succeeds() {
    let scratch = Scratch::new(true);
    let mut options = shell("test -e tried || { touch tried; exit 1; }");
    options.workdir = Some(scratch.path(""));
    options.rerun = Rerun::OnFailure;
    let mut heard = start(options);
    assert_eq!(heard.ended().await, SourceEnd::Exited(Exit::Code(0)));
    assert_eq!(heard.runs, [(Exit::Code(1), Duration::from_secs(1))]);
}

#[tokio::test]
async fn a_run_that_cannot_start_is_reported_and_tried_again() {
    let scratch = Scratch::new(true);
    scratch.append("work/file", "");
    let mut options = shell("rm -r ../work; echo ran");
    options.workdir = Some(scratch.path("work"));
    options.rerun = Rerun::Every(Duration::from_millis(1));
    let mut heard = start(options);
    heard.until(|heard| heard.runs.len() == 2).await;
    assert!(matches!(&heard.runs[1].0, Exit::NotStarted(cause) if cause.contains("workdir")));
    heard.hears(&["ran"]).await;
    scratch.append("work/file", "");
    heard.hears(&["ran"]).await;
}

#[tokio::test]
async fn python_is_unbuffered_unless_the_environment_says_otherwise() {
    for (given, expected) in [(None, "[1]"), (Some(""), "[]")] {
        let mut options = shell("echo \"[$PYTHONUNBUFFERED]\"");
        options.argv[0] = "/bin/sh".into();
        options.env =
            Some(given.map(|it| ("PYTHONUNBUFFERED".into(), it.into())).into_iter().collect());
        assert_eq!(lines_of(options).await, [expected]);
    }
}
