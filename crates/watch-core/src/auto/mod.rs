//! Reads a source as a person who glances at its terminal would: it is up, it broke and why, it is
//! still broken, it passes again.
//!
//! A command's lines are gathered into a `run` until its `cues` or a silence end that. If it has
//! failed, its `conclusion` has `told` compare it with the failures before, and take the reason
//! from its transcript. A server or a log has no runs: the listener hears each of its failures as
//! an event, and the cooldown decides which are news.

mod conclusion;
mod cues;
mod likeness;
mod pace;
mod run;
mod stall;
pub(crate) mod state;
#[cfg(test)]
mod tests;
mod told;

use std::time::{Duration, Instant};

use crate::fold::Entry;
use crate::reason::{Blame, ReasonLine, Transcript, blame};
use crate::text::whole_lines::{lines_at, whole_lines_within};
use crate::{Filter, Redactor};
pub(crate) use cues::question;
use cues::{Cues, Pass};
use pace::Recurrence;
use run::{QUIET, Run};
use stall::Habit;
use told::ToldFailures;

/// A larger block is part of a flood. To keep that fast only its end is read for cues, since a
/// verdict stands at the end of what a tool has written.
const FLOOD_BYTES: usize = 16 * 1024;
const END_BYTES: usize = 2048;
/// A server says somewhere in this much that it is up, so a command's start is read whole.
const START_BYTES: usize = 128 * 1024;
/// A server's failure waits this long for the lines and the exit that may follow it,
const SETTLING: Duration = Duration::from_millis(250);
/// and no longer than this while more keep coming.
const LONGEST_SETTLING: Duration = Duration::from_secs(1);
/// An exit that is reported this soon after a restart is that of the run before.
const OLD_RUN_ENDS_WITHIN: Duration = Duration::from_millis(50);

/// What a listener looks for besides the lines that its filter selects.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Attention {
    /// Nothing.
    #[default]
    FilterOnly,
    /// Runs that pass, after which a cooldown must let the same failure wake again.
    Passes,
    /// A log's failures, and its words for being up or passing.
    Log,
    /// The outcome of each of a command's runs with its reason, and its stalls.
    Command,
}

impl Attention {
    /// Whether the watch decides what is worth a wake, so that no pattern means no line.
    pub fn is_auto(self) -> bool {
        matches!(self, Self::Log | Self::Command)
    }
}

/// Something to tell the owner.
#[derive(Debug)]
pub(crate) enum RunFinding {
    /// A run has failed, for these reasons that are new and with this line of an earlier one.
    Failed { lines: Vec<ReasonLine>, still_failing: Option<String> },
    /// Failures that are no run's outcome. A cooldown decides whether they are news.
    Trouble(Vec<ReasonLine>),
    /// With the tool's verdict.
    Passed(String),
    /// With the line that says so.
    Up(String),
    /// The line that says so, of a server that has failed since and may be down again.
    UpInDoubt(String),
    /// Nothing to say, but earlier failures would be news again.
    FreshStart,
}

/// How the lines of a reason are chosen and made safe.
#[derive(Clone, Copy)]
pub(crate) struct Quoting<'a> {
    pub(crate) room: usize,
    pub(crate) filter: &'a Filter,
    pub(crate) redactor: &'a Redactor,
}

/// What the owner last heard of the source's health.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum KnownState {
    #[default]
    Unknown,
    Fine,
    Failing,
}

#[derive(Debug, Default)]
pub(crate) struct Observer {
    attention: Attention,
    run: Run,
    /// Empty unless it observes a command.
    transcript: Transcript,
    told: ToldFailures,
    known: KnownState,
    awaits_pass: bool,
    findings: Vec<RunFinding>,
    /// Its failures are events of their own, not a run's.
    is_serving: bool,
    /// It has been up, or logs like a service.
    is_server: bool,
    /// It has been up, so it may be silent for good.
    is_up: bool,
    has_said_up: bool,
    bytes_read: usize,
    restarts: Recurrence,
    /// It has outlived a run, so it may start another.
    outlives_runs: bool,
    /// It waits for edits, and runs again at each.
    is_watcher: bool,
    /// It has said of a run that it passed, so a run without a verdict has not ended.
    gives_verdicts: bool,
    /// A package that has failed in a run which has not ended.
    failed_part: Option<String>,
    habit: Habit,
}

