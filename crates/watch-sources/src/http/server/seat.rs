//! How long a connection may keep its place while others wait for one.

use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

use crate::lock;

/// How long a connection has to begin a request.
const IDLE_GRACE: Duration = Duration::from_millis(250);
/// How long it has for a signed body, before the end of which nobody can tell it from a stranger.
const SIGNED_GRACE: Duration = Duration::from_secs(2);

pub(super) struct Seat {
    /// `None` while a request is under way that has shown the secret.
    kept_until: Mutex<Option<Instant>>,
    vacate: Notify,
}

impl Seat {
    pub(super) fn new() -> Self {
        Self { kept_until: Mutex::new(Some(Instant::now() + IDLE_GRACE)), vacate: Notify::new() }
    }

    pub(super) fn keep_for_signed_body(&self) {
        *lock(&self.kept_until) = Some(Instant::now() + SIGNED_GRACE);
    }

    pub(super) fn keep_until_answered(&self) {
        *lock(&self.kept_until) = None;
    }

    /// Only a request that has shown the secret earns its connection more time.
    pub(super) fn handle_answered(&self) {
        lock(&self.kept_until).get_or_insert_with(|| Instant::now() + IDLE_GRACE);
    }

    pub(super) fn kept_until(&self) -> Option<Instant> {
        *lock(&self.kept_until)
    }

    pub(super) fn vacate(&self) {
        self.vacate.notify_one();
    }

    pub(super) async fn vacated(&self) {
        self.vacate.notified().await;
    }
}
