//! The requests that ask what a job knows, and why a line did or did not wake.

use serde::{Deserialize, Serialize};

use crate::journal::timestamp;

/// Asks for the kinds of line that a job knows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GetKinds {
    /// An id or a label.
    pub job: String,
}

/// What a job has learnt of its source.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct JobKinds {
    /// The heard kinds and then the others, each with the most frequent first.
    pub kinds: Vec<JobKind>,
    /// The symptoms of the incidents that are not over.
    pub going_on: Vec<String>,
}

/// One kind of line.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JobKind {
    /// One of its lines, masked.
    pub example: String,
    /// Whether its lines are heard. Other kinds are only counted, under `auto`.
    pub heard: bool,
    /// How many have come.
    pub count: u64,
    /// How many usually come in an hour, once that is known.
    pub usual_per_hour: Option<f64>,
    /// The usual values of its durations.
    pub usual_values: Vec<String>,
    /// When the last one came.
    pub last_seen: String,
    /// When the owner last heard of it.
    pub told: Option<String>,
    /// When its reminder is due, or when it will be missing if no more come.
    pub due: Option<String>,
}

impl From<watch_jobs::Knowledge> for JobKinds {
    fn from(knowledge: watch_jobs::Knowledge) -> Self {
        let describe = |kind: watch_jobs::KnownLine| JobKind {
            example: kind.example,
            heard: kind.is_heard,
            count: kind.count,
            usual_per_hour: kind.usual_per_hour,
            usual_values: kind.usual_values,
            last_seen: timestamp(kind.last_seen),
            told: kind.told_at.map(timestamp),
            due: kind.due_at.map(timestamp),
        };
        Self {
            kinds: knowledge.kinds.into_iter().map(describe).collect(),
            going_on: knowledge.going_on,
        }
    }
}

/// Asks whether a line would wake now. It changes nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Why {
    /// An id or a label.
    pub job: String,
    /// The line, with any trace.
    pub line: String,
}

/// What would become of a line.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LineExplained {
    /// Whether it would wake the owner, as far as the budget allows.
    pub wakes: bool,
    /// A name for the rule that decides.
    pub rule: String,
    /// The same in a sentence.
    pub reason: String,
}

impl From<watch_jobs::Explanation> for LineExplained {
    fn from(watch_jobs::Explanation { wakes, rule, reason }: watch_jobs::Explanation) -> Self {
        Self { wakes, rule: rule.to_owned(), reason }
    }
}
