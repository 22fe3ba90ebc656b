//! Operators' messages, kept until a turn has acknowledged them.

use std::time::{Duration, Instant};

use watch_budget::{Backoff, LONGEST_BACKOFF};

use crate::retry::{Retry, Stage, Tries};

const MAX_WAITING: usize = 16;

/// What a person has said to an owner.
#[derive(Debug, Clone)]
pub struct OperatorMessage {
    /// The person's words.
    pub text: String,
    /// Tells it from the others that wait.
    pub number: u64,
    tries: Tries,
    backoff: Backoff,
}

impl OperatorMessage {
    /// How often it has failed.
    pub fn failures(&self) -> u32 {
        self.tries.failures
    }

    fn is_set_aside(&self) -> bool {
        self.tries.stage == Stage::SetAside
    }
}

/// The messages that wait for one owner. They cost no credit and keep their order, except that
/// one which keeps failing lets later ones pass.
#[derive(Debug, Default)]
pub struct MessageQueue(Vec<OperatorMessage>);

impl MessageQueue {
    /// False if there is no room. The oldest message that was set aside gives way first.
    pub fn add(&mut self, text: String) -> bool {
        let number = self.0.last().map_or(0, |last| last.number + 1);
        if self.0.len() >= MAX_WAITING {
            let Some(oldest) = self.0.iter().position(OperatorMessage::is_set_aside) else {
                return false;
            };
            self.0.remove(oldest);
        }
        let backoff = Backoff::up_to(LONGEST_BACKOFF);
        self.0.push(OperatorMessage { text, number, tries: Tries::default(), backoff });
        true
    }

    /// All of them, oldest first.
    pub fn waiting(&self) -> &[OperatorMessage] {
        &self.0
    }

    /// How many were set aside.
    pub fn set_aside(&self) -> usize {
        self.0.iter().filter(|message| message.is_set_aside()).count()
    }

    /// The message to send next, and how long it must still wait.
    pub fn next(&self, now: Instant) -> Option<(&OperatorMessage, Duration)> {
        let blocking = self.0.iter().position(|message| !message.tries.keeps_failing());
        let candidates = &self.0[..blocking.map_or(self.0.len(), |place| place + 1)];
        let sendable = candidates.iter().filter(|message| !message.is_set_aside());
        let with_waits = sendable.map(|message| (message, message.backoff.remaining(now)));
        // Of two that are due, the one that has failed less goes first, so that neither starves.
        with_waits.min_by_key(|(message, wait)| (*wait, message.failures()))
    }

    /// The message's turn has worked, so it is forgotten.
    pub fn acknowledge(&mut self, message: &OperatorMessage) {
        self.0.retain(|other| other.number != message.number);
    }

    /// The message's turn has failed.
    pub fn fail(&mut self, failed: &OperatorMessage, now: Instant) -> Retry {
        let Some(message) = self.0.iter_mut().find(|other| other.number == failed.number) else {
            return Retry::WhenAsked;
        };
        message.tries.fail(true);
        let wait = message.backoff.fail(now);
        if message.is_set_aside() { Retry::WhenAsked } else { Retry::After(wait) }
    }

    /// A prompt has worked, so a message that goes on failing is itself at fault.
    pub fn note_success(&mut self) {
        for message in &mut self.0 {
            message.tries.note_other_success();
        }
    }

    /// Ends every backoff and takes up what was set aside. Returns how many had failed.
    pub fn retry(&mut self) -> usize {
        for message in &mut self.0 {
            message.tries.take_up();
            message.backoff.reset();
        }
        self.0.iter().filter(|message| message.tries.stage == Stage::Failed).count()
    }
}
