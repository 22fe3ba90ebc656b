//! Makes a line fit to be said: masked, without needless envelope or padding, and clipped.

use super::printed::Printed;
use super::wording::{Blame, blame};
use crate::Redactor;
use crate::event::envelope::{self, Sender};
use crate::text::display::{CUT, RULING, clip, printable};

/// A carrier puts its envelope round all but at most one line in this many.
const LINES_PER_BARE_LINE: usize = 5;
/// A longer run of one of the ruling characters is a rule or padding,
const MAX_RUN: usize = 8;
/// and is shortened to this.
const SHORTENED_RUN: usize = 3;

pub(super) struct Quoter<'a> {
    redactor: &'a Redactor,
    /// The envelopes are a carrier's. A time or a tag on only some lines is part of what they say.
    is_carried: bool,
}

/// A line as it is said.
pub(super) struct Quote {
    /// The whole line, only masked.
    pub(super) masked: String,
    /// What a carrier put before `text`.
    envelope: String,
    sender: Option<Sender>,
    pub(super) text: String,
}

impl<'a> Quoter<'a> {
    pub(super) fn new(redactor: &'a Redactor, lines: &[Printed]) -> Self {
        let worded = || lines.iter().filter(|line| line.has_words);
        let bare = worded().filter(|line| line.whole.trim_ascii() == line.text()).count();
        Self { redactor, is_carried: bare * LINES_PER_BARE_LINE < worded().count() }
    }

    /// Masking comes first, since a part of a secret would not be known for one.
    pub(super) fn quote(&self, line: &str, max_bytes: usize) -> Quote {
        let masked = self.redactor.mask(line).into_owned();
        let opened = envelope::open(&masked);
        let (envelope, text) = match masked.strip_suffix(&*opened.body) {
            Some(envelope) if self.is_carried && blame(envelope) == Blame::None => {
                (envelope.to_owned(), shorten_rules(&opened.body))
            }
            Some(_) => (String::new(), shorten_rules(&masked)),
            // The carrier had escaped the text, which may have hidden a secret.
            None => (String::new(), shorten_rules(&self.redactor.mask(&printable(&opened.body)))),
        };
        let text = clip(&text, max_bytes, CUT).into_owned();
        let sender = opened.envelope.sender;
        Quote { masked, envelope, sender, text }
    }
}

impl Quote {
    /// Its text, in its envelope unless the line said before it is from the same place.
    pub(super) fn after(&self, previous: Option<&Self>) -> String {
        let names = |quote: &Self| quote.envelope.replace(|it: char| !it.is_alphabetic(), "");
        if previous.is_some_and(|it| it.sender == self.sender && names(it) == names(self)) {
            self.text.clone()
        } else {
            format!("{}{}", self.envelope, self.text)
        }
    }
}

/// Shortens rules and padding, as in `========= 1 failed =========`. Indentation stays.
fn shorten_rules(line: &str) -> String {
    let mut short = line[..line.len() - line.trim_ascii_start().len()].to_owned();
    let characters: Vec<char> = line.trim_ascii().chars().collect();
    for run in characters.chunk_by(|a, b| a == b) {
        let is_rule = run.len() > MAX_RUN && RULING.contains(run[0]);
        short.extend(if is_rule { &run[..SHORTENED_RUN] } else { run });
    }
    short
}
