//! Runs the binary in a folder of its own.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_watch");
/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Folder(tempfile::TempDir);

/// A `watch arm --json` that has said `armed`.
pub(crate) struct Armed {
    child: Child,
    events: Receiver<Value>,
}

impl Folder {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn append(&self, name: &str, text: impl AsRef<[u8]>) {
        let mut file =
            std::fs::File::options().append(true).create(true).open(self.path(name)).unwrap();
        file.write_all(text.as_ref()).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.arg("arm").args(arguments).current_dir(self.0.path()).env("TMPDIR", self.0.path());
        command
    }

    /// Runs to its end, and returns the exit status, stdout and stderr.
    pub(crate) fn run(&self, arguments: &[&str]) -> (i32, String, String) {
        finish(self.command(arguments), "")
    }

    pub(crate) fn arm(&self, arguments: &[&str]) -> Armed {
        let mut child = self
            .command(&[&["--json"], arguments].concat())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (lines, (sender, events)) =
            (BufReader::new(child.stdout.take().unwrap()).lines(), channel());
        std::thread::spawn(move || {
            lines
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        let armed = Armed { child, events };
        assert_eq!(armed.next()["event"], "armed");
        armed
    }
}

pub(crate) fn finish(command: Command, stdin: &str) -> (i32, String, String) {
    let output = assert_cmd::Command::from_std(command)
        .timeout(PATIENCE)
        .write_stdin(stdin)
        .output()
        .unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap_or(-1), stdout, stderr)
}

impl Armed {
    pub(crate) fn next(&self) -> Value {
        self.events.recv_timeout(PATIENCE).unwrap()
    }

    /// The next `count` heard lines, however they are batched.
    pub(crate) fn lines(&self, count: usize) -> Vec<String> {
        let mut lines = Vec::new();
        while lines.len() < count {
            lines.extend(
                serde_json::from_value::<Vec<String>>(self.next()["lines"].take()).unwrap(),
            );
        }
        lines
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id() as i32), signal).unwrap();
    }

    pub(crate) fn status(&mut self) -> Option<i32> {
        until(|| self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Armed {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub(crate) fn until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "the condition never came");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A zombie that nothing reaps is gone too.
pub(crate) fn is_gone(pid: &str) -> bool {
    let is_zombie = std::fs::read_to_string(format!("/proc/{pid}/stat"))
        .is_ok_and(|stat| stat.contains(") Z "));
    is_zombie || kill(Pid::from_raw(pid.parse().unwrap()), None).is_err()
}
