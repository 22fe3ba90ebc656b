//! The bounds on watches and wakes.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use watch_budget::{Cost, Policy};
use watch_core::Settings;
use watch_inbox::Rules;

use super::{Refusal, Span};

const MAX_BYTES: usize = 64 << 20;

/// The bounds on watches and wakes. Start from the default and set fields.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// At most one notice a window, and no heard line waits longer.
    pub window: Span,
    /// Send earlier, once nothing more has been heard for this long.
    pub linger: Span,
    /// The cap on a whole notice. At least 256.
    pub max_notice_bytes: usize,
    /// The cap on one wake. At least 512. Default: 16384, or more if one notice may need it.
    pub max_wake_bytes: Option<usize>,
    /// Heard lines kept for reading; the oldest go first. At least 1024.
    pub backlog_bytes: usize,
    /// A queued source is paused while this much of it waits. At least 1024.
    pub max_queue_bytes: usize,
    /// The `max_events` of a watch that a model arms without one. Default: a cooldown after 50.
    pub max_events: Option<u64>,
    /// How many watches one owner may run.
    pub max_watches: usize,
    /// How many wakes may come in a burst. 0 never wakes.
    pub wakes: u32,
    /// The time to regain one credit. 0: only an operator's message refills.
    pub wake_refill: Span,
    /// Further credits that only urgent lines and a job's end may spend.
    pub urgent_wakes: u32,
    /// A hard cap for any 24 hours, retries included. 0: only the refill rate limits it.
    pub max_wakes_per_day: u32,
    /// No wake goes once the agent says that 24 hours have cost this much, in its currency. 0: none.
    pub max_cost_per_day: f64,
}

impl Default for Limits {
    fn default() -> Self {
        let (settings, policy) = (Settings::default(), Policy::default());
        Self {
            window: Span(settings.window),
            linger: Span(settings.linger),
            max_notice_bytes: settings.max_notice_bytes,
            max_wake_bytes: None,
            backlog_bytes: settings.backlog_bytes,
            max_queue_bytes: Rules::default().max_queue_bytes,
            max_events: None,
            max_watches: Rules::default().max_watches,
            wakes: policy.wakes,
            wake_refill: Span(policy.refill),
            urgent_wakes: policy.urgent_reserve,
            max_wakes_per_day: policy.max_per_day,
            max_cost_per_day: policy.max_cost_per_day.amount(),
        }
    }
}

impl Limits {
    /// Refuses a value that is out of range.
    pub fn validate(&self) -> Result<(), Refusal> {
        let day = Span(Duration::ZERO)..=Span(Duration::from_secs(86_400));
        within("window", self.window, day.clone())?;
        within("linger", self.linger, day)?;
        within("max_notice_bytes", self.max_notice_bytes, 256..=MAX_BYTES)?;
        self.max_wake_bytes
            .map_or(Ok(()), |bytes| within("max_wake_bytes", bytes, 512..=2 * MAX_BYTES))?;
        within("backlog_bytes", self.backlog_bytes, 1024..=MAX_BYTES)?;
        within("max_queue_bytes", self.max_queue_bytes, 1024..=16 * MAX_BYTES)?;
        within("max_watches", self.max_watches, 1..=100_000)?;
        within("max_cost_per_day", self.max_cost_per_day, 0.0..=1e9)?;
        within("max_wakes_per_day", self.max_wakes_per_day, 0..=100_000)
    }

    /// What these limits tell an inbox.
    pub fn rules(&self) -> Rules {
        let Self { max_wake_bytes, max_queue_bytes, max_watches, .. } = *self;
        let mut policy = Policy::default();
        policy.wakes = self.wakes;
        policy.refill = self.wake_refill.0;
        policy.urgent_reserve = self.urgent_wakes;
        policy.max_per_day = self.max_wakes_per_day;
        policy.max_cost_per_day = Cost::new(self.max_cost_per_day);
        Rules { policy, max_wake_bytes, max_queue_bytes, max_watches }
    }
}

pub(super) fn within<T: PartialOrd + Display>(
    key: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), Refusal> {
    let (least, most) = (range.start(), range.end());
    match range.contains(&value) {
        true => Ok(()),
        false => Err(Refusal::new(format!(
            "`{key}` is {value}; it must be at least {least} and at most {most}"
        ))),
    }
}
