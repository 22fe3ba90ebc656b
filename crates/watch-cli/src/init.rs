//! `watch init`: writes a first profile.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use toml_edit::Value;
use watch_daemon::{Place, Profile};

use crate::args::Init;
use crate::console::{print, tell};
use crate::failure::{FAILED, Failure};
use crate::homes::Homes;

const LIMITS: &str =
    "[limits]\nmax_wakes_per_day = 100   # the most that any 24 hours can cost\n\n";
const BRIEF: &str = "\
# What the agent is there for.
brief = \"You are woken with new errors. Find the cause of each, and say briefly what should be done. When one is over, just note that.\"
";

pub(crate) async fn run(init: &Init) -> Result<(), Failure> {
    let path = path_of(&init.name)?;
    let taken =
        || Failure::refused(format!("{} exists; edit it, or choose another name", path.display()));
    if path.symlink_metadata().is_ok() {
        return Err(taken());
    }
    let unwritable = |error: io::Error| {
        Failure::new(FAILED, format!("cannot write {}: {error}", path.display()))
    };
    let draft = write_draft(&path, &profile_text(init)?).map_err(unwritable)?;
    // A draft that is refused is removed, and leaves the name free.
    let draft_name = draft.path().to_string_lossy().into_owned();
    let review = Profile::load(&Place::find(Some(&draft_name))?, None)
        .and_then(|profile| profile.review())
        .map_err(|error| Failure::refused(without_place(&error.to_string(), &draft_name)))?;
    draft.persist_noclobber(&path).map_err(|failed| match failed.error.kind() {
        io::ErrorKind::AlreadyExists => taken(),
        _ => unwritable(failed.error),
    })?;

    let name = shlex::try_quote(&init.name).map_err(Failure::refused)?;
    print(format!("wrote {}", path.display())).await?;
    print(format!("Run it with: watch daemon --profile {name}")).await?;
    if agent_keys(init).is_none() {
        print(format!("Take its wakes with: watch wait --profile {name}")).await?;
    }
    for warning in &review.warnings {
        tell(&format!("warning: {warning}"));
    }
    Ok(())
}

/// A line of a file that is gone would tell the user nothing.
fn without_place<'a>(refusal: &'a str, file: &str) -> &'a str {
    let after_file = refusal.strip_prefix(file).and_then(|rest| rest.split_once(": "));
    after_file.map_or(refusal, |(_line, cause)| cause)
}

/// Where `--profile name` looks.
fn path_of(name: &str) -> Result<PathBuf, Failure> {
    if name.ends_with(".toml") {
        return absolute(Path::new(name));
    }
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
    if name.is_empty() || !name.chars().all(is_plain) {
        return Err(Failure::refused(format!(
            "{name:?} is no name for a profile; use letters, digits, - and _, or a path that ends in .toml"
        )));
    }
    Ok(Homes::find()?.profiles.join(format!("{name}.toml")))
}

fn write_draft(path: &Path, text: &str) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().suffix(".toml").tempfile_in(folder)?;
    draft.write_all(text.as_bytes())?;
    Ok(draft)
}

fn profile_text(init: &Init) -> Result<String, Failure> {
    let here = quoted_path(Path::new("."))?;
    let mut text = String::from("# `watch check --schema` lists every key.\n\n");
    if let Some(keys) = agent_keys(init) {
        text.push_str(&format!("{BRIEF}\n[agent]\n{keys}\nworkdir = {here}\n\n"));
    }
    text.push_str(LIMITS);
    text.push_str("[[watch]]\n");
    // A list of paths would head every wake.
    if init.file.len() > 1 || !init.glob.is_empty() {
        let name = Path::new(&init.name).file_stem().unwrap_or_default().to_string_lossy();
        text.push_str(&format!("label = {}\n", Value::from(&*name)));
    }
    let files = init.file.iter().map(|file| quoted_path(file));
    text.push_str(&key_line("file", files.collect::<Result<_, _>>()?));
    let globs = init.glob.iter().map(|glob| quoted_glob(glob));
    text.push_str(&key_line("glob", globs.collect::<Result<_, _>>()?));
    if let Some(command) = &init.command {
        text.push_str(&format!("command = {}\nworkdir = {here}\n", Value::from(command)));
    }
    match &init.pattern {
        Some(pattern) => text.push_str(&format!("pattern = {}\n", Value::from(pattern))),
        None => text.push_str(
            "auto = true   # wake for what fails, with its reason, and when that is over\n",
        ),
    }
    text.push_str("# silence = \"1h\"   # also say when it has been quiet for this long\n");
    Ok(text)
}

fn agent_keys(init: &Init) -> Option<String> {
    let own = |key, command: &Option<String>| {
        command.as_ref().map(|command| format!("{key} = {}", Value::from(command)))
    };
    let of_harness = init.agent.map(|harness| harness.agent_keys.to_owned());
    of_harness.or_else(|| own("acp", &init.acp)).or_else(|| own("exec", &init.exec))
}

/// A key with one value or a list. Empty without a value.
fn key_line(key: &str, values: Vec<Value>) -> String {
    match &values[..] {
        [] => String::new(),
        [only] => format!("{key} = {only}\n"),
        _ => format!("{key} = {}\n", Value::from_iter(values)),
    }
}

/// Starts at the current folder, whose own name is not taken for a pattern.
fn quoted_glob(glob: &str) -> Result<Value, Failure> {
    if glob.is_empty() || glob.starts_with('/') || glob.starts_with("~/") {
        return Ok(glob.into());
    }
    let mut pattern = String::new();
    for letter in absolute_text(Path::new("."))?.trim_end_matches('/').chars() {
        pattern.extend(r"*?[]{}\".contains(letter).then_some('\\'));
        pattern.push(letter);
    }
    Ok(format!("{pattern}/{glob}").into())
}

/// Absolute, since a profile's relative paths start at its own folder.
fn quoted_path(path: &Path) -> Result<Value, Failure> {
    absolute_text(path).map(Value::from)
}

fn absolute_text(path: &Path) -> Result<String, Failure> {
    let path = absolute(path)?;
    path.to_str().map(str::to_owned).ok_or_else(|| {
        Failure::refused(format!("{} is not UTF-8, as a profile is; link to it", path.display()))
    })
}

fn absolute(path: &Path) -> Result<PathBuf, Failure> {
    std::path::absolute(path)
        .map_err(|error| Failure::refused(format!("cannot find {}: {error}", path.display())))
}
