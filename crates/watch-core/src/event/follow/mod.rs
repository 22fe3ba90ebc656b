//! Decides, line by line, how far an event goes.
//!
//! A line passes three stages: [`headers`] takes off what the log put before it, [`evidence`]
//! weighs the rest against the event [so far](so_far), and [`Follower`] decides what is enough.

mod evidence;
mod headers;
mod lone;
mod so_far;

use super::envelope::Opened;
use super::formats::Role;
use super::header::has_header;
use super::shape::Shape;
use evidence::{Evidence, WEAK_LINES, Weighed};
use headers::HeaderReader;
pub(crate) use headers::Headers;
pub(crate) use lone::LoneSort;
use so_far::EventSoFar;

/// How many plain lines may lie before sure evidence: after frames, after a message, and in a
/// report on failures.
const DOUBTS_AFTER_FRAMES: usize = 3;
const DOUBTS_AFTER_MESSAGE: usize = 8;
const DOUBTS_IN_REPORT: usize = 48;
/// How many lines weak evidence may bring to a failure.
const WEAK_LINES_OF_FAILURE: usize = 300;

/// What a line is to the event before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    Continues,
    /// It belongs only if a later line continues the event.
    Doubtful,
    /// It does not belong, but the event may go on.
    Skipped,
    Ends,
}

/// A line that may continue an event.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Candidate<'a> {
    pub(crate) opened: &'a Opened<'a>,
    /// It would be an event of its own otherwise, so it takes more evidence.
    pub(crate) is_heard: bool,
    /// The event has been reported, so it would cost another wake.
    pub(crate) is_late: bool,
}

#[derive(Debug)]
pub(crate) struct Follower {
    reader: HeaderReader,
    event: EventSoFar,
}

impl Follower {
    /// Follows the event that begins with `head`. `buffer` is an earlier follower's, to reuse.
    pub(crate) fn after(head: &Opened, headers: Headers, buffer: String) -> Self {
        Self {
            reader: HeaderReader::new(head.envelope, headers),
            event: EventSoFar::new(head, buffer),
        }
    }

    pub(crate) fn take_buffer(&mut self) -> String {
        std::mem::take(&mut self.event.head.text)
    }

    /// What its first line says about the log, for an event that follows it directly.
    pub(crate) fn headers_shown(&self) -> Headers {
        let head = &self.event.head;
        let in_body = head.role == Role::Record && has_header(head.text.trim_ascii_start());
        Headers { in_body, in_envelope: self.reader.envelope.times > 0 }
    }

    pub(crate) fn expects_more(&self) -> bool {
        self.event.expects_more()
    }

    /// Judges the next line of the event's sender. Also returns the part of it that is worth
    /// showing: the line without the header that it repeats.
    pub(crate) fn advance<'a>(&mut self, line: Candidate<'a>) -> (Step, &'a str) {
        let (shape, body, lacks_header) = self.reader.read(line.opened, line.is_heard, &self.event);
        if shape.role == Role::Blank {
            self.event.since.has_blank = true;
            return (Step::Skipped, body);
        }
        let weighed = Weighed { shape, is_heard: line.is_heard, lacks_header };
        let is_heading = self.event.is_heading_of_report(&weighed);
        let evidence = if is_heading { Evidence::Sure } else { self.event.weigh(&weighed) };
        let step = self.decide(evidence, &shape, line);
        if step == Step::Continues {
            if is_heading {
                self.event.mark_as_report(&shape);
            }
            self.event.take(&shape);
        }
        (step, body)
    }

    /// Takes a line of a failure that is known to belong.
    pub(crate) fn include(&mut self, line: &Opened) {
        let shape = line.shape();
        self.event.mark_as_failure();
        self.event.has_trace |= is_part_of_trace(shape.role);
        self.event.take(&shape);
    }

    fn decide(&mut self, evidence: Evidence, shape: &Shape, line: Candidate) -> Step {
        let is_worth_a_wake = self.event.has_trace || is_part_of_trace(shape.role);
        match evidence {
            Evidence::Sure if !line.is_late || is_worth_a_wake => {
                self.event.has_trace = true;
                Step::Continues
            }
            Evidence::Vouching if self.spend_weak_line(line) => Step::Continues,
            Evidence::Weak if self.event.since.doubts == 0 && self.spend_weak_line(line) => {
                Step::Continues
            }
            Evidence::Aside if self.spend_weak_line(line) => Step::Skipped,
            Evidence::Aside | Evidence::Against => Step::Ends,
            _ => self.doubt(shape, line),
        }
    }

    /// Counts a line that has only weak evidence. False if the event may have no more of those.
    fn spend_weak_line(&mut self, line: Candidate) -> bool {
        let event = &mut self.event;
        let most = if event.is_failure() { WEAK_LINES_OF_FAILURE } else { WEAK_LINES };
        let is_allowed = event.weak_lines < most && (!line.is_late || event.expects_more());
        event.weak_lines += usize::from(is_allowed);
        is_allowed
    }

    fn doubt(&mut self, shape: &Shape, line: Candidate) -> Step {
        if line.is_heard {
            return Step::Ends;
        }
        let event = &mut self.event;
        let most = if !event.is_failure() {
            1
        } else if event.is_report() || is_dump(shape.text) {
            DOUBTS_IN_REPORT
        } else if event.has_frames && !matches!(event.latest.role, Role::Exception | Role::Cause) {
            DOUBTS_AFTER_FRAMES
        } else {
            DOUBTS_AFTER_MESSAGE
        };
        if event.since.doubts >= most {
            return Step::Ends;
        }
        event.since.doubts += 1;
        event.since.doubt_was_label = shape.text.ends_with(':');
        Step::Doubtful
    }
}

fn is_part_of_trace(role: Role) -> bool {
    matches!(role, Role::Exception | Role::Opener | Role::Frame | Role::Cause | Role::Excerpt)
}

/// Registers and addresses, of which a crash prints many before its frames.
fn is_dump(text: &str) -> bool {
    let mut numbers = text.split(|letter: char| !letter.is_ascii_hexdigit());
    numbers.any(|number| number.len() >= 12)
}
