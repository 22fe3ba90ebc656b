//! Our entry among a harness's MCP servers. What the user has added to it stays.

use std::path::Path;

use clap::Parser;
use serde_json::{Value, json};

use super::json::{self, JsonFile};
use crate::failure::Failure;

pub(super) const NAME: &str = "watch";
/// How long a harness should let `watch_wait` block.
pub(super) const CALL_TIMEOUT_SECONDS: i64 = 3600;
pub(super) const NAME_IS_TAKEN: &str =
    "its MCP server `watch` is another program, which needs another name";
/// Our entry's place in a file of JSON.
pub(super) const ENTRY: &str = "/mcpServers/watch";

/// Other programs have a server called `watch` too, and an argument `mcp`. Ours has our name or is
/// this very binary, and has only options that we know.
pub(super) fn is_ours(command: &str, arguments: &[&str]) -> bool {
    let command = Path::new(command);
    let is_this_binary = || command.canonicalize().ok() == std::env::current_exe().ok();
    let parsed = crate::args::Cli::try_parse_from([NAME].iter().chain(arguments));
    let is_unknown = |error: clap::Error| error.kind() == clap::error::ErrorKind::UnknownArgument;
    arguments.first() == Some(&"mcp")
        && (command.ends_with(NAME) || is_this_binary())
        && !parsed.is_err_and(is_unknown)
}

/// The binary that `entry` runs, if that is ours.
fn our_binary(entry: &Value) -> Option<&str> {
    entry["command"].as_str().filter(|command| is_ours(command, &json::texts(&entry["args"])))
}

pub(super) fn binary_in_json(path: &Path) -> Result<Option<String>, Failure> {
    Ok(json::read_value(path)?.pointer(ENTRY).and_then(our_binary).map(str::to_owned))
}

pub(super) fn add_to_json(file: &mut JsonFile, binary: &str) -> Result<(), String> {
    match file.get(ENTRY) {
        Value::Null => file.set(ENTRY, json!({"command": binary, "args": ["mcp"]})),
        entry if our_binary(entry).is_some() => {
            file.set(&format!("{ENTRY}/command"), json!(binary))
        }
        _ => Err(NAME_IS_TAKEN.to_owned()),
    }
}

pub(super) fn remove_from_json(file: &mut JsonFile) -> Result<(), String> {
    if our_binary(file.get(ENTRY)).is_some() { file.remove(ENTRY) } else { Ok(()) }
}
