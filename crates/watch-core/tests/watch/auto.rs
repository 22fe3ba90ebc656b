//! Under `auto`, a command's runs wake for their outcomes.

use insta::assert_snapshot;
use watch_core::{Attention, Heading};

use crate::rig::{Rig, pattern};

const GREEN: &str = "checking 4 files\n4 tests passed\n";
const SUM: &str = "FAIL sums prices\nAssertionError: got 41, wanted 42\n    at sum.test.js:9:3\n";
const NAME: &str = "FAIL names items\nTypeError: item is null\n    at name.js:2:7\n";

fn red(failures: &[&str]) -> String {
    format!("checking 4 files\n{}{} failed\n", failures.concat(), failures.len())
}

#[test]
fn each_edit_gets_one_wake_that_says_only_what_is_new() {
    let mut rig = Rig::auto();
    rig.step(GREEN).step(&red(&[SUM])).step(&red(&[SUM])).step(&red(&[SUM, NAME]));
    rig.step(GREEN).step(GREEN).step(&red(&[SUM]));
    assert_snapshot!(rig.story());
    let clears: Vec<_> = rig.notices.iter().map(|(_, notice)| notice.clears_told()).collect();
    assert!(clears[5], "the same break after a pass gets past a cooldown");
}

#[test]
fn a_failure_with_another_value_shows_the_value_and_one_that_only_moved_does_not() {
    let mut rig = Rig::auto();
    rig.step(&red(&[SUM])).step(&red(&[&SUM.replace(":9:", ":12:")]));
    rig.step(&red(&[&SUM.replace("41", "40")]));
    let bodies = rig.bodies();
    assert_eq!(bodies[1], "[watch: still failing: AssertionError: got 41, wanted 42]");
    assert!(bodies[2].starts_with("AssertionError: got 40, wanted 42"), "{}", bodies[2]);
}

#[test]
fn progress_chatter_and_warnings_wake_nobody() {
    let mut rig = Rig::auto();
    for step in 0..200 {
        rig.write(&format!("cc -Wall -Werror -c error_{step}.c\nio.c:5:9: warning: unused\n"));
        rig.write_error(&format!("\r{}%|###| {step}/200", step / 2)).wait(1500);
    }
    assert_eq!(rig.story(), "");
}

#[test]
fn a_job_that_fails_wakes_once_at_its_end_with_the_reason() {
    let mut rig = Rig::auto();
    rig.write("fetching\n").wait(300).write_error("pay.c:5:16: error: rate undeclared\n");
    rig.wait(300).write("linking the rest\n").wait(300).exit(2);
    assert_eq!(rig.notices.len(), 1);
    assert!(rig.bodies()[0].contains("rate undeclared"));
    assert!(rig.settlement.unwrap().1.last_lines.is_empty(), "the notice has them");
}

