//! Saves the bodies of senders that cannot wait for a notice's window to end.

use watch_core::Notice;

use super::Job;
use crate::Report;
use crate::clock::now;

/// How far a request's body has been heard.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PostStage {
    None,
    Open,
    Heard,
}

impl Job {
    pub(super) fn note_post(&mut self, stage: PostStage) {
        if self.spec.listen.is_some() {
            self.post = stage;
        }
    }

    /// Saves the bodies that were just heard. Their lines still wait for their notice, so that a
    /// burst of requests is one wake; meanwhile they are saved with the progress. Those that come
    /// while the disk syncs are saved together once it is done.
    pub(super) fn keep_posts(&mut self, send: impl Fn(Report)) {
        if self.post != PostStage::Heard || !self.orders.borrow().has_confirmed(self.reported) {
            return;
        }
        self.post = PostStage::None;
        if self.save_every.is_some() && self.watch.listener().has_unsent() {
            send(self.report(None, None));
        }
    }

    pub(super) fn unsent_posts(&self) -> Option<Box<Notice>> {
        self.spec.listen.as_ref().and_then(|_| self.watch.listener().unsent(now())).map(Box::new)
    }
}
