//! The agent's permission requests, and a person's answers.

use serde::{Deserialize, Serialize};

/// A permission request that waits for a person. Its texts are masked.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Approval {
    /// What to answer it by. It is never that of an earlier request.
    pub id: String,
    /// What is asked for, in the agent's words.
    pub title: String,
    /// The tool call's arguments, in JSON, or else the paths that it touches.
    pub input: Option<String>,
    /// The wake whose turn asks.
    pub wake: Option<u64>,
    /// When it was asked.
    pub since: String,
    /// When it is refused, unless it is answered.
    pub until: Option<String>,
}

/// Allows what a waiting request asks for, once.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Approve {
    /// The request's id.
    pub approval: String,
}

/// Refuses what a waiting request asks for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Deny {
    /// The request's id.
    pub approval: String,
}

/// A request that a person has answered.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Decided {
    /// The request.
    #[serde(flatten)]
    pub approval: Approval,
    /// The answer.
    pub decision: Decision,
}

/// How a permission request was answered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// By the profile.
    Allowed,
    /// By the profile, or because it could not be put to a person.
    Refused,
    /// By a person.
    Approved,
    /// By a person.
    Denied,
    /// Nobody answered in time, so it was refused.
    Expired,
    /// Its turn ended first.
    Withdrawn,
}

impl Decision {
    /// Whether the agent could go ahead.
    pub fn is_granted(self) -> bool {
        matches!(self, Self::Allowed | Self::Approved)
    }

    /// In words.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Allowed => "allowed by the profile",
            Self::Refused => "refused",
            Self::Approved => "approved by the operator",
            Self::Denied => "denied by the operator",
            Self::Expired => "refused for want of an answer",
            Self::Withdrawn => "withdrawn",
        }
    }
}
