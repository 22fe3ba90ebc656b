//! Single histories in which lines are easy to lose or to count twice.

use std::ops::Range;
use std::time::Duration;

use watch_inbox::{Outcome, Retry, Rules, Take};

use crate::driver::{Driver, named};

fn driver() -> Driver {
    let mut driver = Driver::new(Rules::default());
    driver.backlog_bytes = 65_536;
    driver
}

fn orders(numbers: Range<u32>) -> String {
    numbers.map(|number| format!("order {number} was refunded in full to its card\n")).collect()
}

fn without_headers(text: &str) -> String {
    let lines =
        text.lines().filter(|line| !line.starts_with("[watch") && !line.starts_with("[notice"));
    lines.flat_map(|line| [line, "\n"]).collect()
}

fn deliver_all(driver: &mut Driver) -> String {
    let mut text = String::new();
    while let Some(wake) = driver.collect() {
        text += &without_headers(&wake.text);
        driver.inbox.handle_outcome(wake.id, Outcome::Acknowledged, driver.now());
    }
    driver.carry_out_events();
    text
}

#[test]
fn only_the_lines_that_a_read_returns_count_as_read() {
    let mut driver = driver();
    driver.hear("q", &orders(0..1000));
    let read = without_headers(&driver.read("q", 4096).text);
    driver.hear("q", &orders(1000..2500));
    assert_eq!(read + &deliver_all(&mut driver), orders(0..2500));
}

#[test]
fn equal_lines_are_not_taken_for_one_another() {
    let mut driver = driver();
    let lines = format!("{}\n", "x".repeat(99)).repeat(2000);
    driver.hear("q", &lines);
    let read = without_headers(&driver.read("q", usize::MAX).text);
    assert!((1..lines.len()).contains(&read.len()));
    assert_eq!(read + &deliver_all(&mut driver), lines);
}

#[test]
fn a_reserved_credit_carries_the_urgent_line_of_a_long_queue() {
    let mut rules = Rules::default();
    rules.policy.wakes = 1;
    let mut driver = Driver::new(rules);
    driver.hear("q", &orders(0..1100));
    let turn = |driver: &mut Driver| {
        let wake = driver.inbox.poll_wake(Take::Turn, driver.now())?;
        driver.inbox.handle_outcome(wake.id, Outcome::Acknowledged, driver.now());
        driver.inbox.set_busy(false);
        Some(without_headers(&wake.text))
    };
    assert!(turn(&mut driver).unwrap().starts_with("order 0 "));
    driver.hear("q", "URGENT the ledger is gone\n");
    assert!(turn(&mut driver).unwrap().starts_with("URGENT the ledger is gone\norder "));
    assert_eq!(turn(&mut driver), None, "the rest of the reserve is for urgent lines too");
}

#[test]
fn lines_of_a_wake_that_is_sent_again_are_counted_once() {
    let mut driver = driver();
    driver.hear("log", &orders(0..500));
    for _ in 0..3 {
        assert!(driver.inbox.poll_wake(Take::Turn, driver.now()).is_some());
        driver.restart();
    }
    let shown = deliver_all(&mut driver).lines().count() as u64;
    assert_eq!(shown + driver.abridged, 500);
}

#[test]
fn a_retry_counts_the_wake_that_is_in_its_backoff() {
    let mut driver = driver();
    driver.hear("log", "one\n");
    let wake = driver.inbox.poll_wake(Take::Turn, driver.now()).unwrap();
    driver.inbox.handle_outcome(wake.id, Outcome::Failed, driver.now());
    driver.inbox.set_busy(false);
    assert!(driver.inbox.poll_wake(Take::Turn, driver.now()).is_none());
    assert_eq!(driver.inbox.retry(), 1);
    assert_eq!(driver.inbox.poll_wake(Take::Turn, driver.now()).unwrap().id, wake.id);
}

#[test]
fn a_turn_that_fails_with_many_wakes_is_one_failure_and_they_come_again_in_order() {
    let mut driver = driver();
    let mut taken = Vec::new();
    for line in ["one\n", "two\n", "three\n"] {
        driver.hear("log", line);
        taken.push(driver.inbox.poll_wake(Take::WithinTurn(None), driver.now()).unwrap().id);
    }
    let (now, second) = (driver.now(), Duration::from_secs(1));
    for &id in &taken {
        let retry = driver.inbox.handle_outcome(id, Outcome::Failed, now);
        assert_eq!(retry, Some(Retry::After(second)));
    }
    for id in taken {
        assert_eq!(driver.inbox.poll_wake(Take::Turn, now + second).unwrap().id, id);
        driver.inbox.handle_outcome(id, Outcome::Acknowledged, now + second);
        driver.inbox.set_busy(false);
    }
}

#[test]
fn a_read_before_the_first_notice_leaves_the_backlog_its_size() {
    let mut driver = driver();
    driver.backlog_bytes = 200_000;
    driver.inbox.open_job(named("log"));
    assert_eq!(driver.read("log", usize::MAX).text, "");
    driver.hear("log", &orders(0..4000));
    assert_eq!(driver.read("log", usize::MAX).text + "\n", orders(0..4000));
}

#[test]
fn one_more_line_saves_little_whatever_is_kept_already() {
    for job in ["log", "q"] {
        let mut driver = driver();
        driver.hear(job, &orders(0..5000));
        driver.written = 0;
        driver.hear(job, &orders(5000..5001));
        assert!(driver.written < 2000, "{job}: {}", driver.written);
    }
}

#[test]
fn a_queue_of_short_lines_is_saved_in_about_what_it_counts_for() {
    let rules = Rules { max_queue_bytes: 30_000, ..Rules::default() };
    let mut driver = Driver::new(rules);
    while driver.paused.is_empty() {
        driver.hear("q", &"x\n".repeat(500));
    }
    let saved: usize = driver.records.values().map(String::len).sum();
    assert!(saved < 2 * rules.max_queue_bytes, "{saved}");
}
