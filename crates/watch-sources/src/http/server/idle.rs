//! How long a connection has been of no use.

use std::sync::Mutex;

use tokio::time::Instant;

use crate::lock;

/// Since when a connection has had no request under way that showed the secret.
pub(super) struct IdleSince(Mutex<Option<Instant>>);

impl IdleSince {
    pub(super) fn now() -> Self {
        Self(Mutex::new(Some(Instant::now())))
    }

    pub(super) fn set_busy(&self) {
        *lock(&self.0) = None;
    }

    pub(super) fn set_idle(&self) {
        lock(&self.0).get_or_insert_with(Instant::now);
    }

    pub(super) fn get(&self) -> Option<Instant> {
        *lock(&self.0)
    }
}
