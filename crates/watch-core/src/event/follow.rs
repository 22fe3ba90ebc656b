//! Decides, line by line, how far an event goes.
//!
//! A frame, an excerpt or a cause is sure evidence, and also vouches for a few plain lines before
//! it. Indentation, or the lack of a header in a log whose records have one, is weaker.

use std::sync::OnceLock;

use super::envelope::{Envelope, Opened};
use super::formats::{CODED_ERROR, Role, TAP_COMMENT, TAP_FAILURE, TOOL_ERRORS};
use super::header::{begins_with_level, has_header};
use super::shape::{Shape, is_underline, names_exception, possible_exception_type};
use super::wording::{begins_failure, gives_reason, heads_failures, is_verdict, reports_failure};
use crate::text::digits::{fits, shared_length};

/// How much of an event's first line is kept to judge the others by.
const HEAD_BYTES: usize = 400;
/// How many plain lines may lie before sure evidence: after frames, after a message, and in a
/// report on failures.
const DOUBTS_AFTER_FRAMES: usize = 3;
const DOUBTS_AFTER_MESSAGE: usize = 8;
const DOUBTS_IN_REPORT: usize = 48;
/// How many lines weak evidence may bring to an ordinary line, and to a failure.
const WEAK_LINES: usize = 12;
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

/// Whether a log's records have a header, so that a line without one continues a record.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Headers {
    /// Within the envelope.
    pub(super) in_body: bool,
    /// What looks like a carrier's time, if the event has a line without it.
    pub(super) in_envelope: bool,
}

/// The evidence that a line belongs to the event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Evidence {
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

/// What is known about the latest line that belongs.
#[derive(Debug, Clone, Copy)]
struct Latest {
    role: Role,
    indent: usize,
    ends_in_colon: bool,
}

impl Latest {
    fn of(shape: &Shape) -> Self {
        Self { role: shape.role, indent: shape.indent, ends_in_colon: shape.text.ends_with(':') }
    }
}

#[derive(Debug)]
pub(crate) struct Follower {
    /// The start of the first line, without its envelope.
    head: String,
    head_role: Role,
    head_indent: usize,
    envelope: Envelope,
    headers: Headers,
    /// The length of the header that the program repeats on each line of this event.
    repeated_header: usize,
    // Not cells, since a `Listener` is `Sync`.
    is_failure: OnceLock<bool>,
    is_report: OnceLock<bool>,
    /// The character that the banner over the event is ruled with.
    banner_rule: Option<char>,

    latest: Latest,
    has_grown: bool,
    has_trace: bool,
    has_frames: bool,
    awaits_exception: bool,
    weak_lines: usize,
    /// Since the latest line that belongs.
    doubts: usize,
    doubt_was_label: bool,
    follows_blank: bool,
}

impl Follower {
    /// Follows the event that begins with `head`. `buffer` is an earlier follower's, to reuse.
    pub(crate) fn after(head: &Opened, headers: Headers, mut buffer: String) -> Self {
        let shape = head.shape();
        buffer.clear();
        buffer.push_str(&head.body[..head.body.floor_char_boundary(HEAD_BYTES)]);
        Self {
            head: buffer,
            head_role: shape.role,
            head_indent: shape.indent,
            envelope: head.envelope,
            headers,
            repeated_header: 0,
            is_failure: OnceLock::new(),
            is_report: OnceLock::new(),
            banner_rule: banner_rule(&shape),
            latest: Latest::of(&shape),
            has_grown: false,
            has_trace: matches!(shape.role, Role::Exception | Role::Opener | Role::Frame),
            has_frames: shape.role == Role::Frame,
            awaits_exception: shape.opens_reversed_trace(),
            weak_lines: 0,
            doubts: 0,
            doubt_was_label: false,
            follows_blank: false,
        }
    }

    pub(crate) fn take_buffer(&mut self) -> String {
        std::mem::take(&mut self.head)
    }

    /// What its first line says about the log, for an event that follows it directly.
    pub(crate) fn headers_shown(&self) -> Headers {
        let in_body = self.head_role == Role::Record && has_header(self.head.trim_ascii_start());
        Headers { in_body, in_envelope: self.envelope.times > 0 }
    }

