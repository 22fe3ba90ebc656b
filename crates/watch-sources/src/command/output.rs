//! One of a run's outputs as a stream.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::task::{Context, Poll, ready};

use tokio::net::unix::pipe::Receiver;

use crate::READ_BYTES;
use crate::event::ReadStep;
use crate::read_buffer::aligned_room;

/// The most that a pipe can hold by default limits. Whatever comes beyond it was written after the
/// run, by a process that might never stop.
const LEFTOVER_BYTES: u64 = 1024 * 1024;

pub(super) struct RunOutput {
    stream: u64,
    /// Stays open after its end: closing a terminal would hang up on the command.
    reader: Receiver,
    offset: u64,
    state: OutputState,
}

#[derive(Clone, Copy, PartialEq)]
enum OutputState {
    New,
    Open,
    /// The run is over: take what is there, up to this offset, and wait for nothing.
    Draining(u64),
    Closed,
}

impl RunOutput {
    pub(super) fn new(stream: u64, reader: Receiver) -> Self {
        Self { stream, reader, offset: 0, state: OutputState::New }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state == OutputState::Closed
    }

    /// The next event, and pending for ever once closed. With `run_over`, it never waits for bytes.
    pub(super) fn poll(
        &mut self,
        cx: &mut Context,
        buffer: &mut Vec<u8>,
        run_over: bool,
    ) -> Poll<ReadStep> {
        if run_over && self.state == OutputState::Open {
            self.state = OutputState::Draining(self.offset + LEFTOVER_BYTES);
        }
        let read = match self.state {
            OutputState::New => {
                self.state = OutputState::Open;
                return Poll::Ready(ReadStep::opened(self.stream));
            }
            OutputState::Open => ready!(self.poll_read(cx, buffer)),
            // Past the reactor, which may not have heard of the last bytes yet.
            OutputState::Draining(limit) if self.offset < limit => {
                read_into(buffer, |room| Ok(nix::unistd::read(&self.reader, room)?))
            }
            OutputState::Draining(_) => Ok(0..0),
            OutputState::Closed => return Poll::Pending,
        };
        // A terminal reports its end as an error.
        Poll::Ready(self.advance(read.unwrap_or_default()))
    }

    fn poll_read(&self, cx: &mut Context, buffer: &mut Vec<u8>) -> Poll<io::Result<Range<usize>>> {
        loop {
            ready!(self.reader.poll_read_ready(cx))?;
            match read_into(buffer, |room| self.reader.try_read(room)) {
                Err(cause)
                    if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                read => return Poll::Ready(read),
            }
        }
    }

    fn advance(&mut self, range: Range<usize>) -> ReadStep {
        if range.is_empty() {
            self.state = OutputState::Closed;
            return ReadStep::closed(self.stream);
        }
        let offset = self.offset;
        self.offset += range.len() as u64;
        ReadStep::Bytes { stream: self.stream, offset, range }
    }
}

/// Lets `read` fill some of `buffer`, and returns which part.
fn read_into(
    buffer: &mut Vec<u8>,
    read: impl FnOnce(&mut [u8]) -> io::Result<usize>,
) -> io::Result<Range<usize>> {
    let room = aligned_room(buffer, 0, READ_BYTES);
    Ok(room.start..room.start + read(&mut buffer[room])?)
}
