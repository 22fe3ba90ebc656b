//! The levels that logs give their lines. A flood asks this of every line, so nothing allocates.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

/// From least to most severe.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum LogLevel {
    Debug,
    Info,
    Warning,
    Error,
    Fatal,
}

/// Declares a table, and a `match` of the same words, which is what a flood has time for.
macro_rules! spellings {
    ($($level:ident: $($word:literal),+;)+) => {
        const SPELLINGS: [(LogLevel, &[&str]); 5] = [$((LogLevel::$level, &[$($word),+])),+];

        impl LogLevel {
            /// The level that `word` names, if it is spelled just as in the list.
            pub(crate) fn spelled(word: &str) -> Option<Self> {
                match word {
                    $($($word)|+ => Some(Self::$level),)+
                    _ => None,
                }
            }
        }
    };
}

// The one list of levels, as loggers spell them at the start of a line. In brackets, before a
// colon or as the value of a field, `stated_by` takes them in any case.
spellings! {
    Debug: "TRACE", "TRC", "DEBUG", "DBG", "debug", "dbug";
    Info: "INFO", "INF", "INFORMATION", "NOTICE", "LOG", "info", "notice";
    Warning: "WARN", "WRN", "WARNING", "warn", "warning";
    Error: "ERROR", "ERR", "SEVERE", "error", "fail";
    Fatal: "FATAL", "FTL", "CRITICAL", "CRIT", "ALERT", "EMERG", "PANIC", "crit";
}

const FIELD_NAMES: [&str; 8] =
    ["level", "levelname", "level_name", "loglevel", "log_level", "lvl", "severity", "@l"];

/// A level that is no field comes before the message: within this many bytes, and before this
/// many plain words. A syslog header has two, the month and the host.
const HEADER_BYTES: usize = 256;
const WORDS_OF_MESSAGE: usize = 3;

impl LogLevel {
    /// The level that `line` states for itself, in its header or in a field such as `level`.
    /// What its message says does not count: `INFO sent ERROR report` is [`Info`](Self::Info).
    pub(crate) fn stated_by(line: &str) -> Option<Self> {
        let field = first_field(line);
        let end = field.map_or(HEADER_BYTES, |(at, _)| at.min(HEADER_BYTES));
        in_header(&line[..line.floor_char_boundary(end)]).or(field.map(|(_, level)| level))
    }

    /// The level that a word in capitals names. It needs nothing to set it off from the message.
    pub(crate) fn in_capitals(word: &str) -> Option<Self> {
        word.as_bytes().first().filter(|first| first.is_ascii_uppercase())?;
        Self::spelled(word)
    }

    fn in_any_case(word: &str) -> Option<Self> {
        let is_word = |spelling: &&str| spelling.eq_ignore_ascii_case(word);
        let row = SPELLINGS.iter().find(|(_, spellings)| spellings.iter().any(is_word));
        row.map(|&(level, _)| level)
    }

    /// Its spellings in capitals, as the alternatives of a pattern.
    pub(crate) fn capitals_pattern(self) -> String {
        let words = SPELLINGS[self as usize].1.iter().copied();
        words.filter(|word| word.starts_with(char::is_uppercase)).collect::<Vec<_>>().join("|")
    }
}

