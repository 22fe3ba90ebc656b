//! What one job owes its owner, whether that is still held or out in a wake.

use std::ops::Range;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use watch_budget::Need;
use watch_core::Notice;

use crate::Excerpt;
use crate::ending::HeldSettlement;
use crate::log::Log;
use crate::queue::Queue;
use crate::spans::{Spans, whole_lines};

/// A folded notice's lines serve only reading and `Delivered`, where too many is harmless.
const MAX_FOLDED_SPANS: usize = 64;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum HeldContent {
    /// There is only an ending to tell.
    #[default]
    Nothing,
    /// Counts and examples. The newest of the lines themselves are in the log.
    Folded(Notice),
    /// Every line is in the log.
    Queued(Queue),
}

/// What has happened to a held notice that its wake must heed.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Marks {
    /// The owner may have seen it.
    pub(crate) redelivered: bool,
    pub(crate) waited_for_credit: bool,
    /// The memory has taken lines out of it or added some, so it differs from the log.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_sifted: bool,
    /// It only counts repeats, so news goes before it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_only_counts: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct HeldNotice {
    /// Its place in the order of arrival, among all of its owner's.
    pub(crate) order: u64,
    /// The lines that it stands for.
    pub(crate) lines: Spans,
    pub(crate) content: HeldContent,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ending: Option<HeldSettlement>,
    /// How many notices were merged into it.
    pub(crate) notices: u64,
    /// When the newest of them came.
    pub(crate) time: SystemTime,
    /// When the oldest of them came, if there are several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    since: Option<SystemTime>,
    pub(crate) marks: Marks,
}

impl HeldNotice {
    pub(crate) fn new(order: u64, time: SystemTime) -> Self {
        Self {
            order,
            lines: Spans::default(),
            content: HeldContent::Nothing,
            ending: None,
            notices: 0,
            time,
            since: None,
            marks: Marks::default(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        matches!(self.content, HeldContent::Nothing)
            && !self.ending.as_ref().is_some_and(HeldSettlement::is_worth_telling)
    }

    /// When its first notice came.
    pub(crate) fn oldest(&self) -> SystemTime {
        self.since.unwrap_or(self.time)
    }

    pub(crate) fn is_urgent(&self) -> bool {
        match &self.content {
            HeldContent::Nothing => false,
            HeldContent::Folded(notice) => notice.is_urgent(),
            HeldContent::Queued(queue) => !queue.urgent.is_empty(),
        }
    }

    /// Whether a wake of `wake_bytes` would tell of its job's end, which a queue's lines precede.
    pub(crate) fn reaches_end(&self, log: &Log, wake_bytes: usize) -> bool {
        self.ending.is_some() && (!self.is_queued() || log.stored_bytes(&self.lines) < wake_bytes)
    }

    /// A job's end may use the reserve, so that its own chatter cannot delay it.
    pub(crate) fn need(&self, log: &Log, wake_bytes: usize) -> Need {
        if self.marks.is_only_counts {
            Need::Reminder
        } else if self.is_urgent() || self.reaches_end(log, wake_bytes) {
            Need::Urgent
        } else {
            Need::Ordinary
        }
    }

    pub(crate) fn is_queued(&self) -> bool {
        matches!(self.content, HeldContent::Queued(_))
    }

    pub(crate) fn folded(&self) -> Option<&Notice> {
        match &self.content {
            HeldContent::Folded(notice) => Some(notice),
            _ => None,
        }
    }

    /// Only a watch whose `overflow` has changed holds notices that cannot merge.
    pub(crate) fn can_merge(&self, later: &Self) -> bool {
        !matches!(
            (&self.content, &later.content),
            (HeldContent::Folded(_), HeldContent::Queued(_))
                | (HeldContent::Queued(_), HeldContent::Folded(_))
        )
    }

    pub(crate) fn merge(&mut self, later: Self) {
        self.since = Some(self.oldest().min(later.oldest()));
        self.lines.insert_all(&later.lines);
        match (&mut self.content, later.content) {
            (HeldContent::Folded(notice), HeldContent::Folded(later)) => {
                notice.merge(later);
                self.lines.coarsen(MAX_FOLDED_SPANS);
            }
            (HeldContent::Queued(queue), HeldContent::Queued(later)) => {
                queue.emptied = later.emptied;
                queue.urgent.insert_all(&later.urgent);
            }
            (_, HeldContent::Nothing) => {}
            (content, later) => *content = later,
        }
        if later.ending.is_some() {
            self.ending = later.ending;
        }
        self.notices += later.notices;
        self.time = later.time;
        self.marks.redelivered |= later.marks.redelivered;
        self.marks.waited_for_credit |= later.marks.waited_for_credit;
        self.marks.is_sifted |= later.marks.is_sifted;
        self.marks.is_only_counts &= later.marks.is_only_counts;
    }

    /// Its notice, with the lines from the log.
    pub(crate) fn notice(&self, log: &Log) -> Option<Notice> {
        match &self.content {
            HeldContent::Nothing => None,
            HeldContent::Queued(queue) => Some(queue.notice(&self.lines, log)),
            HeldContent::Folded(notice) => {
                let mut notice = notice.clone();
                if self.marks.is_sifted {
                    notice.list_examples();
                } else {
                    notice.restore_lines(log.pieces(&self.lines).map(|piece| piece.line));
                }
                Some(notice)
            }
        }
    }

    /// Takes the queued lines in `front` out, as a notice of their own.
    pub(crate) fn split_off(&mut self, front: Spans) -> Self {
        let mut taken = Self { lines: front, ending: None, ..self.clone() };
        self.remove_queued(&taken.lines);
        if let HeldContent::Queued(queue) = &mut taken.content {
            queue.urgent.remove_all(&self.lines);
        }
        // A line's own time is not kept, so the rest is dated as if they had come at an even pace.
        let (gone, left) = (taken.lines.count() as f64, self.lines.count() as f64);
        let span = self.time.duration_since(self.oldest()).unwrap_or_default();
        self.since = self.since.map(|since| since + span.mul_f64(gone / (gone + left).max(1.0)));
        self.notices = 1;
        taken
    }

    fn remove_queued(&mut self, gone: &Spans) {
        self.lines.remove_all(gone);
        if let HeldContent::Queued(queue) = &mut self.content {
            queue.urgent.remove_all(gone);
        }
        if self.lines.is_empty() {
            self.discard_lines();
        }
    }

    pub(crate) fn discard_lines(&mut self) {
        self.lines = Spans::default();
        self.content = HeldContent::Nothing;
    }

    /// Takes back what the owner knows who has read `excerpt`.
    pub(crate) fn forget_read(&mut self, excerpt: &Excerpt, log: &Log) {
        let Range { start, end } = excerpt.lines;
        self.ending.take_if(|_| excerpt.shows_ending);
        match &mut self.content {
            HeldContent::Nothing => {}
            HeldContent::Queued(_) if excerpt.is_cut => {}
            HeldContent::Queued(_) => self.remove_queued(&Spans::of(start..end)),
            HeldContent::Folded(_) if !self.lines.overlaps(&whole_lines(0..end)) => {}
            HeldContent::Folded(notice) => {
                // Older lines were pushed out, which the excerpt has said.
                self.lines.remove(&whole_lines(0..end));
                let returned = log.lines(start..end).map(|(_, line)| line);
                let unread = log.pieces(&self.lines).map(|piece| (piece.number, piece.line));
                for severe in notice.keep_unread(start, returned, unread) {
                    self.lines.insert(whole_lines(severe..severe + 1));
                }
                if notice.is_empty() {
                    self.discard_lines();
                }
            }
        }
    }
}
