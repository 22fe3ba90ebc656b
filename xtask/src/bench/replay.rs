//! `watch replay`: its speed beside `watch arm`, and its wakes beside a daemon's.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use tempfile::NamedTempFile;

use super::corpus::{Corpus, Style};
use super::report::{Figure, Report, Target, median};
use super::scan::{Scan, peak_kib};
use super::throughput::RARE;
use crate::command::stdout_of;
use crate::replayed::{self, line_at};
use crate::scratch_daemon::ScratchDaemon;
use crate::workspace;

const PROFILE: &str = r#"
brief = "Read."

[limits]
wakes = 2
wake_refill = "1700ms"

[agent]
exec = "cat >> wakes; printf '\\0' >> wakes"

[[watch]]
label = "app"
file = "app.log"
pattern = "ERROR"
cooldown = "2250ms"
resolved = "3300ms"
"#;
const LIVE_SECONDS: u64 = 20;

pub(super) fn speed(binary: &Path, corpus: &Corpus, runs: u16, report: &mut Report) -> Result<()> {
    let tenth = with_rising_dates(&corpus.log(Style::Plain, corpus.size / 10)?)?;
    let whole = with_rising_dates(&corpus.log(Style::Plain, corpus.size)?)?;
    let arm = Scan {
        binary,
        log: whole.path(),
        pattern: Some(RARE),
        condition: None,
        is_auto: false,
        through_cat: false,
    };
    let (mut replays, mut arms) = (Vec::new(), Vec::new());
    for _ in 0..runs {
        let start = Instant::now();
        stdout_of(Command::new(binary).args(["replay", "-e", RARE]).arg(whole.path()))?;
        replays.push(start.elapsed());
        arms.push(arm.time()?);
    }
    let (replay, arm) = (median(replays), median(arms));
    report.note("watch replay", Figure::Time(replay));
    report.note("watch arm", Figure::Time(arm));
    report.judge("ratio", Figure::ratio(replay, arm), Target::AtMost(3.0));
    report.note("peak memory for a tenth", peak(binary, tenth.path())?);
    report.note("peak memory for the whole", peak(binary, whole.path())?);
    Ok(())
}

/// The corpus repeats one stretch of time, which would let a replay's clock stand still. In this
/// copy each repeat is on a later day.
pub(super) fn with_rising_dates(log: &Path) -> Result<NamedTempFile> {
    const DATE: &str = "2026-03-14";
    let copy = NamedTempFile::new_in(workspace::target_dir())?;
    let mut writer = BufWriter::new(copy.as_file());
    let (mut day, mut last_minute) = (0, String::new());
    for line in BufReader::new(File::open(log)?).lines() {
        let line = line?;
        let Some(rest) = line.strip_prefix(DATE) else {
            writeln!(writer, "{line}")?;
            continue;
        };
        let minute = rest.get(.."T00:00".len()).unwrap_or_default();
        day += usize::from(*minute < *last_minute);
        minute.clone_into(&mut last_minute);
        writeln!(
            writer,
            "{}-{:02}-{:02}{rest}",
            2026 + day / 336,
            day / 28 % 12 + 1,
            day % 28 + 1
        )?;
    }
    writer.into_inner().map_err(|error| error.into_error())?.sync_all()?;
    Ok(copy)
}

fn peak(binary: &Path, log: &Path) -> Result<Figure> {
    peak_kib(binary, |mut time| stdout_of(time.args(["replay", "-e", RARE]).arg(log)))
        .map(Figure::Kib)
}

/// Lines come on half seconds and deadlines fall between them, so that a little delay in the
/// daemon cannot change which comes first.
pub(super) fn beside_a_daemon(binary: &Path, report: &mut Report) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("app.log");
    let mut log = File::create(&path)?;
    let _daemon = ScratchDaemon::start(binary, folder.path(), PROFILE)?;
    let start = Instant::now();
    for millis in (0..=LIVE_SECONDS * 1000).step_by(500) {
        let message = match millis {
            4000 | 4500 => "ERROR database is gone",
            5000 => "ERROR disk is full",
            18_000 => "ERROR upstream timed out",
            0..12_000 => "ERROR upstream timed out",
            _ => "INFO all is well",
        };
        sleep((start + Duration::from_millis(millis)).saturating_duration_since(Instant::now()));
        log.write_all(line_at(millis, message).as_bytes())?;
    }
    let live = fs::read_to_string(folder.path().join("wakes"))?;
    let live: Vec<_> = live.split_terminator('\0').map(comparable).collect();

    let profile = format!("--profile={}", folder.path().join("profile.toml").display());
    let replayed = replayed::wakes(binary, &path, &[&profile])?;
    let replayed: Vec<_> = replayed.iter().map(|wake| comparable(&wake.text)).collect();
    let mut different = 0;
    for index in 0..live.len().max(replayed.len()) {
        if live.get(index) != replayed.get(index) {
            eprintln!("daemon: {:?}\nreplay: {:?}", live.get(index), replayed.get(index));
            different += 1;
        }
    }
    report.note("wakes of the daemon", Figure::Count(live.len() as u64));
    report.judge("wakes that differ in replay", Figure::Count(different), Target::Exactly(0.0));
    Ok(())
}

/// A wake without the brief that an `exec` agent gets before it, and without its times of day,
/// which are the log's in one case and today's in the other.
fn comparable(prompt: &str) -> String {
    let wake = &prompt[prompt.find("[watch ").unwrap_or(0)..];
    let mut pieces = wake.trim().split(" since ");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| text + piece.get("00:00:00".len()..).unwrap_or(piece))
}
