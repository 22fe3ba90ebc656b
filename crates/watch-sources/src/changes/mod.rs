//! Tells a file source when to look: at once on a file event, and otherwise by a slow check.
//!
//! One thread serves the whole process. It also adds and removes the watches, because `notify`
//! answers such a request only when its queue is empty, and a flood must not stall the runtime.

mod bell;
mod hub;
mod slow_check;
mod target;
mod watches;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use self::bell::Bell;
use self::hub::Request;
pub(crate) use self::target::{Target, descriptor_path};

/// One source's standing with the shared thread. Dropping it frees its watches.
pub(crate) struct Subscription {
    bell: Arc<Bell>,
    hub: Sender<Request>,
    targets: Vec<Target>,
}

impl Subscription {
    pub(crate) fn new(path: PathBuf, file_events: bool, interval: Duration) -> io::Result<Self> {
        let bell = Arc::new(Bell::new());
        let hub = hub::connect()?;
        let _ = hub.send(Request::Join { bell: bell.clone(), path, file_events, interval });
        Ok(Self { bell, hub, targets: Vec::new() })
    }

    /// Waits until something may have changed since this last returned. Cancel safe.
    pub(crate) async fn changed(&self) {
        self.bell.rung().await;
    }

    /// Whether a name has changed, which can end a watch, since this was last asked.
    pub(crate) fn take_moved(&self) -> bool {
        self.bell.take_moved()
    }

    /// Replaces what is watched, and with `renew` watches even the same targets afresh. The bell
    /// rings once they are in place, so that nothing falls into the gap.
    pub(crate) fn watch(&mut self, targets: Vec<Target>, renew: bool) {
        if renew || targets != self.targets {
            self.targets.clone_from(&targets);
            if self.bell.replace_wish(Some(targets)).is_none() {
                let _ = self.hub.send(Request::Update(self.bell.id));
            }
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let _ = self.hub.send(Request::Leave(self.bell.id));
    }
}
