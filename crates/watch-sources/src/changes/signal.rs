//! What a source shares with the threads that wake it.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use super::{ChangedPaths, Hint, Target};
use crate::lock;

/// Says that one path may have changed. Any number of raises count as one, so events never queue up.
#[derive(Default)]
pub(super) struct ChangeSignal {
    pub id: u64,
    pub raised: Notify,
    pub moved: AtomicBool,
    /// The system has reported an event since the last slow check.
    pub had_event: AtomicBool,
    /// The latest targets that the monitor has not taken up yet.
    pending_targets: Mutex<Option<Arc<[Target]>>>,
    /// Something to tell the user, which the slow check has found.
    pub advice: Mutex<Option<String>>,
    /// For one file of several: where to note its path instead.
    forward: Option<(Arc<ChangedPaths>, Arc<Path>)>,
}

pub(super) fn new_id() -> u64 {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    NEXT_ID.fetch_add(1, Ordering::Relaxed)
}

impl ChangeSignal {
    pub(super) fn new(forward: Option<(Arc<ChangedPaths>, Arc<Path>)>) -> Self {
        Self { id: new_id(), forward, ..Self::default() }
    }

    /// `moved` says that more than a file's content may have changed.
    pub(super) fn raise(&self, moved: bool) {
        self.raise_with(moved, Hint::Changed);
    }

    /// For an event that the system has reported.
    pub(super) fn report(&self, hint: Hint) {
        self.had_event.store(true, Ordering::Release);
        self.raise_with(hint != Hint::Written, hint);
    }

    fn raise_with(&self, moved: bool, hint: Hint) {
        self.moved.fetch_or(moved, Ordering::AcqRel);
        match &self.forward {
            Some((changed, path)) => changed.add(path, hint),
            None => self.raised.notify_one(),
        }
    }

    pub(super) fn replace_pending(&self, targets: Option<Arc<[Target]>>) -> Option<Arc<[Target]>> {
        std::mem::replace(&mut lock(&self.pending_targets), targets)
    }

    pub(super) fn advise(&self, advice: String) {
        *lock(&self.advice) = Some(advice);
        self.raise(false);
    }
}
