//! A dsh-watch `cordis.patch.yml`, read as its users wrote it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use watch_jobs::{CommandLine, Span, WatchSpec};

use super::yaml::{YamlContent, YamlEntry, YamlNode};
use super::{Agent, Profile, StandingWatch};
use crate::Error;

const WATCH_ROW: &str = "dsh-watch";
const DAEMON_ROW: &str = "dsh-watch-daemon";
const WATCH_KEYS: &str = "pollIntervalMs, maxNoticeBytes, maxConsecutiveWakes, wakeRefillMs, defaultMaxEvents, maxListenersPerOwner, backlogBytes, autoArm";
const ARM_KEYS: &str =
    "source, command, path, workdir, pattern, label, max_events, or another option of a watch";
const SHORTEST_POLL_MS: u64 = 50;

/// A line, and what is wrong on it.
type LineFault = (usize, String);

pub(super) fn read(text: &str, path: &Path, profile: &mut Profile) -> Result<(), Error> {
    read_rows(text, profile).map_err(|(line, cause)| Error::at(path, line, cause))?;
    if profile.brief.trim().is_empty() {
        let fix = format!("insert a row `{DAEMON_ROW}` whose `config` has one");
        return Err(Error::at(path, 1, format!("the agent needs a `brief`; {fix}")));
    }
    for StandingWatch { spec, .. } in &mut profile.watches {
        Arc::make_mut(spec).max_events = spec.max_events.or(profile.limits.max_events);
    }
    let patch = profile.dsh_patch_path().to_string_lossy().into_owned();
    let argv = ["dsh", "--profile", "acp", "--patch", &patch].map(String::from).to_vec();
    profile.agent = Some(Agent {
        fresh_session_after: 0,
        ..Agent::acp(CommandLine::Argv(argv), profile.base.clone())
    });
    Ok(())
}

fn read_rows(text: &str, profile: &mut Profile) -> Result<(), LineFault> {
    let mut root = YamlNode::parse(text)?;
    let mut ours = Vec::new();
    take_our_rows(&mut root, &mut ours)?;
    profile.dsh_patch = Some(format!("{root}\n"));
    for row in &ours {
        if let Some(line) = row.script_line() {
            return Err((
                line,
                "a `!!js` value needs dsh to run it; write the value itself".into(),
            ));
        }
        let mut keys = entries(row)?.iter();
        if let Some(unknown) = keys.find(|entry| {
            !["id", "name", "config", "disabled", "inject"].contains(&entry.key.as_str())
        }) {
            return Err(unknown_key(unknown, "id, name, config, disabled, inject"));
        }
        let is_disabled =
            row.get("disabled").and_then(YamlNode::scalar) == Some(&Value::Bool(true));
        let config = match row.get("config") {
            Some(config) if !is_disabled => entries(config)?,
            _ => continue,
        };
        let set = if id(row) == Some(WATCH_ROW) { set_watch_key } else { set_daemon_key };
        config.iter().try_for_each(|entry| set(entry, profile))?;
    }
    Ok(())
}

fn id(row: &YamlNode) -> Option<&str> {
    row.get("id")?.scalar()?.as_str()
}

/// Moves our rows out of a list of rows, and out of its `insert` lists.
fn take_our_rows(list: &mut YamlNode, ours: &mut Vec<YamlNode>) -> Result<(), LineFault> {
    let YamlContent::List(rows) = &mut list.content else {
        return Err((
            list.line,
            "expected a list of rows, each starting `- id:` or `- insert:`".into(),
        ));
    };
    for mut row in std::mem::take(rows) {
        if matches!(id(&row), Some(WATCH_ROW | DAEMON_ROW)) {
            ours.push(row);
            continue;
        }
        if let YamlContent::Map(entries) = &mut row.content
            && let Some(insert) = entries.iter_mut().find(|entry| entry.key == "insert")
        {
            take_our_rows(&mut insert.value, ours)?;
            if matches!(&insert.value.content, YamlContent::List(left) if left.is_empty()) {
                continue;
            }
        }
        rows.push(row);
    }
    Ok(())
}

fn set_watch_key(entry: &YamlEntry, profile: &mut Profile) -> Result<(), LineFault> {
    let limits = &mut profile.limits;
    match entry.key.as_str() {
        "pollIntervalMs" if number::<u64>(entry)? < SHORTEST_POLL_MS => {
            return Err((
                entry.line,
                format!("`pollIntervalMs` must be at least {SHORTEST_POLL_MS}"),
            ));
        }
        "pollIntervalMs" => limits.window = Span(millis(entry)?),
        "maxNoticeBytes" => limits.max_notice_bytes = number(entry)?,
        "maxConsecutiveWakes" => limits.wakes = number(entry)?,
        "wakeRefillMs" => limits.wake_refill = Span(millis(entry)?),
        "defaultMaxEvents" => limits.max_events = Some(number(entry)?),
        "maxListenersPerOwner" => limits.max_watches = number(entry)?,
        "backlogBytes" => limits.backlog_bytes = number(entry)?,
        // Tells our dsh plugin where this program is.
        "binary" => {}
        "autoArm" => match &entry.value.content {
            YamlContent::List(watches) => {
                profile.watches = watches.iter().map(standing).collect::<Result<_, _>>()?
            }
            YamlContent::Scalar(Value::Null) => profile.watches.clear(),
            _ => return Err((entry.line, "`autoArm` must be a list of watches".into())),
        },
        _ => return Err(unknown_key(entry, WATCH_KEYS)),
    }
    limits.validate().map_err(|refusal| (entry.line, format!("`{}`: {refusal}", entry.key)))
}

