//! Claude Code gets the MCP server, and the hooks through which that wakes it.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use super::change::FileChange;
use super::json::{self, JsonFile};
use super::{Goal, Harness, Versions, server};
use crate::failure::Failure;
use crate::findings::Findings;
use crate::homes::Homes;

pub(super) const HARNESS: Harness = Harness {
    name: "claude",
    wired_binary: |homes| server::binary_in_json(&servers_file(homes)),
    plan,
    versions: Versions { oldest: [2, 1, 0], too_new: None },
    install: None,
    caveat: None,
    if_incomplete: "it needs the hooks, as a --channel that is not enabled loses every wake",
    agent_keys: "# It is denied whatever would need your approval. Add \"--allowedTools\", … to allow more.\n\
        exec = [\"claude\", \"-p\"]",
    check_setup: Some(check_setup),
    check_agent: None,
};

/// After this long, Claude Code ends a hook of ours.
pub(crate) const HOOK_TIMEOUT: Duration = Duration::from_secs(7 * 24 * 3600);
/// Each event, and whether its hook waits for a wake.
const EVENTS: [(&str, bool); 3] =
    [("UserPromptSubmit", false), ("Stop", true), ("StopFailure", true)];
/// `exec` makes Claude Code the hook's parent, which is how that finds its server. The comment
/// tells our hooks from the user's, wherever the binary lies.
const COMMAND_END: &str = " hook # watch setup claude";

/// By default it lies beside Claude Code's folder, not in it.
fn servers_file(homes: &Homes) -> PathBuf {
    homes.named_by("CLAUDE_CONFIG_DIR", "").join(".claude.json")
}

fn settings_file(homes: &Homes) -> PathBuf {
    homes.named_by("CLAUDE_CONFIG_DIR", ".claude").join("settings.json")
}

fn plan(homes: &Homes, goal: Goal) -> Result<Vec<FileChange>, Failure> {
    let servers = json::edit(servers_file(homes), goal, add_server, server::remove_from_json)?;
    let hooks = json::edit(settings_file(homes), goal, add_hooks, remove_hooks)?;
    Ok(vec![servers, hooks])
}

fn add_server(file: &mut JsonFile, binary: &str) -> Result<(), String> {
    server::add_to_json(file, binary)?;
    let place = format!("{}/args", server::ENTRY);
    let mut arguments: Vec<String> = serde_json::from_value(file.get(&place).clone())
        .map_err(|_| "the `args` of the server `watch` are not all text")?;
    // A channel that was not enabled at launch swallows every wake.
    arguments.retain(|argument| argument != "--channel");
    // A daemon's watches are not this session's to be woken by.
    if !arguments.iter().any(|given| given == "--hook" || given.starts_with("--profile")) {
        arguments.insert(1, "--hook".to_owned());
    }
    file.set(&place, json!(arguments))
}

fn add_hooks(file: &mut JsonFile, binary: &str) -> Result<(), String> {
    let quoted = shlex::try_quote(binary).map_err(|error| error.to_string())?;
    for (event, waits) in EVENTS {
        let mut hook = json!({"type": "command", "command": format!("exec {quoted}{COMMAND_END}")});
        if waits {
            hook["asyncRewake"] = json!(true);
            hook["timeout"] = json!(HOOK_TIMEOUT.as_secs());
        }
        if let [only] = &our_hooks(file, event)[..] {
            file.set(only, hook)?;
        } else {
            remove_our_hooks(file, event)?;
            file.push(&format!("/hooks/{event}"), json!({"hooks": [hook]}))?;
        }
    }
    Ok(())
}

/// The last that was added goes first, which restores the layout.
fn remove_hooks(file: &mut JsonFile) -> Result<(), String> {
    EVENTS.iter().rev().try_for_each(|(event, _)| remove_our_hooks(file, event))
}

fn remove_our_hooks(file: &mut JsonFile, event: &str) -> Result<(), String> {
    for hook in our_hooks(file, event).iter().rev() {
        // A group without hooks is of no use, whatever else it says.
        let group = hook.strip_suffix("/hooks/0");
        let emptied = group.filter(|group| file.get(&format!("{group}/hooks/1")).is_null());
        file.remove(emptied.unwrap_or(hook))?;
    }
    Ok(())
}

/// Their places, in order.
fn our_hooks(file: &JsonFile, event: &str) -> Vec<String> {
    let items = |list: String| {
        let count = file.get(&list).as_array().map_or(0, Vec::len);
        (0..count).map(move |index| format!("{list}/{index}"))
    };
    let hooks = items(format!("/hooks/{event}")).flat_map(|group| items(format!("{group}/hooks")));
    let is_ours =
        |hook: &Value| hook["command"].as_str().is_some_and(|it| it.ends_with(COMMAND_END));
    hooks.filter(|hook| is_ours(file.get(hook))).collect()
}

fn check_setup(homes: &Homes, findings: &mut Findings) -> Result<(), Failure> {
    let file = settings_file(homes);
    let settings = json::read_value(&file)?;
    if settings["disableAllHooks"] == true {
        findings.doubt(
            "hooks are off, so nothing wakes the model, and it sleeps in `watch_wait`",
            format!("take `disableAllHooks` out of {}", file.display()),
        );
    }
    let our_tools = ["mcp__*", "mcp__watch", "mcp__watch__*", "mcp__watch__watch"];
    if json::texts(&settings["permissions"]["deny"]).iter().any(|rule| our_tools.contains(rule)) {
        findings.turned_off("`permissions.deny`", &file);
    }
    let projects = &json::read_value(&servers_file(homes))?["projects"];
    let here = std::env::current_dir().unwrap_or_default();
    let project = here.ancestors().find_map(|folder| projects.get(folder.to_str()?));
    if project.is_some_and(|it| json::texts(&it["disabledMcpServers"]).contains(&server::NAME)) {
        findings.doubt("the server `watch` is disabled in this project", "enable it under `/mcp`");
    }
    Ok(())
}
