//! Which lines are heard.

use regex::Regex;

use crate::pattern::{GaveUp, Pattern, PatternError, superset_of};

/// The patterns that decide whether a line is heard. The default hears every line.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Filter {
    /// Hear a line that any of these matches. None: every line.
    pub patterns: Vec<Pattern>,
    /// Drop a line that any of these matches.
    pub exclude: Vec<Pattern>,
    /// Hear these lines whatever the rest says, and mark them urgent.
    pub urgent: Vec<Pattern>,
    /// Hear this line whatever the rest says, then stop.
    pub until: Vec<Pattern>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Verdict {
    pub(crate) heard: bool,
    pub(crate) excluded: bool,
    pub(crate) urgent: bool,
    pub(crate) until: bool,
    /// A pattern reached its work limit, so the line is heard to be safe.
    pub(crate) undecided: bool,
}

impl Filter {
    /// A search that skips most lines that cannot be heard. `None` if any line can be.
    pub(crate) fn prefilter(&self) -> Result<Option<Regex>, PatternError> {
        let wanted: Vec<_> = self.patterns.iter().chain(&self.urgent).chain(&self.until).collect();
        (!self.patterns.is_empty()).then(|| superset_of(&wanted)).transpose()
    }

    pub(crate) fn judge(&self, line: &str) -> Verdict {
        let mut undecided = false;
        let mut any = |patterns: &[Pattern], if_undecided: bool| {
            patterns.iter().any(|pattern| {
                pattern.is_match(line).unwrap_or_else(|GaveUp| {
                    undecided = true;
                    if_undecided
                })
            })
        };
        let (until, urgent) = (any(&self.until, false), any(&self.urgent, false));
        let excluded = !until && !urgent && any(&self.exclude, false);
        let wanted = !excluded && (self.patterns.is_empty() || any(&self.patterns, true));
        let heard = until || urgent || wanted || (undecided && !excluded);
        Verdict { heard, excluded, urgent, until, undecided }
    }
}
