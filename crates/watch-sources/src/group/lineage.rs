//! Tells a command's descendants from strangers, whatever group, session or parent they now have.
//!
//! The mark is a huge random value for the limit on file locks, which Linux hands down through
//! every fork and exec, and has not enforced since 2.4. A variable in the environment would not do:
//! `env -i` drops it, a server that sets its title overwrites it, and clients pass it to servers
//! that are not ours. A subreaper would need one more process for each command.
//!
//! Elsewhere there is no mark, and only the command's process group is known.

use std::fmt;
use std::hash::{BuildHasher, RandomState};

use nix::libc::rlim_t;
use nix::sys::signal::Signal;
use nix::unistd::Pid;

/// The mark that all descendants of one command carry.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Lineage(rlim_t);

impl Lineage {
    pub(crate) fn new() -> Self {
        let random = RandomState::new().hash_one(std::process::id()) as rlim_t;
        // Far above any limit that a person would set, and below "unlimited".
        Self(random >> 2 | 1 << (rlim_t::BITS - 2))
    }

    pub(crate) fn includes(self, pid: Pid) -> bool {
        crate::process::lock_limits(pid).is_some_and(|limits| limits.rlim_cur == self.0)
    }
}

impl fmt::Display for Lineage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[cfg(target_os = "linux")]
impl Lineage {
    /// Marks this process. It only makes system calls, so it may run between fork and exec.
    pub(crate) fn join(self) {
        set_lock_limit(Some(self.0));
    }

    /// Signals the process if it carries the mark. The descriptor is opened before that is checked,
    /// so the signal cannot reach a stranger who has been given the id meanwhile.
    pub(crate) fn signal(self, pid: Pid, signal: Signal) -> Option<()> {
        use rustix::process::{self, PidfdFlags, pidfd_open, pidfd_send_signal};
        let pidfd = pidfd_open(process::Pid::from_raw(pid.as_raw())?, PidfdFlags::empty()).ok()?;
        let signal =
            process::Signal::from_named_raw(signal as i32).filter(|_| self.includes(pid))?;
        pidfd_send_signal(pidfd, signal).ok()
    }
}

#[cfg(not(target_os = "linux"))]
impl Lineage {
    pub(crate) fn join(self) {}

    pub(crate) fn signal(self, _: Pid, _: Signal) -> Option<()> {
        None
    }
}

/// Makes this process no descendant of any watched command. It is for a shared server that has left
/// its process group, and must outlive the command that happened to start it.
pub fn leave_lineage() {
    #[cfg(target_os = "linux")]
    set_lock_limit(None);
}

/// `None` is the hard limit. A hard limit below the mark leaves the process unmarked.
#[cfg(target_os = "linux")]
fn set_lock_limit(soft: Option<rlim_t>) {
    use nix::sys::resource::{Resource, getrlimit, setrlimit};
    if let Ok((_, hard)) = getrlimit(Resource::RLIMIT_LOCKS) {
        let _ = setrlimit(Resource::RLIMIT_LOCKS, soft.unwrap_or(hard), hard);
    }
}
