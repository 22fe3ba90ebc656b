//! What a notice shows of a flood.

use proptest::prelude::*;
use watch_core::Notice;

use crate::rig::{Rig, heading, pattern, seeded};

/// A word without digits that differs for each number.
fn name(number: usize) -> String {
    format!("{:06}", number * 7919 % 999_983)
        .bytes()
        .map(|digit| char::from(digit - b'0' + b'g'))
        .collect()
}

fn notice_of(text: &str, cap: usize) -> Notice {
    let mut rig = Rig::new("", |settings| {
        (settings.max_notice_bytes, settings.filter.urgent) = (cap, pattern("^URGENT"))
    });
    rig.write(text).close().notices.remove(0).1
}

fn flood(lines: usize, line: impl Fn(usize) -> String) -> String {
    (0..lines).map(|number| line(number) + "\n").collect()
}

#[test]
fn a_flood_reads_well() {
    let text = flood(500, |number| match number {
        311 => "12:05:11 FATAL ledger checksum mismatch in segment 88".into(),
        _ if number % 50 == 7 => {
            format!("12:0{}:{:02} INFO flushed {number} rows", number / 60, number % 60)
        }
        _ => format!("12:0{}:{:02} WARN retry {number} for db-1:5432", number / 60, number % 60),
    });
    insta::assert_snapshot!(notice_of(&text, 512).render(&heading(), 512).text);
}

#[test]
fn one_unique_line_survives_wherever_it_stands() {
    type Line = fn(usize) -> String;
    let floods: [(Line, &str); 5] = [
        (|n| format!("request {n} served in {}ms", n % 97), "the moon is out tonight"),
        (|n| format!("job {n} state ok"), "job 5 state odd"),
        (|n| format!("GET /item/{n} 200 {}", n % 913), "GET /item/5 503 17"),
        (
            |n| format!("user {} sent {} mail today", name(n), name(n + 5)),
            "user kim ate kim mail today",
        ),
        (|n| format!("处理请求{n}完成"), "磁盘5已满"),
    ];
    for (line, unique) in floods {
        for place in [0, 3, 2500, 4998] {
            let text =
                flood(5000, |number| if number == place { unique.into() } else { line(number) });
            let shown = notice_of(&text, 512).render(&heading(), 512).text;
            assert!(shown.lines().any(|line| line == unique), "{unique} at {place}:\n{shown}");
        }
    }
}

#[test]
fn digits_that_decide_a_kind_are_told_apart_in_a_flood() {
    for (form, usual, other) in [
        ("sync # exit code {}", "100", "137"),
        ("sync #: {} failed", "0", "7"),
        ("sync # errors={}", "0", "7"),
        ("sync # to db-{} done", "1", "2"),
        ("sync # of /var/a{}.db done", "1", "2"),
        (r"sync # \u78c{}\u76d8", "1", "2"),
    ] {
        let line = |number: usize| {
            let value = if number >= 3000 && number.is_multiple_of(2) { other } else { usual };
            form.replace('#', &number.to_string()).replace("{}", value)
        };
        let shown = notice_of(&flood(4000, line), 1024).render(&heading(), 1024).text;
        assert!(shown.contains("[×3500] ") && shown.contains("[×500] "), "{shown}");
    }
}

#[test]
fn a_unique_line_survives_a_hundred_thousand_and_many_merges() {
    let batch = |round: usize| {
        let unique = |number| (round, number) == (3, 777);
        flood(
            5000,
            |number| if unique(number) { "cache is cold".into() } else { format!("hit {number}") },
        )
    };
    let mut held = notice_of(&batch(0), 4096);
    (1..20).for_each(|round| held.merge(notice_of(&batch(round), 4096)));
    let rendered = held.render(&heading(), 4096);
    assert!(rendered.text.contains("\ncache is cold\n") && rendered.text.contains("[×99999] hit "));
    assert_eq!(held.count(), 100_000);
}

#[test]
fn a_notice_that_is_merged_again_and_again_stays_small() {
    let line = |number: usize| {
        format!("{:02}:{:02} served in {} ms\n", number / 60, number % 60, number * 7 % 40)
    };
    let mut held = notice_of(&line(0), 4096);
    (1..1500).for_each(|number| held.merge(notice_of(&line(number), 4096)));
    assert!(held.bytes() < 3 * 4096, "{}", held.bytes());
}

