//! When an owner is woken, and with what.

use std::collections::BTreeMap;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use watch_core::{Settlement, Status};
use watch_inbox::{Outcome, OwnerInbox, Retry, Take};

use crate::rig::{MINUTE, OWNER, Rig, ended};

#[test]
fn held_notices_merge_and_catch_up_even_after_their_watches_settled() {
    let mut rig = Rig::new(|rules| (rules.policy.wakes, rules.policy.urgent_reserve) = (1, 0));
    rig.hear("a", "first");
    assert_eq!(rig.turn(), "[watch app · a] 1 line:\nfirst");
    rig.hear("a", "second");
    rig.report("b", "other", ended());
    rig.report("a", "third", ended());
    insta::assert_snapshot!(rig.turn());
    assert_eq!(rig.elapsed.as_secs(), 60);
    assert!(rig.stays_quiet());
}

#[test]
fn a_busy_owner_gets_notices_in_mid_turn_for_free_but_not_without_bound() {
    let mut rig = Rig::new(|rules| rules.max_wake_bytes = Some(512));
    rig.inbox(|inbox| inbox.set_busy(true));
    let mut unread = Vec::new();
    for _ in 0..9 {
        rig.hear("a", &"x".repeat(200));
        unread.extend(rig.take(Take::TurnOrMidTurn, Duration::ZERO));
    }
    assert!(unread.len() == 3 && unread.iter().all(|wake| wake.mid_turn));
    assert_eq!((rig.state().credits, rig.state().held), (3, 6));
}

#[test]
fn nobody_is_woken_about_what_they_read_or_killed() {
    let mut rig = Rig::new(|_| {});
    rig.report("a", "ERROR read", ended());
    rig.hear("b", "killed");
    rig.failing_turn();
    assert_eq!(rig.hub.read(OWNER, "a", 999).unwrap().text, "ERROR read");
    rig.hub.kill(&"b".into());
    rig.report("b", "too late", ended());
    assert!(rig.stays_quiet());
    assert_eq!(rig.hub.job("b").unwrap().settlement.as_ref().unwrap().status, Status::Killed);
}

#[test]
fn an_urgent_line_passes_a_spent_budget_and_comes_first() {
    let mut rig = Rig::new(|rules| rules.policy.wakes = 1);
    rig.hear("noisy", "noise");
    rig.turn();
    rig.hear("noisy", "noise");
    rig.hear("db", "URGENT disk");
    assert!(rig.turn().starts_with("[watch app · db] 1 line:\nURGENT disk\n"));
    assert_eq!(rig.elapsed, Duration::ZERO);
}

#[test]
fn an_end_passes_the_budget_that_its_chatter_spent_while_the_reserve_lasts() {
    let mut rig = Rig::new(|rules| rules.policy.wakes = 1);
    rig.hear("a", "chatter");
    rig.turn();
    for (job, minutes) in [("a", 0), ("b", 0), ("c", 1)] {
        rig.report(job, "the reason", ended());
        assert!(rig.turn().contains(&format!("the reason\nbackground job {job} ")));
        assert_eq!(rig.elapsed, minutes * MINUTE);
    }
}

#[test]
fn a_wake_from_the_reserve_carries_the_end_however_much_else_is_held() {
    let mut rig = Rig::new(|rules| (rules.policy.wakes, rules.max_wake_bytes) = (1, Some(600)));
    rig.hear("q", &"order\n".repeat(1000));
    rig.turn();
    for job in ["a", "b", "c"] {
        rig.hear(job, &"x".repeat(400));
    }
    rig.report("d", "", ended());
    assert!(rig.turn().contains("background job d "));
    assert_eq!(rig.elapsed, Duration::ZERO);
}

#[test]
fn a_queue_uses_the_reserve_only_for_the_wake_that_reaches_its_end() {
    let mut rig = Rig::new(|rules| (rules.policy.wakes, rules.max_wake_bytes) = (1, Some(2000)));
    rig.report("q", &"an order was refunded\n".repeat(200), ended());
    let turns = [(); 3].map(|()| (rig.turn().contains("finished"), rig.elapsed.as_secs()));
    assert_eq!(turns, [(false, 0), (false, 60), (true, 60)]);
}

