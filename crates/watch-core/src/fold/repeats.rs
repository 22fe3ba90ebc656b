//! A look at one event, and events that are counted instead of shown.

use serde::{Deserialize, Serialize};

use super::{Entry, HeardAs, Kind, Outline};
use crate::Pattern;
use crate::level::LogLevel;
use crate::origins::{MARKER_BYTES, Origins};
use crate::text::display::{CUT, clip, excerpt};

/// What is kept of a repeated line, and of its cause.
const KEPT_BYTES: usize = 512;
const REMINDER_OPENING: &str = "[×";

/// One event that a notice has kept: a heard line with what belongs to it.
#[derive(Debug, Clone, Copy)]
pub struct Example<'a> {
    pub(crate) entry: &'a Entry,
    /// Where the events came from that it stands for, if that is not just its own origin.
    folded_origins: Option<&'a Origins>,
}

impl<'a> Example<'a> {
    pub(crate) fn of(entry: &'a Entry) -> Self {
        Self { entry, folded_origins: None }
    }

    pub(crate) fn first_of(kind: &'a Kind) -> Self {
        Self { entry: &kind.first, folded_origins: Some(&kind.origins) }
    }

    /// Its place among the examples of its notice. It keeps that when it is taken out.
    pub fn seq(self) -> u64 {
        self.entry.seq
    }

    /// What decides its kind.
    pub fn outline(self) -> Outline {
        Outline::of(self.entry)
    }

    /// The line that best names it: that of its exception, or else its heard line.
    pub fn headline(self) -> &'a str {
        if self.entry.exception.is_empty() {
            self.line()
        } else {
            self.entry.exception.trim_ascii()
        }
    }

    /// Why it was heard.
    pub fn heard_as(self) -> HeardAs {
        self.entry.heard_as
    }

    /// Whether it is urgent, or calls itself fatal.
    pub fn is_grave(self) -> bool {
        self.entry.urgent || LogLevel::stated_by(self.line()) == Some(LogLevel::Fatal)
    }

    /// The files or hosts of all the events that it stands for.
    pub fn origins(self) -> Origins {
        let mut origins = self.folded_origins.cloned().unwrap_or_default();
        self.entry.origin.iter().for_each(|origin| origins.insert(origin));
        origins
    }

    /// Its heard line, masked.
    pub fn line(self) -> &'a str {
        self.entry.gist()[0]
    }

    /// Whether an urgent pattern matched it.
    pub fn is_urgent(self) -> bool {
        self.entry.urgent
    }

    /// Whether `pattern` is known to match one of its lines.
    pub fn matches(self, pattern: &Pattern) -> bool {
        self.entry.lines().any(|(line, _)| pattern.is_match(line).unwrap_or(false))
    }

    /// A stream's line that starts like a reminder has been escaped.
    pub(crate) fn is_reminder(self) -> bool {
        self.line().starts_with(REMINDER_OPENING)
    }
}

/// Events of one kind: how many there were, and the newest, without its trace.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Repeats(Kind);

impl Repeats {
    pub(crate) fn of(kind: &Kind) -> Self {
        let newest = kind.entries().max_by_key(|entry| entry.seq).unwrap_or(&kind.first);
        Self(Kind { first: abridged(newest, "", KEPT_BYTES), others: Vec::new(), ..kind.clone() })
    }

    /// How many events it stands for.
    pub fn times(&self) -> u64 {
        self.0.times
    }

    /// How many heard lines those have.
    pub fn lines(&self) -> u64 {
        self.0.heard
    }

    /// The newest event.
    pub fn newest(&self) -> Example<'_> {
        Example::first_of(&self.0)
    }

    /// Adds later events.
    pub fn add(&mut self, later: Repeats) {
        self.0.times += later.0.times;
        self.0.heard += later.0.heard;
        self.0.merge_origins(&later.0);
        self.0.first = later.0.first;
    }

    /// One entry that stands for them all: `[×59 since 12:00:03] ` and the newest line.
    pub(crate) fn reminder(&self, since: &str, line_bytes: usize) -> Kind {
        let prefix = format!("{REMINDER_OPENING}{} since {since}] ", self.times());
        let origins = self.0.origins.marker(self.times(), MARKER_BYTES.min(line_bytes));
        let mut first = abridged(&self.0.first, &(prefix + &origins), line_bytes);
        if !origins.is_empty() {
            first.origin = None;
        }
        Kind { heard: self.0.heard, ..Kind::of(first) }
    }
}

/// An entry's heard line after `prefix`, and its cause, each within `line_bytes`.
fn abridged(entry: &Entry, prefix: &str, line_bytes: usize) -> Entry {
    let gist = entry.gist();
    let line = if gist[0].len() <= line_bytes {
        format!("{prefix}{}", gist[0])
    } else {
        let kept = excerpt(gist[0], entry.focus, line_bytes.saturating_sub(CUT.len()));
        format!("{prefix}{kept}{CUT}")
    };
    let mut abridged = Entry {
        urgent: entry.urgent,
        origin: entry.origin.clone(),
        fingerprint: entry.fingerprint,
        exception: entry.exception.clone(),
        heard_as: entry.heard_as,
        ..Entry::default()
    };
    abridged.push_prepared(&line, true);
    // A trace that is escaped in its line may have been cut off.
    let lost_exception = Some(&*entry.exception).filter(|it| !line.contains(it));
    let cause = Some(gist[1]).filter(|it| !it.is_empty()).or(lost_exception).unwrap_or_default();
    if !cause.is_empty() {
        abridged.cause = 1;
        let cause = clip(cause, line_bytes, CUT);
        match gist[1] {
            "" => abridged.push(&cause, false),
            _ => abridged.push_prepared(&cause, false),
        }
    }
    abridged
}
