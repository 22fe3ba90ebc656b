//! Tells a file source when to look: at once on a file event, and otherwise by a slow check.
//!
//! One thread, the monitor, serves all local files. It also adds and removes the watches, because
//! `notify` answers such a request only when its queue is empty, and a flood must not stall the
//! runtime.

mod changed_paths;
mod monitor;
mod path_member;
mod rota;
mod signal;
mod slow_check;
mod target;
mod watches;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

pub(crate) use self::changed_paths::{ChangedPaths, Hint};
pub(crate) use self::monitor::Monitor;
use self::monitor::{GlobMember, MonitorRequest};
use self::path_member::PathMember;
use self::signal::ChangeSignal;
pub(crate) use self::target::{Target, descriptor_path};
use crate::lock;

/// Between slow checks. It leaves time for the check itself within the promised five seconds.
pub(crate) const CHECK_INTERVAL: Duration = Duration::from_millis(4500);

/// Runs with each slow check, until it has something to tell the user.
pub(crate) type Adviser = Box<dyn FnMut() -> Option<String> + Send>;

/// Runs with each slow check, and notes the paths that have changed since the last.
pub(crate) type FolderCheck = Box<dyn FnMut(&ChangedPaths) + Send>;

/// How a source learns of changes.
#[derive(Clone)]
pub(crate) struct Monitoring {
    pub monitor: Monitor,
    pub file_events: bool,
    pub interval: Duration,
}

/// One path's standing with the monitor. Dropping it frees its watches.
pub(crate) struct PathSubscription {
    signal: Arc<ChangeSignal>,
    monitor: Monitor,
    targets: Arc<[Target]>,
}

/// A glob's standing with the monitor. Dropping it frees its watches.
pub(crate) struct FolderSubscription {
    id: u64,
    monitor: Monitor,
}

impl Monitoring {
    /// With `forward`, changes are noted there and [`PathSubscription::changed`] never returns.
    pub(crate) fn subscribe(
        &self,
        path: &Path,
        forward: Option<&Arc<ChangedPaths>>,
        adviser: Option<Adviser>,
    ) -> PathSubscription {
        let signal =
            Arc::new(ChangeSignal::new(forward.map(|changed| (changed.clone(), path.into()))));
        let member = PathMember::new(path, signal.clone(), self, adviser);
        self.monitor.send(MonitorRequest::Join(Box::new(member)));
        PathSubscription { signal, monitor: self.monitor.clone(), targets: Arc::default() }
    }

    pub(crate) fn subscribe_to_folders(
        &self,
        changed: &Arc<ChangedPaths>,
        check: FolderCheck,
    ) -> FolderSubscription {
        let id = signal::new_id();
        let member = GlobMember {
            changed: changed.clone(),
            folders: HashMap::new(),
            links: HashMap::new(),
            file_events: self.file_events,
            interval: self.interval,
            check,
        };
        self.monitor.send(MonitorRequest::JoinWithFolders(id, member));
        FolderSubscription { id, monitor: self.monitor.clone() }
    }
}

impl PathSubscription {
    /// Waits until something may have changed since this last returned. Cancel safe.
    pub(crate) fn changed(&self) -> impl Future<Output = ()> {
        self.signal.raised.notified()
    }

    /// Whether a name has changed, which can end a watch, since this was last asked.
    pub(crate) fn take_moved(&self) -> bool {
        self.signal.moved.swap(false, Ordering::AcqRel)
    }

    pub(crate) fn take_advice(&self) -> Option<String> {
        lock(&self.signal.advice).take()
    }

    /// Replaces what is watched, and with `renew` watches even the same targets afresh. The signal
    /// is raised once they are in place, so that nothing falls into the gap.
    pub(crate) fn watch(&mut self, targets: Vec<Target>, renew: bool) {
        if renew || *targets != *self.targets {
            self.targets = targets.into();
            if self.signal.replace_pending(Some(self.targets.clone())).is_none() {
                self.monitor.send(MonitorRequest::Update(self.signal.id));
            }
        }
    }
}

impl FolderSubscription {
    /// Watches a folder's entries, afresh if it was watched. [`Hint::Watched`] follows.
    pub(crate) fn watch(&self, folder: PathBuf) {
        self.monitor.send(MonitorRequest::WatchFolder(self.id, folder));
    }

    /// Reports what happens to the file at `real` as happening to `link`. `None` ends that.
    pub(crate) fn watch_link(&self, link: Arc<Path>, real: Option<PathBuf>) {
        self.monitor.send(MonitorRequest::WatchLink(self.id, link, real));
    }

    pub(crate) fn unwatch(&self, folder: PathBuf) {
        self.monitor.send(MonitorRequest::UnwatchFolder(self.id, folder));
    }
}

impl Drop for PathSubscription {
    fn drop(&mut self) {
        self.monitor.send(MonitorRequest::Leave(self.signal.id));
    }
}

impl Drop for FolderSubscription {
    fn drop(&mut self) {
        self.monitor.send(MonitorRequest::Leave(self.id));
    }
}
