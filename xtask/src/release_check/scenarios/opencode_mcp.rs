//! opencode with `watch mcp` in its own config, as docs/harnesses.md has it, and no daemon.

use anyhow::Result;
use serde_json::json;

use crate::release_check::install::Installs;
use crate::release_check::opencode;
use crate::release_check::report::Sheet;
use crate::release_check::stage::{LOG, Stage};

pub(super) fn run(stage: &mut Stage, installs: &Installs, sheet: &mut Sheet) -> Result<()> {
    let servers = json!({"watch": {"type": "local", "command": [stage.binary, "mcp"]}});
    opencode::set_up(stage, installs, servers)?;
    let mut agent = stage.spawn("opencode", stage.command("opencode").args(["run", "Deploy."]))?;
    // It would wait for the rest of the prompt there.
    agent.close_stdin();
    let model = &stage.model;
    sheet.check("arms a file, sleeps in watch_wait", || {
        let file = json!({"source": "file", "path": LOG, "pattern": "deployed"});
        model.expect("Deploy.")?.call("watch_watch", file)?;
        model
            .expect("Watch armed (watch-1)")?
            .call("watch_watch_wait", json!({"timeout_ms": 600_000}))?;
        model.stays_quiet()
    })?;
    sheet.timed("watch_wait returns the match", || {
        let (request, latency) = stage.wake_with("deployed in 3s")?;
        request.say("Done.")?;
        agent.succeeds().map(|()| latency)
    })
}
