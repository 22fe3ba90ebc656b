//! Shows a source's lines to the observer, and puts what that finds into the notice.

use std::time::Instant;

use super::Listener;
use super::shared::Shared;
use crate::auto::{Observer, Quoting, RunFinding};
use crate::fold::{Entry, HeardAs};
use crate::lines::Tag;
use crate::notice::RunOutcome;
use crate::reason::ReasonLine;
use crate::{Attention, Notice, one_line};

/// What a notice's header and a remark beside the reason usually take.
const BESIDE_REASON_BYTES: usize = 112;
/// How much of a tool's line stands in a remark.
const VERDICT_BYTES: usize = 200;

impl Listener {
    /// Whether it makes no difference when these lines come, given that none of them is heard.
    pub fn is_indifferent_to(&self, lines: &[u8]) -> bool {
        let may_clear = self.shared.observer.as_ref().is_some_and(|it| it.may_clear(lines));
        self.deadline().is_none() && !may_clear
    }

    /// Something else says when the source is up for the first time.
    pub(crate) fn leave_first_start_unsaid(&mut self) {
        if let Some(observer) = &mut self.shared.observer {
            observer.leave_first_start_unsaid();
        }
    }

    /// Concludes a run of a command that will be started again.
    pub(crate) fn conclude_run(&mut self, now: Instant, has_failed: bool) {
        self.shared.observe(now, 0, |it, quoting| it.end(now, has_failed, false, quoting));
    }

    /// Concludes a command that has exited and has left processes running.
    pub(crate) fn conclude_with_leftovers(&mut self, now: Instant, has_failed: bool) {
        self.shared.observe(now, 0, |it, quoting| {
            it.end(now, has_failed, true, quoting);
            it.take_for_server();
        });
    }

    /// Adds how the command's last run went to the watch's `last` notice, in the room that is left.
    /// Returns whether there was anything to say.
    pub(crate) fn add_outcome(
        &mut self,
        now: Instant,
        last: &mut Option<Notice>,
        has_failed: bool,
    ) -> bool {
        let taken = last.as_ref().map_or(0, Notice::bytes);
        self.shared.observe(now, taken, |it, quoting| it.end(now, has_failed, true, quoting));
        let Some(outcome) = self.flush(now) else { return false };
        let is_told = outcome.outcome.is_some();
        match last {
            Some(last) => last.merge(outcome),
            None => *last = Some(outcome),
        }
        is_told
    }
}

impl Shared {
    /// Keeps the lines of a notice out of later reasons.
    pub(super) fn note_shown(&mut self, notice: &Notice) {
        if let Some(observer) = &mut self.observer {
            notice.kinds.iter().for_each(|kind| observer.note_shown(&kind.first));
        }
    }

    /// Lets `observe` work with the observer, if there is one, and takes its findings.
    /// `taken_bytes` of the notice are not free for a reason.
    pub(super) fn observe(
        &mut self,
        now: Instant,
        taken_bytes: usize,
        observe: impl FnOnce(&mut Observer, Quoting),
    ) {
        let Some(observer) = &mut self.observer else { return };
        let (settings, cap) = (&self.settings, self.settings.max_notice_bytes);
        let room =
            (cap - BESIDE_REASON_BYTES.min(cap / 4)).saturating_sub(taken_bytes).max(cap / 2);
        observe(observer, Quoting { room, filter: &settings.filter, redactor: &settings.redactor });
        self.hears_failures = observer.leaves_failures_to_listener();
        for finding in observer.take_findings() {
            self.add_finding(now, finding);
        }
    }

    /// Under `auto`, shows the observer whole lines that are about to be heard, but for those that
    /// the user has excluded.
    pub(super) fn observe_lines(&mut self, now: Instant, text: &str, is_muted: bool) {
        if !self.settings.attention.is_auto() {
            return;
        }
        self.observe(now, 0, |observer, quoting| {
            let mut take = |text: &str| match is_muted {
                true => observer.take_muted(text),
                false => observer.take_lines(now, text, quoting),
            };
            if quoting.filter.exclude.is_empty() {
                return take(text);
            }
            let kept = text.split_inclusive('\n').filter(|line| !quoting.filter.excludes(line));
            take(&kept.collect::<String>());
        });
    }

    /// Under a plain cooldown, looks for a pass in lines that have just been heard or passed over.
    pub(super) fn look_for_pass(&mut self, now: Instant, text: &str) {
        if self.settings.attention == Attention::Passes {
            let has_heard = !self.batch.is_empty();
            self.observe(now, 0, |it, quoting| it.look_for_pass(now, text, has_heard, quoting));
        }
    }

    pub(super) fn observe_frame(&mut self, now: Instant, line: &str) {
        self.observe(now, 0, |observer, quoting| {
            observer.conclude_if_overdue(now, quoting);
            if !quoting.filter.excludes(line) {
                observer.take_frame(now, line);
            }
        });
    }

    fn add_finding(&mut self, now: Instant, finding: RunFinding) {
        match finding {
            RunFinding::Trouble(lines) => self.add_reason(now, &lines, false),
            RunFinding::Failed { lines, still_failing } => {
                let outcome =
                    if lines.is_empty() { RunOutcome::Unchanged } else { RunOutcome::Failed };
                self.batch.set_outcome(outcome);
                self.add_reason(now, &lines, true);
                if let Some(line) = still_failing {
                    self.remark_with_line(now, RunOutcome::STILL_FAILING, &line);
                }
            }
            RunFinding::Passed(verdict) => {
                self.batch.set_outcome(RunOutcome::Passed);
                self.remark_with_line(now, RunOutcome::PASSING, &verdict);
            }
            RunFinding::Up(line) => {
                // A service's usual failures outlast its restarts.
                if self.settings.attention == Attention::Command {
                    self.batch.clear_told();
                }
                self.say_ready(now, Some(line.trim()));
            }
            RunFinding::UpInDoubt(line) => self.add_unheard_line(now, line.trim()),
            RunFinding::FreshStart => self.batch.clear_told(),
        }
    }

    fn add_reason(&mut self, now: Instant, lines: &[ReasonLine], is_outcome: bool) {
        let mut entry = Entry { is_outcome, ..Entry::default() };
        self.batch.heard_as = HeardAs::Selected;
        for line in lines {
            match line {
                ReasonLine::Said { text, .. } => self.add_line(now, &mut entry, text, Tag::Heard),
                ReasonLine::Omitted(marker) => entry.push_prepared(marker, false),
            }
        }
        if entry.heard > 0 {
            entry.identify();
            self.batch.add_entry(&mut entry);
        }
    }

    pub(super) fn remark_with_line(&mut self, now: Instant, opening: &str, line: &str) {
        let line = self.settings.redactor.mask(line.trim_matches(['=', '-', ' ']));
        self.batch.remark(now, format!("{opening}{}", one_line(&line, VERDICT_BYTES)));
    }

    /// Says `[watch: ready]`, with the `line` that told so unless that is heard anyway.
    pub(super) fn say_ready(&mut self, now: Instant, line: Option<&str>) {
        if let Some(line) = line {
            self.add_unheard_line(now, line);
        }
        self.batch.remark(now, RunOutcome::READY.to_owned());
    }

    fn add_unheard_line(&mut self, now: Instant, line: &str) {
        if !self.settings.filter.judge(line).heard {
            let mut entry = Entry::default();
            self.add_line(now, &mut entry, line, Tag::Context);
            self.batch.add_entry(&mut entry);
        }
    }
}
