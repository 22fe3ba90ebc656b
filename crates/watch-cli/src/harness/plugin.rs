//! opencode and pi get a short script where they look for plugins, and our files beside that.

use std::path::PathBuf;

use super::change::{FileChange, read_plain, unusable};
use super::{Goal, Harness, bundled};
use crate::failure::Failure;
use crate::homes::Homes;

pub(super) const OPENCODE: Harness = Harness {
    name: "opencode",
    wired_binary: |homes| OPENCODE_PLUGIN.wired_binary(homes),
    plan: |homes, goal| OPENCODE_PLUGIN.plan(homes, goal),
    install: None,
    caveat: None,
    if_incomplete: bundled::OUTDATED,
    agent_keys: "acp = [\"opencode\", \"acp\"]\n\
        permissions = \"reject\"   # or \"allow\". opencode's own settings say what it asks about",
    check_setup: None,
    check_agent: None,
};

pub(super) const PI: Harness = Harness {
    name: "pi",
    wired_binary: |homes| PI_PLUGIN.wired_binary(homes),
    plan: |homes, goal| PI_PLUGIN.plan(homes, goal),
    install: None,
    caveat: Some("pi runs a watched command unasked, as it does any other."),
    if_incomplete: bundled::OUTDATED,
    agent_keys: "# pi never asks, so it gets only the tools that read. Without \"--tools\" it has a shell.\n\
        exec = [\"pi\", \"--tools\", \"read,grep,find,ls\", \"--print\"]",
    check_setup: None,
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
