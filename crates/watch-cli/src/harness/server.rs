//! Our entry among a harness's MCP servers. What the user has added to it stays.

use std::path::Path;

use jsonc_parser::cst::CstObject;
use serde_json::{Value, json};

use super::json;
use crate::failure::Failure;

pub(super) const NAME: &str = "watch";
/// How long a harness should let `watch_wait` block.
pub(super) const CALL_TIMEOUT_SECONDS: i64 = 3600;
pub(super) const NAME_IS_TAKEN: &str =
    "its MCP server `watch` is another program, which needs another name";
const SERVERS: &str = "mcpServers";

fn is_ours(entry: &Value) -> bool {
    entry["args"][0] == "mcp"
}

pub(super) fn binary_in_json(path: &Path) -> Result<Option<String>, Failure> {
    let entry = &json::read_value(path)?[SERVERS][NAME];
    if !is_ours(entry) {
        return Ok(None);
    }
    Ok(entry["command"].as_str().map(str::to_owned))
}

/// Returns the entry.
pub(super) fn add_to_json(top: &CstObject, binary: &str) -> Result<CstObject, String> {
    let servers = json::object_in(top, SERVERS)?;
    match json::get(&servers, NAME) {
        Value::Null => json::set(&servers, NAME, &json!({"command": binary, "args": ["mcp"]})),
        entry if is_ours(&entry) => {}
        _ => return Err(NAME_IS_TAKEN.to_owned()),
    }
    let entry = json::object_in(&servers, NAME)?;
    json::set(&entry, "command", &json!(binary));
    Ok(entry)
}

pub(super) fn remove_from_json(top: &CstObject) {
    let Some(servers) = top.object_value(SERVERS) else { return };
    if is_ours(&json::get(&servers, NAME))
        && let Some(entry) = servers.get(NAME)
    {
        entry.remove();
        json::remove_if_empty(top, SERVERS);
    }
}
