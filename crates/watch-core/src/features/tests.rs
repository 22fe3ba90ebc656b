use std::time::Instant;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::{KnownKinds, Listener, Settings, Trial};

/// Whether `line` is more of the same after `known`, which are learnt as a cooldown does.
fn is_repeat<S: AsRef<str>>(known: impl IntoIterator<Item = S>, line: &str) -> bool {
    let mut kinds = KnownKinds::default();
    let mut take = |line: &str| {
        let trial = Listener::try_out(Settings::default(), line, Instant::now()).unwrap();
        let Trial::Heard(notice) = trial else { panic!("{line} is not heard") };
        let (example, _) = notice.kinds().last().unwrap();
        let is_repeat = kinds.sight(&example.outline()).is_some_and(|it| !it.has_new_value);
        kinds.learn(example, || (), |(), ()| ());
        is_repeat
    };
    known.into_iter().for_each(|line| _ = take(line.as_ref()));
    take(line)
}

fn measures(features: &Features, line: &str) -> impl Iterator<Item = Measure> {
    features.gauges(line).filter_map(move |(gauge, value)| gauge.measure(&line[value]))
}

/// A word without digits that differs for each number.
fn word(number: usize) -> String {
    (number * 7919 + 1000)
        .to_string()
        .bytes()
        .map(|digit| char::from(digit - b'0' + b'g'))
        .collect()
}

