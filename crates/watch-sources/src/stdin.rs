//! Stdin, read by a thread of its own.
//!
//! The reactor would need a non-blocking descriptor, and that flag is shared with the shell.
//! tokio's own stdin blocks runtime shutdown.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read};
use std::os::fd::AsFd;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use tokio::sync::mpsc;

use crate::event::ReadStep;
use crate::{READ_BYTES, SourceEnd};

const STREAM: u64 = 0;

pub(crate) struct StdinSource {
    chunks: mpsc::Receiver<io::Result<Vec<u8>>>,
    /// Closing it ends the thread.
    _alive: PipeWriter,
    state: StdinState,
}

enum StdinState {
    New,
    Open { offset: u64 },
    Closed(SourceEnd),
}

impl StdinSource {
    pub(crate) fn open() -> io::Result<Self> {
        let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let (dropped, alive) = io::pipe()?;
        let (sender, chunks) = mpsc::channel(2);
        std::thread::Builder::new().name("watch-stdin".into()).spawn(move || {
            let mut buffer = vec![0; READ_BYTES];
            while let Some(chunk) = read_chunk(&input, &dropped, &mut buffer).transpose() {
                if sender.blocking_send(chunk).is_err() {
                    break;
                }
            }
        })?;
        Ok(Self { chunks, _alive: alive, state: StdinState::New })
    }

    pub(crate) async fn next(&mut self, buffer: &mut Vec<u8>) -> ReadStep {
        let offset = match &self.state {
            StdinState::New => {
                self.state = StdinState::Open { offset: 0 };
                return ReadStep::opened(STREAM);
            }
            StdinState::Open { offset } => *offset,
            StdinState::Closed(ending) => return ReadStep::ended(ending.clone()),
        };
        self.state = StdinState::Closed(match self.chunks.recv().await {
            Some(Ok(chunk)) => {
                *buffer = chunk;
                self.state = StdinState::Open { offset: offset + buffer.len() as u64 };
                return ReadStep::Bytes { stream: STREAM, offset, range: 0..buffer.len() };
            }
            Some(Err(cause)) => SourceEnd::Failed(format!("cannot read stdin: {cause}")),
            None => SourceEnd::EndOfInput,
        });
        ReadStep::closed(STREAM)
    }
}

/// Blocks for the next bytes. `None` at the end of input, or once the source is dropped.
fn read_chunk(
    mut input: &File,
    dropped: &PipeReader,
    buffer: &mut [u8],
) -> io::Result<Option<Vec<u8>>> {
    loop {
        let mut ready =
            [dropped.as_fd(), input.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        let read = match poll(&mut ready, PollTimeout::NONE) {
            Ok(_) if ready[0].any() == Some(true) => return Ok(None),
            Ok(_) => input.read(buffer),
            Err(errno) => Err(errno.into()),
        };
        match read {
            Err(cause)
                if matches!(cause.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {}
            read => return read.map(|count| (count > 0).then(|| buffer[..count].to_vec())),
        }
    }
}
