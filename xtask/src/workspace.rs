//! Where things are in the repository, and the binary that a task runs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::command::stdout_of;

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the repository")
}

pub(crate) fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// Packs the dsh plugin into `folder`, and returns the tarball.
pub(crate) fn pack_plugin(mut npm: Command, folder: &Path) -> Result<PathBuf> {
    npm.args(["pack", "--offline", "--pack-destination"]).arg(folder);
    let packed = stdout_of(npm.current_dir(root().join("plugins/dsh")))?;
    Ok(folder.join(packed.lines().last().context("npm pack named no file")?))
}

/// The option of every task that runs `watch`.
#[derive(clap::Args)]
pub(crate) struct Binary {
    /// Use this `watch` instead of making a release build
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

impl Binary {
    pub(crate) fn is_given(&self) -> bool {
        self.binary.is_some()
    }

    /// Its absolute path, after building it if none was given.
    pub(crate) fn locate(&self) -> Result<PathBuf> {
        let Some(path) = &self.binary else { return build_release() };
        path.canonicalize().with_context(|| {
            format!("no binary at {}; leave --binary out to build one", path.display())
        })
    }
}

pub(crate) fn build_release() -> Result<PathBuf> {
    let messages = stdout_of(
        Command::new(env!("CARGO"))
            .args(["build", "--release", "--bin=watch", "--message-format=json-render-diagnostics"])
            .current_dir(root())
            .stderr(Stdio::inherit()),
    )?;
    messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .context("cargo built no executable")
}
