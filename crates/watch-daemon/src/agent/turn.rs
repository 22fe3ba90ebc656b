//! What goes into a turn and what comes out of it, for every kind of agent.

use std::time::Duration;

use super::brief::Brief;
use crate::protocol::{Decision, PastPermission, PastToolCall, TurnName, Usage};

/// One prompt for the agent.
pub(super) struct Prompt<'a> {
    /// What the session has not had of it goes first.
    pub(super) brief: Brief,
    pub(super) text: &'a str,
    pub(super) name: TurnName,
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
    /// The session's usage after it, if the agent said so.
    pub(super) usage: Option<Usage>,
}

/// What the agent did in a turn, whether or not that failed.
#[derive(Debug, Default)]
pub(super) struct Deeds {
    pub(super) tool_calls: Vec<PastToolCall>,
    pub(super) permissions: Vec<PastPermission>,
}

impl Deeds {
    /// The last request that was not granted although no person had denied it.
    pub(super) fn unanswered_request(&self) -> Option<&PastPermission> {
        self.permissions
            .iter()
            .rfind(|it| !it.decision.is_granted() && it.decision != Decision::Denied)
    }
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
            Self::PermissionRefused(tool) => {
                format!("the turn ended when the agent was refused {tool}")
            }
            Self::Other(reason) => with_reason(reason),
        })
    }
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
