//! The budget's rules, in simulated time.

use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use watch_budget::{Cost, Gate, GateVerdict, Need, Policy};

fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn policy(wakes: u32, refill: u64, max_per_day: u32) -> Policy {
    let mut policy = Policy::default();
    (policy.wakes, policy.refill, policy.max_per_day) = (wakes, secs(refill), max_per_day);
    policy
}

fn wake(gate: &mut Gate, now: Instant, need: Need) -> GateVerdict {
    let verdict = gate.try_wake(now, need);
    gate.set_busy(false);
    verdict
}

#[test]
fn a_reminder_leaves_the_last_credit_and_the_last_tenth_of_the_day_to_news() {
    let now = Instant::now();
    let granted = |gate: &mut Gate, need| {
        std::iter::repeat_with(|| wake(gate, now, need))
            .take_while(|&v| v == GateVerdict::Open)
            .count()
    };
    for (wakes, max_per_day, reminders, news) in
        [(3, 0, 2, 1), (1, 0, 1, 0), (0, 0, 0, 0), (99, 20, 18, 2), (99, 5, 4, 1), (99, 1, 0, 1)]
    {
        let mut gate = Gate::new(policy(wakes, 60, max_per_day));
        assert_eq!(granted(&mut gate, Need::Reminder), reminders, "{wakes}, {max_per_day} a day");
        assert_eq!(granted(&mut gate, Need::Ordinary), news, "{wakes}, {max_per_day} a day");
    }
}

#[test]
fn the_clock_starts_at_the_first_spend_and_keeps_its_remainder() {
    let (mut gate, start) = (Gate::new(policy(2, 60, 0)), Instant::now() + secs(1000));
    for (at, verdict) in [
        (0, GateVerdict::Open),
        (10, GateVerdict::Open),
        (20, GateVerdict::NoCredit(Some(start + secs(60)))),
        (90, GateVerdict::Open),
        (91, GateVerdict::NoCredit(Some(start + secs(120)))),
    ] {
        assert_eq!(wake(&mut gate, start + secs(at), Need::Ordinary), verdict);
    }
    assert_eq!(gate.credits(start + secs(9999)), 2);
}

#[test]
fn without_refill_only_an_operator_refills() {
    let (mut gate, now) = (Gate::new(policy(2, 0, 0)), Instant::now());
    (0..2).for_each(|_| assert_eq!(wake(&mut gate, now, Need::Ordinary), GateVerdict::Open));
    assert_eq!(gate.check(now + secs(999_999), Need::Ordinary), GateVerdict::NoCredit(None));
    gate.handle_operator_message();
    assert_eq!(gate.credits(now), 2);
}

#[test]
fn capacity_zero_never_wakes() {
    let gate = Gate::new(policy(0, 60, 0));
    for need in [Need::Ordinary, Need::Urgent, Need::Retry] {
        assert_eq!(gate.check(Instant::now(), need), GateVerdict::NoCredit(None));
    }
}

#[test]
fn a_wake_makes_the_owner_busy() {
    let (mut gate, now) = (Gate::new(Policy::default()), Instant::now());
    assert_eq!(gate.try_wake(now, Need::Ordinary), GateVerdict::Open);
    assert_eq!(gate.try_wake(now, Need::Urgent), GateVerdict::Busy);
    assert_eq!(gate.credits(now), 2);
}

#[test]
fn the_urgent_reserve_is_small_and_its_own() {
    let (mut gate, now) = (Gate::new(policy(1, 60, 0)), Instant::now());
    let mut granted =
        |need| (0..9).filter(|_| wake(&mut gate, now, need) == GateVerdict::Open).count();
    assert_eq!([granted(Need::Ordinary), granted(Need::Urgent)], [1, 2]);
}

