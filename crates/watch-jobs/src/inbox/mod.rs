//! One inbox serves every kind of owner.

pub(crate) mod mailbox;
pub(crate) mod parcel;
mod reader;
mod shelf;
mod wake;

use std::time::Instant;

use watch_budget::Verdict;

use crate::LocalRegistry;
use crate::clock::now;
use crate::local::{Address, State};
pub use mailbox::Failure;
use mailbox::{Mailbox, Stage};
use parcel::Parcel;
pub use reader::Reader;
pub use wake::{Part, Wake};

/// An owner's state at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct OwnerState {
    /// Whether it is in a turn.
    pub busy: bool,
    /// The ordinary credits that it has.
    pub credits: u32,
    /// Its watches that have not settled.
    pub running: usize,
    /// Notices and settlements that have not gone out in any wake.
    pub held: u64,
    /// Wakes that are under way or wait for another try.
    pub unacknowledged: usize,
    /// Wakes that were set aside.
    pub set_aside: usize,
    /// Turns that have failed in a row.
    pub failures: u32,
    /// Whether what waits may go, and if not, why. `None` if nothing waits.
    pub verdict: Option<Verdict>,
}

/// Where an owner's wakes come from. All its waits are cancel safe and cost nothing while idle.
///
/// An idle owner with credit gets a wake at once. Otherwise notices are held, merged for each
/// watch, and go out together as soon as the gate opens.
#[derive(Debug, Clone)]
pub struct Inbox {
    pub(crate) registry: LocalRegistry,
    pub(crate) address: Address,
}

impl Inbox {
    /// Waits until there is something to say and the budget allows it. The owner is then busy
    /// until [`set_busy(false)`](Self::set_busy).
    pub async fn next_wake(&self) -> Wake {
        self.wait(|state| {
            state.dispatch(&self.address, |mailbox, limits| mailbox.wake(now(), limits))
        })
        .await
    }

    /// As [`next_wake`](Self::next_wake), for an owner that can take notices in mid-turn: while
    /// it is busy, they come without spending a credit.
    pub async fn next_wake_or_mid_turn(&self) -> Wake {
        self.wait(|state| {
            state.dispatch(&self.address, |mailbox, limits| {
                mailbox.inject(limits).or_else(|| mailbox.wake(now(), limits))
            })
        })
        .await
    }

    /// Waits for the next wake of `job`, or of any, whatever the budget, and spends no credit.
    /// `None` if nothing can arrive.
    pub async fn collect(&self, job: Option<&str>) -> Option<Wake> {
        let can_arrive = |state: &State| {
            state.running(&self.address.owner).any(|running| job.is_none_or(|job| job == running))
        };
        self.registry
            .wait(|state| {
                let wake =
                    state.dispatch(&self.address, |mailbox, limits| mailbox.collect(job, limits));
                if wake.is_some() || !can_arrive(state) { Ok(wake) } else { Err(None) }
            })
            .await
    }

    /// As [`collect`](Self::collect), without waiting.
    pub fn try_collect(&self, job: Option<&str>) -> Option<Wake> {
        self.registry.change(|state| {
            state.dispatch(&self.address, |mailbox, limits| mailbox.collect(job, limits))
        })
    }

    /// As [`collect`](Self::collect) for all jobs, but it also waits for jobs that are not armed yet.
    pub async fn collect_any(&self) -> Wake {
        self.wait(|state| {
            state.dispatch(&self.address, |mailbox, limits| mailbox.collect(None, limits))
        })
        .await
    }

    /// The final lines of a job whose [settlement the host announces](crate::Request::announce).
    /// No other wake takes them, unless this one is given back.
    pub fn take_unannounced(&self, job: &str) -> Option<Wake> {
        let is_wanted = |parcel: &Parcel| parcel.reserved && parcel.job.id == job;
        self.registry.change(|state| {
            state.dispatch(&self.address, |mailbox, limits| mailbox.load(limits, is_wanted))
        })
    }

    /// Whose it is.
    #[doc(hidden)]
    pub fn owner(&self) -> &str {
        &self.address.owner
    }

    /// The owner has dealt with the wake, so it is forgotten.
    pub fn acknowledge(&self, wake: u64) {
        self.registry.change(|state| state.acknowledge(&self.address, wake));
    }

    /// The wake's turn failed.
    pub fn fail(&self, wake: u64) -> Failure {
        self.change(|mailbox| mailbox.fail(wake, now()))
    }

    /// The owner did not get the wake, or may not have: what it held is held again, and marked
    /// as redelivered if `maybe_seen`.
    pub fn give_back(&self, wake: u64, maybe_seen: bool) {
        self.change(|mailbox| mailbox.give_back(wake, maybe_seen));
    }

    /// Sends again the wakes that were set aside, ends any backoff, and returns their number.
    pub fn retry(&self) -> usize {
        self.change(Mailbox::retry)
    }

    /// The owner's turn began or ended.
    pub fn set_busy(&self, busy: bool) {
        self.change(|mailbox| mailbox.gate.set_busy(busy));
    }

    /// A person sent the owner a message, which refills its credits.
    pub fn operator_spoke(&self) {
        self.change(|mailbox| mailbox.gate.handle_operator_message());
    }

    /// A prompt that was not a wake has worked, which shows that the owner is alive.
    #[doc(hidden)]
    pub fn other_prompt_succeeded(&self) {
        self.change(Mailbox::succeed);
    }

    /// Sets how the owner reads what a notice leaves out.
    pub fn set_reader(&self, reader: Reader) {
        self.change(|mailbox| mailbox.reader = reader);
    }

    /// The owner's state now.
    pub fn state(&self) -> OwnerState {
        self.registry.change(|state| self.describe(state))
    }

    /// Waits until the owner's state meets `condition`.
    pub async fn until(&self, condition: impl Fn(&OwnerState) -> bool) -> OwnerState {
        self.wait(|state| Some(self.describe(state)).filter(&condition)).await
    }

    fn describe(&self, state: &mut State) -> OwnerState {
        let (running, mailbox) =
            (state.running(&self.address.owner).count(), state.mailbox(&self.address));
        let set_aside = mailbox.at(Stage::SetAside).count();
        OwnerState {
            busy: mailbox.gate.is_busy(),
            credits: mailbox.gate.credits(now()),
            running,
            held: mailbox.shelf.held().map(|parcel| parcel.notices.max(1)).sum(),
            unacknowledged: mailbox.outstanding.len() - set_aside,
            set_aside,
            failures: mailbox.gate.failures(),
            verdict: mailbox.verdict(now()),
        }
    }

    /// Tries again whenever the registry changes or the gate's deadline comes.
    async fn wait<T>(&self, mut attempt: impl FnMut(&mut State) -> Option<T>) -> T {
        self.registry
            .wait(|state| {
                // Asked first, so that a deadline cannot slip by between the attempt and this.
                let deadline: Option<Instant> =
                    state.mailbox(&self.address).verdict(now()).and_then(Verdict::deadline);
                attempt(state).ok_or(deadline)
            })
            .await
    }

    fn change<T>(&self, change: impl FnOnce(&mut Mailbox) -> T) -> T {
        self.registry.change(|state| change(state.touch_mailbox(&self.address)))
    }
}

#[cfg(test)]
mod tests;
