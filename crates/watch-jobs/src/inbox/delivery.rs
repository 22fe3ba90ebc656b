//! The one loop that takes a wake, triages it and sends it to a sink.

use std::ops::ControlFlow;

use watch_inbox::{Outcome, Take};

use super::{Inbox, Lease};
use crate::Wake;

/// Where an owner's wakes go, such as stdout, a command, an agent or a client's connection.
pub trait Sink {
    /// What it ends a [delivery](Inbox::deliver) with.
    type End;

    /// Waits for a reason to end the delivery. It is polled only between wakes, ahead of the next
    /// one, and must be cancel safe.
    fn interruption(&mut self) -> impl Future<Output = Self::End> {
        std::future::pending()
    }

    /// Whether [triage](crate::Exec::triage) finds the wake not worth a turn.
    fn rejects(&mut self, _wake: &Wake) -> impl Future<Output = bool> {
        async { false }
    }

    /// Hands the wake to the owner, and tells the lease how that went. `Continue` says that the
    /// owner is idle again.
    fn send(&mut self, wake: Lease) -> impl Future<Output = ControlFlow<Self::End>>;
}

impl Inbox {
    /// Sends wakes to `sink` until that ends the delivery. `None` if nothing more
    /// [can arrive](Self::take). If this is cancelled, a wake that is under way comes again.
    pub async fn deliver<S: Sink>(&self, how: Take<'_>, sink: &mut S) -> Option<S::End> {
        loop {
            let mut wake = tokio::select! {
                biased;
                end = sink.interruption() => return Some(end),
                wake = self.take(how) => wake?,
            };
            wake.outcome_if_dropped = Outcome::NotReceived;
            if sink.rejects(&wake).await {
                wake.conclude(Outcome::Dropped);
                continue;
            }
            wake.outcome_if_dropped = Outcome::MaybeReceived;
            match sink.send(wake).await {
                ControlFlow::Break(end) => return Some(end),
                ControlFlow::Continue(()) if how == Take::Turn => self.set_busy(false),
                ControlFlow::Continue(()) => {}
            }
        }
    }
}
