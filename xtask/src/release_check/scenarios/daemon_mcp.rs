//! opencode arms a watch through the MCP server that the daemon hands it, and is woken by it.

use anyhow::Result;
use serde_json::json;

use crate::release_check::daemon::{self, BRIEF, Daemon};
use crate::release_check::install::Installs;
use crate::release_check::opencode;
use crate::release_check::report::Sheet;
use crate::release_check::stage::{LOG, Stage};

pub(super) fn run(stage: &mut Stage, installs: &Installs, sheet: &mut Sheet) -> Result<()> {
    opencode::set_up(stage, installs, json!({}))?;
    let profile = daemon::write_profile(stage, &opencode::ACP_COMMAND, "")?;
    let daemon = Daemon::start(stage, &profile)?;
    let model = &stage.model;
    sheet.check("refused a command by default", || {
        let command = json!({"source": "command", "command": "echo hello"});
        model.expect(BRIEF)?.call("watch_watch", command)?;
        let file = json!({"source": "file", "path": LOG, "pattern": "ERROR"});
        model.expect("allow_commands")?.call("watch_watch", file)
    })?;
    sheet.check("arms a file, goes idle", || {
        model.expect("Watch armed (watch-1) on file")?.say("Watching.")?;
        daemon.rest()?;
        model.stays_quiet()
    })?;
    sheet.timed("is woken, reads job_output", || {
        let (request, latency) = stage.wake_with("ERROR payment declined")?;
        request.call("watch_job_output", json!({"job_id": "watch-1"}))?;
        model.expect("ERROR payment declined\n[status: running]")?.say("Read.").map(|()| latency)
    })
}
