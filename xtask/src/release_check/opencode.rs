//! opencode on a stage.

use std::env::consts::{ARCH, OS};
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::install::Installs;
use super::stage::Stage;
use crate::command::stdout_of;

pub(super) const ACP_COMMAND: [&str; 2] = ["opencode", "acp"];

/// What would look for a network, or read this machine's own settings.
const DISABLED: [&str; 7] = [
    "AUTOUPDATE",
    "MODELS_FETCH",
    "DEFAULT_PLUGINS",
    "LSP_DOWNLOAD",
    "CLAUDE_CODE",
    "EXTERNAL_SKILLS",
    "PROJECT_CONFIG",
];

/// Puts `opencode` on the stage's PATH, with the scripted model and these MCP servers.
pub(super) fn set_up(stage: &mut Stage, installs: &Installs, mcp_servers: Value) -> Result<()> {
    add_to_stage(stage, &installs.opencode, "opencode", json!({"mcp": mcp_servers}))
}

/// Puts opencode 2 on the stage's PATH, with the scripted model and these further settings.
pub(super) fn set_up_version_2(
    stage: &mut Stage,
    installs: &Installs,
    config: Value,
) -> Result<()> {
    add_to_stage(stage, &installs.opencode_2, "@opencode/cli", config)
}

/// Ends the server that opencode 2 leaves behind in the stage's home.
pub(super) struct BackgroundService<'a>(pub(super) &'a Stage);

impl Drop for BackgroundService<'_> {
    fn drop(&mut self) {
        let _ = stdout_of(self.0.command("opencode").args(["service", "stop"]));
    }
}

fn add_to_stage(stage: &mut Stage, modules: &Path, package: &str, mut config: Value) -> Result<()> {
    let os = if OS == "macos" { "darwin" } else { OS };
    let arch = if ARCH == "aarch64" { "arm64" } else { "x64" };
    let program = modules.join(format!("{package}-{os}-{arch}/bin/opencode"));
    ensure!(program.exists(), "opencode has no build at {}", program.display());
    stage.add_program("opencode", &program)?;
    for feature in DISABLED {
        stage.set_env(&format!("OPENCODE_DISABLE_{feature}"), "1");
    }
    stage.set_env("npm_config_offline", "true");
    config["model"] = json!("scripted/model");
    config["enabled_providers"] = json!(["scripted"]);
    config["share"] = json!("disabled");
    config["agent"] = json!({"title": {"disable": true}});
    config["provider"] = json!({"scripted": {
        "npm": "@ai-sdk/anthropic",
        "options": {"baseURL": format!("{}/v1", stage.model.url()), "apiKey": "dummy"},
        "models": {"model": {"tool_call": true}},
    }});
    stage.set_env("OPENCODE_CONFIG_CONTENT", config.to_string());
    Ok(())
}