#[test]
fn a_weekend_of_failures_neither_spins_nor_loses() {
    let mut rig = Rig::new(|_| {});
    let mut tries = 0;
    while rig.elapsed < 60 * 60 * MINUTE {
        rig.hear("a", &format!("line {tries}"));
        assert!(matches!(rig.failing_turn().1, Retry::After(_)));
        tries += 1;
    }
    assert!(tries < 750);
    let mut heard = 0;
    while let Some(wake) = rig.take(Take::Turn, 10 * MINUTE) {
        heard += wake
            .parts
            .iter()
            .flat_map(|part| &part.notice)
            .map(|(notice, _)| notice.count())
            .sum::<u64>();
        rig.conclude(wake.id, Outcome::Acknowledged);
    }
    assert_eq!(heard, tries);
}

#[test]
fn a_wake_that_fails_while_others_work_is_set_aside() {
    let mut rig = Rig::new(|_| {});
    rig.hear("a", "poison");
    rig.failing_turn();
    rig.hear("a", "fine");
    for _ in 0..2 {
        assert_eq!(rig.failing_turn().0, "[watch] redelivered\n[watch app · a] 1 line:\npoison");
    }
    assert_eq!(rig.state().credits, 2);
    assert!(rig.turn().ends_with("fine"));
    assert_eq!(rig.failing_turn().1, Retry::WhenAsked);
    let mut rig = rig.crash();
    assert!(rig.stays_quiet());
    assert_eq!(rig.inbox(OwnerInbox::retry), 1);
    assert!(rig.turn().ends_with("poison"));
}

#[test]
fn a_crash_repeats_only_the_wake_in_flight_and_earns_no_credit() {
    let mut rig = Rig::new(|rules| (rules.policy.wakes, rules.policy.refill) = (2, Duration::ZERO));
    rig.hear("a", "done");
    rig.turn();
    rig.hear("a", "in flight");
    rig.next_wake();
    rig.hear("a", "held");
    rig = rig.crash().crash();
    assert_eq!(rig.turn(), "[watch] redelivered\n[watch app · a] 1 line:\nin flight");
    assert!(rig.stays_quiet());
    rig.inbox(|inbox| inbox.handle_operator_message());
    assert!(rig.turn().ends_with("1 line:\nheld"));
}

#[test]
fn watches_share_a_wake_fairly_and_a_queue_starves_nobody() {
    let mut rig = Rig::new(|rules| rules.max_wake_bytes = Some(2000));
    // Each line is a kind of its own, so that a notice has use for all the room that it gets.
    let word = |number: u32| {
        format!("{:x}", number.wrapping_mul(2_654_435_761)).replace(char::is_numeric, "z")
    };
    let line =
        |number| format!("{} {} {}\n", word(number), word(number + 5000), word(number + 9000));
    let flood: String = (1..2000).map(line).collect();
    rig.hear("q", &flood);
    rig.hear("a", &flood);
    rig.hear("b", &flood);
    rig.hear("c", "one quiet line");
    assert!(rig.turn().starts_with("[watch app · q]"));
    let shared = rig.next_wake();
    let bytes: Vec<_> =
        shared.parts.iter().map(|part| (part.job.id.as_str(), part.text.len() / 280)).collect();
    assert_eq!(bytes, [("a", 3), ("b", 3), ("c", 0)]);
}

