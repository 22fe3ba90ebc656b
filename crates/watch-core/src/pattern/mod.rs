//! Regular expressions with JavaScript's syntax and meaning, and bounded work.
//!
//! Most patterns become a `regex` automaton. Lookaround and backreferences run on a small
//! backtracker that counts every step. fancy-regex was rejected for that job: its limit counts
//! backtracks only, so `(?=.*a)b` does quadratic work on a long line without reaching it.

mod automaton;
mod backtrack;
mod charset;
mod compiled;
mod openings;
mod program;
mod syntax;
mod work;

use std::ops::Range;
use std::sync::Arc;

use regex::Regex;
use regex_syntax::hir::Hir;

use automaton::{compile, required};
pub(crate) use backtrack::GaveUp;
use compiled::Compiled;
pub(crate) use openings::Openings;
pub(crate) use work::WorkAllowance;

/// The longest pattern that is accepted, in bytes.
const MAX_PATTERN_BYTES: usize = 16 * 1024;

/// Why a pattern was refused.
#[derive(Debug, Clone, thiserror::Error)]
#[error("bad pattern /{pattern}/: {problem}")]
pub struct PatternError {
    pattern: String,
    problem: String,
}

impl PatternError {
    fn new(pattern: &str, problem: impl Into<String>) -> Self {
        Self { pattern: crate::one_line(pattern, 120), problem: problem.into() }
    }
}

/// A compiled JavaScript regular expression that is matched against one line at a time.
#[derive(Debug, Clone)]
pub struct Pattern {
    compiled: Arc<Compiled>,
}

impl Pattern {
    /// Compiles `source` as `new RegExp(source)` would, with the `i` flag if `ignore_case`.
    pub fn new(source: &str, ignore_case: bool) -> Result<Self, PatternError> {
        let refuse = |problem: String| PatternError::new(source, problem);
        if source.len() > MAX_PATTERN_BYTES {
            return Err(refuse(format!("it is longer than {MAX_PATTERN_BYTES} bytes; shorten it")));
        }
        Ok(Self { compiled: Compiled::shared(source, ignore_case).map_err(refuse)? })
    }

    pub(crate) fn is_match(&self, line: &str) -> Result<bool, GaveUp> {
        if !self.compiled.automaton.is_match(line) {
            return Ok(false);
        }
        if self.compiled.is_exact {
            return Ok(true);
        }
        Ok(self.matcher(line)?.find(0)?.is_some())
    }

    /// Every match in `line` that is not empty.
    pub(crate) fn spans(&self, line: &str) -> Result<Vec<Range<usize>>, GaveUp> {
        if self.compiled.is_exact || !self.compiled.automaton.is_match(line) {
            let found = self.compiled.automaton.find_iter(line).map(|found| found.range());
            return Ok(found.filter(|span| !span.is_empty()).collect());
        }
        let mut matcher = self.matcher(line)?;
        let mut spans = Vec::new();
        let mut from = 0;
        while from < line.len() {
            let Some(span) = matcher.find(from)? else { break };
            from = line.ceil_char_boundary(span.end.max(span.start + 1));
            if !span.is_empty() {
                spans.push(span);
            }
        }
        Ok(spans)
    }

    /// Whether matching may take much more work than the line is long.
    pub(crate) fn backtracks(&self) -> bool {
        !self.compiled.is_exact
    }

    /// The index of the capture group with this name.
    pub(crate) fn group_named(&self, name: &str) -> Option<usize> {
        self.compiled.group_names.iter().position(|known| known.as_deref() == Some(name))
    }

    /// What a named group holds in the first match.
    pub(crate) fn group<'a>(&self, line: &'a str, group: usize) -> Result<Option<&'a str>, GaveUp> {
        if !self.compiled.automaton.is_match(line) {
            return Ok(None);
        }
        self.matcher(line)?.find_group(group)
    }

    fn matcher<'p, 'a>(&'p self, line: &'a str) -> Result<backtrack::Matcher<'p, 'a>, GaveUp> {
        Ok(backtrack::Matcher::new(self.compiled.program.as_ref().ok_or(GaveUp)?, line))
    }
}

/// One search that finds every line that any of `patterns` matches, and perhaps some more.
pub(crate) fn superset_of(patterns: &[&Pattern]) -> Result<Arc<Regex>, PatternError> {
    if let [only] = patterns {
        return Ok(only.compiled.automaton.clone());
    }
    let trees: Vec<_> = patterns.iter().map(|pattern| &pattern.compiled.tree).collect();
    compile(&trees).map(Arc::new).map_err(|problem| {
        let sources: Vec<_> =
            patterns.iter().map(|pattern| pattern.compiled.source.as_str()).collect();
        PatternError::new(&sources.join("|"), problem)
    })
}

/// The texts with which the matches of [`superset_of`] begin, if they are worth a search.
pub(crate) fn openings_of(patterns: &[&Pattern]) -> Option<Arc<Openings>> {
    let find = || {
        let each = patterns.iter().map(|pattern| required(&pattern.compiled.tree));
        Openings::of(&Hir::alternation(each.collect())).map(Arc::new)
    };
    match patterns {
        [only] => only.compiled.openings.get_or_init(find).clone(),
        _ => find(),
    }
}

#[cfg(test)]
mod tests;
