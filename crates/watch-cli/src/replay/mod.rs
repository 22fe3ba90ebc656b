//! `watch replay`: what a watch would have cost on an old log.

mod feed;
mod lines;
mod log;
mod report;

use std::time::{Duration, SystemTime};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::Timestamp;
use serde::Serialize;
use watch_core::TimeReader;
use watch_jobs::{Overflow, Replay, Span};

use crate::args::ReplayArgs;
use crate::console::{print, tell};
use crate::failure::Failure;
use feed::{FedLog, Feed, Timing, system_time};
use log::LogReader;
use report::{Cost, CostReport, LogExtent};

/// The cooldown that a report tries for a watch that has none.
const TRIED_COOLDOWN: Duration = Duration::from_secs(600);

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum ReplayEvent<'a> {
    Wake { time: String, text: &'a str },
    Summary { lines: u64, heard: u64, wakes: u64, bytes: u64, seconds: u64 },
}

pub(crate) async fn run(args: &ReplayArgs) -> Result<(), Failure> {
    let (spec, limits) = args.watch()?;
    // A bad option is refused before any log is read, which for stdin may take long.
    Replay::new(&spec, &limits, SystemTime::UNIX_EPOCH)?;
    let progress = progress_bar(args.json);
    let mut inputs = open(args, spec.encoding.as_deref(), &progress)?;
    let start = earliest(&mut inputs)?.first().map_or(Timestamp::UNIX_EPOCH, |&(time, _)| time);
    let mut replay = Replay::new(&spec, &limits, system_time(start))?;

    let has_cooldown = spec.cooldown.is_some() || spec.auto == Some(true);
    let other_cooldown = (!has_cooldown).then_some(TRIED_COOLDOWN);
    let mut report = CostReport::default();
    if !args.json && spec.overflow != Overflow::Queue {
        report.other_cost = Some(Cost::default());
        replay.compare_with_cooldown(other_cooldown);
    }
    let mut feed = Feed::new(replay, start);
    while !feed.replay.has_settled() && step(&mut feed, &mut inputs, args.pace.is_some())? {
        take_wakes(&mut feed.replay, &mut report, args.json).await?;
    }
    feed.replay.finish();
    take_wakes(&mut feed.replay, &mut report, args.json).await?;
    drop(inputs);
    progress.finish_and_clear();

    if feed.ran_backwards {
        tell("the log's time runs backwards in places; those lines count as coming at once");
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
    print(report.text(LogExtent { start, length, lines, heard }, other_cooldown)).await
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

fn open(
    args: &ReplayArgs,
    encoding: Option<&str>,
    progress: &ProgressBar,
) -> Result<Vec<FedLog>, Failure> {
    let mut inputs = Vec::new();
    for (stream, path) in (0..).zip(&args.logs) {
        let log = LogReader::open(path, encoding, progress)?;
        let timing = match args.pace {
            Some(Span(pace)) => Timing::Pace(pace, 0),
            None => Timing::Own(TimeReader::new(args.time_format.clone(), log.modified)),
        };
        inputs.push(FedLog::new(log, stream, timing));
    }
    Ok(inputs)
}

/// The inputs that have lines left, by the time of their next.
fn earliest(inputs: &mut [FedLog]) -> Result<Vec<(Timestamp, usize)>, Failure> {
    let mut times = Vec::new();
    for (index, input) in inputs.iter_mut().enumerate() {
        times.extend(input.next_time()?.map(|time| (time, index)));
    }
    times.sort_unstable();
    Ok(times)
}

/// Feeds the next lines, and tells whether there were any. Logs are merged by time, so that
/// rotated ones may be named in any order. Paced ones follow each other.
fn step(feed: &mut Feed, inputs: &mut Vec<FedLog>, is_paced: bool) -> Result<bool, Failure> {
    let candidates = if is_paced { inputs.len().min(1) } else { inputs.len() };
    let times = earliest(&mut inputs[..candidates])?;
    let ended = (0..candidates).find(|index| times.iter().all(|(_, other)| other != index));
    if let Some(index) = ended {
        let input = inputs.remove(index);
        feed.close(&input);
        if let Some(next) = inputs.first_mut() {
            next.follow(&input);
        }
    } else if let Some(&(_, index)) = times.first() {
        feed.feed(&mut inputs[index], times.get(1).map(|&(time, _)| time))?;
    }
    Ok(candidates > 0)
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
        report.other_cost.get_or_insert_default().add(&wake);
    }
    Ok(())
}

async fn print_event(event: &ReplayEvent<'_>) -> Result<(), Failure> {
    print(serde_json::to_string(event).map_err(Failure::refused)?).await
}
