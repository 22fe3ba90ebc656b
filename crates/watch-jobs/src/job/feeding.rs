//! Gives a block to the listener, in turns if a slow pattern would hold up other watches.

use std::sync::{Mutex, PoisonError};
use std::time::{Instant, SystemTime};

use tokio::sync::watch;
use watch_core::Listener;

use super::Activity;
use super::control::{Order, Orders};
use super::observation::{Observation, show_tail};
use crate::clock::now;

/// The parts of a job that this takes. The bytes are borrowed from its source.
pub(super) struct Feeding<'a> {
    pub(super) listener: &'a mut Listener,
    pub(super) activity: &'a Mutex<Activity>,
    pub(super) orders: &'a watch::Receiver<Orders>,
    pub(super) observation: &'a watch::Sender<Observation>,
    pub(super) timeout_at: Option<Instant>,
    /// Whether a watch that is over may leave the rest. A sender would take it as received.
    pub(super) may_break_off: bool,
}

impl Feeding<'_> {
    pub(super) async fn feed(self, stream: u64, offset: u64, bytes: &[u8]) {
        let mut taken = 0;
        loop {
            taken += self.listener.handle_some_bytes(
                now(),
                stream,
                offset + taken as u64,
                &bytes[taken..],
            );
            note_activity(self.activity, self.listener);
            if taken == bytes.len() {
                let outcome = match self.listener.has_unsent() {
                    true => "heard lines wait for the linger and the window",
                    false => "no whole line passed the filter",
                };
                let lines_so_far = self.listener.lines_read();
                tracing::debug!(bytes = taken, lines_so_far, "read; {outcome}");
                return;
            }
            tokio::task::yield_now().await;
            let orders = *self.orders.borrow();
            show_tail(self.observation, self.listener, orders.tail_requests);
            let is_over =
                orders.order >= Order::Suspend || self.timeout_at.is_some_and(|at| at <= now());
            if is_over && self.may_break_off {
                return;
            }
        }
    }
}

pub(super) fn note_activity(activity: &Mutex<Activity>, listener: &Listener) {
    let mut activity = activity.lock().unwrap_or_else(PoisonError::into_inner);
    activity.lines = listener.lines_read();
    activity.last_spoke = Some(SystemTime::now());
}
