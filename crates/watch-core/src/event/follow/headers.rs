//! Takes the log's own header off a line, so that the rest can be judged by its shape.

use super::so_far::EventSoFar;
use crate::event::envelope::{Envelope, Opened};
use crate::event::formats::{Role, TOOL_ERRORS};
use crate::event::shape::Shape;
use crate::text::digits::{fits, shared_length};

/// A heard line's part of a trace begins with one of these, after its header.
const INITIALS_OF_PARTS: [char; 8] = [' ', '\t', '#', 'C', 'D', 'H', 'S', 'T'];

/// Whether a log's records have a header, so that a line without one continues a record.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Headers {
    /// Within the envelope.
    pub(crate) in_body: bool,
    /// What looks like a carrier's time, if the event has a line without it.
    pub(crate) in_envelope: bool,
}

#[derive(Debug)]
pub(super) struct HeaderReader {
    /// That of the event's first line.
    pub(super) envelope: Envelope,
    headers: Headers,
    /// The length of the header that the program repeats on each line of this event.
    repeated_header: usize,
}

impl HeaderReader {
    pub(super) fn new(envelope: Envelope, headers: Headers) -> Self {
        Self { envelope, headers, repeated_header: 0 }
    }

    /// The line's shape and body, and whether it lacks a header that the log's records have.
    pub(super) fn read<'a>(
        &mut self,
        line: &'a Opened,
        is_heard: bool,
        event: &EventSoFar,
    ) -> (Shape<'a>, &'a str, bool) {
        let (envelope, body) = (line.envelope, &*line.body);
        let has_more_round_it = envelope.times > self.envelope.times
            || (envelope.sender.is_some() && self.envelope.sender.is_none());
        if has_more_round_it && !body.is_empty() {
            return (Shape { role: Role::Record, indent: 0, text: body }, body, false);
        }
        if self.repeated_header > 0 {
            let header = &event.head.text.as_bytes()[..self.repeated_header];
            if fits(body.as_bytes(), header) {
                let rest = &body[header.len()..];
                return (Shape::of(rest), rest, is_tool_error(&event.head.text));
            }
        }
        let shape = line.shape();
        if matches!(shape.role, Role::Record | Role::Text)
            && shape.indent == 0
            && !event.has_frames
            && let Some(rest) = self.learn_header(body, is_heard, event)
        {
            return (rest, &body[self.repeated_header..], is_tool_error(&event.head.text));
        }
        let lacks_time = envelope.times < self.envelope.times;
        (shape, body, if lacks_time { self.headers.in_envelope } else { self.headers.in_body })
    }

    /// Some loggers, and carriers that are not known here, put the same words before each line
    /// of a trace. Returns the shape of what follows them.
    fn learn_header<'a>(
        &mut self,
        body: &'a str,
        is_heard: bool,
        event: &EventSoFar,
    ) -> Option<Shape<'a>> {
        let mut length = shared_length(&event.head.text, body);
        if event.head.role == Role::Text && is_tool_error(&body[..length]) {
            length = body.match_indices(' ').nth(1).map_or(length, |(space, _)| space + 1);
        }
        let rest = &body[length..];
        // Most lines stop here, and a flood has no time for more.
        if length == 0 || (is_heard && !rest.starts_with(INITIALS_OF_PARTS)) {
            return None;
        }
        let shape = Shape::of(rest);
        let belongs = match shape.role {
            Role::Exception => !is_heard && !event.has_grown,
            Role::Text | Role::Excerpt if shape.indent > 1 => !is_heard,
            // `npm error` stands before each line of one message.
            Role::Text => {
                !is_heard && event.head.role == Role::Text && is_tool_error(&body[..length])
            }
            _ => is_sure_part(&shape),
        };
        if !belongs || !event.is_failure() {
            return None;
        }
        self.repeated_header = length;
        Some(shape)
    }
}

/// Whether a heard line could be a part of a trace behind a header, whatever its event is.
pub(super) fn may_hide_part_of_trace(body: &str) -> bool {
    let mut rests = body.match_indices(' ').map(|(space, _)| &body[space + 1..]);
    rests.any(|rest| rest.starts_with(INITIALS_OF_PARTS) && is_sure_part(&Shape::of(rest)))
}

/// Whether what follows a header is surely a part of a trace.
fn is_sure_part(rest: &Shape) -> bool {
    match rest.role {
        Role::Frame => rest.indent > 0 || rest.text.starts_with('#'),
        Role::Opener | Role::Cause => true,
        Role::Note => rest.text.bytes().take(4).all(|byte| byte.is_ascii_uppercase()),
        _ => false,
    }
}

fn is_tool_error(header: &str) -> bool {
    let mut words = header.split(' ').skip(1);
    words.next().is_some_and(|word| TOOL_ERRORS.contains(&word))
}
