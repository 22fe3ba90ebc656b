//! How long a connection has been of no use.

use std::sync::{Mutex, PoisonError};

use tokio::time::Instant;

/// Since when a connection has had no request under way that showed the secret.
pub(super) struct IdleSince(Mutex<Option<Instant>>);

impl IdleSince {
    pub(super) fn now() -> Self {
        Self(Mutex::new(Some(Instant::now())))
    }

    pub(super) fn set_busy(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    pub(super) fn set_idle(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_with(Instant::now);
    }

    pub(super) fn get(&self) -> Option<Instant> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
