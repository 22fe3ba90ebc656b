//! Installs the harnesses under the target folder, once for each version.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::command::stdout_of;
use crate::workspace;

pub(super) const DSH_VERSION: &str = "0.1.0-rc.8";
const CODEX_VERSION: &str = "0.177.3";
const GEMINI_VERSION: &str = "0.72.0";
const PI_VERSION: &str = "1.10.0";
const OPENCODE_VERSION: &str = "1.19.5";
const OPENCODE_2_VERSION: &str = "2.2.5";
const MCP_SDK: &str = "@modelcontextprotocol/sdk";
const ACP_BRIDGE: [&str; 2] = ["@deepseek-ai/dsh-acp@0.0.1-rc.1", "zod@4"];

/// dsh 0.1.0 does not boot on later releases of its plugin framework.
const DSH_0_1_0_PINS: &str = "\
overrides:
  '@deepseek-ai/cordis': 4.0.1
  '@deepseek-ai/cordis-plugin-group': 1.0.1
  '@deepseek-ai/cordis-plugin-hmr': 1.0.16
  '@deepseek-ai/cordis-plugin-include': 1.0.6
  '@deepseek-ai/cordis-plugin-loader': 1.0.2
  '@deepseek-ai/cordis-plugin-timer': 1.1.3
";

/// The `node_modules` folder of each install.
pub(super) struct Installs {
    pub(super) dsh: PathBuf,
    /// For a dsh that ships no `acp` profile.
    pub(super) acp_bridge: Option<PathBuf>,
    pub(super) codex: PathBuf,
    pub(super) gemini: PathBuf,
    pub(super) pi: PathBuf,
    pub(super) opencode: PathBuf,
    pub(super) opencode_2: PathBuf,
    pub(super) mcp_sdk: PathBuf,
    versions: String,
}

impl Installs {
    pub(super) fn ensure(dsh_version: &str) -> Result<Self> {
        ensure!(
            dsh_version.starts_with(|c: char| c.is_ascii_digit())
                && dsh_version.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c)),
            "--dsh {dsh_version} is not an exact version, such as {DSH_VERSION}"
        );
        let node_version = node_version()?;
        let sdk_version = mcp_sdk_version()?;
        let pins = if dsh_version.starts_with("0.1.0") { DSH_0_1_0_PINS } else { "" };
        let dsh = install(&[&format!("@deepseek-ai/dsh@{dsh_version}")], pins)?;
        // The bridge must use dsh's own copies of its peers.
        let acp_bridge = (!dsh.join("@deepseek-ai/dsh-acp").exists())
            .then(|| install(&ACP_BRIDGE, "autoInstallPeers: false\n"))
            .transpose()?;
        Ok(Self {
            dsh,
            acp_bridge,
            codex: install(&[&format!("@openai/codex@{CODEX_VERSION}")], "")?,
            gemini: install(&[&format!("@google/gemini-cli@{GEMINI_VERSION}")], "")?,
            pi: install(&[&format!("@earendil-works/pi-coding-agent@{PI_VERSION}")], "")?,
            opencode: install(&[&format!("opencode-ai@{OPENCODE_VERSION}")], "")?,
            opencode_2: install(&[&format!("@opencode/cli@{OPENCODE_2_VERSION}")], "")?,
            mcp_sdk: install(&[&format!("{MCP_SDK}@{sdk_version}")], "")?,
            versions: format!(
                "Codex {CODEX_VERSION}, dsh {dsh_version}, Gemini CLI {GEMINI_VERSION}, \
                 opencode {OPENCODE_VERSION} and {OPENCODE_2_VERSION}, pi {PI_VERSION}, \
                 MCP SDK {sdk_version}, Node {node_version}"
            ),
        })
    }

    pub(super) fn versions(&self) -> &str {
        &self.versions
    }
}

fn node_version() -> Result<String> {
    const FIX: &str = "dsh needs Node 22.19 or later and pnpm; `. .ci/node` installs them";
    stdout_of(Command::new("pnpm").arg("--version")).context(FIX)?;
    let printed =
        stdout_of(Command::new("node").args(["-p", "process.versions.node"])).context(FIX)?;
    let version = printed.trim();
    let numbers: Vec<u32> = version.split('.').filter_map(|part| part.parse().ok()).collect();
    ensure!(numbers >= vec![22, 19], "Node is {version}, but {FIX}");
    Ok(version.to_owned())
}

/// The version that our client is type-checked against.
fn mcp_sdk_version() -> Result<String> {
    let manifest: Value =
        serde_json::from_slice(&fs::read(workspace::root().join("package.json"))?)?;
    let version = manifest["devDependencies"][MCP_SDK].as_str();
    Ok(version.with_context(|| format!("package.json pins no {MCP_SDK}"))?.to_owned())
}

fn install(packages: &[&str], pnpm_settings: &str) -> Result<PathBuf> {
    let name = packages[0].trim_start_matches('@').replace(['/', '@'], "-");
    let folder = workspace::target_dir().join("release-check").join(name);
    // Written last, so an install that was cut short or made otherwise is made again.
    let stamp = folder.join("installed");
    let recipe = format!("{packages:?}\n{pnpm_settings}");
    if !fs::read_to_string(&stamp).is_ok_and(|stamped| stamped == recipe) {
        eprintln!("installing {}", packages[0]);
        install_afresh(&folder, packages, pnpm_settings)
            .with_context(|| format!("cannot install {}", packages[0]))?;
        fs::write(stamp, recipe)?;
    }
    Ok(folder.join("node_modules"))
}

fn install_afresh(folder: &Path, packages: &[&str], pnpm_settings: &str) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)?;
    fs::write(folder.join("package.json"), r#"{"private":true}"#)?;
    fs::write(folder.join("pnpm-workspace.yaml"), format!("nodeLinker: hoisted\n{pnpm_settings}"))?;
    stdout_of(
        Command::new("pnpm").args(["add", "--ignore-scripts"]).args(packages).current_dir(folder),
    )?;
    Ok(())
}
