//! A process group that ends with its owner, however the owner ends.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, getpgid};
use tokio::process::{Child, Command};

use crate::process::is_running;

/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

/// How often to look whether a group is gone. Nothing reports that of processes that are not ours.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Waits for the end of its stdin, which only our death brings, and then ends group `$1` with a
/// grace of `$2` tenths of a second.
const GUARDIAN: &str = r#"trap '' HUP INT QUIT TERM USR1 USR2 PIPE ALRM TSTP TTIN TTOU
echo
read -r _
kill -s TERM -- "-$1"
kill -s CONT -- "-$1"
left=$2
while kill -s 0 -- "-$1"; do
    [ $((left -= 1)) -ge 0 ] || { kill -s KILL -- "-$1"; exit; }
    sleep 0.1
done"#;

/// Guards a child's process group: it gets SIGTERM and, two seconds later, SIGKILL when this value
/// is dropped or this process dies, even by SIGKILL.
///
/// The guardian is a `/bin/sh` that sleeps on a pipe. It is a member of the group, so the group's
/// id cannot pass to a stranger while this value lives, even after the child was reaped.
#[derive(Debug)]
pub struct ProcessGroup {
    id: Pid,
    /// `None` once the group is no longer ours to signal.
    guardian: Option<std::process::Child>,
}

impl ProcessGroup {
    /// Starts `command` as the leader of a new process group.
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let child = command.process_group(0).spawn()?;
        let group = Self::guard(&child, true)?;
        Ok((child, group))
    }

    /// Guards a child that leads a session. No guardian can join that to hold its id, so the caller
    /// must go on to end the group as soon as it has reaped the child.
    pub(crate) fn of_session(leader: &Child) -> io::Result<Self> {
        Self::guard(leader, false)
    }

    fn guard(leader: &Child, join: bool) -> io::Result<Self> {
        let id = leader.id().ok_or(io::ErrorKind::NotFound)?;
        let id = Pid::from_raw(id.cast_signed());
        match spawn_guardian(id, join) {
            Ok(guardian) => Ok(Self { id, guardian: Some(guardian) }),
            Err(cause) => {
                let _ = killpg(id, Signal::SIGKILL);
                Err(io::Error::other(format!("cannot start /bin/sh to guard it: {cause}")))
            }
        }
    }

    /// Ends the group with SIGTERM, a short grace and SIGKILL, and reaps `child`. Returns as soon as
    /// all are gone.
    pub async fn stop(mut self, child: &mut Child) {
        self.terminate();
        self.wait_until_empty(GRACE, child).await;
        self.signal(Signal::SIGKILL);
        // A killed process can take a moment to let go of its ports and locks.
        self.wait_until_empty(GRACE, child).await;
        self.release();
        // The child may have moved to another group.
        let _ = child.kill().await;
    }

    /// Stops guarding, and leaves whatever still runs alone.
    pub fn release(mut self) {
        self.dismiss_guardian();
    }

    /// Waits for at most `patience` until nothing runs in the group.
    pub(crate) async fn wait_until_empty(&mut self, patience: Duration, leader: &mut Child) {
        let deadline = tokio::time::Instant::now() + patience;
        while self.is_occupied() && tokio::time::Instant::now() < deadline {
            let running = leader.id().is_some();
            tokio::select! {
                Ok(_) = leader.wait(), if running => {}
                () = tokio::time::sleep(POLL_INTERVAL) => {}
            }
        }
    }

    fn terminate(&self) {
        self.signal(Signal::SIGTERM);
        // A stopped process handles no signal until it is continued.
        self.signal(Signal::SIGCONT);
    }

    fn signal(&self, signal: Signal) {
        if self.guardian.is_some() {
            let _ = killpg(self.id, signal);
        }
    }

    /// Whether anything but the guardian runs in the group.
    fn is_occupied(&mut self) -> bool {
        let Some(guardian) = &mut self.guardian else { return false };
        let guardian_id = Pid::from_raw(guardian.id().cast_signed());
        if let Some(mut all) = all_processes() {
            let is_member = |pid| pid != guardian_id && getpgid(Some(pid)) == Ok(self.id);
            return all.any(|pid| is_member(pid) && is_running(pid));
        }
        // The only portable probe counts the guardian, so it has to go. The others hold the id.
        end(guardian);
        if killpg(self.id, None).is_err() {
            self.guardian = None;
        }
        self.guardian.is_some()
    }

    fn dismiss_guardian(&mut self) {
        if let Some(mut guardian) = self.guardian.take() {
            end(&mut guardian);
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.terminate();
        let Some(guardian) = self.guardian.take() else { return };
        let mut ending = Dying(Self { id: self.id, guardian: Some(guardian) });
        // If this process exits first, the guardian takes over.
        let _ = std::thread::Builder::new().name("watch-grace".into()).spawn(move || ending.wait());
    }
}

/// A group in its grace. It is killed on drop, so also if no thread can be had to wait in.
struct Dying(ProcessGroup);

impl Dying {
    fn wait(&mut self) {
        let deadline = Instant::now() + GRACE;
        while self.0.is_occupied() && Instant::now() < deadline {
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Drop for Dying {
    fn drop(&mut self) {
        self.0.signal(Signal::SIGKILL);
        self.0.dismiss_guardian();
    }
}

fn spawn_guardian(group: Pid, join: bool) -> io::Result<std::process::Child> {
    let mut guardian = std::process::Command::new("/bin/sh")
        .args(["-c", GUARDIAN, "watch-guardian"])
        .args([group.to_string(), (GRACE.as_millis() / 100).to_string()])
        .current_dir("/")
        .process_group(if join { group.as_raw() } else { 0 })
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    // Until it has set its traps, our own SIGTERM to the group would end it.
    if let Some(mut ready) = guardian.stdout.take() {
        let _ = ready.read_exact(&mut [0]);
    }
    Ok(guardian)
}

fn end(guardian: &mut std::process::Child) {
    let _ = guardian.kill();
    let _ = guardian.wait();
}

/// Every process's id, where `/proc` lists them.
fn all_processes() -> Option<impl Iterator<Item = Pid>> {
    let entries = cfg!(target_os = "linux").then(|| std::fs::read_dir("/proc/self/.."))?.ok()?;
    Some(
        entries
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok().map(Pid::from_raw)),
    )
}
