//! Tells the processes that act for a model from the operator's.
//!
//! The mark is a hard limit on file locks that is one below ours. Linux has not enforced that limit
//! since 2.4, hands it down through every fork and exec, and lets no ordinary process raise it. So
//! it outlasts `env -i`, a new session, the death of a parent and our own restart. It is relative,
//! so that a daemon which an agent starts takes that agent for its operator.
//!
//! Elsewhere there is no mark.

use nix::libc::{rlim_t, rlimit};
use nix::unistd::Pid;
use tokio::process::Command;

use crate::process_stat::ProcessStat;

/// Marks the process that `command` starts, and all its descendants, as a model's.
#[allow(unsafe_code)]
pub fn mark_as_models(command: &mut Command) {
    let prepare = || {
        mark_this_process();
        Ok(())
    };
    // SAFETY: it makes only system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
}

/// Marks a child that waits for this before it runs or starts anything. Unlike [`mark_as_models`],
/// that needs no fork, whose cost grows with this process's memory.
pub fn mark_waiting_child(pid: u32) -> std::io::Result<()> {
    let pid = Pid::from_raw(pid.cast_signed());
    // Where its limits cannot be read, neither could its mark.
    crate::process::lock_limits(pid).map_or(Ok(()), |limits| set_mark(pid, limits))
}

#[cfg(target_os = "linux")]
fn set_mark(pid: Pid, limits: rlimit) -> std::io::Result<()> {
    use rustix::process::{self, Resource, Rlimit, prlimit};
    let mark = limits.rlim_max.saturating_sub(1);
    let marked = Rlimit { current: Some(limits.rlim_cur.min(mark)), maximum: Some(mark) };
    let pid = process::Pid::from_raw(pid.as_raw()).ok_or(std::io::ErrorKind::NotFound)?;
    Ok(prlimit(Some(pid), Resource::Locks, marked).map(drop)?)
}

#[cfg(not(target_os = "linux"))]
fn set_mark(_: Pid, _: rlimit) -> std::io::Result<()> {
    Ok(())
}

/// Whether a process or any of its ancestors is [marked](mark_as_models). One that is gone before
/// it can be asked counts as marked, or a quick exit would shake the mark off.
pub fn acts_for_model(pid: i32) -> bool {
    let Some(mark) = hard_limit(Pid::this()).and_then(|ours| ours.checked_sub(1)) else {
        return false;
    };
    // A process outside our namespace has no id in it, and cannot be our descendant.
    if pid <= 0 {
        return false;
    }
    let pid = Pid::from_raw(pid);
    let mut ancestry = std::iter::successors(Some(pid), |&pid| ProcessStat::of(pid)?.parent());
    ancestry.any(|pid| hard_limit(pid) == Some(mark)) || !crate::process::exists(pid)
}

/// It only makes system calls, so it may run between fork and exec.
pub(crate) fn mark_this_process() {
    #[cfg(target_os = "linux")]
    {
        use nix::sys::resource::{Resource, getrlimit, setrlimit};
        if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_LOCKS) {
            let mark = hard.saturating_sub(1);
            let _ = setrlimit(Resource::RLIMIT_LOCKS, soft.min(mark), mark);
        }
    }
}

fn hard_limit(pid: Pid) -> Option<rlim_t> {
    crate::process::lock_limits(pid).map(|limits| limits.rlim_max)
}
