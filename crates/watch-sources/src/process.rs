//! Waiting for a process that is not our child.

use std::time::Duration;

use nix::errno::Errno;
use nix::libc::rlimit;
use nix::unistd::{Pid, getpgid};
use tokio::net::unix::pipe::Receiver;
use tokio::time::{Instant, sleep_until};

use crate::process_stat::ProcessStat;
use crate::{Exit, OpenError};

/// How often to look where the system cannot tell us.
const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// How long its parent gets to reap it, where only that tells how it ended, and how often to ask.
const REAPED_WITHIN: Duration = Duration::from_millis(100);
const REAP_POLL_INTERVAL: Duration = Duration::from_millis(5);

pub(crate) struct AwaitedProcess {
    pid: Pid,
    /// Readable once the process has ended. `Receiver` is tokio's safe way to await a descriptor.
    pidfd: Option<Receiver>,
    next_poll: Instant,
    ended_at: Option<Instant>,
    exit: Option<Exit>,
}

impl AwaitedProcess {
    pub(crate) fn find(pid: u32) -> Result<Self, OpenError> {
        let raw = i32::try_from(pid).ok().filter(|raw| *raw > 0);
        let found = raw.map(Pid::from_raw).filter(|pid| exists(*pid));
        let pid = found.ok_or(OpenError::NoSuchProcess(pid))?;
        Ok(Self {
            pid,
            pidfd: open_pidfd(pid),
            next_poll: Instant::now(),
            ended_at: None,
            exit: None,
        })
    }

    /// Returns the process's id once it has ended. Cancel safe.
    pub(crate) async fn ended(&mut self) -> u32 {
        let told = match &self.pidfd {
            Some(pidfd) => pidfd.readable().await.is_ok(),
            None => false,
        };
        while !told && is_running(self.pid) {
            sleep_until(self.next_poll).await;
            self.next_poll = Instant::now() + POLL_INTERVAL;
        }
        let give_up_at = *self.ended_at.get_or_insert_with(Instant::now) + REAPED_WITHIN;
        while told && self.exit.is_none() {
            self.exit = self.ask_for_exit();
            if self.exit.is_some() || Instant::now() >= give_up_at {
                break;
            }
            tokio::time::sleep(REAP_POLL_INTERVAL).await;
        }
        self.pid.as_raw().unsigned_abs()
    }

    /// How it has [ended](Self::ended), if the system tells.
    pub(crate) fn exit(&self) -> Option<Exit> {
        self.exit.clone()
    }

    /// The descriptor is asked last, since a reaped process's id may be another's already.
    #[cfg(target_os = "linux")]
    fn ask_for_exit(&self) -> Option<Exit> {
        let zombie = ProcessStat::of(self.pid).and_then(|stat| stat.exit_status());
        crate::exit_status::of_reaped(std::os::fd::AsFd::as_fd(self.pidfd.as_ref()?))
            .or(zombie)
            .map(crate::event::exit_of)
    }

    #[cfg(not(target_os = "linux"))]
    fn ask_for_exit(&self) -> Option<Exit> {
        None
    }
}

/// Whether the process exists and, as far as `/proc` tells, is no zombie.
pub(crate) fn is_running(pid: Pid) -> bool {
    !ProcessStat::of(pid).is_some_and(|stat| stat.is_zombie()) && exists(pid)
}

pub(crate) fn exists(pid: Pid) -> bool {
    getpgid(Some(pid)) != Err(Errno::ESRCH)
}

/// A process's limits on file locks, which serve as marks. `None` if it is gone or another user's.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub(crate) fn lock_limits(pid: Pid) -> Option<rlimit> {
    use nix::libc::{RLIMIT_LOCKS, prlimit};
    let mut limits = rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: no new limit is given, and the kernel writes only to `limits`.
    let result = unsafe { prlimit(pid.as_raw(), RLIMIT_LOCKS, std::ptr::null(), &raw mut limits) };
    (result == 0).then_some(limits)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn lock_limits(_: Pid) -> Option<rlimit> {
    None
}

#[cfg(target_os = "linux")]
fn open_pidfd(pid: Pid) -> Option<Receiver> {
    use rustix::process::{Pid, PidfdFlags, pidfd_open};
    let pidfd = pidfd_open(Pid::from_raw(pid.as_raw())?, PidfdFlags::NONBLOCK).ok()?;
    Receiver::from_owned_fd_unchecked(pidfd).ok()
}

#[cfg(not(target_os = "linux"))]
fn open_pidfd(_: Pid) -> Option<Receiver> {
    None
}
