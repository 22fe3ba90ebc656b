//! A reader's terminal, in a home folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

/// Only a test that fails waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(40);

pub(crate) struct Terminal {
    pub(crate) home: PathBuf,
    /// Where commands run.
    pub(crate) folder: PathBuf,
    background: Vec<Child>,
    _temporary: TempDir,
}

impl Terminal {
    pub(crate) fn new() -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let home = temporary.path().canonicalize().unwrap();
        Self { folder: home.clone(), home, background: Vec::new(), _temporary: temporary }
    }

    /// Writes a file, whose path may start with `~/`.
    pub(crate) fn write(&self, path: &str, content: &str) {
        let in_home = path.strip_prefix("~/").map(|path| self.home.join(path));
        let path = in_home.unwrap_or_else(|| self.folder.join(path));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// A shell with our binary first on PATH, and nothing else of the real user's environment.
    pub(crate) fn shell(&self, script: &str) -> Command {
        let ours = Path::new(assert_cmd::cargo::cargo_bin!("watch")).parent().unwrap();
        // Debian puts nats-server in /usr/sbin.
        let path = format!("{}:{}:/usr/sbin", ours.display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.folder).stdin(Stdio::null());
        shell.env_clear().env("PATH", path).env("HOME", &self.home);
        shell
    }

    /// Whether the script succeeded, and its stdout and stderr together.
    pub(crate) fn run(&self, script: &str) -> (bool, String) {
        let mut shell = assert_cmd::Command::from_std(self.shell(&format!("exec 2>&1\n{script}")));
        let done = shell.timeout(PATIENCE).output().unwrap();
        (done.status.success(), String::from_utf8_lossy(&done.stdout).into_owned())
    }

    /// The output of a script that must succeed.
    #[track_caller]
    pub(crate) fn output(&self, script: &str) -> String {
        let (succeeded, output) = self.run(script);
        assert!(succeeded, "this failed:\n{script}\n{output}");
        output
    }

    pub(crate) fn start_in_background(&mut self, command: &str) {
        self.background.push(self.shell(&format!("exec {command}")).spawn().unwrap());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        for process in &mut self.background {
            let _ = process.kill();
            let _ = process.wait();
        }
        // A test that fails may leave the daemon that `--detach` started.
        self.run("watch stop --all");
    }
}
