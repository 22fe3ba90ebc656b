//! What has been said of a command's failures since it last passed, so that none is said twice.

use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use super::likeness::{failure_key, report_key, text_key};
use super::pace::Recurrence;
use super::{Quoting, RunFinding};
use crate::reason::{Blame, Focus, ReasonLine, Transcript, is_failing_verdict};

/// Bounds on the memory. What is forgotten may be said again.
const MAX_SHOWN_LINES: usize = 2048;
const MAX_REPORTS: usize = 8;
const MAX_FAILURES_IN_REPORT: usize = 256;
/// A tool that runs twice for one save fails twice within this.
const SAME_EDIT: Duration = Duration::from_millis(1500);

/// Why a failure may be the outcome of a run of its own, rather than one more of many.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum RunEvidence {
    None,
    /// Its lines came between two silences.
    StoodAlone,
    /// The tool gives verdicts, or waits for edits.
    Watcher,
    /// The tool said that something had changed.
    Rerun,
}

impl RunEvidence {
    /// How many runs in a row may wake for failures that are all known.
    fn repeats_worth_telling(self) -> u32 {
        match self {
            Self::None => 0,
            Self::StoodAlone => 2,
            Self::Watcher => 10,
            Self::Rerun => u32::MAX,
        }
    }
}

/// A reason as it was given, and the failures that it stood for.
#[derive(Debug)]
struct GivenReason {
    failures: BTreeSet<u64>,
    lines: Vec<ReasonLine>,
}

/// How the last run failed.
#[derive(Debug)]
struct FailedRun {
    at: Instant,
    failures: BTreeSet<u64>,
    /// The keys of its whole reason, sorted.
    report: Vec<u64>,
}

#[derive(Debug, Default)]
pub(super) struct ToldFailures {
    shown: foldhash::HashSet<u64>,
    reasons: VecDeque<GivenReason>,
    last_run: Option<FailedRun>,
    /// How often in a row there has been no new failure, and when.
    repeats: u32,
    recurrence: Recurrence,
}

impl ToldFailures {
    pub(super) fn note_shown(&mut self, line: &str) {
        if self.shown.len() >= MAX_SHOWN_LINES {
            self.shown.clear();
        }
        self.shown.insert(text_key(line));
    }

    /// A run may have passed in words that are not known here, so the next is not compared.
    pub(super) fn forget_last_run(&mut self) {
        self.last_run = None;
    }

    /// The lines that say why, without those that the owner has been shown.
    pub(super) fn new_reason(
        &mut self,
        transcript: &Transcript,
        focus: Focus,
        quoting: Quoting,
    ) -> Vec<ReasonLine> {
        let is_shown =
            |line: &str| self.shown.contains(&text_key(line)) || quoting.filter.judge(line).heard;
        let lines = transcript.reason(quoting.room, focus, quoting.redactor, is_shown);
        for (line, _) in said(&lines) {
            self.note_shown(line);
        }
        lines
    }

    /// What to say of the failures in `transcript`, if anything.
    pub(super) fn judge(
        &mut self,
        now: Instant,
        transcript: &Transcript,
        (focus, evidence): (Focus, RunEvidence),
        quoting: Quoting,
    ) -> Option<RunFinding> {
        let failures = failure_keys(transcript);
        let is_known = |key| self.reasons.iter().any(|reason| reason.failures.contains(key));
        if self.reasons.is_empty() || !failures.iter().all(is_known) {
            self.repeats = 0;
            self.recurrence = Recurrence::default();
        } else {
            self.repeats += 1;
            if self.recurrence.is_looping(now) || self.repeats > evidence.repeats_worth_telling() {
                return self.repeat_of(&failures);
            }
        }
        let finding = if evidence == RunEvidence::None {
            RunFinding::Trouble(self.new_reason(transcript, focus, quoting))
        } else {
            self.compare_with_last_run(now, transcript, failures.clone(), focus, quoting)?
        };
        if let RunFinding::Trouble(lines) | RunFinding::Failed { lines, .. } = &finding
            && self.repeats == 0
        {
            self.reasons.truncate(MAX_REPORTS - 1);
            self.reasons.push_front(GivenReason { failures, lines: lines.clone() });
        }
        Some(finding)
    }

    /// The reason that these failures were first given with. A cooldown knows it, and counts it.
    fn repeat_of(&self, failures: &BTreeSet<u64>) -> Option<RunFinding> {
        let first = self.reasons.iter().find(|reason| !reason.failures.is_disjoint(failures));
        Some(RunFinding::Trouble(first.or(self.reasons.front())?.lines.clone()))
    }

    fn compare_with_last_run(
        &mut self,
        now: Instant,
        transcript: &Transcript,
        failures: BTreeSet<u64>,
        focus: Focus,
        quoting: Quoting,
    ) -> Option<RunFinding> {
        let whole = transcript.reason(quoting.room, focus, quoting.redactor, |_| false);
        let mut report: Vec<_> = said(&whole).filter_map(|(line, _)| report_key(line)).collect();
        report.sort_unstable();
        let this = FailedRun { at: now, failures, report };
        let last = self.last_run.take();
        let is_same = last.as_ref().is_some_and(|last| last.report == this.report);
        let is_same_edit = last.as_ref().is_some_and(|last| now - last.at < SAME_EDIT);
        // Failures were only added or only mended. Otherwise shared lines would mislead by their
        // absence, so the reason is given whole.
        let lasting = last
            .map(|last| last.failures)
            .filter(|last| last.is_subset(&this.failures) || last.is_superset(&this.failures));
        self.last_run = Some(this);
        if is_same && is_same_edit {
            return None;
        }
        let still_failing = lasting.as_ref().and_then(|lasting| headline(&whole, lasting));
        if lasting.is_none() {
            self.shown.clear();
        }
        let lines = if is_same { Vec::new() } else { self.new_reason(transcript, focus, quoting) };
        Some(RunFinding::Failed { lines, still_failing })
    }
}

fn said(lines: &[ReasonLine]) -> impl Iterator<Item = (&str, Blame)> {
    lines.iter().filter_map(|line| match line {
        ReasonLine::Said { text, blame } => Some((text.as_str(), *blame)),
        ReasonLine::Omitted(_) => None,
    })
}

/// A count of failures is none of its own, unless nothing else says what went wrong.
fn failure_keys(transcript: &Transcript) -> BTreeSet<u64> {
    let (verdicts, others): (Vec<_>, Vec<_>) =
        transcript.failures().partition(|line| is_failing_verdict(line));
    let lines = if others.is_empty() { verdicts } else { others };
    lines.into_iter().map(failure_key).take(MAX_FAILURES_IN_REPORT).collect()
}

/// The line of a reason that best names one of the `lasting` failures.
fn headline(reason: &[ReasonLine], lasting: &BTreeSet<u64>) -> Option<String> {
    let best = said(reason).max_by_key(|&(line, blame)| {
        (lasting.contains(&failure_key(line)), blame, !line.ends_with(':'), line.len())
    });
    best.map(|(line, _)| line.trim().to_owned())
}