    /// Whether more of the event is all but certain to come.
    pub(crate) fn expects_more(&self) -> bool {
        let head = self.head.trim_ascii();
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

    /// Judges the next line of the event's sender. Also returns the part of it that is worth
    /// showing: the line without the header that it repeats.
    pub(crate) fn advance<'a>(&mut self, line: Candidate<'a>) -> (Step, &'a str) {
        let (shape, body, is_headed) = self.read(line);
        if shape.role == Role::Blank {
            self.follows_blank = true;
            return (Step::Skipped, body);
        }
        let is_heading = self.is_heading_of_report(&shape, line);
        let evidence =
            if is_heading { Evidence::Sure } else { self.weigh(&shape, line, is_headed) };
        let step = match evidence {
            Evidence::Against => return (Step::Ends, body),
            Evidence::Aside if self.allows_weak(line) => {
                self.weak_lines += 1;
                Step::Skipped
            }
            Evidence::Aside => Step::Ends,
            Evidence::Sure if !line.is_late || is_part_of_trace(shape.role) || self.has_trace => {
                self.has_trace = true;
                Step::Continues
            }
            Evidence::Vouching if self.allows_weak(line) => self.count_weak(),
            Evidence::Weak if self.doubts == 0 && self.allows_weak(line) => self.count_weak(),
            _ => self.doubt(&shape, line),
        };
        if step == Step::Continues {
            if is_heading {
                self.is_report = OnceLock::from(true);
                self.banner_rule = banner_rule(&shape);
            }
            self.take(&shape);
        }
        (step, body)
    }

    /// Takes a line of a failure that is known to belong.
    pub(crate) fn include(&mut self, line: &Opened) {
        let shape = line.shape();
        self.is_failure = OnceLock::from(true);
        self.has_trace |= is_part_of_trace(shape.role);
        self.take(&shape);
    }

