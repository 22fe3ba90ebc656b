//! How bad a line sounds.

use std::sync::LazyLock;

use regex::Regex;

use crate::level::LogLevel;
use crate::stencil::WordingMemo;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Severity {
    Ordinary,
    /// It mentions a failure, but does not call itself an error.
    Trouble,
    Error,
    Fatal,
    Urgent,
}

/// The words that sound bad wherever they stand, besides the levels in capitals.
const FATAL: &str = r"(?i)\b(fatal|panic|panicked|critical|crit|emerg|emergency|segfault|sigsegv|oom|oomkilled)\b|segmentation fault|out ?of ?memory|core dumped";
const ERROR: &str = r#"\b(FAIL|FAILED|FAILURE|Traceback)\b|\b[Ee]rror[:\[\]"]|=error\b|[A-Za-z](Error|Exception)\b"#;
const TROUBLE: &str = r"(?i)\b(error|exception|fail|failed|failure|abort|aborted|crash|crashed|killed|denied|refused|corrupt|corrupted|deadlock)\b";

/// The worst first.
static PATTERNS: LazyLock<[(Regex, Severity); 3]> = LazyLock::new(|| {
    let or_level = |words, level: LogLevel| format!(r"\b({})\b|{words}", level.capitals_pattern());
    let compile = |words: &str| Regex::new(&format!("(?-u){words}")).expect("the pattern is valid");
    [
        (compile(&or_level(FATAL, LogLevel::Fatal)), Severity::Fatal),
        (compile(&or_level(ERROR, LogLevel::Error)), Severity::Error),
        (compile(TROUBLE), Severity::Trouble),
    ]
});

/// Most lines have none of the words, and one search shows that.
static ANY_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let each: Vec<_> = PATTERNS.iter().map(|(pattern, _)| format!("(?:{pattern})")).collect();
    Regex::new(&each.join("|")).expect("the pattern is valid")
});

impl Severity {
    /// A level that comes before the bad word outweighs it: `INFO … 0 failed` is routine.
    pub(crate) fn of_line(line: &str) -> Self {
        thread_local!(static KNOWN: WordingMemo<Severity> = WordingMemo::default());
        KNOWN.with(|known| known.recall(line, || Self::afresh(line)))
    }

    fn afresh(line: &str) -> Self {
        if !ANY_PATTERN.is_match(line) {
            return Self::Ordinary;
        }
        let mut found = PATTERNS
            .iter()
            .filter_map(|(pattern, severity)| Some((pattern.find(line)?, *severity)));
        let Some((word, severity)) = found.next() else { return Self::Ordinary };
        let earliest = found.map(|(word, _)| word.start()).fold(word.start(), usize::min);
        match LogLevel::stated_by(&line[..earliest]) {
            None | Some(LogLevel::Error | LogLevel::Fatal) => severity,
            Some(LogLevel::Warning) => Self::Trouble,
            Some(_) if severity == Self::Fatal => Self::Trouble,
            Some(_) => Self::Ordinary,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lines_own_level_outweighs_its_words() {
        for (line, severity) in [
            ("thread 'main' panicked at a.rs:1:1:", Severity::Fatal),
            ("12:00 ERROR cannot reach INFO service", Severity::Error),
            (r#"{"level":"error","msg":"x"}"#, Severity::Error),
            ("a.c:1: error: expected ';'", Severity::Error),
            ("connection refused", Severity::Trouble),
            ("12:00 WARN retrying after IOException", Severity::Trouble),
            ("12:00 WARN retry failed", Severity::Trouble),
            ("12:00 INFO worker died: out of memory", Severity::Trouble),
            ("level=info msg=\"0 failed\"", Severity::Ordinary),
            ("12:00 INF 0 failed", Severity::Ordinary),
            ("12:00 FTL no disk", Severity::Fatal),
            ("terrorist_movies.csv loaded", Severity::Ordinary),
        ] {
            assert_eq!(Severity::of_line(line), severity, "{line}");
        }
    }
}