fn set_daemon_key(entry: &YamlEntry, profile: &mut Profile) -> Result<(), LineFault> {
    match entry.key.as_str() {
        "brief" => profile.brief = text(entry)?,
        "flushIntervalMs" => profile.flush_interval = millis(entry)?,
        "journal" => {
            let journal = entry.value.scalar().and_then(Value::as_bool);
            profile.journal =
                journal.ok_or((entry.line, "`journal` must be true or false".into()))?;
        }
        _ => return Err(unknown_key(entry, "brief, flushIntervalMs, journal")),
    }
    Ok(())
}

fn standing(watch: &YamlNode) -> Result<StandingWatch, LineFault> {
    let (mut keys, mut source) = (json!({}), String::new());
    for entry in entries(watch)? {
        match entry.key.as_str() {
            "source" => source = text(entry)?,
            "path" => keys["file"] = text(entry)?.into(),
            key @ ("command" | "workdir" | "pattern" | "label") => keys[key] = text(entry)?.into(),
            key @ "max_events" => keys[key] = number::<u64>(entry)?.into(),
            key => keys[key] = newer_option(entry)?,
        }
    }
    let mut spec = WatchSpec::deserialize(keys).map_err(|error| (watch.line, error.to_string()))?;
    if !matches!(
        (source.as_str(), &spec.command, spec.file.0.first()),
        ("command", Some(_), _) | ("file", _, Some(_))
    ) {
        let line = watch.get("source").map_or(watch.line, |source| source.line);
        return Err((
            line,
            "`source` must be `command`, with a `command`, or `file`, with a `path`".into(),
        ));
    }
    let key_lines =
        entries(watch)?.iter().map(|entry| (entry.key.as_str().into(), entry.line)).collect();
    // dsh runs commands through bash, and `sh` may lack what they use.
    let target = spec.command.as_ref().map(CommandLine::to_string);
    spec.command =
        target.clone().map(|text| CommandLine::Argv(vec!["bash".into(), "-c".into(), text]));
    Ok(StandingWatch { spec: spec.into(), target, line: watch.line, key_lines })
}

/// Our dsh plugin takes more options than dsh-watch did, and the same file should serve both.
fn newer_option(entry: &YamlEntry) -> Result<Value, LineFault> {
    let (key, value) = (entry.key.as_str(), entry.value.scalar().cloned());
    if schemars::schema_for!(WatchSpec).as_value()["properties"].get(key).is_none() {
        return Err(unknown_key(entry, ARM_KEYS));
    }
    let value = value.ok_or((entry.line, format!("`{key}` must be a single value")))?;
    let checked = WatchSpec::deserialize(json!({key: value}));
    checked.map(|_| value).map_err(|error| (entry.line, format!("`{key}`: {error}")))
}

fn entries(node: &YamlNode) -> Result<&[YamlEntry], LineFault> {
    match &node.content {
        YamlContent::Map(entries) => Ok(entries),
        YamlContent::Scalar(Value::Null) => Ok(&[]),
        _ => Err((node.line, "expected keys with values".into())),
    }
}

fn unknown_key(entry: &YamlEntry, known: &str) -> LineFault {
    (entry.line, format!("unknown key `{}`, expected one of {known}", entry.key))
}

fn number<T: TryFrom<u64>>(entry: &YamlEntry) -> Result<T, LineFault> {
    let number =
        entry.value.scalar().and_then(Value::as_u64).and_then(|number| number.try_into().ok());
    number.ok_or((
        entry.line,
        format!("`{}` must be a whole number, 0 or more, without quotes", entry.key),
    ))
}

fn millis(entry: &YamlEntry) -> Result<Duration, LineFault> {
    watch_core::parse_duration(&format!("{}ms", number::<u64>(entry)?))
        .map_err(|error| (entry.line, error.to_string()))
}

fn text(entry: &YamlEntry) -> Result<String, LineFault> {
    match entry.value.scalar() {
        Some(Value::String(text)) => Ok(text.clone()),
        Some(Value::Number(number)) if number.is_u64() => Ok(number.to_string()),
        _ => Err((entry.line, format!("`{}` must be text; put it in quotes", entry.key))),
    }
}
