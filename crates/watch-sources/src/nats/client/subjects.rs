//! A stream for each subject that spoke lately, so that a trace may span messages.

use async_nats::Subject;

use crate::event::ReadStep;

/// A trace comes in a burst, so its subject need not stay open for long.
const MAX_OPEN: usize = 64;

#[derive(Default)]
pub(super) struct OpenSubjects {
    /// The one that spoke last is last.
    open: Vec<OpenSubject>,
    next_stream: u64,
}

struct OpenSubject {
    subject: Subject,
    stream: u64,
    offset: u64,
}

impl OpenSubjects {
    /// The next step toward a stream for `subject`. `None` once it has one.
    pub(super) fn make_current(&mut self, subject: &Subject) -> Option<ReadStep> {
        if let Some(index) = self.open.iter().rposition(|open| open.subject == *subject) {
            self.open[index..].rotate_left(1);
            return None;
        }
        if self.open.len() == MAX_OPEN {
            return Some(ReadStep::closed(self.open.remove(0).stream));
        }
        let stream = self.next_stream;
        self.next_stream += 1;
        self.open.push(OpenSubject { subject: subject.clone(), stream, offset: 0 });
        Some(ReadStep::opened(stream).with_origin(|| subject.to_string()))
    }

    /// Gives `length` bytes to the current subject, and returns its stream and their offset.
    pub(super) fn extend_current(&mut self, length: usize) -> (u64, u64) {
        let current = self.open.last_mut().expect("a subject was made current");
        let offset = current.offset;
        current.offset += length as u64;
        (current.stream, offset)
    }
}
