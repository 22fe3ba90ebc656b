//! How bad a line sounds.

use std::sync::LazyLock;

use regex::Regex;

use super::Entry;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Severity {
    Ordinary,
    /// It mentions a failure somewhere, as `INFO` lines often do too.
    Trouble,
    Error,
    Fatal,
    Urgent,
}

static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"(?i-u)\b(fatal|panic|panicked|critical|crit|emerg|emergency|segfault|sigsegv|oom|oomkilled)\b|segmentation fault|out ?of ?memory|core dumped",
        r#"(?-u)\b(ERROR|ERR|SEVERE|FAIL|FAILED|FAILURE|Traceback)\b|\b[Ee]rror[:\[\]"]|=error\b|[a-z](Error|Exception)\b"#,
        r"(?i-u)\b(error|exception|fail|failed|failure|abort|aborted|crash|crashed|killed|denied|refused|corrupt|corrupted|deadlock)\b",
    ]
    .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

impl Severity {
    pub(crate) fn of(entry: &Entry) -> Self {
        if entry.urgent {
            return Self::Urgent;
        }
        let gist = entry.gist();
        let mut ranked = PATTERNS.iter().zip([Self::Fatal, Self::Error, Self::Trouble]);
        let found = ranked.find(|(pattern, _)| {
            gist.iter().any(|line| !line.is_empty() && pattern.is_match(line))
        });
        found.map_or(Self::Ordinary, |(_, severity)| severity)
    }
}
