//! An owner's end of the registry: it waits on a [`watch_inbox::OwnerInbox`], which has the rules.

mod delivery;
mod lease;

use watch_budget::Cost;
use watch_inbox::{Address, Hub, Outcome, OwnerState, Reader, Retry, Take, Wake};

use crate::clock::now;
use crate::{LocalRegistry, Request};
pub use delivery::Sink;
pub use lease::Lease;

/// Where an owner's wakes come from. All its waits are cancel safe and cost nothing while idle.
///
/// An idle owner with credit gets a wake at once. Otherwise notices are held, merged for each
/// watch, and go out together as soon as the gate opens.
#[derive(Debug, Clone)]
pub struct Inbox {
    registry: LocalRegistry,
    address: Address,
}

impl LocalRegistry {
    /// An owner's inbox.
    pub fn inbox(&self, owner: &str) -> Inbox {
        Inbox { registry: self.clone(), address: Address::of(owner) }
    }

    /// A second inbox with a copy of all that an owner's jobs say from now on, for a host that
    /// shows events as they happen. Take its wakes [for free](Take::Free).
    pub fn mirror(&self, owner: &str) -> Inbox {
        let address = Address::of(owner).mirror();
        self.with_hub(|hub| hub.with_inbox(&address, |_| ()));
        Inbox { registry: self.clone(), address }
    }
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
        let attempt = |hub: &mut Hub<Request>| match hub.poll_wake(&self.address, how) {
            None if hub.can_arrive(self.owner(), how) => Err(hub.poll_timeout(&self.address, how)),
            wake => Ok(wake),
        };
        Some(Lease::new(self, self.registry.wait(|state| attempt(&mut state.hub)).await?))
    }

    /// As [`take`](Self::take), without waiting.
    pub fn try_take(&self, how: Take) -> Option<Lease> {
        Some(Lease::new(self, self.registry.with_hub(|hub| hub.poll_wake(&self.address, how))?))
    }

    /// Whose it is.
    pub fn owner(&self) -> &str {
        self.address.owner()
    }

    /// The owner has dealt with the wake, so it is forgotten.
    pub fn acknowledge(&self, wake: u64) {
        self.conclude(wake, Outcome::Acknowledged);
    }

    /// The wake's turn failed.
    pub fn fail(&self, wake: u64) -> Retry {
        self.conclude(wake, Outcome::Failed).unwrap_or(Retry::WhenAsked)
    }

    /// The wake's turn did not deal with it, so it waits for [`retry`](Self::retry).
    pub fn set_aside(&self, wake: u64) {
        self.conclude(wake, Outcome::Unhandled);
    }

    /// The owner has just spent this much, in its own currency.
    pub fn add_cost(&self, amount: f64) {
        self.change(|inbox| inbox.add_cost(Cost::new(amount), now()));
    }

    /// Ends any backoff and takes up the wakes that were set aside. Returns how many wakes will
    /// be sent again.
    pub fn retry(&self) -> usize {
        self.change(watch_inbox::OwnerInbox::retry)
    }

    /// The owner's turn began or ended.
    pub fn set_busy(&self, busy: bool) {
        self.change(|inbox| inbox.set_busy(busy));
    }

    /// A person sent the owner a message, which refills its credits.
    pub fn operator_spoke(&self) {
        self.change(|inbox| inbox.handle_operator_message());
    }

    /// A prompt that was not a wake has worked, which shows that the owner is alive.
    pub fn other_prompt_succeeded(&self) {
        self.change(|inbox| inbox.note_success());
    }

    /// Sets how the owner reads what a notice leaves out.
    pub fn set_reader(&self, reader: Reader) {
        self.change(|inbox| inbox.set_reader(reader));
    }

    /// The owner's state now.
    pub fn state(&self) -> OwnerState {
        self.registry.with_hub(|hub| hub.with_inbox(&self.address, |inbox| inbox.summary(now())))
    }

    /// Waits until the owner's state meets `condition`.
    pub async fn until(&self, condition: impl Fn(&OwnerState) -> bool) -> OwnerState {
        let attempt = |inbox: &mut watch_inbox::OwnerInbox| {
            let deadline = inbox.poll_timeout(Take::Turn, now());
            Some(inbox.summary(now())).filter(&condition).ok_or(deadline)
        };
        self.registry.wait(|state| state.hub.with_inbox(&self.address, attempt)).await
    }

    fn conclude(&self, wake: u64, outcome: Outcome) -> Option<Retry> {
        self.change(|inbox| inbox.handle_outcome(wake, outcome, now()))
    }

    fn change<T>(&self, change: impl FnOnce(&mut watch_inbox::OwnerInbox) -> T) -> T {
        self.registry.change(|state| {
            state.changed = true;
            state.hub.with_inbox(&self.address, change)
        })
    }
}
