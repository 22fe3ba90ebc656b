//! What a daemon runs: an agent, its brief, limits and standing watches.

mod cordis;
mod edge;
mod reach;
mod review;
mod toml_file;
mod yaml;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use watch_jobs::{CommandLine, Exec, ExecOutput, Limits, Request, Restart, WatchSpec};

use crate::place::has_ending;
use crate::{Error, Place};
pub(crate) use edge::Uplink;
pub use review::Review;

/// The owner of a profile's standing watches and of all that its agent arms.
pub(crate) const OWNER: &str = "profile";

const MAX_PROFILE_BYTES: u64 = 4 << 20;

/// A profile that has been read and found valid, but for its standing watches: one of those that
/// is wrong fails alone.
#[derive(Debug, Clone)]
pub struct Profile {
    pub(crate) place: Place,
    pub(crate) brief: String,
    pub(crate) journal: bool,
    pub(crate) flush_interval: Duration,
    /// The agent that it starts.
    pub agent: Option<Agent>,
    /// Instead of an agent.
    pub(crate) edge: Option<Uplink>,
    pub(crate) triage: Option<CommandLine>,
    pub(crate) on_answer: Option<CommandLine>,
    pub(crate) on_trouble: Option<CommandLine>,
    /// Its `[limits]`.
    pub limits: Limits,
    pub(crate) watches: Vec<StandingWatch>,
    /// Where relative paths start.
    pub(crate) base: PathBuf,
    /// The rows of a `cordis.patch.yml` that belong to dsh.
    pub(crate) dsh_patch: Option<String>,
    /// The agent that the caller named instead of the file's.
    pub(crate) acp_override: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) struct StandingWatch {
    pub(crate) spec: Arc<WatchSpec>,
    /// What texts call a command that is wrapped.
    pub(crate) target: Option<String>,
    /// The line that it starts on, and those of its keys.
    pub(crate) line: usize,
    pub(crate) key_lines: Box<[(Box<str>, usize)]>,
}

/// A profile's agent.
#[derive(Debug, Clone, PartialEq)]
pub struct Agent {
    /// What starts it.
    pub command: CommandLine,
    /// False if it is run once for each wake.
    pub(crate) is_acp: bool,
    /// Where it runs.
    pub workdir: PathBuf,
    /// The answer to its permission requests.
    pub permissions: Permissions,
    pub(crate) approval_timeout: Duration,
    pub(crate) turn_timeout: Duration,
    pub(crate) fresh_session_after: u64,
    pub(crate) allow_files: Vec<PathBuf>,
    pub(crate) allow_commands: bool,
}

/// The answer to the agent's permission requests.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Permissions {
    /// Refuse, and tell a person afterwards.
    #[default]
    Reject,
    /// Allow each request once.
    Allow,
    /// Wait for `watch approve` or `watch deny`.
    Ask,
}

impl Agent {
    fn acp(command: CommandLine, workdir: PathBuf) -> Self {
        Self {
            command,
            is_acp: true,
            allow_files: reach::implicit_allow_files(&workdir),
            workdir,
            permissions: Permissions::default(),
            approval_timeout: Duration::from_secs(10 * 60),
            turn_timeout: Duration::from_secs(30 * 60),
            fresh_session_after: 200,
            allow_commands: false,
        }
    }

    /// The same error stands for a missing program and a missing folder, so both are named.
    pub(crate) fn cannot_start(&self, error: &std::io::Error) -> String {
        format!("cannot start {} in {}: {error}", self.command.argv()[0], self.workdir.display())
    }
}

impl Profile {
    /// Reads the profile at `place`. `acp` is a shell command for an ACP agent, which takes the
    /// place of the profile's own. An error names the file, the line and the cause.
    pub fn load(place: &Place, acp: Option<&str>) -> Result<Self, Error> {
        if acp.is_some_and(|command| command.trim().is_empty()) {
            return Err(Error::refused("--acp is empty; say what to run"));
        }
        let here = std::env::current_dir()
            .map_err(|error| Error::refused(format!("the current folder is gone: {error}")))?;
        let mut profile = Self {
            place: place.clone(),
            brief: String::new(),
            journal: true,
            flush_interval: Duration::from_secs(5 * 60),
            agent: None,
            edge: None,
            triage: None,
            on_answer: None,
            on_trouble: None,
            limits: Limits::default(),
            watches: Vec::new(),
            base: here.clone(),
            dsh_patch: None,
            acp_override: acp.map(str::to_owned),
        };
        let Some(path) = place.file() else {
            if acp.is_some() {
                return Err(Error::refused("an agent needs a brief; give a profile that has one"));
            }
            return Ok(profile);
        };
        let text = read(path)?;
        if has_ending(path, &["yml", "yaml"]) {
            cordis::read(&text, path, &mut profile)?;
        } else {
            toml_file::read(&text, path, &mut profile)?;
        }
        if let Some(command) = acp.map(CommandLine::from) {
            let agent = profile.agent.take().unwrap_or_else(|| Agent::acp(command.clone(), here));
            profile.agent = Some(Agent { command, is_acp: true, ..agent });
            profile.edge = None;
        }
        if profile.agent.is_some() && profile.brief.trim().is_empty() {
            return Err(Error::at(path, 1, "an agent needs a `brief`; say what it is there for"));
        }
        profile.require_utf8_paths()?;
        Ok(profile)
    }

