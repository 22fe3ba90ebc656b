//! Drives an inbox through random histories, beside a plain account of where each line is.

mod account;
mod driver;
mod faults;

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use watch_inbox::{Outcome, Rules, Take, Wake};

use account::Account;
use driver::Driver;

/// A name that starts with `q` is a queue.
const JOBS: [&str; 4] = ["fold1", "fold2", "q1", "q2"];
const WAKE_BYTES: usize = 900;
const REFILL: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug, Clone)]
enum Step {
    Hear { job: &'static str, lines: usize, width: usize, ends_urgent: bool },
    Read { job: &'static str, max_bytes: usize },
    Kill(&'static str),
    Poll,
    PollInTurn,
    Collect,
    Conclude(Outcome),
    Retry,
    Restart,
    Wait(Duration),
}

fn step() -> impl Strategy<Value = Step> {
    let job = || prop::sample::select(&JOBS[..]);
    let outcomes = vec![
        Outcome::Acknowledged,
        Outcome::Acknowledged,
        Outcome::Failed,
        Outcome::Failed,
        Outcome::NotReceived,
        Outcome::MaybeReceived,
        Outcome::Dropped,
        Outcome::Unhandled,
    ];
    let seconds = prop::sample::select(vec![1, 5, 61, 400, 90_000]);
    prop_oneof![
        8 => (job(), 1..25usize, 0..120usize, prop::bool::weighted(0.2)).prop_map(
            |(job, lines, width, ends_urgent)| Step::Hear { job, lines, width, ends_urgent }
        ),
        3 => (job(), 256..2000usize).prop_map(|(job, max_bytes)| Step::Read { job, max_bytes }),
        1 => job().prop_map(Step::Kill),
        8 => Just(Step::Poll),
        1 => Just(Step::PollInTurn),
        1 => Just(Step::Collect),
        8 => prop::sample::select(outcomes).prop_map(Step::Conclude),
        1 => Just(Step::Retry),
        2 => Just(Step::Restart),
        3 => seconds.prop_map(|seconds| Step::Wait(Duration::from_secs(seconds))),
    ]
}

fn rules() -> Rules {
    let mut rules =
        Rules { max_wake_bytes: Some(WAKE_BYTES), max_queue_bytes: 2048, ..Rules::default() };
    rules.policy.wakes = 2;
    rules.policy.urgent_reserve = 1;
    rules.policy.refill = REFILL;
    rules.policy.max_per_day = 9;
    rules
}

/// A wake that went through the budget.
struct Rationed {
    wake: u64,
    at: Duration,
    is_retry: bool,
    is_urgent: bool,
}

struct World {
    driver: Driver,
    account: Account,
    rationed: Vec<Rationed>,
}

impl World {
    fn take(&mut self, step: Step) {
        let now = self.driver.now();
        let credits = self.driver.inbox.summary(now).credits;
        match step {
            Step::Hear { job, lines, width, ends_urgent } => {
                let text = self.account.hear(job, lines, width, ends_urgent);
                self.driver.hear(job, &text);
            }
            Step::Read { job, max_bytes } => {
                let excerpt = self.driver.read(job, max_bytes);
                assert!(excerpt.text.len() <= max_bytes);
                self.account.read(job, &excerpt);
            }
            Step::Kill(job) => {
                self.driver.inbox.discard(&job.into());
                self.account.kill(job);
            }
            Step::Poll => {
                let wake = self.driver.inbox.poll_wake(Take::Turn, now);
                self.send_rationed(wake, credits);
            }
            Step::PollInTurn => {
                let wake = self.driver.inbox.poll_wake(Take::WithinTurn(None), now);
                self.send_rationed(wake, credits);
            }
            Step::Collect => _ = self.collect(),
            Step::Conclude(outcome) => self.conclude(outcome),
            Step::Retry => {
                self.driver.inbox.retry();
                self.account.retry();
            }
            Step::Restart => {
                self.driver.restart();
                self.account.restart();
            }
            Step::Wait(time) => self.driver.elapsed += time,
        }
        self.driver.carry_out_events();
        for job in JOBS {
            assert!(self.driver.delivered(job) <= self.account.first_owed(job), "{job}");
        }
    }

    fn send_rationed(&mut self, wake: Option<Wake>, credits_before: u32) {
        let Some(wake) = wake else { return };
        let is_retry = self.account.knows(wake.id);
        let is_urgent = wake.text.contains("URGENT");
        assert!(is_retry || is_urgent || credits_before > 0, "the reserve paid for {}", wake.text);
        self.rationed.push(Rationed {
            wake: wake.id,
            at: self.driver.elapsed,
            is_retry,
            is_urgent,
        });
        self.send(&wake);
    }

    fn collect(&mut self) -> bool {
        self.account.hold_failed_wakes();
        self.driver.collect().inspect(|wake| self.send(wake)).is_some()
    }

    fn send(&mut self, wake: &Wake) {
        assert!(wake.text.len() <= WAKE_BYTES);
        assert_eq!(wake.repeated, wake.text.starts_with("[watch] redelivered"));
        self.account.send(wake);
    }

    fn conclude(&mut self, outcome: Outcome) {
        if let Some(wake) = self.account.newest_sent() {
            let now = self.driver.now();
            let retry = self.driver.inbox.handle_outcome(wake, outcome, now);
            self.account.conclude(wake, outcome, retry);
            let paid = self.rationed.iter().rposition(|paid| paid.wake == wake && !paid.is_retry);
            if let Some(index) =
                paid.filter(|_| matches!(outcome, Outcome::Dropped | Outcome::NotReceived))
            {
                self.rationed.remove(index);
            }
        }
        self.driver.inbox.set_busy(false);
    }

    fn deliver_the_rest(&mut self) {
        self.take(Step::Retry);
        while self.account.newest_sent().is_some() || self.collect() {
            self.take(Step::Conclude(Outcome::Acknowledged));
        }
    }

    fn check_budget(&self) {
        let policy = rules().policy;
        for (index, first) in self.rationed.iter().enumerate() {
            let (mut ordinary, mut paid) = (0, 0);
            for (sent, later) in (1..).zip(&self.rationed[index..]) {
                let span = later.at - first.at;
                let refills = span.as_secs().div_ceil(REFILL.as_secs()) as u32;
                ordinary += u32::from(!later.is_retry && !later.is_urgent);
                paid += u32::from(!later.is_retry);
                assert!(ordinary <= policy.wakes + refills);
                assert!(paid <= policy.wakes + policy.urgent_reserve + 2 * refills);
                assert!(span >= DAY || sent <= policy.max_per_day);
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn each_line_is_told_once_and_no_credit_is_overspent(
        steps in prop::collection::vec(step(), 1..80),
    ) {
        let mut world =
            World { driver: Driver::new(rules()), account: Account::default(), rationed: Vec::new() };
        for step in steps {
            world.take(step);
        }
        world.check_budget();
        world.deliver_the_rest();
        for job in JOBS {
            prop_assert_eq!(world.account.first_owed(job), world.account.heard(job));
            prop_assert_eq!(world.driver.delivered(job), world.account.heard(job));
            prop_assert!(!world.driver.paused.contains(job));
        }
    }
}
