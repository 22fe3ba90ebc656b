use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use regex::regex;

use super::*;
use crate::features::Features;

/// `line` with each of its numbers replaced in turn, by two of every class and length.
pub(crate) fn with_other_numbers(line: &str) -> impl Iterator<Item = String> {
    const NUMBERS: &str = "0 1 7 00 03 10 40 50 17 99 007 127 200 301 404 429 500 503 999 1042 8080 \
                           12345 50010 123456 20260301 987654321 1700000000 3221225477 123456789012";
    regex!("[0-9]+").find_iter(line).flat_map(move |number| {
        let (before, after) = (&line[..number.start()], &line[number.end()..]);
        NUMBERS.split(' ').map(move |other| format!("{before}{other}{after}"))
    })
}

fn key(line: &str) -> u64 {
    Stencil::with(line, |stencil| stencil.unwrap().key)
}

fn holes(line: &str) -> Vec<&str> {
    Stencil::with(line, |stencil| stencil.unwrap().holes().map(|hole| &line[hole]).collect())
}

#[test]
fn numbers_and_ids_are_holes_but_no_letter_of_a_word_is() {
    for (line, expected) in [
        ("12:00:03 db1 took 45ms", vec!["12", "00", "03", "1", "45"]),
        ("id=fe0270f69c63, at 0xdeadbeef01", vec!["fe0270f69c63", "0", "deadbeef01"]),
        (
            "job 123e4567-e89b-abcd-a456-426614174000-x",
            vec!["123e4567-e89b-abcd-a456-426614174000"],
        ),
        ("failed1234567 1234567failed", vec!["1234567", "1234567"]),
        ("abc1234-dead 9f8e7d6-deadlock", vec!["abc1234-dead", "9f8e7d6"]),
        ("E1234567 a decade", vec!["1234567"]),
    ] {
        assert_eq!(holes(line), expected);
    }
}

#[test]
fn lines_share_a_key_only_if_they_differ_in_their_holes() {
    assert_eq!(key("took 5ms id=fe0270f69c63"), key("took 1200ms id=0a1b2c3d"));
    for other in ["took 5ms!", "took 5 ms", "took ms", "took 12345ms", "took 5a6b7c8 ms"] {
        assert_ne!(key("took 5ms"), key(other), "{other}");
    }
}

#[test]
fn a_line_has_no_stencil_if_it_is_long_or_has_too_many_holes() {
    for (part, most) in [("1", MAX_LINE_BYTES), ("1 ", MAX_HOLES)] {
        Stencil::with(&part.repeat(most), |stencil| assert!(stencil.is_some()));
        Stencil::with(&part.repeat(most + 1), |stencil| assert!(stencil.is_none()));
    }
}

#[test]
fn a_stencil_stays_whole_while_others_are_cut() {
    Stencil::with("a 12 b", |stencil| {
        let words = (0..3 * RECENT_SLOTS).map(|number| format!("{number:b}").replace('0', "x"));
        words.for_each(|word| Stencil::with(&word, |_| ()));
        assert_eq!(stencil.unwrap().edges, [0, 2, 4]);
    });
}

#[test]
fn a_layout_gives_what_reading_the_line_would() {
    let lines = r#"2026-03-14T10:15:07.120Z INFO [http-3] 10.0.3.7 "GET /api/v2/orders/81 HTTP/1.1" 200 512 45ms
{"level":"error","msg":"charge failed","status":502,"order":4711,"request_id":"fe0270f69c63"}
upstream db-2 returned 503 after 12ms
task exited with 137
sync rc=23 took 4.5s
tests: 12 passed, 3 failed
batch done, failures=0 rows=1200
error 28 on /dev/sda1 while writing /var/lib/shop/0042.seg
ORA-00600 in pool-2-thread-7 of node-1-12
| 200 | 1.2ms | GET /s3/bucket"#;
    let mut layouts = Layouts::new(100_000);
    let (mut features, mut found) = (Features::default(), 0);
    for line in lines.lines().flat_map(with_other_numbers) {
        features.read_line(&line);
        let numbers = || features.numbers.iter().map(|number| number.span.clone());
        Stencil::with(&line, |stencil| {
            let stencil = stencil.unwrap();
            let Some((&shape, parts)) = layouts.find(stencil) else {
                return layouts.remember(
                    (stencil, &features),
                    |_| false,
                    features.shape,
                    numbers(),
                );
            };
            found += 1;
            assert_eq!(shape, features.shape, "{line}");
            assert!((0..).map_while(|index| parts.get(index)).eq(numbers()), "{line}");
        });
    }
    assert!(found > 500, "{found}");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_text_is_the_line_without_its_holes(line in "([0-9]{1,8}|[a-f]{1,3}|[-x é]|z{30,40}){1,60}") {
        let (mut padded, mut buffer) = (vec![b' '; line.len() + ROW], [0; _]);
        zero_digits(line.as_bytes(), &mut padded);
        let text = str::from_utf8(Holes::default().text(&padded, &mut buffer).unwrap()).unwrap();
        let mut holes = holes(&line).into_iter();
        let filled = regex!("[0-9]").replace_all(text, |_: &regex::Captures| holes.next().unwrap());
        prop_assert_eq!(filled, &*line);
    }
}
