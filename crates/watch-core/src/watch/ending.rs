//! Decides a watch's settlement, and adds what its owner would otherwise have to ask for.

use std::time::Instant;

use super::processes::Leftovers;
use super::{Settlement, SourceEnd, Status, Watch, Watched};
use crate::{Attention, Notice, format_duration};

/// Under `auto`, a command that succeeds without a verdict shows this much of its end.
const RESULT_LINES: usize = 10;
const RESULT_BYTES: usize = 400;

/// Why a watch has stopped listening.
#[derive(Debug)]
pub(super) enum StopCause {
    SourceEnded(SourceEnd),
    /// It waited for nothing else.
    Ready,
    TimedOut,
    Disarmed,
    /// It has no settlement, so that it can be resumed.
    Suspended,
    /// `until` has matched or the events are spent, with this last notice.
    Fulfilled(Option<Box<Notice>>),
}

impl Watch {
    /// The last notice and the settlement of a watch that [is over](Self::is_over). One that was
    /// suspended has no settlement, unless this notice happens to end it.
    ///
    /// `is_command_running` says whether ending the watch will stop a command.
    pub fn finish(
        &mut self,
        now: Instant,
        is_command_running: bool,
    ) -> (Option<Notice>, Option<Settlement>) {
        let mut stop = self.stop.replace(StopCause::Suspended).unwrap_or(StopCause::Suspended);
        let mut notice = match &mut stop {
            StopCause::Fulfilled(last) => last.take().map(|notice| *notice),
            StopCause::Suspended => self.listener.flush(now).inspect(|last| self.spend_event(last)),
            _ => self.listener.finish(now).inspect(|last| self.spend_event(last)),
        };
        if let Some(wait) = &mut self.poll_wait {
            notice = wait.finish(notice);
        }
        let settlement = self.settle(&stop).map(|mut settlement| {
            self.add_remarks(&mut settlement, is_command_running);
            let ends_with_leftovers = self.leftovers == Some(Leftovers::Kept)
                && matches!(stop, StopCause::SourceEnded(_));
            if ends_with_leftovers {
                settlement.remarks.push("what the command left running has ended too".to_owned());
            }
            let is_cut_short =
                matches!(stop, StopCause::Fulfilled(_)) || settlement.is_until_matched();
            // The failure of a command that left processes behind was told when it exited.
            let has_failed = settlement.is_failure() && !ends_with_leftovers;
            if is_cut_short || !self.listener.add_outcome(now, &mut notice, has_failed) {
                settlement.last_lines = self.last_lines(&settlement, &stop);
            }
            settlement
        });
        (notice, settlement)
    }

    fn settle(&self, stop: &StopCause) -> Option<Settlement> {
        if self.listener.has_matched_until() {
            return Some(Settlement::until_matched());
        }
        let own = match stop {
            StopCause::SourceEnded(end) => {
                let mut settlement = Settlement::of_source(end);
                settlement.detail.extend(self.note.iter().map(|note| format!(": {note}")));
                Some(settlement)
            }
            StopCause::Ready => Some(Settlement::new(Status::Completed, "ready")),
            StopCause::TimedOut => self.timeout.map(|(_, timeout)| {
                let detail = format!("timed out after {}", format_duration(timeout));
                Settlement { timed_out: true, ..Settlement::new(Status::Failed, &detail) }
            }),
            StopCause::Disarmed => Some(Settlement::disarmed()),
            StopCause::Suspended | StopCause::Fulfilled(_) => None,
        };
        let mut settlement = match own {
            // A failure matters more than a budget that its last lines happened to spend.
            Some(own) if own.status != Status::Completed => return Some(own),
            _ if self.are_events_spent() => {
                let spent = self.events_spent;
                let detail = format!("event budget exhausted after {spent} notice(s)");
                Settlement::new(Status::Completed, &detail)
            }
            own => own?,
        };
        if !self.listener.settings().filter.until.is_empty() {
            settlement.status = Status::Failed;
            settlement.detail = "ended before until matched".into();
        }
        Some(settlement)
    }

    fn add_remarks(&self, settlement: &mut Settlement, is_command_running: bool) {
        if settlement.status != Status::Killed {
            settlement.remarks.extend(self.obstacle().map(str::to_owned));
        }
        if settlement.timed_out {
            settlement.remarks.extend(self.poll_wait.as_ref().and_then(|it| it.failure.clone()));
            settlement.remarks.extend(self.listener.buffering_hint());
        }
        // Whoever disarms a watch knows that this stops its command.
        if is_command_running
            && self.watched == Watched::Command
            && settlement.status != Status::Killed
        {
            let remark = if settlement.timed_out {
                "the command was stopped"
            } else if settlement.is_until_matched() {
                "the command was stopped; use `ready` instead of `until` to keep it running"
            } else {
                "the command was stopped; with `max_events = 0` it keeps running"
            };
            settlement.remarks.push(self.listener.settings().audience.spell(remark));
        }
    }

    /// The source's last lines, where they may tell why it ended.
    fn last_lines(&self, settlement: &Settlement, stop: &StopCause) -> Vec<String> {
        if settlement.is_until_matched() {
            return Vec::new();
        }
        let is_command = matches!(self.watched, Watched::Command | Watched::RepeatedCommand(_));
        let is_by_source = matches!(stop, StopCause::SourceEnded(_));
        let never_got_ready = self.readiness.as_ref().is_some_and(|it| it.is_starting());
        let is_unexplained = (is_command && settlement.is_failure())
            || (is_by_source && (self.watched == Watched::Process || never_got_ready));
        if is_by_source
            && !is_unexplained
            && self.listener.settings().attention == Attention::Command
        {
            return self.result_lines();
        }
        let mut lines = if is_unexplained { self.listener.last_lines() } else { Vec::new() };
        if is_command && is_by_source && self.listener.lines_heard() == 0 {
            let mut errors = self.listener.last_error_lines();
            errors.retain(|error| !lines.contains(error));
            lines.splice(..0, errors);
        }
        lines
    }

    /// Nothing of such a command has been heard, and its last lines may be what it was run for.
    fn result_lines(&self) -> Vec<String> {
        let mut lines = self.listener.last_of(None, RESULT_LINES);
        while lines.len() > 1 && lines.iter().map(String::len).sum::<usize>() > RESULT_BYTES {
            lines.remove(0);
        }
        lines
    }
}
