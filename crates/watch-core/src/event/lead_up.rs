//! The unheard lines before a heard one that belong to its event.

use super::envelope::{self, Opened};
use super::follow::{Candidate, Follower, Headers, Step};
use super::formats::{ENCLOSING_FUNCTION, REVERSED_TRACE, Role, SOURCE_POINTER, TEST_EVENT};
use super::header::has_header;
use super::library::is_library;
use super::shape::{Shape, is_underline, possible_exception_type};
use super::wording::{begins_failure, gives_reason, is_verdict, reports_failure};
use crate::text::digits::digits;
use crate::timestamp::has_time;

/// How far back an event may begin.
pub(crate) const LEAD_UP_BYTES: usize = 16 * 1024;
/// How many lines before a heard one may have the record that it is a part of.
const LINES_TO_RECORD: usize = 6;
/// How many plain lines may lie within a trace that is read backward.
const MAX_PLAIN_LINES: usize = 3;

/// An unheard line of the heard one's sender.
#[derive(Debug)]
pub(crate) struct Earlier<'a> {
    /// How many lines, of any sender, lie between it and the heard one.
    pub(crate) distance: usize,
    pub(crate) line: &'a str,
    pub(crate) opened: Opened<'a>,
    role: Role,
    indent: usize,
}

impl Earlier<'_> {
    fn text(&self) -> &str {
        self.opened.body.trim_ascii()
    }

    fn is_timed_record(&self) -> bool {
        self.role == Role::Record && (self.opened.envelope.times > 0 || has_time(self.text()))
    }
}

/// What the lines before a heard one say about it.
#[derive(Debug, Default)]
pub(crate) struct LeadUp<'a> {
    /// Oldest first.
    pub(crate) lines: Vec<Earlier<'a>>,
    /// The event began with the first of them, rather than being summed up by the heard line.
    is_beginning: bool,
    /// What the log's records look like. `None` if there are no lines to tell.
    pub(crate) headers: Option<Headers>,
}

impl LeadUp<'_> {
    /// What follows the event on from `heard`. `headers` are what earlier lines have shown.
    pub(crate) fn follower(
        &self,
        heard: &Opened,
        headers: Option<Headers>,
        buffer: String,
    ) -> Follower {
        let headers = headers.unwrap_or_else(|| Headers {
            in_body: has_time(&heard.body) && has_header(&heard.body),
            in_envelope: true,
        });
        let Some((first, rest)) = self.lines.split_first().filter(|_| self.is_beginning) else {
            return Follower::after(heard, headers, buffer);
        };
        let mut follower = Follower::after(&first.opened, headers, buffer);
        for line in rest {
            follower.include(&line.opened);
        }
        follower.include(heard);
        follower
    }
}

/// Whether no event reaches back past these two neighbours, so that earlier text can be let go.
pub(crate) fn is_barrier(earlier: &str, later: &str) -> bool {
    [later, earlier].into_iter().all(|line| bars(&read(0, line)))
}

fn bars(line: &Earlier) -> bool {
    line.opened.envelope.sender.is_none() && line.is_timed_record()
}

fn read(distance: usize, line: &str) -> Earlier<'_> {
    let opened = envelope::open(line);
    let Shape { role, indent, .. } = opened.shape();
    Earlier { distance, line, opened, role, indent }
}

/// The lines before a heard one, newest first, read only as far as they are asked for.
struct History<'a, 'h, I> {
    heard: &'h Opened<'h>,
    unread: std::iter::Enumerate<I>,
    lines: Vec<Earlier<'a>>,
    bytes: usize,
    bars_in_a_row: usize,
}

