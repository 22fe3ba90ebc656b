//! The owner that is a command.

use std::io;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdout, Command};
use watch_core::format_duration;
use watch_sources::ProcessGroup;

use crate::{CommandLine, StderrTail};

/// How much of the end of a run's stdout is kept.
const KEPT_OUTPUT: usize = 16 * 1024;
/// How long after the exit its pipes are still read. A child of its own may keep them open.
const LAST_OUTPUT: Duration = Duration::from_millis(50);
/// Makes a shell wait for an empty line on its stdin.
const AWAIT_GO_AHEAD: &str = "read -r _ || exit; ";

/// Where a run's stdout goes. Its stderr always goes to this process's, masked and cleaned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExecOutput {
    /// To this process's stdout.
    Stdout,
    /// To this process's stderr, which keeps stdout clean.
    Stderr,
    /// Its last 16 KiB are returned.
    Captured,
}

/// Wakes an owner by running a command with the wake's text on stdin.
#[derive(Debug, Clone)]
pub struct Exec {
    /// What to run.
    pub command: CommandLine,
    /// Where. Default: the current folder.
    pub workdir: Option<PathBuf>,
    /// Where its stdout goes.
    pub output: ExecOutput,
    /// Variables that it gets besides this process's own.
    pub env: Vec<(String, String)>,
    /// Keeps the end of its stderr.
    pub stderr: Option<StderrTail>,
    /// A run that takes longer is ended, and fails.
    pub timeout: Duration,
    /// Whether its processes are [marked](watch_sources::mark_as_models) as a model's.
    pub is_models: bool,
}

impl Exec {
    /// Runs `command` in the current folder, for as long as it takes.
    pub fn new(command: CommandLine, output: ExecOutput) -> Self {
        Self {
            command,
            workdir: None,
            output,
            env: Vec::new(),
            stderr: None,
            timeout: Duration::MAX,
            is_models: false,
        }
    }

    /// The same command, with the wake's id in `WATCH_WAKE`.
    pub fn for_wake(&self, wake: u64) -> Self {
        let mut exec = self.clone();
        exec.env.push(("WATCH_WAKE".into(), wake.to_string()));
        exec
    }

    /// Runs it once and returns what was captured. Anything but exit 0 is an error that says how
    /// it ended. Dropping the future ends its process group.
    pub async fn run(&self, text: &str) -> io::Result<String> {
        let (status, output) = self.run_to_exit(text).await?;
        if status.success() { Ok(output) } else { Err(io::Error::other(status.to_string())) }
    }

    pub(crate) async fn run_to_exit(&self, text: &str) -> io::Result<(ExitStatus, String)> {
        let (mut child, group) = ProcessGroup::spawn(&mut self.to_command()?)?;
        let go_ahead = match child.id().filter(|_| self.text_to_mark().is_some()) {
            Some(pid) => watch_sources::mark_waiting_child(pid).map(|()| "\n")?,
            None => "",
        };
        let tail = self.stderr.clone().unwrap_or_default();
        child.stderr.take().into_iter().for_each(|stderr| tail.follow(stderr));
        let stdin = child.stdin.take();
        let mut stdout = child.stdout.take();
        let mut output = Vec::new();
        let feed = async {
            if let Some(mut stdin) = stdin {
                // A command that does not read its wake may still succeed.
                let _ = stdin.write_all(format!("{go_ahead}{text}\n").as_bytes()).await;
            }
        };
        let exchange = async {
            tokio::join!(feed, keep_end(&mut stdout, &mut output));
            // Closed pipes do not end the run; only the exit does.
            std::future::pending().await
        };
        let status = tokio::select! {
            biased;
            status = exchange => status,
            status = child.wait() => status?,
            () = tokio::time::sleep(self.timeout) => {
                let cause = format!("timed out after {}", format_duration(self.timeout));
                return Err(io::Error::new(io::ErrorKind::TimedOut, cause));
            }
        };
        group.release();
        let _ = tokio::time::timeout(LAST_OUTPUT, keep_end(&mut stdout, &mut output)).await;
        tail.wait_for_last_words().await;
        Ok((status, String::from_utf8_lossy(&output).into_owned()))
    }

    /// The text of a model's shell. That can wait for its mark, which spares each wake a fork.
    fn text_to_mark(&self) -> Option<&str> {
        match &self.command {
            CommandLine::Shell(text) if self.is_models => Some(text),
            _ => None,
        }
    }

    fn to_command(&self) -> io::Result<Command> {
        let argv = match self.text_to_mark() {
            Some(text) => CommandLine::Shell(format!("{AWAIT_GO_AHEAD}{text}")).argv(),
            None => self.command.argv(),
        };
        let (program, arguments) =
            argv.split_first().ok_or(io::Error::other("the command is empty"))?;
        let mut command = Command::new(program);
        command.args(arguments).envs(self.env.iter().cloned()).stdin(Stdio::piped());
        command.stdout(match self.output {
            ExecOutput::Stdout => Stdio::inherit(),
            ExecOutput::Stderr => io::stderr().into(),
            ExecOutput::Captured => Stdio::piped(),
        });
        command.stderr(Stdio::piped());
        if let Some(workdir) = &self.workdir {
            command.current_dir(workdir);
        }
        if self.is_models && self.text_to_mark().is_none() {
            watch_sources::mark_as_models(&mut command);
        }
        Ok(command)
    }
}

async fn keep_end(stdout: &mut Option<ChildStdout>, output: &mut Vec<u8>) {
    while let Some(stdout) = stdout
        && stdout.read_buf(output).await.is_ok_and(|read| read > 0)
    {
        output.drain(..output.len().saturating_sub(KEPT_OUTPUT));
    }
}
