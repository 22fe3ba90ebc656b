//! Weighs the evidence that a line belongs to an event.
//!
//! A frame, an excerpt or a cause is sure evidence, and also vouches for a few plain lines before
//! it. Indentation, or the lack of a header in a log whose records have one, is weaker.

use super::so_far::EventSoFar;
use crate::event::formats::{Role, TAP_COMMENT, TAP_FAILURE};
use crate::event::header::begins_with_level;
use crate::event::shape::{Shape, is_underline, possible_exception_type};
use crate::event::wording::{begins_failure, gives_reason, heads_failures, is_verdict};

/// How many lines weak evidence may bring to a line that is no failure.
pub(super) const WEAK_LINES: usize = 12;

/// The evidence that a line belongs to the event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Evidence {
    Sure,
    /// Enough, and it vouches for the plain lines before it.
    Vouching,
    /// Enough only if the line before it belongs.
    Weak,
    None,
    /// It stands within the event, but is about something that went well.
    Aside,
    Against,
}

/// The line at hand, without any header.
pub(super) struct Weighed<'a> {
    pub(super) shape: Shape<'a>,
    pub(super) is_heard: bool,
    /// It has no header, although the log's records do.
    pub(super) lacks_header: bool,
}

impl EventSoFar {
    /// The first of four stages that has an opinion decides.
    pub(super) fn weigh(&self, line: &Weighed) -> Evidence {
        self.weigh_by_what_is_due(line)
            .or_else(|| self.weigh_as_new_event(line))
            .or_else(|| self.weigh_as_part(line))
            .unwrap_or_else(|| self.weigh_as_plain_line(line))
    }

    /// Nothing follows a trailer, and a reversed trace goes on to its exception.
    fn weigh_by_what_is_due(&self, line: &Weighed) -> Option<Evidence> {
        if self.latest.role == Role::Trailer {
            return Some(Evidence::Against);
        }
        let is_due = self.awaits_exception
            && matches!(line.shape.role, Role::Text | Role::Note)
            && (self.is_deeper(line) || possible_exception_type(line.shape.text).is_some());
        is_due.then_some(Evidence::Sure)
    }

    /// The roles with which something else usually begins.
    fn weigh_as_new_event(&self, line: &Weighed) -> Option<Evidence> {
        Some(match line.shape.role {
            Role::Record => {
                self.weigh_after_verdict(line).unwrap_or_else(|| self.weigh_message(line))
            }
            Role::Diagnostic if self.is_reason(line) => Evidence::Sure,
            Role::Diagnostic => self.weigh_message(line),
            Role::Progress if self.is_deeper(line) => Evidence::Aside,
            Role::Progress => Evidence::Against,
            Role::Exception | Role::Opener => self.weigh_beginning(line),
            Role::Location if self.head.role == Role::Location => Evidence::Against,
            Role::Banner if !self.is_deeper(line) => self.weigh_banner(line),
            _ => return None,
        })
    }

    /// The roles that parts of a trace or a report have, where such a part can stand.
    fn weigh_as_part(&self, line: &Weighed) -> Option<Evidence> {
        let (shape, doubts) = (line.shape, self.since.doubts);
        let is_part = match shape.role {
            // Only an unindented call could be anything else.
            Role::Frame => shape.indent > 0 || self.is_failure(),
            Role::Cause => !line.is_heard || self.is_failure(),
            Role::Location => !line.is_heard && self.is_report(),
            Role::Excerpt => is_underline(shape.text) || self.is_failure(),
            Role::Note => (doubts == 0 || self.has_trace) && self.is_failure(),
            Role::Trailer => self.has_frames && doubts == 0,
            Role::Closer => self.has_grown && self.latest.indent > shape.indent,
            _ => false,
        };
        is_part.then_some(if shape.role == Role::Closer { Evidence::Weak } else { Evidence::Sure })
    }

    /// A line whose own shape says little, so that its place must speak for it.
    fn weigh_as_plain_line(&self, line: &Weighed) -> Evidence {
        let is_deeper = self.is_deeper(line);
        let stands_apart = !is_deeper && !line.lacks_header && !self.latest.ends_in_colon;
        let belongs = if line.is_heard && stands_apart {
            // The lines of a diff, which a pattern may well match.
            line.shape.role == Role::Item && self.has_trace
        } else if self.is_failure() {
            return self.weigh_after_failure(line);
        } else {
            let follows_directly = self.since.doubts == 0 && !self.since.has_blank;
            !line.is_heard && (line.lacks_header || (is_deeper && follows_directly))
        };
        if belongs { Evidence::Weak } else { Evidence::None }
    }

