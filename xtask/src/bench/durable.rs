//! What a daemon's lines cost beside all that it keeps: bytes written, room and CPU.

use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use tempfile::TempDir;

use super::many_files::most_file_watches;
use super::report::{Figure, Report, Target};
use crate::files::bytes_under;
use crate::scratch_daemon::{ScratchDaemon, state_folder};
use crate::{procfs, wait};

/// Longer than the default window and a turn, so that each line is saved and woken for alone.
const GAP: Duration = Duration::from_millis(400);
/// Enough for SQLite to move its log into the store meanwhile, which writes those pages again.
const LINES: u64 = 60;
const STEADY_SPAN: Duration = Duration::from_secs(30);
/// The boot ends with a first slow check of every file.
const CROWD_SETTLING: Duration = Duration::from_secs(10);
const DAY: Duration = Duration::from_secs(86_400);
/// Every notice is a wake, which costs the most.
const AGENT: &str = "brief = 'Read.'\n[agent]\nexec = 'cat >/dev/null'\n[limits]\nwakes = 100000\n";
/// The default budget lets a wake through each minute.
const RATIONED_AGENT: &str = "brief = 'Read.'\n[agent]\nexec = 'cat >/dev/null'\n[limits]\n";
/// Every notice is held, and merged with those before it.
const NO_AGENT: &str = "[limits]\n";
const OWNERS: [(&str, &str); 3] =
    [("woken", AGENT), ("rationed", RATIONED_AGENT), ("held", NO_AGENT)];

struct Setting {
    daemon: ScratchDaemon,
    log: File,
    folder: TempDir,
}

impl Setting {
    /// The profile's first watch is the one that is measured, and `app.log` is there for it.
    fn start(binary: &Path, profile: &str, prepare: impl Fn(&Path) -> Result<()>) -> Result<Self> {
        let folder = TempDir::new()?;
        let log = File::options().create(true).append(true).open(folder.path().join("app.log"))?;
        prepare(folder.path())?;
        Ok(Self { daemon: ScratchDaemon::start(binary, folder.path(), profile)?, log, folder })
    }

    /// Appends lines of 72 bytes.
    fn write(&mut self, numbers: Range<u64>) -> Result<()> {
        let line = |number| {
            format!("2026-03-01T12:00:00Z ERROR request {number:012} failed: upstream closed\n")
        };
        Ok(self.log.write_all(numbers.map(line).collect::<String>().as_bytes())?)
    }

    fn write_lone_lines(&mut self, first: u64) -> Result<()> {
        for number in first..first + LINES {
            self.write(number..number + 1)?;
            sleep(GAP);
        }
        Ok(())
    }

    fn await_read(&self, lines: u64) -> Result<()> {
        wait::until("the lines to be read", || Ok(self.daemon.jobs()?[0].read >= lines))?;
        sleep(2 * GAP);
        Ok(())
    }

    fn written(&self) -> Result<u64> {
        procfs::bytes_written(self.daemon.process.pid()?)
    }
}

pub(super) fn one_line(binary: &Path, report: &mut Report) -> Result<()> {
    for backlog in [65_536, 655_360] {
        for (name, owner) in OWNERS {
            let profile = format!("{owner}backlog_bytes = {backlog}\n[[watch]]\nfile = 'app.log'");
            let mut setting = Setting::start(binary, &profile, |_| Ok(()))?;
            let full = 2 * backlog / 72;
            setting.write(0..full)?;
            setting.await_read(full)?;
            let before = setting.written()?;
            setting.write_lone_lines(full)?;
            let each = (setting.written()? - before) / LINES;
            setting.await_read(full + LINES)?;
            let what = format!("{name}, with a full backlog of {} KiB", backlog / 1024);
            report.judge(&what, Figure::Kilobytes(each), Target::Under(40.0));
        }
    }
    Ok(())
}

