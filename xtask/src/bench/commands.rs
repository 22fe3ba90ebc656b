//! What each command costs at a usual size and at ten times it.

use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde_json::Value;
use tempfile::TempDir;

use super::many_files::{cpu_time_once_idle, most_file_watches};
use super::report::{Figure, Report, Target};
use super::service_log;
use crate::command::stdout_of;
use crate::scratch_daemon::{ScratchDaemon, state_folder};
use crate::wait;

/// The usual size. Each watch holds a line, and one of them knows the kinds.
const WATCHES: usize = 600;
const KINDS: usize = 200;
const PAST_WAKES: usize = 2000;
const LOG_LINES: usize = 50_000;
const PROFILES: usize = 10;
/// Ten times the work, with room for larger maps and for noise.
const MOST_GROWTH: f64 = 15.0;

pub(super) fn measure(binary: &Path, report: &mut Report) -> Result<()> {
    let most = most_file_watches()?;
    ensure!(most >= 10 * WATCHES, "there are descriptors for {most} watches; raise `ulimit -Hn`");
    let (usual, large) = (costs(binary, 1)?, costs(binary, 10)?);
    for ((what, usual), (_, large)) in usual.into_iter().zip(large) {
        let linear = (usual.as_secs_f64() * 1e3 * MOST_GROWTH).ceil();
        report.note(&what, Figure::Time(usual));
        report.judge("  at ten times the size", Figure::Time(large), Target::AtMost(linear));
    }
    Ok(())
}

fn costs(binary: &Path, scale: usize) -> Result<Vec<(String, Duration)>> {
    let site = Site::new(binary, scale)?;
    let mut costs = Vec::new();
    let mut time = |words: &str, change: &str| -> Result<()> {
        costs.push((format!("{words}{change}: CPU"), site.cpu_time_of(words)?));
        Ok(())
    };
    for words in ["init shop --exec cat -f old.log", "doctor", "replay old.log --auto"] {
        time(words, "")?;
    }
    for words in ["check", "mute --for 1h -e noise", "status", "list", "history", "report"] {
        time(words, "")?;
    }
    for words in ["why w0", "why w0 ERROR", "unmute", "retry", "reload"] {
        time(words, "")?;
    }
    fs::write(site.folder.path().join("profile.toml"), profile(scale, "relabelled"))?;
    time("reload", " with new labels")?;
    time("kill --all", "")?;
    costs.push(("the slowest answer during kill --all".into(), site.slowest_answer_during_kill()?));
    Ok(costs)
}

fn profile(scale: usize, label: &str) -> String {
    let watch = |number| {
        format!("[[watch]]\nlabel = '{label}{number}'\nfile = '{number}.log'\ncooldown = '1h'\n")
    };
    let watches: String = (0..WATCHES * scale).map(watch).collect();
    format!("[limits]\nmax_watches = {}\nmax_notice_bytes = 65536\n{watches}", WATCHES * scale)
}

/// A home with profiles, an old log, and a daemon that has been in use.
struct Site<'a> {
    binary: &'a Path,
    daemon: ScratchDaemon,
    folder: TempDir,
}

impl<'a> Site<'a> {
    fn new(binary: &'a Path, scale: usize) -> Result<Self> {
        let folder = TempDir::new()?;
        let log = service_log::lines().take(LOG_LINES * scale).map(|line| line + "\n");
        fs::write(folder.path().join("old.log"), log.collect::<String>())?;
        for number in 0..WATCHES * scale {
            File::create(folder.path().join(format!("{number}.log")))?;
        }
        let daemon = ScratchDaemon::start(binary, folder.path(), &profile(scale, "w"))?;
        let site = Self { binary, daemon, folder };
        for number in 0..PROFILES * scale {
            site.run(&format!("init other{number} --exec cat -f old.log"))?;
        }
        site.tell_kinds(0..1)?;
        site.repeat_history(PAST_WAKES * scale)?;
        for first in (1..KINDS * scale).step_by(KINDS) {
            site.tell_kinds(first..first + KINDS)?;
        }
        for number in 0..WATCHES * scale {
            site.append(number, "ERROR upstream closed\n")?;
        }
        let has_heard = || Ok(site.daemon.jobs()?.iter().all(|job| job.heard > 0));
        wait::until("every watch to hold a line", has_heard)?;
        Ok(site)
    }

    fn append(&self, watch: usize, lines: &str) -> Result<()> {
        let log = self.folder.path().join(format!("{watch}.log"));
        Ok(File::options().append(true).open(log)?.write_all(lines.as_bytes())?)
    }

    fn tell_kinds(&self, numbers: Range<usize>) -> Result<()> {
        let line = |number: usize| {
            let letter = |digit| char::from(digit - b'0' + b'a');
            let word: String = number.to_string().bytes().map(letter).collect();
            format!("ERROR {word}x of {word}y and {word}z broke\n")
        };
        self.append(0, &numbers.map(line).collect::<String>())?;
        self.run("wait").map(drop)
    }

    /// Fills the history with copies of its only wake.
    fn repeat_history(&self, wakes: usize) -> Result<()> {
        let state = fs::read_dir(state_folder(self.folder.path()).join("watch"))?.next();
        let path = state.context("the daemon has no state")??.path().join("history.jsonl");
        let mut wake: Value = wait::find("the history", || {
            Ok(fs::read(&path).ok().and_then(|line| serde_json::from_slice(&line).ok()))
        })?;
        let copy = |id: usize| {
            wake["wake"] = id.into();
            format!("{wake}\n")
        };
        Ok(fs::write(&path, (1..=wakes).map(copy).collect::<String>())?)
    }

    fn run(&self, words: &str) -> Result<String> {
        let (name, arguments) = words.split_once(' ').unwrap_or((words, ""));
        let home = self.folder.path();
        let mut command = match name {
            "init" | "doctor" | "replay" => {
                // `doctor` must not find the harnesses of whoever runs this.
                let mut command = Command::new(self.binary);
                command.arg(name).current_dir(home).env_clear().env("PATH", "/usr/bin:/bin");
                command
            }
            _ => self.daemon.command(name),
        };
        stdout_of(command.env("HOME", home).args(arguments.split_whitespace()))
    }

    /// That of the command, and of the daemon until it is idle again.
    fn cpu_time_of(&self, words: &str) -> Result<Duration> {
        let so_far = || -> Result<Duration> {
            let children = getrusage(UsageWho::RUSAGE_CHILDREN)?;
            let micros = (children.user_time() + children.system_time()).num_microseconds();
            let daemon = cpu_time_once_idle(self.daemon.process.pid()?)?;
            Ok(daemon + Duration::from_micros(micros.try_into()?))
        };
        let before = so_far()?;
        self.run(words)?;
        Ok(so_far()? - before)
    }

    /// The question is `watch retry`, which has nothing to do.
    fn slowest_answer_during_kill(&self) -> Result<Duration> {
        self.run("reload")?;
        cpu_time_once_idle(self.daemon.process.pid()?)?;
        std::thread::scope(|threads| {
            let kill = threads.spawn(|| self.run("kill --all"));
            let mut slowest = Duration::ZERO;
            while !kill.is_finished() {
                let start = Instant::now();
                self.run("retry")?;
                slowest = slowest.max(start.elapsed());
            }
            kill.join().ok().context("the kill has panicked")??;
            Ok(slowest)
        })
    }
}
