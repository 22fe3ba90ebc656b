//! Says so when a command has stopped at a question, whatever the filter.

use std::time::{Duration, Instant};

use super::Listener;
use crate::auto::question;

/// How long a command must be quiet after its question.
const WAITS_AFTER: Duration = Duration::from_secs(2);
/// A question stands at most this many lines above the last of its choices.
const MENU_LINES: usize = 12;

#[derive(Debug, Default)]
pub(super) struct Questions {
    /// When to look for one.
    pub(super) due: Option<Instant>,
    /// The command has printed nothing since its question.
    pub(super) is_waiting: bool,
    /// A hash of the last one. A prompt that comes back after each run is not news each time.
    last: u64,
}

impl Listener {
    /// A command has printed something, which may be a question.
    pub(super) fn expect_question(&mut self, now: Instant) {
        let may_ask = self.shared.settings.takes_input || self.has_unfinished_line();
        self.questions.due = may_ask.then(|| now + WAITS_AFTER);
        self.questions.is_waiting = false;
    }

    pub(super) fn look_for_question(&mut self, now: Instant) {
        self.questions.due = None;
        let settings = &self.shared.settings;
        let tail = self.tail_with_unfinished(None);
        let last_lines = tail.last(MENU_LINES, true);
        let asked = question(&last_lines, self.has_unfinished_line(), settings.takes_input);
        let Some(asked) = asked else { return };
        self.questions.is_waiting = true;
        let hash = xxhash_rust::xxh3::xxh3_64(asked.as_bytes());
        let verdict = settings.filter.judge(asked);
        let is_new = std::mem::replace(&mut self.questions.last, hash) != hash;
        if is_new && !verdict.heard && !verdict.excluded {
            self.shared.remark_with_line(now, "asks: ", asked);
        }
    }

    fn has_unfinished_line(&self) -> bool {
        self.streams.values().any(|stream| stream.assembler.unfinished().is_some())
    }
}
