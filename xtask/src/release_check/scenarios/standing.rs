//! The daemon keeps a real agent on watch over a log, through a spent budget, an error and a crash.

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;

use crate::release_check::daemon::{self, BRIEF, Daemon};
use crate::release_check::install::Installs;
use crate::release_check::report::Sheet;
use crate::release_check::stage::{LOG, Stage};
use crate::release_check::{dsh, opencode, wait};

const REDELIVERED: &str = "[watch] redelivered";

pub(super) fn with_dsh(stage: &mut Stage, installs: &Installs, sheet: &mut Sheet) -> Result<()> {
    dsh::set_up(stage, installs)?;
    run(stage, &dsh::ACP_COMMAND, sheet)
}

pub(super) fn with_opencode(
    stage: &mut Stage,
    installs: &Installs,
    sheet: &mut Sheet,
) -> Result<()> {
    opencode::set_up(stage, installs, json!({}))?;
    run(stage, &opencode::ACP_COMMAND, sheet)
}

fn run(stage: &Stage, agent: &[&str], sheet: &mut Sheet) -> Result<()> {
    let watches = format!(
        r#"
        [limits]
        wakes = 3
        wake_refill = "4s"

        [[watch]]
        label = "shop-errors"
        file = "project/{LOG}"
        pattern = "ERROR"

        [[watch]]
        label = "probe"
        file = "project/{LOG}"
        pattern = "PROBE"
        "#
    );
    let profile = daemon::write_profile(stage, agent, &watches)?;
    let mut daemon = sheet.check("boot", || Daemon::start(stage, &profile))?;
    sheet.check("brief", || brief(stage))?;
    sheet.check("idle: no model request", || {
        daemon.rest().and_then(|()| stage.model.stays_quiet())
    })?;
    sheet.check("silence on other lines", || {
        stage.log("INFO all is well")?;
        stage.model.stays_quiet()
    })?;
    sheet.timed("wake on a match (median of 3)", || wakes(stage, &daemon))?;
    sheet.check("journal", || daemon.process.prints("Z wake 3: Handled error 3."))?;
    sheet.check("catch-up after a spent budget", || catch_up(stage, &daemon))?;
    sheet.check("model error: journalled, sent again", || model_error(stage, &mut daemon))?;
    sheet.check("SIGKILL in a turn: nothing lost", || crash(stage, &mut daemon))?;
    sheet.check("disarm, then silence", || disarm(stage, &daemon))?;
    sheet.check("SIGTERM: exit 0, agent gone", || daemon.shut_down())
}

fn brief(stage: &Stage) -> Result<()> {
    let request = stage.model.expect(BRIEF)?;
    request.has("shop-errors")?;
    request.say("On watch.")
}

fn wakes(stage: &Stage, daemon: &Daemon) -> Result<Duration> {
    let mut latencies = Vec::new();
    for number in 1..=3 {
        daemon.rest()?;
        // Also lets the last notice's window pass, which would otherwise count as latency.
        stage.model.stays_quiet()?;
        let (request, latency) = stage.wake_with(&format!("ERROR number {number}"))?;
        request.has("[watch shop-errors · watch-1] 1 line:")?;
        request.has_times("all is well", 0)?;
        request.say(&format!("Handled error {number}."))?;
        latencies.push(latency);
    }
    latencies.sort();
    Ok(latencies[1])
}

/// Credits come back while this runs, so it writes until a line really is held for want of one.
fn catch_up(stage: &Stage, daemon: &Daemon) -> Result<()> {
    for number in 1..=20 {
        wait::until("an idle agent", || Ok(daemon.status()?.is_idle))?;
        let (request, _) = stage.wake_with(&format!("ERROR in a burst {number}"))?;
        let was_held = request.news.contains("1 notice(s) arrived while the wake budget was spent");
        request.say("Noted.")?;
        if was_held {
            return Ok(());
        }
    }
    bail!("20 wakes in a row, and none was a catch-up")
}

fn model_error(stage: &Stage, daemon: &mut Daemon) -> Result<()> {
    let line = "ERROR while the key is bad";
    daemon.rest()?;
    stage.wake_with(line)?.0.refuse()?;
    daemon.process.prints("failed")?;
    let mut again = stage.model.expect(REDELIVERED)?;
    again.skip_to(REDELIVERED);
    again.has(line)?;
    again.say("The key works again.")?;
    daemon.process.prints("The key works again.")
}

fn crash(stage: &Stage, daemon: &mut Daemon) -> Result<()> {
    let (in_flight, missed) = ("ERROR in flight", "ERROR while the daemon is down");
    daemon.rest()?;
    let (_unanswered, _) = stage.wake_with(in_flight)?;
    daemon.crash(|| stage.log(missed).map(drop))?;

    let mut request = stage.model.expect(REDELIVERED)?;
    request.skip_to(REDELIVERED);
    request.has(in_flight)?;
    request.has_times("while the key is bad", 0)?;
    if !request.news.contains(missed) {
        request.say("Recovered.")?;
        request = stage.model.expect(missed)?;
    }
    request.has_times(missed, 1)?;
    request.say("Caught up.")?;
    daemon.process.prints("Caught up.")
}

fn disarm(stage: &Stage, daemon: &Daemon) -> Result<()> {
    daemon.rest()?;
    daemon.run(&["kill", "shop-errors"])?;
    stage.log("ERROR after the disarm")?;
    stage.model.stays_quiet()?;
    // Shows that the silence was not that of a dead daemon.
    let (request, _) = stage.wake_with("PROBE")?;
    request.has_times("after the disarm", 0)?;
    request.say("Still here.")
}
