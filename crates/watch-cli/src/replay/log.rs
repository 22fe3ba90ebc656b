//! One old log, read in blocks of whole lines.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;
use jiff::Timestamp;

use super::lines::whole_lines_length;
use crate::failure::Failure;

const BLOCK_BYTES: usize = 256 * 1024;
/// How xz, zstd, bzip2, zip and lz4 begin. A small archive may otherwise look like text.
const ARCHIVE_MARKS: [&[u8]; 5] =
    [b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh91AY", b"PK\x03\x04", b"\x04\x22\x4d\x18"];
const GZIP_MARK: &[u8] = b"\x1f\x8b";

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
        let reader = unpacked(reader, &name, encoding.is_some())
            .map_err(|error| unreadable(&name, &error))?;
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

/// The text in `reader`. Fails if that is neither text nor gzip.
fn unpacked(reader: Box<dyn Read>, name: &str, has_encoding: bool) -> io::Result<Box<dyn Read>> {
    let mut reader = BufReader::new(reader);
    let start = reader.fill_buf()?;
    if start.starts_with(GZIP_MARK) || (name.ends_with(".gz") && !start.is_empty()) {
        return Ok(Box::new(flate2::bufread::MultiGzDecoder::new(reader)));
    }
    if ARCHIVE_MARKS.iter().any(|mark| start.starts_with(mark))
        || (!has_encoding && is_binary(start))
    {
        return Err(io::Error::other("it is no text"));
    }
    Ok(Box::new(reader))
}

/// One byte in eleven of compressed data is a control character that no log has a use for. NUL
/// is none of those, since a truncation may leave a run of it.
fn is_binary(start: &[u8]) -> bool {
    let is_odd = |byte: &&u8| matches!(byte, 1..=6 | 14..=26 | 28..=31);
    let has_wide_characters = encoding_rs::Encoding::for_bom(start).is_some();
    let is_utf8 = str::from_utf8(start).err().is_none_or(|error| error.error_len().is_none());
    !is_utf8 && !has_wide_characters && start.iter().filter(is_odd).count() * 25 > start.len()
}

fn unreadable(name: &str, error: &io::Error) -> Failure {
    Failure::refused(format!(
        "cannot read {name}: {error}; give a log as text or in gzip, or unpack it into stdin, which is -"
    ))
}
