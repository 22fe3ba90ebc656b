//! The paths that a source of many files has yet to look at.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use crate::lock;

/// Beyond this many, it is cheaper to look at everything.
const MAX_PATHS: usize = 250_000;

/// Why a path is worth a look.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hint {
    Changed,
    /// The system reported a write.
    Written,
    /// The system reported that a file got this name, or lost it.
    Moved,
    /// A folder's watch is now in place, and anything in it may have changed before that.
    Watched,
}

impl Hint {
    /// Of a write and a move the first stands, so a write is always one to the file that was there
    /// at the last look.
    fn followed_by(self, later: Self) -> Self {
        if self == Self::Changed || later == Self::Watched { later } else { self }
    }
}

/// Each path waits once, in the order of its first hint, so that a busy file starves no other.
pub(crate) struct ChangedPaths {
    queue: Mutex<PathQueue>,
    added: Notify,
    /// Keeps a busy neighbour from waking the source.
    concerns: Box<dyn Fn(&Path) -> bool + Send + Sync>,
}

#[derive(Default)]
struct PathQueue {
    order: VecDeque<Arc<Path>>,
    hints: HashMap<Arc<Path>, Hint>,
    lost_some: bool,
}

impl ChangedPaths {
    pub(crate) fn new(concerns: impl Fn(&Path) -> bool + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            queue: Mutex::default(),
            added: Notify::new(),
            concerns: Box::new(concerns),
        })
    }

    pub(crate) fn add(&self, path: &Path, hint: Hint) {
        let mut queue = lock(&self.queue);
        if let Some(known) = queue.hints.get_mut(path) {
            *known = known.followed_by(hint);
            return;
        }
        if queue.order.len() < MAX_PATHS {
            let path: Arc<Path> = path.into();
            queue.hints.insert(path.clone(), hint);
            queue.order.push_back(path);
        } else {
            queue.lost_some = true;
        }
        self.added.notify_one();
    }

    pub(super) fn add_if_of_concern(&self, path: &Path, hint: Hint) {
        if (self.concerns)(path) {
            self.add(path, hint);
        }
    }

    /// Says that anything may have changed.
    pub(crate) fn add_everything(&self) {
        lock(&self.queue).lost_some = true;
        self.added.notify_one();
    }

    pub(crate) fn pop(&self) -> Option<(Arc<Path>, Hint)> {
        let mut queue = lock(&self.queue);
        let Some(path) = queue.order.pop_front() else {
            queue.order.shrink_to(16);
            queue.hints.shrink_to(16);
            return None;
        };
        queue.hints.remove_entry(&path)
    }

    /// Whether changes went unnoted since this was last asked.
    pub(crate) fn take_lost(&self) -> bool {
        std::mem::take(&mut lock(&self.queue).lost_some)
    }

    /// Waits until something may have been added since this last returned. Cancel safe.
    pub(crate) async fn added(&self) {
        self.added.notified().await;
    }
}
