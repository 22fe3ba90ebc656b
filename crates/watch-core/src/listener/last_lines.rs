//! Shows what a source said, heard or not, so that a silence leaves nobody guessing.

use std::time::{Duration, Instant};

use super::Listener;
use super::tail::Tail;
use crate::text::display::{CUT, clip, printable};

/// How many lines an ending shows, and how much of each.
const LAST_LINES: usize = 5;
const LAST_LINES_OF_OTHER_STREAM: usize = 3;
pub(super) const SHORT_LINE_BYTES: usize = 300;
/// As many as fit in a remark.
const LINES_WITH_SILENCE: usize = 3;
const TAIL_LINE_BYTES: usize = 2000;
/// A shorter silence tells nothing about buffering.
const TIME_TO_START: Duration = Duration::from_millis(50);
/// For a command that writes to a pipe and has printed nothing. An [`Audience`](crate::Audience)
/// spells it.
pub const BUFFERING_HINT: &str = "it has printed nothing at all; it may be buffering its output \
    because that is a pipe: try `pty = true`";

impl Listener {
    /// The last few lines of this run, heard or not, masked and shortened: what a failure shows. A
    /// stream of a command that has none among them has its own last lines before them.
    pub fn last_lines(&self) -> Vec<String> {
        let mut lines = self.last_of(None, LAST_LINES);
        for is_stderr in [false, true] {
            let own = self.last_of(Some(is_stderr), LAST_LINES_OF_OTHER_STREAM);
            if own.last().is_some_and(|last| !lines.contains(last)) {
                lines.splice(..0, own);
            }
        }
        lines
    }

    /// As [`last_lines`](Self::last_lines), of the streams that are [stderr](Self::mark_as_stderr).
    pub fn last_error_lines(&self) -> Vec<String> {
        self.last_of(Some(true), LAST_LINES)
    }

    /// The last `count` lines of this run: of stderr, of stdout, or of all streams. Excluded ones
    /// are left out.
    pub(crate) fn last_of(&self, is_stderr: Option<bool>, count: usize) -> Vec<String> {
        let lines = self.last_to_show(is_stderr, count, true);
        lines.iter().map(|line| self.safe(line, SHORT_LINE_BYTES)).collect()
    }

    /// Whatever shows lines that were not heard takes them from here, without the excluded ones.
    /// They are masked only as far as that takes the lines above them.
    fn last_to_show(&self, is_stderr: Option<bool>, count: usize, this_run: bool) -> Vec<String> {
        let settings = &self.shared.settings;
        let tail = self.tail_with_unfinished(is_stderr);
        let lines = tail.last(usize::MAX, this_run);
        let kept = (0..lines.len()).rev().filter(|&index| !settings.filter.excludes(lines[index]));
        let masked = |index: usize| {
            let above = lines[..index].iter().rev().copied();
            settings.redactor.mask_below_name(lines[index], above).into_owned()
        };
        let mut last: Vec<_> = kept.take(count).map(masked).collect();
        last.reverse();
        last
    }

    /// Up to `count` of the last lines, heard or not, masked. About 20 KiB are kept, and a line is
    /// cut at 2,000 bytes. Blank and excluded lines are left out, and a bar has only its latest
    /// frame.
    pub fn tail(&self, count: usize) -> Vec<String> {
        let lines = self.last_to_show(None, count, false);
        lines.iter().map(|line| self.safe(line, TAIL_LINE_BYTES)).collect()
    }

    /// A remark for a command that [may buffer](crate::Settings::may_buffer) and has printed nothing.
    pub(crate) fn buffering_hint(&self) -> Option<String> {
        let settings = &self.shared.settings;
        (settings.may_buffer && !self.shared.reading.has_bytes)
            .then(|| settings.audience.spell(BUFFERING_HINT))
    }

    /// Remarks on the last lines that were not heard, or gives the hint about buffering.
    pub(crate) fn explain_silence(&mut self, now: Instant) {
        if let Some(hint) = self.buffering_hint()
            && self.shared.settings.silence.is_none_or(|silence| silence >= TIME_TO_START)
        {
            self.handle_remark(now, &hint);
        }
        let mut unheard = Vec::new();
        for line in &self.last_to_show(None, LINES_WITH_SILENCE, false) {
            if !self.shared.settings.filter.judge(line).heard {
                unheard.push(self.safe(line, SHORT_LINE_BYTES));
            }
        }
        if !unheard.is_empty() {
            self.handle_remark(now, &format!("last lines: {}", unheard.join(" | ")));
        }
    }

    pub(super) fn safe(&self, line: &str, max_bytes: usize) -> String {
        clip(&self.shared.settings.redactor.mask(&printable(line)), max_bytes, CUT).into_owned()
    }

    pub(super) fn tail_with_unfinished(&self, is_stderr: Option<bool>) -> Tail {
        let mut tail = match is_stderr {
            Some(is_stderr) => self.shared.reading.stream_ends[usize::from(is_stderr)].clone(),
            None => self.shared.reading.tail.clone(),
        };
        let streams = self.streams.values();
        for stream in
            streams.filter(|stream| is_stderr.is_none_or(|it| it == stream.stages.is_stderr))
        {
            if let Some((line, bar)) = stream.unfinished_line(self.shared.settings.redactor.is_on())
            {
                tail.push_judged(&line, bar, &self.shared.settings.filter);
            }
        }
        tail
    }
}
