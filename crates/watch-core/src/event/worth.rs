//! What each line of an event is worth to a reader who cannot have them all.

use super::envelope;
use super::formats::{
    COMPILER_NOTES, ELISION, EXCEPTION_MARGIN, FAILURE_MARKS, LINE_MARKS, REVERSED_TRACE, Role,
};
use super::library::{is_library, package};
use super::shape::{Shape, exception_type, is_underline, possible_exception_type};

/// A frame that equals one of this many before it is recursion.
const RECURSION_FRAMES: usize = 8;

/// From least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Worth {
    /// An underline, a border, or a frame that has been seen.
    Nothing,
    Library,
    Plain,
    /// One of the application's frames, or a line that explains a failure.
    Telling,
    /// The first frame of a run in one package.
    Leading,
    /// An exception, a cause or an assertion.
    Message,
}

#[derive(Debug, Clone)]
pub(crate) struct Rated {
    pub(crate) worth: Worth,
    /// It is the first line of a frame.
    pub(crate) is_frame: bool,
    /// It is a frame, or stands under one.
    pub(crate) is_in_frame: bool,
    /// Its frames run from the outermost call inward, and its exception comes last.
    pub(crate) is_reversed: bool,
    /// The type of the exception that it names.
    pub(crate) exception: Option<String>,
}

/// The frame under which deeper lines stand: its source, or its file.
struct OpenFrame {
    index: usize,
    indent: usize,
}

#[derive(Default)]
struct Rater {
    rated: Vec<Rated>,
    frame: Option<OpenFrame>,
    recent_frames: Vec<String>,
    is_reversed: bool,
    /// The line before announced a message.
    is_message_due: bool,
}

pub(crate) fn rate<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<Rated> {
    let mut rater = Rater::default();
    for line in lines {
        let body = envelope::open(line).body;
        rater.add(Shape::of(inside_box(&body)));
    }
    rater.rated
}

/// A line without the sides of the box that it stands in.
fn inside_box(line: &str) -> &str {
    let text = line.trim_ascii();
    match text.strip_prefix("| ").or_else(|| text.strip_prefix("│ ")) {
        Some(inside) => inside.trim_end_matches('│'),
        None => line,
    }
}

impl Rater {
    fn add(&mut self, shape: Shape) {
        let frame = self.frame.as_ref().filter(|frame| shape.indent > frame.indent);
        let frame = frame.map(|frame| frame.index).filter(|_| !is_message(&shape));
        let mut rated = Rated {
            worth: Worth::Plain,
            is_frame: false,
            is_in_frame: true,
            is_reversed: self.is_reversed,
            exception: None,
        };
        if let Some(index) = frame {
            rated.worth = self.rate_under_frame(index, &shape);
        } else if is_frame(&shape) {
            rated.worth = self.rate_frame(&shape);
            rated.is_frame = true;
            self.frame = Some(OpenFrame { index: self.rated.len(), indent: shape.indent });
        } else if shape.role == Role::Blank {
            rated.worth = Worth::Nothing;
        } else {
            rated.is_in_frame = false;
            rated.exception = self.exception_in(&shape).map(str::to_owned);
            rated.worth = self.rate_other(&shape, rated.exception.is_some());
            self.frame = None;
            self.is_reversed &= rated.exception.is_none();
            self.is_reversed |= shape.text.contains(REVERSED_TRACE);
            if rated.exception.is_some() {
                self.recent_frames.clear();
            }
        }
        self.is_message_due = rated.worth == Worth::Message && shape.text.ends_with(':');
        self.rated.push(rated);
    }

    fn rate_frame(&mut self, shape: &Shape) -> Worth {
        let previous = self.recent_frames.last();
        let worth = if is_library(shape.text) {
            Worth::Library
        } else if self.recent_frames.iter().any(|frame| frame == shape.text) {
            Worth::Nothing
        } else if previous.is_some_and(|frame| package(frame) == package(shape.text)) {
            Worth::Telling
        } else {
            Worth::Leading
        };
        if self.recent_frames.len() == RECURSION_FRAMES {
            self.recent_frames.remove(0);
        }
        self.recent_frames.push(shape.text.to_owned());
        worth
    }

    fn rate_under_frame(&mut self, index: usize, shape: &Shape) -> Worth {
        let is_next = index + 1 == self.rated.len();
        let frame = &mut self.rated[index];
        // Go and Rust name the function first, and its file on the next line.
        if is_next && shape.role == Role::Frame && is_library(shape.text) {
            frame.worth = Worth::Library;
        }
        if frame.worth <= Worth::Library {
            frame.worth
        } else if is_underline(shape.text) {
            Worth::Nothing
        } else if is_next && shape.role == Role::Frame {
            frame.worth
        } else if is_next || shape.text.starts_with(LINE_MARKS) {
            Worth::Telling
        } else {
            Worth::Plain
        }
    }

    fn rate_other(&self, shape: &Shape, is_exception: bool) -> Worth {
        match shape.role {
            _ if is_exception || is_message(shape) => Worth::Message,
            Role::Text if self.is_message_due => Worth::Message,
            _ if !shape.text.contains(char::is_alphanumeric) => Worth::Nothing,
            Role::Note if is_library(shape.text) => Worth::Plain,
            Role::Note | Role::Opener | Role::Banner | Role::Item => Worth::Telling,
            _ if shape.text.starts_with(LINE_MARKS) || shape.text.starts_with(EXCEPTION_MARGIN) => {
                Worth::Telling
            }
            _ if self.rated.last().is_some_and(|last| last.worth == Worth::Message) => {
                Worth::Telling
            }
            _ => Worth::Plain,
        }
    }

    fn exception_in<'a>(&self, shape: &Shape<'a>) -> Option<&'a str> {
        if self.is_reversed && self.frame.is_some() && shape.role == Role::Text {
            return possible_exception_type(shape.text);
        }
        if !is_message(shape) {
            return None;
        }
        let mut words = shape.text.split([' ', '(', ')']);
        let named = words.find_map(exception_type);
        named.or((shape.role == Role::Exception).then_some(""))
    }
}

fn is_frame(shape: &Shape) -> bool {
    matches!(shape.role, Role::Frame | Role::Location) && !shape.text.starts_with(ELISION)
}

fn is_message(shape: &Shape) -> bool {
    match shape.role {
        Role::Exception | Role::Cause | Role::Diagnostic => true,
        Role::Note => !COMPILER_NOTES.iter().any(|note| shape.text.contains(note)),
        Role::Excerpt => shape.text.strip_prefix(EXCEPTION_MARGIN).is_some_and(|rest| {
            let rest = rest.trim_ascii_start();
            rest.starts_with("assert")
                || rest.split_once(": ").is_some_and(|(name, _)| !name.contains(' '))
        }),
        _ => shape.text.starts_with(FAILURE_MARKS),
    }
}
