//! A set-up is sound if its binary is there and `watch setup` would change nothing.

use std::path::Path;

use crate::failure::Failure;
use crate::findings::Findings;
use crate::harness::{Goal, Harness};
use crate::homes::Homes;
use crate::setup::this_binary;

pub(super) fn check(
    harness: Harness,
    homes: &Homes,
    findings: &mut Findings,
) -> Result<(), Failure> {
    let set_up = format!("watch setup {harness}");
    let Some(binary) = (harness.wired_binary)(homes)? else {
        if which::which(harness.name).is_ok() {
            findings.note("it is installed, and `watch setup` has not been run for it", set_up);
        }
        return Ok(());
    };
    if !Path::new(&binary).is_absolute() {
        findings.fault(format!("it runs `{binary}` from PATH, which may be procps'"), &set_up);
    } else if which::which(&binary).is_err() {
        findings.fault(format!("it runs {binary}, which is not there"), &set_up);
    } else if Path::new(&binary).canonicalize().ok() != Some(this_binary()?.into()) {
        findings.note(format!("it runs {binary}, and not this binary"), &set_up);
    }
    if let Some(change) = harness.changes(homes, Goal::Wired { binary: &binary })?.first() {
        let (file, cost) = (change.path.display(), harness.if_incomplete);
        let fix = format!("{set_up}; with --print it shows the difference");
        findings.fault(format!("{file} lacks part of the set-up: {cost}"), fix);
    }
    if let Some(check_setup) = harness.check_setup {
        check_setup(homes, findings)?;
    }
    findings.ok_unless_faulty(&format!("set up with {binary}"));
    Ok(())
}
