//! Measures the binary beside its peers, and prints each figure with its target.

mod commands;
mod cooldown;
mod corpus;
mod durable;
mod every_line;
pub(crate) mod fleet;
mod hung_mount;
mod idle;
mod latency;
mod listener;
mod many_files;
mod posts;
mod replay;
mod report;
mod same_lines;
mod scan;
mod service_log;
mod throughput;

use std::path::PathBuf;

use anyhow::Result;
use bytesize::ByteSize;
use clap::ValueEnum;

use self::corpus::{Corpus, Style};
use self::report::Report;
use self::throughput::Throughput;
use crate::procfs;
use crate::workspace::Binary;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Repeat this folder's *.log files instead of generating lines
    #[arg(long, value_name = "FOLDER")]
    logs: Option<PathBuf>,
    /// The size of the log to scan
    #[arg(long, default_value = "1GB")]
    size: ByteSize,
    /// How many times each program scans it; the median counts
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Measure only these cases
    #[arg(long, value_name = "CASE", num_args = 1..)]
    only: Vec<Case>,
    #[command(flatten)]
    binary: Binary,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Case {
    /// Rare matches in a file, against ripgrep
    File,
    /// Every line heard and folded, against ripgrep's search for the words of a failure
    Flood,
    /// `--auto` on a file and on a command, against the same
    Auto,
    /// `watch replay --auto` against the same, at a tenth of the size
    ReplayAuto,
    /// Rare matches in a command's output
    Command,
    /// Rare matches among escape codes
    Coloured,
    /// Rare matches in lines that end in CRLF
    Crlf,
    /// A pattern with lookaround, against ripgrep's PCRE2
    Lookaround,
    /// A flood with secrets in every line, at a tenth of the size
    Masking,
    /// `--where` on JSON lines with rare matches, against jq, at a tenth of the size
    Where,
    /// Time and peak memory at a tenth of the size and at the whole
    Scaling,
    /// A lone line from write to notice, against tail and grep
    Latency,
    /// A quiet watch's latency beside a flooding one
    Neighbour,
    /// A quiet watch's latency beside a slow pattern, on 3,000 lines and on 30,000
    SlowPattern,
    /// The bytes that a daemon writes for one line, with a full backlog
    OneLine,
    /// The bytes that a daemon writes under a steady stream of heard lines
    Steady,
    /// The bytes that a daemon writes for one new line of a repeated command
    Every,
    /// The memory and disk that a full queue of one-character lines takes
    Queue,
    /// The posts that a daemon accepts in a second, from 1 sender and from 64
    Posts,
    /// The CPU that one line takes among many quiet watches
    Crowd,
    /// `watch arm` on a quiet file
    Idle,
    /// A quiet file with `auto` against one without, in `watch arm` and in a daemon
    IdleAuto,
    /// A daemon with 1,000 quiet file watches
    Daemon,
    /// The wakes of a day of one error, with a cooldown
    Cooldown,
    /// `watch replay` on rare matches, against `watch arm`
    Replay,
    /// The wakes of `watch replay`, against a daemon's in real time
    ReplayLive,
    /// Booting with 10,000 file watches in one folder, and with up to ten times as many
    Boot,
    /// Booting with 500 file watches in a folder of 20,000 files, and with ten times both
    CrowdedBoot,
    /// One glob over 10,000 files and over 100,000, with 1,024 descriptors
    Glob,
    /// A quiet watch beside 1 and 10 on a mount that hangs; needs bindfs
    HungMount,
    /// The CPU of `status`, `reload`, `kill --all` and other commands, at two sizes
    Commands,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    procfs::require()?;
    let binary = &options.binary.locate()?;
    let corpus = &Corpus::new(options.logs.as_deref(), options.size.as_u64())?;
    let throughput = Throughput { binary, corpus, runs: options.runs };
    let cases = if options.only.is_empty() { Case::value_variants() } else { &options.only };
    let mut report = Report::default();
    let outcome = cases.iter().try_for_each(|case| {
        let report = report.begin(case.to_possible_value().unwrap_or_default().get_name());
        match case {
            Case::File => throughput.file(report),
            Case::Flood => throughput.flood(report),
            Case::Auto => throughput.auto(report),
            Case::ReplayAuto => throughput.replay_auto(report),
            Case::Command => throughput.command(report),
            Case::Coloured => throughput.styled(Style::Coloured, 4.0, report),
            Case::Crlf => throughput.styled(Style::Crlf, 1.3, report),
            Case::Lookaround => throughput.lookaround(report),
            Case::Masking => throughput.masking(report),
            Case::Where => throughput.conditions(report),
            Case::SlowPattern => latency::beside_a_slow_pattern(binary, report),
            Case::Scaling => throughput.scaling(report),
            Case::Latency => latency::lone_line(binary, report),
            Case::Neighbour => latency::beside_a_flood(binary, corpus, report),
            Case::OneLine => durable::one_line(binary, report),
            Case::Steady => durable::steady(binary, report),
            Case::Every => durable::repeated_command(binary, report),
            Case::Queue => durable::queue(binary, report),
            Case::Posts => posts::measure(binary, report),
            Case::Crowd => durable::among_quiet_watches(binary, report),
            Case::Boot => many_files::boot(binary, report),
            Case::CrowdedBoot => many_files::boot_in_a_crowd(binary, report),
            Case::Glob => many_files::glob(binary, report),
            Case::HungMount => hung_mount::measure(binary, report),
            Case::Commands => commands::measure(binary, report),
            Case::Idle => idle::arm(binary, report),
            Case::IdleAuto => idle::auto(binary, corpus, report),
            Case::Daemon => idle::daemon(binary, report),
            Case::Cooldown => cooldown::a_day(binary, report),
            Case::Replay => replay::speed(binary, corpus, options.runs, report),
            Case::ReplayLive => replay::beside_a_daemon(binary, report),
        }
    });
    // What was measured before a failure is still worth seeing.
    report.print();
    outcome
}
