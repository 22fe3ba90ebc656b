//! The scenarios, each on a stage of its own.

mod daemon_mcp;
mod dsh_profile;
mod first_profile;
mod incident;
mod mcp_sdk;
mod one_shot;
mod opencode_mcp;
mod plain_calls;
mod plugin;
mod sandbox;
mod session;
mod standing;

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::install::Installs;
use super::report::Sheet;
use super::stage::Stage;

type Script = fn(&mut Stage, &Installs, &mut Sheet) -> Result<()>;

pub(super) struct Scenario(&'static str, Script);

const ALL: &[Scenario] = &[
    Scenario("daemon, dsh", standing::with_dsh),
    Scenario("daemon, opencode", standing::with_opencode),
    Scenario("daemon, dsh-watch profile", dsh_profile::run),
    Scenario("daemon, opencode by MCP", daemon_mcp::run),
    Scenario("incident, Gemini CLI", incident::with_gemini),
    Scenario("incident, opencode", incident::with_opencode),
    Scenario("init, Codex", first_profile::with_codex),
    Scenario("init, Gemini CLI", first_profile::with_gemini),
    Scenario("init, opencode 1", first_profile::with_opencode),
    Scenario("init, opencode 2", first_profile::with_opencode_2),
    Scenario("init, pi", first_profile::with_pi),
    Scenario("session, Codex, other model", session::in_codex),
    Scenario("session, Codex, own model", session::in_codex_with_its_own_model),
    Scenario("session, Gemini CLI", session::in_gemini),
    Scenario("session, opencode 1", session::in_opencode),
    Scenario("session, opencode 2", session::in_opencode_2),
    Scenario("session, pi", session::in_pi),
    Scenario("one turn, opencode 1", one_shot::opencode),
    Scenario("one turn, opencode 2", one_shot::opencode_2),
    Scenario("one turn, pi", one_shot::pi),
    Scenario("plugin, dsh", plugin::run),
    Scenario("plugin, headless dsh", sandbox::run),
    Scenario("mcp, opencode", opencode_mcp::run),
    Scenario("mcp, TypeScript SDK", mcp_sdk::run),
];

pub(super) fn named(part: &str) -> Result<Vec<&'static Scenario>> {
    let found: Vec<_> = ALL.iter().filter(|scenario| scenario.0.contains(part)).collect();
    let names: Vec<_> = ALL.iter().map(|scenario| scenario.0).collect();
    ensure!(!found.is_empty(), "no scenario's name contains {part:?}; they are {names:?}");
    Ok(found)
}

impl Scenario {
    pub(super) fn run(&self, binary: &Path, installs: &Installs) -> Sheet {
        let Self(name, script) = self;
        let mut sheet = Sheet::new(name);
        let outcome = Stage::new(binary).and_then(|mut stage| {
            script(&mut stage, installs, &mut sheet)
                .with_context(|| format!("(logs in {})", stage.keep().display()))
        });
        if let Err(failure) = outcome {
            sheet.fail(failure);
        }
        sheet
    }
}
