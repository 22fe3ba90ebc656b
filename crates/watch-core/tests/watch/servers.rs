//! Under `auto`, a server or a log has failures instead of runs.

use insta::assert_snapshot;
use watch_core::Attention;

use crate::rig::Rig;

const UP: &str = "Listening on http://127.0.0.1:4000\n";
const RESTART: &str = "change detected, restarting\n";
const TYPO: &str = "/app/main.js:8\nSyntaxError: missing )\n";

fn thrown() -> String {
    let frame = |name| format!("    at {name} (/app/node_modules/router/{name}.js:1:1)\n");
    let library = ["layer", "route", "next", "handle"].map(frame).concat();
    format!("TypeError: cart is null\n    at pay (/app/main.js:9:5)\n{library}")
}

#[test]
fn a_server_says_when_it_is_up_what_breaks_and_when_it_is_up_again() {
    let mut rig = Rig::auto();
    rig.step(UP).step("GET / 200\nGET /gone 404\n");
    rig.write("GET /pay 500\n").wait(100).write_error(&thrown()).wait(5000);
    rig.write(RESTART).wait(200).step(TYPO).write(RESTART).wait(200).step(TYPO);
    rig.write(RESTART).wait(200).step(UP).write(RESTART).wait(200).step(UP);
    assert_snapshot!(rig.story());
}

#[test]
fn a_busy_server_is_up_and_fails_without_ever_being_quiet() {
    let mut rig = Rig::auto();
    rig.write(UP);
    for request in 0..100 {
        rig.write(if request == 50 { "ERROR pool exhausted\n" } else { "GET / 200\n" }).wait(100);
    }
    assert_snapshot!(rig.story(), @r"
    @720
    Listening on http://127.0.0.1:4000
    [watch: ready]
    @5250
    ERROR pool exhausted
    ");
}

#[test]
fn a_crash_and_the_exit_after_it_are_one_wake_that_says_each_line_once() {
    let mut rig = Rig::auto();
    rig.step(UP).write_error(&thrown()).wait(100).exit(1);
    assert_eq!(rig.notices.len(), 2);
    assert_eq!(rig.bodies()[1].matches("cart is null").count(), 1, "{}", rig.story());
}

#[test]
fn a_crash_loop_stops_saying_that_it_is_up() {
    let mut rig = Rig::auto();
    for _ in 0..30 {
        rig.step(UP).step("FATAL lost the database\n");
    }
    assert_eq!(rig.story().matches("[watch: ready]").count(), 5);
}

#[test]
fn a_log_wakes_for_its_failures_with_their_traces() {
    let mut rig = Rig::auto_with(|settings| settings.attention = Attention::Log);
    rig.step("2026-03-01 10:00:00 INFO sync done, 0 errors\n2026-03-01 10:00:01 WARN slow\n");
    assert_snapshot!(rig.step(&thrown()).wait(86_400_000).story(), @r"
    @5250
    TypeError: cart is null
        at pay (/app/main.js:9:5)
    [… 4 library frames]
    ");
}

#[test]
fn what_a_service_logs_of_its_own_reloads_makes_no_failure_news_again() {
    let mut rig = Rig::auto();
    rig.step(UP).step("ERROR pool exhausted\n");
    rig.write("2026-03-01 10:00:00 INFO reloading the price list\n").wait(60_000);
    let (_, last) = rig.step("ERROR pool exhausted\n").notices.last().unwrap();
    assert!(!last.clears_told());
}

#[test]
fn a_crash_before_a_restart_is_said_once() {
    let mut rig = Rig::auto();
    let story = rig.step(UP).write("error: db refused\n").end_run(1, 1).story();
    assert_eq!(story.matches("db refused").count(), 1, "{story}");
}

#[test]
fn the_address_is_not_lost_in_a_long_start_or_to_an_early_failure() {
    let routes = "mapped the route /items\n".repeat(2000);
    assert!(Rig::auto().step(&format!("{UP}{routes}")).story().ends_with("[watch: ready]"));
    let start = format!("{UP}ERROR cache unreachable");
    assert_eq!(Rig::auto().step(&format!("{start}\n")).bodies(), [start]);
}
