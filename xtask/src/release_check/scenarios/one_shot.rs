//! A harness that exits when its turn ends. Nothing can wake its model, so that is not promised.

use anyhow::Result;
use serde_json::json;

use super::plain_calls;
use crate::release_check::install::Installs;
use crate::release_check::opencode::{self, BackgroundService};
use crate::release_check::pi;
use crate::release_check::report::Sheet;
use crate::release_check::stage::Stage;

const PROMPT: &str = "Build it.";

pub(super) fn opencode(stage: &mut Stage, installs: &Installs, sheet: &mut Sheet) -> Result<()> {
    opencode::set_up(stage, installs, json!({}))?;
    run(stage, sheet, &["opencode", "run", PROMPT])
}

pub(super) fn opencode_2(stage: &mut Stage, installs: &Installs, sheet: &mut Sheet) -> Result<()> {
    opencode::set_up_version_2(stage, installs, json!({}))?;
    let _service = BackgroundService(stage);
    run(stage, sheet, &["opencode", "run", PROMPT])
}

pub(super) fn pi(stage: &mut Stage, installs: &Installs, sheet: &mut Sheet) -> Result<()> {
    pi::set_up(stage, installs)?;
    run(stage, sheet, &["pi", "--print", PROMPT])
}

fn run(stage: &Stage, sheet: &mut Sheet, command: &[&str]) -> Result<()> {
    let harness = command[0];
    sheet.check("watch setup, watch doctor", || stage.wire(harness))?;
    let mut agent = stage.spawn(harness, stage.command(harness).args(&command[1..]))?;
    // It would wait for the rest of the prompt there.
    agent.close_stdin();
    let first = stage.model.expect(PROMPT)?;
    plain_calls::within_a_turn(stage, sheet, first, ["watch", "watch_wait"])?.say("Done.")?;
    sheet.check("exits", || agent.succeeds())
}
