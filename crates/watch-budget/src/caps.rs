//! The daily caps, on wakes and on cost, and how much of each a wake may use.

use std::time::{Duration, Instant};

use crate::{Cost, Gate, GateVerdict, Need};

pub(crate) const DAY: Duration = Duration::from_secs(24 * 60 * 60);

impl Gate {
    /// Says whether an urgent wake can come at all. If so, the last tenth of each daily cap is kept
    /// for it.
    pub fn set_expects_urgent(&mut self, expects_urgent: bool) {
        self.expects_urgent = expects_urgent;
    }

    /// Counts what the owner has just spent. It counts for a day, and up to ten minutes more.
    pub fn add_cost(&mut self, cost: Cost, now: Instant) {
        if cost != Cost::default() {
            self.spending.add(cost, now);
        }
    }

    /// What counts toward the cap on cost at `now`.
    pub fn cost_today(&self, now: Instant) -> Cost {
        self.spending.total(now)
    }

    /// The cap that holds a wake back, if one does.
    pub(crate) fn check_caps(&self, now: Instant, need: Need) -> Option<GateVerdict> {
        self.check_wakes(now, need).or_else(|| self.check_cost(now, need))
    }

    fn check_wakes(&self, now: Instant, need: Need) -> Option<GateVerdict> {
        let cap = Some(self.policy.max_per_day).filter(|&cap| cap > 0)?;
        let limit = self.share(cap.into(), 1, need) as usize;
        if limit == 0 {
            return Some(GateVerdict::NoCredit(None));
        }
        let until = *self.today.get(self.today.len().checked_sub(limit)?)?;
        (until > now).then_some(GateVerdict::DailyCap(until))
    }

    fn check_cost(&self, now: Instant, need: Need) -> Option<GateVerdict> {
        let cap = Some(self.policy.max_cost_per_day.0).filter(|&cap| cap > 0)?;
        let limit = self.share(cap, self.spending.likely_turn(), need);
        self.spending.reaches_until(limit.max(1), now).map(GateVerdict::CostCap)
    }

    /// A wake may go while less than this much of `cap` is used. What is kept for urgent wakes is
    /// no less than one `turn` takes, or an ordinary wake would take it all.
    fn share(&self, cap: u64, turn: u64, need: Need) -> u64 {
        let tenth = cap.div_ceil(10);
        let kept = if self.expects_urgent { tenth.max(turn) } else { 0 };
        let ordinary = cap.saturating_sub(kept).max(1);
        match need {
            Need::Urgent | Need::UrgentRetry => cap,
            Need::Ordinary | Need::Retry => ordinary,
            Need::Reminder => ordinary.saturating_sub(tenth),
        }
    }
}
