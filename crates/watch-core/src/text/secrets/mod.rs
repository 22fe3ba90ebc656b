//! Finds and masks the secrets that need no pattern from the user.
//!
//! Every heard line comes through here, and few hold a secret. So one cheap search finds the
//! [hints](hints) of all rules, and a rule runs only where its hint stands.

pub(crate) mod below_name;
mod commands;
mod escapes;
mod hints;
pub(crate) mod known;
pub(crate) mod lookout;
mod looks;
mod named;
mod phrases;
mod shapes;
mod urls;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use escapes::Unescaped;
use hints::{Hint, Hints};

pub(crate) const MASK: &str = "[redacted]";

/// JSON within JSON within a URL is as deep as logs go.
const MAX_ESCAPE_DEPTH: usize = 3;

/// Places in a line. They may overlap, and have no order.
type Spans = Vec<Range<usize>>;

/// The rule that a hint calls for.
#[derive(Debug, Clone)]
enum Rule {
    Shape(&'static shapes::Shape),
    Phrase(phrases::Phrase),
    Name,
    Command,
    Webhook,
    Known(Box<str>),
}

/// The hints of all rules, those of the [known](known) secrets included.
static HINTS: LazyLock<RwLock<Hints<Rule>>> = LazyLock::new(|| RwLock::new(hints_with(&[])));

fn hints_with(known: &[Arc<str>]) -> Hints<Rule> {
    let mut hints = Vec::new();
    hints.extend(shapes::prefixes().map(|(prefix, shape)| Hint::exact(prefix, Rule::Shape(shape))));
    hints.extend(phrases::HINTS.map(|(text, phrase)| Hint::any_case(text, Rule::Phrase(phrase))));
    hints.extend(named::HINTS.map(|text| Hint::any_case(text, Rule::Name)));
    hints.extend(commands::hints().map(|text| Hint::any_case(text, Rule::Command)));
    hints.extend(urls::WEBHOOK_HINTS.map(|text| Hint::any_case(text, Rule::Webhook)));
    hints.extend(known.iter().map(|it| Hint::exact(known::hint(it), Rule::Known((**it).into()))));
    Hints::new(hints)
}

fn set_known(known: &[Arc<str>]) {
    *HINTS.write().unwrap_or_else(PoisonError::into_inner) = hints_with(known);
}

/// Where `line` has secrets.
pub(crate) fn find(line: &str) -> Spans {
    find_with(&HINTS.read().unwrap_or_else(PoisonError::into_inner), line, MAX_ESCAPE_DEPTH)
}

/// A line is read both as it stands and without its escapes, since only its writer knows whether
/// `%26` or `\n` is one.
fn find_with(hints: &Hints<Rule>, line: &str, depth_left: usize) -> Spans {
    let mut secrets = Spans::new();
    let has_hint = find_as_written(hints, line, &mut secrets);
    if depth_left == 0 || escapes::first_hiding(line, has_hint).is_none() {
        return secrets;
    }
    let Some(unescaped) = Unescaped::of(line) else { return secrets };
    let text = unescaped.text();
    let mut start = 0;
    for inner in text.split('\n') {
        let mut found = find_with(hints, inner, depth_left - 1);
        found.extend(below_name::find(inner, text[..start].rsplit_terminator('\n')));
        let as_written =
            |span: Range<usize>| unescaped.source(start + span.start..start + span.end);
        secrets.extend(found.into_iter().map(as_written));
        start += inner.len() + 1;
    }
    secrets
}

/// Returns whether the line has any hint. No rule reads the same text again for a later hint, which
/// keeps the work linear.
fn find_as_written(hints: &Hints<Rule>, line: &str, secrets: &mut Spans) -> bool {
    let mut has_hint = urls::find_logins(line, secrets);
    let (mut tokens_read, mut phrases_read, mut names_read, mut urls_read) = (0, 0, 0, 0);
    let mut has_command = false;
    hints.find_in(line, |hint, rule| {
        has_hint = true;
        match rule {
            Rule::Shape(shape) if hint.start >= tokens_read => {
                tokens_read = shape.find(line, hint, secrets);
            }
            Rule::Phrase(phrase) if hint.start >= phrases_read => {
                phrases_read = phrase.find(line, hint, secrets);
            }
            Rule::Name if hint.start >= names_read => names_read = named::find(line, hint, secrets),
            Rule::Webhook if hint.start >= urls_read => {
                urls_read = urls::find_webhook(line, hint, secrets);
            }
            Rule::Command => has_command |= commands::may_be_program(line, hint),
            Rule::Known(secret) => secrets.extend(known::find(line, hint.start, secret)),
            _ => {}
        }
        None::<()>
    });
    if has_command {
        commands::find(line, secrets);
    }
    has_hint
}

/// `line` with [`MASK`] in place of each of `secrets`, which may overlap.
pub(crate) fn mask(line: &str, mut secrets: Spans) -> Cow<'_, str> {
    if secrets.is_empty() {
        return line.into();
    }
    secrets.sort_by_key(|secret| secret.start);
    let mut masked = String::with_capacity(line.len() + MASK.len());
    let mut done = 0;
    for secret in secrets {
        if secret.start >= done {
            masked.extend([&line[done..secret.start], MASK]);
        }
        done = done.max(secret.end);
    }
    (masked + &line[done..]).into()
}

#[cfg(test)]
mod tests;
