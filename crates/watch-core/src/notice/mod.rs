//! Lines heard together, until they are put into words.

mod frames;
mod lapses;
mod muting;
mod numbered;
mod outcome;
mod render;
mod repeated;
mod select;
mod sift;

use serde::{Deserialize, Serialize};

use crate::fold::{self, Kind};
use crate::lines::{Line, NewestLines, Tag};
use crate::origins::run_heading;
use crate::text::display::{REMARK_BYTES, push_escaped};
pub(crate) use frames::LatestFrames;
pub use lapses::Lapse;
pub use muting::Withheld;
pub use numbered::NoticeBuilder;
pub(crate) use outcome::RunOutcome;
pub use render::Heading;
pub(crate) use repeated::substance;
pub use repeated::unshown_lines;
pub use select::Rendered;

/// Older remarks give way to newer ones past this many.
const MAX_REMARKS: usize = 8;

/// Lines heard together, and what the listener has to say about their source.
///
/// A notice takes bounded memory however many lines it stands for. Notices of one watch
/// [merge](Self::merge) while they wait, and become text only when they are
/// [rendered](Self::render).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub(crate) seq: u64,
    /// The cap on its text. `None` if it is queued: then nothing is folded or cut.
    pub(crate) cap: Option<usize>,
    pub(crate) kinds: Vec<Kind>,
    /// Heard lines that no kind stands for.
    pub(crate) left_out: u64,
    pub(crate) remarks: Vec<String>,
    pub(crate) recent: NewestLines,
    /// How the latest run in it went, under `auto`.
    #[serde(skip)]
    pub(crate) outcome: Option<RunOutcome>,
    /// An inbox acts on this when the notice arrives, so it is not stored.
    #[serde(skip)]
    pub(crate) clears_told: bool,
}

impl Notice {
    pub(crate) fn empty(seq: u64, cap: Option<usize>, backlog_bytes: usize) -> Self {
        Self { seq, cap, recent: NewestLines::new(backlog_bytes), ..Self::default() }
    }

    /// Its number within its watch, from 1. A merged notice has that of its newest part.
    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// How many lines were heard.
    pub fn count(&self) -> u64 {
        self.left_out + self.kinds.iter().map(|kind| kind.heard).sum::<u64>()
    }

    /// The newest heard lines that fit in a backlog: in order, unfolded, without context.
    pub fn lines(&self) -> Vec<&str> {
        self.whole_heard_lines().map(|line| line.text).collect()
    }

    /// Where each of the [`lines`](Self::lines) came from. Empty in a watch of one origin.
    pub fn origins(&self) -> Vec<&str> {
        if self.whole_heard_lines().all(|line| line.origin.is_none()) {
            return Vec::new();
        }
        self.whole_heard_lines().map(|line| line.origin.unwrap_or_default()).collect()
    }

    fn whole_heard_lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.recent.iter().filter(|line| matches!(line.tag, Tag::Heard | Tag::Unfinished))
    }

    /// The newest lines with their context, as a job's backlog gets them.
    pub fn recent(&self) -> &NewestLines {
        &self.recent
    }

    /// Whether it holds a line that an urgent pattern matched.
    pub fn is_urgent(&self) -> bool {
        self.kinds.iter().any(|kind| kind.first.urgent)
    }

    /// The cap on its text. `None` if it is queued, so that every line must be delivered whole;
    /// see [`NoticeBuilder`].
    pub fn max_bytes(&self) -> Option<usize> {
        self.cap
    }

    /// Whether it has neither lines nor remarks.
    pub fn is_empty(&self) -> bool {
        self.kinds.is_empty() && self.left_out == 0 && self.remarks.is_empty()
    }

    /// The bytes of text that it keeps, which is about what it needs to be shown whole.
    pub fn bytes(&self) -> usize {
        let remarks = self.remarks.iter().map(|remark| remark.len() + REMARK_BYTES);
        let kinds = self.headed_kinds().map(|(heading, kind)| heading.len() + kind.bytes());
        kinds.chain(remarks).sum()
    }

    /// Each kind, after the line that names its origin if it begins a run.
    fn headed_kinds(&self) -> impl Iterator<Item = (String, &Kind)> {
        let mut previous = None;
        self.kinds.iter().map(move |kind| {
            let origin = kind.first.origin.as_deref();
            (run_heading(origin, std::mem::replace(&mut previous, origin)), kind)
        })
    }

    /// Adds a `[watch: …]` line. `remark` must be one printable line, with its secrets masked.
    pub fn add_remark(&mut self, remark: String) {
        self.remarks.retain(|earlier| *earlier != remark);
        self.remarks.push(remark);
        self.remarks.drain(..self.remarks.len().saturating_sub(MAX_REMARKS));
    }

    /// Adds a later notice of the same watch.
    pub fn merge(&mut self, mut later: Notice) {
        if let Some(outcome) = later.outcome {
            self.give_way_to(outcome);
        }
        self.clears_told |= later.clears_told;
        let offset = self.kinds.iter().map(Kind::newest_seq).max().map_or(0, |seq| seq + 1);
        later.kinds.iter_mut().flat_map(Kind::entries_mut).for_each(|entry| entry.seq += offset);
        self.seq = later.seq;
        self.kinds.append(&mut later.kinds);
        if self.cap.is_some() {
            frames::keep_latest(&mut self.kinds);
        }
        self.left_out += later.left_out;
        self.recent.append(&later.recent);
        later.remarks.into_iter().for_each(|remark| self.add_remark(remark));
        if let Some(cap) = self.cap
            && (self.bytes() > cap || fold::is_widespread(&self.kinds))
        {
            let (kinds, left_out) = fold::refold(std::mem::take(&mut self.kinds), cap);
            (self.kinds, self.left_out) = (kinds, self.left_out + left_out);
        }
    }
}

/// Lines as a notice shows them: each after a newline, and unable to pose as a marker.
pub fn quote_lines<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    lines.into_iter().fold(String::new(), |mut text, line| {
        text.push('\n');
        push_escaped(&mut text, line);
        text
    })
}
