//! A running daemon and its journal.

use std::path::PathBuf;
use std::process::Command;

use nix::sys::signal::Signal;

use super::{Process, World, eventually, until};

const TIME: &str = "2026-12-25T16:21:23.120Z ";

pub(crate) struct Daemon {
    pub(crate) process: Process,
    journal: PathBuf,
}

impl Daemon {
    pub(crate) fn start(world: &World, command: &mut Command) -> Self {
        let (file, journal) =
            tempfile::NamedTempFile::new_in(world.path("")).unwrap().keep().unwrap();
        Self { process: Process::start(command.stdout(file)), journal }
    }

    pub(crate) fn journal(&self) -> String {
        std::fs::read_to_string(&self.journal).unwrap()
    }

    /// Each entry's first line, without its time.
    pub(crate) fn entries(&self) -> Vec<String> {
        let journal = self.journal();
        let firsts = journal.lines().filter(|line| !line.starts_with(' '));
        firsts.filter_map(|line| line.get(TIME.len()..)).map(String::from).collect()
    }

    /// Waits for an entry that has `part`.
    #[track_caller]
    pub(crate) fn entry(&self, part: &str) -> String {
        eventually(part, || self.entries().into_iter().find(|entry| entry.contains(part)))
    }

    /// Returns the entry that says how it went.
    pub(crate) fn reload(&self) -> String {
        let outcomes = || self.entries().into_iter().filter(|entry| entry.contains("reload"));
        let before = outcomes().count();
        self.process.signal(Signal::SIGHUP);
        until("the reload", || outcomes().count() > before);
        outcomes().nth(before).unwrap()
    }

    #[track_caller]
    pub(crate) fn terminate(mut self) {
        self.process.signal(Signal::SIGTERM);
        assert_eq!(self.process.exit_code(), Some(0));
    }

    pub(crate) fn kill(self) {}
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("journal:\n{}", self.journal());
        }
    }
}
