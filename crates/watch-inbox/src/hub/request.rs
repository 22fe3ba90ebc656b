//! What a hub keeps for its driver without looking inside: a job's request and its progress.

use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Announcer, JobInfo, NewsRules};

/// What a job was armed with.
pub trait JobRequest: Debug + Serialize + DeserializeOwned {
    /// Where such a job has got to in its source.
    type Progress: Resumable;

    /// What the hub's rules need to know of it.
    fn terms(&self) -> JobTerms;

    /// A copy that is fit to be stored as the request of `job`, and so holds no secret.
    fn for_storing(&self, job: &JobInfo) -> Self;
}

/// What a hub needs to know of a request.
#[derive(Debug, Clone, Copy, Default)]
pub struct JobTerms {
    /// Whether it is one of the host's own watches, which the host knows again after a restart.
    pub is_standing: bool,
    /// Whether it delivers every line instead of folding.
    pub is_queue: bool,
    /// Whether its patterns ignore case, as those of its mutes then do.
    pub ignore_case: bool,
    /// Whether its lines come from several files or hosts, which notices name.
    pub has_origins: bool,
    /// Whether any of its lines can be urgent.
    pub may_be_urgent: bool,
    /// Who tells the owner of its end.
    pub announcer: Announcer,
    /// Which of its lines are worth a wake.
    pub news: NewsRules,
}

/// Names what is saved apart from the rest of a job's progress, since it is large and changes little.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProgressPart {
    /// A share of the lines that a repeated command has printed.
    Seen(u8),
    /// The heartbeats that hosts have promised.
    Heartbeats,
    /// The places in a share of a glob's files.
    Glob(u64),
}

/// A place in a source from which to resume. It is saved in parts, so that a line rewrites little.
pub trait Resumable: Debug + Clone + Serialize + DeserializeOwned {
    /// The parts in which `now` differs from `before`.
    fn changed_parts(before: Option<&Self>, now: Option<&Self>) -> Vec<ProgressPart>;

    /// What is left to save beside the parts.
    fn without_parts(&self) -> Self;

    /// A part in JSON. `None` if it is empty.
    fn part(&self, part: ProgressPart) -> Option<serde_json::Result<String>>;

    /// Puts a saved part back.
    fn add_part(&mut self, part: ProgressPart, json: &str) -> serde_json::Result<()>;
}
