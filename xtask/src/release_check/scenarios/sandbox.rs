//! A watched command obeys the sandbox of its session.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::release_check::dsh;
use crate::release_check::install::Installs;
use crate::release_check::report::Sheet;
use crate::release_check::stage::Stage;

pub(super) fn run(stage: &mut Stage, installs: &Installs, sheet: &mut Sheet) -> Result<()> {
    dsh::set_up(stage, installs)?;
    dsh::add_plugin(stage, "headless", json!({}))?;
    let file = stage.project().join("written");
    sheet.check("read-only denies a command's write", || {
        let told = watch_a_write(stage, "read-only")?;
        // The shell's own words show that the sandbox did run it.
        let denials = ["Permission denied", "Read-only file system", "Operation not permitted"];
        let was_denied = denials.iter().any(|denial| told.contains(&format!("written: {denial}")));
        ensure!(was_denied && !file.exists(), "the write was not denied:\n{told}");
        Ok(())
    })?;
    sheet.check("workspace-write allows it", || {
        let told = watch_a_write(stage, "workspace-write")?;
        ensure!(file.exists(), "nothing was written:\n{told}");
        Ok(())
    })
}

/// Returns what the model was told once the command had ended.
fn watch_a_write(stage: &Stage, mode: &str) -> Result<String> {
    let mut command = stage.command("dsh");
    command.env("DSH_PERMISSION_MODE", mode).args(["--profile", "headless", "Write a file."]);
    let mut agent = stage.spawn("dsh", &mut command)?;
    agent.close_stdin();
    let model = &stage.model;
    let write = json!({"source": "command", "command": "echo hello > written"});
    let first = model.expect("Write a file.")?;
    let prompt = first.system_prompt();
    ensure!(prompt.contains("Before you end your turn"), "a wake was promised:\n{prompt}");
    first.call("watch", write)?;
    let wait = json!({"job_id": "watch-1", "wait": true});
    model.expect("Watch armed (watch-1)")?.call("job_output", wait)?;
    let request = model.expect("(exit code: ")?;
    let told = request.news.clone();
    request.say("Done.")?;
    agent.succeeds().map(|()| told)
}
