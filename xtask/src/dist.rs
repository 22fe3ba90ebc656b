//! The archive that a release ships.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::command::stdout_of;
use crate::workspace::{self, Binary};

/// The archive is laid out as a prefix, so that unpacking it in `~/.local` installs everything.
pub(crate) const PROGRAM: &str = "bin/watch";
const MAN_PAGES: &str = "share/man/man1";
const UNIT: &str = "share/systemd/user/watch@.service";
const PLUGIN_FOLDER: &str = "share/watch";
const DOC_FOLDER: &str = "share/doc/watch";
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/watch"),
    ("fish", "share/fish/vendor_completions.d/watch.fish"),
    ("zsh", "share/zsh/site-functions/_watch"),
];

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    binary: Binary,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    println!("{}", archive(&options.binary.locate()?)?.display());
    Ok(())
}

/// Returns the path of the archive, which holds one folder.
pub(crate) fn archive(binary: &Path) -> Result<PathBuf> {
    let name = format!("watch-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let staging = TempDir::new()?;
    lay_out(binary, &staging.path().join(&name))?;
    let archive = with_folder(workspace::target_dir().join(format!("dist/{name}.tar.gz")))?;
    stdout_of(Command::new("tar").arg("-czf").arg(&archive).arg(name).current_dir(&staging))?;
    Ok(archive)
}

fn lay_out(binary: &Path, prefix: &Path) -> Result<()> {
    let root = workspace::root();
    copy(binary, prefix.join(PROGRAM))?;
    for name in ["README.md", "LICENSE"] {
        copy(&root.join(name), prefix.join(DOC_FOLDER).join(name))?;
    }
    for (shell, path) in COMPLETIONS {
        let script = stdout_of(Command::new(binary).args(["completions", shell]))?;
        fs::write(with_folder(prefix.join(path))?, script)?;
    }
    fs::write(with_folder(prefix.join(UNIT))?, unit()?)?;
    for folder in [MAN_PAGES, PLUGIN_FOLDER] {
        fs::create_dir_all(prefix.join(folder))?;
    }
    stdout_of(Command::new(binary).arg("write-man-pages").arg(prefix.join(MAN_PAGES)))?;
    workspace::pack_plugin(Command::new("npm"), &prefix.join(PLUGIN_FOLDER)).map(drop)
}

/// The repository's unit names the binary that `cargo install` leaves, and this one the archive's.
fn unit() -> Result<String> {
    let unit = fs::read_to_string(workspace::root().join("packaging/watch@.service"))?;
    Ok(unit.replace("%h/.cargo/bin/watch", &format!("%h/.local/{PROGRAM}")))
}

fn copy(from: &Path, to: PathBuf) -> Result<()> {
    fs::copy(from, with_folder(to)?).with_context(|| format!("cannot copy {}", from.display()))?;
    Ok(())
}

fn with_folder(file: PathBuf) -> Result<PathBuf> {
    fs::create_dir_all(file.parent().context("a file has a folder")?)?;
    Ok(file)
}
