//! What Linux's `/proc/PID/stat` says of a process. Other systems say nothing.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::str::FromStr;

use nix::unistd::Pid;

/// The fields' numbers, as in proc_pid_stat(5).
const STATE: usize = 3;
const PARENT: usize = 4;
const START_TIME: usize = 22;
const WAIT_CHANNEL: usize = 35;
const EXIT_CODE: usize = 52;

/// The fields from the state on.
pub(crate) struct ProcessStat(String);

impl ProcessStat {
    pub(crate) fn of(pid: Pid) -> Option<Self> {
        Self::parse(&std::fs::read(format!("/proc/{pid}/stat")).ok()?)
    }

    fn parse(stat: &[u8]) -> Option<Self> {
        // The name before the state is in parentheses, and may contain them.
        let after_name = stat.rsplit(|byte| *byte == b')').next()?;
        Some(Self(str::from_utf8(after_name).ok()?.to_owned()))
    }

    fn field<T: FromStr>(&self, number: usize) -> Option<T> {
        self.0.split_whitespace().nth(number - STATE)?.parse().ok()
    }

    pub(crate) fn is_zombie(&self) -> bool {
        self.field(STATE) == Some('Z')
    }

    /// `None` for the first process of a namespace.
    pub(crate) fn parent(&self) -> Option<Pid> {
        self.field(PARENT).filter(|&parent| parent > 0).map(Pid::from_raw)
    }

    /// `None` unless it is a zombie that we may look into.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub(crate) fn exit_status(&self) -> Option<ExitStatus> {
        let status = self.field(EXIT_CODE)?;
        // Without permission both read as 0, which must not pass for a success.
        let is_told = status != 0 || self.field(WAIT_CHANNEL) != Some(0_u64);
        (self.is_zombie() && is_told).then(|| ExitStatus::from_raw(status))
    }
}

/// What tells a process from every other that has had or will have its id: the boot, and the clock
/// tick of that boot at which it started. Only Linux tells.
pub fn process_identity(pid: u32) -> Option<String> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let start: u64 = ProcessStat::of(Pid::from_raw(pid.cast_signed()))?.field(START_TIME)?;
    Some(format!("{}/{start}", boot.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pose_as_the_fields_after_it() {
        let stat = ProcessStat::parse(b"12 (a) Z 1 (\xff) S 34 12 12 0\n").unwrap();
        assert!(!stat.is_zombie());
        assert_eq!(stat.parent(), Some(Pid::from_raw(34)));
    }
}
