//! The cases in which every line is judged, beside the search that people would use instead.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::corpus::Style;
use super::replay::with_rising_dates;
use super::report::{Figure, Report, Target};
use super::scan::{Peer, Scan, peak_kib};
use super::throughput::Throughput;
use crate::command::stdout_of;

const WORDS_OF_FAILURE: &str = "error|exception|fatal|panic|critical|traceback";
const TARGET: Target = Target::AtMost(6.0);

impl Throughput<'_> {
    pub(super) fn flood(&self, report: &mut Report) -> Result<()> {
        let log = self.corpus.log(Style::Plain, self.corpus.size)?;
        let scan = self.scan(&log, None);
        let heard = Peer::every_line(&log).agrees_with(&scan.notices()?)?;
        report.note("lines heard", Figure::Count(heard));
        self.against_words("watch arm", &log, || scan.time(), report)?;
        report.judge("peak memory", Figure::Kib(scan.peak_kib()?), Target::Under(32.0));
        Ok(())
    }

    pub(super) fn auto(&self, report: &mut Report) -> Result<()> {
        let log = self.corpus.log(Style::Plain, self.corpus.size)?;
        for (name, through_cat) in [("a file", false), ("a command", true)] {
            let scan = Scan { is_auto: true, through_cat, ..self.scan(&log, None) };
            self.against_words(name, &log, || scan.time(), report)?;
        }
        Ok(())
    }

    /// The further apart the lines are, the more timers and censuses each one costs.
    pub(super) fn replay_auto(&self, report: &mut Report) -> Result<()> {
        let [hundredth, tenth] = [100, 10].map(|part| self.corpus.size / part);
        let (small, log) =
            (self.corpus.log(Style::Plain, hundredth)?, self.corpus.log(Style::Plain, tenth)?);
        let dated = self.corpus.is_generated().then(|| with_rising_dates(&log)).transpose()?;
        let paced = ["--pace=1ms", "--pace=1s"].map(|pace| (Some(pace), log.as_path()));
        for (pace, log) in paced.into_iter().chain(dated.iter().map(|log| (None, log.path()))) {
            let time = || {
                let start = Instant::now();
                stdout_of(
                    Command::new(self.binary).args(["replay", "--auto"]).args(pace).arg(log),
                )?;
                Ok(start.elapsed())
            };
            self.against_words(pace.unwrap_or("its own times"), log, time, report)?;
        }
        for (size, log) in [("a tenth of it", &small), ("the whole", &log)] {
            let peak = peak_kib(self.binary, |mut time| {
                stdout_of(time.args(["replay", "--auto", "--pace=1ms"]).arg(log))
            })?;
            report.note(&format!("peak memory for {size}"), Figure::Kib(peak));
        }
        Ok(())
    }

    fn against_words(
        &self,
        name: &str,
        log: &Path,
        time: impl FnMut() -> Result<Duration>,
        report: &mut Report,
    ) -> Result<()> {
        let mut peer = Peer::ripgrep(&self.scan(log, Some(WORDS_OF_FAILURE)), &["-i"])?;
        // This untimed pass brings the log into the page cache.
        peer.time()?;
        self.compare((name, time), &mut peer, log, TARGET, report)
    }
}
