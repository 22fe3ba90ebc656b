//! A gate's state without instants, so that it can outlive the process.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::bucket::Bucket;
use crate::cost::Cost;
use crate::gate::{Gate, Policy};

/// What a [`Gate`] has spent. Its times are milliseconds from the moment it was taken.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    credits: (u32, Option<u64>),
    reserve: (u32, Option<u64>),
    today: Vec<u64>,
    failures: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    costs: Vec<(u64, Cost)>,
    #[serde(default)]
    last_turns: [Cost; 2],
}

impl Gate {
    /// Its state at `now`. Store the wall-clock time with it.
    pub fn snapshot(&self, now: Instant) -> Snapshot {
        let millis = |until: Instant| {
            until.saturating_duration_since(now).as_nanos().div_ceil(1_000_000) as u64
        };
        let bucket = |bucket: &Bucket| {
            let bucket = bucket.at(now, self.policy.refill);
            (bucket.spent, bucket.next_credit.map(millis))
        };
        Snapshot {
            credits: bucket(&self.credits),
            reserve: bucket(&self.reserve),
            today: self.today.iter().copied().map(millis).collect(),
            failures: self.backoff.failures,
            costs: self.spending.costs.iter().map(|&(until, cost)| (millis(until), cost)).collect(),
            last_turns: self.spending.last_turns,
        }
    }

    /// The gate as it is `elapsed` after `snapshot` was taken. Only that time has earned credit.
    /// A backoff is over, since a restart often follows a repair, but its length is remembered.
    pub fn restore(policy: Policy, snapshot: &Snapshot, elapsed: Duration, now: Instant) -> Self {
        let bucket = |&(spent, next): &(u32, Option<u64>), size: u32| {
            let next_credit =
                next.map(|millis| now + Duration::from_millis(millis).min(policy.refill));
            let later =
                Bucket { spent: spent.min(size), next_credit }.at(now + elapsed, policy.refill);
            Bucket { next_credit: later.next_credit.map(|next| next - elapsed), ..later }
        };
        let until = |millis| Some(now + Duration::from_millis(millis).checked_sub(elapsed)?);
        let costs =
            snapshot.costs.iter().filter_map(|&(millis, cost)| Some((until(millis)?, cost)));
        let mut gate = Self::new(policy);
        gate.credits = bucket(&snapshot.credits, policy.wakes);
        gate.reserve = bucket(&snapshot.reserve, policy.urgent_reserve);
        gate.today = snapshot.today.iter().copied().filter_map(until).collect();
        gate.spending.costs = costs.collect();
        gate.spending.last_turns = snapshot.last_turns;
        gate.backoff.failures = snapshot.failures;
        gate
    }
}
