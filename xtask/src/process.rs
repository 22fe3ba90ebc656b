//! A long-running child, with its output in files that outlive a failed check.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::wait;

pub(crate) struct Process {
    child: Child,
    stdout: PathBuf,
    stderr: PathBuf,
}

impl Process {
    /// Writes the child's output to `logs` with the extensions `out` and `err`.
    pub(crate) fn spawn(command: &mut Command, logs: &Path) -> Result<Self> {
        let (stdout, stderr) = (logs.with_extension("out"), logs.with_extension("err"));
        let child = command
            .stdin(Stdio::piped())
            .stdout(File::create(&stdout)?)
            .stderr(File::create(&stderr)?)
            .spawn()
            .with_context(|| format!("cannot run {}", command.get_program().display()))?;
        Ok(Self { child, stdout, stderr })
    }

    pub(crate) fn pid(&self) -> Result<Pid> {
        Ok(Pid::from_raw(self.child.id().try_into()?))
    }

    pub(crate) fn send_line(&mut self, line: &str) -> Result<()> {
        Ok(writeln!(self.child.stdin.as_mut().context("stdin is closed")?, "{line}")?)
    }

    pub(crate) fn close_stdin(&mut self) {
        self.child.stdin = None;
    }

    /// Waits for a line of stdout of which `parse` makes something.
    pub(crate) fn find_line<T>(
        &mut self,
        what: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<T> {
        wait::find(what, || {
            let ended = self.child.try_wait()?;
            match (fs::read_to_string(&self.stdout)?.lines().find_map(&parse), ended) {
                (None, Some(status)) => {
                    bail!("it ended ({status}) before {what}:\n{}", self.errors())
                }
                (found, _) => Ok(found),
            }
        })
    }

    pub(crate) fn prints(&mut self, text: &str) -> Result<()> {
        self.find_line(&format!("a line with {text:?}"), |line| line.contains(text).then_some(()))
    }

    /// Sends the signal and waits for the end.
    pub(crate) fn stop(&mut self, signal: Signal) -> Result<ExitStatus> {
        if self.child.try_wait()?.is_none() {
            kill(self.pid()?, signal)?;
        }
        self.ending()
    }

    pub(crate) fn succeeds(&mut self) -> Result<()> {
        let status = self.ending()?;
        ensure!(status.success(), "it ended with {status}:\n{}", self.errors());
        Ok(())
    }

    fn ending(&mut self) -> Result<ExitStatus> {
        wait::find("the process to end", || Ok(self.child.try_wait()?))
    }

    fn errors(&self) -> String {
        fs::read_to_string(&self.stderr).unwrap_or_default()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // SIGTERM first, so that it takes its own children with it.
        if self.stop(Signal::SIGTERM).is_err() {
            let _ = self.stop(Signal::SIGKILL);
        }
    }
}

/// An orphan that has ended can stay a zombie for good in a container.
pub(crate) fn is_running(pid: Pid) -> bool {
    let is_zombie =
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    kill(pid, None).is_ok() && !is_zombie
}
