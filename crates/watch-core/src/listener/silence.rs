//! Says so when a source is silent for longer than was asked, or than a job's habit allows.

use std::time::{Duration, Instant};

use super::Listener;
use crate::{Attention, Lapse, format_duration, format_roughly};

impl Listener {
    /// When a silence will have lasted too long, unless it has been remarked on.
    pub(super) fn silent_at(&self) -> Option<Instant> {
        Some(self.spoke? + self.shared.settings.silence.or(self.patience())?)
    }

    /// A command that waits at a question has not stalled.
    fn patience(&self) -> Option<Duration> {
        self.shared.observer.as_ref()?.patience().filter(|_| !self.questions.is_waiting)
    }

    pub(super) fn remark_on_silence(&mut self, now: Instant) {
        let asked = self.shared.settings.silence.map(format_duration);
        let Some(length) = asked.or(self.patience().map(format_roughly)) else { return };
        self.silent_since = self.spoke.take();
        self.handle_remark(now, &format!("silent for {length}"));
        self.explain_silence(now);
    }

    /// Ends the silence if the bytes that `stream` has just had say anything.
    pub(super) fn note_speech(&mut self, now: Instant, stream: u64, has_heard: bool) {
        let settings = &self.shared.settings;
        if settings.silence.is_none() && settings.attention != Attention::Command {
            return;
        }
        // A repeated command that only repeats itself has said nothing, and nor has such a bar.
        let has_changed = self.streams.get_mut(&stream).is_some_and(|stream| stream.take_change());
        if !has_changed || (settings.seen.is_some() && !has_heard) {
            return;
        }
        self.spoke = Some(now);
        let Some(since) = self.silent_since.take() else { return };
        if settings.says_when_over {
            let lasted = format_roughly(now.saturating_duration_since(since));
            self.handle_remark(now, &format!("stopped being silent after {lasted}"));
        } else {
            self.note_recovery(Lapse::Silence);
        }
    }
}
