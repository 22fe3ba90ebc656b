use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Blame, Focus, ReasonLine, Transcript};
use crate::Redactor;

const ROOM: usize = 4000;

fn transcript(text: &str) -> Transcript {
    let mut transcript = Transcript::default();
    transcript.push(text);
    transcript
}

fn joined(reason: &[ReasonLine]) -> String {
    reason.iter().map(|line| format!("{}\n", line.text())).collect()
}

fn reason_in(transcript: &Transcript, room: usize, focus: Focus) -> String {
    joined(&transcript.reason(room, focus, &Redactor::default(), |_| false))
}

fn ending(text: &str) -> String {
    reason_in(&transcript(text), ROOM, Focus::Ending)
}

fn failures(text: &str) -> String {
    reason_in(&transcript(text), ROOM, Focus::Failures)
}

fn passing_tests(count: usize) -> String {
    (0..count).map(|number| format!("test stock::counts_shelf_{number} ... ok\n")).collect()
}

fn library_frames(count: usize) -> String {
    let frame = |number| {
        format!("  File \"/v/site-packages/web/m{number}.py\", line 7, in call\n    return go(x)\n")
    };
    (0..count).map(frame).collect()
}

#[test]
fn a_failed_test_brings_its_assertion_and_the_count_but_nothing_that_passed() {
    let output = "\
 ✓ stock.test.js (2 tests)
 ✓ reports an error: out of tea
 FAIL  till.test.js > gives change
AssertionError: expected 3 to be 5

- Expected
+ Received

 ❯ till.test.js:9:21
      8|   const till = open();
      9|   expect(till.pay(5)).toBe(5);
       |                       ^
     10| });

 ✓ till.test.js > opens
      Tests  1 failed | 3 passed (4)
   Duration  15ms
";
    insta::assert_snapshot!(failures(output), @r#"
     FAIL  till.test.js > gives change
    AssertionError: expected 3 to be 5
    - Expected
    + Received
     ❯ till.test.js:9:21
          9|   expect(till.pay(5)).toBe(5);
          Tests  1 failed | 3 passed (4)
    "#);
}

