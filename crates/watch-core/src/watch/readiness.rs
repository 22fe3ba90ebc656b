//! Says, once, that a server is up, or that it is late.

use std::time::{Duration, Instant};

use super::Terms;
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
    taken_port: Option<u16>,
    /// When it is late, and after how long that is.
    late: Option<(Instant, Duration)>,
}

impl Readiness {
    pub(super) fn new(terms: &Terms, now: Instant) -> Self {
        Self {
            teller: ReadyTeller::default(),
            text: None,
            stage: ReadyStage::Starting,
            taken_port: terms.taken_port,
            late: terms.ready_timeout.map(|timeout| (now + timeout, timeout)),
        }
    }

    pub(super) fn is_starting(&self) -> bool {
        matches!(self.stage, ReadyStage::Starting)
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.late.map(|(at, _)| at)
    }

    /// A line is the command's own word, while a port may be another process's.
    pub(super) fn become_ready(&mut self, line: Option<String>) {
        if !self.is_starting() {
            return;
        }
        self.taken_port.take_if(|_| line.is_some());
        let text = format!("{}\n[watch: ready]", quote_lines(line.as_deref()));
        let doubt = self.doubt().map(|doubt| format!("\n[watch: {doubt}]"));
        self.text = Some(text[1..].to_owned() + &doubt.unwrap_or_default());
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
            listener.explain_silence(now);
        }
        if let ReadyStage::Unsaid(line) = &self.stage
            && self.teller != ReadyTeller::Waiter
        {
            listener.say_ready(now, line.as_deref());
            if let Some(doubt) = self.doubt() {
                listener.handle_remark(now, &doubt);
            }
            self.stage = ReadyStage::Said;
        }
    }

    fn doubt(&self) -> Option<String> {
        let port = self.taken_port?;
        Some(format!(
            "port {port} accepted before the command started, so that may be another process"
        ))
    }
}