    /// The line's shape and body, and whether it lacks a header that the log's records have.
    fn read<'a>(&mut self, line: Candidate<'a>) -> (Shape<'a>, &'a str, bool) {
        let (envelope, body) = (line.opened.envelope, &*line.opened.body);
        let has_more_round_it = envelope.times > self.envelope.times
            || (envelope.sender.is_some() && self.envelope.sender.is_none());
        if has_more_round_it && !body.is_empty() {
            return (Shape { role: Role::Record, indent: 0, text: body }, body, false);
        }
        if self.repeated_header > 0 {
            let header = &self.head.as_bytes()[..self.repeated_header];
            if fits(body.as_bytes(), header) {
                let rest = &body[header.len()..];
                return (Shape::of(rest), rest, is_tool_error(&self.head));
            }
        }
        let shape = line.opened.shape();
        if matches!(shape.role, Role::Record | Role::Text)
            && shape.indent == 0
            && !self.has_frames
            && let Some(rest) = self.learn_header(body, line.is_heard)
        {
            return (rest, &body[self.repeated_header..], is_tool_error(&self.head));
        }
        let lacks_time = envelope.times < self.envelope.times;
        (shape, body, if lacks_time { self.headers.in_envelope } else { self.headers.in_body })
    }

    /// Some loggers, and carriers that are not known here, put the same words before each line
    /// of a trace. Returns the shape of what follows them.
    fn learn_header<'a>(&mut self, body: &'a str, is_heard: bool) -> Option<Shape<'a>> {
        let mut length = shared_length(&self.head, body);
        if self.head_role == Role::Text && is_tool_error(&body[..length]) {
            length = body.match_indices(' ').nth(1).map_or(length, |(space, _)| space + 1);
        }
        let rest = &body[length..];
        // Most lines stop here, and a flood has no time for more.
        let may_belong = rest.starts_with([' ', '\t', '#', 'C', 'D', 'H', 'S', 'T']) || !is_heard;
        if length == 0 || !may_belong {
            return None;
        }
        let shape = Shape::of(rest);
        let belongs = match shape.role {
            Role::Frame => shape.indent > 0 || rest.starts_with('#'),
            Role::Opener | Role::Cause => true,
            Role::Note => rest.bytes().take(4).all(|byte| byte.is_ascii_uppercase()),
            Role::Exception => !is_heard && !self.has_grown,
            Role::Text | Role::Excerpt if shape.indent > 1 => !is_heard,
            // `npm error` stands before each line of one message.
            Role::Text => {
                !is_heard && self.head_role == Role::Text && is_tool_error(&body[..length])
            }
            _ => false,
        };
        if !belongs || !self.is_failure() {
            return None;
        }
        self.repeated_header = length;
        Some(shape)
    }

    fn weigh(&self, shape: &Shape, line: Candidate, is_headed: bool) -> Evidence {
        let is_deeper = shape.indent > self.head_indent;
        let follows_directly = self.doubts == 0 && !self.follows_blank;
        if self.latest.role == Role::Trailer {
            return Evidence::Against;
        }
        if self.awaits_exception
            && matches!(shape.role, Role::Text | Role::Note)
            && (is_deeper || possible_exception_type(shape.text).is_some())
        {
            return Evidence::Sure;
        }
        match shape.role {
            Role::Diagnostic if self.is_reason(shape, line) => Evidence::Sure,
            Role::Record if self.awaits_reason_for_verdict(line) => {
                if begins_failure(shape.text) && shape.text.contains(' ') {
                    Evidence::Weak
                } else if self.has_grown {
                    Evidence::Against
                } else {
                    Evidence::Aside
                }
            }
            Role::Record | Role::Diagnostic => {
                let is_nested = self.has_grown && (1..=shape.indent).contains(&self.latest.indent);
                if is_deeper && (is_nested || shape.role == Role::Diagnostic) {
                    Evidence::Weak
                } else if self.has_grown && !line.is_heard && self.is_report() {
                    Evidence::None
                } else {
                    Evidence::Against
                }
            }
            Role::Progress if is_deeper => Evidence::Aside,
            Role::Progress => Evidence::Against,
            Role::Exception | Role::Opener => self.weigh_beginning(shape, line),
            // Only an unindented call could be anything else.
            Role::Frame if shape.indent > 0 || self.has_trace || self.is_failure() => {
                Evidence::Sure
            }
            Role::Cause if !line.is_heard || self.has_trace || self.is_failure() => Evidence::Sure,
            Role::Location if self.head_role == Role::Location => Evidence::Against,
            Role::Location if !line.is_heard && self.is_report() => Evidence::Sure,
            Role::Excerpt if is_underline(shape.text) || self.is_failure() => Evidence::Sure,
            Role::Note if (self.doubts == 0 || self.has_trace) && self.is_failure() => {
                Evidence::Sure
            }
            Role::Trailer if self.has_frames && self.doubts == 0 => Evidence::Sure,
            Role::Closer if self.has_grown && self.latest.indent > shape.indent => Evidence::Weak,
            Role::Banner if !is_deeper => self.weigh_banner(shape, is_headed),
            _ if line.is_heard && !is_deeper && !is_headed && !self.latest.ends_in_colon => {
                let is_diff = shape.role == Role::Item && self.has_trace;
                if is_diff { Evidence::Weak } else { Evidence::None }
            }
            _ if !self.is_failure() => {
                let belongs = is_headed || (is_deeper && follows_directly);
                if belongs && !line.is_heard { Evidence::Weak } else { Evidence::None }
            }
            _ => self.weigh_after_failure(shape, is_headed),
        }
    }

    /// Whether the line is the heading under which a failed test's reason is given.
    fn is_heading_of_report(&self, shape: &Shape, line: Candidate) -> bool {
        matches!(shape.role, Role::Banner | Role::Text)
            && !line.is_heard
            && !self.has_trace
            && self.is_failure()
            && heads_failures(shape.text)
    }

    /// Whether a compiler's error is why a step has failed.
    fn is_reason(&self, diagnostic: &Shape, line: Candidate) -> bool {
        !line.is_heard
            && self.head_role == Role::Text
            && self.doubts <= 1
            && !self.has_frames
            && self.is_failure()
            && begins_failure(diagnostic.text)
    }

    /// A build whose lines have levels may give its verdict first, and its errors just after.
    fn awaits_reason_for_verdict(&self, line: Candidate) -> bool {
        !line.is_heard
            && self.head_role == Role::Record
            && self.weak_lines < WEAK_LINES
            && begins_with_level(&self.head)
            && is_verdict(&self.head)
    }

    /// An exception or a trace's first line begins another event once this one has its trace.
    fn weigh_beginning(&self, shape: &Shape, line: Candidate) -> Evidence {
        let is_exception = shape.role == Role::Exception;
        let is_due = (is_exception && self.awaits_exception) || self.latest.role == Role::Cause;
        if is_due || (shape.indent > self.head_indent && self.is_failure()) {
            return Evidence::Sure;
        }
        let is_complete = self.has_frames || self.latest.role == Role::Exception;
        if is_complete && (is_exception || (shape.opens_reversed_trace() && self.has_frames)) {
            return if self.is_report() { Evidence::Sure } else { Evidence::Against };
        }
        if self.is_failure() || self.has_trace {
            return Evidence::Sure;
        }
        let is_qualified =
            shape.text.split([':', ' ']).next().is_some_and(|name| name.contains('.'));
        match (line.is_heard, is_exception && !is_qualified) {
            (true, _) => Evidence::Against,
            (false, true) => Evidence::None,
            (false, false) => Evidence::Sure,
        }
    }

    /// A report goes on to the next banner like its own.
    fn weigh_banner(&self, shape: &Shape, is_headed: bool) -> Evidence {
        if self.banner_rule == shape.text.chars().next() {
            Evidence::Against
        } else if is_headed && self.is_failure() {
            Evidence::Weak
        } else {
            Evidence::None
        }
    }

    /// A line whose own shape says little, in an event that reports a failure.
    fn weigh_after_failure(&self, shape: &Shape, is_headed: bool) -> Evidence {
        let is_deeper = shape.indent > self.head_indent;
        let follows_message = matches!(self.latest.role, Role::Exception | Role::Cause);
        let is_reason_due = !self.has_frames || follows_message;
        let follows_label = self.doubts == 1 && self.doubt_was_label && is_reason_due;
        let is_announced = self.latest.ends_in_colon && self.latest.role != Role::Opener;
        let is_in_brackets = shape.text.starts_with(['[', '(']) && shape.text.ends_with([']', ')']);
        let is_item = shape.role == Role::Item
            && (is_reason_due && self.has_grown || follows_message || self.is_report());
        let is_in_diff = self.has_grown
            && match (self.latest.role, shape.role) {
                (Role::Item, _) if shape.indent > 0 => true,
                (Role::Item, Role::Item) => true,
                (Role::Text, Role::Item) => !self.follows_blank,
                _ => false,
            };
        if is_headed
            || follows_label
            || (is_deeper && (self.is_report() || (follows_message && self.doubts == 1)))
        {
            Evidence::Vouching
        } else if is_deeper
            || is_announced
            || is_item
            || is_in_diff
            || (follows_message && is_in_brackets)
            || (shape.text.starts_with(TAP_COMMENT)
                && self.head.trim_ascii().starts_with(TAP_FAILURE))
            || (shape.role == Role::Location && !self.has_grown)
            || (is_reason_due && gives_reason(shape.text))
        {
            Evidence::Weak
        } else {
            Evidence::None
        }
    }

    fn allows_weak(&self, line: Candidate) -> bool {
        let most = if self.is_failure() { WEAK_LINES_OF_FAILURE } else { WEAK_LINES };
        self.weak_lines < most && (!line.is_late || self.expects_more())
    }

    fn count_weak(&mut self) -> Step {
        self.weak_lines += 1;
        Step::Continues
    }

    fn doubt(&mut self, shape: &Shape, line: Candidate) -> Step {
        if line.is_heard {
            return Step::Ends;
        }
        let most = if !self.is_failure() && !self.has_trace {
            1
        } else if self.is_report() || is_dump(shape.text) {
            DOUBTS_IN_REPORT
        } else if self.has_frames && !matches!(self.latest.role, Role::Exception | Role::Cause) {
            DOUBTS_AFTER_FRAMES
        } else {
            DOUBTS_AFTER_MESSAGE
        };
        if self.doubts >= most {
            return Step::Ends;
        }
        self.doubts += 1;
        self.doubt_was_label = shape.text.ends_with(':');
        Step::Doubtful
    }

    fn take(&mut self, shape: &Shape) {
        self.latest = Latest::of(shape);
        let is_under_frame = shape.indent > self.head_indent && shape.role != Role::Exception;
        if self.awaits_exception && !is_under_frame && shape.role != Role::Frame {
            self.awaits_exception = false;
            self.latest.role = Role::Exception;
        }
        self.awaits_exception |= shape.opens_reversed_trace() && shape.indent <= self.head_indent;
        self.has_frames |= shape.role == Role::Frame;
        self.has_grown = true;
        self.doubts = 0;
        self.follows_blank = false;
    }

    fn is_failure(&self) -> bool {
        self.has_trace || *self.is_failure.get_or_init(|| reports_failure(self.head.trim_ascii()))
    }

    /// Whether its first line is a heading, under which several failures may stand.
    fn is_report(&self) -> bool {
        *self.is_report.get_or_init(|| {
            let head = self.head.trim_ascii();
            heads_failures(head) || (self.head_role == Role::Banner && reports_failure(head))
        })
    }
}

fn is_tool_error(header: &str) -> bool {
    let mut words = header.split(' ').skip(1);
    words.next().is_some_and(|word| TOOL_ERRORS.contains(&word))
}

fn banner_rule(shape: &Shape) -> Option<char> {
    shape.text.chars().next().filter(|_| shape.role == Role::Banner)
}

fn is_part_of_trace(role: Role) -> bool {
    matches!(role, Role::Exception | Role::Opener | Role::Frame | Role::Cause | Role::Excerpt)
}

/// Registers and addresses, of which a crash prints many before its frames.
fn is_dump(text: &str) -> bool {
    let mut numbers = text.split(|letter: char| !letter.is_ascii_hexdigit());
    numbers.any(|number| number.len() >= 12)
}
