//! A folder with a log in it, and the things that writers and rotators do to it.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use watch_sources::{Cursor, FileOptions, Files, GlobPatterns, SourceCursor};

use crate::listener::{Listener, follow};

pub(crate) const LOG: &str = "app.log";

pub(crate) struct Scratch {
    folder: tempfile::TempDir,
    file_events: bool,
}

/// Defines a test that runs once on file events alone, and once on the slow check alone.
macro_rules! both_ways {
    ($(async fn $name:ident($scratch:ident) $body:block)*) => {$(
        mod $name {
            use super::*;

            async fn run($scratch: Scratch) $body

            #[tokio::test]
            async fn by_events() {
                run(Scratch::new(true)).await;
            }

            #[tokio::test]
            async fn by_slow_check() {
                run(Scratch::new(false)).await;
            }
        }
    )*};
}
pub(crate) use both_ways;

impl Scratch {
    pub(crate) fn new(file_events: bool) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), file_events }
    }

    /// A new, empty folder that is followed in the same way.
    pub(crate) fn fresh(&self) -> Self {
        Self::new(self.file_events)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn options(&self, name: &str) -> FileOptions {
        let mut options = FileOptions::new(Files::Single(self.path(name)));
        options.file_events = self.file_events;
        options.check_interval =
            Duration::from_millis(if self.file_events { 3_600_000 } else { 1 });
        options
    }

    pub(crate) fn glob(&self, pattern: &str) -> FileOptions {
        FileOptions { files: self.several(&[pattern], &[]), ..self.options(LOG) }
    }

    pub(crate) fn several(&self, patterns: &[&str], paths: &[&str]) -> Files {
        let patterns: Vec<_> = patterns.iter().map(|pattern| pattern.to_string()).collect();
        let paths: Vec<_> = paths.iter().map(PathBuf::from).collect();
        Files::Glob(GlobPatterns::new(self.folder.path(), &patterns, &paths).unwrap())
    }

    pub(crate) fn follow(&self) -> Listener {
        follow(self.options(LOG))
    }

    /// Follows a log that exists, and has heard a line of it.
    pub(crate) async fn follow_live(&self) -> Listener {
        self.append(LOG, "old\n");
        let mut heard = self.follow();
        self.append(LOG, "first\n");
        heard.hears(&["first"]).await;
        heard
    }

    pub(crate) fn resume(&self, cursor: Cursor) -> Listener {
        let mut options = self.options(LOG);
        options.resume = Some(SourceCursor::File(cursor));
        follow(options)
    }

    pub(crate) fn writer(&self, name: &str) -> File {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        File::options().create(true).append(true).open(self.path(name)).unwrap()
    }

    pub(crate) fn append(&self, name: &str, text: impl AsRef<[u8]>) {
        self.writer(name).write_all(text.as_ref()).unwrap();
    }

    pub(crate) fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    pub(crate) fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    pub(crate) fn truncate(&self) {
        self.writer(LOG).set_len(0).unwrap();
    }

    /// Renames the log to `.1`, as logrotate's `nocreate` does.
    pub(crate) fn rotate(&self) {
        self.rotate_log(LOG);
    }

    pub(crate) fn rotate_log(&self, log: &str) {
        self.shift(log);
        self.rename(log, &format!("{log}.1"));
    }

    /// The first half of logrotate's `copytruncate`.
    pub(crate) fn copy(&self) {
        self.copy_log(LOG);
    }

    pub(crate) fn copy_log(&self, log: &str) {
        self.shift(log);
        fs::copy(self.path(log), self.path(&format!("{log}.1"))).unwrap();
    }

    pub(crate) fn copytruncate(&self) {
        self.copy();
        self.truncate();
    }

    pub(crate) fn gzip(&self, name: &str) {
        assert!(Command::new("gzip").arg(self.path(name)).status().unwrap().success());
    }

    /// Points the symlink `name` at `target`, atomically.
    pub(crate) fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(self.path(target), self.path("new-link")).unwrap();
        self.rename("new-link", name);
    }

    fn shift(&self, log: &str) {
        let name = |number: usize| format!("{log}.{number}");
        let count = (1..).take_while(|number| self.path(&name(*number)).exists()).count();
        (1..=count).rev().for_each(|number| self.rename(&name(number), &name(number + 1)));
    }
}

pub(crate) fn numbered(numbers: std::ops::Range<usize>) -> Vec<String> {
    numbers.map(|number| format!("line {number}")).collect()
}
