//! The cases in which nothing is written.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use nix::unistd::Pid;
use tempfile::TempDir;

use super::corpus::{Corpus, Style};
use super::report::{Figure, Report, Target};
use crate::process::Process;
use crate::procfs::{self, Switches};
use crate::scratch_daemon::ScratchDaemon;

/// Lets the work of starting finish.
const SETTLING: Duration = Duration::from_secs(2);
const ARM_SPAN: Duration = Duration::from_secs(10);
/// Longer, so that a slow sweep over all the files falls inside it.
const DAEMON_SPAN: Duration = Duration::from_secs(60);
/// A whole number of slow checks, so that two processes have as many whenever they began.
const AUTO_SPAN: Duration = Duration::from_secs(18);
/// More than `auto` learns from.
const PAST_BYTES: u64 = 8_000_000;
/// The longest that a watch waits for its past.
const LEARNING: Duration = Duration::from_secs(5);
const WATCHES: usize = 1000;
const WATCHES_PER_FOLDER: usize = 10;

struct Cost {
    switches: u64,
    percent_of_core: f64,
    resident_kib: u64,
}

pub(super) fn arm(binary: &Path, report: &mut Report) -> Result<()> {
    let folder = TempDir::new()?;
    // The log has a folder to itself, so that the output's files cause no events.
    let log = folder.path().join("logs/quiet.log");
    fs::create_dir(folder.path().join("logs"))?;
    File::create(&log)?;
    let mut command = Command::new(binary);
    command.args(["arm", "--json", "--pattern=ERROR", "--file"]).arg(log);
    let mut process = Process::spawn(&mut command, &folder.path().join("arm"))?;
    process.prints(r#""armed""#)?;

    let cost = cost_over(ARM_SPAN, process.pid()?)?;
    let switches = format!("context switches in {ARM_SPAN:?}");
    report.judge(&switches, Figure::Count(cost.switches), Target::AtMost(10.0));
    let private = procfs::private_kib(process.pid()?)?;
    report.judge("private memory", Figure::Kib(private), Target::AtMost(2.0));
    report.note("resident memory", Figure::Kib(cost.resident_kib));
    Ok(())
}

pub(super) fn auto(binary: &Path, corpus: &Corpus, report: &mut Report) -> Result<()> {
    let folder = TempDir::new()?;
    // A copy is as young as a log in use.
    let log = folder.path().join("quiet.log");
    fs::copy(corpus.log(Style::Plain, PAST_BYTES)?, &log)?;
    let arm = |auto: bool| {
        let mut command = Command::new(binary);
        command.args(["arm", "--json", "--pattern=ERROR", "--file"]).arg(&log);
        let mut process =
            Process::spawn(command.args(auto.then_some("--auto")), &folder.path().join("arm"))?;
        process.prints(r#""armed""#)?;
        Ok(process)
    };
    let daemon = |auto: bool| {
        let profile = format!("[[watch]]\nfile = {log:?}\npattern = 'ERROR'\nauto = {auto}");
        let home = folder.path().join(format!("auto-{auto}"));
        fs::create_dir(&home)?;
        Ok(ScratchDaemon::start(binary, &home, &profile)?.process)
    };
    compare_auto("watch arm", arm, report)?;
    compare_auto("a daemon", daemon, report)
}

fn compare_auto(
    host: &str,
    start: impl Fn(bool) -> Result<Process>,
    report: &mut Report,
) -> Result<()> {
    let measure = |auto| -> Result<_> {
        let process = start(auto)?;
        sleep(LEARNING);
        let switches = cost_over(AUTO_SPAN, process.pid()?)?.switches;
        Ok((switches, procfs::private_kib(process.pid()?)?))
    };
    let ((plain_switches, plain_kib), (switches, kib)) = (measure(false)?, measure(true)?);
    let what = format!("{host}: context switches in {AUTO_SPAN:?}");
    report.note(&format!("{what}, without auto"), Figure::Count(plain_switches));
    report.judge(&what, Figure::Count(switches), Target::AtMost(plain_switches as f64));
    report.note(&format!("{host}: private memory, without auto"), Figure::Kib(plain_kib));
    report.judge(&format!("{host}: private memory"), Figure::Kib(kib), Target::Under(4.0));
    Ok(())
}

pub(super) fn daemon(binary: &Path, report: &mut Report) -> Result<()> {
    let folder = TempDir::new()?;
    let daemon = ScratchDaemon::start(binary, folder.path(), &quiet_profile(folder.path())?)?;
    let running = daemon.jobs()?.iter().filter(|job| job.status == "running").count();
    ensure!(running == WATCHES, "only {running} of {WATCHES} watches are running");

    let pid = daemon.process.pid()?;
    let cost = cost_over(DAEMON_SPAN, pid)?;
    let descriptors = procfs::descriptors(pid)?;
    let inotify = descriptors.iter().filter(|it| it.as_os_str() == "anon_inode:inotify").count();
    let share = format!("share of a core over {DAEMON_SPAN:?}");
    report.judge(&share, Figure::Percent(cost.percent_of_core), Target::Under(0.1));
    report.note("context switches", Figure::Count(cost.switches));
    report.judge("resident memory", Figure::Kib(cost.resident_kib), Target::Under(64.0));
    report.judge("inotify instances", Figure::Count(inotify as u64), Target::Exactly(2.0));
    Ok(())
}

/// Creates the files, and returns a profile that watches each.
fn quiet_profile(folder: &Path) -> Result<String> {
    let mut profile = format!("[limits]\nmax_watches = {WATCHES}\n");
    for number in 0..WATCHES {
        let service = format!("service-{}", number / WATCHES_PER_FOLDER);
        let log = format!("{service}/{number}.log");
        fs::create_dir_all(folder.join(service))?;
        fs::write(folder.join(&log), "started\n")?;
        profile += &format!("[[watch]]\nfile = '{log}'\npattern = 'ERROR|FATAL'\n");
    }
    Ok(profile)
}

fn cost_over(span: Duration, pid: Pid) -> Result<Cost> {
    sleep(SETTLING);
    let (switches, cpu_time) = (Switches::of(pid)?, procfs::cpu_time(pid)?);
    sleep(span);
    Ok(Cost {
        switches: Switches::of(pid)?.since(&switches),
        percent_of_core: (procfs::cpu_time(pid)? - cpu_time).div_duration_f64(span) * 100.0,
        resident_kib: procfs::resident_kib(pid)?,
    })
}
