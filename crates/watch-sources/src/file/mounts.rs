//! Which paths lie on a file system that a server or a program answers for, and so may hang.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::file::route::Route;

const REMOTE_KINDS: [&str; 13] = [
    "nfs", "nfs4", "cifs", "smb3", "9p", "ceph", "lustre", "gpfs", "beegfs", "afs", "virtiofs",
    "autofs", "fuse",
];

/// Spares a boot of thousands of watches from reading the table for each.
const TABLE_KEPT_FOR: Duration = Duration::from_millis(100);

/// Where such a file system is mounted.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RemoteMount(pub PathBuf);

/// Whether merely asking about `path` could hang, as on NFS or FUSE. Finding that out cannot.
/// Known on Linux only.
pub fn is_on_remote_mount(path: &Path) -> bool {
    RemoteMount::on_the_way_to(path).is_some()
}

impl RemoteMount {
    pub(crate) fn on_the_way_to(path: &Path) -> Option<Self> {
        Self::find(path, false)
    }

    /// With `or_below`, a mount anywhere within the folder at `path` counts too.
    pub(super) fn find(path: &Path, or_below: bool) -> Option<Self> {
        let mounts = table();
        if mounts.is_empty() {
            return None;
        }
        let real = Route::stopping_at(&std::path::absolute(path).ok()?, &mounts).real;
        let found = mounts
            .iter()
            .find(|mount| real.starts_with(mount) || (or_below && mount.starts_with(&real)));
        found.cloned().map(Self)
    }
}

fn table() -> Arc<[PathBuf]> {
    static TABLE: Mutex<Option<(Instant, Arc<[PathBuf]>)>> = Mutex::new(None);
    let mut table = crate::lock(&TABLE);
    table.take_if(|(read, _)| read.elapsed() > TABLE_KEPT_FOR);
    let read =
        || (Instant::now(), parse(&std::fs::read("/proc/self/mounts").unwrap_or_default()).into());
    table.get_or_insert_with(read).1.clone()
}

fn parse(table: &[u8]) -> Vec<PathBuf> {
    let mut mounts = Vec::new();
    for line in table.split(|byte| *byte == b'\n') {
        let mut fields = line.split(|byte| *byte == b' ').skip(1);
        let (Some(place), Some(kind)) = (fields.next(), fields.next()) else { continue };
        // As in `fuse.sshfs`.
        let kind = kind.split(|byte| *byte == b'.').next().unwrap_or(kind);
        // If the root hangs, so does this program.
        if place != b"/" && REMOTE_KINDS.iter().any(|remote| remote.as_bytes() == kind) {
            mounts.push(unescape(place));
        }
    }
    mounts
}

/// The kernel writes blanks and backslashes as in `\040`.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|byte| *byte == b'\\');
    let mut path = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let (octal, rest) = piece.split_at(piece.len().min(3));
        if let Ok(byte) = u8::from_str_radix(&String::from_utf8_lossy(octal), 8) {
            path.push(byte);
        }
        path.extend(rest);
    }
    OsString::from_vec(path).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_mounts_that_a_server_answers_for() {
        let table = "host:/root / nfs rw 0 0\n/dev/vda /var ext4 rw 0 0\n\
            host:/logs /mnt/old\\040logs nfs4 rw 0 0\nme@host: /mnt/ssh fuse.sshfs rw 0 0\n\
            fusectl /sys/fs/fuse/connections fusectl rw 0 0\n";
        assert_eq!(parse(table.as_bytes()), [Path::new("/mnt/old logs"), Path::new("/mnt/ssh")]);
    }
}
