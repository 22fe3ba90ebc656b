//! What an owner's turns have cost in the last 24 hours.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::caps::DAY;

const PARTS_IN_ONE: f64 = 1e9;
/// Costs that fall this close together are kept as one, so that a day of them stays small.
const GRAIN: Duration = Duration::from_secs(10 * 60);

/// An amount in the owner's own currency, in whole billionths so that sums are exact.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Cost(pub(crate) u64);

impl Cost {
    /// What is negative, or no number, is nothing.
    pub fn new(amount: f64) -> Self {
        Self((amount * PARTS_IN_ONE).round() as u64)
    }

    /// As a number.
    pub fn amount(self) -> f64 {
        self.0 as f64 / PARTS_IN_ONE
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Spending {
    /// When each cost stops counting, the soonest first.
    pub(crate) costs: VecDeque<(Instant, Cost)>,
    /// What was spent before the latest wake, back to the one before it; and since.
    pub(crate) last_turns: [Cost; 2],
}

impl Spending {
    pub(crate) fn add(&mut self, cost: Cost, now: Instant) {
        self.last_turns[1].0 = self.last_turns[1].0.saturating_add(cost.0);
        self.costs.retain(|&(until, _)| until > now);
        match self.costs.back_mut() {
            Some((until, sum)) if *until >= now + DAY => sum.0 = sum.0.saturating_add(cost.0),
            _ => self.costs.push_back((now + DAY + GRAIN, cost)),
        }
    }

    pub(crate) fn begin_turn(&mut self) {
        self.last_turns = [self.last_turns[1], Cost::default()];
    }

    /// The cheaper of the last two, so that one long turn does not speak for all.
    pub(crate) fn likely_turn(&self) -> u64 {
        self.last_turns[0].0.min(self.last_turns[1].0)
    }

    pub(crate) fn total(&self, now: Instant) -> Cost {
        let counting = self.costs.iter().filter(|&&(until, _)| until > now);
        Cost(counting.fold(0, |sum, (_, cost)| cost.0.saturating_add(sum)))
    }

    /// Until when `limit` or more has been spent. `None` if less has at `now`.
    pub(crate) fn reaches_until(&self, limit: u64, now: Instant) -> Option<Instant> {
        let mut sum = 0_u64;
        let reaching = self.costs.iter().rev().find(|(_, cost)| {
            sum = sum.saturating_add(cost.0);
            sum >= limit
        });
        reaching.map(|&(until, _)| until).filter(|&until| until > now)
    }
}
