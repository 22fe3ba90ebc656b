//! The rules that together open or shut the way to an owner.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::backoff::Backoff;
use crate::bucket::Bucket;
use crate::caps::DAY;
use crate::cost::{Cost, Spending};

/// The longest wait before a prompt that has failed is sent again.
pub const LONGEST_BACKOFF: Duration = Duration::from_secs(5 * 60);

/// How often an owner may be woken. Start from the default and set fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Policy {
    /// The burst: credits in a full bucket. 0 never wakes, not even for urgent lines. Default: 3.
    pub wakes: u32,
    /// The time to regain one credit. 0: only an operator's message refills. Default: 60 s.
    pub refill: Duration,
    /// Further credits that only urgent wakes may spend, refilled at the same rate. Default: 2.
    pub urgent_reserve: u32,
    /// A hard cap for any 24 hours, retries included. 0, the default: none.
    pub max_per_day: u32,
    /// No wake goes once the turns of 24 hours have cost this much. 0, the default: no cap.
    pub max_cost_per_day: Cost,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            wakes: 3,
            refill: Duration::from_secs(60),
            urgent_reserve: 2,
            max_per_day: 0,
            max_cost_per_day: Cost::default(),
        }
    }
}

impl Policy {
    /// The most wakes in 24 hours, leaving out retries and operators' messages. Without
    /// `with_urgent` it leaves out the reserve too, which a job may spend once, for its end.
    pub fn worst_case_per_day(&self, with_urgent: bool) -> u64 {
        let refills = DAY.as_nanos().checked_div(self.refill.as_nanos()).unwrap_or(0) as u64;
        let bucket =
            |size: u32| if size == 0 || self.wakes == 0 { 0 } else { u64::from(size) + refills };
        let by_credit =
            bucket(self.wakes) + if with_urgent { bucket(self.urgent_reserve) } else { 0 };
        if self.max_per_day == 0 { by_credit } else { by_credit.min(self.max_per_day.into()) }
    }
}

/// What a wake asks of the budget.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// A credit.
    Ordinary,
    /// A credit, from the reserve if there is no other.
    Urgent,
    /// No credit: it was paid for when it was first sent.
    Retry,
    /// The same, for a wake that is urgent.
    UrgentRetry,
    /// A credit that news can spare: not the last one, unless the bucket is full, and none from
    /// the last tenth of a daily cap that ordinary wakes may use.
    Reminder,
}

/// Whether a wake may go, and if not, why and until when.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GateVerdict {
    /// It may go now.
    Open,
    /// The owner is in a turn.
    Busy,
    /// There is no credit until then. `None`: time will not bring one.
    NoCredit(Option<Instant>),
    /// The daily cap is reached until then.
    DailyCap(Instant),
    /// The daily cap on cost is reached until then.
    CostCap(Instant),
    /// The last wake failed, and the next try waits until then.
    Backoff(Instant),
}

impl GateVerdict {
    /// Whether either daily cap is reached.
    pub fn is_capped(self) -> bool {
        matches!(self, Self::DailyCap(_) | Self::CostCap(_))
    }

    /// When to ask again, if waiting is all it takes.
    pub fn deadline(self) -> Option<Instant> {
        match self {
            Self::NoCredit(until) => until,
            Self::DailyCap(until) | Self::CostCap(until) | Self::Backoff(until) => Some(until),
            Self::Open | Self::Busy => None,
        }
    }
}

/// One owner's budget. It starts idle, with full credit.
#[derive(Debug, Clone)]
pub struct Gate {
    pub(crate) policy: Policy,
    pub(crate) credits: Bucket,
    pub(crate) reserve: Bucket,
    /// When each wake of the last 24 hours stops counting; kept only under a daily cap.
    pub(crate) today: VecDeque<Instant>,
    pub(crate) spending: Spending,
    pub(crate) expects_urgent: bool,
    /// The wait after failed turns, during which the gate is shut.
    pub backoff: Backoff,
    busy: bool,
}

