//! An event that may still grow, and the entry that it is becoming.

use std::time::{Duration, Instant};

use super::batch::{Batch, NewLine};
use super::shared::Shared;
use crate::event::envelope::{Opened, Sender};
use crate::event::follow::{Candidate, Follower, Step};
use crate::fold::Entry;
use crate::lines::Tag;

/// An event is over once this many lines of other senders have come without one of its own.
const MAX_FOREIGN_LINES: usize = 100;
/// An entry that grows by this much loses its middle, or is ended if its lines are heard.
const MAX_ENTRY_BYTES: usize = 64 * 1024;
/// How much of an event's unheard text goes to the backlog, where it pushes out heard lines.
const MAX_BACKLOG_BYTES: usize = 24 * 1024;
/// Under `auto`, what looks like more of a trace after this long begins the next failure, which
/// will be heard by itself.
const NEW_FAILURE_AFTER: Duration = Duration::from_secs(1);
/// Bounds the memory of lines that may turn out to belong.
const MAX_DOUBTFUL_LINE_BYTES: usize = 16 * 1024;

#[derive(Debug, Default)]
pub(super) struct OpenEvent {
    pub(super) sender: Option<Sender>,
    pub(super) entry: Entry,
    /// `None` with `--no-traces`. It is kept once the event is over, for what it knows of the log.
    pub(super) follower: Option<Follower>,
    pub(super) is_followed: bool,
    pub(super) began: Option<Instant>,
    latest: Option<Instant>,
    /// The heard line went out in an earlier notice, so the rest counts as heard.
    is_orphan: bool,
    /// Each line, and the part of it to show.
    doubtful: Vec<(String, String)>,
    foreign_lines: usize,
    backlog_bytes: usize,
    /// The entry's size when it last lost its middle.
    compacted_bytes: usize,
}

impl OpenEvent {
    /// Starts afresh, once its entry has been closed. Its buffers are reused.
    pub(super) fn begin(&mut self, now: Instant, sender: Option<Sender>) {
        self.sender = sender;
        self.began = Some(now);
        self.latest = Some(now);
        self.is_orphan = false;
        self.doubtful.clear();
        self.foreign_lines = 0;
        self.backlog_bytes = 0;
    }

    pub(super) fn close_entry(&mut self, batch: &mut Batch) {
        batch.add_entry(&mut self.entry);
        self.compacted_bytes = 0;
    }

    pub(super) fn expects_more(&self) -> bool {
        self.is_followed && self.follower.as_ref().is_some_and(Follower::expects_more)
    }

    pub(super) fn pass_foreign_line(&mut self) {
        self.foreign_lines += 1;
        self.is_followed &= self.foreign_lines <= MAX_FOREIGN_LINES;
    }

    /// Judges the next line of its sender, and returns the part of it to show.
    pub(super) fn advance<'a>(
        &mut self,
        now: Instant,
        opened: &'a Opened,
        is_heard: bool,
        shared: &Shared,
    ) -> (Step, &'a str) {
        let Some(follower) = &mut self.follower else { return (Step::Ends, "") };
        let is_late_by =
            |wait| self.entry.is_empty() && self.latest.is_some_and(|latest| now > latest + wait);
        let is_late = is_late_by(shared.settings.linger);
        let (step, shown) = if shared.settings.attention.is_auto() && is_late_by(NEW_FAILURE_AFTER)
        {
            (Step::Ends, "")
        } else {
            follower.advance(Candidate { opened, is_heard, is_late })
        };
        self.foreign_lines = 0;
        self.is_followed = step != Step::Ends;
        (step, shown)
    }

    pub(super) fn hold(&mut self, line: &str, shown: &str) {
        if line.len() <= MAX_DOUBTFUL_LINE_BYTES {
            self.doubtful.push((line.to_owned(), shown.to_owned()));
        }
    }

    /// Adds a line that continues it, after the doubtful ones that this line vouches for.
    pub(super) fn continue_with(
        &mut self,
        now: Instant,
        line: &str,
        shown: &str,
        heard_as: Option<Tag>,
        shared: &mut Shared,
    ) {
        if self.entry.is_empty() {
            self.began = Some(now);
            self.is_orphan = true;
        }
        self.latest = Some(now);
        let attached = if self.is_orphan { Tag::Heard } else { Tag::Context };
        for (line, shown) in std::mem::take(&mut self.doubtful) {
            self.attach(now, &line, &shown, attached, shared);
        }
        self.attach(now, line, shown, heard_as.unwrap_or(attached), shared);
    }

    /// Adds one of the event's lines other than the one that it was heard by.
    pub(super) fn attach(
        &mut self,
        now: Instant,
        line: &str,
        shown: &str,
        tag: Tag,
        shared: &mut Shared,
    ) {
        if tag.is_heard() && self.entry.text.len() > MAX_ENTRY_BYTES / 2 {
            self.close_entry(&mut shared.batch);
        } else if self.entry.text.len() > self.compacted_bytes + MAX_ENTRY_BYTES {
            self.entry.compact(MAX_ENTRY_BYTES / 4);
            self.compacted_bytes = self.entry.text.len();
        }
        // The first line says whose event it is, and a queue owes its reader heard lines whole.
        let keeps_envelope = self.entry.is_empty() || (tag.is_heard() && shared.settings.queue);
        if !tag.is_heard() {
            self.backlog_bytes += line.len();
        }
        let line = NewLine {
            text: line,
            tag,
            shown: (!keeps_envelope && shown.len() != line.len()).then_some(shown),
            is_for_backlog: tag.is_heard() || self.backlog_bytes <= MAX_BACKLOG_BYTES,
        };
        shared.add(now, &mut self.entry, line);
        self.entry.has_trace = true;
    }
}
