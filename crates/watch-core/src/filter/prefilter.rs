//! Searches a whole block for the lines that are worth judging.

use std::sync::Arc;

use regex::Regex;

use super::Condition;
use crate::pattern::Openings;

/// Two searches advance together by this much, so that neither runs far ahead again and again.
const STRIDE_BYTES: usize = 4096;

#[derive(Debug)]
pub(crate) enum Prefilter {
    Nothing,
    Patterns {
        regex: Arc<Regex>,
        openings: Option<Box<Openings>>,
    },
    /// `overriding` finds the lines that matter whatever their fields are.
    Condition {
        condition: Box<Condition>,
        overriding: Option<Arc<Regex>>,
    },
}

impl Prefilter {
    /// A place within the first such line, or at its end. `at` is the start of a line.
    pub(crate) fn find(&self, text: &str, mut at: usize) -> Option<usize> {
        let (condition, overriding) = match self {
            Self::Nothing => return None,
            Self::Patterns { regex, openings } => {
                let skipped =
                    openings.as_ref().map_or(0, |openings| openings.skip(&text.as_bytes()[at..]));
                return regex.shortest_match_at(text, text.floor_char_boundary(at + skipped));
            }
            Self::Condition { condition, overriding: None } => return condition.find(text, at),
            Self::Condition { condition, overriding: Some(regex) } => (condition, regex),
        };
        while at < text.len() {
            let from = text.len().min(at + STRIDE_BYTES);
            let rest = memchr::memchr(b'\n', &text.as_bytes()[from..]);
            let lines = &text[..rest.map_or(text.len(), |length| from + length)];
            let hits = [condition.find(lines, at), overriding.shortest_match_at(lines, at)];
            if let Some(first) = hits.into_iter().flatten().min() {
                return Some(first);
            }
            at = lines.len() + 1;
        }
        None
    }

    /// What shows where in a long line a pattern matched.
    pub(crate) fn regex(&self) -> Option<&Regex> {
        match self {
            Self::Nothing => None,
            Self::Patterns { regex, .. } => Some(regex),
            Self::Condition { overriding, .. } => overriding.as_deref(),
        }
    }
}
