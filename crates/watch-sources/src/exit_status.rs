//! How a process that is not our child has ended, where Linux tells.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::libc;

/// `None` until its parent has reaped it, and always before Linux 6.15.
#[allow(unsafe_code)]
pub(crate) fn of_reaped(pidfd: BorrowedFd) -> Option<ExitStatus> {
    // SAFETY: it holds only integers.
    let mut info: libc::pidfd_info = unsafe { std::mem::zeroed() };
    info.mask = libc::PIDFD_INFO_EXIT.into();
    // SAFETY: the request's number holds the size of `info`, and the kernel writes no more.
    let result = unsafe { libc::ioctl(pidfd.as_raw_fd(), libc::PIDFD_GET_INFO, &raw mut info) };
    let is_known = result == 0 && info.mask & u64::from(libc::PIDFD_INFO_EXIT) != 0;
    is_known.then(|| ExitStatus::from_raw(info.exit_code))
}
