//! Cuts the harnesses off from every network but loopback.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use nix::unistd::Uid;

use crate::command::stdout_of;

pub(super) fn is_available() -> bool {
    cfg!(target_os = "linux") && Uid::effective().is_root()
}

/// Replaces this process with an xtask of these arguments in a new network namespace.
pub(super) fn rerun_inside(arguments: impl IntoIterator<Item = String>) -> Result<()> {
    stdout_of(unshared().arg("true")).context(
        "cannot make a network namespace; install util-linux and iproute2, or pass --no-namespace",
    )?;
    Err(unshared().arg(env::current_exe()?).args(arguments).exec().into())
}

fn unshared() -> Command {
    let mut command = Command::new("unshare");
    command.args(["--net", "sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"]);
    command
}
