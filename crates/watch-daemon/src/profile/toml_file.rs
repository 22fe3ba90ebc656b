//! The TOML form of a profile.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};
use watch_jobs::{CommandLine, Limits, NatsUrl, Span, WatchSpec, resolve_path};

use super::{Agent, Permissions, Profile, StandingWatch, Uplink, named_key};
use crate::Error;

/// The keys of `[agent]` that are for an edge. All others are for a local agent.
const EDGE_KEYS: [&str; 5] = ["nats", "subject", "nats_creds", "nats_ca", "heartbeat"];

/// A profile for `watch daemon`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "watch profile")]
struct File {
    /// What the agent is there for. Required with `acp` or `exec`.
    brief: Option<String>,
    /// Whether the agent's closing texts go to the journal. Default: true.
    journal: Option<bool>,
    /// How often cursors are saved while nothing is heard. Default: 5m.
    flush_interval: Option<Span>,
    /// Gets each wake on stdin before a credit is spent. A silent exit 1 drops the wake.
    triage: Option<CommandLine>,
    /// Gets each of the agent's closing texts, as one JSON object on stdin.
    on_answer: Option<CommandLine>,
    /// Gets one JSON object on stdin when something needs a person, and when that ends.
    on_trouble: Option<CommandLine>,
    /// Who is woken. Without one, wakes wait for `watch wait`.
    agent: Option<AgentTable>,
    /// The bounds on watches and wakes.
    limits: Option<Limits>,
    /// The standing watches.
    watch: Option<Vec<WatchSpec>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AgentTable {
    /// An agent that speaks the Agent Client Protocol on stdio.
    acp: Option<CommandLine>,
    /// A command that is run for each wake, with the brief and the wake on stdin.
    exec: Option<CommandLine>,
    /// Publish wakes to the NATS JetStream server at this URL, for a fleet's centre.
    nats: Option<NatsUrl>,
    /// With `nats`: this daemon's own subject, such as wakes.web-1.
    subject: Option<String>,
    /// With `nats`: a file with credentials, an NKEY seed, a token or user:password.
    nats_creds: Option<PathBuf>,
    /// With `nats`: require TLS, and trust these PEM certificates instead of the system's.
    nats_ca: Option<PathBuf>,
    /// With `nats`: send something this often, so that the centre notices silence.
    /// Default: 1m. 0: never.
    heartbeat: Option<Span>,
    /// Where it runs. Default: the current folder.
    workdir: Option<PathBuf>,
    /// The answer to its permission requests. Default: reject.
    permissions: Option<Permissions>,
    /// With `ask`: a request that waits longer is refused. Default: 10m. 0: no limit.
    approval_timeout: Option<Span>,
    /// A turn that takes longer has failed. Default: 30m. 0: no limit.
    turn_timeout: Option<Span>,
    /// Open a new session after this many wakes. Default: 200. 0: never.
    fresh_session_after: Option<u64>,
    /// Where its tool calls may arm files. Default: its workdir, unless that holds the home folder.
    allow_files: Option<Vec<PathBuf>>,
    /// Whether its tool calls may arm commands, which run outside its sandbox. Default: false.
    allow_commands: Option<bool>,
}

impl Profile {
    /// The JSON Schema of a TOML profile.
    pub fn schema() -> serde_json::Value {
        schemars::schema_for!(File).to_value()
    }
}

pub(super) fn read(text: &str, path: &Path, profile: &mut Profile) -> Result<(), Error> {
    let newlines: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let line_at = |offset: usize| 1 + newlines.partition_point(|&newline| newline < offset);
    let syntax = |error: toml::de::Error| {
        let line = line_at(error.span().map_or(0, |span| span.start));
        let hint = hint(error.message(), text.lines().nth(line - 1).unwrap_or_default());
        Error::at(path, line, format!("{}{hint}", error.message()))
    };
    let file: File = toml::from_str(text).map_err(syntax)?;
    // It knows where the keys stand, for refusals that come after parsing.
    let layout = DeValue::Table(DeTable::parse(text).map_err(syntax)?.into_inner());
    let within = |table: &str, key: &str| layout.get(table)?.get_ref().get(key);
    let refuse = |name: &str, cause: String| {
        let value = named_key(&cause).and_then(|key| within(name, key)).or(layout.get(name));
        Error::at(path, line_at(value.map_or(0, |value| value.span().start)), cause)
    };

    let here = std::mem::replace(&mut profile.base, path.parent().unwrap_or(path).to_owned());
    profile.brief = file.brief.unwrap_or_default();
    profile.journal = file.journal.unwrap_or(profile.journal);
    profile.flush_interval = file.flush_interval.map_or(profile.flush_interval, |span| span.0);
    let hook = |key, command: Option<CommandLine>| {
        let checked = command.map(|command| runnable(key, command, &profile.base));
        checked.transpose().map_err(|cause| refuse(key, cause))
    };
    profile.triage = hook("triage", file.triage)?;
    profile.on_answer = hook("on_answer", file.on_answer)?;
    profile.on_trouble = hook("on_trouble", file.on_trouble)?;
    profile.limits = file.limits.unwrap_or_default();
    profile.limits.validate().map_err(|refusal| refuse("limits", refusal.to_string()))?;
    if let Some(table) = file.agent {
        let refuse = |cause| refuse("agent", cause);
        let keys = layout.get("agent").into_iter().flat_map(keys_of);
        let keys: Vec<&str> = keys.map(|key| key.get_ref().as_ref()).collect();
        profile.edge = table.edge(&profile.base, &keys).map_err(refuse)?;
        if profile.edge.is_none() {
            profile.agent = Some(table.into_agent(&profile.base, here).map_err(refuse)?);
        } else if within("limits", "wake_refill").is_none() {
            profile.limits.wake_refill = Uplink::WAKE_REFILL;
        }
    }
    let standing = |(spec, table): (WatchSpec, &Spanned<DeValue>)| {
        let key_lines = keys_of(table)
            .map(|key| (key.get_ref().as_ref().into(), line_at(key.span().start)))
            .collect();
        let line = line_at(table.span().start);
        StandingWatch { spec: spec.into(), target: None, line, key_lines }
    };
    let tables = layout.get("watch").and_then(|list| list.get_ref().as_array());
    let specs = file.watch.into_iter().flatten();
    profile.watches = specs.zip(tables.into_iter().flatten()).map(standing).collect();
    Ok(())
}

fn keys_of<'a>(table: &'a Spanned<DeValue>) -> impl Iterator<Item = &'a Spanned<DeString<'a>>> {
    table.get_ref().as_table().into_iter().flat_map(DeTable::keys)
}

