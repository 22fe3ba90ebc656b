//! The plugins' files, inside the binary. The crate's `plugins` is a link to the repository's,
//! which `cargo package` follows.

use std::path::Path;

/// The folder, in a harness's own, that they are written to.
pub(super) const FOLDER: &str = "watch-plugin";
/// What is wrong when they differ from the files on disk.
pub(super) const OUTDATED: &str = "the plugin is not this release's";

macro_rules! files {
    ($($path:literal,)+) => { &[$(($path, include_str!(concat!("../../plugins/", $path))),)+] };
}

/// Each file's path under `plugins/`, and its text.
const FILES: &[(&str, &str)] = files![
    "dsh/arguments.json",
    "dsh/cordis.patch.yml",
    "dsh/package.json",
    "dsh/src/backlog.js",
    "dsh/src/binary.js",
    "dsh/src/config.js",
    "dsh/src/connection.js",
    "dsh/src/default-binary.js",
    "dsh/src/dsh-api.js",
    "dsh/src/index.js",
    "dsh/src/job-output.js",
    "dsh/src/job-watch.js",
    "dsh/src/launch.js",
    "dsh/src/mailbox.js",
    "dsh/src/owner.js",
    "dsh/src/owners.js",
    "dsh/src/standing.js",
    "dsh/src/tool.js",
    "opencode/src/index.js",
    "opencode/src/permissions.js",
    "opencode/src/version2.js",
    "pi/src/index.js",
    "shared/src/conversation.js",
];

/// The files whose path starts with one of `prefixes`.
pub(super) fn under(prefixes: &[&str]) -> Vec<(&'static str, &'static str)> {
    let is_wanted = |path: &str| prefixes.iter().any(|prefix| path.starts_with(prefix));
    FILES.iter().copied().filter(|(path, _)| is_wanted(path)).collect()
}

/// A line of JavaScript that names the binary, and that [`binary_named_in`] reads back.
pub(super) fn declaration(start: &str, binary: &str) -> String {
    format!("{start}{};\n", serde_json::json!(binary))
}

pub(super) fn binary_named_in(script: &str, start: &str) -> Option<String> {
    let literal = script.lines().find_map(|line| line.strip_prefix(start)?.strip_suffix(';'))?;
    serde_json::from_str(literal).ok()
}

/// Removes the folders of a removed file, up to [`FOLDER`], as far as they are empty.
pub(super) fn remove_empty_folders(file: &Path) {
    for folder in file.ancestors().skip(1) {
        if std::fs::remove_dir(folder).is_err() || folder.ends_with(FOLDER) {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_script_is_bundled() {
        let plugins = Path::new(env!("CARGO_MANIFEST_DIR")).join("plugins");
        for plugin in ["dsh", "opencode", "pi", "shared"] {
            for entry in plugins.join(plugin).join("src").read_dir().unwrap() {
                let path = format!("{plugin}/src/{}", entry.unwrap().file_name().display());
                assert_eq!(under(&[&path]).len(), usize::from(path.ends_with(".js")), "{path}");
            }
        }
    }
}
