//! A flood's shortcuts change nothing of what is heard.

use proptest::prelude::*;

use crate::rig::{Rig, seeded};

/// `#` stands for a number.
const LINES: [&str; 18] = [
    "2026-03-01 12:00:03 INFO served page #",
    "2026-03-01 12:00:03 ERROR charge # failed",
    "2026-03-01 12:00:03 ERROR \tat shop.Till.pay(Till.java:#)",
    "2026-03-01 12:00:03 ERROR Caused by: java.io.IOException: disk #",
    "2026-03-01T12:00:03Z job # failed",
    "2026-03-01 12:00:03 INFO login with password=hunter#secret",
    "2026-03-01 12:00:03 INFO its password:",
    "  hunter#secret",
    "{\"level\":\"info\",\"request_id\":\"fe#c63abcd\"}",
    "copied file #",
    "copying # has failed",
    "it has failed because of:",
    "[watch: ready]",
    "java.lang.IllegalStateException: no till #",
    "\tat shop.Till.open(Till.java:#)",
    "Traceback (most recent call last):",
    "web-1  | served page #",
    "",
];

fn runs_of_lines() -> impl Strategy<Value = Vec<String>> {
    let run = (prop::sample::select(&LINES[..]), prop::collection::vec(0..200_000_u32, 1..9));
    prop::collection::vec(run, 20..60).prop_map(|runs| {
        let lines = runs.into_iter().flat_map(|(line, numbers)| {
            numbers.into_iter().map(move |it| line.replace('#', &it.to_string()))
        });
        lines.map(|line| line + "\n").collect()
    })
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_block_gives_the_notice_of_its_lines_one_by_one(lines in runs_of_lines()) {
        let (mut whole, mut one_by_one) = (Rig::hearing(""), Rig::hearing(""));
        whole.write(lines.concat()).close();
        for line in &lines {
            one_by_one.write(line);
        }
        prop_assert_eq!(&whole.notices, &one_by_one.close().notices);
    }
}
