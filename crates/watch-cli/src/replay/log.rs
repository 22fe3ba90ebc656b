//! One old log, read in blocks of whole lines.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;
use jiff::Timestamp;

use super::lines::whole_lines_length;
use crate::failure::Failure;

const BLOCK_BYTES: usize = 256 * 1024;

pub(super) struct LogReader {
    pub(super) name: String,
    pub(super) modified: Timestamp,
    reader: Box<dyn Read>,
    buffer: Vec<u8>,
    /// What of the buffer has not been consumed, and where its whole lines end.
    start: usize,
    lines_end: usize,
    end: usize,
}

impl LogReader {
    /// `-` is stdin. What is read moves `progress`.
    pub(super) fn open(
        path: &Path,
        encoding: Option<&str>,
        progress: &ProgressBar,
    ) -> Result<Self, Failure> {
        let name = path.display().to_string();
        let mut modified = Timestamp::now();
        let mut reader: Box<dyn Read> = Box::new(io::stdin());
        if name != "-" {
            let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
            if let Ok(metadata) = file.metadata() {
                progress.inc_length(metadata.len());
                modified =
                    metadata.modified().ok().and_then(|at| at.try_into().ok()).unwrap_or(modified);
            }
            reader = Box::new(progress.wrap_read(file));
        }
        if name.ends_with(".gz") {
            reader = Box::new(flate2::read::MultiGzDecoder::new(reader));
        }
        let reader = DecodeReaderBytesBuilder::new()
            .encoding(encoding.and_then(|label| encoding_rs::Encoding::for_label(label.as_bytes())))
            .bom_override(true)
            .strip_bom(true)
            .utf8_passthru(true)
            .build(reader);
        let buffer = vec![0; BLOCK_BYTES];
        Ok(Self {
            name,
            modified,
            reader: Box::new(reader),
            buffer,
            start: 0,
            lines_end: 0,
            end: 0,
        })
    }

    /// The next lines, which are none at the end. Only a line longer than a block comes in parts.
    pub(super) fn block(&mut self) -> Result<&[u8], Failure> {
        if self.start == self.lines_end {
            self.refill().map_err(|error| unreadable(&self.name, &error))?;
        }
        Ok(&self.buffer[self.start..self.lines_end])
    }

    pub(super) fn consume(&mut self, bytes: usize) {
        self.start += bytes;
    }

    fn refill(&mut self) -> io::Result<()> {
        self.buffer.copy_within(self.start..self.end, 0);
        self.end -= self.start;
        self.start = 0;
        while self.end < BLOCK_BYTES {
            match self.reader.read(&mut self.buffer[self.end..])? {
                0 => break,
                read => self.end += read,
            }
        }
        self.lines_end = whole_lines_length(&self.buffer[..self.end]).unwrap_or(self.end);
        Ok(())
    }
}

fn unreadable(name: &str, error: &io::Error) -> Failure {
    Failure::refused(format!(
        "cannot read {name}: {error}; give a text log, or one in gzip named .gz"
    ))
}
