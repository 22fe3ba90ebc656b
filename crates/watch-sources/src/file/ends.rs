//! Reads what files held before the place where a source began to follow them.

use std::cmp::Reverse;
use std::time::SystemTime;

use watch_core::OldLog;

use super::cursor::SavedStream;
use super::opener::Opener;
use crate::{FileOptions, Files, SourceCursor};

/// The files that were written last share this many bytes.
const MAX_FILES: usize = 16;
const MAX_BYTES: usize = 4 << 20;

/// The last whole lines before `cursor` of the files that `options` name. It blocks. A file that
/// cannot be read is left out, since its source says so.
pub fn read_ends(options: &FileOptions, cursor: &SourceCursor) -> Vec<OldLog> {
    let mut streams: Vec<(Option<String>, &SavedStream)> = match (&options.files, cursor) {
        (_, SourceCursor::File(cursor)) => cursor.streams.iter().map(|it| (None, it)).collect(),
        (Files::Glob(patterns), SourceCursor::Glob(cursor)) => {
            let places =
                cursor.followed().filter_map(|(path, it)| Some((path, it.streams.last()?)));
            places.map(|(path, stream)| (Some(patterns.origin(path)), stream)).collect()
        }
        _ => Vec::new(),
    };
    streams.retain(|(_, stream)| stream.current && stream.line_start > 0);
    streams.sort_by_key(|(_, stream)| Reverse(stream.fingerprint.status.modified));
    streams.truncate(MAX_FILES);
    let (opener, share) = (Opener::new(options.confine.as_ref()), MAX_BYTES / streams.len().max(1));
    let read = |(origin, stream): (Option<String>, &SavedStream)| {
        let handle = opener.open(&stream.real).ok()??;
        let then = &stream.fingerprint.status;
        let start = stream.line_start.saturating_sub(share as u64);
        let mut bytes = handle.bytes_at(start, (stream.line_start - start) as usize).ok()?;
        if start > 0 {
            bytes.drain(..=bytes.iter().position(|&byte| byte == b'\n')?);
        }
        let modified = SystemTime::UNIX_EPOCH
            + std::time::Duration::from_nanos(then.modified.try_into().ok()?);
        handle.status.is_same_file(then).then_some(OldLog { origin, bytes, modified })
    };
    streams.into_iter().filter_map(read).collect()
}