impl<'a, I: Iterator<Item = &'a str>> History<'a, '_, I> {
    fn get(&mut self, index: usize) -> Option<&Earlier<'a>> {
        while self.lines.len() <= index && self.bars_in_a_row < 2 {
            let (distance, line) = self.unread.next()?;
            self.bytes += line.len() + 1;
            if self.bytes > LEAD_UP_BYTES {
                return None;
            }
            let line = read(distance, line);
            self.bars_in_a_row = if bars(&line) { self.bars_in_a_row + 1 } else { 0 };
            let sender = line.opened.envelope.sender;
            if line.role != Role::Blank
                && (sender == self.heard.envelope.sender || sender.is_none())
            {
                self.lines.push(line);
            }
        }
        self.lines.get(index)
    }

    /// A line that is no record may be a part of one, in a log whose records have a time.
    fn headers(&mut self, heard: &Shape) -> Option<Headers> {
        let times = self.heard.envelope.times;
        let previous = self.get(0)?;
        let in_envelope = previous.opened.envelope.times >= times;
        let in_body = if heard.role == Role::Record {
            previous.role == Role::Record && has_header(previous.text()) && has_header(heard.text)
        } else {
            let record = (0..LINES_TO_RECORD)
                .find(|&index| self.get(index).is_some_and(|line| line.role == Role::Record));
            record.is_some_and(|index| {
                let line = &self.lines[index];
                let has_own_time = line.opened.envelope.times > times;
                has_header(line.text()) && (has_time(line.text()) || has_own_time)
            })
        };
        Some(Headers { in_body, in_envelope })
    }

    /// How many lines back the trace or the message begins that `heard` is a part of.
    fn beginning(&mut self, heard: &Shape) -> Option<usize> {
        let previous = self.get(0)?;
        if previous.role == Role::Exception && previous.text().ends_with(':') {
            return Some(1);
        }
        let is_inside = previous.indent > heard.indent || previous.role == Role::Excerpt;
        // `1) CartTest::testTotal`, or the place of the test.
        let is_title = (previous.role == Role::Item && digits(previous.text()) > 0)
            || (previous.role == Role::Frame && previous.indent == 0);
        match heard.role {
            _ if heard.text.starts_with('^') => self.marked_source(),
            Role::Record | Role::Progress => None,
            Role::Diagnostic => self.place_of_diagnostic(),
            Role::Frame | Role::Cause | Role::Excerpt | Role::Note => self.start_of_trace(),
            Role::Opener => (previous.role == Role::Cause).then(|| self.start_of_trace())?,
            _ if is_inside && possible_exception_type(heard.text).is_some() => {
                let start = self.start_of_reversed_trace().or_else(|| self.underlined_source());
                start.or_else(|| (heard.indent > 0).then(|| self.start_of_trace())?)
            }
            _ if heard.indent > 0 => self.start_of_trace(),
            Role::Text | Role::Exception if is_title && reports_failure(heard.text) => Some(1),
            _ => None,
        }
    }

    /// `a.c: In function 'f':` before an error, and the places that led a template to it.
    fn place_of_diagnostic(&mut self) -> Option<usize> {
        let is_step = |line: &Earlier| line.role == Role::Location;
        let index = (0..).find(|&index| !self.get(index).is_some_and(is_step))?;
        let text = self.get(index)?.text();
        (text.contains(ENCLOSING_FUNCTION) && text.ends_with(':')).then_some(index + 1)
    }

    /// Python's frames come before their exception, and a chain of them goes back further.
    fn start_of_reversed_trace(&mut self) -> Option<usize> {
        let mut start = None;
        let mut plain_lines = 0;
        for index in 0.. {
            let Some(line) = self.get(index) else { break };
            if line.text().contains(REVERSED_TRACE) {
                start = Some(index + 1);
                plain_lines = 0;
                if self.get(index + 1).is_none_or(|link| link.role != Role::Cause) {
                    break;
                }
            } else if line.indent == 0 && !matches!(line.role, Role::Excerpt | Role::Frame) {
                plain_lines += 1;
                if start.is_none() || line.role == Role::Record || plain_lines > MAX_PLAIN_LINES + 2
                {
                    break;
                }
            }
        }
        start
    }

    /// A place, its source line and an underline, as runtimes print them before a syntax error.
    fn underlined_source(&mut self) -> Option<usize> {
        if !is_underline(self.get(0)?.text()) {
            return None;
        }
        let place = self.get(2)?;
        (matches!(place.role, Role::Location | Role::Frame) && !is_library(place.text()))
            .then_some(3)
    }

    /// The source line that a caret points at, and the place above it.
    fn marked_source(&mut self) -> Option<usize> {
        let is_caret = |line: &Earlier| line.text().starts_with('^');
        let source = (0..).find(|&index| !self.get(index).is_some_and(is_caret))?;
        self.get(source)?;
        let has_place = self.get(source + 1).is_some_and(|line| line.text().ends_with(':'));
        Some(source + 1 + usize::from(has_place))
    }

    /// Goes back over the lines of a trace to the failure that it stands under.
    fn start_of_trace(&mut self) -> Option<usize> {
        let indent = self.heard.shape().indent;
        for index in 0.. {
            let line = self.get(index)?;
            let is_part =
                matches!(line.role, Role::Frame | Role::Cause | Role::Excerpt | Role::Note);
            if line.role == Role::Opener && line.text().contains(REVERSED_TRACE) {
                return Some(index + 1);
            }
            if line.role == Role::Progress {
                return None;
            }
            if !is_part && line.role != Role::Opener && line.indent < indent.max(1) {
                return reports_failure(line.text()).then_some(index + 1);
            }
        }
        None
    }

    /// The file that a linter names once, above its findings.
    fn file_above(&mut self, heard: &Shape) -> Option<usize> {
        if !is_finding(heard.indent, heard.text) {
            return None;
        }
        let index = (0..).find(|&index| self.get(index).is_none_or(|line| line.indent == 0))?;
        is_file_name(self.get(index)?.text()).then_some(index)
    }

    /// What a test printed as it ran, under lines that name it: `=== RUN TestCart`.
    fn output_of_test(&mut self, heard: &Shape) -> Vec<usize> {
        let mut picked = Vec::new();
        let mut later_words =
            heard.text.split(' ').skip_while(|word| !word.contains("FAIL")).skip(1);
        let Some(name) = later_words.find(|word| word.contains(char::is_alphanumeric)) else {
            return picked;
        };
        let mut output = Vec::new();
        for index in 0.. {
            let Some(line) = self.get(index) else { break };
            let is_about_test = line.text().starts_with(TEST_EVENT) || line.role == Role::Progress;
            let names_it = || line.text().split([' ', '/']).any(|word| word == name);
            if line.indent > heard.indent || !is_about_test {
                output.push(index);
            } else if !output.is_empty() && names_it() {
                picked.append(&mut output);
                picked.push(index);
            } else {
                output.clear();
            }
        }
        picked
    }

    /// Every failure that no pattern heard, each with its own event.
    fn failures(&mut self) -> Vec<usize> {
        let count = (0..).take_while(|&index| self.get(index).is_some()).count();
        let mut picked = Vec::new();
        let mut doubtful = Vec::new();
        let mut follower: Option<Follower> = None;
        let mut file = None;
        for (index, line) in self.lines[..count].iter().enumerate().rev() {
            let candidate = Candidate { opened: &line.opened, is_heard: false, is_late: false };
            match follower.as_mut().map_or(Step::Ends, |follower| follower.advance(candidate).0) {
                Step::Continues => {
                    picked.append(&mut doubtful);
                    picked.push(index);
                }
                _ if is_failure(line, index.checked_sub(1).map(|next| &self.lines[next])) => {
                    doubtful.clear();
                    if is_finding(line.indent, line.text()) {
                        picked.extend(file.take());
                    }
                    picked.push(index);
                    let headers = Headers::default();
                    follower = Some(Follower::after(&line.opened, headers, String::new()));
                }
                Step::Doubtful => doubtful.push(index),
                Step::Skipped => {}
                Step::Ends => follower = None,
            }
            if line.indent == 0 {
                file = is_file_name(line.text()).then_some(index);
            }
        }
        picked
    }
}

