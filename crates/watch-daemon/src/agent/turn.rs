//! What goes into a turn and what comes out of it, for every kind of agent.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::brief::Brief;

/// One prompt for the agent.
pub(super) struct Prompt<'a> {
    /// What the session has not had of it goes first.
    pub(super) brief: Brief,
    pub(super) text: &'a str,
    /// The wake's id, unless it is the brief alone or an operator's message.
    pub(super) wake: Option<u64>,
    /// Try it in a new session, and stay there if it works.
    pub(super) try_fresh: bool,
    pub(super) timeout: Duration,
}

/// A turn that did not fail.
#[derive(Debug, Default)]
pub(super) struct Turn {
    /// What went before the prompt's text: the brief, or what had changed of it.
    pub(super) briefing: String,
    pub(super) closing_text: String,
    pub(super) stop: TurnEnd,
    /// What it took, if the agent said so.
    pub(super) usage: Option<ContextUsage>,
}

/// Why a turn ended.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) enum TurnEnd {
    #[default]
    Finished,
    /// Not a word, a thought or a tool call came.
    NoOutput,
    MaxTokens,
    /// The agent has dropped the prompt from its session.
    Refusal,
    /// The agent gave up when it was refused this tool call.
    PermissionRefused(String),
    /// A stop reason that changes nothing for us.
    Other(String),
}

impl TurnEnd {
    /// Whether the model may never have seen the prompt.
    pub(super) fn is_doubtful(&self) -> bool {
        matches!(self, Self::NoOutput | Self::MaxTokens)
    }

    /// For the journal. `None` for the usual end.
    pub(super) fn describe(&self) -> Option<String> {
        let with_reason = |reason: &str| format!("the turn ended with stop reason {reason}");
        Some(match self {
            Self::Finished => return None,
            Self::NoOutput => "the turn ended with no output at all".into(),
            Self::MaxTokens => with_reason("max_tokens"),
            Self::Refusal => with_reason("refusal") + "; the brief goes again with the next prompt",
            Self::PermissionRefused(tool) => format!(
                "the turn ended when the agent was refused {tool}; it is not tried again, and \
                 `permissions = \"allow\"` would allow it"
            ),
            Self::Other(reason) => with_reason(reason),
        })
    }
}

/// A session's size, and a cost: the session's so far as the agent reports it, or one turn's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ContextUsage {
    pub(super) tokens: u64,
    pub(super) max_tokens: u64,
    pub(super) cost: Option<f64>,
    pub(super) currency: Option<String>,
}

impl ContextUsage {
    /// The last fifth is left for the next wake and the work on it.
    pub(super) fn is_nearly_full(&self) -> bool {
        self.max_tokens > 0 && self.tokens >= self.max_tokens - self.max_tokens / 5
    }

    /// With the cost since `earlier`. An agent that was started again may count from zero.
    pub(super) fn since(&self, earlier: Option<&Self>) -> Self {
        let before = earlier.and_then(|earlier| earlier.cost).unwrap_or(0.0);
        let cost = self.cost.map(|cost| if cost >= before { cost - before } else { cost });
        Self { cost: cost.map(without_float_noise), ..self.clone() }
    }
}

/// So that 0.3 less 0.1 reads 0.2.
pub(super) fn without_float_noise(cost: f64) -> f64 {
    (cost * 1e9).round() / 1e9
}

/// Why a turn failed.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub(super) struct TurnError {
    pub(super) cause: String,
    /// Only a person can mend it, so nothing else is worth trying.
    pub(super) needs_login: bool,
}

impl From<String> for TurnError {
    fn from(cause: String) -> Self {
        Self { cause, needs_login: false }
    }
}

impl From<&str> for TurnError {
    fn from(cause: &str) -> Self {
        cause.to_owned().into()
    }
}
