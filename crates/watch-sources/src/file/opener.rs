//! The one way to open a file: regular files only, within the allowed folders, without blocking.

use std::fs::{self, FileType, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nix::fcntl::OFlag;

use super::Confinement;
use super::handle::{FileStatus, Handle};
use super::route::Route;
use crate::OpenError;
use crate::changes::descriptor_path;

#[derive(Clone)]
pub(crate) struct Opener {
    /// Resolved once, so that replacing one with a symlink allows nothing new.
    allowed: Option<Arc<Confinement>>,
}

impl Opener {
    pub(crate) fn new(confine: Option<&Confinement>) -> Self {
        Self { allowed: confine.map(|it| Arc::new(it.resolved())) }
    }

    /// Opens an absolute path; `None` if nothing is there.
    pub(super) fn open(&self, path: &Path) -> Result<Option<Handle>, OpenError> {
        let real = Route::of(path).real;
        // Checked first too, so that a refusal tells nothing about what lies outside.
        if !self.allows(&real) {
            return Err(OpenError::Outside(path.to_owned()));
        }
        match open_regular(path, real) {
            Ok(Err(kind)) => Err(not_regular(path, kind)),
            Ok(Ok(handle)) if !self.holds(&handle) => Err(OpenError::Outside(path.to_owned())),
            Ok(Ok(handle)) if is_made_up_on_reading(&handle) => Err(OpenError::Unusable(format!(
                "{} is made up by the kernel at each read, so it cannot be followed; watch a command such as cat with `every`",
                path.display()
            ))),
            Ok(Ok(handle)) => Ok(Some(handle)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(OpenError::Unreadable { path: path.to_owned(), cause }),
        }
    }

    /// As [`open`](Self::open), but it fails only if the path may still lead to the file that it
    /// did, and we are kept from finding out.
    pub(super) fn open_unless_barred(&self, path: &Path) -> Result<Option<Handle>, OpenError> {
        let leads_nowhere = |cause: &io::Error| {
            cause.kind() == ErrorKind::NotADirectory
                || cause.raw_os_error() == Some(nix::libc::ELOOP)
        };
        self.open(path).or_else(|refusal| match &refusal {
            OpenError::Unreadable { cause, .. } if !leads_nowhere(cause) => Err(refusal),
            _ => Ok(None),
        })
    }

    /// Whether an absolute path leads to an allowed place, be there anything or not.
    pub(crate) fn may_follow(&self, path: &Path) -> bool {
        self.allowed.is_none() || self.allows(&Route::of(path).real)
    }

    fn allows(&self, real: &Path) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| allowed.allows(real))
    }

    /// Whether the file that was really opened is allowed: a link may have moved since the check.
    fn holds(&self, handle: &Handle) -> bool {
        if self.allowed.is_none() {
            return true;
        }
        match descriptor_path(&handle.file) {
            Some(link) => fs::read_link(link).is_ok_and(|real| self.allows(&real)),
            None => fs::canonicalize(&handle.real).is_ok_and(|real| {
                self.allows(&real)
                    && FileStatus::at(&real).is_ok_and(|at| at.is_same_file(&handle.status))
            }),
        }
    }
}

/// Opens a regular file, or says what else is there.
fn open_regular(path: &Path, real: PathBuf) -> io::Result<Result<Handle, FileType>> {
    // Merely opening a device or a named pipe has effects, so look first.
    let kind = fs::metadata(path)?.file_type();
    if !kind.is_file() {
        return Ok(Err(kind));
    }
    let flags = OFlag::O_NONBLOCK | OFlag::O_NOCTTY;
    let file = OpenOptions::new().read(true).custom_flags(flags.bits()).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Ok(Err(metadata.file_type()));
    }
    Ok(Ok(Handle { file: file.into(), real, status: FileStatus::of(&metadata) }))
}

/// A file of `/proc`, `/sys` and the like never grows and raises no event. Its size is given as
/// nothing or as a page, which spares most other files the question.
#[cfg(target_os = "linux")]
fn is_made_up_on_reading(handle: &Handle) -> bool {
    use nix::sys::statfs;

    const KINDS: [statfs::FsType; 7] = [
        statfs::PROC_SUPER_MAGIC,
        statfs::SYSFS_MAGIC,
        statfs::CGROUP_SUPER_MAGIC,
        statfs::CGROUP2_SUPER_MAGIC,
        statfs::DEBUGFS_MAGIC,
        statfs::TRACEFS_MAGIC,
        statfs::SECURITYFS_MAGIC,
    ];
    handle.status.len.is_multiple_of(4096)
        && statfs::fstatfs(&*handle.file).is_ok_and(|it| KINDS.contains(&it.filesystem_type()))
}

#[cfg(not(target_os = "linux"))]
fn is_made_up_on_reading(_: &Handle) -> bool {
    false
}

fn not_regular(path: &Path, kind: FileType) -> OpenError {
    let path = path.display();
    let kind = match kind {
        _ if kind.is_dir() => {
            return OpenError::Unusable(format!("{path} is a folder; name a file in it"));
        }
        _ if kind.is_fifo() => "named pipe",
        _ if kind.is_socket() => "socket",
        _ => "device",
    };
    OpenError::Unusable(format!(
        "{path} is a {kind}, not a regular file; watch a command that reads it, such as cat"
    ))
}