#[test]
fn a_folded_notice_stops_after_a_few_examples_of_each_kind() {
    let text = flood(4000, |number| {
        let time = format!(
            "2026-03-04T10:{:02}:{:02}.{:03}Z",
            number / 600,
            number / 10 % 60,
            number % 997
        );
        if number % 3 == 0 {
            format!("{time} WARN pool: retry {number} for db-1:5432 after {} ms", number % 89)
        } else {
            format!("{time} INFO http: GET /orders/{number} answered 200 in {} ms", number % 61)
        }
    });
    let shown = notice_of(&text, 4096).render(&heading(), 4096).text;
    assert!(shown.len() < 1000, "{shown}");
    assert!(shown.contains("[×1334] ") && shown.contains("[×2666] "), "{shown}");
    assert!(shown.matches("WARN").count() > 1 && shown.matches("INFO").count() > 1, "{shown}");
}

#[test]
fn urgent_then_severe_then_rare_lines_win_and_the_newest_stays() {
    let distinct =
        |number: usize| (0..4).map(|word| name(number * 4 + word)).collect::<Vec<_>>().join(" ");
    let text = flood(3000, |number| match number {
        2000 => "ERROR the disk is full".into(),
        2500 => "URGENT call home".into(),
        2999 => "the newest".into(),
        _ => distinct(number),
    });
    let shown = notice_of(&text, 256).render(&heading(), 256).text;
    assert_eq!(shown.lines().nth(1), Some("URGENT call home"));
    assert!(
        shown.contains("\nERROR the disk is full\n") && shown.contains("\nthe newest\n"),
        "{shown}"
    );
}

#[test]
fn one_huge_line_cannot_crowd_out_the_rest() {
    let text = format!(
        "ERROR {}\n{}",
        "é".repeat(9000),
        flood(40, |number| format!("step {number} done"))
    );
    let shown = notice_of(&text, 4096).render(&heading(), 4096).text;
    assert!(shown.contains("é… [line cut]\n"));
    assert!((0..40).all(|number| shown.contains(&format!("step {number} done"))), "{shown}");
}

#[test]
fn a_cut_line_keeps_its_match_and_a_count_stands_on_the_heard_line() {
    let long = |word| format!("{}ERROR {word} {}\n", "x ".repeat(1300), "y ".repeat(100));
    let shown = Rig::hearing("ERROR").write(long("one") + &long("two")).close().texts().remove(0);
    assert!(shown.contains("x ERROR one y") && shown.contains("x ERROR two y"), "{shown}");

    let mut rig = Rig::new("WARN", |settings| settings.before = 1);
    rig.write(flood(900, |number| format!("step {number}\nWARN retry {number}"))).close();
    assert!(rig.bodies()[0].starts_with("step 0\n[×900] WARN retry 0\n"));
}

fn any_line() -> impl Strategy<Value = String> {
    prop_oneof![
        8 => "(ERROR |URGENT |\\[watch: )?[a-c]{1,2}( [a-cé0-9]{1,3}){0,4}",
        2 => "\tat [a-z.]{5,60}",
        1 => (1..400usize).prop_map(|length| "long é ".repeat(length)),
    ]
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn the_cap_holds_and_every_line_is_accounted_for(
        batches in prop::collection::vec(prop::collection::vec(any_line(), 1..120), 1..4),
        cap in 256..3000usize,
    ) {
        let mut notices = batches.iter().map(|lines| notice_of(&lines.join("\n"), cap));
        let mut held = notices.next().unwrap();
        notices.for_each(|later| held.merge(later));
        let rendered = held.render(&heading(), usize::MAX);
        prop_assert!(rendered.text.len() <= cap, "{}", rendered.text);
        prop_assert_eq!(rendered.shown + rendered.folded + rendered.left_out, batches.concat().len() as u64);
        let lines = rendered.text.lines().filter(|line| !["[watch ", "[notice", "[… "].iter().any(|ours| line.starts_with(ours)));
        prop_assert_eq!(lines.count() as u64, rendered.shown);
        prop_assert_eq!(&serde_json::from_value::<Notice>(serde_json::to_value(&held).unwrap()).unwrap(), &held);
    }
}
