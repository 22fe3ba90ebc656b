//! What the owner was sent in the past, and what it did.

use std::fmt;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use watch_jobs::Wake;

use super::Decision;
use super::events::describe_parts;
use crate::journal::{safe_line, timestamp};

/// Asks for the owner's past wakes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct GetHistory {
    /// Only the wake with this id.
    pub wake: Option<u64>,
    /// Only those that are at most this old.
    pub since_ms: Option<u64>,
}

/// Past wakes, oldest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PastWakes {
    /// The wakes.
    pub wakes: Vec<PastWake>,
}

/// A wake, the brief or a message, as of its last try. Its texts are masked.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PastWake {
    /// Its id, if it is a wake.
    pub wake: Option<u64>,
    /// Which of the three it is.
    #[serde(default)]
    pub prompt: PromptKind,
    /// When it was first sent.
    pub time: String,
    /// The ids of the jobs in it.
    pub jobs: Vec<String>,
    /// What they had to say, in one line.
    pub reason: String,
    /// The brief, or what had changed of it, if that went before the text.
    pub brief: Option<String>,
    /// What the owner was sent.
    pub text: String,
    /// What became of it.
    pub outcome: PastOutcome,
    /// How often it was sent.
    pub tries: u32,
    /// Why the last try that failed did so.
    pub error: Option<String>,
    /// What the agent did, in all of its tries.
    #[serde(default)]
    pub tool_calls: Vec<PastToolCall>,
    /// What the agent asked to be allowed.
    #[serde(default)]
    pub permissions: Vec<PastPermission>,
    /// The agent's closing text.
    pub answer: Option<String>,
    /// How long the turn took.
    pub seconds: Option<f64>,
    /// The tokens in the agent's context after the turn.
    pub tokens: Option<u64>,
    /// What its tries cost, by the agent's account.
    pub cost: Option<f64>,
    /// The unit of `cost`.
    pub currency: Option<String>,
}

impl PastWake {
    /// For a wake that was dealt with in the time that it `took`, up to now.
    pub(crate) fn of(wake: &Wake, outcome: PastOutcome, took: Duration) -> Self {
        Self::read(wake).ended(outcome, took)
    }

    /// For a turn that has just ended.
    pub(crate) fn ended(self, outcome: PastOutcome, took: Duration) -> Self {
        Self {
            time: timestamp(SystemTime::now() - took),
            outcome,
            seconds: Some(took.as_millis() as f64 / 1000.0),
            ..self
        }
    }

    pub(crate) fn of_brief() -> Self {
        Self { prompt: PromptKind::Brief, reason: "the brief".into(), tries: 1, ..Self::default() }
    }

    pub(crate) fn of_message(text: &str) -> Self {
        let reason = format!("message: {}", safe_line(text, 60));
        Self { prompt: PromptKind::Message, reason, text: text.into(), tries: 1, ..Self::default() }
    }

    pub(crate) fn turn_name(&self) -> TurnName {
        match (self.wake, self.prompt) {
            (Some(id), _) => TurnName::Wake(id),
            (None, PromptKind::Brief) => TurnName::Brief,
            (None, _) => TurnName::Message,
        }
    }

    /// What the journal calls it: `wake 7`, `brief` or `message`.
    pub fn name(&self) -> String {
        self.turn_name().to_string()
    }

    /// For a wake that a client has just read, of whose turn nothing is known.
    pub(crate) fn read(wake: &Wake) -> Self {
        Self {
            wake: Some(wake.id),
            time: timestamp(SystemTime::now()),
            jobs: wake.parts.iter().map(|part| part.job.id.clone()).collect(),
            reason: safe_line(&describe_parts(wake), 200),
            text: wake.text.clone(),
            outcome: PastOutcome::Acknowledged,
            tries: 1,
            ..Self::default()
        }
    }
}

/// What became of a wake.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PastOutcome {
    /// It is done with.
    #[default]
    Acknowledged,
    /// Its turn failed, and it waits for another.
    Failed,
    /// No turn dealt with it, and it waits for a [`RetryFailed`](super::RetryFailed).
    SetAside,
    /// The triage command found it not worth a turn.
    Dropped,
}

/// What began a turn.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PromptKind {
    /// A wake.
    #[default]
    Wake,
    /// The brief alone.
    Brief,
    /// An operator's message.
    Message,
}

/// Names a turn, as in the journal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TurnName {
    Wake(u64),
    Brief,
    Message,
}

impl TurnName {
    pub(crate) fn wake(self) -> Option<u64> {
        match self {
            Self::Wake(id) => Some(id),
            Self::Brief | Self::Message => None,
        }
    }
}

impl fmt::Display for TurnName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Wake(id) => write!(formatter, "wake {id}"),
            Self::Brief => formatter.write_str("brief"),
            Self::Message => formatter.write_str("message"),
        }
    }
}

/// A tool call, as the agent last described it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PastToolCall {
    /// What it does, in the agent's words.
    pub title: String,
    /// Its arguments, in JSON, or else the paths that it touches.
    pub input: Option<String>,
    /// Such as `read`, `edit` or `execute`.
    pub kind: String,
    /// `pending`, `in_progress`, `completed` or `failed`.
    pub status: String,
}

/// A permission request, and its answer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PastPermission {
    /// What was asked for, in the agent's words.
    pub title: String,
    /// As a [tool call's](PastToolCall::input).
    pub input: Option<String>,
    /// The answer.
    pub decision: Decision,
}
