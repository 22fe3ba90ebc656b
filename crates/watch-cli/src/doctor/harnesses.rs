//! A set-up is sound if its binary is there, `watch setup` would change nothing, and the harness
//! is installed in a version that we support and is not set to ignore us.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use crate::failure::Failure;
use crate::findings::Findings;
use crate::harness::versions::{Version, version_in, written};
use crate::harness::{Goal, Harness};
use crate::homes::Homes;
use crate::setup::this_binary;

/// A harness in JavaScript takes seconds to start.
const VERSION_TIMEOUT: Duration = Duration::from_secs(10);

/// What `--version` says of a harness that is set up. Nothing else is run.
pub(super) async fn installed_version(harness: Harness, homes: &Homes) -> Option<Version> {
    (harness.wired_binary)(homes).ok()??;
    let mut command = Command::new(which::which(harness.name).ok()?);
    let run = command.arg("--version").stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(VERSION_TIMEOUT, run).await.ok()?.ok()?;
    let said = [output.stdout, output.stderr].concat();
    version_in(&String::from_utf8_lossy(&said)).filter(|_| output.status.success())
}

pub(super) fn check(
    harness: Harness,
    version: Option<Version>,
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
    check_version(harness, version, findings);
    if let Some(check_setup) = harness.check_setup {
        check_setup(homes, findings)?;
    }
    findings.ok_unless_faulty(&format!("set up with {binary}"));
    Ok(())
}

fn check_version(harness: Harness, version: Option<Version>, findings: &mut Findings) {
    let supported = harness.versions;
    if which::which(harness.name).is_err() {
        let fix = format!("install it, or run `watch setup {harness} --remove`");
        return findings.fault(format!("it is set up, but `{harness}` is not on PATH"), fix);
    }
    let Some(version) = version else {
        let fix = "run that, and mend what it says";
        return findings.doubt(format!("`{harness} --version` gives no version"), fix);
    };
    let (shown, oldest) = (written(version), written(supported.oldest));
    if supported.too_new.is_some_and(|too_new| version >= too_new) {
        findings.fault(
            format!("version {shown} is newer than those that our plugin is written for"),
            format!("upgrade watch, and run `watch setup {harness}`"),
        );
    } else if version < supported.oldest {
        findings.fault(
            format!("version {shown} is older than those that we support"),
            format!("upgrade it to {oldest} or later"),
        );
    }
}
