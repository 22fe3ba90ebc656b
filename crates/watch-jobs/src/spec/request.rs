//! A spec together with whose it is and where it runs.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use watch_core::{Audience, Listener, one_line};
use watch_inbox::{Announcer, JobInfo, JobRequest, JobTerms};

use super::{CommandLine, Limits, Overflow, Plan, Refusal, WatchSpec};
use crate::Progress;

/// A watch to arm, and for whom.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Request {
    /// Whose watch it is.
    pub owner: String,
    /// What to listen to and what to hear. It is large, so a profile, a job and its record share it.
    pub spec: Arc<WatchSpec>,
    /// Who reads its hints and refusals.
    #[serde(default)]
    pub audience: Audience,
    /// Where relative paths start and a command runs. Default: the current folder.
    pub cwd: Option<PathBuf>,
    /// A command's whole environment. Default: this process's. It is never stored.
    #[serde(skip)]
    pub env: Option<Vec<(String, String)>>,
    /// A command's umask. Default: this process's.
    #[serde(skip)]
    pub umask: Option<u32>,
    /// Folders that the file must stay within, through every rotation.
    pub allow_files: Option<Vec<PathBuf>>,
    /// Files and folders that it must stay out of, even within those. They are never stored.
    #[serde(skip)]
    pub deny_files: Vec<PathBuf>,
    /// The job's id, where the host chooses it or an earlier job goes on.
    pub job: Option<String>,
    /// A job that is about to give way to this one, and so does not count toward the cap.
    #[serde(skip)]
    pub replaces: Option<String>,
    /// What texts call the source, where the command is a wrapper.
    pub target: Option<String>,
    /// Whether the owner is woken by the settlement. Default: true.
    pub announce: bool,
    /// A name by which the host knows the watch again after a restart.
    pub key: Option<String>,
    /// How often progress is reported while nothing is heard. `None`, the default: never at all.
    pub save_every: Option<Duration>,
    /// Whether the job goes on for as long as processes that its command leaves behind. By default
    /// they are ended.
    #[serde(skip)]
    pub keeps_leftovers: bool,
    /// Whether a command's text runs through bash, where there is one, instead of `sh`.
    #[serde(skip)]
    pub(crate) prefers_bash: bool,
    /// Whether a watch without a cooldown takes one after many notices.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) cools_down: bool,
    /// Where an earlier watch stopped.
    #[serde(skip)]
    pub resume: Option<Box<Progress>>,
    /// What the owner of an earlier watch was told.
    #[serde(skip)]
    pub remembered: Option<Box<watch_inbox::Remembered>>,
}

impl Request {
    /// Asks for `spec` on behalf of `owner`.
    pub fn new(owner: &str, spec: impl Into<Arc<WatchSpec>>) -> Self {
        Self {
            owner: owner.to_owned(),
            spec: spec.into(),
            audience: Audience::default(),
            cwd: None,
            env: None,
            umask: None,
            allow_files: None,
            deny_files: Vec::new(),
            job: None,
            replaces: None,
            target: None,
            announce: true,
            key: None,
            save_every: None,
            keeps_leftovers: false,
            prefers_bash: false,
            cools_down: false,
            resume: None,
            remembered: None,
        }
    }

    /// Its spec, which is copied first if it is shared.
    pub fn spec_mut(&mut self) -> &mut WatchSpec {
        Arc::make_mut(&mut self.spec)
    }

    /// The id that it asks for, as texts show it.
    pub(crate) fn job_id(&self) -> Option<String> {
        self.job.as_deref().map(|id| one_line(id, 64)).filter(|id| !id.is_empty())
    }

    /// Validates it without starting anything, and says what it would be called.
    pub fn check(&self, limits: &Limits) -> Result<JobInfo, Refusal> {
        let plan = Plan::new(self, limits)?;
        Listener::new(plan.settings, std::time::Instant::now()).map_err(Refusal::new)?;
        Ok(plan.info)
    }
}

impl JobRequest for Request {
    type Progress = Progress;

    fn terms(&self) -> JobTerms {
        JobTerms {
            is_standing: self.key.is_some(),
            is_queue: self.spec.overflow == Overflow::Queue,
            ignore_case: self.spec.ignore_case,
            has_origins: self.spec.follows_several_files() || self.spec.nats.is_some(),
            may_be_urgent: self.spec.may_be_urgent(),
            announcer: if self.announce { Announcer::Inbox } else { Announcer::Host },
            news: self.news_rules(),
        }
    }

    /// No command is run again from a store, and names are kept as they are shown: both may hold
    /// secrets.
    fn for_storing(&self, job: &JobInfo) -> Self {
        let mut stored = Self { env: None, resume: None, remembered: None, ..self.clone() };
        stored.job = Some(job.id.clone());
        stored.target = stored.target.map(|_| job.target.clone());
        let mut spec = WatchSpec::clone(&self.spec);
        spec.label = spec.label.map(|_| job.label.clone());
        spec.command = spec.command.map(|_| CommandLine::Argv(Vec::new()));
        spec.nats = spec.nats.map(|url| url.without_login());
        spec.forget_secret_url();
        if spec != *self.spec {
            stored.spec = spec.into();
        }
        stored
    }
}

impl WatchSpec {
    /// Whether any of its lines can be urgent. What was urgent at an edge is so at the centre.
    pub fn may_be_urgent(&self) -> bool {
        !self.urgent.0.is_empty() || self.nats.is_some()
    }
}
