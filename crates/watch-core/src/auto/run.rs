//! Gathers the lines of one run, and says when there is something to conclude from them.

use std::time::{Duration, Instant};

use super::cues::{self, Cues, Pass, Up};
use crate::reason::Blame;

/// How long a tool must be quiet for its run to be over: once it has said that it waits,
const QUIET_WHEN_WAITING: Duration = Duration::from_millis(250);
/// after its verdict, which lets a command that is about to exit do so,
const QUIET_AFTER_VERDICT: Duration = Duration::from_millis(700);
/// after one package's verdict, since the next may be on its way,
const QUIET_AFTER_PART: Duration = Duration::from_millis(1500);
/// and otherwise, unless it has been slower than this.
pub(super) const QUIET: Duration = Duration::from_secs(1);
/// A failure waits no longer for the end of its run.
const LONGEST_HOLD: Duration = Duration::from_secs(30);
/// A pass that more lines follow was not the end of a run.
const MAX_LINES_AFTER_PASS: usize = 8;
/// A count of tests may have a table of their coverage after it.
const MAX_LINES_AFTER_COUNT: usize = 500;
/// A run's pace is read from the pauses before this many of its latest lines.
const RECENT_PAUSES: usize = 8;

#[derive(Debug)]
struct PassLine {
    pass: Pass,
    text: String,
    lines_after: usize,
    /// The run has gone on since.
    is_overtaken: bool,
}

#[derive(Debug)]
pub(super) struct UpLine {
    up: Up,
    pub(super) text: String,
    at: Instant,
    /// A failure has come since, so the server may be down again.
    pub(super) is_in_doubt: bool,
}

/// What has been printed since the last conclusion.
#[derive(Debug, Default)]
pub(super) struct Run {
    /// When it began, if it did because something had changed.
    pub(super) restarted_at: Option<Instant>,
    /// Lines without a failure and then a silence came before its first failure.
    pub(super) follows_clean_output: bool,
    pub(super) is_waiting: bool,
    pub(super) has_failing_verdict: bool,
    pub(super) up: Option<UpLine>,
    pass: Option<PassLine>,
    /// When its first and its latest failure came.
    failures: Option<(Instant, Instant)>,
    /// A failure stands in a progress bar, which never comes to a verdict.
    pub(super) has_failing_bar: bool,
    /// The tool has said that all is well since, so its failures were only what a test logs.
    are_failures_excused: bool,
    last_line_at: Option<Instant>,
    /// When a line last said anything about the run.
    last_cue_at: Option<Instant>,
    is_under_way: bool,
    /// The pauses before its latest lines.
    pauses: [Duration; RECENT_PAUSES],
}

impl Run {
    pub(super) fn restarted(now: Instant) -> Self {
        Self { restarted_at: Some(now), ..Self::default() }
    }

    /// Takes lines that are too many to be read for their cues, by the worst of them.
    pub(super) fn take_bulk(&mut self, now: Instant, blame: Blame) {
        self.note_pause(now);
        self.pass = None;
        if blame == Blame::Failure {
            self.note_failure(now);
        }
    }

    pub(super) fn take_frame(&mut self, now: Instant, blame: Blame) {
        if blame == Blame::Failure {
            self.note_failure(now);
            self.has_failing_bar = true;
        }
    }

    pub(super) fn take_line(&mut self, now: Instant, line: &str, blame: Blame, cues: Cues) {
        self.note_pause(now);
        if blame == Blame::Failure {
            self.note_failure(now);
        }
        if cues.pass.is_some() || cues.is_waiting {
            self.last_cue_at = Some(now);
        }
        self.is_waiting = cues.is_waiting || (self.is_waiting && !cues.is_next_step);
        self.has_failing_verdict |= cues.is_failing_verdict;
        self.is_under_way = self.failures.is_some() && cues::is_under_way(line);
        self.follow_pass(line, cues);
        if let Some(up) = cues.up
            && self.up.as_ref().is_none_or(|known| known.up == Up::InWords || known.is_in_doubt)
        {
            let at = self.up.as_ref().map_or(now, |known| known.at);
            self.up = Some(UpLine { up, text: line.to_owned(), at, is_in_doubt: false });
        }
    }

