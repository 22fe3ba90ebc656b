//! An owner's end of the registry: it waits on a [`watch_inbox::Inbox`], which has the rules.

mod delivery;
mod lease;
mod reader;
mod wake;

use watch_inbox::{JobId, Outcome, OwnerEvent, OwnerState, Retry, Take, WakeId};

use crate::LocalRegistry;
use crate::clock::now;
use crate::local::{Address, State};
pub use delivery::Sink;
pub use lease::Lease;
pub use reader::Reader;
pub use wake::{Part, Wake};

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
        self.take(Take::Turn).await.expect("the wait for a turn does not end without a wake").keep()
    }

    /// Waits for a wake. `None` if the owner waits [within its turn](Take::WithinTurn) or
    /// [for free](Take::Free), and nothing can arrive: no such job runs, and nothing is held.
    pub async fn take(&self, how: Take<'_>) -> Option<Lease> {
        let address = &self.address;
        let attempt = |state: &mut State| {
            // Asked first, so that a deadline cannot slip by between the attempt and this.
            let deadline = state.with_inbox(address, |inbox| inbox.poll_timeout(how, now()));
            let wake = state.take_wake(address, |inbox| inbox.poll_wake(how, now()));
            if wake.is_some() || !self.can_arrive(state, how) { Ok(wake) } else { Err(deadline) }
        };
        Some(Lease::new(self, self.registry.wait(attempt).await?))
    }

    /// As [`take`](Self::take), without waiting.
    pub fn try_take(&self, how: Take) -> Option<Lease> {
        let poll = |inbox: &mut watch_inbox::Inbox| inbox.poll_wake(how, now());
        let wake = self.registry.change(|state| state.take_wake(&self.address, poll))?;
        Some(Lease::new(self, wake))
    }

    fn can_arrive(&self, state: &mut State, how: Take) -> bool {
        let (Take::WithinTurn(job) | Take::Free(job)) = how else { return true };
        let job = job.map(JobId::from);
        state.is_running(&self.address.owner, job.as_ref())
            || (matches!(how, Take::WithinTurn(_))
                && state.with_inbox(&self.address, |inbox| inbox.holds(job.as_ref(), now())))
    }

    /// Whose it is.
    pub fn owner(&self) -> &str {
        self.address.owner.as_str()
    }

    /// The owner has dealt with the wake, so it is forgotten.
    pub fn acknowledge(&self, wake: u64) {
        self.conclude(wake, Outcome::Acknowledged);
    }

    /// The wake's turn failed.
    pub fn fail(&self, wake: u64) -> Retry {
        self.conclude(wake, Outcome::Failed).unwrap_or(Retry::WhenAsked)
    }

    /// Ends any backoff and takes up the wakes that were set aside. Returns how many wakes will
    /// be sent again.
    pub fn retry(&self) -> usize {
        self.change(watch_inbox::Inbox::retry)
    }

    /// The owner's turn began or ended.
    pub fn set_busy(&self, busy: bool) {
        let event = if busy { OwnerEvent::Busy } else { OwnerEvent::Idle };
        self.change(|inbox| inbox.handle_owner(event));
    }

    /// A person sent the owner a message, which refills its credits.
    pub fn operator_spoke(&self) {
        self.change(|inbox| inbox.handle_owner(OwnerEvent::Spoke));
    }

    /// A prompt that was not a wake has worked, which shows that the owner is alive.
    pub fn other_prompt_succeeded(&self) {
        self.change(|inbox| inbox.handle_owner(OwnerEvent::Answered));
    }

    /// Sets how the owner reads what a notice leaves out.
    pub fn set_reader(&self, reader: Reader) {
        self.registry.change(|state| state.mailbox(&self.address).set_reader(reader));
    }

    /// The owner's state now.
    pub fn state(&self) -> OwnerState {
        self.registry.change(|state| self.describe(state))
    }

    /// Waits until the owner's state meets `condition`.
    pub async fn until(&self, condition: impl Fn(&OwnerState) -> bool) -> OwnerState {
        let attempt = |state: &mut State| {
            let deadline =
                state.with_inbox(&self.address, |inbox| inbox.poll_timeout(Take::Turn, now()));
            Some(self.describe(state)).filter(&condition).ok_or(deadline)
        };
        self.registry.wait(attempt).await
    }

    fn describe(&self, state: &mut State) -> OwnerState {
        state.with_inbox(&self.address, |inbox| inbox.summary(now()))
    }

    fn conclude(&self, wake: u64, outcome: Outcome) -> Option<Retry> {
        self.change(|inbox| inbox.handle_outcome(WakeId(wake), outcome, now()))
    }

    fn change<T>(&self, change: impl FnOnce(&mut watch_inbox::Inbox) -> T) -> T {
        self.registry.change(|state| {
            state.changed = true;
            state.with_inbox(&self.address, change)
        })
    }
}

#[cfg(test)]
mod tests;
