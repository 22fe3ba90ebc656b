//! Spells the options and commands that a hint names for whoever reads it.
//!
//! A hint is written once, as for a profile: `` `ready` ``, `` `max_events = 0` `` or
//! `` `watch kill` ``. Only our own sentences are spelled, never a line of a stream.

use serde::{Deserialize, Serialize};

/// The commands that a model has a tool for.
const TOOLS: [(&str, &str); 3] =
    [("watch kill", "job_kill"), ("watch list", "job_list"), ("watch output", "job_output")];

/// Who armed a watch, and so reads its hints and refusals.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Audience {
    /// The author of a profile or a program reads keys: `max_events = 0`.
    #[default]
    Author,
    /// A shell's user reads flags: `--max-events 0`.
    Shell,
    /// A model reads its tools' names and parameters: `max_events: 0`.
    Model,
}

/// What a word in backticks is to an [`Audience`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mention {
    /// An option that it can set.
    Available,
    /// An option that it cannot set.
    Unavailable,
    /// No option.
    Other,
}

impl Audience {
    /// Spells a hint in which everything in backticks is an option that every audience has.
    pub fn spell(self, hint: &str) -> String {
        self.spell_with(hint, |_| Mention::Available)
    }

    /// Spells a text of the form "cause; advice, or other advice", where `look_up` says what each
    /// key is. Advice that this audience cannot follow is left out.
    pub fn spell_with(self, text: &str, look_up: impl Fn(&str) -> Mention) -> String {
        let mut clauses = Vec::new();
        for clause in text.split("; ") {
            let is_cause = clauses.is_empty();
            let ways = clause.split(", or ").map(|way| self.spell_phrase(way, &look_up));
            let open_ways = ways.filter(|&(_, can_follow)| is_cause || can_follow);
            let open_ways: Vec<_> = open_ways.map(|(way, _)| way).collect();
            if !open_ways.is_empty() {
                clauses.push(open_ways.join(", or "));
            }
        }
        clauses.join("; ")
    }

    /// Also returns whether the audience has every option that the phrase names.
    fn spell_phrase(self, phrase: &str, look_up: &impl Fn(&str) -> Mention) -> (String, bool) {
        let (mut spelled, mut can_follow, mut rest) = (String::new(), true, phrase);
        while let Some((before, quoted_on)) = rest.split_once('`')
            && let Some((quoted, after)) = quoted_on.split_once('`')
        {
            let (key, value) = match quoted.split_once(" = ") {
                Some((key, value)) => (key, Some(value)),
                None => (quoted, None),
            };
            let mention = look_up(key);
            can_follow &= mention != Mention::Unavailable;
            spelled += before;
            spelled += &match (self, TOOLS.iter().find(|(command, _)| *command == quoted)) {
                (Self::Model, Some((_, tool))) => (*tool).to_owned(),
                (Self::Shell, None) if mention != Mention::Other => flag(key, value),
                (Self::Model, None) if mention != Mention::Other => parameter(key, value),
                _ => format!("`{quoted}`"),
            };
            rest = after;
        }
        (spelled + rest, can_follow)
    }
}

fn flag(key: &str, value: Option<&str>) -> String {
    let flag = format!("--{}", key.replace('_', "-"));
    let Some(value) = value.filter(|&value| value != "true") else { return flag };
    let word = serde_json::from_str(value).unwrap_or_else(|_| value.to_owned());
    if word.chars().all(|letter| letter.is_alphanumeric() || "_-./".contains(letter)) {
        format!("{flag} {word}")
    } else {
        format!("{flag} '{}'", word.replace('\'', r"'\''"))
    }
}

fn parameter(key: &str, value: Option<&str>) -> String {
    let name = if key == "file" { "path" } else { key };
    match value {
        Some(value) => format!("`{name}: {value}`"),
        None => format!("`{name}`"),
    }
}