impl Gate {
    /// A gate under `policy`.
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            credits: Bucket::default(),
            reserve: Bucket::default(),
            today: VecDeque::new(),
            spending: Spending::default(),
            expects_urgent: false,
            backoff: Backoff::up_to(LONGEST_BACKOFF),
            busy: false,
        }
    }

    /// Changes the rules. What has been spent stays spent.
    pub fn set_policy(&mut self, policy: Policy) {
        if policy.refill != self.policy.refill {
            self.credits.next_credit = None;
            self.reserve.next_credit = None;
        }
        self.credits.spent = self.credits.spent.min(policy.wakes);
        self.policy = policy;
    }

    /// Whether a wake may go at `now`. Spends nothing.
    pub fn check(&self, now: Instant, need: Need) -> GateVerdict {
        if self.busy { GateVerdict::Busy } else { self.check_budget(now, need) }
    }

    /// As [`check`](Self::check), whether or not the owner is in a turn.
    pub fn check_budget(&self, now: Instant, need: Need) -> GateVerdict {
        if let Some(capped) = self.check_caps(now, need) {
            capped
        } else if let Some(until) = self.backoff.until.filter(|&until| until > now) {
            GateVerdict::Backoff(until)
        } else {
            self.check_credit(now, need)
        }
    }

    fn check_credit(&self, now: Instant, need: Need) -> GateVerdict {
        let Policy { wakes, refill, urgent_reserve, .. } = self.policy;
        let (credits, reserve) = (self.credits.at(now, refill), self.reserve.at(now, refill));
        match need {
            _ if wakes == 0 => GateVerdict::NoCredit(None),
            Need::Retry | Need::UrgentRetry => GateVerdict::Open,
            Need::Reminder if credits.spent == 0 || credits.spent + 1 < wakes => GateVerdict::Open,
            Need::Reminder => GateVerdict::NoCredit(credits.next_credit),
            _ if credits.spent < wakes => GateVerdict::Open,
            Need::Urgent if reserve.spent < urgent_reserve => GateVerdict::Open,
            Need::Urgent => GateVerdict::NoCredit(
                credits.next_credit.into_iter().chain(reserve.next_credit).min(),
            ),
            Need::Ordinary => GateVerdict::NoCredit(credits.next_credit),
        }
    }

    /// As [`check`](Self::check), but an open gate pays for the wake and marks the owner busy.
    pub fn try_wake(&mut self, now: Instant, need: Need) -> GateVerdict {
        let refill = self.policy.refill;
        self.credits = self.credits.at(now, refill);
        self.reserve = self.reserve.at(now, refill);
        let verdict = self.check(now, need);
        if verdict != GateVerdict::Open {
            return verdict;
        }
        match need {
            Need::Retry | Need::UrgentRetry => {}
            _ if self.credits(now) > 0 => self.credits.spend(now, refill),
            _ => self.reserve.spend(now, refill),
        }
        self.today.retain(|&until| until > now);
        if self.policy.max_per_day > 0 {
            self.today.push_back(now + DAY);
        }
        self.spending.begin_turn();
        self.busy = true;
        verdict
    }

    /// Takes back the last ordinary wake, which never reached the owner.
    pub fn refund(&mut self, now: Instant) {
        let refill = self.policy.refill;
        self.credits = self.credits.at(now, refill);
        self.credits.spent = self.credits.spent.saturating_sub(1);
        self.credits = self.credits.at(now, refill);
        self.today.pop_back();
    }

    /// Records that the owner's turn began or ended.
    pub fn set_busy(&mut self, busy: bool) {
        self.busy = busy;
    }

    /// Whether the owner is in a turn.
    pub fn is_busy(&self) -> bool {
        self.busy
    }

    /// A person is there: refills every credit. The daily cap stays.
    pub fn handle_operator_message(&mut self) {
        self.credits = Bucket::default();
        self.reserve = Bucket::default();
    }

    /// Ordinary credits at `now`.
    pub fn credits(&self, now: Instant) -> u32 {
        self.policy.wakes.saturating_sub(self.credits.at(now, self.policy.refill).spent)
    }
}
