use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

fn filter(conditions: &[&str]) -> Filter {
    let conditions = conditions.iter().map(|text| Condition::new(text, false).unwrap());
    Filter { conditions: conditions.collect(), ..Filter::default() }
}

/// Also checks that the prefilter lets a heard line through.
fn hears(filter: &Filter, line: &str) -> bool {
    let heard = filter.judge(line).heard;
    if let Some(prefilter) = filter.prefilter().unwrap().filter(|_| heard) {
        assert!(
            prefilter.find(&format!("{line}\nnext\n"), 0).is_some_and(|at| at <= line.len()),
            "{line}"
        );
    }
    heard
}

#[test]
fn a_field_is_found_and_compared() {
    for (condition, line, expected) in [
        ("level=error", r#"{"level": "error"}"#, true),
        ("level = error", r#"{"msg":"level=error","level":"info"}"#, false),
        ("level=error", r#"{"inner":{"level":"error"},"level":"info"}"#, false),
        ("level=error", r#"web-1 | {"level":"\u0065rror"} trailing"#, true),
        ("level=error", r#"{"loss":NaN,"level":"error","cut":"sho"#, true),
        ("level!=info", r#"{"msg":"no level"}"#, false),
        ("level!=info", r#"{"level":"warn"}"#, true),
        (".http.status>=500", r#"{"a":[{"b":"}"}],"http":{"status":503}}"#, true),
        ("http.status>=500", r#"{"http.status":"503"}"#, true),
        ("status>500", r#"{"status":60}"#, false),
        ("status>=500", r#"{"status":null}"#, false),
        ("took<=1.5e3", r#"{"took":1500}"#, true),
        ("id=9007199254740993", r#"{"id":9007199254740992}"#, false),
        ("ok=false", r#"{"ok":false}"#, true),
        ("errors.1.code=7", r#"{"errors":[{"code":1},{"code":7}]}"#, true),
        ("tags.0=db", r#"{"tags":["db"]}"#, true),
        ("tags~db", r#"{"tags":["web","db"]}"#, true),
        ("级别=错", r#"{"\u7ea7\u522b":"\u9519"}"#, true),
        ("time>2026-03-01", r#"{"time":"2026-03-02T10:00:00Z"}"#, true),
        ("level=error", "12:00 app level=error msg=x", true),
        ("level=error", r#"msg="it said level=error" level=info"#, false),
        ("level=error", "loglevel=error", false),
        ("msg='a \"b\"'", r#"msg="a \"b\"" n=1"#, true),
        ("level=error", r#"level=error body={"a":1}"#, true),
        ("user=\"\"", "user= n=1", true),
        ("path!~^/health", "path=/healthz", false),
        ("path !~ ^/health", "path=/cart", true),
        ("path~^/(?!health)", "path=/cart", true),
    ] {
        assert_eq!(hears(&filter(&[condition]), line), expected, "{condition} on {line}");
    }
}

#[test]
fn all_conditions_and_a_pattern_must_hold_unless_a_line_is_urgent() {
    let mut filter = filter(&["ms > 100", "user != bot"]);
    filter.patterns = vec![Pattern::new(r"took (?<ms>\d+)ms", false).unwrap()];
    filter.urgent = vec![Pattern::new("FATAL", false).unwrap()];
    let lines = [
        "user=ann took 900ms",
        "user=ann took 99ms",
        "user=bot took 900ms",
        "user=ann ms=900",
        "FATAL",
    ];
    assert_eq!(lines.map(|line| hears(&filter, line)), [true, false, false, false, true]);
    filter.patterns.clear();
    assert_eq!(lines.map(|line| hears(&filter, line)), [false, false, false, true, true]);
}

#[test]
fn ignoring_case_applies_to_values() {
    for text in ["level=Error", "level~^error"] {
        assert_eq!(Condition::new(text, true).unwrap().accepts("ERROR"), Ok(true));
        assert_eq!(Condition::new(text, false).unwrap().accepts("ERROR"), Ok(false));
    }
}

#[test]
fn a_bad_condition_is_refused_with_a_good_one() {
    for (text, problem) in [
        ("level", "no operator"),
        ("level ! error", "no operator"),
        ("= error", "name of a field"),
        ("a..b=1", "name of a field"),
        ("level =", "no value"),
        ("level == error", "== is no operator"),
        ("status => 500", "=> is no operator"),
        ("level=error and status>500", "joins several"),
        ("msg ~ (", "pattern"),
    ] {
        let error = Condition::new(text, false).unwrap_err().to_string();
        assert!(error.contains(problem) && error.contains("'status >= 500'"), "{error}");
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<i8>().prop_map(Value::from),
        any::<bool>().prop_map(Value::from),
        r#"[ab"\\{}\[\],:= é\n]{0,6}"#.prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 24, 4, |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            3 => prop::collection::btree_map("[ab]", inner, 0..3).prop_map(|map| json!(map)),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_path_finds_what_a_parser_does(a in any_json(), b in any_json(), path in r"[ab](\.[ab01]){0,2}") {
        let record = json!({"a": a, "b": b});
        let expected = record.pointer(&format!("/{}", path.replace('.', "/")));
        let expected = expected.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        let line = record.to_string();
        let field = Field::new(&path);
        prop_assert_eq!(field.value_in(&line).map(|value| value.into_owned()), expected.clone());
        prop_assert!(expected.is_none() || field.occurs_in(&line));
    }

    #[test]
    fn skipping_to_an_opening_misses_no_match(
        source in prop::sample::select(vec![
            "ERROR|panic", "^ERROR|\\bpanic\\b", "(?:ERR|WARN)OR", "错误码|Kernel", "(?<=code=)5|panic$",
        ]),
        ignore_case: bool,
        pieces in prop::collection::vec(prop_oneof![
            30 => prop::sample::select(vec!["ERRO", "pani", "错误", "code", " ", "\n", "........."]),
            1 => prop::sample::select(vec!["ERROR", "PaNic", "panic", "错误码", "kernel", "code=5"]),
        ], 0..90),
    ) {
        let patterns = vec![Pattern::new(source, ignore_case).unwrap()];
        let prefilter = Filter { patterns, ..Filter::default() }.prefilter().unwrap().unwrap();
        let text = pieces.concat();
        prop_assert_eq!(prefilter.find(&text, 0), prefilter.regex.as_ref().unwrap().shortest_match(&text));
    }

    #[test]
    fn the_prefilter_misses_no_line_of_any_text(
        condition in prop::sample::select(vec!["a=1", "a!=1", "a.b>0", "a~1", "a!~1", "a.0=1", "a=\"\""]),
        pieces in prop::collection::vec(prop::sample::select(vec![
            "{\"a\":", "\"b\":", "a=", "a.b=", "\"", "\\", "1", "2", "é", " ", ",", "{", "}", "[", "]",
        ]), 0..10),
    ) {
        hears(&filter(&[condition]), &pieces.concat());
    }
}
