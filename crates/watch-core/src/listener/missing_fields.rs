//! Notices a condition on a field that no line has, which would leave a watch deaf.

use std::time::{Duration, Instant};

use crate::filter::{Field, field_names};
use crate::{Audience, Filter};

/// A program may print a banner before its records, so a field gets some time to turn up: this
/// long from the first line, or less once many lines have come.
const PATIENCE: Duration = Duration::from_secs(10);
const MANY_LINES: u64 = 100;
const PATIENCE_AFTER_MANY: Duration = Duration::from_secs(1);
const MAX_NAMES_SHOWN: usize = 12;

#[derive(Debug, Default)]
pub(super) struct MissingFields {
    fields: Vec<Field>,
    lines: u64,
    due: Option<Instant>,
}

impl MissingFields {
    pub(super) fn new(filter: &Filter) -> Self {
        let mut fields: Vec<Field> = Vec::new();
        for field in filter.conditions_on_records().map(|condition| condition.field()) {
            if fields.iter().all(|known| known.name() != field.name()) {
                fields.push(field.clone());
            }
        }
        Self { fields, lines: 0, due: None }
    }

    pub(super) fn look_in(&mut self, now: Instant, text: &str, lines: usize) {
        self.fields.retain(|field| !field.occurs_in(text));
        self.lines += lines as u64;
        let patience = if self.lines < MANY_LINES { PATIENCE } else { PATIENCE_AFTER_MANY };
        if self.fields.is_empty() {
            self.due = None;
        } else if self.due.is_none_or(|due| now + patience < due) {
            self.due = Some(now + patience);
        }
    }

    pub(super) fn due(&self) -> Option<Instant> {
        self.due
    }

    /// The one remark, if lines have come and a field has been in none of them.
    pub(super) fn take_remark(&mut self, last_line: &str, audience: Audience) -> Option<String> {
        self.due.take()?;
        let fields = std::mem::take(&mut self.fields);
        let missing: Vec<_> = fields.iter().map(|field| format!("\"{}\"", field.name())).collect();
        let mut remark = format!(
            "no line has had the field {} that {} asks for, in {} read",
            missing.join(" or "),
            audience.spell("`where`"),
            self.lines
        );
        let mut names = field_names(last_line);
        names.truncate(MAX_NAMES_SHOWN);
        if !names.is_empty() {
            remark += &format!("; the last one has {}", names.join(", "));
        }
        Some(remark)
    }
}