    /// A record or a diagnostic belongs only if it is nested in the event.
    fn weigh_message(&self, line: &Weighed) -> Evidence {
        let is_nested = self.has_grown && (1..=line.shape.indent).contains(&self.latest.indent);
        if self.is_deeper(line) && (is_nested || line.shape.role == Role::Diagnostic) {
            Evidence::Weak
        } else if self.has_grown && !line.is_heard && self.is_report() {
            Evidence::None
        } else {
            Evidence::Against
        }
    }

    fn is_deeper(&self, line: &Weighed) -> bool {
        line.shape.indent > self.head.indent
    }

    /// Whether the line is the heading under which a failed test's reason is given.
    pub(super) fn is_heading_of_report(&self, line: &Weighed) -> bool {
        matches!(line.shape.role, Role::Banner | Role::Text)
            && !line.is_heard
            && !self.has_trace
            && self.is_failure()
            && heads_failures(line.shape.text)
    }

    /// Whether a compiler's error is why a step has failed.
    fn is_reason(&self, line: &Weighed) -> bool {
        !line.is_heard
            && self.head.role == Role::Text
            && self.since.doubts <= 1
            && !self.has_frames
            && self.is_failure()
            && begins_failure(line.shape.text)
    }

    /// A build whose lines have levels may give its verdict first, and its errors just after.
    fn weigh_after_verdict(&self, line: &Weighed) -> Option<Evidence> {
        let awaits_reason = !line.is_heard
            && self.head.role == Role::Record
            && self.weak_lines < WEAK_LINES
            && begins_with_level(&self.head.text)
            && is_verdict(&self.head.text);
        if !awaits_reason {
            None
        } else if begins_failure(line.shape.text) && line.shape.text.contains(' ') {
            Some(Evidence::Weak)
        } else if self.has_grown {
            Some(Evidence::Against)
        } else {
            Some(Evidence::Aside)
        }
    }

    /// An exception or a trace's first line begins another event once this one has its trace.
    fn weigh_beginning(&self, line: &Weighed) -> Evidence {
        let is_exception = line.shape.role == Role::Exception;
        let is_due = (is_exception && self.awaits_exception) || self.latest.role == Role::Cause;
        if is_due || (self.is_deeper(line) && self.is_failure()) {
            return Evidence::Sure;
        }
        let is_complete = self.has_frames || self.latest.role == Role::Exception;
        if is_complete && (is_exception || (line.shape.opens_reversed_trace() && self.has_frames)) {
            return if self.is_report() { Evidence::Sure } else { Evidence::Against };
        }
        if self.is_failure() {
            return Evidence::Sure;
        }
        let is_qualified =
            line.shape.text.split([':', ' ']).next().is_some_and(|name| name.contains('.'));
        match (line.is_heard, is_exception && !is_qualified) {
            (true, _) => Evidence::Against,
            (false, true) => Evidence::None,
            (false, false) => Evidence::Sure,
        }
    }

    /// A report goes on to the next banner like its own.
    fn weigh_banner(&self, line: &Weighed) -> Evidence {
        if self.banner_rule == line.shape.text.chars().next() {
            Evidence::Against
        } else if line.lacks_header && self.is_failure() {
            Evidence::Weak
        } else {
            Evidence::None
        }
    }

    /// A plain line in an event that reports a failure.
    fn weigh_after_failure(&self, line: &Weighed) -> Evidence {
        let is_deeper = self.is_deeper(line);
        let follows_message = matches!(self.latest.role, Role::Exception | Role::Cause);
        let is_reason_due = !self.has_frames || follows_message;
        let follows_label = self.since.doubts == 1 && self.since.doubt_was_label && is_reason_due;
        let is_announced = self.latest.ends_in_colon && self.latest.role != Role::Opener;
        let is_in_brackets =
            line.shape.text.starts_with(['[', '(']) && line.shape.text.ends_with([']', ')']);
        let is_item = line.shape.role == Role::Item
            && (is_reason_due && self.has_grown || follows_message || self.is_report());
        let is_in_diff = self.has_grown
            && match (self.latest.role, line.shape.role) {
                (Role::Item, _) if line.shape.indent > 0 => true,
                (Role::Item, Role::Item) => true,
                (Role::Text, Role::Item) => !self.since.has_blank,
                _ => false,
            };
        if line.lacks_header
            || follows_label
            || (is_deeper && (self.is_report() || (follows_message && self.since.doubts == 1)))
        {
            Evidence::Vouching
        } else if is_deeper
            || is_announced
            || is_item
            || is_in_diff
            || (follows_message && is_in_brackets)
            || (line.shape.text.starts_with(TAP_COMMENT)
                && self.head.text.trim_ascii().starts_with(TAP_FAILURE))
            || (line.shape.role == Role::Location && !self.has_grown)
            || (is_reason_due && gives_reason(line.shape.text))
        {
            Evidence::Weak
        } else {
            Evidence::None
        }
    }
}
