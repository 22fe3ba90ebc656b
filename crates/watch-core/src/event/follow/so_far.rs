//! What is known about an event from the lines that it has so far.

use std::sync::OnceLock;

use crate::event::envelope::Opened;
use crate::event::formats::{CODED_ERROR, Role};
use crate::event::shape::{Shape, names_exception};
use crate::event::wording::{heads_failures, reports_failure};

/// How much of an event's first line is kept to judge the others by.
const HEAD_BYTES: usize = 400;

/// An event's first line.
#[derive(Debug)]
pub(super) struct FirstLine {
    /// Its start, without its envelope.
    pub(super) text: String,
    pub(super) role: Role,
    pub(super) indent: usize,
}

/// The latest line that belongs.
#[derive(Debug, Clone, Copy)]
pub(super) struct LatestLine {
    pub(super) role: Role,
    pub(super) indent: usize,
    pub(super) ends_in_colon: bool,
}

impl LatestLine {
    fn of(shape: &Shape) -> Self {
        Self { role: shape.role, indent: shape.indent, ends_in_colon: shape.text.ends_with(':') }
    }
}

/// What has come since the latest line that belongs.
#[derive(Debug, Default)]
pub(super) struct SinceLatest {
    pub(super) doubts: usize,
    pub(super) doubt_was_label: bool,
    pub(super) has_blank: bool,
}

#[derive(Debug)]
pub(super) struct EventSoFar {
    pub(super) head: FirstLine,
    pub(super) latest: LatestLine,
    pub(super) since: SinceLatest,
    pub(super) has_grown: bool,
    pub(super) has_trace: bool,
    pub(super) has_frames: bool,
    pub(super) awaits_exception: bool,
    /// How many lines weak evidence has brought.
    pub(super) weak_lines: usize,
    /// The character that the banner over the event is ruled with.
    pub(super) banner_rule: Option<char>,
    // Not cells, since a `Listener` is `Sync`.
    is_failure: OnceLock<bool>,
    is_report: OnceLock<bool>,
}

impl EventSoFar {
    pub(super) fn new(head: &Opened, mut buffer: String) -> Self {
        let shape = head.shape();
        buffer.clear();
        buffer.push_str(&head.body[..head.body.floor_char_boundary(HEAD_BYTES)]);
        Self {
            head: FirstLine { text: buffer, role: shape.role, indent: shape.indent },
            latest: LatestLine::of(&shape),
            since: SinceLatest::default(),
            has_grown: false,
            has_trace: matches!(shape.role, Role::Exception | Role::Opener | Role::Frame),
            has_frames: shape.role == Role::Frame,
            awaits_exception: shape.opens_reversed_trace(),
            weak_lines: 0,
            banner_rule: banner_rule(&shape),
            is_failure: OnceLock::new(),
            is_report: OnceLock::new(),
        }
    }

    /// Whether more of the event is all but certain to come.
    pub(super) fn expects_more(&self) -> bool {
        let head = self.head.text.trim_ascii();
        match self.latest.role {
            _ if self.awaits_exception => true,
            Role::Opener => true,
            Role::Exception => !self.has_frames,
            Role::Cause => self.has_grown,
            _ if self.has_grown => false,
            Role::Diagnostic => head.starts_with(CODED_ERROR),
            Role::Banner => heads_failures(head),
            _ => head.split(' ').any(|word| word.contains('.') && names_exception(word)),
        }
    }

    pub(super) fn mark_as_failure(&mut self) {
        self.is_failure = OnceLock::from(true);
    }

    /// Makes it the report on failures that stands under `heading`.
    pub(super) fn mark_as_report(&mut self, heading: &Shape) {
        self.is_report = OnceLock::from(true);
        self.banner_rule = banner_rule(heading);
    }

    /// Takes a line that belongs.
    pub(super) fn take(&mut self, shape: &Shape) {
        self.latest = LatestLine::of(shape);
        let is_under_frame = shape.indent > self.head.indent && shape.role != Role::Exception;
        if self.awaits_exception && !is_under_frame && shape.role != Role::Frame {
            self.awaits_exception = false;
            self.latest.role = Role::Exception;
        }
        self.awaits_exception |= shape.opens_reversed_trace() && shape.indent <= self.head.indent;
        self.has_frames |= shape.role == Role::Frame;
        self.has_grown = true;
        self.since = SinceLatest::default();
    }

    pub(super) fn is_failure(&self) -> bool {
        self.has_trace
            || *self.is_failure.get_or_init(|| reports_failure(self.head.text.trim_ascii()))
    }

    /// Whether its first line is a heading, under which several failures may stand.
    pub(super) fn is_report(&self) -> bool {
        *self.is_report.get_or_init(|| {
            let head = self.head.text.trim_ascii();
            heads_failures(head) || (self.head.role == Role::Banner && reports_failure(head))
        })
    }
}

fn banner_rule(shape: &Shape) -> Option<char> {
    shape.text.chars().next().filter(|_| shape.role == Role::Banner)
}