#[test]
fn a_job_that_succeeds_shows_its_verdict_or_else_its_last_lines() {
    assert_snapshot!(Rig::auto().write("ERROR expected by a test\n9 passed\n").exit(0).story(), @r"
    @0
    [watch: passing: 9 passed]
    @0 completed: stream ended (exit code: 0)
    ");
    assert_snapshot!(Rig::auto().write("rows: 17\n").exit(0).story(), @r"
    @0 completed: stream ended (exit code: 0)
    last: rows: 17
    ");
}

#[test]
fn a_failure_is_held_for_at_most_30_seconds_and_not_said_again_at_the_end() {
    let mut rig = Rig::auto();
    rig.write("pay.c:5:16: error: rate undeclared\n");
    for file in 0..200 {
        rig.wait(500).write(&format!("cc -c part{file}.c\n"));
    }
    rig.write("make: *** [all] Error 2\n").exit(2);
    assert_eq!(rig.notices.iter().map(|(at, _)| *at).collect::<Vec<_>>(), [30_020, 100_000]);
    assert_eq!(rig.story().matches("rate undeclared").count(), 1);
}

#[test]
fn a_slow_run_is_not_taken_for_a_finished_one() {
    let mut rig = Rig::auto();
    for test in 0..10 {
        let outcome = if test == 5 { "FAILED" } else { "ok" };
        rig.write(&format!("test case_{test} ... {outcome}\n")).wait(3000);
    }
    assert_eq!(rig.story(), "");
    assert!(rig.write("9 passed; 1 failed\n").wait(1000).story().contains("case_5"));
}

#[test]
fn a_pass_that_another_step_follows_is_not_the_outcome() {
    let mut rig = Rig::auto();
    rig.step("3 passed\nRunning the slow tests\n");
    rig.step("FAIL\tshop/cart\t0.2s\n").step("ok  \tshop/user\t4.1s\n");
    assert_eq!(rig.bodies(), ["FAIL\tshop/cart\t0.2s"]);
}

#[test]
fn a_bar_that_turns_bad_is_told_of_soon_and_its_repeats_are_left_to_the_cooldown() {
    let mut rig = Rig::auto();
    for step in 0..100 {
        let loss = if step < 10 { "0.5" } else { "nan" };
        rig.write_error(&format!("\rtrain {step}/100 loss={loss}")).wait(100);
    }
    let (first_at, bodies) = (rig.notices[0].0, rig.bodies());
    assert!(first_at < 2500 && bodies[0].ends_with("loss=nan"), "{}", rig.story());
    assert!(bodies.iter().all(|body| *body == bodies[0]), "{}", rig.story());
    assert!(rig.notices.iter().skip(1).all(|(_, notice)| !notice.clears_told()));
}

#[test]
fn a_run_that_a_timer_repeats_stops_waking() {
    let mut rig = Rig::auto();
    for _ in 0..20 {
        rig.write(&red(&[SUM])).wait(30_000);
    }
    assert_eq!(rig.story().matches("still failing").count(), 4);
    assert_eq!(rig.bodies()[19], rig.bodies()[0], "a cooldown knows it, and counts it");
}

#[test]
fn of_outcomes_that_wait_together_only_the_latest_is_left() {
    let merged = |runs: &[&str]| {
        let mut rig = Rig::auto();
        runs.iter().for_each(|run| _ = rig.step(run));
        let mut notices = rig.notices.into_iter().map(|(_, notice)| notice);
        let mut all = notices.next().unwrap();
        notices.for_each(|later| all.merge(later));
        all.render(&Heading::new("app", "watch-1"), 4096).text
    };
    let broken = red(&[SUM]);
    assert_eq!(merged(&[&broken, &broken, GREEN]), merged(&[GREEN]));
    assert_eq!(merged(&[GREEN, &broken, GREEN, &broken]), merged(&[&broken]));
}

#[test]
fn patterns_are_heard_too_excluded_lines_never_and_secrets_are_masked() {
    let mut rig = Rig::auto_with(|settings| {
        settings.filter.patterns = pattern("^deployed");
        settings.filter.exclude = pattern("flaky");
    });
    rig.step("error: flaky mirror\n").step("deployed v2\n");
    rig.write("error: login failed, password=hunter2\nflaky again\n").exit(1);
    assert_eq!(rig.bodies(), ["deployed v2", "error: login failed, password=[redacted]"]);
}

#[test]
fn a_stall_is_told_once_and_only_after_far_longer_than_the_jobs_habit() {
    let mut rig = Rig::auto();
    assert_snapshot!(rig.write("copying a\n").wait(1000).write("copying b\n").wait(3_600_000).story(), @r"
    @121020
    [watch: silent for 2m]
    [watch: last lines: copying a | copying b]
    ");
    let mut rig = Rig::auto();
    rig.write("epoch 1\n").wait(100_000).write("epoch 2\n").wait(400_000);
    assert_eq!(rig.story(), "");
    assert!(rig.wait(200_000).story().contains("silent for 8m20s"), "{}", rig.story());
}

#[test]
fn an_idle_server_or_watcher_is_no_stall_and_needs_no_timer() {
    for output in ["Listening on http://localhost:3000\n", GREEN, "watching for changes\n", ""] {
        let mut rig = Rig::auto();
        rig.write(output).wait(86_400_000);
        assert!(!rig.story().contains("silent"), "{output}");
        assert_eq!(rig.watch.deadline(), None, "{output}");
    }
}

#[test]
fn under_a_plain_cooldown_only_a_real_pass_after_a_failure_clears() {
    let clears = |runs: &[&str]| {
        let mut rig = Rig::new(|settings, _| settings.attention = Attention::Passes);
        runs.iter().for_each(|run| _ = rig.step(run));
        rig.notices.last().unwrap().1.clears_told()
    };
    let broken = "a.ts(2,1): error TS1: bad\n";
    assert!(clears(&[broken, "Compiled successfully\n", broken]));
    assert!(clears(&[broken, "Found 0 errors\n", broken]));
    assert!(!clears(&[broken, "2 passing\n1 failing\n", broken]));
    assert!(!clears(&[broken, "still here\n", broken]));
    assert!(!clears(&["Found 0 errors\n"; 3]));
}

#[test]
fn what_a_supervisor_says_of_the_run_before_is_not_this_runs_outcome() {
    let mut rig = Rig::auto();
    rig.step(&red(&[SUM])).step("1 change detected\nthe old process exited with code 1\n");
    rig.write("1 change detected\nthe old process exited with code 0\n").wait(1500);
    let bodies = rig.step(&red(&[SUM])).bodies();
    assert_eq!(bodies, [bodies[0].clone(), bodies[0].clone()]);
}

#[test]
fn a_break_after_a_pass_in_unknown_words_is_given_whole() {
    let mut rig = Rig::auto();
    let bodies = rig.step(SUM).step("splendid\n").step(SUM).bodies();
    assert_eq!(bodies, [SUM.trim_end(); 2]);
}

#[test]
fn a_verdict_stands_past_the_keys_to_press_and_a_last_step_with_nothing_to_test() {
    let mut rig = Rig::auto();
    rig.step("5 passed\nrunning 0 tests\n0 passed; 0 errors\nPress r to rerun\n");
    assert_eq!(rig.bodies(), ["[watch: passing: 5 passed]"]);
}

#[test]
fn any_line_end_gives_the_same_story() {
    let story = |line_end| {
        let mut rig = Rig::auto();
        for run in [GREEN, &red(&[SUM]), GREEN] {
            rig.step(&run.replace('\n', line_end));
        }
        rig.story()
    };
    assert_eq!(story("\r\n"), story("\n"));
    assert_eq!(story("\r\r\n"), story("\n"));
}

#[test]
fn a_report_apart_from_its_tests_mark_is_in_the_reason() {
    let mut rig = Rig::auto();
    rig.step("✕ sums\n✓ names\n\n● sums\n\n    Received: 41\n\nTests: 1 failed, 1 passed\n");
    assert!(rig.story().contains("Received: 41"), "{}", rig.story());
}

#[test]
fn lines_that_waited_while_we_were_not_running_stay_in_their_run() {
    let mut rig = Rig::auto();
    rig.write("2 passing\n").now += std::time::Duration::from_secs(3);
    assert_eq!(rig.step("1 failing\n").bodies(), ["1 failing"]);
}

#[test]
fn a_job_that_goes_on_after_a_pass_an_error_or_its_fixtures_start_can_still_stall() {
    for (first, then) in [
        ("Compiled successfully\n", "Generating pages (0/40)\n"),
        ("2026-03-01 10:00:00 ERROR shard unreadable\n", "2026-03-01 10:00:05 INFO epoch 1\n"),
        ("Server listening on port 3000\n", "Running 12 tests\n"),
    ] {
        let story = Rig::auto().step(first).write(then).wait(3_600_000).story();
        assert_eq!(story.matches("silent for").count(), 1, "{story}");
    }
}

#[test]
fn a_count_of_tests_stands_past_a_table_and_excluded_lines_stay_out_of_an_ending() {
    let table = "cart.js | 100 | 100\n".repeat(40);
    assert_eq!(
        Rig::auto().step(&format!("3 passed\n{table}")).bodies(),
        ["[watch: passing: 3 passed]"]
    );
    let mut rig = Rig::auto_with(|settings| settings.filter.exclude = pattern("noisy"));
    rig.write("result\nnoisy\n").exit(0);
    assert_eq!(rig.settlement.unwrap().1.last_lines, ["result"]);
}

#[test]
fn library_frames_are_folded_without_their_at_too() {
    let frames =
        ["run", "start", "wrap"].map(|name| format!("    Test.{name} (node:internal/test:9:2)\n"));
    let report =
        format!("not ok 1 - sums\n  stack: |-\n    sums (/app/sum.js:5:10)\n{}", frames.concat());
    let story = Rig::auto().step(&report).story();
    assert!(story.ends_with("sums (/app/sum.js:5:10)\n[… 3 library frames]"), "{story}");
}