#[test]
fn an_error_does_not_take_the_excerpt_of_the_warning_before_it() {
    let output = "\
   Compiling till v0.1.0
warning: unused variable: `spare`
 --> src/lib.rs:1:9
  |
1 |     let spare = 1;
  |         ^^^^^

error[E0425]: cannot find value `price`
 --> src/lib.rs:2:5
  |
2 |     price
  |     ^^^^^ not found in this scope

error: could not compile `till` (lib) due to 1 previous error
";
    insta::assert_snapshot!(failures(output), @r#"
    error[E0425]: cannot find value `price`
     --> src/lib.rs:2:5
    2 |     price
      |     ^^^^^ not found in this scope
    error: could not compile `till` (lib) due to 1 previous error
    "#);
}

#[test]
fn an_item_brings_the_heading_of_its_list() {
    let output =
        "linting\n\nsrc/till.js\n  1:7  warning  'a' is unused\n  2:9  error    'b' is undefined\n";
    assert_eq!(failures(output), "src/till.js\n  2:9  error    'b' is undefined\n");
}

#[test]
fn library_frames_are_folded_and_an_exception_may_have_any_name() {
    let output = format!(
        "GET /tea 200\nTraceback (most recent call last):\n{}  File \"/app/till.py\", line 4, in pay\n    \
         raise OutOfStock(item)\nOutOfStock: tea\nGET /milk 200\n",
        library_frames(20)
    );
    insta::assert_snapshot!(failures(&output), @r#"
    Traceback (most recent call last):
    [… 20 library frames]
      File "/app/till.py", line 4, in pay
        raise OutOfStock(item)
    OutOfStock: tea
    "#);
}

#[test]
fn only_the_ending_of_a_long_log_shows_a_pair_of_library_frames() {
    let trace = |frames| {
        format!("Traceback (most recent call last):\n{}KeyError: 'tea'\n", library_frames(frames))
    };
    let long = |frames| passing_tests(500) + &trace(frames);
    assert!(ending(&long(2)).contains("web/m1.py"));
    for folded in [ending(&long(3)), failures(&long(2)), ending(&trace(2))] {
        assert!(folded.contains(" library frames]") && !folded.contains("web/"), "{folded}");
    }
}

#[test]
fn a_command_that_fails_without_the_usual_words_gives_its_last_lines() {
    let output = passing_tests(300) + "The till is 3 short\nCount it again\n";
    assert_eq!(ending(&output), "The till is 3 short\nCount it again\n");
    assert_eq!(failures(&output), "");
}

#[test]
fn a_runners_envelopes_and_clean_up_take_little_room() {
    let clean_up: String = ('a'..='z')
        .flat_map(|first| ('a'..='z').map(move |second| format!("Saving cache {first}{second}\n")))
        .collect();
    let job = passing_tests(300)
        + "docs/till.md has a line of 131 columns\n##[error]Process completed with exit code 1.\n"
        + &clean_up;
    let log: String = job
        .lines()
        .map(|line| format!("check\tRun make\t2026-03-04T10:15:07.1200000Z {line}\n"))
        .collect();
    insta::assert_snapshot!(ending(&log), @r#"
    check	Run make	2026-03-04T10:15:07.1200000Z docs/till.md has a line of 131 columns
    ##[error]Process completed with exit code 1.
    [… 675 more lines]
    Saving cache zz
    "#);
}

#[test]
fn a_report_is_followed_within_its_own_program() {
    let output = "\
web-1  | TypeError: till is undefined
db-1   |     checkpoint starting
web-1  |     at pay (/app/till.js:3:9)
db-1   | FATAL: role \"shop\" does not exist
web-2  | TypeError: till is undefined
";
    insta::assert_snapshot!(failures(output), @r#"
    web-1  | TypeError: till is undefined
        at pay (/app/till.js:3:9)
    db-1   | FATAL: role "shop" does not exist
    "#);
}

#[test]
fn lines_of_a_kind_are_counted_after_a_few() {
    let output: String = (0..50).map(|shelf| format!("ERROR shelf {shelf} is empty\n")).collect();
    let reason = failures(&output);
    assert_eq!(reason.matches("ERROR").count(), 6, "{reason}");
}

#[test]
fn lines_that_were_shown_are_left_out() {
    let transcript = transcript("a.c:1:1: error: no tea\nb.c:2:2: error: no milk\n");
    let is_shown = |line: &str| line == "a.c:1:1: error: no tea";
    let reason = transcript.reason(ROOM, Focus::Ending, &Redactor::default(), is_shown);
    let text = "b.c:2:2: error: no milk".to_owned();
    assert_eq!(reason, [ReasonLine::Said { text, blame: Blame::Failure }]);
}

#[test]
fn no_cut_leaves_a_part_of_a_secret() {
    let secret = format!("ghp_{}", "aB3".repeat(12));
    for padding in 350..400 {
        let reason = ending(&format!("error: {} {secret} {secret}", "x".repeat(padding)));
        assert!(reason.starts_with("error: x") && !reason.contains("ghp_"), "{reason}");
    }
    let token = format!("eyJ{0}.eyJ{0}.{0}", "aB3".repeat(1000));
    assert_eq!(ending(&format!("error: bad {token}")), "error: bad\n");
}

#[test]
fn a_frame_replaces_the_one_before_if_it_has_the_same_words() {
    let mut transcript = Transcript::default();
    assert_eq!(transcript.push_frame("1/4 loss=0.5"), Blame::None);
    assert_eq!(transcript.push_frame("2/4 loss=nan"), Blame::Failure);
    transcript.push_frame("3/4 skipping");
    transcript.push_frame("4/4 skipping");
    let reason = reason_in(&transcript, ROOM, Focus::Ending);
    assert_eq!(reason, "1/4 loss=0.5\n2/4 loss=nan\n4/4 skipping\n");
    assert!(transcript.failures().eq(["2/4 loss=nan"]));
    transcript.clear();
    assert_eq!(reason_in(&transcript, ROOM, Focus::Ending), "");
}

#[test]
fn a_report_whose_lines_end_like_frames_is_kept_whole() {
    let report = "error: no tea\n  at pay (till.js:3:9)\n  at main (till.js:7:1)\n";
    let mut transcript = Transcript::default();
    for line in report.lines() {
        transcript.push_frame(line);
    }
    assert_eq!(reason_in(&transcript, ROOM, Focus::Failures), report);
}

#[test]
fn a_failure_outlasts_any_amount_of_ordinary_output() {
    let mut transcript = transcript("error: no tea\n  --> till.rs:3:1\n");
    let block = passing_tests(3000);
    for _ in 0..20 {
        assert_eq!(transcript.push(&block), Blame::None);
    }
    assert!(transcript.failures().eq(["error: no tea"]));
    assert!(reason_in(&transcript, ROOM, Focus::Ending).starts_with("error: no tea\n  --> till"));
}

#[test]
fn a_flood_of_failures_keeps_the_first_and_the_last_in_flat_memory() {
    let mut transcript = Transcript::default();
    for number in 0..20_000 {
        transcript.push(&format!("ERROR order {number} was lost on its way to the till"));
    }
    let kept: Vec<_> = transcript.failures().collect();
    assert!(kept[0].contains(" 0 ") && kept[kept.len() - 1].contains(" 19999 "));
    assert!(kept.concat().len() < 200 * 1024);
}

fn any_line() -> impl Strategy<Value = String> {
    let pieces = vec![
        "error: ",
        "FAIL ",
        "warning: ",
        "  ",
        "    at pay (a.js:1:2)",
        "at x (node:fs:1:2)",
        "^",
        "3 | tea",
        "2 failed",
        "exit code 1",
        "web-1 | ",
        "12:00:00 ",
        "✓ ",
        "é茶",
        "cannot ",
        "==========",
        "a.c:1:2: ",
        "Traceback (most recent call last):",
        "\t",
        "tea",
        ":",
    ];
    prop::collection::vec(prop::sample::select(pieces), 0..12).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_reason_fits_and_repeats_nothing_however_the_lines_came(
        lines in prop::collection::vec(any_line(), 1..30),
        room in 0..600_usize,
    ) {
        let mut one_by_one = Transcript::default();
        let worst = lines.iter().map(|line| one_by_one.push(line)).max();
        prop_assert_eq!(worst, lines.iter().map(|line| super::blame(line)).max());
        let at_once = transcript(&(lines.join("\n") + "\n"));
        for focus in [Focus::Ending, Focus::Failures] {
            let reason = reason_in(&at_once, room, focus);
            prop_assert!(reason.len() <= room);
            prop_assert_eq!(&reason, &reason_in(&one_by_one, room, focus));
            let mut said = std::collections::HashSet::new();
            for line in reason.lines().filter(|line| !line.contains('…')) {
                prop_assert!(said.insert(line), "{line}");
            }
        }
    }
}
