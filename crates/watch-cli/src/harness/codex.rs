//! Codex gets the MCP server. Its approvals and its sandbox stay as they are.

use std::path::PathBuf;

use toml_edit::{Item, Value};
use watch_daemon::Permissions;

use super::change::{FileChange, read_plain, unusable};
use super::toml::TomlFile;
use super::{AgentCommand, Goal, Harness, Versions, server};
use crate::failure::Failure;
use crate::findings::Findings;
use crate::homes::Homes;

pub(super) const HARNESS: Harness = Harness {
    name: "codex",
    wired_binary,
    plan: |homes, goal| Ok(vec![edit_config(homes, goal)?]),
    versions: Versions { oldest: [0, 172, 0], too_new: None },
    install: None,
    caveat: Some("Codex asks before each `watch` call. `codex exec` can neither ask nor be woken."),
    if_incomplete: "Codex strips XDG_STATE_HOME and CODEX_HOME, cuts calls short and hides tools, unless told",
    agent_keys: "# It can only read. Add \"--sandbox\", \"workspace-write\" after \"exec\" to let it write.\n\
        exec = [\"codex\", \"exec\", \"--skip-git-repo-check\", \"-\"]",
    check_setup: Some(check_setup),
    check_agent: Some(check_agent),
};

const ENTRY: &str = "mcp_servers.watch";
/// Codex passes on only a few variables, and these say where it and our daemons are.
const VARIABLES: [&str; 3] = ["CODEX_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"];
/// In code mode a model is not shown an MCP server's tools, unless its namespace is listed here.
const DIRECT_NAMESPACES: &str = "features.code_mode.direct_only_tool_namespaces";
const NAMESPACE: &str = "mcp__watch";

pub(crate) fn home(homes: &Homes) -> PathBuf {
    homes.named_by("CODEX_HOME", ".codex")
}

fn config(homes: &Homes) -> PathBuf {
    home(homes).join("config.toml")
}

fn read_config(homes: &Homes) -> Result<TomlFile, Failure> {
    let path = config(homes);
    TomlFile::parse(Some(read_plain(&path)?)).map_err(|cause| unusable(&path, cause))
}

fn wired_binary(homes: &Homes) -> Result<Option<String>, Failure> {
    Ok(our_binary(&read_config(homes)?).map(str::to_owned))
}

fn edit_config(homes: &Homes, goal: Goal) -> Result<FileChange, Failure> {
    FileChange::edit(config(homes), |text| {
        let mut file = TomlFile::parse(text)?;
        match goal {
            Goal::Wired { binary } => {
                add_server(&mut file, binary)?;
                show_tools(&mut file)?;
            }
            Goal::Removed if our_binary(&file).is_some() => {
                file.exclude(DIRECT_NAMESPACES, NAMESPACE)?;
                file.remove(ENTRY)?;
            }
            Goal::Removed => {}
        }
        Ok(file.into_text())
    })
}

fn in_entry(key: &str) -> String {
    format!("{ENTRY}.{key}")
}

/// The binary that the server `watch` runs, if that is ours.
fn our_binary(file: &TomlFile) -> Option<&str> {
    let arguments = file.texts(&in_entry("args"))?;
    file.get(&in_entry("command"))?.as_str().filter(|command| server::is_ours(command, &arguments))
}

fn add_server(file: &mut TomlFile, binary: &str) -> Result<(), String> {
    match our_binary(file) {
        None if file.get(ENTRY).is_some() => return Err(server::NAME_IS_TAKEN.to_owned()),
        Some(wired) if wired == binary => {}
        _ => file.set(&in_entry("command"), binary)?,
    }
    let timeout = Value::from(server::CALL_TIMEOUT_SECONDS);
    for (key, value) in [("args", Value::from_iter(["mcp"])), ("tool_timeout_sec", timeout)] {
        if file.get(&in_entry(key)).is_none() {
            file.set(&in_entry(key), value)?;
        }
    }
    VARIABLES.iter().try_for_each(|variable| file.include(&in_entry("env_vars"), variable))
}

fn show_tools(file: &mut TomlFile) -> Result<(), String> {
    // A plain `code_mode = true` has no room for it, and scripts can call the tools too.
    if file.get("features.code_mode").is_some_and(Item::is_bool) {
        return Ok(());
    }
    file.include(DIRECT_NAMESPACES, NAMESPACE)
}

fn check_setup(homes: &Homes, findings: &mut Findings) -> Result<(), Failure> {
    let file = read_config(homes)?;
    let names_tool = |key| file.texts(&in_entry(key)).map(|tools| tools.contains(&"watch"));
    let switches = [
        (
            "`enabled = false`",
            file.get(&in_entry("enabled")).and_then(Item::as_bool) == Some(false),
        ),
        ("`enabled_tools`", names_tool("enabled_tools") == Some(false)),
        ("`disabled_tools`", names_tool("disabled_tools") == Some(true)),
    ];
    for (setting, _) in switches.into_iter().filter(|&(_, is_off)| is_off) {
        findings.turned_off(setting, &config(homes));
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
    read_config(homes).is_ok_and(|config| config.get("sandbox_mode").is_some())
}
