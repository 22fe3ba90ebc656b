//! Reads the end of what files already hold.

use std::cmp::Reverse;
use std::path::Path;
use std::time::SystemTime;

use watch_core::OldLog;

use super::cursor::SavedStream;
use super::handle::Handle;
use super::mounts::is_on_remote_mount;
use super::opener::Opener;
use crate::{Confinement, FileOptions, Files, SourceCursor};

/// The files that were written last share this many bytes.
const MAX_FILES: usize = 16;
const MAX_BYTES: u64 = 4 << 20;

/// Up to `count` bytes from a file's end, with their offset. `None` if it cannot be read, lies
/// outside the folders of `confine`, or is on a mount that could hang.
pub fn last_bytes(
    path: &Path,
    confine: Option<&Confinement>,
    count: u64,
) -> Option<(u64, Vec<u8>)> {
    let handle = open_if_local(&Opener::new(confine), &std::path::absolute(path).ok()?)?;
    bytes_before(&handle, handle.status.len, count)
}

/// The last whole lines before `cursor` of the files that `options` name. It blocks. A file on a
/// mount that could hang is left out, and so is one that cannot be read, since its source says so.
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
    let opener = Opener::new(options.confine.as_ref());
    let share = MAX_BYTES / streams.len().max(1) as u64;
    let read = |(origin, stream): (Option<String>, &SavedStream)| {
        let handle = open_if_local(&opener, &stream.real)?;
        let then = &stream.fingerprint.status;
        let (start, mut bytes) = bytes_before(&handle, stream.line_start, share)?;
        if start > 0 {
            bytes.drain(..=bytes.iter().position(|&byte| byte == b'\n')?);
        }
        let modified = SystemTime::UNIX_EPOCH
            + std::time::Duration::from_nanos(then.modified.try_into().ok()?);
        handle.status.is_same_file(then).then_some(OldLog { origin, bytes, modified })
    };
    streams.into_iter().filter_map(read).collect()
}

fn open_if_local(opener: &Opener, path: &Path) -> Option<Handle> {
    if is_on_remote_mount(path) { None } else { opener.open(path).ok()? }
}

/// Up to `count` bytes before `end`, with their offset.
fn bytes_before(handle: &Handle, end: u64, count: u64) -> Option<(u64, Vec<u8>)> {
    let start = end.saturating_sub(count);
    Some((start, handle.bytes_at(start, (end - start) as usize).ok()?))
}