#[test]
fn retries_back_off_and_cost_no_credit_but_count_toward_the_day() {
    let (mut gate, start) = (Gate::new(policy(3, 0, 11)), Instant::now());
    let (mut now, mut waits) = (start, Vec::new());
    while wake(&mut gate, now, Need::Retry) == GateVerdict::Open {
        let wait = gate.backoff.fail(now);
        assert_ne!(gate.check(now, Need::Retry), GateVerdict::Open);
        waits.push(wait.as_secs());
        now += wait;
    }
    assert_eq!(waits, [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
    assert_eq!(gate.credits(now), 3);
    gate.handle_operator_message();
    assert_eq!(gate.check(now, Need::Urgent), GateVerdict::DailyCap(start + secs(86_400)));
}

/// Wakes until the gate shuts, and says how many went.
fn spend(gate: &mut Gate, now: Instant, need: Need, each: f64) -> usize {
    let mut paid_wake = || {
        let is_open = wake(gate, now, need) == GateVerdict::Open;
        gate.add_cost(Cost::new(if is_open { each } else { 0.0 }), now);
        is_open
    };
    (0..200).take_while(|_| paid_wake()).count()
}

fn cost_policy(cap: f64) -> Policy {
    let mut policy = policy(999, 60, 0);
    policy.max_cost_per_day = Cost::new(cap);
    policy
}

#[test]
fn the_last_tenth_of_either_cap_is_kept_where_an_urgent_wake_can_come() {
    let now = Instant::now();
    for (policy, each, expects_urgent, ordinary, urgent) in [
        (policy(999, 60, 100), 0.0, true, 90, 10),
        (policy(999, 60, 5), 0.0, true, 4, 1),
        (policy(999, 60, 1), 0.0, true, 1, 0),
        (policy(999, 60, 10), 0.0, false, 10, 0),
        (cost_policy(10.0), 0.1, true, 90, 10),
        (cost_policy(3.0), 1.0, true, 2, 1),
        (cost_policy(0.3), 0.1, false, 3, 0),
    ] {
        for need in [Need::Ordinary, Need::Retry] {
            let mut gate = Gate::new(policy);
            gate.set_expects_urgent(expects_urgent);
            let granted = [need, Need::Urgent].map(|need| spend(&mut gate, now, need, each));
            assert_eq!(granted, [ordinary, urgent], "{policy:?}");
        }
    }
}

#[test]
fn one_long_turn_does_not_keep_the_rest_of_the_cap_from_ordinary_wakes() {
    let (mut gate, now) = (Gate::new(cost_policy(10.0)), Instant::now());
    gate.set_expects_urgent(true);
    wake(&mut gate, now, Need::Ordinary);
    gate.add_cost(Cost::new(6.0), now);
    assert_eq!(spend(&mut gate, now, Need::Ordinary, 0.5), 6);
}

#[test]
fn a_cost_counts_for_a_day_through_restarts_and_under_a_cap_that_is_set_later() {
    let (mut gate, start) = (Gate::new(cost_policy(0.0)), Instant::now());
    gate.add_cost(Cost::new(1.5), start);
    gate.add_cost(Cost::new(1.0), start + secs(3600));
    let (snapshot, now) = (gate.snapshot(start + secs(3600)), start + secs(7200));
    let gate = Gate::restore(cost_policy(2.0), &snapshot, secs(3600), now);
    let until = start + secs(86_400 + 600);
    assert_eq!(gate.check(now, Need::Urgent), GateVerdict::CostCap(until));
    assert_eq!(gate.check(until, Need::Ordinary), GateVerdict::Open);
    assert_eq!([now, until].map(|at| gate.cost_today(at).amount()), [2.5, 1.0]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn restarts_change_nothing_and_no_day_passes_the_worst_case(
        policy in (0..4u32, 0..9000u64, 0..30u32).prop_map(|(wakes, refill, cap)| policy(wakes, refill, cap)),
        steps in prop::collection::vec((0..3000u64, any::<bool>()), 300),
    ) {
        let (mut steady, mut crashing) = (Gate::new(policy), Gate::new(policy));
        let (mut now, mut wakes) = (Instant::now(), Vec::new());
        for (wait, urgent) in steps {
            let snapshot = crashing.snapshot(now);
            now += secs(wait);
            crashing = Gate::restore(policy, &snapshot, secs(wait), now);
            let need = if urgent { Need::Urgent } else { Need::Ordinary };
            let verdict = wake(&mut steady, now, need);
            prop_assert_eq!(wake(&mut crashing, now, need), verdict);
            if verdict == GateVerdict::Open { wakes.push(now); }
            let today = wakes.iter().filter(|&&wake| now - wake < secs(86_400)).count();
            prop_assert!(today as u64 <= policy.worst_case_per_day(true));
        }
    }
}
