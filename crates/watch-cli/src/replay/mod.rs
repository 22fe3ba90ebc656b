//! `watch replay`: what a watch would have cost on an old log.

mod assignment;
mod feed;
mod lines;
mod log;
mod report;
mod timed_log;

use std::path::PathBuf;
use std::time::SystemTime;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::Timestamp;
use serde::Serialize;
use watch_jobs::{Limits, Replay, Span};

use crate::args::ReplayArgs;
use crate::console::{print, tell};
use crate::failure::Failure;
use assignment::AssignedWatch;
use feed::{Feed, system_time};
use lines::split_lines;
use log::LogReader;
use report::{Comparison, Cost, CostReport, LogExtent};
use timed_log::TimedLog;

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum ReplayEvent<'a> {
    Wake { time: String, text: &'a str },
    Summary { lines: u64, heard: u64, wakes: u64, bytes: u64, seconds: u64 },
}

pub(crate) async fn run(args: &ReplayArgs) -> Result<(), Failure> {
    let (watches, limits) = args.watches()?;
    let paths = match &args.logs[..] {
        [] => assignment::own_files(&watches)?,
        named => named.to_vec(),
    };
    let watches = assignment::assign(watches, &paths)?;
    // A bad option is refused before any log is read, which for stdin may take long.
    armed(&watches, &limits, SystemTime::UNIX_EPOCH)?;
    let progress = progress_bar(args.json);
    let logs = with_times(args, open(&paths, &watches, &progress)?)?;
    let start = logs.iter().filter_map(TimedLog::start).min().unwrap_or(Timestamp::UNIX_EPOCH);
    let mut replay = armed(&watches, &limits, system_time(start))?;

    let specs = watches.iter().map(|watch| &watch.spec);
    let comparison = Comparison::worth_making(specs).filter(|_| !args.json);
    if let Some(comparison) = comparison {
        replay.compare_with(|spec| comparison.applied_to(spec));
    }
    let mut report = CostReport::new(&limits);
    let mut feed = Feed::new(replay, logs, start)?;
    while !feed.replay.has_settled() && feed.step()? {
        take_wakes(&mut feed.replay, &mut report, args.json).await?;
    }
    feed.replay.finish();
    take_wakes(&mut feed.replay, &mut report, args.json).await?;
    progress.finish_and_clear();

    for log in feed.logs().filter(|log| log.has_run_backwards()) {
        tell(&format!(
            "the time of {} runs backwards in places; those lines count as coming at once",
            log.name()
        ));
    }
    let length = feed.clock.duration_since(start).unsigned_abs();
    let (lines, heard) = feed.replay.lines();
    if args.json {
        let Cost { wakes, bytes } = report.cost;
        return print_event(&ReplayEvent::Summary {
            lines,
            heard,
            wakes,
            bytes,
            seconds: length.as_secs(),
        })
        .await;
    }
    print(report.text(LogExtent { start, length, lines, heard }, comparison)).await
}

fn armed(watches: &[AssignedWatch], limits: &Limits, start: SystemTime) -> Result<Replay, Failure> {
    let mut replay = Replay::new(limits, start);
    for watch in watches {
        replay.arm(&watch.spec, &watch.logs)?;
    }
    Ok(replay)
}

/// Shows only on a terminal, and not among JSON that goes to the same one.
fn progress_bar(json: bool) -> ProgressBar {
    if json && std::io::IsTerminal::is_terminal(&std::io::stdout()) {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left");
    let style = style.expect("the template is valid");
    ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// A log has the encoding that the first of its watches to name one gives it.
fn open(
    paths: &[PathBuf],
    watches: &[AssignedWatch],
    progress: &ProgressBar,
) -> Result<Vec<LogReader>, Failure> {
    let open_one = |(stream, path): (u64, &PathBuf)| {
        let reads = |watch: &&AssignedWatch| watch.logs.iter().any(|log| log.stream == stream);
        let encoding = watches.iter().filter(reads).find_map(|it| it.spec.encoding.as_deref());
        LogReader::open(path, encoding, progress)
    };
    (0..).zip(paths).map(open_one).collect()
}

fn with_times(args: &ReplayArgs, logs: Vec<LogReader>) -> Result<Vec<TimedLog>, Failure> {
    if let Some(Span(pace)) = args.pace {
        return Ok(logs.into_iter().map(|log| TimedLog::paced(log, pace)).collect());
    }
    let (mut timed, mut has_text, mut has_format) = (Vec::new(), false, false);
    for mut log in logs {
        let block = log.block()?;
        has_text |= !block.trim_ascii().is_empty();
        // Only some of the logs may need the format, and looking for it in vain is slow.
        let format = args.time_format.as_ref();
        let format = format.filter(|format| split_lines(block).any(|line| format.occurs_in(line)));
        has_format |= format.is_some();
        timed.push(TimedLog::by_own_times(log, format.cloned()));
    }
    if args.time_format.is_some() && has_text && !has_format {
        return Err(Failure::refused(
            "no line has a time in that --time-format; correct it, leave it out, or put the lines \
             apart with --pace 1s",
        ));
    }
    timed.into_iter().collect()
}

async fn take_wakes(
    replay: &mut Replay,
    report: &mut CostReport,
    json: bool,
) -> Result<(), Failure> {
    while let Some(wake) = replay.poll_wake() {
        let time = Timestamp::try_from(wake.time).unwrap_or(Timestamp::MAX);
        report.cost.add(&wake);
        if json {
            print_event(&ReplayEvent::Wake { time: format!("{time:.3}"), text: &wake.text })
                .await?;
        } else {
            report.add(time, &wake);
        }
    }
    while let Some(wake) = replay.poll_compared_wake() {
        report.compared_cost.add(&wake);
    }
    Ok(())
}

async fn print_event(event: &ReplayEvent<'_>) -> Result<(), Failure> {
    print(serde_json::to_string(event).map_err(Failure::refused)?).await
}
