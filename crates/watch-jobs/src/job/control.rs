//! The handle on a running watch.

use std::time::SystemTime;

use tokio::sync::watch;
use watch_core::ReadyTeller;
use watch_sources::SourceHealth;

use super::observation::Observation;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Order {
    #[default]
    Listen,
    Pause,
    Suspend,
    Disarm,
}

/// All that a running watch is told.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Orders {
    pub(super) order: Order,
    /// The source's position up to which lines are safe. `None` if the registry does not say, so
    /// that a report is safe once the registry has it.
    pub(super) confirmed: Option<u64>,
    /// The position up to which lines are committed, and so wait only for the disk.
    pub(super) committed: u64,
    /// The registry's store is failing.
    pub(super) cannot_save: bool,
    pub(super) tail_requests: u64,
    pub(super) ready_teller: ReadyTeller,
}

impl Orders {
    /// Whether the lines up to this position of the source are safe.
    pub(super) fn has_confirmed(&self, position: u64) -> bool {
        self.confirmed.is_none_or(|safe| safe >= position)
    }
}

/// What a watch has read so far, heard or not.
#[derive(Debug, Clone, Copy, Default)]
pub struct Activity {
    /// Lines read.
    pub lines: u64,
    /// When the source last said anything.
    pub last_spoke: Option<SystemTime>,
}

/// Steers a running watch. Dropping the last clone disarms it.
#[derive(Debug, Clone)]
pub struct Control {
    pub(super) orders: watch::Sender<Orders>,
    pub(super) health: watch::Receiver<SourceHealth>,
    pub(super) observation: watch::Receiver<Observation>,
}

impl Control {
    /// Ends the watch: it reports what it has heard, settles `killed` and stops its source.
    pub fn disarm(&self) {
        self.order(Order::Disarm);
    }

    /// Stops the watch without a settlement, after a last report, so that it can be resumed.
    pub fn suspend(&self) {
        self.order(Order::Suspend);
    }

    /// Stops reading the source, or goes on. A paused command blocks on its full pipe.
    pub fn set_paused(&self, paused: bool) {
        self.order(if paused { Order::Pause } else { Order::Listen });
    }

    /// Waits until the watch is over and its processes are gone.
    pub async fn stopped(&self) {
        self.orders.closed().await;
    }

    /// What it has read so far.
    pub fn activity(&self) -> Activity {
        self.observation.borrow().activity
    }

    /// Whether its source has anything to listen to, now and later.
    pub fn health(&self) -> watch::Receiver<SourceHealth> {
        self.health.clone()
    }

    pub(crate) fn set_cannot_save(&self, cannot_save: bool) {
        self.orders.send_modify(|orders| orders.cannot_save = cannot_save);
    }

    pub(crate) fn has_stopped(&self) -> bool {
        self.orders.is_closed()
    }

    pub(crate) fn note_committed(&self, position: u64) {
        self.orders.send_if_modified(|orders| {
            orders.committed = position;
            // Nobody waits for this.
            false
        });
    }

    /// The lines up to this position of the source are safe. From the first call on, no others are.
    pub(crate) fn confirm(&self, position: u64) {
        self.orders.send_modify(|orders| orders.confirmed = orders.confirmed.max(Some(position)));
    }

    /// An order to stop cannot be taken back.
    fn order(&self, order: Order) {
        self.orders.send_if_modified(|orders| {
            let is_new = orders.order < Order::Suspend && orders.order != order;
            if is_new {
                orders.order = order;
            }
            is_new
        });
    }
}
