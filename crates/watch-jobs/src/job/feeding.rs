//! Gives a block to the listener, in turns if a slow pattern would hold up other watches.

use std::time::Instant;

use tokio::sync::watch;
use watch_core::Listener;

use super::control::{Order, Orders};
use super::observation::{Observation, show_activity, show_tail};
use crate::clock::now;

/// The parts of a job that this takes. The bytes are borrowed from its source.
pub(super) struct Feeding<'a> {
    pub(super) listener: &'a mut Listener,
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
            show_activity(self.observation, self.listener);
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
