//! Whether any program still has a file open for writing.

use super::handle::Handle;

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(super) enum Writers {
    None,
    Some,
    /// Only Linux tells, only for a local file, and only to its owner or to root.
    Unknown,
}

impl Writers {
    /// The kernel grants a read lease only on a file that nobody has open for writing. Unlike a
    /// search of `/proc`, that is one call, and sees into other containers.
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    pub(super) fn of(handle: &Handle) -> Self {
        use std::os::fd::AsRawFd;

        use nix::errno::Errno;
        use nix::libc::{F_RDLCK, F_SETLEASE, F_UNLCK, SIGURG, c_int, fcntl};

        const F_SETSIG: c_int = 10;
        let control = |command: c_int, value: c_int| {
            // SAFETY: `handle` keeps the descriptor open, and these commands take a plain integer.
            Errno::result(unsafe { fcntl(handle.file.as_raw_fd(), command, value) })
        };
        // Whoever opens it to write in that instant raises SIGIO, which would end us. SIGURG is ignored.
        match control(F_SETSIG, SIGURG).and_then(|_| control(F_SETLEASE, F_RDLCK)) {
            Ok(_) => {
                let _ = control(F_SETLEASE, F_UNLCK);
                Self::None
            }
            // A server refuses a lease for reasons of its own.
            Err(Errno::EAGAIN) if !super::is_on_remote_mount(&handle.real) => Self::Some,
            Err(_) => Self::Unknown,
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub(super) fn of(_: &Handle) -> Self {
        Self::Unknown
    }
}
