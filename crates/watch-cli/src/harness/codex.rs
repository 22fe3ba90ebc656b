//! Codex gets the MCP server. Its approvals and its sandbox stay as they are.

use std::path::PathBuf;

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value, value};
use watch_daemon::Permissions;

use super::change::{FileChange, read_plain, unusable};
use super::{AgentCommand, Goal, Harness, server};
use crate::failure::Failure;
use crate::findings::Findings;
use crate::homes::Homes;

pub(super) const HARNESS: Harness = Harness {
    name: "codex",
    wired_binary,
    plan: |homes, goal| Ok(vec![edit_config(homes, goal)?]),
    install: None,
    caveat: Some("Codex asks before each `watch` call. `codex exec` can neither ask nor be woken."),
    if_incomplete: "Codex strips XDG_STATE_HOME and CODEX_HOME, cuts calls short and hides tools, unless told",
    agent_keys: "# It can only read. Add \"--sandbox\", \"workspace-write\" after \"exec\" to let it write.\n\
        exec = [\"codex\", \"exec\", \"--skip-git-repo-check\", \"-\"]",
    check_setup: None,
    check_agent: Some(check_agent),
};

const SERVERS: &str = "mcp_servers";
/// Codex passes on only a few variables, and these say where it and our daemons are.
const VARIABLES: [&str; 3] = ["CODEX_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"];
/// In code mode a model is not shown an MCP server's tools, unless its namespace is listed here.
const DIRECT_NAMESPACES: &str = "direct_only_tool_namespaces";
const NAMESPACE: &str = "mcp__watch";

pub(crate) fn home(homes: &Homes) -> PathBuf {
    homes.named_by("CODEX_HOME", ".codex")
}

fn config(homes: &Homes) -> PathBuf {
    home(homes).join("config.toml")
}

fn wired_binary(homes: &Homes) -> Result<Option<String>, Failure> {
    let path = config(homes);
    let document = parse(&read_plain(&path)?).map_err(|cause| unusable(&path, cause))?;
    let entry = entry_in(&document).filter(|entry| is_ours(entry));
    Ok(entry.and_then(|entry| entry.get("command")?.as_str()).map(str::to_owned))
}

fn edit_config(homes: &Homes, goal: Goal) -> Result<FileChange, Failure> {
    FileChange::edit(config(homes), |text| {
        let mut document = parse(text)?;
        let before = document.to_string();
        match goal {
            Goal::Wired { binary } => {
                add_server(&mut document, binary)?;
                show_tools(&mut document)?;
            }
            Goal::Removed => remove(&mut document),
        }
        let after = document.to_string();
        Ok(if after == before { text.to_owned() } else { after })
    })
}

/// The error names the place without quoting it, since a line there may hold a key.
fn parse(text: &str) -> Result<DocumentMut, String> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        let start = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(start).filter(|&byte| byte == b'\n').count() + 1;
        format!("{} on line {line}", error.message())
    })
}

fn entry_in(document: &DocumentMut) -> Option<&Item> {
    document.get(SERVERS)?.get(server::NAME)
}

fn is_ours(entry: &Item) -> bool {
    entry.get("args").and_then(|arguments| arguments.get(0)?.as_str()) == Some("mcp")
}

fn add_server(document: &mut DocumentMut, binary: &str) -> Result<(), String> {
    if entry_in(document).is_some_and(|entry| !is_ours(entry)) {
        return Err(server::NAME_IS_TAKEN.to_owned());
    }
    let entry = table_in(table_in(document.as_table_mut(), SERVERS)?, server::NAME)?;
    match entry.get_mut("command").and_then(Item::as_value_mut) {
        Some(command) if command.as_str() == Some(binary) => {}
        Some(command) => {
            let comments = command.decor().clone();
            *command = binary.into();
            *command.decor_mut() = comments;
        }
        None => _ = entry.insert("command", value(binary)),
    }
    entry.entry("args").or_insert(value(Array::from_iter(["mcp"])));
    entry.entry("tool_timeout_sec").or_insert(value(server::CALL_TIMEOUT_SECONDS));
    VARIABLES.iter().try_for_each(|variable| include(entry, "env_vars", variable))
}

fn show_tools(document: &mut DocumentMut) -> Result<(), String> {
    let features = table_in(document.as_table_mut(), "features")?;
    // A plain `code_mode = true` has no room for it, and scripts can call the tools too.
    if features.get("code_mode").is_some_and(|code_mode| code_mode.is_bool()) {
        return Ok(());
    }
    include(table_in(features, "code_mode")?, DIRECT_NAMESPACES, NAMESPACE)
}

fn remove(document: &mut DocumentMut) {
    if !entry_in(document).is_some_and(is_ours) {
        return;
    }
    if let Some(servers) = existing_table(document.as_table_mut(), SERVERS) {
        servers.remove(server::NAME);
    }
    hide_tools(document);
}

fn hide_tools(document: &mut DocumentMut) -> Option<()> {
    let features = existing_table(document.as_table_mut(), "features")?;
    let code_mode = existing_table(features, "code_mode")?;
    let namespaces = code_mode.get_mut(DIRECT_NAMESPACES)?.as_array_mut()?;
    namespaces.retain(|namespace| namespace.as_str() != Some(NAMESPACE));
    if namespaces.is_empty() {
        code_mode.remove(DIRECT_NAMESPACES);
    }
    if code_mode.is_empty() {
        features.remove("code_mode");
    }
    Some(())
}

fn existing_table<'a>(parent: &'a mut dyn TableLike, key: &str) -> Option<&'a mut dyn TableLike> {
    parent.get_mut(key)?.as_table_like_mut()
}

/// A new one gets a header only once it has keys of its own.
fn table_in<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike, String> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    existing_table(parent, key).ok_or_else(|| format!("`{key}` is not a table"))
}

fn include(table: &mut dyn TableLike, key: &str, wanted: &str) -> Result<(), String> {
    let list = table.entry(key).or_insert(value(Array::new())).as_array_mut();
    let list = list.ok_or_else(|| format!("`{key}` is not a list"))?;
    if !list.iter().map(Value::as_str).any(|item| item == Some(wanted)) {
        list.push(wanted);
    }
    Ok(())
}

fn check_agent(
    agent: &AgentCommand,
    homes: &Homes,
    findings: &mut Findings,
) -> Result<(), Failure> {
    let sets_sandbox = agent.has_word_starting(&["-s", "--sandbox", "--full-auto", "--danger"]);
    let is_exec = agent.runs("codex") && agent.words.iter().any(|word| word == "exec");
    if is_exec && !sets_sandbox && !has_sandbox_mode(homes) {
        findings.note(
            "`codex exec` can only read",
            "if the brief has it write, add `--sandbox workspace-write`",
        );
    }
    let is_read_only = agent.has_word_starting(&["INITIAL_AGENT_MODE=read-only"])
        || std::env::var("INITIAL_AGENT_MODE").is_ok_and(|mode| mode == "read-only");
    if agent.runs("codex-acp") && agent.launch.permissions == Permissions::Reject && !is_read_only {
        findings.fault(
            "codex-acp writes and approves by itself, so `permissions = \"reject\"` stops nothing",
            "put `env INITIAL_AGENT_MODE=read-only` before it, or say `permissions = \"allow\"`",
        );
    }
    Ok(())
}

fn has_sandbox_mode(homes: &Homes) -> bool {
    let text = read_plain(&config(homes)).unwrap_or_default();
    parse(&text).is_ok_and(|config| config.contains_key("sandbox_mode"))
}