    /// Keeps the surest pass, for as long as it may be the run's last word.
    fn follow_pass(&mut self, line: &str, cues: Cues) {
        let Some(pass) = cues.pass else {
            if let Some(known) = self.pass.as_mut().filter(|_| !self.is_waiting) {
                known.lines_after += 1;
                let most = if known.pass == Pass::Counted {
                    MAX_LINES_AFTER_COUNT
                } else {
                    MAX_LINES_AFTER_PASS
                };
                known.is_overtaken |= cues.is_next_step || known.lines_after > most;
            }
            return;
        };
        self.are_failures_excused |= pass >= Pass::Clean;
        // A last step that had nothing to test says less than the count of an earlier one.
        let is_surer =
            |known: &PassLine| known.pass > pass && (!known.is_overtaken || pass == Pass::Clean);
        let (pass, text) = match self.pass.take().filter(is_surer) {
            Some(known) => (known.pass, known.text),
            None => (pass, line.trim().to_owned()),
        };
        self.pass = Some(PassLine { pass, text, lines_after: 0, is_overtaken: false });
    }

    fn note_failure(&mut self, now: Instant) {
        self.failures.get_or_insert((now, now)).1 = now;
        self.last_cue_at = Some(now);
        self.are_failures_excused = false;
        if let Some(up) = &mut self.up {
            up.is_in_doubt = true;
        }
    }

    fn note_pause(&mut self, now: Instant) {
        let pause = now - self.last_line_at.replace(now).unwrap_or(now);
        self.pauses.rotate_left(1);
        self.pauses[RECENT_PAUSES - 1] = pause;
        self.follows_clean_output |=
            pause > 2 * QUIET && self.failures.is_none() && self.restarted_at.is_none();
    }

    /// When its first and its latest failure came, even if they are excused.
    pub(super) fn failure_times(&self) -> Option<(Instant, Instant)> {
        self.failures
    }

    pub(super) fn has_failed(&self) -> bool {
        self.has_failing_verdict || (self.failures.is_some() && !self.are_failures_excused)
    }

    /// The tool's own words for a run that has passed, and how sure they are.
    pub(super) fn pass(&self) -> Option<(Pass, &str)> {
        let line = self.pass.as_ref().filter(|line| !line.is_overtaken && !self.has_failed())?;
        Some((line.pass, &line.text))
    }

    /// When to conclude, unless more comes. `None` while there is nothing to conclude.
    ///
    /// A source that `is_serving` is never quiet, so only lines about the run prolong it.
    pub(super) fn due(&self, is_serving: bool) -> Option<Instant> {
        let last = if is_serving { self.last_cue_at } else { self.last_line_at };
        let over_at = last.max(self.last_cue_at).map(|last| last + self.quiet(is_serving));
        match self.limit() {
            Some(limit) if self.has_failed() => over_at.map(|over_at| over_at.min(limit)),
            Some(limit) => Some(limit),
            None => over_at.filter(|_| self.pass().is_some() || self.is_waiting),
        }
    }

    /// When to conclude however much more comes.
    pub(super) fn limit(&self) -> Option<Instant> {
        match self.failures.filter(|_| self.has_failed()) {
            Some((first, _)) if self.has_failing_bar => Some(first + QUIET),
            Some((first, _)) => Some(first + LONGEST_HOLD),
            None => self.up.as_ref().map(|up| up.at + QUIET_AFTER_VERDICT),
        }
    }

    fn quiet(&self, is_serving: bool) -> Duration {
        match self.pass() {
            Some((Pass::Part, _)) => QUIET_AFTER_PART,
            Some(_) if self.is_waiting => QUIET_WHEN_WAITING,
            None if self.is_waiting && self.has_failing_verdict => QUIET_WHEN_WAITING,
            Some(_) => QUIET_AFTER_VERDICT,
            None if self.has_failing_verdict || is_serving => QUIET_AFTER_VERDICT,
            None if self.is_under_way => LONGEST_HOLD,
            None => QUIET.max(self.usual_pause() * 2),
        }
    }

    /// The third longest, since one or two may be the waits between a watcher's runs.
    fn usual_pause(&self) -> Duration {
        let mut pauses = self.pauses;
        pauses.sort_unstable();
        pauses[RECENT_PAUSES - 3]
    }
}
