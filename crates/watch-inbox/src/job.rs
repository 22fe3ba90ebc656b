//! What an inbox keeps for one job.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use watch_core::{Heading, Notice, TakenLines};

use crate::backlog::Backlog;
use crate::held::{HeldContent, HeldNotice};
use crate::last_shown::LastShown;
use crate::log::Log;
use crate::memory::LazyMemory;
use crate::queue::Queue;
use crate::spans::{Spans, whole_lines};
use crate::{JobId, JobInfo};

/// Small folded notices merge only now and then, so that each saves no more than itself.
const MAX_UNMERGED: usize = 32;
const SMALL_NOTICE_BYTES: usize = 8 * 1024;

/// The part of a job that is saved as one record.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct JobState {
    pub(crate) label: String,
    /// The number that its next line gets.
    pub(crate) next_line: u64,
    pub(crate) backlog: Backlog,
    /// After that, its lines are kept for reading but wake nobody.
    pub(crate) has_ended: bool,
}

#[derive(Debug, Default)]
pub(crate) struct InboxJob {
    pub(crate) info: Arc<JobInfo>,
    pub(crate) state: JobState,
    pub(crate) log: Log,
    pub(crate) memory: LazyMemory,
    /// In order of arrival.
    held: Vec<HeldNotice>,
    /// The host announces its end and fetches the last lines, so no wake of all jobs takes them.
    pub(crate) is_reserved: bool,
    /// Reads that wait for its output, which a wake would only repeat.
    pub(crate) readers: usize,
    /// How many wakes in a row have had no room for it.
    pub(crate) passed_over: u32,
    pub(crate) is_paused: bool,
    /// The driver has been told that it may be forgotten.
    pub(crate) is_finished: bool,
    /// What its source was last told.
    pub(crate) delivered: Option<u64>,
    pub(crate) last_shown: LastShown,
    pub(crate) is_state_unsaved: bool,
    /// The orders of held notices that changed or went since this was last emptied.
    pub(crate) unsaved_held: BTreeSet<u64>,
}

impl InboxJob {
    pub(crate) fn heading(&self, id: &JobId) -> Heading {
        Heading::new(&self.state.label, id.as_str())
    }

    /// Whether a wake of the job `only`, or of all jobs, may take what this one has to say.
    pub(crate) fn may_speak(&self, id: &JobId, only: Option<&JobId>) -> bool {
        self.readers == 0 && only.map_or(!self.is_reserved, |only| only == id)
    }

    pub(crate) fn held(&self) -> &[HeldNotice] {
        &self.held
    }

    /// Numbers a notice's lines and keeps them. What is returned refers to them.
    pub(crate) fn keep(&mut self, mut notice: Notice, order: u64, time: SystemTime) -> HeldNotice {
        let first = self.state.next_line;
        self.state.backlog.max_bytes = notice.recent().max_bytes();
        let taken = notice.take_lines(first);
        self.keep_lines(&taken);
        let mut held = HeldNotice::new(order, time);
        held.notices = 1;
        held.lines = Spans::of(first..self.state.next_line);
        if notice.max_bytes().is_none() && !held.lines.is_empty() {
            let mut urgent = Spans::default();
            for numbers in taken.urgent {
                urgent.insert(whole_lines(numbers));
            }
            held.content = HeldContent::Queued(Queue { emptied: notice, urgent });
        } else if !notice.is_empty() {
            held.content = HeldContent::Folded(notice);
        }
        held
    }

    pub(crate) fn keep_lines(&mut self, taken: &TakenLines) {
        let queued = self.first_queued_line();
        self.log.append(&taken.lines);
        self.state.next_line = taken.lines.numbers().end;
        self.state.backlog.extend(&self.log, taken, queued);
        self.is_state_unsaved = true;
    }

    /// The oldest line that waits in its queue.
    pub(crate) fn first_queued_line(&self) -> Option<u64> {
        let queued = self.held.iter().filter(|held| held.is_queued());
        queued.filter_map(|held| held.lines.first_line()).min()
    }

    /// Holds a notice that has come, or one that has come back.
    pub(crate) fn hold(&mut self, held: HeldNotice) {
        if held.is_empty() {
            return;
        }
        let is_small = held.folded().is_some_and(|notice| notice.bytes() <= SMALL_NOTICE_BYTES);
        let is_newest = self.held.last().is_none_or(|last| last.order < held.order);
        self.unsaved_held.insert(held.order);
        self.restore(held);
        if !is_small || !is_newest || self.held.len() > MAX_UNMERGED {
            self.merge_held();
        }
    }

    /// The front of a queue that comes back has the order of the rest, and goes before it.
    pub(crate) fn restore(&mut self, held: HeldNotice) {
        let index = self.held.partition_point(|earlier| earlier.order < held.order);
        self.held.insert(index, held);
    }

    pub(crate) fn merge_held(&mut self) {
        for held in std::mem::take(&mut self.held) {
            match self.held.last_mut() {
                Some(last) if last.can_merge(&held) => {
                    self.unsaved_held.extend([last.order, held.order]);
                    last.merge(held);
                }
                _ => self.held.push(held),
            }
        }
    }

    /// Changes each held notice, and lets go of those that are left empty.
    pub(crate) fn revise_held(&mut self, mut revise: impl FnMut(&mut HeldNotice, &Log)) {
        self.merge_held();
        for held in &mut self.held {
            revise(held, &self.log);
            self.unsaved_held.insert(held.order);
        }
        self.held.retain(|held| !held.is_empty());
    }

    pub(crate) fn take_held(&mut self, index: usize) -> HeldNotice {
        let held = self.held.remove(index);
        self.unsaved_held.insert(held.order);
        held
    }

    pub(crate) fn mark_waiting_for_credit(&mut self) {
        if let Some(first) = self.held.first_mut().filter(|first| !first.marks.waited_for_credit) {
            first.marks.waited_for_credit = true;
            self.unsaved_held.insert(first.order);
        }
    }
}