impl Observer {
    pub(crate) fn new(attention: Attention) -> Self {
        let is_serving = attention != Attention::Command;
        Self { attention, is_serving, is_server: is_serving, ..Self::default() }
    }

    /// Something else says when the source is up for the first time.
    pub(crate) fn leave_first_start_unsaid(&mut self) {
        self.has_said_up = true;
    }

    /// Whether the listener is to hear each failure as an event.
    pub(crate) fn leaves_failures_to_listener(&self) -> bool {
        self.is_serving && self.attention.is_auto()
    }

    /// Takes whole lines, before the listener hears them.
    pub(crate) fn take_lines(&mut self, now: Instant, text: &str, quoting: Quoting) {
        self.conclude_if_overdue(now, quoting);
        let is_after_silence = self.habit.silence(now) >= QUIET;
        self.habit.note_output(now);
        let is_start = self.keeps_transcript() && self.bytes_read < START_BYTES;
        self.bytes_read = self.bytes_read.saturating_add(text.len());
        let newest = if is_start { text } else { end_of_flood(text) };
        self.outlives_runs |=
            is_after_silence && self.keeps_transcript() && cues::has_change(newest);
        // The listener takes the block whole, so it must know beforehand that a run begins in it.
        if self.is_serving && self.may_rerun() && cues::has_rerun(newest) {
            self.begin_rerun(now, quoting);
        }
        if newest.len() < text.len() {
            let bulk = &text[..text.len() - newest.len()];
            let blame = self.keeps_transcript().then(|| self.transcript.push(bulk));
            self.run.take_bulk(now, blame.unwrap_or_default());
        }
        for (_, line) in lines_at(newest) {
            self.take_line(now, line, quoting);
        }
    }

    fn take_line(&mut self, now: Instant, line: &str, quoting: Quoting) {
        let has_just_restarted =
            self.run.restarted_at.is_some_and(|at| now - at < OLD_RUN_ENDS_WITHIN);
        if has_just_restarted && !self.is_server && cues::is_exit(line) {
            return;
        }
        let blame = if self.keeps_transcript() { self.transcript.push(line) } else { blame(line) };
        if line.trim_ascii().is_empty() {
            return;
        }
        let mut cues = Cues::of(line, blame);
        if cues.is_rerun && self.may_rerun() {
            self.begin_rerun(now, quoting);
        }
        match cues.judged_part(line) {
            Some(part) if blame == Blame::Failure => self.failed_part = Some(part.to_owned()),
            Some(part) if self.failed_part.as_ref().is_some_and(|it| it != part) => {
                cues.pass = None
            }
            _ if cues.pass.is_some() || cues.is_failing_verdict => self.failed_part = None,
            _ => {}
        }
        self.is_watcher |= cues.is_waiting;
        if self.attention == Attention::Log && !cues.is_waiting {
            // A service counts all sorts of things, and has no runs.
            cues.pass.take_if(|_| cues::begins_with_date(line));
        }
        cues.pass.take_if(|pass| *pass == Pass::Done && !self.is_watcher);
        if self.keeps_transcript()
            && (self.is_up || self.run.up.is_some())
            && cues::begins_tests(line)
        {
            // The server was only the tests' fixture, and they may yet hang.
            (self.is_up, self.is_server, self.is_serving) = (false, false, false);
            self.run.up = None;
        }
        self.habit.is_at_rest &= self.is_up || self.is_watcher;
        self.run.take_line(now, line, blame, cues);
    }

    /// Takes a progress bar's frame.
    pub(crate) fn take_frame(&mut self, now: Instant, line: &str) {
        if self.keeps_transcript() {
            self.run.take_frame(now, self.transcript.push_frame(line));
            self.habit.note_output(now);
        }
    }

