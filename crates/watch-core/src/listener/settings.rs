//! What a listener is told.

use std::time::Duration;

use crate::{Attention, Audience, Encoding, Filter, Redactor, Seen};

/// How a [`Listener`](crate::Listener) hears and batches. Start from the default and set fields.
#[derive(Debug, Clone)]
pub struct Settings {
    /// Which lines are heard.
    pub filter: Filter,
    /// What is looked for besides.
    pub attention: Attention,
    /// What is masked in them.
    pub redactor: Redactor,
    /// The source's encoding.
    pub encoding: Encoding,
    /// At most one notice in this time, and no heard line waits longer. Default: 300 ms.
    pub window: Duration,
    /// Send earlier, once nothing more has been heard for this long. Default: 20 ms.
    pub linger: Duration,
    /// The cap on a notice's whole text; at least 256. Default: 4096.
    pub max_notice_bytes: usize,
    /// How many bytes of its newest lines a notice keeps unfolded. Default: 65536.
    pub backlog_bytes: usize,
    /// Remark on it when the source has said nothing for this long, with its last lines.
    pub silence: Option<Duration>,
    /// Remark on it too when such a silence ends, or a repeated command stops failing.
    pub says_when_over: bool,
    /// Lines of context before a heard line.
    pub before: usize,
    /// Lines of context after a heard line.
    pub after: usize,
    /// Whether a heard line brings its stack trace. Default: true.
    pub traces: bool,
    /// Keep every line whole instead of folding.
    pub queue: bool,
    /// Hand on every line beside a folded notice, however many there are, and have each stay
    /// readable until it has been shown. For lines whose senders are told that they are safe.
    pub keeps_unshown: bool,
    /// For a repeated command: hear only lines that are not in this set.
    pub seen: Option<Seen>,
    /// The source is a command, so it may stop at a question.
    pub is_command: bool,
    /// Its stdin is open, so it can wait for an answer.
    pub takes_input: bool,
    /// The source is a command that writes to a pipe, so it may hold its output back.
    pub may_buffer: bool,
    /// Who reads the hints.
    pub audience: Audience,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            filter: Filter::default(),
            attention: Attention::default(),
            redactor: Redactor::default(),
            encoding: Encoding::default(),
            window: Duration::from_millis(300),
            linger: Duration::from_millis(20),
            max_notice_bytes: 4096,
            backlog_bytes: 65536,
            silence: None,
            says_when_over: false,
            before: 0,
            after: 0,
            traces: true,
            queue: false,
            keeps_unshown: false,
            seen: None,
            is_command: false,
            takes_input: false,
            may_buffer: false,
            audience: Audience::default(),
        }
    }
}
