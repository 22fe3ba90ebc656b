//! A command's processes, which end with their owner, however the owner ends.

mod guardian;
mod lineage;

use std::io;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, getpgid};
use tokio::process::{Child, Command};
use watch_core::{NamedProcess, Resistance};

use self::guardian::Guardian;
pub(crate) use self::lineage::Lineage;
pub use self::lineage::leave_lineage;
use crate::process::{AwaitedProcess, is_running};

/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

/// How often to look whether a group is gone, during a wait that has an end.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Guards a child's process group: it gets SIGTERM and, two seconds later, SIGKILL when this value
/// is dropped or this process dies, even by SIGKILL.
///
/// The guardian is a `/bin/sh` that sleeps on a pipe. It is a member of the group, so the group's
/// id cannot pass to a stranger while this value lives, even after the child was reaped.
#[derive(Debug, Default)]
pub struct ProcessGroup {
    /// `None` once the group is no longer ours to signal.
    id: Option<Pid>,
    /// Finds the strays: the descendants that have left the group. They count as members.
    lineage: Option<Lineage>,
    guardian: Option<Guardian>,
}

impl ProcessGroup {
    /// Starts `command` as the leader of a new process group.
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let child = command.process_group(0).spawn()?;
        let group = Self::guard(&child, false, None)?;
        Ok((child, group))
    }

    /// Guards a child that leads a group. If that `is_session`, no guardian can join it to hold its
    /// id. Once it has reaped the child, the caller must then soon end or [forget](Self::forget_id)
    /// the group.
    pub(crate) fn guard(
        leader: &Child,
        is_session: bool,
        lineage: Option<Lineage>,
    ) -> io::Result<Self> {
        let id = leader.id().ok_or(io::ErrorKind::NotFound)?;
        let id = Pid::from_raw(id.cast_signed());
        match Guardian::spawn(id, !is_session, lineage, GRACE) {
            Ok(guardian) => Ok(Self { id: Some(id), lineage, guardian: Some(guardian) }),
            Err(cause) => {
                let _ = killpg(id, Signal::SIGKILL);
                Err(io::Error::other(format!("cannot start /bin/sh to guard it: {cause}")))
            }
        }
    }

    /// Only the strays of runs that are over.
    pub(crate) fn of_strays(lineage: Lineage) -> Self {
        Self { id: None, lineage: Some(lineage), guardian: None }
    }

    /// From now on the members are known by their lineage alone.
    pub(crate) fn forget_id(&mut self) {
        self.id = None;
        if let Some(guardian) = &mut self.guardian {
            guardian.forget_group();
        }
    }

    /// From now on those who have left the group are no members.
    pub(crate) fn spare_strays(&mut self) {
        self.lineage = None;
    }

    /// Ends the group with SIGTERM, a short grace and SIGKILL, and reaps `child`. Returns as soon as
    /// all are gone, and tells for which of them SIGTERM was not enough.
    pub async fn stop(self, child: &mut Child) -> Resistance {
        let resistance = self.end(Some(child)).await;
        // The child may have moved to another group.
        let _ = child.kill().await;
        resistance
    }

    pub(crate) async fn end(mut self, mut leader: Option<&mut Child>) -> Resistance {
        self.terminate();
        let mut resistance = Resistance::default();
        if let Some(stubborn) = self.wait_until_empty(GRACE, leader.as_deref_mut()).await {
            self.signal(&[Signal::SIGKILL]);
            // A killed process can take a moment to let go of its ports and locks.
            resistance.survivors = self.wait_until_empty(GRACE, leader).await.unwrap_or_default();
            let is_gone = |process: &NamedProcess| !resistance.survivors.contains(process);
            resistance.killed = stubborn.into_iter().filter(is_gone).collect();
        } else if let Some(id) = self.id {
            // A process whose main thread has ended looks like a zombie, and may still have others.
            let _ = killpg(id, Signal::SIGKILL);
        }
        self.release();
        resistance
    }

    /// Stops guarding, and leaves whatever still runs alone.
    pub fn release(mut self) {
        self.let_go();
    }

    /// Waits for at most `patience` until no member runs. If that time is not enough, returns those
    /// that still run, as far as the system lists them.
    pub(crate) async fn wait_until_empty(
        &mut self,
        patience: Duration,
        mut leader: Option<&mut Child>,
    ) -> Option<Vec<NamedProcess>> {
        let deadline = tokio::time::Instant::now() + patience;
        while self.is_occupied() {
            if tokio::time::Instant::now() >= deadline {
                return Some(self.members().into_iter().flatten().filter_map(named).collect());
            }
            match leader.as_mut().filter(|leader| leader.id().is_some()) {
                Some(leader) => _ = tokio::time::timeout(POLL_INTERVAL, leader.wait()).await,
                None => tokio::time::sleep(POLL_INTERVAL).await,
            }
        }
        None
    }

    /// Sleeps until no member runs, however long that takes. It waits for one at a time, since only
    /// the end of a member can leave the group empty.
    pub(crate) async fn outlast(&self) {
        while let Some(member) = self.members().and_then(|mut members| members.next()) {
            if let Ok(mut member) = AwaitedProcess::find(member.as_raw().unsigned_abs()) {
                member.ended().await;
            }
        }
    }

    fn terminate(&self) {
        // A stopped process handles no signal until it is continued.
        self.signal(&[Signal::SIGTERM, Signal::SIGCONT]);
    }

    /// Nobody gets a signal twice: many servers take a second SIGTERM as an order to hurry.
    fn signal(&self, signals: &[Signal]) {
        let strays: Vec<_> = match (self.lineage, self.members()) {
            (Some(_), Some(members)) => members.filter(|&pid| !self.is_in_group(pid)).collect(),
            _ => Vec::new(),
        };
        for &signal in signals {
            if let Some(id) = self.id {
                let _ = killpg(id, signal);
            }
            for &stray in &strays {
                self.lineage.and_then(|lineage| lineage.signal(stray, signal));
            }
        }
    }

    /// All that run, but for the guardian. `None` where the system does not list processes.
    fn members(&self) -> Option<impl Iterator<Item = Pid>> {
        let guardian = self.guardian.as_ref().map(Guardian::pid);
        let is_ours =
            |pid| self.is_in_group(pid) || self.lineage.is_some_and(|it| it.includes(pid));
        Some(
            all_processes()?
                .filter(move |&pid| Some(pid) != guardian && is_ours(pid) && is_running(pid)),
        )
    }

    fn is_in_group(&self, pid: Pid) -> bool {
        self.id.is_some_and(|id| getpgid(Some(pid)) == Ok(id))
    }

    fn is_occupied(&mut self) -> bool {
        if let Some(mut members) = self.members() {
            return members.next().is_some();
        }
        // The only portable probe counts the guardian, so it has to go. The others hold the id.
        self.guardian = None;
        self.id = self.id.filter(|&id| killpg(id, None).is_ok());
        self.id.is_some()
    }

    fn let_go(&mut self) {
        (self.id, self.lineage, self.guardian) = (None, None, None);
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if self.id.is_none() && self.lineage.is_none() {
            return;
        }
        self.terminate();
        let mut ending = Dying(std::mem::take(self));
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
        self.0.signal(&[Signal::SIGKILL]);
        self.0.let_go();
    }
}

/// Every process's id, where `/proc` lists them.
fn all_processes() -> Option<impl Iterator<Item = Pid>> {
    let entries = cfg!(target_os = "linux").then(|| std::fs::read_dir("/proc/self/.."))?.ok()?;
    Some(
        entries
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok().map(Pid::from_raw)),
    )
}

/// With its program's name and no arguments, which may hold secrets.
fn named(pid: Pid) -> Option<NamedProcess> {
    let name = std::fs::read(format!("/proc/{pid}/comm")).ok()?;
    let name = String::from_utf8_lossy(&name).trim_end().to_owned();
    Some(NamedProcess { pid: pid.as_raw().unsigned_abs(), name })
}
