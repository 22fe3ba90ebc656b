//! The cases that scan a large log.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use bytesize::ByteSize;

use super::corpus::{Corpus, IN_SECRETS, Style};
use super::report::{Figure, Report, Target, median};
use super::scan::{Peer, Scan};

pub(super) const RARE: &str = "OutOfMemory|Traceback|segfault at [0-9a-f]+";
const LOOKAROUND: &str = "OutOfMemory(?!Exception)|(?<=segfault at )[0-9a-f]+";

pub(super) struct Throughput<'a> {
    pub(super) binary: &'a Path,
    pub(super) corpus: &'a Corpus,
    pub(super) runs: u16,
}

impl Throughput<'_> {
    pub(super) fn file(&self, report: &mut Report) -> Result<()> {
        self.against_ripgrep(Style::Plain, Target::AtMost(1.0), report)
    }

    pub(super) fn styled(&self, style: Style, ratio: f64, report: &mut Report) -> Result<()> {
        self.against_ripgrep(style, Target::AtMost(ratio), report)
    }

    pub(super) fn command(&self, report: &mut Report) -> Result<()> {
        let log = self.corpus.log(Style::Plain, self.corpus.size)?;
        let scan = Scan { through_cat: true, ..self.scan(&log, Some(RARE)) };
        self.race(&scan, Peer::ripgrep(&scan, &["--line-buffered"])?, Target::None, report)
    }

    pub(super) fn lookaround(&self, report: &mut Report) -> Result<()> {
        let log = self.corpus.log(Style::Plain, self.corpus.size)?;
        let scan = self.scan(&log, Some(LOOKAROUND));
        self.race(&scan, Peer::ripgrep(&scan, &["--no-mmap", "--pcre2"])?, Target::None, report)
    }

    pub(super) fn masking(&self, report: &mut Report) -> Result<()> {
        let size = self.corpus.size / 10;
        let log = self.corpus.log(Style::Secrets, size)?;
        let scan = self.scan(&log, None);
        let notices = scan.notices()?;
        for line in notices.iter().flat_map(|notice| &notice.lines) {
            ensure!(
                line.contains("[redacted]") && !line.contains(IN_SECRETS),
                "not masked: {line}"
            );
        }
        let time = median((0..self.runs).map(|_| scan.time()).collect::<Result<_>>()?);
        let heard = notices.iter().map(|notice| notice.count).sum();
        report.note(
            &format!("lines heard in {}", ByteSize(size).display().si()),
            Figure::Count(heard),
        );
        let speed = size as f64 / time.as_secs_f64() / 1e6;
        report.judge("MB a second", Figure::Count(speed as u64), Target::AtLeast(50.0));
        Ok(())
    }

    pub(super) fn conditions(&self, report: &mut Report) -> Result<()> {
        let log = self.corpus.log(Style::Json, self.corpus.size / 10)?;
        for (ours, theirs) in
            [("level=error", r#".level == "error""#), ("http.status>=500", ".http.status >= 500")]
        {
            let scan = Scan { condition: Some(ours), ..self.scan(&log, None) };
            self.race(&scan, Peer::jq(&log, theirs)?, Target::AtMost(0.1), report)?;
        }
        Ok(())
    }

    pub(super) fn scaling(&self, report: &mut Report) -> Result<()> {
        let tenth = self.corpus.log(Style::Plain, self.corpus.size / 10)?;
        let whole = self.corpus.log(Style::Plain, self.corpus.size)?;
        let auto = Scan { is_auto: true, ..self.scan(&whole, None) };
        for (work, large) in [
            ("rare matches", self.scan(&whole, Some(RARE))),
            ("flood", self.scan(&whole, None)),
            ("auto on a file", auto),
            ("auto on a command", Scan { through_cat: true, ..auto }),
        ] {
            let small = Scan { log: &tenth, ..large };
            let (small_kib, large_kib) = (small.peak_kib()?, large.peak_kib()?);
            let (small_time, large_time) = self.in_turn(|| small.time(), || large.time())?;
            for (what, figure) in [
                ("time for a tenth", Figure::Time(small_time)),
                ("time for the whole", Figure::Time(large_time)),
                ("growth in time", Figure::ratio(large_time, small_time)),
                ("peak memory for a tenth", Figure::Kib(small_kib)),
                ("peak memory for the whole", Figure::Kib(large_kib)),
                ("growth in memory", Figure::Ratio(large_kib as f64 / small_kib as f64)),
            ] {
                report.note(&format!("{work}: {what}"), figure);
            }
        }
        Ok(())
    }

    fn against_ripgrep(&self, style: Style, target: Target, report: &mut Report) -> Result<()> {
        let log = self.corpus.log(style, self.corpus.size)?;
        let scan = self.scan(&log, Some(RARE));
        self.race(&scan, Peer::ripgrep(&scan, &["--no-mmap"])?, target, report)
    }

    pub(super) fn scan<'a>(&'a self, log: &'a Path, pattern: Option<&'a str>) -> Scan<'a> {
        Scan {
            binary: self.binary,
            log,
            pattern,
            condition: None,
            is_auto: false,
            through_cat: false,
        }
    }

    fn race(&self, scan: &Scan, mut peer: Peer, target: Target, report: &mut Report) -> Result<()> {
        // This first, untimed pass also brings the log into the page cache.
        let found = peer.agrees_with(&scan.notices()?)?;
        let size = ByteSize(scan.log.metadata()?.len()).display().si();
        report.note(&format!("lines that both found in {size}"), Figure::Count(found));
        self.compare(("watch", || scan.time()), &mut peer, scan.log, target, report)
    }

    pub(super) fn compare(
        &self,
        (name, time): (&str, impl FnMut() -> Result<Duration>),
        peer: &mut Peer,
        log: &Path,
        target: Target,
        report: &mut Report,
    ) -> Result<()> {
        let (ours, theirs) = self.in_turn(time, || peer.time())?;
        let bytes = log.metadata()?.len();
        for (name, time) in [(name, ours), (&peer.name, theirs)] {
            let speed = bytes as f64 / time.as_secs_f64() / 1e6;
            report.note(&format!("{name} ({speed:.0} MB/s)"), Figure::Time(time));
        }
        report.judge("ratio", Figure::ratio(ours, theirs), target);
        Ok(())
    }

    /// The median of each. They alternate, so that a change in the machine's load hits both.
    fn in_turn(
        &self,
        mut first: impl FnMut() -> Result<Duration>,
        mut second: impl FnMut() -> Result<Duration>,
    ) -> Result<(Duration, Duration)> {
        let pairs = (0..self.runs).map(|_| Ok((first()?, second()?)));
        let (firsts, seconds) = pairs.collect::<Result<(Vec<_>, Vec<_>)>>()?;
        Ok((median(firsts), median(seconds)))
    }
}
