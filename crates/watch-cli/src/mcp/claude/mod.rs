//! Wakes Claude Code through a hook that is marked `asyncRewake`.
//!
//! Claude Code starts both `watch mcp --hook` and `watch hook`, so they meet at a socket that is
//! named after their parent. A hook sends one line, its [`HookEvent`]. At the end of a turn it then
//! waits, and is sent a wake or nothing before the connection closes.

mod hook;
mod server;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::homes::Homes;
pub(crate) use hook::run as run_hook;
pub(super) use server::wake_through_hooks;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum HookEvent {
    PersonSpoke,
    TurnEnded,
    TurnFailed,
}

fn socket_path() -> Result<PathBuf, Failure> {
    let parent = std::os::unix::process::parent_id();
    Ok(Homes::find()?.state.join(format!("claude/{parent}.sock")))
}
