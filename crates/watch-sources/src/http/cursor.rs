//! What a port remembers through a restart.

use serde::{Deserialize, Serialize};

/// How a later source that [resumes](crate::HttpOptions::resume) knows a request that is sent
/// again. Store it in a format that has a version.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HttpCursor {
    /// The fingerprints of the last deliveries, oldest first.
    pub(super) deliveries: Vec<u64>,
}
