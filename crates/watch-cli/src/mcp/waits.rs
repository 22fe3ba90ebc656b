//! An owner's `watch_wait` calls that still block.
//!
//! A client may abandon a call without cancelling it. What it does next gives that away.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use tokio_util::sync::{CancellationToken, DropGuard};

#[derive(Default)]
pub(super) struct Waits {
    open: Mutex<Vec<WaitHandle>>,
    other_calls: AtomicU64,
}

#[derive(Clone, Default)]
struct WaitHandle {
    /// Empty for a call that waits for any job.
    jobs: Vec<String>,
    superseded: CancellationToken,
    finished: CancellationToken,
}

/// One call, until it is dropped.
pub(super) struct OpenWait<'a> {
    waits: &'a Waits,
    pub(super) superseded: CancellationToken,
    other_calls_before: u64,
    _finished: DropGuard,
}

impl Waits {
    /// Takes over from the older calls that could take the same wake.
    pub(super) async fn begin(&self, jobs: Vec<String>) -> OpenWait<'_> {
        let older = self.rivals(&jobs);
        let entry = WaitHandle { jobs, ..WaitHandle::default() };
        let open = OpenWait {
            waits: self,
            superseded: entry.superseded.clone(),
            other_calls_before: self.other_calls.load(Ordering::Relaxed),
            _finished: entry.finished.clone().drop_guard(),
        };
        self.open.lock().unwrap_or_else(PoisonError::into_inner).push(entry);
        end(older).await;
        open
    }

    /// The owner's turn is over, so nobody reads their answers. Ends every call, and waits until
    /// each has given back what it took.
    pub(super) async fn end_all(&self) {
        end(self.rivals(&[])).await;
    }

    pub(super) fn note_other_call(&self) {
        self.other_calls.fetch_add(1, Ordering::Relaxed);
    }

    fn rivals(&self, jobs: &[String]) -> Vec<WaitHandle> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        open.retain(|entry| !entry.finished.is_cancelled());
        let is_rival = |entry: &&WaitHandle| {
            jobs.is_empty()
                || entry.jobs.is_empty()
                || jobs.iter().any(|it| entry.jobs.contains(it))
        };
        open.iter().filter(is_rival).cloned().collect()
    }
}

async fn end(entries: Vec<WaitHandle>) {
    for entry in entries {
        entry.superseded.cancel();
        entry.finished.cancelled().await;
    }
}

impl OpenWait<'_> {
    /// Whether the model has gone on to other calls, and so may never read this one's answer.
    pub(super) fn was_left_behind(&self) -> bool {
        self.superseded.is_cancelled()
            || self.waits.other_calls.load(Ordering::Relaxed) != self.other_calls_before
    }
}
