//! One pass over a log, by `watch` or by a peer.

use std::io::{self, BufReader};
use std::path::Path;
use std::process::{ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::same_lines;
use crate::command::stdout_of;
use crate::events::{self, Notice};

const OLDEST_RIPGREP: u32 = 15;

/// `watch arm` with default settings.
#[derive(Clone, Copy)]
pub(super) struct Scan<'a> {
    pub(super) binary: &'a Path,
    pub(super) log: &'a Path,
    pub(super) pattern: Option<&'a str>,
    pub(super) condition: Option<&'a str>,
    pub(super) is_auto: bool,
    /// Whether the source is `cat LOG` rather than the file.
    pub(super) through_cat: bool,
}

impl Scan<'_> {
    pub(super) fn time(&self) -> Result<Duration> {
        let (_, time) = self.run(Command::new(self.binary), &[])?;
        Ok(time)
    }

    pub(super) fn notices(&self) -> Result<Vec<Notice>> {
        let (output, _) = self.run(Command::new(self.binary), &["--json"])?;
        events::notices(&output)
    }

    pub(super) fn peak_kib(&self) -> Result<u64> {
        peak_kib(self.binary, |command| self.run(command, &[]))
    }

    /// A file watch never ends by itself, so it gets the `--pid` of a child that has ended but is
    /// not yet reaped. It then reads the file to its end and settles. Unlike a sentinel line with
    /// `--until`, that gives it no second pattern to look for.
    fn run(&self, mut command: Command, options: &[&str]) -> Result<(String, Duration)> {
        let mut ended = Command::new("true").stdout(Stdio::piped()).spawn()?;
        io::read_to_string(ended.stdout.take().context("no pipe")?)?;
        command.arg("arm").args(options).args(self.pattern.map(|it| format!("--pattern={it}")));
        command.args(self.condition.map(|it| format!("--where={it}")));
        command.args(self.is_auto.then_some("--auto"));
        if self.through_cat {
            command.args(["--", "cat"]);
        } else {
            command.args(["--from-start", &format!("--pid={}", ended.id()), "--file"]);
        }
        let start = Instant::now();
        let output = stdout_of(command.arg(self.log));
        let time = start.elapsed();
        ended.wait()?;
        Ok((output?, time))
    }
}

/// The peak memory of `binary`, which `run` gives its arguments. GNU time forks it, because a
/// child's peak starts at the size of its parent, and we are big.
pub(super) fn peak_kib<T>(binary: &Path, run: impl FnOnce(Command) -> Result<T>) -> Result<u64> {
    stdout_of(Command::new("time").arg("--version"))
        .context("peak memory needs GNU time, which most distributions package as `time`")?;
    let peak = NamedTempFile::new()?;
    let mut command = Command::new("time");
    command.args(["--format=%M", "--output"]).arg(peak.path()).arg(binary);
    run(command)?;
    Ok(std::fs::read_to_string(peak)?.trim().parse()?)
}

/// The program that a scan is compared with.
pub(super) struct Peer {
    pub(super) name: String,
    /// A pipeline of one command or more.
    stages: Vec<Command>,
}

impl Peer {
    /// Searches the scan's source for its pattern.
    pub(super) fn ripgrep(scan: &Scan, options: &[&str]) -> Result<Self> {
        let name = format!("rg {} {}", ripgrep_version()?, options.join(" "));
        let mut rg = Command::new("rg");
        rg.arg("--no-config").args(options).arg(scan.pattern.unwrap_or_default());
        if scan.through_cat {
            let mut cat = Command::new("cat");
            cat.arg(scan.log);
            return Ok(Self { name: format!("cat | {name}"), stages: vec![cat, rg] });
        }
        rg.arg(scan.log);
        Ok(Self { name, stages: vec![rg] })
    }

    pub(super) fn jq(log: &Path, test: &str) -> Result<Self> {
        let version = stdout_of(Command::new("jq").arg("--version")).context("put jq on PATH")?;
        let mut jq = Command::new("jq");
        jq.args(["-c", &format!("select({test})")]).arg(log);
        Ok(Self { name: format!("{} -c 'select({test})'", version.trim()), stages: vec![jq] })
    }

    pub(super) fn every_line(log: &Path) -> Self {
        let mut cat = Command::new("cat");
        cat.arg(log);
        Self { name: "cat".to_owned(), stages: vec![cat] }
    }

    /// Its output is thrown away, so that our reading it cannot slow it.
    pub(super) fn time(&mut self) -> Result<Duration> {
        let start = Instant::now();
        self.run(Stdio::null(), |_| Ok(()))?;
        Ok(start.elapsed())
    }

    /// The number of lines that it found, if they are those of the notices.
    pub(super) fn agrees_with(&mut self, notices: &[Notice]) -> Result<u64> {
        self.run(Stdio::piped(), |output| {
            same_lines::check(notices, BufReader::new(output.context("no pipe")?))
        })
    }

    fn run<T>(
        &mut self,
        output: Stdio,
        read: impl FnOnce(Option<ChildStdout>) -> Result<T>,
    ) -> Result<T> {
        let outputs = (1..self.stages.len()).map(|_| Stdio::piped()).chain([output]);
        let (mut children, mut pipe) = (Vec::new(), None);
        for (stage, output) in self.stages.iter_mut().zip(outputs) {
            let input = pipe.take().map_or_else(Stdio::null, Stdio::from);
            let mut child = stage.stdin(input).stdout(output).spawn()?;
            // A command holds on to its input, and that would keep the pipe open.
            stage.stdin(Stdio::null());
            pipe = child.stdout.take();
            children.push(child);
        }
        let result = read(pipe);
        let statuses = children.iter_mut().map(|it| it.wait()).collect::<io::Result<Vec<_>>>()?;
        let value = result?;
        ensure!(statuses.iter().all(|status| status.success()), "`{}` failed", self.name);
        Ok(value)
    }
}

fn ripgrep_version() -> Result<String> {
    let fix = format!(
        "put ripgrep {OLDEST_RIPGREP} or later on PATH: \
         `cargo install --locked --features pcre2 ripgrep`, or conda-forge's `ripgrep`"
    );
    let banner = stdout_of(Command::new("rg").arg("--version")).context(fix.clone())?;
    let version = banner.split_whitespace().nth(1).unwrap_or_default();
    let major = version.split('.').next().and_then(|major| major.parse::<u32>().ok());
    ensure!(major >= Some(OLDEST_RIPGREP), "ripgrep {version} is too old; {fix}");
    Ok(version.to_owned())
}
