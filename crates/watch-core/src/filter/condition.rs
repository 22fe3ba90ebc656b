//! A test of one field, as in `status >= 500`.

use std::cmp::Ordering;

use super::field::{Field, Sighting};
use crate::pattern::{GaveUp, Pattern};

/// Longer ones come first, so that `>=` is not taken for `>`.
const OPERATORS: [&str; 8] = ["!=", ">=", "<=", "!~", "=", ">", "<", "~"];

/// `FIELD OP VALUE`, where `OP` is `=`, `!=`, `>`, `>=`, `<`, `<=`, `~` or `!~`.
///
/// The field is a dotted path in a JSON line, a logfmt key, or a named group of the filter's
/// patterns. Two numbers compare as numbers, and anything else as text. A line without the field
/// does not pass.
#[derive(Debug, Clone)]
pub struct Condition {
    field: Field,
    test: Test,
    is_negated: bool,
}

#[derive(Debug, Clone)]
enum Test {
    Equals(Operand),
    /// The function tells whether the field may stand in that order to the value.
    Orders(Operand, fn(Ordering) -> bool),
    Matches(Box<Pattern>),
}

/// A condition is malformed.
#[derive(Debug, Clone, thiserror::Error)]
#[error(
    "invalid condition {text:?}: {problem}; write FIELD OP VALUE with one of = != > >= < <= ~ !~, as in 'status >= 500' or 'level = error'"
)]
pub struct ConditionError {
    text: String,
    problem: String,
}

impl Condition {
    /// Parses `text`. `ignore_case` applies to patterns and to the equality of texts.
    pub fn new(text: &str, ignore_case: bool) -> Result<Self, ConditionError> {
        let refuse = |problem: &str| ConditionError {
            text: crate::one_line(text, 100),
            problem: problem.to_owned(),
        };
        let (name, rest) =
            text.split_at(text.find(['=', '!', '<', '>', '~']).unwrap_or(text.len()));
        let operator = OPERATORS.into_iter().find(|operator| rest.starts_with(operator));
        let operator = operator.ok_or_else(|| refuse("it has no operator"))?;
        let name = name.trim();
        // As jq would have it.
        let name = name.strip_prefix('.').unwrap_or(name);
        if name.split('.').any(str::is_empty) || name.contains(char::is_whitespace) {
            return Err(refuse("it does not start with the name of a field"));
        }
        let value = &rest[operator.len()..];
        if !operator.ends_with('~') && value.starts_with(['=', '<', '>', '~']) {
            return Err(refuse(&format!("{operator}{} is no operator", &value[..1])));
        }
        let value = value.trim();
        if value.is_empty() {
            return Err(refuse("it has no value (an empty one is \"\")"));
        }
        let quoted = unquoted(value);
        if quoted.is_none() && !operator.ends_with('~') && joins_conditions(value) {
            return Err(refuse("it joins several; give each by itself, or use ~ for alternatives"));
        }
        let value = quoted.unwrap_or(value);
        let orders = |holds| Test::Orders(Operand::new(value, false), holds);
        let test = match operator {
            "=" | "!=" => Test::Equals(Operand::new(value, ignore_case)),
            ">" => orders(Ordering::is_gt),
            ">=" => orders(Ordering::is_ge),
            "<" => orders(Ordering::is_lt),
            "<=" => orders(Ordering::is_le),
            _ => {
                let pattern = Pattern::new(value, ignore_case);
                Test::Matches(Box::new(pattern.map_err(|error| refuse(&error.to_string()))?))
            }
        };
        Ok(Self { field: Field::new(name), test, is_negated: operator.starts_with('!') })
    }

    pub(crate) fn field(&self) -> &Field {
        &self.field
    }

    pub(super) fn is_negated(&self) -> bool {
        self.is_negated
    }

    pub(super) fn accepts(&self, found: &str) -> Result<bool, GaveUp> {
        let passes = match &self.test {
            Test::Equals(value) => value.equals(found),
            Test::Orders(value, holds) => value.order_of(found).is_some_and(holds),
            Test::Matches(pattern) => pattern.is_match(found)?,
        };
        Ok(passes != self.is_negated)
    }

    /// A place in the first line from `at` on that may pass. No line is parsed for this.
    pub(super) fn find(&self, text: &str, at: usize) -> Option<usize> {
        let is_slow = matches!(&self.test, Test::Matches(pattern) if pattern.backtracks());
        let mut sightings = self.field.sightings(text, at);
        let found = sightings.find(|(_, sighting)| match sighting {
            Sighting::Value(value) if !is_slow => self.accepts(value) != Ok(false),
            _ => true,
        });
        found.map(|(place, _)| place)
    }
}

fn unquoted(value: &str) -> Option<&str> {
    ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote))
}

/// As in `error and status > 500`, which as a text would never be heard.
fn joins_conditions(value: &str) -> bool {
    let joiners = ["&&", "||", " and ", " or ", " AND ", " OR "];
    let mut rests = joiners.into_iter().filter_map(|joiner| value.split_once(joiner));
    rests.any(|(_, rest)| rest.contains(['=', '<', '>', '~']))
}

#[derive(Debug, Clone)]
struct Operand {
    text: String,
    number: Option<f64>,
    /// Whole numbers stay exact, since ids have more digits than a float.
    whole: Option<i128>,
    ignore_case: bool,
}

impl Operand {
    fn new(text: &str, ignore_case: bool) -> Self {
        let text = if ignore_case { text.to_lowercase() } else { text.to_owned() };
        Self { number: finite_number(&text), whole: text.parse().ok(), text, ignore_case }
    }

    fn equals(&self, found: &str) -> bool {
        if self.number.is_some() {
            self.order_of(found).is_some_and(Ordering::is_eq)
        } else if self.ignore_case {
            found
                .chars()
                .flat_map(char::to_lowercase)
                .eq(self.text.chars().flat_map(char::to_lowercase))
        } else {
            found == self.text
        }
    }

    /// `None` if only the value is a number: `null` and `-` are not more than 500.
    fn order_of(&self, found: &str) -> Option<Ordering> {
        let Some(number) = self.number else { return Some(found.cmp(&self.text)) };
        match (found.parse::<i128>(), self.whole) {
            (Ok(found), Some(whole)) => Some(found.cmp(&whole)),
            _ => finite_number(found)?.partial_cmp(&number),
        }
    }
}

fn finite_number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}
