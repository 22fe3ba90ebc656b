//! A `/bin/sh` that sleeps on a pipe, and ends a command's processes if this process dies.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use nix::unistd::Pid;

use super::lineage::Lineage;

/// `$1` is the group, `$2` the grace in tenths of a second, and `$3` the lineage's mark, if any.
/// A line on stdin says that the group is no longer ours. Only our death ends stdin.
const SCRIPT: &str = r#"trap '' HUP INT QUIT TERM USR1 USR2 PIPE ALRM TSTP TTIN TTOU
group=$1 left=$2 mark=$3
echo
while read -r _; do group=; done
find_strays() {
    [ "$mark" ] && for file in $(grep -ls "^Max file locks *$mark " /proc/[0-9]*/limits); do
        folder=${file%/*}
        grep -qs ") . [0-9]* $group " "$folder/stat" || echo "${folder#/proc/}"
    done
}
strays=$(find_strays)
kill -s TERM -- $strays ${group:+"-$group"}
kill -s CONT -- $strays ${group:+"-$group"}
while [ "$group$strays" ] && [ $((left -= 1)) -ge 0 ]; do
    sleep 0.1
    [ "$group" ] && kill -s 0 -- "-$group" || group=
done
kill -s KILL -- ${strays:+$(find_strays)} ${group:+"-$group"}"#;

/// Dropping it dismisses it, and it then signals nothing.
#[derive(Debug)]
pub(super) struct Guardian(Child);

impl Guardian {
    /// If it `joins` the group, the group's id cannot pass to a stranger while it lives.
    pub(super) fn spawn(
        group: Pid,
        joins: bool,
        lineage: Option<Lineage>,
        grace: Duration,
    ) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "watch-guardian"])
            .args([group.to_string(), (grace.as_millis() / 100).to_string()])
            .args(lineage.map(|lineage| lineage.to_string()))
            .current_dir("/")
            .process_group(if joins { group.as_raw() } else { 0 })
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        // Until it has set its traps, our own SIGTERM to the group would end it.
        if let Some(mut ready) = shell.stdout.take() {
            let _ = ready.read_exact(&mut [0]);
        }
        Ok(Self(shell))
    }

    pub(super) fn pid(&self) -> Pid {
        Pid::from_raw(self.0.id().cast_signed())
    }

    /// From now on it guards only the lineage.
    pub(super) fn forget_group(&mut self) {
        if let Some(orders) = &mut self.0.stdin {
            let _ = orders.write_all(b"\n");
        }
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
