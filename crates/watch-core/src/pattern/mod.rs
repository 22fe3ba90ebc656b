//! Regular expressions with JavaScript's syntax and meaning, and bounded work.
//!
//! Most patterns become a `regex` automaton. Lookaround and backreferences run on a small
//! backtracker that counts every step. fancy-regex was rejected for that job: its limit counts
//! backtracks only, so `(?=.*a)b` does quadratic work on a long line without reaching it.

mod automaton;
mod backtrack;
mod charset;
mod program;
mod syntax;

use std::ops::Range;

use regex::Regex;

pub(crate) use automaton::superset_of;
use program::Program;
use syntax::Node;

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

/// Matching reached its work limit before it had an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct GaveUp;

/// A compiled JavaScript regular expression that is matched against one line at a time.
#[derive(Debug, Clone)]
pub struct Pattern {
    source: String,
    tree: Node,
    /// Exact without a `program`; with one, it matches at least the same lines.
    automaton: Regex,
    program: Option<Program>,
}

impl Pattern {
    /// Compiles `source` as `new RegExp(source)` would, with the `i` flag if `ignore_case`.
    pub fn new(source: &str, ignore_case: bool) -> Result<Self, PatternError> {
        let refuse = |problem: String| PatternError::new(source, problem);
        if source.len() > MAX_PATTERN_BYTES {
            return Err(refuse(format!("it is longer than {MAX_PATTERN_BYTES} bytes; shorten it")));
        }
        let (tree, groups) = syntax::parse(source, ignore_case).map_err(refuse)?;
        let automaton = automaton::compile(&[&tree]).map_err(refuse)?;
        let program = tree.needs_backtracking().then(|| Program::compile(&tree, groups));
        let program = program.transpose().map_err(refuse)?;
        Ok(Self { source: source.to_owned(), tree, automaton, program })
    }

    pub(crate) fn is_match(&self, line: &str) -> Result<bool, GaveUp> {
        match &self.program {
            _ if !self.automaton.is_match(line) => Ok(false),
            Some(program) => Ok(backtrack::Matcher::new(program, line).find(0)?.is_some()),
            None => Ok(true),
        }
    }

    /// Every match in `line` that is not empty.
    pub(crate) fn spans(&self, line: &str) -> Result<Vec<Range<usize>>, GaveUp> {
        let found = self.automaton.find_iter(line).map(|found| found.range());
        let Some(program) = self.program.as_ref().filter(|_| self.automaton.is_match(line)) else {
            return Ok(found.filter(|span| !span.is_empty()).collect());
        };
        let mut matcher = backtrack::Matcher::new(program, line);
        let (mut spans, mut from) = (Vec::new(), 0);
        while from < line.len() {
            let Some(span) = matcher.find(from)? else { break };
            from = line.ceil_char_boundary(span.end.max(span.start + 1));
            spans.extend(Some(span).filter(|span| !span.is_empty()));
        }
        Ok(spans)
    }
}

#[cfg(test)]
mod tests;
