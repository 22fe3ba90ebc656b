//! Says, once, that a server is up, or that it is late.

use std::time::{Duration, Instant};

use super::{Terms, Watched};
use crate::{Listener, format_duration, quote_lines};

/// Who says that a watch is ready.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ReadyTeller {
    /// A notice does.
    #[default]
    Notice,
    /// Whoever armed it is waiting for that, so a notice would waste a wake.
    Waiter,
    /// A notice again, since the waiter has given up and knows that it is late.
    LateNotice,
}

#[derive(Debug)]
enum ReadyStage {
    Starting,
    /// With the line that told so, if one did.
    Unsaid(Option<String>),
    Said,
}

#[derive(Debug)]
pub(super) struct Readiness {
    pub(super) teller: ReadyTeller,
    /// The words for a waiter, once it is ready.
    pub(super) text: Option<String>,
    stage: ReadyStage,
    /// Why its port, URL or file is not ready, masked.
    pub(super) obstacle: Option<String>,
    has_lines: bool,
    /// When it is late, and after how long that is.
    late: Option<(Instant, Duration)>,
}

impl Readiness {
    pub(super) fn new(terms: &Terms, now: Instant) -> Self {
        Self {
            teller: ReadyTeller::default(),
            text: None,
            stage: ReadyStage::Starting,
            obstacle: None,
            has_lines: terms.watched != Watched::Probes,
            late: terms.ready_timeout.map(|timeout| (now + timeout, timeout)),
        }
    }

    pub(super) fn is_starting(&self) -> bool {
        matches!(self.stage, ReadyStage::Starting)
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.late.map(|(at, _)| at)
    }

    pub(super) fn become_ready(&mut self, line: Option<String>) {
        if !self.is_starting() {
            return;
        }
        let text = format!("{}\n[watch: ready]", quote_lines(line.as_deref()));
        self.text = Some(text[1..].to_owned());
        self.obstacle = None;
        self.stage = ReadyStage::Unsaid(line);
        self.late = None;
    }

    /// Finds out whether it has become ready or late, and says so unless a waiter does.
    pub(super) fn tell(&mut self, now: Instant, listener: &mut Listener) {
        if let Some(line) = listener.take_ready_line() {
            self.become_ready(Some(line));
        }
        if let Some((_, timeout)) = self.late.take_if(|(at, _)| *at <= now)
            && self.teller == ReadyTeller::Notice
        {
            listener.handle_remark(now, &format!("not ready after {}", format_duration(timeout)));
            self.obstacle.iter().for_each(|obstacle| listener.handle_remark(now, obstacle));
            if self.has_lines {
                listener.explain_silence(now);
            }
        }
        if let ReadyStage::Unsaid(line) = &self.stage
            && self.teller != ReadyTeller::Waiter
        {
            listener.say_ready(now, line.as_deref());
            self.stage = ReadyStage::Said;
        }
    }
}