/// `  3:14  error  …`, under the name of its file.
fn is_finding(indent: usize, text: &str) -> bool {
    indent > 0
        && text.split(' ').next().is_some_and(|place| digits(place) > 0 && place.contains(':'))
}

fn is_file_name(text: &str) -> bool {
    text.contains(['/', '.']) && !text.contains(' ')
}

fn is_failure(line: &Earlier, next: Option<&Earlier>) -> bool {
    match line.role {
        Role::Text if next.is_some_and(|next| next.text().starts_with(SOURCE_POINTER)) => true,
        Role::Exception | Role::Opener => true,
        Role::Location => gives_reason(line.text()),
        _ => !line.is_timed_record() && begins_failure(line.text()),
    }
}

/// Looks at the lines `before` a heard one, which are given newest first.
pub(crate) fn find<'a>(heard: &Opened, before: impl Iterator<Item = &'a str>) -> LeadUp<'a> {
    let unread = before.enumerate();
    let mut history = History { heard, unread, lines: Vec::new(), bytes: 0, bars_in_a_row: 0 };
    let shape = heard.shape();
    let headers = history.headers(&shape);
    let beginning = history.beginning(&shape);
    let mut picked: Vec<usize> = match beginning {
        Some(count) => (0..count).collect(),
        None if shape.role == Role::Record && has_time(shape.text) => Vec::new(),
        None if is_verdict(shape.text) => history.failures(),
        None => match history.file_above(&shape) {
            Some(index) => vec![index],
            None => history.output_of_test(&shape),
        },
    };
    picked.sort_unstable();
    let lines = history.lines.into_iter().enumerate().rev();
    let lines = lines.filter(|(index, _)| picked.binary_search(index).is_ok());
    LeadUp {
        lines: lines.map(|(_, line)| line).collect(),
        is_beginning: beginning.is_some(),
        headers,
    }
}
