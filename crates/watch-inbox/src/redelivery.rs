//! What an owner may not have read comes again, and says so.
//!
//! An inbox does that for a wake until it is acknowledged. [`SentAnswers`] does it for the answer
//! to a tool call, whose lines are consumed before the client can say whether it read them.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// The first line of a text that the owner may have seen before.
pub(crate) const REDELIVERED: &str = "[watch] redelivered";
/// A cancellation later than this did not cross the answer.
const CROSSING_TIME: Duration = Duration::from_secs(5);
const MAX_KEPT: usize = 64;

/// The answer to a call that has consumed lines.
#[derive(Debug, Clone)]
pub struct ConsumedAnswer {
    /// The job whose backlog was read, by the name that the call gave. `None` for a wake.
    pub backlog: Option<String>,
    /// What the call was answered with.
    pub text: String,
}

/// Answers that a client may throw away, kept for the next call that asks for the same thing.
#[derive(Debug, Default)]
pub struct SentAnswers {
    /// Newest first, each with its request and its time.
    recent: VecDeque<(String, Instant, ConsumedAnswer)>,
    in_doubt: VecDeque<ConsumedAnswer>,
}

impl SentAnswers {
    /// `request` has been answered, and as far as is known the client reads that.
    pub fn handle_sent(&mut self, request: String, answer: ConsumedAnswer, now: Instant) {
        self.forget_old(now);
        self.recent.truncate(MAX_KEPT);
        self.recent.push_front((request, now, answer));
    }

    /// A cancellation can cross its call's answer on the wire, and the client then ignores that.
    pub fn handle_cancellation(&mut self, request: &str, now: Instant) {
        self.forget_old(now);
        let crossed = self.recent.iter().position(|(answered, ..)| answered == request);
        if let Some((.., answer)) = crossed.and_then(|index| self.recent.remove(index)) {
            self.handle_doubt(answer);
        }
    }

    /// The client may never read this answer.
    pub fn handle_doubt(&mut self, answer: ConsumedAnswer) {
        self.in_doubt.push_back(answer);
        self.in_doubt.drain(..self.in_doubt.len().saturating_sub(MAX_KEPT));
    }

    /// The oldest answer in doubt about this [backlog](ConsumedAnswer::backlog), marked as
    /// redelivered.
    pub fn poll_redelivery(&mut self, backlog: Option<&str>) -> Option<String> {
        let index = self.in_doubt.iter().position(|answer| answer.backlog.as_deref() == backlog)?;
        let text = self.in_doubt.remove(index)?.text;
        Some(if text.starts_with(REDELIVERED) { text } else { format!("{REDELIVERED}\n{text}") })
    }

    fn forget_old(&mut self, now: Instant) {
        self.recent.retain(|(_, sent_at, _)| now - *sent_at < CROSSING_TIME);
    }
}
