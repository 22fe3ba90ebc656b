//! opencode and pi get a short script where they look for plugins, and our files beside that.

use std::path::PathBuf;

use super::change::{FileChange, read_plain, unusable};
use super::{Goal, Harness, Versions, bundled, json};
use crate::failure::Failure;
use crate::findings::Findings;
use crate::homes::Homes;

pub(super) const OPENCODE: Harness = Harness {
    name: "opencode",
    wired_binary: |homes| OPENCODE_PLUGIN.wired_binary(homes),
    plan: |homes, goal| OPENCODE_PLUGIN.plan(homes, goal),
    versions: Versions { oldest: [1, 19, 0], too_new: Some([3, 0, 0]) },
    install: None,
    caveat: None,
    if_incomplete: bundled::OUTDATED,
    agent_keys: "acp = [\"opencode\", \"acp\"]\n\
        permissions = \"reject\"   # or \"allow\". opencode's own settings say what it asks about",
    check_setup: Some(check_opencode),
    check_agent: None,
};

pub(super) const PI: Harness = Harness {
    name: "pi",
    wired_binary: |homes| PI_PLUGIN.wired_binary(homes),
    plan: |homes, goal| PI_PLUGIN.plan(homes, goal),
    versions: Versions { oldest: [1, 0, 0], too_new: Some([2, 0, 0]) },
    install: None,
    caveat: Some("pi runs a watched command unasked, as it does any other."),
    if_incomplete: bundled::OUTDATED,
    agent_keys: "# pi never asks, so it gets only the tools that read. Without \"--tools\" it has a shell.\n\
        exec = [\"pi\", \"--tools\", \"read,grep,find,ls\", \"--print\"]",
    check_setup: Some(check_pi),
    check_agent: None,
};

const HEADER: &str = "// Written by `watch setup`, which replaces any edit.";
const BINARY_DECLARATION: &str = "const BINARY = ";

struct Plugin {
    /// Its folder under `plugins/`.
    name: &'static str,
    /// The harness's folder.
    home: fn(&Homes) -> PathBuf,
    /// The script that the harness finds, from the harness's folder.
    loader: &'static str,
    export: &'static str,
}

const OPENCODE_PLUGIN: Plugin = Plugin {
    name: "opencode",
    home: |homes| homes.config.join("opencode"),
    loader: "plugins/watch.js",
    export: "// opencode 1 calls `server`, and opencode 2 calls `setup`.
export default {
  id: 'watch',
  server: (opencode) => plugin.load(BINARY, opencode),
  setup: (opencode) => plugin.setup(BINARY, opencode),
};",
};

const PI_PLUGIN: Plugin = Plugin {
    name: "pi",
    home: |homes| homes.named_by("PI_CODING_AGENT_DIR", ".pi/agent"),
    loader: "extensions/watch.js",
    export: "export default (pi) => plugin.load(BINARY, pi);",
};

impl Plugin {
    fn wired_binary(&self, homes: &Homes) -> Result<Option<String>, Failure> {
        let loader = read_plain(&(self.home)(homes).join(self.loader))?;
        if !loader.starts_with(HEADER) {
            return Ok(None);
        }
        Ok(bundled::binary_named_in(&loader, BINARY_DECLARATION))
    }

    fn plan(&self, homes: &Homes, goal: Goal) -> Result<Vec<FileChange>, Failure> {
        let home = (self.home)(homes);
        let loader = home.join(self.loader);
        let found = read_plain(&loader)?;
        let is_foreign = !found.is_empty() && !found.starts_with(HEADER);

        let mut files = bundled::under(&[self.name, "shared/", "dsh/src/connection.js"]);
        files.push(("package.json", "{ \"type\": \"module\" }\n"));
        let mut changes = Vec::new();
        for (path, text) in files {
            let text = (goal != Goal::Removed).then(|| text.to_owned());
            changes.push(FileChange::bundled(home.join(bundled::FOLDER).join(path), text)?);
        }
        // The loader is never there without the files that it imports.
        match goal {
            Goal::Wired { .. } if is_foreign => {
                return Err(unusable(&loader, "it is another plugin, which needs another name"));
            }
            Goal::Wired { binary } => {
                changes.push(FileChange::replace(loader, Some(self.loader_script(binary)))?);
            }
            Goal::Removed if is_foreign => {}
            Goal::Removed => changes.insert(0, FileChange::replace(loader, None)?),
        }
        Ok(changes)
    }

    fn loader_script(&self, binary: &str) -> String {
        let Self { name, export, .. } = self;
        let import =
            format!("import * as plugin from '../{}/{name}/src/index.js';", bundled::FOLDER);
        let declaration = bundled::declaration(BINARY_DECLARATION, binary);
        format!("{HEADER}\n{import}\n\n{declaration}{export}\n")
    }
}

fn check_opencode(homes: &Homes, findings: &mut Findings) -> Result<(), Failure> {
    let pure = std::env::var("OPENCODE_PURE").unwrap_or_default().to_ascii_lowercase();
    if matches!(pure.as_str(), "1" | "true") {
        findings.fault("OPENCODE_PURE is set, so it loads no plugin", "unset that variable");
    }
    for name in ["opencode.json", "opencode.jsonc"] {
        let file = (OPENCODE_PLUGIN.home)(homes).join(name);
        let config = json::read_value(&file)?;
        for tool in ["watch", "watch*"] {
            if config["tools"][tool] == false {
                findings.turned_off("`tools`", &file);
            } else if config["permission"][tool] == "deny" {
                findings.turned_off("`permission`", &file);
            }
        }
    }
    Ok(())
}

fn check_pi(homes: &Homes, findings: &mut Findings) -> Result<(), Failure> {
    let file = (PI_PLUGIN.home)(homes).join("settings.json");
    let leaves_us_out =
        |rule: &&str| rule.starts_with(['-', '!']) && rule.ends_with(PI_PLUGIN.loader);
    if json::texts(&json::read_value(&file)?["extensions"]).iter().any(leaves_us_out) {
        findings.turned_off("`extensions`", &file);
    }
    Ok(())
}
