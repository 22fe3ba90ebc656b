//! Searches a whole block for the lines that are worth judging.

use std::sync::Arc;

use regex::Regex;

use super::Condition;
use crate::pattern::Openings;

/// Two searches advance together by this much, so that neither runs far ahead again and again.
const STRIDE_BYTES: usize = 4096;

/// It finds the lines that either of its searches finds.
#[derive(Debug)]
pub(crate) struct Prefilter {
    /// For the patterns. It also shows where in a long line one of them matched.
    pub(crate) regex: Option<Arc<Regex>>,
    pub(super) openings: Option<Arc<Openings>>,
    pub(super) condition: Option<Box<Condition>>,
}

impl Prefilter {
    /// A place within the first such line, or at its end. `at` is the start of a line.
    pub(crate) fn find(&self, text: &str, mut at: usize) -> Option<usize> {
        let Some(condition) = &self.condition else {
            let skipped = self.openings.as_ref().map_or(0, |it| it.skip(&text.as_bytes()[at..]));
            let from = text.floor_char_boundary(at + skipped);
            return self.regex.as_ref()?.shortest_match_at(text, from);
        };
        let Some(regex) = &self.regex else { return condition.find(text, at) };
        while at < text.len() {
            let from = text.len().min(at + STRIDE_BYTES);
            let rest = memchr::memchr(b'\n', &text.as_bytes()[from..]);
            let lines = &text[..rest.map_or(text.len(), |length| from + length)];
            let hits = [condition.find(lines, at), regex.shortest_match_at(lines, at)];
            if let Some(first) = hits.into_iter().flatten().min() {
                return Some(first);
            }
            at = lines.len() + 1;
        }
        None
    }
}
