//! Concludes a run: decides what its outcome is, and whether the owner needs to hear of it.

use std::time::{Duration, Instant};

use super::run::{QUIET, Run};
use super::told::{RunEvidence, ToldFailures};
use super::{Attention, KnownState, Observer, Quoting, RunFinding, cues};
use crate::reason::Focus;

/// A server that restarts without a word is taken to be serving again after this.
const LONGEST_RESTART: Duration = Duration::from_secs(30);

impl Observer {
    /// When it next needs [`conclude_if_due`](Self::conclude_if_due). A pass that only a cooldown
    /// cares about can wait for the next line.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.due().filter(|_| self.attention.is_auto())
    }

    fn due(&self) -> Option<Instant> {
        let restarted_at = self.run.restarted_at.filter(|_| self.is_server);
        self.run.due(self.is_serving).or(restarted_at.map(|at| at + LONGEST_RESTART))
    }

    pub(crate) fn conclude_if_due(&mut self, now: Instant, quoting: Quoting) {
        if self.due().is_some_and(|due| due <= now) {
            self.conclude(now, quoting);
        }
    }

    /// As [`conclude_if_due`](Self::conclude_if_due), when more has come. It may have waited in the
    /// pipe while we were not running, so the pause before it does not show that the run was over.
    pub(crate) fn conclude_if_overdue(&mut self, now: Instant, quoting: Quoting) {
        let due = if self.is_serving { self.due() } else { self.run.limit() };
        if due.is_some_and(|due| due <= now) {
            self.conclude(now, quoting);
        }
    }

    /// The command has exited or is being stopped, perhaps to be started again.
    pub(crate) fn end(&mut self, now: Instant, has_failed: bool, is_last: bool, quoting: Quoting) {
        if !self.keeps_transcript() {
            return;
        }
        self.run.up = None;
        if !has_failed {
            self.conclude(now, quoting);
        } else if is_last {
            let lines = self.told.new_reason(&self.transcript, Focus::Ending, quoting);
            self.findings.push(RunFinding::Failed { lines, still_failing: None });
        } else if self.is_serving && self.run.has_failed() {
            // The listener has heard why.
            self.known = KnownState::Failing;
        } else {
            self.tell_failure(now, (Focus::Ending, RunEvidence::None), quoting);
        }
        self.run = Run::default();
        self.transcript.clear();
        self.is_serving = false;
    }

    pub(super) fn conclude(&mut self, now: Instant, quoting: Quoting) {
        let run = std::mem::take(&mut self.run);
        let has_verdict = run.pass().is_some() || run.has_failing_verdict;
        if self.attention == Attention::Passes {
            if run.pass().is_some() && std::mem::take(&mut self.awaits_pass) {
                self.findings.push(RunFinding::FreshStart);
            }
            return;
        }
        let is_fresh = run.restarted_at.is_some() && !run.has_failed();
        let was_failing = self.known == KnownState::Failing;

        if let Some(up) =
            run.up.as_ref().filter(|up| up.is_in_doubt && !self.is_up && !self.is_serving)
        {
            self.findings.push(RunFinding::UpInDoubt(up.text.clone()));
        }
        if run.has_failed() && self.is_serving {
            self.known = KnownState::Failing;
        } else if run.has_failed() {
            if run.follows_clean_output {
                self.told.forget_last_run();
            }
            let evidence = self.evidence(now, &run);
            self.is_server |=
                evidence != RunEvidence::Rerun && self.transcript.failures().any(cues::is_record);
            self.tell_failure(now, (Focus::Failures, evidence), quoting);
        }
        self.is_up |= run.up.is_some();
        self.is_server |= self.is_up;
        self.gives_verdicts |= run.pass().is_some();
        if let Some((_, verdict)) = run.pass().filter(|_| self.known != KnownState::Fine) {
            self.tell_fine(RunFinding::Passed(verdict.to_owned()));
        }
        if let Some(up) = run.up.filter(|up| !up.is_in_doubt)
            && self.is_start_news(now, was_failing)
        {
            self.tell_fine(RunFinding::Up(up.text));
        }
        if is_fresh {
            self.told = ToldFailures::default();
            self.findings.push(RunFinding::FreshStart);
        }

        self.transcript.clear();
        self.outlives_runs = true;
        self.habit.is_at_rest = has_verdict || self.is_watcher || self.is_up;
        self.is_serving = self.is_server;
    }

    fn evidence(&self, now: Instant, run: &Run) -> RunEvidence {
        if run.restarted_at.is_some() {
            RunEvidence::Rerun
        } else if self.is_watcher || run.has_failing_verdict {
            RunEvidence::Watcher
        } else if self.habit.silence(now) >= QUIET {
            RunEvidence::StoodAlone
        } else {
            RunEvidence::None
        }
    }

    /// A server's later starts are news only as the end of a failure, and not in a crash loop.
    fn is_start_news(&mut self, now: Instant, was_failing: bool) -> bool {
        // A log that has said much without it belongs to a service that was up already.
        let was_up = self.attention == Attention::Log && self.bytes_read > super::START_BYTES;
        let is_first = !std::mem::replace(&mut self.has_said_up, true) && !was_up;
        is_first || (was_failing && self.keeps_transcript() && !self.restarts.is_looping(now))
    }

    fn tell_failure(&mut self, now: Instant, how: (Focus, RunEvidence), quoting: Quoting) {
        self.findings.extend(self.told.judge(now, &self.transcript, how, quoting));
        self.known = KnownState::Failing;
    }

    fn tell_fine(&mut self, finding: RunFinding) {
        self.findings.push(finding);
        self.told = ToldFailures::default();
        self.known = KnownState::Fine;
    }
}
