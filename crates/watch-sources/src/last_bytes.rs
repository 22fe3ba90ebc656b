//! A look at what a file already holds.

use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::file::{Opener, is_on_remote_mount};

/// Up to `count` bytes from a file's end, with their offset. `None` if it cannot be read, lies
/// outside the folders of `confine`, or is on a mount that could hang.
pub fn last_bytes(
    path: &Path,
    confine: Option<&crate::Confinement>,
    count: u64,
) -> Option<(u64, Vec<u8>)> {
    let path = std::path::absolute(path).ok().filter(|path| !is_on_remote_mount(path))?;
    let file = Opener::new(confine).open_plain(&path)?;
    let length = file.metadata().ok()?.len();
    let offset = length.saturating_sub(count);
    let mut bytes = vec![0; (length - offset) as usize];
    file.read_exact_at(&mut bytes, offset).ok()?;
    Some((offset, bytes))
}
