//! The cases with thousands of files: booting, and one glob over them all.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::Signal;
use nix::unistd::Pid;
use tempfile::TempDir;

use super::report::{Figure, Report, Target};
use crate::process::Process;
use crate::scratch_daemon::ScratchDaemon;
use crate::{procfs, wait};

/// What the daemon needs besides one descriptor for each file.
const SPARE_DESCRIPTORS: u64 = 100;
/// Two slow checks of the largest glob.
const IDLE_SPAN: Duration = Duration::from_secs(90);

/// 10,000 watches in one folder, and ten times as many as far as the limit on descriptors goes.
pub(super) fn boot(binary: &Path, report: &mut Report) -> Result<()> {
    let most = most_file_watches()?.min(100_000);
    ensure!(
        most >= 10_000,
        "there are descriptors for {most} of 10,000 watches; raise `ulimit -Hn`"
    );
    boot_watches(
        binary,
        (10_000, 10_000),
        [Target::AtMost(2000.0), Target::AtMost(100.0)],
        report,
    )?;
    boot_watches(binary, (most, most), [Target::None; 2], report)
}

/// Raises the limit on descriptors, and returns how many file watches it has room for.
pub(super) fn most_file_watches() -> Result<usize> {
    let (_, limit) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, limit, limit)?;
    Ok(usize::try_from(limit.saturating_sub(SPARE_DESCRIPTORS))?)
}

pub(super) fn boot_in_a_crowd(binary: &Path, report: &mut Report) -> Result<()> {
    boot_watches(binary, (500, 20_000), [Target::Under(1000.0), Target::None], report)?;
    boot_watches(binary, (5000, 200_000), [Target::None; 2], report)
}

/// The first boot, and the second, which resumes every cursor.
fn boot_watches(
    binary: &Path,
    (watches, files): (usize, usize),
    [cpu, memory]: [Target; 2],
    report: &mut Report,
) -> Result<()> {
    let folder = with_logs(files)?;
    let mut profile = format!("[limits]\nmax_watches = {watches}\n");
    for number in 0..watches {
        profile += &format!("[[watch]]\nfile = 'logs/{number}.log'\npattern = 'ERROR|FATAL'\n");
    }
    for boot in ["first boot", "second boot"] {
        let mut daemon = ScratchDaemon::start(binary, folder.path(), &profile)?;
        let pid = daemon.process.pid()?;
        let what = format!("{boot} of {watches} watches among {files} files");
        report.judge(&format!("{what}: CPU"), Figure::Time(cpu_time_once_idle(pid)?), cpu);
        report.judge(
            &format!("{what}: peak memory"),
            Figure::Kib(procfs::peak_resident_kib(pid)?),
            memory,
        );
        let running = daemon.jobs()?.iter().filter(|job| job.status == "running").count();
        ensure!(running == watches, "only {running} of {watches} watches are running");
        daemon.process.stop(Signal::SIGTERM)?;
    }
    Ok(())
}

pub(super) fn glob(binary: &Path, report: &mut Report) -> Result<()> {
    glob_over(binary, 10_000, [Target::Under(2000.0), Target::Under(64.0)], report)?;
    glob_over(binary, 100_000, [Target::None; 2], report)
}

fn glob_over(
    binary: &Path,
    files: usize,
    [cpu, memory]: [Target; 2],
    report: &mut Report,
) -> Result<()> {
    let folder = with_logs(files)?;
    let script = r#"ulimit -n 1024 && exec "$0" arm --json --glob 'logs/*.log' -e ERROR"#;
    let mut command = Command::new("sh");
    command.args(["-c", script]).arg(binary).current_dir(folder.path());
    let mut process = Process::spawn(&mut command, &folder.path().join("arm"))?;
    process.prints(r#""armed""#)?;
    let pid = process.pid()?;
    let armed = cpu_time_once_idle(pid)?;
    report.judge(&format!("arming on {files} files: CPU"), Figure::Time(armed), cpu);

    // The oldest file is not among those that stay open.
    File::options()
        .append(true)
        .open(folder.path().join("logs/0.log"))?
        .write_all(b"ERROR at last\n")?;
    process.prints("ERROR at last")?;
    let (before, start) = (procfs::cpu_time(pid)?, Instant::now());
    sleep(IDLE_SPAN * files as u32 / 100_000);
    let share = (procfs::cpu_time(pid)? - before).div_duration_f64(start.elapsed()) * 100.0;
    report.note("share of a core while idle", Figure::Percent(share));
    report.judge("peak memory", Figure::Kib(procfs::peak_resident_kib(pid)?), memory);
    report.note("descriptors", Figure::Count(procfs::descriptors(pid)?.len() as u64));
    Ok(())
}

fn with_logs(count: usize) -> Result<TempDir> {
    let folder = TempDir::new()?;
    fs::create_dir(folder.path().join("logs"))?;
    for number in 0..count {
        fs::write(folder.path().join(format!("logs/{number}.log")), "started\n")?;
    }
    Ok(folder)
}

/// Setting up watches and saving go on after the word that all is armed.
pub(super) fn cpu_time_once_idle(pid: Pid) -> Result<Duration> {
    wait::find("the work of starting to end", || {
        let before = procfs::cpu_time(pid)?;
        sleep(Duration::from_millis(1200));
        let after = procfs::cpu_time(pid)?;
        Ok((after - before < Duration::from_millis(10)).then_some(before))
    })
}
