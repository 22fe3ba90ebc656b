//! What a running watch shows its [`Control`] besides its reports.

use std::collections::BTreeMap;
use std::time::SystemTime;

use tokio::sync::watch;
use watch_core::{FleetHost, Listener, ReadyTeller};

use super::{Activity, Control};

#[derive(Debug, Default)]
pub(super) struct Observation {
    pub(super) activity: Activity,
    /// The source's last lines, as of the latest request for them or the watch's end.
    tail: Vec<String>,
    tail_requests_answered: u64,
    /// The words for being ready, once it is.
    pub(super) ready_text: Option<String>,
    pub(super) obstacle: Option<String>,
    pub(super) stop_remarks: Vec<String>,
    pub(super) hosts: BTreeMap<String, FleetHost>,
}

/// Nobody waits for this, so nobody is notified.
pub(super) fn show_activity(shown: &watch::Sender<Observation>, listener: &Listener) {
    shown.send_if_modified(|shown| {
        shown.activity.lines = listener.lines_read();
        shown.activity.last_spoke = Some(SystemTime::now());
        false
    });
}

/// Masking the tail takes time, so it is only shown when it has been asked for.
pub(super) fn show_tail(shown: &watch::Sender<Observation>, listener: &Listener, requests: u64) {
    if requests > shown.borrow().tail_requests_answered {
        shown.send_modify(|shown| {
            shown.tail = listener.tail(usize::MAX);
            shown.tail_requests_answered = requests;
        });
    }
}

impl Control {
    /// Up to `count` of the source's last lines, heard or not, as [`Listener::tail`] gives them.
    pub async fn tail(&self, count: usize) -> Vec<String> {
        self.orders.send_modify(|orders| orders.tail_requests += 1);
        let request = self.orders.borrow().tail_requests;
        let mut observation = self.observation.clone();
        // A watch that is over has left its last tail.
        let _ = observation.wait_for(|shown| shown.tail_requests_answered >= request).await;
        let tail = &observation.borrow().tail;
        tail[tail.len().saturating_sub(count)..].to_vec()
    }

    /// What it took to end its command, once it has [stopped](Self::stopped), if SIGTERM did not do.
    pub fn stop_remarks(&self) -> Vec<String> {
        self.observation.borrow().stop_remarks.clone()
    }

    /// Why its port, URL or file is not ready yet.
    pub(crate) fn obstacle(&self) -> Option<String> {
        self.observation.borrow().obstacle.clone()
    }

    /// Takes it upon the caller to say that the watch is ready, so that no notice does.
    pub(crate) fn wait_for_ready(&self) -> ReadyWait {
        self.orders.send_modify(|orders| orders.ready_teller = ReadyTeller::Waiter);
        ReadyWait { control: self.clone(), has_told: false }
    }
}

/// Dropped before the watch is ready, it leaves the telling to a notice again.
#[derive(Debug)]
pub(crate) struct ReadyWait {
    control: Control,
    has_told: bool,
}

impl ReadyWait {
    /// The words for it. `None` if the watch is over first. Cancel safe.
    pub(crate) async fn ready(&mut self) -> Option<String> {
        let shown = self.control.observation.wait_for(|shown| shown.ready_text.is_some()).await;
        let text = shown.ok()?.ready_text.clone();
        self.has_told = true;
        text
    }
}

impl Drop for ReadyWait {
    fn drop(&mut self) {
        if !self.has_told {
            self.control.orders.send_modify(|orders| orders.ready_teller = ReadyTeller::LateNotice);
        }
    }
}