/// The fix for the slips that the parser's own words do not explain.
fn hint(message: &str, line: &str) -> &'static str {
    if message.contains("escape") {
        "; put text that has a backslash in single quotes"
    } else if line.trim_start().starts_with("[watch]") {
        "; write [[watch]], once for each watch"
    } else {
        ""
    }
}

impl AgentTable {
    /// `None` unless it forwards. Keys of the other kind of agent are refused.
    fn edge(&self, base: &Path, keys: &[&str]) -> Result<Option<Uplink>, String> {
        let Some(url) = &self.nats else {
            let key = keys.iter().find(|key| EDGE_KEYS.contains(key));
            let refusal = |key| format!("`{key}` is for an edge; add `nats`, or leave it out");
            return key.map_or(Ok(None), |key| Err(refusal(key)));
        };
        if let Some(key) = keys.iter().find(|key| !EDGE_KEYS.contains(key)) {
            return Err(format!(
                "`{key}` is for a local agent, and `nats` forwards; give one of them"
            ));
        }
        let mut broker = url.broker();
        broker.credentials = self.nats_creds.as_deref().map(|path| resolve(base, path));
        broker.authorities = self.nats_ca.as_deref().map(|path| resolve(base, path));
        Uplink::new(broker, self.subject.clone(), self.heartbeat).map(Some)
    }

    fn into_agent(self, base: &Path, here: PathBuf) -> Result<Agent, String> {
        let (command, is_acp) = match (self.acp, self.exec) {
            (Some(command), None) => (command, true),
            (None, Some(command)) => (command, false),
            _ => return Err("an agent has either `acp` or `exec`; give one of them".into()),
        };
        let command = runnable(if is_acp { "acp" } else { "exec" }, command, base)?;
        let workdir = self.workdir.map_or(here, |workdir| resolve(base, &workdir));
        let defaults = Agent::acp(command, workdir);
        let allow_files = self
            .allow_files
            .map(|folders| folders.iter().map(|folder| resolve(base, folder)).collect());
        Ok(Agent {
            is_acp,
            permissions: self.permissions.unwrap_or_default(),
            approval_timeout: self.approval_timeout.map_or(defaults.approval_timeout, |it| it.0),
            turn_timeout: self.turn_timeout.map_or(defaults.turn_timeout, |span| span.0),
            fresh_session_after: self.fresh_session_after.unwrap_or(defaults.fresh_session_after),
            allow_files: allow_files.unwrap_or(defaults.allow_files),
            allow_commands: self.allow_commands.unwrap_or_default(),
            ..defaults
        })
    }
}

/// A program that is named by a path is found from the profile's folder, wherever it runs.
fn runnable(key: &str, mut command: CommandLine, base: &Path) -> Result<CommandLine, String> {
    if command.to_string().trim().is_empty() {
        return Err(format!("`{key}` is empty; say what to run"));
    }
    if let CommandLine::Argv(argv) = &mut command
        && argv[0].contains('/')
    {
        argv[0] = resolve(base, Path::new(&argv[0])).to_string_lossy().into_owned();
    }
    Ok(command)
}

fn resolve(base: &Path, path: &Path) -> PathBuf {
    resolve_path(base, path).components().collect()
}
