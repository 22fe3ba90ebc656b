//! Cuts the harnesses off from every network but loopback.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use nix::unistd::Uid;

use crate::command::stdout_of;

pub(super) fn is_available() -> bool {
    cfg!(target_os = "linux") && Uid::effective().is_root()
}

/// A second name for this program, since `cargo package` builds another xtask over the first.
pub(super) fn keep_this_program() -> Result<PathBuf> {
    let this = env::current_exe()?;
    let kept = this.with_file_name("xtask-rerun");
    // There is none before the first run.
    let _ = fs::remove_file(&kept);
    fs::hard_link(this, &kept)?;
    Ok(kept)
}

/// Replaces this process with an xtask of these arguments in a new network namespace.
pub(super) fn rerun_inside(
    xtask: &Path,
    arguments: impl IntoIterator<Item = String>,
) -> Result<()> {
    stdout_of(unshared().arg("true")).context(
        "cannot make a network namespace; install util-linux and iproute2, or pass --no-namespace",
    )?;
    Err(unshared().arg(xtask).args(arguments).exec().into())
}

fn unshared() -> Command {
    let mut command = Command::new("unshare");
    command.args(["--net", "sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"]);
    command
}
