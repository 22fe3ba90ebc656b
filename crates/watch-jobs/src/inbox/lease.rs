//! A wake that has been taken and has no outcome yet.

use std::ops::Deref;

use watch_inbox::Outcome;

use super::Inbox;
use crate::Wake;

const HELD: &str = "a lease has its wake until it is consumed";

/// A [`Wake`] on its way to the owner. If it is dropped, nobody knows whether the owner read it,
/// so what it holds comes again, marked as redelivered.
#[derive(Debug)]
pub struct Lease {
    inbox: Inbox,
    wake: Option<Wake>,
    pub(super) outcome_if_dropped: Outcome,
}

impl Lease {
    pub(super) fn new(inbox: &Inbox, wake: Wake) -> Self {
        Self { inbox: inbox.clone(), wake: Some(wake), outcome_if_dropped: Outcome::MaybeReceived }
    }

    /// Whose wake it is.
    pub fn owner(&self) -> &str {
        self.inbox.owner()
    }

    /// Says how the wake went.
    pub fn conclude(mut self, outcome: Outcome) {
        self.outcome_if_dropped = outcome;
    }

    /// Leaves the wake outstanding, for [`Inbox::acknowledge`] or [`Inbox::fail`]. If neither comes
    /// before a restart, the same wake is sent again at no credit.
    pub fn keep(mut self) -> Wake {
        self.wake.take().expect(HELD)
    }
}

impl Deref for Lease {
    type Target = Wake;

    fn deref(&self) -> &Wake {
        self.wake.as_ref().expect(HELD)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(wake) = &self.wake {
            self.inbox.conclude(wake.id, self.outcome_if_dropped);
        }
    }
}