#[test]
fn a_month_stays_within_budget_and_bounded_in_size() {
    let mut rig =
        Rig::new(|rules| (rules.policy.refill, rules.policy.max_per_day) = (30 * MINUTE, 40));
    let (mut wakes, mut sizes) = (Vec::new(), Vec::new());
    for step in 0..30 * 24 * 4 {
        rig.hear(
            "log",
            &format!("{} request {step} failed", if step % 9 == 0 { "URGENT" } else { "ERROR" }),
        );
        if step % 5 == 0 {
            rig.report(&format!("build-{step}"), "done", ended());
        }
        let next_step = rig.elapsed + 15 * MINUTE;
        while let Some(wake) = rig.take(Take::Turn, next_step - rig.elapsed) {
            wakes.push(rig.elapsed);
            let fails = wakes.len() % 7 == 0;
            rig.conclude(wake.id, if fails { Outcome::Failed } else { Outcome::Acknowledged });
        }
        sizes.push(rig.records.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>());
    }
    assert!(rig.elapsed >= 30 * 24 * 60 * MINUTE && wakes.len() > 1100);
    assert!(wakes.windows(41).all(|span| span[40] - span[0] >= 24 * 60 * MINUTE));
    assert!(sizes.iter().all(|&bytes| bytes < 160_000), "{:?}", sizes.iter().max());
    assert!(rig.hub.all_jobs().len() < 60);
}

#[test]
fn waiting_within_a_turn_is_rationed() {
    let mut rig = Rig::new(|rules| rules.policy.wakes = 1);
    rig.inbox(|inbox| inbox.set_busy(true));
    for (line, minutes) in [("one", 0), ("two", 1)] {
        rig.hear("a", line);
        let wake = rig.take(Take::WithinTurn(None), 10 * MINUTE).unwrap();
        let now = rig.now().instant;
        rig.inbox(|inbox| inbox.handle_outcome(wake.id, Outcome::Acknowledged, now));
        assert!(wake.text.ends_with(line) && rig.elapsed == minutes * MINUTE);
    }
    assert!(rig.state().busy);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn every_wake_fits_and_nothing_is_lost(
        cap in 512..3000usize,
        steps in prop::collection::vec((prop::sample::select(vec!["a", "b", "q1", "q2"]), 1..30usize, 1..900usize, 0..8u8), 1..25),
    ) {
        let mut rig = Rig::new(|rules| rules.max_wake_bytes = Some(cap));
        let (mut written, mut delivered) = (BTreeMap::<String, Vec<String>>::new(), BTreeMap::<String, (u64, String)>::new());
        let mut take = |rig: &mut Rig, works: bool| {
            let wake = rig.take(Take::Free(None), Duration::ZERO)?;
            assert!(wake.text.len() <= cap, "{}", wake.text);
            for part in wake.parts.iter().filter(|_| works) {
                let (count, text) = delivered.entry(part.job.id.clone()).or_default();
                *count += part.notice.as_ref().map_or(0, |(notice, _)| notice.count());
                text.extend(part.notice.iter().flat_map(|(_, rendered)| rendered.text.find('\n').map(|at| &rendered.text[at..])));
                text.extend(part.settlement.iter().map(|_| "\nsettled"));
            }
            works.then(|| rig.conclude(wake.id, Outcome::Acknowledged));
            Some(wake.id)
        };
        for (step, (job, lines, width, action)) in steps.into_iter().enumerate() {
            let lines: Vec<_> = (0..lines).map(|line| format!("{step}.{line} {}", "é".repeat(width / lines))).collect();
            rig.hear(job, &lines.join("\n"));
            written.entry(job.to_owned()).or_default().extend(lines);
            match action {
                0 | 1 => _ = take(&mut rig, true),
                2 => take(&mut rig, false).into_iter().for_each(|wake| _ = rig.conclude(wake, Outcome::MaybeReceived)),
                3 => rig = take(&mut rig, false).map(|_| rig.crash()).unwrap(),
                _ => {}
            }
        }
        let last_lines = vec!["x".repeat(300); 5];
        written.keys().for_each(|job| rig.report(job, "", ended().map(|ended| Settlement { last_lines: last_lines.clone(), ..ended })));
        while take(&mut rig, true).is_some() {}
        for (job, lines) in written {
            let (count, text) = &delivered[&job];
            if job.starts_with('q') {
                prop_assert_eq!(text.replace(" [line continues]\n[line continued] ", ""), format!("\n{}\nsettled", lines.join("\n")));
            } else {
                prop_assert!(*count == lines.len() as u64 && text.ends_with("\nsettled"));
            }
        }
    }
}
