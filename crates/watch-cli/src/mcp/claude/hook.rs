//! `watch hook`.

use std::io::{self, Write};
use std::time::Duration;

use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use watch_daemon::protocol::PROVENANCE;

use super::{HookEvent, is_interactive, socket_path};
use crate::failure::{FAILED, Failure};
use crate::harness::claude::HOOK_TIMEOUT;

/// The exit status that wakes the model with our stderr. No fault may end in it, or each turn's
/// end would start another.
const REWAKE: u8 = 2;
const RENEWAL: &str = "[watch] Nothing was heard for a week. End your turn to go on listening.";

#[derive(Deserialize)]
struct HookInput {
    hook_event_name: String,
    #[serde(default)]
    prompt: String,
}

pub(crate) async fn run() -> Result<(), Failure> {
    let input = serde_json::from_reader(io::stdin()).map_err(|error| {
        Failure::new(FAILED, format!("stdin is not what Claude Code gives a hook: {error}"))
    })?;
    let Some(event) = event_of(&input).filter(|_| is_interactive()) else { return Ok(()) };
    let Ok(path) = socket_path() else { return Ok(()) };
    // A session without our MCP server has no watches.
    let Ok(server) = UnixStream::connect(path).await else { return Ok(()) };
    let patience = HOOK_TIMEOUT - Duration::from_secs(60);
    let text = match tokio::time::timeout(patience, report(server, event)).await {
        Ok(wake) => wake.unwrap_or_default(),
        // Only the end of a turn starts a new hook.
        Err(_) => RENEWAL.to_owned(),
    };
    if text.is_empty() {
        return Ok(());
    }
    writeln!(io::stderr(), "{text}").map_err(|_| Failure::quiet(FAILED))?;
    Err(Failure::quiet(REWAKE))
}

fn event_of(input: &HookInput) -> Option<HookEvent> {
    let is_notification =
        input.prompt.contains(PROVENANCE) || input.prompt.starts_with("<task-notification>");
    match input.hook_event_name.as_str() {
        "UserPromptSubmit" if !is_notification => Some(HookEvent::PersonSpoke),
        "Stop" => Some(HookEvent::TurnEnded),
        "StopFailure" => Some(HookEvent::TurnFailed),
        _ => None,
    }
}

async fn report(mut server: UnixStream, event: HookEvent) -> io::Result<String> {
    server.write_all(format!("{}\n", serde_json::to_string(&event)?).as_bytes()).await?;
    let mut wake = String::new();
    server.read_to_string(&mut wake).await?;
    Ok(wake)
}
