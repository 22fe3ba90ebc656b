//! Wakes Claude Code through a hook that is marked `asyncRewake`.
//!
//! Claude Code starts both `watch mcp --hook` and `watch hook`, so they meet at a socket that is
//! named after their parent. A hook sends one line, its [`HookEvent`]. At the end of a turn it then
//! waits, and is sent a wake or nothing before the connection closes.

mod hook;
mod server;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use watch_jobs::Limits;

use crate::failure::Failure;
use crate::homes::Homes;
pub(crate) use hook::run as run_hook;
pub(super) use server::wake_through_hooks;

/// Claude Code cuts a hook's output at 10,000 characters. This leaves room for the words that it
/// and we put around a wake.
const MAX_WAKE_BYTES: usize = 9000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum HookEvent {
    PersonSpoke,
    TurnEnded,
    TurnFailed,
}

/// What does not fit is folded, or comes in the next wake.
pub(super) fn fit_wakes_to_a_hook(limits: &mut Limits) {
    limits.max_wake_bytes = Some(limits.max_wake_bytes.unwrap_or(usize::MAX).min(MAX_WAKE_BYTES));
}

/// Whether a hook can wait in the background. `claude -p` and the Agent SDK, whose entry points
/// start with `sdk`, would wait for it instead of exiting. The daemon starts its agent's turns.
pub(super) fn is_interactive() -> bool {
    let entry_point = std::env::var("CLAUDE_CODE_ENTRYPOINT").unwrap_or_default();
    !entry_point.starts_with("sdk") && std::env::var_os("WATCH_DAEMON").is_none()
}

fn socket_path() -> Result<PathBuf, Failure> {
    let parent = std::os::unix::process::parent_id();
    Ok(Homes::find()?.state.join(format!("claude/{parent}.sock")))
}
