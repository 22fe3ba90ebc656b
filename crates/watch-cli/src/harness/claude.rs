//! Claude Code gets the MCP server, and the hooks through which that wakes it.

use std::path::PathBuf;
use std::time::Duration;

use jsonc_parser::cst::CstObject;
use serde_json::{Value, json};

use super::change::FileChange;
use super::{Goal, Harness, json, server};
use crate::failure::Failure;
use crate::findings::Findings;
use crate::homes::Homes;

pub(super) const HARNESS: Harness = Harness {
    name: "claude",
    wired_binary: |homes| server::binary_in_json(&servers_file(homes)),
    plan,
    install: None,
    caveat: None,
    if_incomplete: "it needs the hooks, as a --channel that is not enabled loses every wake",
    agent_keys: "# It is denied whatever would need your approval. Add \"--allowedTools\", … to allow more.\n\
        exec = [\"claude\", \"-p\"]",
    check_setup: Some(check_hooks_are_on),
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

fn add_server(top: &CstObject, binary: &str) -> Result<(), String> {
    let entry = server::add_to_json(top, binary)?;
    let mut arguments: Vec<String> = serde_json::from_value(json::get(&entry, "args"))
        .map_err(|_| "the `args` of the server `watch` are not all text")?;
    // A channel that was not enabled at launch swallows every wake.
    arguments.retain(|argument| argument != "--channel");
    // A daemon's watches are not this session's to be woken by.
    if !arguments.iter().any(|given| given == "--hook" || given.starts_with("--profile")) {
        arguments.insert(1, "--hook".to_owned());
    }
    json::set(&entry, "args", &json!(arguments));
    Ok(())
}

fn add_hooks(top: &CstObject, binary: &str) -> Result<(), String> {
    let quoted = shlex::try_quote(binary).map_err(|error| error.to_string())?;
    let events = json::object_in(top, "hooks")?;
    for (event, waits) in EVENTS {
        let mut hook = json!({"type": "command", "command": format!("exec {quoted}{COMMAND_END}")});
        if waits {
            hook["asyncRewake"] = json!(true);
            hook["timeout"] = json!(HOOK_TIMEOUT.as_secs());
        }
        if our_hooks(&events, event).iter().map(CstObject::to_serde_value).eq([Some(hook.clone())])
        {
            continue;
        }
        remove_our_hooks(&events, event);
        json::array_in(&events, event)?.append(json::input(&json!({"hooks": [hook]})));
    }
    Ok(())
}

fn remove_hooks(top: &CstObject) {
    let Some(events) = top.object_value("hooks") else { return };
    for (event, _) in EVENTS {
        if remove_our_hooks(&events, event) {
            json::remove_if_empty(&events, event);
            json::remove_if_empty(top, "hooks");
        }
    }
}

fn our_hooks(events: &CstObject, event: &str) -> Vec<CstObject> {
    objects_in(events, event).iter().flat_map(our_hooks_in).collect()
}

fn our_hooks_in(group: &CstObject) -> Vec<CstObject> {
    let mut hooks = objects_in(group, "hooks");
    hooks.retain(|hook| match json::get(hook, "command") {
        Value::String(command) => command.ends_with(COMMAND_END),
        _ => false,
    });
    hooks
}

/// Returns whether there were any.
fn remove_our_hooks(events: &CstObject, event: &str) -> bool {
    let mut found = false;
    for group in objects_in(events, event) {
        let ours = our_hooks_in(&group);
        if ours.is_empty() {
            continue;
        }
        found = true;
        if ours.len() == objects_in(&group, "hooks").len() {
            group.remove();
        } else {
            ours.into_iter().for_each(CstObject::remove);
        }
    }
    found
}

fn objects_in(parent: &CstObject, key: &str) -> Vec<CstObject> {
    let elements = parent.array_value(key).map(|list| list.elements()).unwrap_or_default();
    elements.iter().filter_map(|element| element.as_object()).collect()
}

fn check_hooks_are_on(homes: &Homes, findings: &mut Findings) -> Result<(), Failure> {
    let settings = settings_file(homes);
    if json::read_value(&settings)?["disableAllHooks"] == true {
        findings.note(
            "hooks are off, so the model sleeps in `watch_wait`",
            format!("take `disableAllHooks` out of {}", settings.display()),
        );
    }
    Ok(())
}
