//! What is said about the processes that a command leaves behind, and those that resist its end.

use std::time::Instant;

use super::{Exit, Watch};
use crate::one_line;

/// How many processes a remark names. It counts the rest.
const MAX_NAMED: usize = 5;

/// A process, as its owner would look it up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedProcess {
    /// Its id.
    pub pid: u32,
    /// Its program's name.
    pub name: String,
}

/// A command has exited, and processes that it started still run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeftBehind {
    /// How the command ended.
    pub exit: Exit,
    /// Never empty.
    pub processes: Vec<NamedProcess>,
    /// Whether the source goes on until they have ended. Otherwise it ends them.
    pub are_kept: bool,
}

/// The processes for which SIGTERM was not enough.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resistance {
    /// SIGKILL ended these.
    pub killed: Vec<NamedProcess>,
    /// These still run: they are another user's, or stuck in the kernel.
    pub survivors: Vec<NamedProcess>,
}

impl Resistance {
    /// What to tell whoever had them ended.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        if !self.killed.is_empty() {
            remarks.push(format!("SIGTERM was not enough; SIGKILL ended {}", list(&self.killed)));
        }
        if !self.survivors.is_empty() {
            remarks.push(format!("could not end {}", list(&self.survivors)));
        }
        remarks
    }
}

/// What has been said about the processes that a watch's command left behind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Leftovers {
    Kept,
    Ended,
}

impl Watch {
    /// Says what the command has left behind. One that runs again and again is told of once.
    pub fn handle_left_behind(&mut self, now: Instant, left: &LeftBehind) {
        let fate = if left.are_kept { Leftovers::Kept } else { Leftovers::Ended };
        if self.leftovers.replace(fate) == Some(fate) {
            return;
        }
        let processes = list(&left.processes);
        let remark = match fate {
            Leftovers::Ended => format!("stopped what the command left behind: {processes}"),
            Leftovers::Kept => {
                self.listener.conclude_with_leftovers(now, left.exit != Exit::Code(0));
                let how = match &left.exit {
                    Exit::Code(code) => format!("exit code: {code}"),
                    Exit::Signal(name) => format!("signal: {name}"),
                    Exit::NotStarted(cause) => cause.clone(),
                    Exit::Hung(_) => "it hung".to_owned(),
                };
                let remark = format!(
                    "the command ended ({how}); still running under this job, until it is killed: \
                     {processes}"
                );
                // The settlement would tell why it failed, but that may now be a long way off.
                if left.exit == Exit::Code(0) { remark } else { self.with_last_lines(remark) }
            }
        };
        self.listener.handle_remark(now, &remark);
    }
}

/// `4711 (node), 4712 (esbuild)`.
fn list(processes: &[NamedProcess]) -> String {
    let describe =
        |process: &NamedProcess| format!("{} ({})", process.pid, one_line(&process.name, 32));
    let named: Vec<_> = processes.iter().take(MAX_NAMED).map(describe).collect();
    match processes.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
