//! How bad a line sounds.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Severity {
    Ordinary,
    /// It mentions a failure, but does not call itself an error.
    Trouble,
    Error,
    Fatal,
    Urgent,
}

const FATAL: &str = r"(?i-u)\b(fatal|panic|panicked|critical|crit|emerg|emergency|segfault|sigsegv|oom|oomkilled)\b|segmentation fault|out ?of ?memory|core dumped";
const ERROR: &str = r#"(?-u)\b(ERROR|ERR|SEVERE|FAIL|FAILED|FAILURE|Traceback)\b|\b[Ee]rror[:\[\]"]|=error\b|[A-Za-z](Error|Exception)\b"#;
const TROUBLE: &str = r"(?i-u)\b(error|exception|fail|failed|failure|abort|aborted|crash|crashed|killed|denied|refused|corrupt|corrupted|deadlock)\b";
/// How a line says that it is no error.
const MILD_LEVEL: &str = r#"(?-u)\b(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING)\b|(level"?[=:] ?"?|\[)(trace|debug|info|notice|warn)"#;

static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [FATAL, ERROR, TROUBLE, MILD_LEVEL]
        .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

impl Severity {
    /// A level that comes before the bad word outweighs it: `INFO … 0 failed` is routine.
    pub(crate) fn of_line(line: &str) -> Self {
        let [fatal, error, trouble, mild_level] = &*PATTERNS;
        let ranked = [(fatal, Self::Fatal), (error, Self::Error), (trouble, Self::Trouble)];
        let mut found = ranked
            .into_iter()
            .filter_map(|(pattern, severity)| Some((pattern.find(line)?, severity)));
        let Some((word, severity)) = found.next() else { return Self::Ordinary };
        let earliest = found.map(|(word, _)| word.start()).fold(word.start(), usize::min);
        match mild_level.find(&line[..earliest]) {
            None => severity,
            Some(level)
                if severity == Self::Fatal || level.as_str().to_lowercase().contains("warn") =>
            {
                Self::Trouble
            }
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
            ("terrorist_movies.csv loaded", Severity::Ordinary),
        ] {
            assert_eq!(Severity::of_line(line), severity, "{line}");
        }
    }
}
