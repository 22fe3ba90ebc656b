//! The flags that set limits.

use clap::Args;
use watch_jobs::{Limits, Span};

#[derive(Debug, Default, PartialEq, Args)]
#[command(next_help_heading = "Batching")]
struct Batching {
    /// At most one notice in this time, and no heard line waits longer [default: 300ms]
    #[arg(long, value_name = "D")]
    window: Option<Span>,
    /// Send earlier, once nothing more has been heard for this long [default: 20ms]
    #[arg(long, value_name = "D")]
    linger: Option<Span>,
    /// Cap on a whole notice; at least 256 [default: 4096]
    #[arg(long, value_name = "N")]
    max_notice_bytes: Option<usize>,
    /// Heard lines kept for reading; at least 1024 [default: 65536]
    #[arg(long, value_name = "N")]
    backlog_bytes: Option<usize>,
}

#[derive(Debug, Default, PartialEq, Args)]
#[command(next_help_heading = "Budget")]
pub(crate) struct Budget {
    /// How many wakes may come in a burst; 0 never wakes [default: 3]
    #[arg(long, value_name = "N")]
    pub(crate) wakes: Option<u32>,
    /// Time to regain one credit; 0: never [default: 60s]
    #[arg(long, value_name = "D")]
    pub(crate) wake_refill: Option<Span>,
    /// Further credits that only urgent lines and a job's end may spend [default: 2]
    #[arg(long, value_name = "N")]
    pub(crate) urgent_wakes: Option<u32>,
    /// A hard cap for any 24 hours, retries included [default: none]
    #[arg(long, value_name = "N")]
    pub(crate) max_wakes_per_day: Option<u32>,
    /// Cap on one wake, however many notices it carries; at least 512 [default: 16384]
    #[arg(long, value_name = "N")]
    pub(crate) max_wake_bytes: Option<usize>,
}

/// The limits of a server that runs without a daemon.
#[derive(Debug, Default, PartialEq, Args)]
pub(crate) struct ServerLimits {
    /// The max_events of a watch that a model arms without one [default: none; a cooldown after 50 notices]
    #[arg(long, value_name = "N")]
    max_events: Option<u64>,
    /// How many watches may run at once [default: 8]
    #[arg(long, value_name = "N")]
    max_watches: Option<usize>,
    #[command(flatten)]
    batching: Batching,
    #[command(flatten)]
    budget: Budget,
}

impl Budget {
    /// Whether any flag that rations wakes was given.
    pub(crate) fn rations(&self) -> bool {
        *self != Self { max_wake_bytes: self.max_wake_bytes, ..Self::default() }
    }

    pub(crate) fn limits(&self) -> Limits {
        self.applied_to(Limits::default())
    }

    pub(crate) fn applied_to(&self, mut limits: Limits) -> Limits {
        limits.wakes = self.wakes.unwrap_or(limits.wakes);
        limits.wake_refill = self.wake_refill.unwrap_or(limits.wake_refill);
        limits.urgent_wakes = self.urgent_wakes.unwrap_or(limits.urgent_wakes);
        limits.max_wakes_per_day = self.max_wakes_per_day.unwrap_or(limits.max_wakes_per_day);
        limits.max_wake_bytes = self.max_wake_bytes.or(limits.max_wake_bytes);
        limits
    }
}

impl ServerLimits {
    pub(crate) fn limits(&self) -> Limits {
        let (mut limits, batching) = (self.budget.limits(), &self.batching);
        limits.window = batching.window.unwrap_or(limits.window);
        limits.linger = batching.linger.unwrap_or(limits.linger);
        limits.max_notice_bytes = batching.max_notice_bytes.unwrap_or(limits.max_notice_bytes);
        limits.backlog_bytes = batching.backlog_bytes.unwrap_or(limits.backlog_bytes);
        limits.max_events = self.max_events;
        limits.max_watches = self.max_watches.unwrap_or(limits.max_watches);
        limits
    }
}
