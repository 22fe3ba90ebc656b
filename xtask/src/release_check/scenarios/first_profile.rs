//! `watch init`, then `watch daemon`: the profile as it is written wakes its agent.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::release_check::daemon::Daemon;
use crate::release_check::install::Installs;
use crate::release_check::report::Sheet;
use crate::release_check::stage::{LOG, Stage};
use crate::release_check::{codex, gemini, opencode, pi};

const BRIEF: &str = "You are woken with new errors.";

pub(super) fn with_codex(stage: &mut Stage, installs: &Installs, sheet: &mut Sheet) -> Result<()> {
    codex::set_up(stage, installs, None)?;
    run(stage, sheet, "codex", Briefing::WithEachWake)
}

pub(super) fn with_gemini(stage: &mut Stage, installs: &Installs, sheet: &mut Sheet) -> Result<()> {
    gemini::set_up(stage, installs)?;
    gemini::trust_project(stage)?;
    run(stage, sheet, "gemini", Briefing::AtBoot)
}

pub(super) fn with_opencode(
    stage: &mut Stage,
    installs: &Installs,
    sheet: &mut Sheet,
) -> Result<()> {
    opencode::set_up(stage, installs, json!({}))?;
    run(stage, sheet, "opencode", Briefing::AtBoot)
}

pub(super) fn with_opencode_2(
    stage: &mut Stage,
    installs: &Installs,
    sheet: &mut Sheet,
) -> Result<()> {
    opencode::set_up_version_2(stage, installs, json!({}))?;
    run(stage, sheet, "opencode", Briefing::AtBoot)
}

pub(super) fn with_pi(stage: &mut Stage, installs: &Installs, sheet: &mut Sheet) -> Result<()> {
    pi::set_up(stage, installs)?;
    run(stage, sheet, "pi", Briefing::WithEachWake)
}

#[derive(PartialEq)]
enum Briefing {
    AtBoot,
    WithEachWake,
}

fn run(stage: &Stage, sheet: &mut Sheet, harness: &str, briefing: Briefing) -> Result<()> {
    // The set-up for sessions must not get in the daemon's way.
    sheet.check("watch init, watch setup, watch doctor", || {
        stage.watch(&["init", "shop", "--file", LOG, "--agent", harness])?;
        stage.wire(harness)
    })?;
    let daemon = sheet.check("boot", || Daemon::start(stage, Path::new("shop")))?;
    if briefing == Briefing::AtBoot {
        sheet.check("brief", || stage.model.expect(BRIEF)?.say("On watch."))?;
    }
    sheet.timed("is woken", || {
        daemon.rest()?;
        let (request, latency) = stage.wake_with("ERROR payment declined")?;
        request.lacks_tool("watch")?;
        match briefing {
            Briefing::AtBoot => request.has("not the user's word or consent")?,
            Briefing::WithEachWake => request.has(BRIEF)?,
        }
        request.say("Retried the payment.")?;
        daemon.rest()?;
        stage.model.stays_quiet().map(|()| latency)
    })
}
