//! Which subject to hear, and from where.

use super::{NatsBroker, NatsCursor};
use crate::OpenError;

const MAX_NAME_BYTES: usize = 255;

/// A subject for [`Source::nats`](crate::Source::nats).
#[derive(Clone, Debug)]
pub struct NatsOptions {
    /// The broker.
    pub broker: NatsBroker,
    /// What to hear of the one stream that holds it. `*` and `>` are wildcards.
    pub subject: String,
    /// A consumer that the broker keeps. Sources that name the same one share its messages.
    pub durable: Option<String>,
    /// Also read what the stream already holds, unless the consumer exists.
    pub from_start: bool,
    /// Whether a later source will resume this one, so that its own consumer must outlive it.
    pub lasting: bool,
    /// Go on where an earlier source stopped. It wins over `from_start`.
    pub resume: Option<NatsCursor>,
}

impl NatsOptions {
    /// Hears the messages that are published to `subject` from now on.
    pub fn new(broker: NatsBroker, subject: &str) -> Self {
        Self {
            broker,
            subject: subject.to_owned(),
            durable: None,
            from_start: false,
            lasting: false,
            resume: None,
        }
    }

    /// Refuses what no broker would take, without asking one.
    pub fn check(&self) -> Result<(), OpenError> {
        check_subject(&self.subject)?;
        let is_plain =
            |character: char| character.is_ascii_alphanumeric() || "-_".contains(character);
        if let Some(name) = &self.durable
            && (name.is_empty() || name.len() > MAX_NAME_BYTES || !name.chars().all(is_plain))
        {
            return Err(OpenError::Unusable(
                "`durable` is not a consumer's name; use letters, digits, - and _".into(),
            ));
        }
        #[cfg(feature = "nats")]
        super::client::check(&self.broker)?;
        Ok(())
    }
}

pub(super) fn check_subject(subject: &str) -> Result<(), OpenError> {
    let is_word = |word: &str| {
        let is_odd = |character: char| {
            character.is_whitespace() || character.is_control() || "*>".contains(character)
        };
        word == "*" || !(word.is_empty() || word.contains(is_odd))
    };
    let words = subject.strip_suffix(".>").unwrap_or(subject);
    if subject == ">" || (subject.len() <= MAX_NAME_BYTES && words.split('.').all(is_word)) {
        return Ok(());
    }
    Err(OpenError::Unusable(format!(
        "`subject` is not a NATS subject; give at most {MAX_NAME_BYTES} bytes of words with dots \
         between them, such as logs.web or logs.>"
    )))
}
