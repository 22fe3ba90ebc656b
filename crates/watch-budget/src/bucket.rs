//! A token bucket.

use std::time::{Duration, Instant};

#[derive(Debug, Clone, Default)]
pub(crate) struct Bucket {
    /// Credits missing from a full bucket.
    pub(crate) spent: u32,
    /// When one comes back. The clock starts at the first spend and keeps its remainder.
    pub(crate) next_credit: Option<Instant>,
}

impl Bucket {
    /// The bucket at `now`. A `refill` of zero returns nothing.
    pub(crate) fn at(&self, now: Instant, refill: Duration) -> Self {
        if self.spent == 0 || refill.is_zero() {
            return Self { spent: self.spent, next_credit: None };
        }
        let next = self.next_credit.unwrap_or(now + refill);
        let returned = now
            .checked_duration_since(next)
            .map_or(0, |late| 1 + late.as_nanos() / refill.as_nanos());
        match u32::try_from(returned).ok().filter(|&returned| returned < self.spent) {
            Some(returned) => {
                Self { spent: self.spent - returned, next_credit: Some(next + refill * returned) }
            }
            None => Self::default(),
        }
    }

    pub(crate) fn spend(&mut self, now: Instant, refill: Duration) {
        *self = self.at(now, refill);
        self.spent += 1;
        *self = self.at(now, refill);
    }
}
