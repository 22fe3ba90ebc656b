//! What a host provides to run watches as its own jobs.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use watch_core::{Audience, Listener, Notice, Settlement, one_line};
use watch_inbox::{Announcer, JobInfo, JobRequest, JobTerms};

use crate::job::{self, Control, Progress};
use crate::spec::{CommandLine, Limits, Overflow, Plan, Refusal, WatchSpec};

/// A watch to arm, and for whom.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Request {
    /// Whose watch it is.
    pub owner: String,
    /// What to listen to and what to hear.
    pub spec: WatchSpec,
    /// Who reads its hints and refusals.
    #[serde(default)]
    pub audience: Audience,
    /// Where relative paths start and a command runs. Default: the current folder.
    pub cwd: Option<PathBuf>,
    /// A command's whole environment. Default: this process's. It is never stored.
    #[serde(skip)]
    pub env: Option<Vec<(String, String)>>,
    /// Folders that the file must stay within, through every rotation.
    pub allow_files: Option<Vec<PathBuf>>,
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
    pub resume: Option<Progress>,
    /// What the owner of an earlier watch was told.
    #[serde(skip)]
    pub remembered: Option<Box<watch_inbox::Remembered>>,
}

impl Request {
    /// Asks for `spec` on behalf of `owner`.
    pub fn new(owner: &str, spec: WatchSpec) -> Self {
        Self {
            owner: owner.to_owned(),
            spec,
            audience: Audience::default(),
            cwd: None,
            env: None,
            allow_files: None,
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
        stored.spec.label = stored.spec.label.map(|_| job.label.clone());
        stored.spec.command = stored.spec.command.map(|_| CommandLine::Argv(Vec::new()));
        stored.spec.nats = stored.spec.nats.map(|url| url.without_login());
        stored
    }
}

/// What a running watch has to say. Commit it whole: the progress is past the notice's lines.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Report {
    /// Lines that were heard.
    pub notice: Option<Notice>,
    /// Where to resume, if the request asked for that.
    pub progress: Option<Progress>,
    /// How the watch ended. No report follows one with a settlement.
    pub settlement: Option<Settlement>,
    /// How far the source has been read, if its senders wait to hear that their lines are safe.
    pub(crate) position: Option<u64>,
}

/// Keeps jobs. [`LocalRegistry`](crate::LocalRegistry) is one; a host that has a job registry
/// implements this over it and needs no second.
pub trait Registry: Send + Sync + 'static {
    /// Refuses a watch before anything is started, as for a cap. By default it admits all.
    fn admit(&self, _request: &Request) -> Result<(), Refusal> {
        Ok(())
    }

    /// Takes a watch whose source is open, and returns its id. Dropping `control` ends the watch.
    fn register(
        &self,
        request: &Request,
        job: &JobInfo,
        control: Control,
    ) -> Result<String, Refusal>;

    /// Whether `notice`, which is about to be reported, would wake the job's owner. One that would
    /// not is none of its `max_events`. By default all would: `cooldown`, `threshold` and
    /// `resolved` are rules of an inbox, so a registry without one ignores them.
    fn is_news(&self, _job: &str, _notice: &Notice) -> bool {
        true
    }

    /// Takes what the job has to say. It is called on the runtime, so it should not block long.
    fn report(&self, job: &str, report: Report);
}

/// Validates `request`, opens its source and runs it as a job of `registry`.
///
/// Call it within a tokio runtime. When it returns, nothing written later can be missed; when it
/// fails, nothing runs. The job does not keep the registry alive.
pub fn arm<R: Registry>(
    registry: &Arc<R>,
    request: &Request,
    limits: &Limits,
) -> Result<JobInfo, Refusal> {
    let plan = Plan::new(request, limits)?;
    let mut info = plan.info.clone();
    registry.admit(request)?;
    let (job, control) = job::Job::open(plan, request)?;
    if let Some(address) = job.address().filter(|_| request.target.is_none()) {
        info.target = address.to_string();
    }
    info.id = registry.register(request, &info, control)?;
    job.spawn(info.id.clone(), request, Arc::downgrade(registry));
    Ok(info)
}