    /// Whether the daemon delivers its wakes, rather than leaving them for `watch wait`.
    pub(crate) fn takes_its_wakes(&self) -> bool {
        self.agent.is_some() || self.edge.is_some()
    }

    /// These paths go into JSON: the store's, the protocol's and the agent's.
    fn require_utf8_paths(&self) -> Result<(), Error> {
        let own = [self.place.file(), Some(self.place.state()), Some(&self.base)];
        let workdir = self.agent.as_ref().map(|agent| agent.workdir.as_path());
        match own.into_iter().chain([workdir]).flatten().find(|path| path.to_str().is_none()) {
            Some(path) => Err(Error::refused(format!(
                "the path {} is not UTF-8, which a daemon needs; rename the folder, or use another",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    /// Runs one of its commands in its folder, with its name in `WATCH_PROFILE`.
    pub(crate) fn exec(&self, command: &CommandLine, output: ExecOutput) -> Exec {
        let mut exec = Exec::new(command.clone(), output);
        exec.workdir = Some(self.base.clone());
        exec.env.push(("WATCH_PROFILE".into(), self.place.address()));
        exec
    }

    /// Its standing watches, each with the label that its notices bear.
    pub fn standing_watches(&self) -> Result<Vec<Request>, Error> {
        let mut requests = self.requests();
        for (request, info) in requests.iter_mut().zip(self.review()?.watches) {
            request.spec_mut().label = Some(info.label);
        }
        Ok(requests)
    }

    /// What arms a standing watch. Its key stays the same while its label and source do.
    pub(crate) fn requests(&self) -> Vec<Request> {
        let mut seen = std::collections::HashMap::new();
        let request = |StandingWatch { spec, target, .. }: &StandingWatch| {
            let mut request = Request::new(OWNER, spec.clone());
            request.target.clone_from(target);
            if spec.command.is_some() && spec.every.is_none() {
                request.spec_mut().restart.get_or_insert(Restart::OnFailure);
            }
            request.keeps_leftovers = true;
            request.cwd = Some(self.base.clone());
            request.save_every = Some(self.flush_interval);
            let hash = source_hash(&request, spec.label.as_deref());
            let twins = seen.entry(hash.clone()).and_modify(|twins| *twins += 1).or_insert(0);
            request.key = Some(format!("{hash}-{twins}"));
            request
        };
        self.watches.iter().map(request).collect()
    }

    pub(crate) fn dsh_patch_path(&self) -> PathBuf {
        self.place.state().join("dsh.patch.yml")
    }
}

impl StandingWatch {
    /// The line that a refusal is most likely about: that of a key which it names or quotes.
    pub(crate) fn line_of(&self, refusal: &str) -> usize {
        let spec = &self.spec;
        let patterns = [
            ("pattern", &spec.pattern),
            ("exclude", &spec.exclude),
            ("urgent", &spec.urgent),
            ("until", &spec.until),
            ("redact", &spec.redact),
        ];
        let quoted = patterns.iter().find(|(_, patterns)| {
            patterns.0.iter().any(|pattern| refusal.contains(&format!("/{pattern}/")))
        });
        let key = quoted.map(|(key, _)| *key).or(named_key(refusal));
        self.key_lines
            .iter()
            .find(|(known, _)| Some(&**known) == key)
            .map_or(self.line, |&(_, line)| line)
    }
}

/// How the key of a standing watch starts, if it has this source and `label`.
pub(crate) fn source_hash(request: &Request, label: Option<&str>) -> String {
    let spec = &request.spec;
    let file = request.file().map(|file| file.to_string_lossy().into_owned());
    let mut identity = serde_json::json!([label, file, spec.command, spec.pid]).to_string();
    // Not the URL, since a broker may move or get a new login.
    identity.extend([&spec.subject, &spec.durable].into_iter().flatten().map(String::as_str));
    identity.extend(request.file_set().into_iter().chain(spec.listen.clone()));
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(identity.as_bytes()))
}

/// The first key that a refusal names.
fn named_key(refusal: &str) -> Option<&str> {
    refusal.split('`').nth(1)
}

fn read(path: &Path) -> Result<String, Error> {
    let mut text = String::new();
    let read = std::fs::File::open(path)
        .and_then(|file| file.take(MAX_PROFILE_BYTES + 1).read_to_string(&mut text));
    match read {
        Ok(bytes) if bytes as u64 <= MAX_PROFILE_BYTES => Ok(text),
        Ok(_) => Err(Error::refused(format!(
            "{} is larger than 4 MiB; is it a profile?",
            path.display()
        ))),
        Err(error) => {
            let is_encoding = error.kind() == std::io::ErrorKind::InvalidData;
            let fix = if is_encoding { "save it as UTF-8" } else { "give the path of a file" };
            Err(Error::refused(format!(
                "cannot read the profile {}: {error}; {fix}",
                path.display()
            )))
        }
    }
}
