//! `watch setup`: wires this binary into a harness.

use crate::args::Setup;
use crate::console::print;
use crate::failure::Failure;
use crate::harness::{Goal, carry_out};
use crate::homes::Homes;

pub(crate) async fn run(setup: &Setup) -> Result<(), Failure> {
    let harness = setup.harness;
    if setup.dsh_profile.is_some() && harness.install.is_none() {
        return Err(Failure::refused("--dsh-profile is for `watch setup dsh`; leave it out"));
    }
    let homes = Homes::find()?;
    let binary = this_binary()?;
    let goal = if setup.remove { Goal::Removed } else { Goal::Wired { binary: &binary } };
    let changes = harness.changes(&homes, goal)?;
    let report = match harness.install {
        Some(install) => {
            install(&homes, goal, &changes, setup.dsh_profile.as_deref(), setup.print)?
        }
        None => carry_out(&changes, setup.print)?,
    };
    for line in &report {
        print(line).await?;
    }
    let ending = match goal {
        Goal::Removed if report.is_empty() => format!("{harness} has no set-up to remove."),
        Goal::Wired { .. } if report.is_empty() => format!("{harness} is set up already."),
        _ if setup.print => return Ok(()),
        Goal::Removed => format!("Removed from {harness}, as of its next start."),
        Goal::Wired { .. } => {
            let caveat = harness.caveat.map(|caveat| format!("\n{caveat}")).unwrap_or_default();
            format!("Start {harness} afresh, and ask it to watch a log or a command.{caveat}")
        }
    };
    print(ending).await
}

/// Absolute, because a bare `watch` often finds procps' program.
pub(crate) fn this_binary() -> Result<String, Failure> {
    let path = std::env::current_exe()
        .map_err(|error| Failure::refused(format!("cannot find this program's path: {error}")))?;
    path.into_os_string().into_string().map_err(|path| {
        Failure::refused(format!("{} is not UTF-8; install watch elsewhere", path.display()))
    })
}