pub(super) fn steady(binary: &Path, report: &mut Report) -> Result<()> {
    for (rate, target) in [(100, Target::Under(8.0)), (1000, Target::None)] {
        for (name, owner) in OWNERS {
            let profile = format!("{owner}[[watch]]\nfile = 'app.log'");
            let mut setting = Setting::start(binary, &profile, |_| Ok(()))?;
            let full = 2000;
            setting.write(0..full)?;
            setting.await_read(full)?;
            let (before, start) = (setting.written()?, Instant::now());
            let mut next = full;
            while start.elapsed() < STEADY_SPAN {
                let due = full + (start.elapsed().as_secs_f64() * f64::from(rate)) as u64;
                setting.write(next..due)?;
                next = due;
                sleep(Duration::from_millis(10));
            }
            let daily =
                (setting.written()? - before) as f64 * DAY.div_duration_f64(start.elapsed());
            setting.await_read(next)?;
            let what = format!("a day of {rate} lines a second, {name}");
            report.judge(&what, Figure::Gigabytes(daily as u64), target);
        }
    }
    Ok(())
}

/// A seen set holds 50,000 lines at the most, so there is no row for ten times as many.
pub(super) fn repeated_command(binary: &Path, report: &mut Report) -> Result<()> {
    for seen in [4_000, 40_000] {
        let profile = format!("{AGENT}[[watch]]\ncommand = 'cat list app.log'\nevery = '200ms'");
        let list: String = (0..seen).map(|number| format!("pod-{number} Running\n")).collect();
        let prepare = |folder: &Path| Ok(fs::write(folder.join("list"), &list)?);
        let mut setting = Setting::start(binary, &profile, prepare)?;
        setting.await_read(2 * seen)?;
        let before = setting.written()?;
        setting.write_lone_lines(0)?;
        let each = (setting.written()? - before) / LINES;
        let what = format!("one new line, with {seen} seen");
        report.judge(&what, Figure::Kilobytes(each), Target::Under(100.0));
    }
    Ok(())
}

pub(super) fn queue(binary: &Path, report: &mut Report) -> Result<()> {
    let targets = [(2, Target::Under(50.0), Target::Under(20.0)), (20, Target::None, Target::None)];
    for (mib, memory, disk) in targets {
        let bytes = mib << 20;
        let profile = format!(
            "[limits]\nmax_queue_bytes = {bytes}\n[[watch]]\nfile = 'app.log'\noverflow = 'queue'"
        );
        let mut setting = Setting::start(binary, &profile, |_| Ok(()))?;
        setting.log.write_all("x\n".repeat(bytes).as_bytes())?;
        setting.daemon.process.prints("is paused")?;
        let peak = procfs::peak_resident_kib(setting.daemon.process.pid()?)?;
        let stored = bytes_under(&state_folder(setting.folder.path())) / 1024;
        let what = format!("a full queue of {mib} MiB");
        report.note(&format!("{what}: lines"), Figure::Count(setting.daemon.jobs()?[0].heard));
        report.judge(&format!("{what}: peak memory"), Figure::Kib(peak), memory);
        report.judge(&format!("{what}: disk"), Figure::Kib(stored), disk);
    }
    Ok(())
}

/// The idle cost of the quiet watches is in the figure too.
pub(super) fn among_quiet_watches(binary: &Path, report: &mut Report) -> Result<()> {
    let mut alone = None;
    for quiet in [0, 400, 4_000, most_file_watches()?.min(40_000)] {
        let mut profile =
            format!("{AGENT}max_watches = {}\n[[watch]]\nfile = 'app.log'\n", quiet + 1);
        let log = |number| format!("service-{}/{number}.log", number / 100);
        for number in 0..quiet {
            profile += &format!("[[watch]]\nfile = '{}'\npattern = 'ERROR'\n", log(number));
        }
        let prepare = |folder: &Path| {
            for number in 0..quiet {
                fs::create_dir_all(folder.join(format!("service-{}", number / 100)))?;
                fs::write(folder.join(log(number)), "started\n")?;
            }
            Ok(())
        };
        let mut setting = Setting::start(binary, &profile, prepare)?;
        sleep(CROWD_SETTLING);
        let pid = setting.daemon.process.pid()?;
        let before = procfs::cpu_time(pid)?;
        setting.write_lone_lines(0)?;
        let each = (procfs::cpu_time(pid)? - before) / LINES as u32;
        setting.await_read(LINES)?;
        let what = format!("CPU for a line and its wake, beside {quiet}");
        report.note(&what, Figure::Time(each));
        match alone {
            Some(alone) => report.judge(
                "against its cost alone",
                Figure::ratio(each, alone),
                Target::AtMost(1.5),
            ),
            None => alone = Some(each),
        }
    }
    Ok(())
}
