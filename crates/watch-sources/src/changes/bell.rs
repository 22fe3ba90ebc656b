//! What a source shares with the threads that wake it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use tokio::sync::Notify;

use super::Target;

/// Any number of rings count as one, so events never queue up.
pub(super) struct Bell {
    pub id: u64,
    rung: Notify,
    moved: AtomicBool,
    /// The latest targets that the hub has not taken up yet.
    wish: Mutex<Option<Vec<Target>>>,
}

impl Bell {
    pub(super) fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            rung: Notify::new(),
            moved: AtomicBool::new(false),
            wish: Mutex::new(None),
        }
    }

    /// `moved` says that more than a file's content may have changed.
    pub(super) fn ring(&self, moved: bool) {
        self.moved.fetch_or(moved, Ordering::AcqRel);
        self.rung.notify_one();
    }

    pub(super) async fn rung(&self) {
        self.rung.notified().await;
    }

    pub(super) fn take_moved(&self) -> bool {
        self.moved.swap(false, Ordering::AcqRel)
    }

    pub(super) fn replace_wish(&self, wish: Option<Vec<Target>>) -> Option<Vec<Target>> {
        std::mem::replace(&mut self.wish.lock().unwrap_or_else(PoisonError::into_inner), wish)
    }
}
