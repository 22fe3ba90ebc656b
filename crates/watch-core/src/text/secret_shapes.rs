//! Secrets that are known by their shape.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;

/// Capture groups would be plainer than `secret`, but they need a much slower engine.
struct SecretShape {
    /// Every match contains one of these.
    hints: &'static [&'static str],
    pattern: &'static str,
    /// The part of a match that is secret.
    secret: fn(&str) -> Range<usize>,
}

const fn token(hints: &'static [&'static str], pattern: &'static str) -> SecretShape {
    SecretShape { hints, pattern, secret: |found| 0..found.len() }
}

const SHAPES: [SecretShape; 16] = [
    token(&["AKIA", "ASIA"], r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b"),
    token(&["AIza", "ya29.", "AQ."], r"\b(?:AIza[\w-]{35,}|ya29\.[\w.-]{20,}|AQ\.[\w-]{30,})"),
    // An installation's token may be `ghs_`, the app's id, `_` and a JWT.
    token(
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"],
        r"ghs_[\w.-]{35,}[\w-]|gh[pousr]_[A-Za-z0-9]{20,}",
    ),
    token(&["b_pat_", "dckr_"], r"(?:github_pat|dckr_[op]at)_[\w-]{20,}"),
    token(
        &[
            "glpat", "gloas", "gldt-", "glrt", "glcbt", "glptt", "glft-", "glimt", "glagent",
            "glwt-", "glsoat", "glffct",
        ],
        r"gl(?:pat|oas|dt|rtr?|cbt|ptt|ft|imt|agent|wt|soat|ffct)-[\w.-]{19,}[\w-]",
    ),
    token(&["xox", "xapp-"], r"\b(?:xox[abeprs]|xapp)-[\w-]{10,}"),
    token(&["sk-"], r"\bsk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20,})"),
    token(&["k_live_", "k_test_"], r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"),
    token(&["whsec_"], r"\bwhsec_[A-Za-z0-9+/=]{24,}"),
    token(&["npm_", "hf_", "pypi-"], r"\b(?:(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{20,})"),
    token(&["eyJ"], r"\beyJ[\w-]{5,}\.[\w-]{2,}\.[\w-]*"),
    // Long or with a digit, so that "Bearer authentication failed" stays readable.
    SecretShape {
        hints: &["earer ", "EARER "],
        pattern: r"\b(?i-u:bearer) +(?:[\w.~+/=-]{20,}|[\w.~+/=-]{5,}[0-9][\w.~+/=-]*)",
        secret: |found| found.rfind(' ').map_or(0, |space| space + 1)..found.len(),
    },
    SecretShape {
        hints: &["://", r":\/"],
        pattern: r#":\\?/\\?/[^\s:/"'?\#]*:[^\s/"]+@"#,
        secret: |found| found[1..].find(':').map_or(0, |colon| colon + 2)..found.len() - 1,
    },
    SecretShape {
        hints: &["curl "],
        pattern: r#"curl (?:[^|;]{0,300}? )?(?:-u|--user) +["']?[^\s:"']+:[^\s:"'$][^\s:"']*"#,
        secret: |found| found.rfind(':').map_or(0, |colon| colon + 1)..found.len(),
    },
    // A database logs the statement that failed.
    SecretShape {
        hints: &["SWORD '", "FIED BY '"],
        pattern: r"\b(?:PASSWORD|IDENTIFIED BY) '[^']+",
        secret: |found| found.find('\'').map_or(0, |quote| quote + 1)..found.len(),
    },
    SecretShape {
        hints: &["PRIVATE KEY"],
        pattern: r"BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\\+[nr]|\s)*(?:[\w+/=]{16}|Proc-Type|Version)(?:[\w+/=\\\s:,]|-\w)*",
        secret: |found| found.find("-----").map_or(0, |dashes| dashes + 5)..found.len(),
    },
];

/// One search for all hints, and the index of each one's shape.
static HINTS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
    let mut hints = Vec::new();
    let mut shapes = Vec::new();
    for (index, shape) in SHAPES.iter().enumerate() {
        hints.extend(shape.hints);
        shapes.resize(hints.len(), index);
    }
    let search =
        AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build::<_, &str>(hints);
    (search.expect("the hints are valid"), shapes)
});

/// Each is compiled when its hint is first seen.
static PATTERNS: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];

/// Adds the place of each such secret in `line` to `secrets`.
pub(super) fn find(line: &str, secrets: &mut Vec<Range<usize>>) {
    let (hints, shape_of_hint) = &*HINTS;
    let mut is_searched = [false; SHAPES.len()];
    for hint in hints.find_iter(line) {
        let index = shape_of_hint[hint.pattern()];
        if is_searched[index] {
            continue;
        }
        is_searched[index] = true;
        let shape = &SHAPES[index];
        for found in PATTERNS[index].get_or_init(|| compile(shape.pattern)).find_iter(line) {
            let secret = (shape.secret)(found.as_str());
            secrets.push(found.start() + secret.start..found.start() + secret.end);
        }
    }
}

/// `\w` and `\b` are ASCII, which keeps the automaton small; negated classes match any text.
fn compile(pattern: &str) -> Regex {
    let ascii = pattern.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[0-9A-Za-z_]");
    Regex::new(&ascii).expect("the shapes are valid")
}