    /// A newline leaves the latest frame standing, so it was a line: one that ends in CR CR LF.
    pub(crate) fn keep_frame(&mut self, now: Instant, quoting: Quoting) {
        if let Some(line) = self.transcript.take_frame() {
            self.run.has_failing_bar = false;
            self.take_lines(now, &line, quoting);
        }
    }

    /// Takes lines that must wake nobody, but may explain an ending.
    pub(crate) fn take_muted(&mut self, text: &str) {
        if self.keeps_transcript() {
            self.transcript.push(text);
        }
    }

    /// The owner gets this event in a notice.
    pub(crate) fn note_shown(&mut self, event: &Entry) {
        match self.attention {
            Attention::Command => event.lines().for_each(|(line, _)| self.told.note_shown(line)),
            Attention::Passes => {
                self.awaits_pass = self.awaits_pass || cues::may_be_mended(event.gist()[0])
            }
            Attention::FilterOnly | Attention::Log => {}
        }
    }

    /// Takes lines under a plain cooldown, after the listener has heard them. Few are worth
    /// reading: none until there is something to clear, and then only those around a pass.
    pub(crate) fn look_for_pass(
        &mut self,
        now: Instant,
        text: &str,
        has_heard: bool,
        quoting: Quoting,
    ) {
        if !self.awaits_pass && !has_heard {
            return;
        }
        if self.is_near_pass(end_of_flood(text).as_bytes()) {
            self.take_lines(now, text, quoting);
        } else if has_heard {
            self.conclude_if_due(now, quoting);
            self.run.take_bulk(now, Blame::Failure);
        }
    }

    /// Whether these lines could end a plain cooldown, or keep a pass before them from doing so.
    pub(crate) fn may_clear(&self, lines: &[u8]) -> bool {
        self.awaits_pass && self.is_near_pass(lines)
    }

    fn is_near_pass(&self, lines: &[u8]) -> bool {
        self.run.pass().is_some() || cues::has_pass(lines)
    }

    fn keeps_transcript(&self) -> bool {
        self.attention == Attention::Command
    }

    /// A job says "restarting" of all sorts of things, but has no second run.
    fn may_rerun(&self) -> bool {
        self.keeps_transcript() && self.outlives_runs
    }

    fn begin_rerun(&mut self, now: Instant, quoting: Quoting) {
        if self.run.has_failed() || self.run.pass().is_some() {
            self.conclude(now, quoting);
        } else if self.run.restarted_at.is_some_and(|at| now - at > 2 * QUIET) {
            // The last run went without a word, and so without a failure.
            self.told = ToldFailures::default();
        }
        if self.is_serving {
            self.transcript.clear();
        }
        self.run = Run::restarted(now);
        self.failed_part = None;
        self.is_watcher |= !self.is_server;
        self.is_serving = false;
        self.habit.is_at_rest = self.is_up || !self.gives_verdicts;
    }

    /// Until when a server's failures wait for what may follow them.
    pub(crate) fn settles_at(&self) -> Option<Instant> {
        let (first, latest) = self.run.failure_times()?;
        let settles_at = (latest + SETTLING).min(first + LONGEST_SETTLING);
        self.leaves_failures_to_listener().then_some(settles_at)
    }

    /// How long a silence is a stall, if any is.
    pub(crate) fn patience(&self) -> Option<Duration> {
        self.habit.patience().filter(|_| self.keeps_transcript())
    }

    /// What a command has left running is taken for a server, whose silence is no stall.
    pub(crate) fn take_for_server(&mut self) {
        (self.is_up, self.is_server, self.is_serving) = (true, true, true);
        self.habit.is_at_rest = true;
    }

    pub(crate) fn take_findings(&mut self) -> Vec<RunFinding> {
        std::mem::take(&mut self.findings)
    }
}

/// The part of a block that is read for cues.
fn end_of_flood(text: &str) -> &str {
    if text.len() > FLOOD_BYTES { whole_lines_within(text, END_BYTES) } else { text }
}
