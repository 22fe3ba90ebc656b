//! A heard line with what belongs to it, and a kind of such entries.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::is_default;
use crate::origins::{Origin, Origins};
use crate::severity::Severity;
use crate::text::display;
use crate::text::screen::BarId;

/// Why a line was heard.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HeardAs {
    /// The filter selects it, or it tells of a bad state or a failed run.
    #[default]
    Selected,
    /// Under `auto`, it reports a failure in a log.
    Failure,
    /// Under `auto`, a repeated command did not print it the last time.
    Change,
}

/// One event: a heard line with its trace and context. It is shown, folded or left out whole.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Entry {
    /// Its place in the order of arrival, within its batch.
    pub(crate) seq: u64,
    /// Where its first heard line is: among its batch's heard lines, until
    /// [`Notice::take_lines`](crate::Notice::take_lines) gives it that line's number.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) number: u64,
    /// Its lines, masked and escaped, joined by newlines.
    pub(crate) text: String,
    /// How many of the lines were heard.
    pub(crate) heard: u32,
    /// The indexes of the lines that were not.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) context: Vec<u32>,
    /// The index of the trace line that names the root cause, if not 0.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) cause: u32,
    /// A hash of its exceptions' types and of the application's frames that threw them, or 0.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) fingerprint: u64,
    /// The line with its innermost exception, if it has a trace.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) exception: String,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) heard_as: HeardAs,
    /// It has lines of its event that [`conclude`](Self::conclude) has not seen yet.
    #[serde(skip)]
    pub(crate) has_trace: bool,
    /// It is the reason of a failed run, which a run that passes makes void.
    #[serde(skip)]
    pub(crate) is_outcome: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) urgent: bool,
    /// Where a pattern matched, if its first heard line is long.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) focus: usize,
    /// The fields that its watch's conditions name, if that line is long.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) asked: Option<Arc<[String]>>,
    /// It has a number that is rare for its kind, such as one 500 among the 200s.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) odd: bool,
    /// Where it came from, in a watch that has several origins.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) origin: Option<Origin>,
    /// The bar of which its heard line is a frame.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) bar: Option<BarId>,
}

impl Entry {
    pub(crate) fn line_count(&self) -> u32 {
        self.heard + self.context.len() as u32
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.line_count() == 0
    }

    pub(crate) fn clear(&mut self) {
        self.text.clear();
        self.context.clear();
        self.bar = None;
        self.is_outcome = false;
        self.fingerprint = 0;
        self.exception.clear();
        (self.heard, self.cause, self.urgent, self.odd) = (0, 0, false, false);
    }

    /// Adds a stream's line.
    pub(crate) fn push(&mut self, line: &str, heard: bool) {
        self.start_line(heard);
        display::push_escaped(&mut self.text, line);
    }

    /// Adds a line of our own, or one that has been escaped.
    pub(crate) fn push_prepared(&mut self, line: &str, heard: bool) {
        self.start_line(heard);
        self.text.push_str(line);
    }

    fn start_line(&mut self, heard: bool) {
        if !self.is_empty() {
            self.text.push('\n');
        }
        if heard {
            self.heard += 1;
        } else {
            self.context.push(self.line_count());
        }
    }

    /// Takes what it needs out of `room`, if that has enough.
    pub(crate) fn take_room(&self, room: &mut usize) -> bool {
        room.checked_sub(self.text.len() + 1).map(|left| *room = left).is_some()
    }

    /// Each line, and whether it was heard.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (&str, bool)> {
        let is_heard = |index| self.context.binary_search(&index).is_err();
        self.text.split('\n').zip(0..).map(move |(line, index)| (line, is_heard(index)))
    }

    /// The first heard line and the root cause, which with the fingerprint decide its kind.
    pub(crate) fn gist(&self) -> [&str; 2] {
        if self.line_count() == 1 {
            return [&self.text, ""];
        }
        let first = self.lines().find(|&(_, heard)| heard).map_or("", |(line, _)| line);
        let cause = self.lines().nth(self.cause as usize).filter(|_| self.cause > 0);
        [first, cause.map_or("", |(line, _)| line)]
    }

    /// How bad its gist sounds.
    pub(crate) fn severity(&self) -> Severity {
        match self.gist() {
            _ if self.urgent => Severity::Urgent,
            [line, ""] => Severity::of_line(line),
            [line, cause] => Severity::of_line(line).max(Severity::of_line(cause)),
        }
    }

    /// A copy with `prefix` before its first heard line.
    pub(crate) fn prefixed(&self, prefix: &str) -> Self {
        let context = self.lines().take_while(|&(_, heard)| !heard).map(|(line, _)| line.len() + 1);
        let at = Some(context.sum()).filter(|&at| at <= self.text.len()).unwrap_or(0);
        let text = [&self.text[..at], prefix, &self.text[at..]].concat();
        Self { text, focus: self.focus + prefix.len(), ..self.clone() }
    }
}

/// Entries that say the same thing, with some real ones to show for them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Kind {
    pub(crate) first: Entry,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) others: Vec<Entry>,
    /// How many entries it stands for, those above included.
    pub(crate) times: u64,
    /// The heard lines in all those entries.
    pub(crate) heard: u64,
    /// Where they came from. Empty while that is just the first one's origin.
    #[serde(default, skip_serializing_if = "Origins::is_empty")]
    pub(crate) origins: Origins,
}

impl Kind {
    pub(crate) fn of(first: Entry) -> Self {
        let heard = first.heard.into();
        Self { first, others: Vec::new(), times: 1, heard, origins: Origins::default() }
    }

    /// Notes that one of its entries came from `origin`.
    pub(crate) fn add_origin(&mut self, origin: Option<&Origin>) {
        let Some(origin) = origin else { return };
        if self.origins.is_empty() {
            match &self.first.origin {
                Some(first) if first == origin => return,
                Some(first) => self.origins.insert(first),
                None => {}
            }
        }
        self.origins.insert(origin);
    }

    /// Takes on the origins of a kind whose entries it now stands for too.
    pub(crate) fn merge_origins(&mut self, other: &Kind) {
        if other.origins.is_empty() {
            return self.add_origin(other.first.origin.as_ref());
        }
        if let Some(first) = &self.first.origin {
            self.origins.insert(first);
        }
        self.origins.merge(&other.origins);
    }

    pub(crate) fn add_origins_to(&self, all: &mut Origins) {
        all.merge(&self.origins);
        if let Some(first) = &self.first.origin {
            all.insert(first);
        }
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> {
        std::iter::once(&self.first).chain(&self.others)
    }

    pub(crate) fn entries_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        std::iter::once(&mut self.first).chain(&mut self.others)
    }

    pub(crate) fn newest_seq(&self) -> u64 {
        self.entries().map(|entry| entry.seq).max().unwrap_or(0)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.entries().map(|entry| entry.text.len() + 1).sum()
    }
}
