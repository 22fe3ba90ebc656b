//! Decides when an AI agent may be woken.
//!
//! A [`Gate`] holds one owner's token bucket, urgent reserve, daily caps and retry backoff. It
//! knows nothing of what a wake says, does no IO and reads no clock: the caller passes instants.
//!
//! ```
//! use std::time::{Duration, Instant};
//! use watch_budget::{Gate, Need, Policy, GateVerdict};
//!
//! let mut policy = Policy::default();
//! (policy.wakes, policy.refill) = (1, Duration::from_secs(60));
//! let mut gate = Gate::new(policy);
//!
//! let now = Instant::now();
//! assert_eq!(gate.try_wake(now, Need::Ordinary), GateVerdict::Open);
//! gate.set_busy(false);
//! assert_eq!(gate.try_wake(now, Need::Ordinary), GateVerdict::NoCredit(Some(now + policy.refill)));
//! assert_eq!(gate.try_wake(now, Need::Urgent), GateVerdict::Open);
//! ```

mod backoff;
mod bucket;
mod caps;
mod cost;
mod gate;
mod snapshot;

pub use backoff::Backoff;
pub use cost::Cost;
pub use gate::{Gate, GateVerdict, LONGEST_BACKOFF, Need, Policy};
pub use snapshot::Snapshot;
