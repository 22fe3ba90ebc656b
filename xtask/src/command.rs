//! Running a command to its end.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The stdout of a command that must succeed. The error of one that does not has all its output.
pub(crate) fn stdout_of(command: &mut Command) -> Result<String> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let shown = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    let output =
        command.stdin(Stdio::null()).output().with_context(|| format!("cannot run `{shown}`"))?;
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{shown}` failed ({}):\n{stdout}{stderr}", output.status);
    Ok(stdout)
}
