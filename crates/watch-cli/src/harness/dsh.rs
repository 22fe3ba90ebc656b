//! dsh gets its plugin as a package, which its own `dsh plugin` adds to a profile.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::change::{FileChange, carry_out, halfway, read_plain};
use super::{Goal, Harness, Versions, bundled, json};
use crate::failure::{FAILED, Failure};
use crate::findings::Findings;
use crate::homes::Homes;

pub(super) const HARNESS: Harness = Harness {
    name: "dsh",
    wired_binary,
    plan: |homes, goal| plan_in(&package_folder(homes), goal),
    versions: Versions { oldest: [0, 1, 0], too_new: Some([0, 3, 0]) },
    install: Some(install),
    caveat: None,
    if_incomplete: bundled::OUTDATED,
    agent_keys: "# dsh 0.1.0 ships no profile called acp; docs/harnesses.md says how to make one.\n\
        acp = [\"dsh\", \"--profile\", \"acp\"]\n\
        permissions = \"reject\"   # or \"allow\": the answer to all that it asks",
    check_setup: Some(check_profiles),
    check_agent: None,
};

const PACKAGE: &str = "watch-dsh-plugin";
/// It has the same row and the same tool.
const RIVAL_PACKAGE: &str = "@dshworks/dsh-watch";
/// Its row in a profile's patch.
const ROW: &str = "dsh-watch";
const DEFAULT_PROFILE: &str = "web";
const BINARY_FILE: &str = "src/default-binary.js";
const BINARY_DECLARATION: &str = "export const DEFAULT_BINARY = ";

fn home(homes: &Homes) -> PathBuf {
    homes.named_by("DSH_HOME", ".dsh")
}

fn package_folder(homes: &Homes) -> PathBuf {
    home(homes).join(bundled::FOLDER)
}

fn wired_binary(homes: &Homes) -> Result<Option<String>, Failure> {
    let script = read_plain(&package_folder(homes).join(BINARY_FILE))?;
    Ok(bundled::binary_named_in(&script, BINARY_DECLARATION))
}

fn plan_in(folder: &Path, goal: Goal) -> Result<Vec<FileChange>, Failure> {
    let mut changes = Vec::new();
    for (path, text) in bundled::under(&["dsh/"]) {
        let path = path.trim_start_matches("dsh/");
        let text = match goal {
            Goal::Wired { binary } if path == BINARY_FILE => {
                Some(bundled::declaration(BINARY_DECLARATION, binary))
            }
            Goal::Wired { .. } => Some(text.to_owned()),
            Goal::Removed => None,
        };
        changes.push(FileChange::bundled(folder.join(path), text)?);
    }
    Ok(changes)
}

fn install(
    homes: &Homes,
    goal: Goal,
    changes: &[FileChange],
    profile: Option<&str>,
    only_show: bool,
) -> Result<Vec<String>, Failure> {
    let profile = profile.unwrap_or(DEFAULT_PROFILE);
    let folder = home(homes).join("profiles").join(profile);
    let has_plugin = depends_on(&folder, PACKAGE)?;
    let run = |arguments: &[&str], done: &[String]| {
        dsh_plugin(profile, arguments, only_show).map_err(|failure| halfway(failure, done))
    };
    let mut report = Vec::new();
    if goal == Goal::Removed {
        if has_plugin {
            report.push(run(&["remove", PACKAGE], &report)?);
        }
        if profiles_with_plugin(homes).iter().all(|other| other == profile) {
            let removed = carry_out(changes, only_show);
            report.extend(removed.map_err(|failure| halfway(failure, &report))?);
        }
        return Ok(report);
    }
    if depends_on(&folder, RIVAL_PACKAGE)? {
        return Err(Failure::refused(format!(
            "dsh's profile {profile} has dsh-watch, whose place and config this plugin takes; \
             first run `dsh plugin --profile {profile} remove {RIVAL_PACKAGE}`"
        )));
    }
    if !only_show && which::which("dsh").is_err() {
        return Err(Failure::refused(
            "`dsh` is not on PATH, and adds its plugins itself; install it",
        ));
    }
    report.extend(carry_out(changes, only_show)?);
    let installed = folder.join("node_modules").join(PACKAGE);
    if has_plugin && !plan_in(&installed, goal)?.iter().any(FileChange::is_needed) {
        return Ok(report);
    }
    if has_plugin {
        // pnpm keeps its copy of a package whose version has not changed.
        report.push(run(&["remove", PACKAGE], &report)?);
    }
    // With `file:` it is copied. A linked folder would not find dsh's packages.
    report.push(run(&["add", &format!("file:{}", package_folder(homes).display())], &report)?);
    Ok(report)
}

fn check_profiles(homes: &Homes, findings: &mut Findings) -> Result<(), Failure> {
    let profiles = profiles_with_plugin(homes);
    if profiles.is_empty() {
        findings.fault("none of its profiles has the plugin", "watch setup dsh");
    }
    for profile in profiles {
        let patch = home(homes).join("profiles").join(&profile).join("cordis.patch.yml");
        let rows: Vec<Value> = serde_saphyr::from_str(&read_plain(&patch)?).unwrap_or_default();
        let mut switches = rows.iter().filter(|row| row["id"] == ROW).map(|row| &row["disabled"]);
        if switches.rfind(|disabled| !disabled.is_null()).is_some_and(|disabled| disabled == true) {
            findings.turned_off(&format!("`disabled` on the row {ROW}"), &patch);
        }
    }
    Ok(())
}

fn profiles_with_plugin(homes: &Homes) -> Vec<String> {
    let entries = home(homes).join("profiles").read_dir().into_iter().flatten().flatten();
    let entries = entries.filter(|entry| depends_on(&entry.path(), PACKAGE).unwrap_or(false));
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
}

fn depends_on(profile: &Path, package: &str) -> Result<bool, Failure> {
    Ok(json::read_value(&profile.join("package.json"))?["dependencies"][package].is_string())
}

fn dsh_plugin(profile: &str, arguments: &[&str], only_show: bool) -> Result<String, Failure> {
    let arguments = [&["plugin", "--profile", profile], arguments].concat();
    let shown = format!("dsh {}", shlex::try_join(arguments.clone()).map_err(Failure::refused)?);
    if only_show {
        return Ok(format!("would run {shown}"));
    }
    let output = Command::new("dsh").args(arguments).stdin(Stdio::null()).output();
    let output =
        output.map_err(|error| Failure::new(FAILED, format!("cannot run `{shown}`: {error}")))?;
    if !output.status.success() {
        let said = [output.stdout, output.stderr].concat();
        let said = String::from_utf8_lossy(&said);
        return Err(Failure::new(FAILED, format!("`{shown}` failed ({}):\n{said}", output.status)));
    }
    Ok(format!("ran {shown}"))
}
