//! What a source has to say.

use std::ops::Range;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use nix::sys::signal::Signal;
use watch_core::{Exit, SourceEnd};

/// One thing that happened to a [`Source`](crate::Source).
///
/// A *stream* is one incarnation of a file, or stdout or stderr of one run. Several can be open at
/// once, and a source never uses an id twice.
#[derive(Clone, Debug, PartialEq)]
pub enum SourceEvent<'a> {
    /// A stream begins. It comes before the stream's first [`Bytes`](Self::Bytes).
    Opened {
        /// The stream's id.
        stream: u64,
        /// Where it comes from, such as one file of several. `None` if the source has one origin.
        origin: Option<String>,
        /// Where its first bytes will start.
        offset: u64,
        /// The file's first three bytes at most if `offset` is not 0, to find a byte order mark in.
        head: Vec<u8>,
        /// At most 1 MiB that was already there just before `offset` and ends in an unfinished
        /// line. It may hold finished lines before that one.
        history: Vec<u8>,
    },
    /// A stream has new bytes.
    Bytes {
        /// The stream's id.
        stream: u64,
        /// Where they start. It jumps only over a run of NUL, by an even count if the text after
        /// the run could be UTF-16.
        offset: u64,
        /// Never empty.
        bytes: &'a [u8],
    },
    /// A stream has no more bytes. All are closed before a run or the source ends.
    Closed {
        /// The stream's id.
        stream: u64,
    },
    /// A quiet file of a glob was put aside. Its stream has no more bytes, but its last line is not
    /// over: a later stream of the same origin brings that as history.
    Parked {
        /// The stream's id.
        stream: u64,
    },
    /// Another daemon's wake, as a `NatsPublisher` sent it. It belongs to
    /// no stream.
    Forwarded {
        /// The subject that it came on.
        origin: String,
        /// Its bytes, which anybody with access to the broker may have written.
        message: Vec<u8>,
    },
    /// Lines were lost or the file cannot be read. Plain words, said once for each episode.
    Remark(String),
    /// A command has exited, and has left processes behind. Only Linux tells.
    LeftBehind(watch_core::LeftBehind),
    /// A run ended and the command will run again.
    RunEnded {
        /// How it ended.
        exit: Exit,
        /// How long until the next run.
        next_in: Duration,
    },
    /// The last event.
    Ended(SourceEnd),
}

pub(crate) fn exit_of(status: ExitStatus) -> Exit {
    let Some(number) = status.signal() else {
        return Exit::Code(status.code().unwrap_or(-1));
    };
    Exit::Signal(Signal::try_from(number).map_or(format!("SIG{number}"), |s| s.to_string()))
}

/// An event whose bytes lie in the source's buffer. Unlike a borrow, it can be returned from a loop.
pub(crate) enum ReadStep {
    Bytes { stream: u64, offset: u64, range: Range<usize> },
    Plain(SourceEvent<'static>),
}

impl ReadStep {
    /// Opens a stream that has no past.
    pub(crate) fn opened(stream: u64) -> Self {
        let (head, history) = (Vec::new(), Vec::new());
        Self::Plain(SourceEvent::Opened { stream, origin: None, offset: 0, head, history })
    }

    /// Says where a stream comes from, if this opens one.
    pub(crate) fn with_origin(mut self, name: impl FnOnce() -> String) -> Self {
        if let Self::Plain(SourceEvent::Opened { origin, .. }) = &mut self {
            *origin = Some(name());
        }
        self
    }

    pub(crate) fn closed(stream: u64) -> Self {
        Self::Plain(SourceEvent::Closed { stream })
    }

    pub(crate) fn remark(text: String) -> Self {
        Self::Plain(SourceEvent::Remark(text))
    }

    pub(crate) fn ended(ending: SourceEnd) -> Self {
        Self::Plain(SourceEvent::Ended(ending))
    }

    pub(crate) fn into_event(self, buffer: &[u8]) -> SourceEvent<'_> {
        match self {
            Self::Bytes { stream, offset, range } => {
                SourceEvent::Bytes { stream, offset, bytes: &buffer[range] }
            }
            Self::Plain(event) => event,
        }
    }
}
