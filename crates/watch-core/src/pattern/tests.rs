use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn matches(pattern: &str, line: &str) -> bool {
    Pattern::new(pattern, false).unwrap().is_match(line).unwrap()
}

#[test]
fn means_what_javascript_means() {
    for (pattern, line, expected) in [
        (r"\bERROR\b", "发生ERROR了", true),
        (r"ß|\B", "aßA", true),
        (r"\B", "aßA", false),
        (r"^\d$", "٣", false),
        (r"^\w$", "é", false),
        (r"^\s+$", "\t\u{a0}\u{2028}\u{3000}\u{feff}", true),
        (r"\s", "\u{85}\u{180e}\u{200b}", false),
        (r"\<b\>", "<b>", true),
        (r"^[\w-.]+$", "a-b.c", true),
        (r"a[^]b", "a b", true),
        (r"a[]", "ab", false),
        (r"[[]", "[", true),
        (r"a{,2}", "a{,2}", true),
        (r"(?<=id=\d+ )fail", "id=1234 fail", true),
        (r"error(?!.*retry)", "error, will retry", false),
        (r"(?<word>\w+) \k<word>", "so so", true),
        (r"^(a)?\1b", "b", true),
        (r"\uD83D\uDE00|\u{1F680}", "go 🚀", true),
        (r"\p{Script=Han}", "错", true),
        (r"(?i)error|fail(?=ed)", "FAILED", true),
        (r"(?si)^(a)\1$", "aA", true),
        (r"(?m)error", "ERROR", false),
        (r"(?i:warn)ING", "WarnING", true),
        (r"(?i:warn)ING", "Warning", false),
    ] {
        assert_eq!(matches(pattern, line), expected, "/{pattern}/ on {line:?}");
    }
    assert!(!Pattern::new("k", true).unwrap().is_match("\u{212a}").unwrap());
}

#[test]
fn errors_name_the_fix() {
    let deep = "(".repeat(100);
    let sources =
        ["(a", "a)", "[a", "*.log", "a(?i)b", "(?P<n>a)", "[z-a]", "a\\", "(.{999}){999}", &deep];
    let errors = sources.map(|source| Pattern::new(source, false).unwrap_err().problem);
    insta::assert_snapshot!(errors.join("\n"));
}

#[test]
fn work_is_bounded() {
    let pattern = Pattern::new(r"^(a+)+\1(?=b)", false).unwrap();
    assert_eq!(pattern.is_match(&"a".repeat(60)), Err(GaveUp));
    let quadratic = Pattern::new(r"a(?=.*x)", false).unwrap();
    assert_eq!(quadratic.is_match(&"a".repeat(20_000)), Err(GaveUp));
    assert!(!matches("(?=.*a)(?=.*b)", &"a".repeat(100_000)));
}

fn pattern_text() -> impl Strategy<Value = String> {
    let atoms = [
        "a", "b", "A", "é", "1", " ", ".", "^", "$", r"\b", r"\B", r"\d", r"\w", r"\W", r"\s",
        r"\1", r"\2", "[ab]", "[^a]", r"[\w-.]", "[^]", "[]", r"[^\W]", r"\x41", r"\-", "]", ".*",
    ];
    prop::sample::select(atoms.to_vec()).prop_map(String::from).prop_recursive(4, 24, 3, |inner| {
        let opening = prop::sample::select(vec!["(", "(", "(?:", "(?=", "(?!", "(?<=", "(?<!"]);
        let repeat = prop::sample::select(vec!["*", "+", "?", "*?", "+?", "{2}", "{1,2}", "{0}"]);
        prop_oneof![
            prop::collection::vec(inner.clone(), 2..4).prop_map(|parts| parts.concat()),
            (inner.clone(), inner.clone()).prop_map(|(a, b)| format!("(?:{a}|{b})")),
            (opening, inner.clone()).prop_map(|(opening, body)| format!("{opening}{body})")),
            (inner, repeat).prop_map(|(body, repeat)| format!("(?:{body}){repeat}")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn agrees_with_a_javascript_engine(
        source in pattern_text(),
        ignore_case in prop::bool::weighted(0.1),
        lines in prop::collection::vec("[abA1é .-]{1,6}", 12),
    ) {
        let oracle = regress::Regex::with_flags(&source, if ignore_case { "i" } else { "" }).unwrap();
        let pattern = Pattern::new(&source, ignore_case).unwrap();
        for line in lines {
            prop_assert_eq!(pattern.is_match(&line), Ok(oracle.find(&line).is_some()), "{:?}", line);
        }
    }

    #[test]
    fn a_non_boundary_within_a_character_hides_no_match(
        other in pattern_text(),
        lines in prop::collection::vec("([aA1]é)+[aA1]", 4),
    ) {
        let source = format!(r"é{other}|\B");
        let oracle = regress::Regex::new(&source).unwrap();
        let pattern = Pattern::new(&source, false).unwrap();
        for line in lines {
            prop_assert_eq!(pattern.is_match(&line), Ok(oracle.find(&line).is_some()), "{:?}", line);
        }
    }

    #[test]
    fn refuses_what_javascript_refuses(source in r"[a1()\[\]{}*+?|\\^$,:=!<>c-]{1,7}") {
        let oracle = regress::Regex::new(&source);
        prop_assert_eq!(Pattern::new(&source, false).is_ok(), oracle.is_ok());
    }
}