/// The letters, digits and underscores with which `text` begins.
pub(crate) fn leading_word(text: &str) -> &str {
    &text[..text.bytes().take_while(|&byte| is_in_word(byte)).count()]
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn in_header(header: &str) -> Option<LogLevel> {
    // What is quoted belongs to the message.
    let header = header.split('"').next()?;
    let (mut at, mut plain_words) = (0, 0);
    while plain_words < WORDS_OF_MESSAGE {
        at += header[at..].bytes().position(is_in_word)?;
        let word = leading_word(&header[at..]);
        let (before, after) = (&header[..at], &header[at + word.len()..]);
        if let Some(level) = level_between(before, word, after) {
            return Some(level);
        }
        let stands_alone = (at == 0 || before.ends_with(' ')) && after.starts_with(' ');
        let is_small = word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
        plain_words += usize::from(stands_alone && is_small && word.len() > 1);
        at += word.len();
    }
    None
}

/// The level that a word of a header names, given the text on either side of it.
fn level_between(before: &str, word: &str, after: &str) -> Option<LogLevel> {
    if word.ends_with(|last: char| last.is_ascii_digit()) {
        // glog's `E0301 12:00:03`.
        let is_dated = matches!(word.len(), 5 | 9) && after.as_bytes().get(3) == Some(&b':');
        let index = "DIWEF".find(&word[..1]).filter(|_| is_dated)?;
        return Some(SPELLINGS[index].0);
    }
    let level = LogLevel::in_any_case(word)?;
    // `[error]` and `[core:error]`, but not the parameter in `test_levels[error]`.
    let opens_bracket = before
        .strip_suffix(['[', '<'])
        .is_some_and(|outside| !outside.bytes().next_back().is_some_and(is_in_word));
    let is_bracketed = (opens_bracket || before.ends_with([':', '/']))
        && after.trim_ascii_start().starts_with([']', '>']);
    // `error:` and `a.c:3: fatal error:`, but not `retrying after error:`.
    let previous = before.split_ascii_whitespace().next_back();
    let is_label = [":", "[", " error:"].iter().any(|next| after.starts_with(next))
        && !after.starts_with("::")
        && !before.ends_with("::")
        && previous.is_none_or(|previous| previous.contains([':', ']', '|']));
    let is_column = before.ends_with('\t') && after.starts_with('\t');
    let is_part_of_name = before.ends_with(['=', '/', '-']) || after.starts_with(['=', '/', '.']);
    let is_bare = LogLevel::in_capitals(word).is_some() && !is_part_of_name;
    (is_bracketed || is_label || is_column || is_bare).then_some(level)
}

/// The first field of JSON or logfmt that gives a level, and where it is.
fn first_field(line: &str) -> Option<(usize, LogLevel)> {
    static NAMES: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest);
        builder.build(FIELD_NAMES).expect("the names are few")
    });
    NAMES.find_iter(line).find_map(|name| {
        if line[..name.start()].bytes().next_back().is_some_and(is_in_word) {
            return None;
        }
        let after = line[name.end()..].trim_start_matches(['"', ' ']).strip_prefix([':', '='])?;
        let value = leading_word(after.trim_start_matches(['"', ' ']));
        let level = match value.as_bytes() {
            // pino and Bunyan count in tens, from 10 for a trace and 20 for debugging.
            [tens @ b'1'..=b'6', b'0'] if line[name.end()..].starts_with('"') => {
                SPELLINGS[usize::from(tens.saturating_sub(b'2'))].0
            }
            _ => LogLevel::in_any_case(value)?,
        };
        Some((name.start(), level))
    })
}

#[cfg(test)]
mod tests {
    use super::LogLevel::{self, Debug, Error, Fatal, Info, Warning};

    #[test]
    fn a_line_states_its_level_in_its_header_or_in_a_field() {
        for (line, level) in [
            ("ERR disk full", Error),
            ("npm ERR! code 1", Error),
            ("2026-03-01 12:00:03,120 - shop.cart - INFO - sent ERROR report", Info),
            ("[12:00:03 WRN] slow", Warning),
            ("[12:00:03] [main/INFO]: up", Info),
            ("[2026-03-01 12:00:03] production.CRITICAL: down", Fatal),
            ("WARNING:root:slow", Warning),
            ("2026/03/01 12:00:03 [emerg] 7#7: bind() failed", Fatal),
            ("[Sun Mar 01 12:00:03 2026] [core:error] down", Error),
            ("Mar  1 12:00:03 web shop[812]: error: down", Error),
            ("2026-03-01T12:00:03Z\tdebug\tcart/add.go:7\tadded", Debug),
            ("E0301 12:00:03.000000    1 main.go:7] down", Error),
            ("a.c:3:1: fatal error: b.h: No such file", Fatal),
            ("error[E0308]: mismatched types", Error),
            ("fail: Shop.Cart[0]", Error),
            (r#"ts=12:00:03 level=info msg="ERROR in the text""#, Info),
            (r#"{"msg":"ERROR in the text","severity": "Warning"}"#, Warning),
            (r#"{"msg":"said \"level\":\"info\"","log.level":"error"}"#, Error),
            (r#"{"level":50,"msg":"down"}"#, Error),
            ("INFO set level=debug", Info),
        ] {
            assert_eq!(LogLevel::stated_by(line), Some(level), "{line}");
        }
    }

    #[test]
    fn a_level_that_is_only_mentioned_is_not_stated() {
        for line in [
            "",
            "the user has typed ERROR",
            "retrying after error: timeout",
            "pass: 3, fail: 0",
            "tests/test_log.py::test_levels[error] PASSED",
            "test shop::error::tests::prints ... ok",
            r#"10.0.0.1 - - "GET /ERROR HTTP/1.1" 200"#,
            "wrote out/ERROR.txt",
            "ERR_PNPM_NO_SCRIPT",
            "battery_level=critical level=50",
            "é 错误",
        ] {
            assert_eq!(LogLevel::stated_by(line), None, "{line}");
        }
    }
}
