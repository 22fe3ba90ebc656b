//! Gemini CLI gets the MCP server. Which folders it trusts stays the user's choice.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::json::{self, JsonFile};
use super::{AgentCommand, Harness, Versions, server};
use crate::failure::Failure;
use crate::findings::Findings;
use crate::homes::Homes;

pub(super) const HARNESS: Harness = Harness {
    name: "gemini",
    wired_binary: |homes| server::binary_in_json(&settings(homes)),
    plan: |homes, goal| {
        Ok(vec![json::edit(settings(homes), goal, add_server, server::remove_from_json)?])
    },
    versions: Versions { oldest: [0, 72, 0], too_new: None },
    install: None,
    caveat: Some(
        "Gemini CLI has the tools only in a folder that you trust, and sleeps in `watch_wait`.",
    ),
    if_incomplete: "a long `watch_wait` is cut short",
    agent_keys: "# It gets our tools only if it trusts the workdir: trust that in `gemini`, or add \"--skip-trust\".\n\
        acp = [\"gemini\", \"--acp\"]\n\
        permissions = \"reject\"   # or \"allow\": the answer to all that it asks, its shell included",
    check_setup: Some(check_setup),
    check_agent: Some(check_agent),
};

const TRUST_VARIABLE: &str = "GEMINI_CLI_TRUST_WORKSPACE";

fn home(homes: &Homes) -> PathBuf {
    homes.named_by("GEMINI_CLI_HOME", "").join(".gemini")
}

fn settings(homes: &Homes) -> PathBuf {
    home(homes).join("settings.json")
}

fn add_server(file: &mut JsonFile, binary: &str) -> Result<(), String> {
    server::add_to_json(file, binary)?;
    let timeout = format!("{}/timeout", server::ENTRY);
    if file.get(&timeout).is_null() {
        file.set(&timeout, json!(server::CALL_TIMEOUT_SECONDS * 1000))?;
    }
    Ok(())
}

fn check_setup(homes: &Homes, findings: &mut Findings) -> Result<(), Failure> {
    let file = settings(homes);
    let settings = json::read_value(&file)?;
    let entry = &settings["mcpServers"][server::NAME];
    let lists = [
        (
            "`mcp.allowed`",
            &settings["mcp"]["allowed"],
            "`mcp.excluded`",
            &settings["mcp"]["excluded"],
        ),
        ("`includeTools`", &entry["includeTools"], "`excludeTools`", &entry["excludeTools"]),
    ];
    // The server and its first tool have the same name.
    let names_us = |list| json::texts(list).contains(&server::NAME);
    for (allowing, allowed, excluding, excluded) in lists {
        if !json::texts(allowed).is_empty() && !names_us(allowed) {
            findings.turned_off(allowing, &file);
        } else if names_us(excluded) {
            findings.turned_off(excluding, &file);
        }
    }
    let switches = home(homes).join("mcp-server-enablement.json");
    if json::read_value(&switches)?[server::NAME]["enabled"] == false {
        findings.fault("the server `watch` is disabled", "gemini mcp enable watch");
    }
    let Ok(here) = std::env::current_dir() else { return Ok(()) };
    if !is_trusted(homes, &here)? {
        findings.doubt(
            format!("it has no tools in {}, which it does not trust", here.display()),
            "start `gemini` there, and trust the folder",
        );
    }
    Ok(())
}

fn check_agent(
    agent: &AgentCommand,
    homes: &Homes,
    findings: &mut Findings,
) -> Result<(), Failure> {
    let trusts_anyway = format!("{TRUST_VARIABLE}=true");
    if (agent.runs("gemini") || agent.runs("gemini-cli"))
        && !agent.has_word_starting(&["--skip-trust", &trusts_anyway])
        && !is_trusted(homes, &agent.launch.workdir)?
    {
        findings.fault(
            format!(
                "Gemini CLI has no tools in {}, which it does not trust",
                agent.launch.workdir.display()
            ),
            "start `gemini` there and trust the folder, or add `--skip-trust` to the command",
        );
    }
    Ok(())
}

/// Gemini CLI drops every MCP server in a folder that it does not trust, and reports no error.
fn is_trusted(homes: &Homes, folder: &Path) -> Result<bool, Failure> {
    let settings = json::read_value(&settings(homes))?;
    if settings["security"]["folderTrust"]["enabled"] == false
        || std::env::var(TRUST_VARIABLE).is_ok_and(|value| value == "true")
    {
        return Ok(true);
    }
    let file = std::env::var_os("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        .map_or(home(homes).join("trustedFolders.json"), PathBuf::from);
    let rules = json::read_value(&file)?;
    let folder = real(folder);
    let applying = rules.as_object().into_iter().flatten().filter(|(path, level)| {
        let path = real(Path::new(path));
        match path.parent() {
            Some(parent) if **level == "TRUST_PARENT" => folder.starts_with(parent),
            _ => folder.starts_with(&path),
        }
    });
    let nearest = applying.max_by_key(|(path, _)| path.len());
    Ok(nearest.is_some_and(|(_, level)| level != "DO_NOT_TRUST"))
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
