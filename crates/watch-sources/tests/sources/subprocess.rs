//! Running a test's body in a process of its own, for what is true of a whole process.

use std::process::Command;

const ROLE: &str = "WATCH_SOURCES_SUBPROCESS";

/// In the test runner, a command that runs the calling test again. In that run, `None`.
pub(crate) fn this_test() -> Option<Command> {
    if std::env::var_os(ROLE).is_some() {
        return None;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]).env(ROLE, "1");
    Some(command)
}

/// Runs the command and asserts that its one test passed.
pub(crate) fn passes(command: &mut Command) {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && stdout.contains("1 passed"), "{stdout}{stderr}");
}

/// Whether the calling test has just passed in a process of its own, and should return.
pub(crate) fn passed_alone() -> bool {
    this_test().map(|mut command| passes(&mut command)).is_some()
}
