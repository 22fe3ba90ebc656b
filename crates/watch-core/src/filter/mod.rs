//! Which lines are heard.

mod condition;
mod field;
mod fit;
mod json;
mod logfmt;
mod prefilter;

use crate::pattern::{GaveUp, Pattern, PatternError, openings_of, superset_of};
pub use condition::{Condition, ConditionError};
pub(crate) use field::{Field, field_names};
pub use fit::fit_json;
pub(crate) use prefilter::Prefilter;

/// The patterns that decide whether a line is heard. The default hears every line.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// Hear a line that any of these matches. None: every line.
    pub patterns: Vec<Pattern>,
    /// Hear a line only if all of these hold too.
    pub conditions: Vec<Condition>,
    /// Drop a line that any of these matches.
    pub exclude: Vec<Pattern>,
    /// Hear these lines whatever the rest says, and mark them urgent.
    pub urgent: Vec<Pattern>,
    /// Hear this line whatever the rest says, then stop.
    pub until: Vec<Pattern>,
    /// The first such line makes a [`Watch`](crate::Watch) ready, heard or not.
    pub ready: Vec<Pattern>,
    /// With no pattern and no condition, no line is heard instead of every one.
    pub(crate) needs_match: bool,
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
    pub(crate) fn prefilter(&self) -> Result<Option<Prefilter>, PatternError> {
        let lists = [&self.patterns, &self.urgent, &self.until, &self.ready];
        let wanted: Vec<_> = lists.into_iter().flatten().collect();
        let mut condition = None;
        if self.patterns.is_empty() && !self.selects_nothing() {
            let searchable = self.conditions.iter().filter(|it| it.field().is_searchable());
            let Some(best) = searchable.min_by_key(|it| it.is_negated()) else { return Ok(None) };
            condition = Some(Box::new(best.clone()));
        }
        let regex = (!wanted.is_empty()).then(|| superset_of(&wanted)).transpose()?;
        Ok(Some(Prefilter { regex, openings: openings_of(&wanted), condition }))
    }

    pub(crate) fn judge(&self, line: &str) -> Verdict {
        let mut undecided = false;
        let mut decide = |outcome: Result<bool, GaveUp>, if_undecided: bool| {
            undecided |= outcome.is_err();
            outcome.unwrap_or(if_undecided)
        };
        let mut any = |patterns: &[Pattern], if_undecided: bool| {
            patterns.iter().any(|pattern| decide(pattern.is_match(line), if_undecided))
        };
        let (until, urgent) = (any(&self.until, false), any(&self.urgent, false));
        let excluded = !until && !urgent && any(&self.exclude, false);
        let wanted = !excluded
            && !self.selects_nothing()
            && (self.patterns.is_empty() || any(&self.patterns, true))
            && self.conditions.iter().all(|condition| decide(self.holds(condition, line), true));
        let heard = until || urgent || wanted || (undecided && !excluded);
        Verdict { heard, excluded, urgent, until, undecided }
    }

    /// Whether it hears every line, and asks nothing of any.
    pub(crate) fn is_empty(&self) -> bool {
        let lists = [&self.patterns, &self.exclude, &self.urgent, &self.until, &self.ready];
        !self.needs_match && self.conditions.is_empty() && lists.iter().all(|list| list.is_empty())
    }

    fn selects_nothing(&self) -> bool {
        self.needs_match && self.patterns.is_empty() && self.conditions.is_empty()
    }

    pub(crate) fn excludes(&self, line: &str) -> bool {
        !self.exclude.is_empty() && self.judge(line.trim_end_matches('\n')).excluded
    }

    /// A place in a heard line at which a condition holds.
    pub(crate) fn place_of_condition(&self, line: &str) -> Option<usize> {
        self.conditions_on_records().find_map(|condition| condition.find(line, 0))
    }

    /// The conditions whose field is no named group.
    pub(crate) fn conditions_on_records(&self) -> impl Iterator<Item = &Condition> {
        self.conditions.iter().filter(|condition| {
            self.patterns
                .iter()
                .all(|pattern| pattern.group_named(condition.field().name()).is_none())
        })
    }

    /// A named group comes before a field of the line's own.
    fn holds(&self, condition: &Condition, line: &str) -> Result<bool, GaveUp> {
        let field = condition.field();
        for pattern in &self.patterns {
            if let Some(group) = pattern.group_named(field.name())
                && let Some(value) = pattern.group(line, group)?
            {
                return condition.accepts(value);
            }
        }
        field.value_in(line).map_or(Ok(false), |value| condition.accepts(&value))
    }
}

#[cfg(test)]
mod tests;
