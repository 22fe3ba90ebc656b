//! The owner that is a command.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdout, Command};
use watch_sources::ProcessGroup;

use crate::CommandLine;

/// How much of the end of a run's stdout is kept.
const KEPT_OUTPUT: usize = 16 * 1024;

/// Where a run's stdout goes. Its stderr is always this process's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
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
#[non_exhaustive]
pub struct Exec {
    /// What to run.
    pub command: CommandLine,
    /// Where. Default: the current folder.
    pub workdir: Option<PathBuf>,
    /// Where its stdout goes.
    pub output: ExecOutput,
}

impl Exec {
    /// Runs `command` in the current folder.
    pub fn new(command: CommandLine, output: ExecOutput) -> Self {
        Self { command, workdir: None, output }
    }

    /// Runs it once and returns what was captured. Anything but exit 0 is an error that says how
    /// it ended. Dropping the future ends its process group.
    pub async fn run(&self, text: &str) -> io::Result<String> {
        let argv = self.command.argv();
        let (program, arguments) =
            argv.split_first().ok_or(io::Error::other("the command is empty"))?;
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(match self.output {
            ExecOutput::Stdout => Stdio::inherit(),
            ExecOutput::Stderr => io::stderr().into(),
            ExecOutput::Captured => Stdio::piped(),
        });
        self.workdir.iter().for_each(|workdir| _ = command.current_dir(workdir));
        let (mut child, group) = ProcessGroup::spawn(&mut command)?;
        let (stdin, mut stdout, mut output) = (child.stdin.take(), child.stdout.take(), Vec::new());
        let feed = async {
            if let Some(mut stdin) = stdin {
                // A command that does not read its wake may still succeed.
                let _ = stdin.write_all(format!("{text}\n").as_bytes()).await;
            }
        };
        // The pipes may stay open in a child of its own, so only the exit ends the run.
        let status = tokio::select! {
            biased;
            () = async { tokio::join!(feed, keep_end(&mut stdout, &mut output)); std::future::pending().await } => unreachable!(),
            status = child.wait() => status?,
        };
        group.release();
        let _ = tokio::time::timeout(
            std::time::Duration::from_millis(50),
            keep_end(&mut stdout, &mut output),
        )
        .await;
        match status.success() {
            true => Ok(String::from_utf8_lossy(&output).into_owned()),
            false => Err(io::Error::other(status.to_string())),
        }
    }
}

async fn keep_end(stdout: &mut Option<ChildStdout>, output: &mut Vec<u8>) {
    while let Some(stdout) = stdout
        && stdout.read_buf(output).await.is_ok_and(|read| read > 0)
    {
        output.drain(..output.len().saturating_sub(KEPT_OUTPUT));
    }
}