#[test]
fn another_code_level_name_or_message_is_news() {
    for (form, known, news) in [
        ("task ended, exit code {}", "1", "-11"),
        ("task exited with {}", "1", "139"),
        ("sync rc={}", "0", "23"),
        ("sync exitCode: {}", "0", "3221225477"),
        ("api Exited ({}) 3 seconds ago", "0", "137"),
        ("ERROR insert failed, SQLSTATE {}", "40001", "57P03"),
        ("ERROR {}: table is missing", "ORA-00942", "ORA-01555"),
        ("copy failed: error {}", "5", "28"),
        ("start failed, HRESULT {}", "0x80070005", "0x8007000E"),
        (r#"10.0.0.1 - - "GET /a HTTP/1.1" {} 17 "-" "curl/8.5""#, "200", "502"),
        ("upstream said {}", "404", "503"),
        (r#"{"level":{},"msg":"check"}"#, "40", "50"),
        ("{}0301 12:00:03.000 1 main.go:7] check", "W", "E"),
        ("suite: 12 passed, {} failed", "0", "3"),
        ("sync done errors={}", "0", "12"),
        ("ERROR no answer from {}", "db-1", "db-2"),
        ("ERROR no answer from {}:5432", "10.0.0.5", "10.0.0.6"),
        ("ERROR no answer from https://{}/v1", "pay.example.org", "mail.example.org"),
        ("ERROR pod {} was evicted", "web-5f6d7-q8z2k", "api-5f6d7-q8z2k"),
        ("ERROR cannot write {}", "/var/lib/a.db", "/var/lib/b.db"),
        ("ERROR {} is full", "/backup", "/scratch"),
        (r#"{"msg":"{}"}"#, r"\u8d85\u65f6", r"\u635f\u574f"),
        (r#"{"msg":"{}"}"#, r"\u043d\u0435\u0442", r"\u0434\u0430"),
    ] {
        let [known, news] = [known, news].map(|value| form.replace("{}", value));
        assert!(is_repeat([&known], &known) && !is_repeat([&known], &news), "{news}");
    }
}

#[test]
fn another_time_count_id_or_request_is_not() {
    for (form, known, other) in [
        ("[{} 04 04:47:44 2026] [error] worker is stuck", "Sun Jan", "Wed Feb"),
        ("{} ERROR worker is stuck", "3/1/2026 9:05:01 AM", "3/2/2026 11:15:01 PM"),
        ("ERROR wrote {} rows in 12 ms", "17", "1800"),
        ("ERROR no answer in {}", "503 ms", "504 ms"),
        ("suite: 12 passed, {} failed", "2", "3"),
        (
            "ERROR request {} failed",
            "9f1c2a7e-0b3d-4c55-a1e2-77aa01bc9d10",
            "c0ffee12-aaaa-4bbb-8ccc-0123456789ab",
        ),
        ("ERROR push to {} failed", "zphGCfOyFnQfNhTb", "Cydq9MN3pdcui5ae"),
        ("ERROR push to {} failed", "Kq12DCCE9CFsX4y7", "Abcdefghijklmnop"),
        ("ERROR trace_id={} err=closed", "d3bfd94f28c8", "642190909530"),
        ("ERROR body has {} bytes", "27881", "204"),
        ("ERROR block {} is lost", "blk_-1608999687919862906", "blk_7503483334202473044"),
        ("ERROR pod {} was evicted", "web-5f6d7-q8z2k", "web-77c9d-bzkqm"),
        ("ERROR [http-nio-8080-exec-{}] no answer", "1", "14"),
        ("ERROR {} failed", "GET /cart", "POST /search/all?q=red+hat"),
        (r#"{"msg":"failed","path":"{}"}"#, "/cart", "/users/kim/wishlist"),
        ("ERROR no answer from https://pay.example.org{}", "/charge", "/refund/7?x=y"),
        (r#"{} - - "GET / HTTP/1.1" 502 17"#, "192.0.2.1", "198.51.100.7"),
        (
            r#"- "GET / HTTP/1.1" 502 "-" "{}""#,
            "curl/8.5",
            "Mozilla/5.0 (X11; Linux) Firefox/135.0",
        ),
    ] {
        let [known, other] = [known, other].map(|value| form.replace("{}", value));
        assert!(is_repeat([known], &other), "{other}");
    }
}

#[test]
fn a_place_varies_once_it_has_been_seen_to() {
    for (form, values_needed) in [
        ("ERROR denied user={}", 2),
        ("ERROR denied coupon={}", 4),
        ("ERROR reminder for {} was not sent", 5),
        ("ERROR denied host={}", 12),
        ("ERROR unknown {}", 24),
    ] {
        let lines = |count| (0..count).map(|number| form.replace("{}", &word(number)));
        let next = form.replace("{}", "other");
        assert!(!is_repeat(lines(values_needed - 1), &next), "{form}");
        assert!(is_repeat(lines(values_needed), &next), "{form}");
    }
}

#[test]
fn what_has_varied_under_one_code_does_under_another() {
    let line = |errno, number| format!("ERROR upload failed errno={errno} file={}", word(number));
    let known = (0..12).map(|number| line(104, number)).chain([line(28, 12)]);
    assert!(is_repeat(known, &line(28, 13)));
}

#[test]
fn values_that_keep_returning_are_a_set_and_a_new_one_is_news() {
    let lines = (0..80).map(|number| format!("ERROR no answer from {} at all", word(number / 10)));
    assert!(!is_repeat(lines, "ERROR no answer from ledger at all"));
}

#[test]
fn a_new_message_is_news_however_many_came_before() {
    let wide: String = (0..90).map(|number| format!(r#""{}":"on","#, word(number))).collect();
    for form in [
        "ERROR [main] Orders - {}",
        r#"{"labels":{"name":"High{}"}}"#,
        &format!(r#"{{{wide}"msg":"{{}}"}}"#),
    ] {
        let message = |number| {
            if form.contains("High") { format!("X{}", word(number)) } else { word(number) }
        };
        let lines = (0..100).map(|number| form.replace("{}", &message(number)));
        assert!(!is_repeat(lines, &form.replace("{}", &message(100))), "{form}");
    }
    let lines = (0..100).map(|number| format!("ERROR {} {}", word(number), word(number + 500)));
    assert!(!is_repeat(lines, "ERROR database corrupt"));
}

#[test]
fn a_long_constant_value_that_changes_is_news() {
    let constant = |times| vec!["WARN pool has size 10"; times];
    assert!(is_repeat(constant(3), "WARN pool has size 2"));
    assert!(!is_repeat(constant(30), "WARN pool has size 2"));
    assert!(is_repeat(
        vec!["app[812]: 12:00:03 ERROR 812 a.py:7 down"; 30],
        "app[9]: 12:00:04 ERROR 9 a.py:8 down"
    ));

    let varied = (0..6).map(|number| format!("ERROR no answer from db-{number}"));
    let settled = varied.chain(vec!["ERROR no answer from db-1".to_owned(); 30]);
    assert!(!is_repeat(settled, "ERROR no answer from db-9"));
}

#[test]
fn a_status_is_news_after_an_odd_one_too() {
    assert!(!is_repeat(
        ["upstream said 200", "upstream said 0", "upstream said 200"],
        "upstream said 503"
    ));
    assert!(is_repeat((1..9).map(|rows| format!("wrote {rows} rows")), "wrote 503 rows"));
}

#[test]
fn an_exception_is_its_type_frames_and_message_in_any_request() {
    let failure = |request: &str, exception: &str| {
        format!(
            "ERROR {request}\nTraceback (most recent call last):\n  File \"/srv/a.py\", line 7, in pay\n    run()\n{exception}"
        )
    };
    let known = [failure("cart of kim failed", "OSError: [Errno 32] cannot send 'kim'")];
    assert!(is_repeat(&known, &failure("search failed", "OSError: [Errno 32] cannot send 'lee'")));
    for exception in [
        "OSError: [Errno 28] cannot send 'kim'",
        "OSError: [Errno 32] disk full",
        "KeyError: 'kim'",
    ] {
        assert!(!is_repeat(&known, &failure("cart of kim failed", exception)), "{exception}");
    }
    let wrapped = |outer| {
        format!(
            "{outer}: no\n\tat shop.Cart.pay(Cart.java:7)\nCaused by: java.io.IOException: reset\n\tat shop.Db.ask(Db.java:9)"
        )
    };
    assert!(!is_repeat([wrapped("shop.PaymentRefused")], &wrapped("shop.DataLoss")));
}

#[test]
fn a_number_is_of_one_kind_however_it_is_spelled() {
    assert!(is_repeat(["lock held for 900ms"], "lock held for 12000ms"));
    assert!(is_repeat(["epoch 0x2 begins"], "epoch 0xb begins"));
}

#[test]
fn durations_are_found_by_their_unit_or_their_name() {
    for (line, expected) in [
        ("GET /a 200 in 12ms", vec![12.0]),
        ("GET /a 200 in 12000ms", vec![12000.0]),
        ("served took=1.5s size=80", vec![1500.0]),
        (r#"{"ts":17,"duration_ms":40,"responseTime":7,"total":9.5}"#, vec![40.0, 7.0]),
        (r#"10.0.0.1 - - "GET / HTTP/1.1" 200 512 "-" "curl/8.5" 0.250"#, vec![250.0]),
        ("12:00:03.120 order 17 placed, total 9.50, uptime 80s", vec![]),
    ] {
        let mut features = Features::default();
        features.read_line(line);
        assert_eq!(
            measures(&features, line).map(|it| it.value).collect::<Vec<_>>(),
            expected,
            "{line}"
        );
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Config::default() })]

    #[test]
    fn any_text_is_read_and_equals_itself(line in r#"(GET|HTTP|code|\\u|\\x|://|[a-cE0-9é磁 ./\\"':=(@-]){0,24}"#) {
        let mut features = Features::default();
        features.read_line(&line);
        prop_assert_eq!(features.hashes.len(), features.list.len());
        prop_assert!(measures(&features, &line).all(|measure| measure.value > 0.0));
    }
}
