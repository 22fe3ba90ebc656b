//! One stream's way from raw bytes to entries.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use super::hearing::Hearing;
use super::shared::Shared;
use crate::origins::Origin;
use crate::text::assembler::{Assembler, Block, Extent, Halt, Scanned, Scanner};
use crate::text::clean::{Buffers, Cleaned, clean};
use crate::text::cursor::LineEnd;
use crate::text::private_key::KeyBlock;
use crate::text::screen::{BarId, Drawing, Screen};
use crate::text::secrets::below_name::LinesAbove;
use crate::text::whole_lines::{is_blank, whole_lines_within};

/// How long a line without its end must be quiet before it is heard.
const UNFINISHED_AFTER: Duration = Duration::from_secs(2);
/// A longer line in progress is not compared with earlier frames.
const MAX_FRAME_BYTES: usize = 4096;
/// Enough for the few lines that an ending shows of one stream.
const STREAM_END_BYTES: usize = 2048;

#[derive(Debug)]
pub(super) struct Stream {
    pub(super) assembler: Assembler,
    pub(super) stages: LineStages,
    pub(super) origin: Option<Origin>,
    last_bytes: Option<Instant>,
}

/// All that a stream's blocks pass on their way from the assembler.
#[derive(Debug, Default)]
pub(super) struct LineStages {
    pub(super) hearing: Hearing,
    pub(super) muted: bool,
    pub(super) is_stderr: bool,
    key: KeyBlock,
    above: LinesAbove,
    screen: Screen,
}

impl Stream {
    pub(super) fn new(id: u64, assembler: Assembler) -> Self {
        let key = KeyBlock::new(assembler.mark().0 > 0);
        let stages = LineStages { key, screen: Screen::new(id), ..LineStages::default() };
        Self { assembler, stages, origin: None, last_bytes: None }
    }

    /// When its unfinished line is to be heard.
    pub(super) fn quiet_at(&self) -> Option<Instant> {
        self.last_bytes
            .filter(|_| self.assembler.has_unfinished() || self.stages.hearing.has_parts())
            .map(|last| last + UNFINISHED_AFTER)
    }

    /// Returns how many of `bytes` it took.
    pub(super) fn feed(
        &mut self,
        now: Instant,
        offset: u64,
        bytes: &[u8],
        shared: &mut Shared,
    ) -> usize {
        self.last_bytes = Some(now);
        self.assembler.feed(offset, bytes, &mut Scan { now, stages: &mut self.stages, shared })
    }

    pub(super) fn offer_unfinished(&mut self, now: Instant, shared: &mut Shared) {
        self.last_bytes = None;
        self.stages.hearing.give_up_parts(now, shared);
        if self.assembler.has_unfinished() {
            self.assembler.offer_unfinished(&mut Scan { now, stages: &mut self.stages, shared });
        }
    }

    pub(super) fn close(&mut self, now: Instant, shared: &mut Shared) {
        self.assembler.close(&mut Scan { now, stages: &mut self.stages, shared });
        self.stages.hearing.give_up_parts(now, shared);
        self.stages.hearing.close_entries(&mut shared.batch);
    }

    /// Whether the bytes since the last call did more than draw the same frames again.
    pub(super) fn take_change(&mut self) -> bool {
        if self.assembler.unfinished_bytes() > MAX_FRAME_BYTES {
            self.stages.screen.take_change();
            return true;
        }
        if let Some(block) = self.assembler.unfinished() {
            self.stages
                .screen
                .draw_unfinished(&clean(block.raw, block.encoding, &mut Buffers::default()).text);
        }
        self.stages.screen.take_change()
    }

    /// The line in progress, and the bar that it redraws.
    pub(super) fn unfinished_line(&self, masks_keys: bool) -> Option<(String, Option<BarId>)> {
        let block = self.assembler.unfinished()?;
        let mut line = clean(block.raw, block.encoding, &mut Buffers::default()).text.into_owned();
        if masks_keys {
            line = self.stages.key.clone().mask(&line).unwrap_or(line);
        }
        let bar = self.stages.screen.bar_under(&line);
        (!is_blank(&line)).then_some((line, bar))
    }
}

/// A stream's stages at work on the blocks of one moment.
struct Scan<'a> {
    now: Instant,
    stages: &'a mut LineStages,
    shared: &'a mut Shared,
}

impl Scanner for Scan<'_> {
    fn scan(&mut self, block: Block) -> Scanned {
        let mut buffers = Buffers::default();
        let cleaned = clean(block.raw, block.encoding, &mut buffers);
        let masks_keys = self.shared.settings.redactor.is_on();
        let key_before = self.stages.key.clone();
        let mut text = Cow::Borrowed(&*cleaned.text);
        if masks_keys && (cleaned.may_hold_key || self.stages.key.is_open()) {
            text = self.stages.key.mask(&text).map_or(text, Cow::Owned);
        }
        let scanned = match block.extent {
            Extent::Lines | Extent::Line => self.whole_lines(&text, &cleaned, block),
            Extent::Cut => self.ordinary_lines(&text, 1, Extent::Cut),
            Extent::Unfinished => self.hear(&text, Extent::Unfinished),
            Extent::Overflow => {
                self.stages.screen.scroll(1);
                // The dots also keep `^` from matching in the middle of a line.
                self.hear(&format!("…{text}"), Extent::Overflow)
            }
        };
        let Err(halt) = scanned else { return scanned };
        if halt.is_pause && masks_keys {
            // The rest comes again, so it must not have opened or ended a key.
            self.stages.key = key_before;
            self.stages.key.mask(first_lines(&cleaned.text, halt.lines));
        }
        Err(Halt { lines: cleaned.raw_lines(halt.lines), ..halt })
    }
}

impl Scan<'_> {
    /// Takes each run of ordinary lines at once, and each frame by itself.
    fn whole_lines(&mut self, mut text: &str, cleaned: &Cleaned, block: Block) -> Scanned {
        let total = cleaned.lines + usize::from(!text.is_empty() && !text.ends_with('\n'));
        let mut done = 0;
        while done < total {
            let is_heard = done == 0 && block.first_is_heard;
            let is_ordinary = self.stages.screen.is_on_fresh_row() && !is_heard;
            let run = if is_ordinary { cleaned.newlines_from(done, total) } else { 0 };
            let lines = run.max(1);
            let part = if done + lines == total { text } else { first_lines(text, lines) };
            let scanned = if run > 0 {
                self.ordinary_lines(part, run, block.extent)
            } else {
                let scanned = self.drawn_line(part, cleaned.line_end(done), block.extent, is_heard);
                self.stages.above.push(part);
                scanned
            };
            scanned.map_err(|halt| Halt { lines: done + halt.lines, ..halt })?;
            text = &text[part.len()..];
            done += lines;
            let may_pause = done < total && cleaned.line_end(done - 1).is_cr_or_lf();
            if may_pause && self.shared.allowance.is_spent() {
                return Err(Halt { lines: done, is_pause: true });
            }
        }
        Ok(false)
    }

    fn ordinary_lines(&mut self, text: &str, lines: usize, extent: Extent) -> Scanned {
        self.observe(text);
        let scanned = self.hear(text, extent);
        let (text, lines) = match scanned {
            Err(Halt { lines, is_pause: true }) if extent == Extent::Lines => {
                (first_lines(text, lines), lines)
            }
            _ => (text, lines),
        };
        self.stages.screen.scroll(lines);
        self.record(text, lines, None);
        self.shared.count_for_census(self.now, lines);
        self.stages.above.push(text);
        scanned
    }

    fn observe(&mut self, text: &str) {
        if self.shared.settings.attention.is_auto() {
            let text = self.shared.settings.redactor.mask_below_names(text, &self.stages.above);
            self.shared.observe_lines(self.now, &text, self.stages.muted);
        }
    }

    fn drawn_line(
        &mut self,
        text: &str,
        line_end: LineEnd,
        extent: Extent,
        is_heard: bool,
    ) -> Scanned {
        let line = text.strip_suffix('\n').unwrap_or(text);
        let mut scanned = Ok(false);
        let frame = match self.stages.screen.draw(line, line_end) {
            Drawing::Nothing => {
                if line_end == LineEnd::Newline {
                    let now = self.now;
                    self.shared
                        .observe(now, 0, |observer, quoting| observer.keep_frame(now, quoting));
                }
                return scanned;
            }
            Drawing::Line => None,
            Drawing::Frame(frame) => Some(frame),
        };
        let bar = frame.map(|frame| frame.bar);
        self.record(text, 1, bar);
        // A line that is written over a bar, and then left standing, is an ordinary one.
        if self.stages.muted || frame.is_none() || line_end == LineEnd::Newline {
            self.observe(text);
        } else {
            self.shared.observe_frame(self.now, line);
        }
        if is_heard {
            return scanned;
        }
        self.shared.batch.bar = bar.filter(|_| !self.shared.settings.queue);
        if frame.is_some_and(|frame| frame.is_redraw) && !self.stages.muted {
            self.shared.hear_redraw(self.now, line);
        } else {
            scanned = self.hear(text, extent);
        }
        self.shared.batch.bar = None;
        scanned
    }

    fn hear(&mut self, text: &str, extent: Extent) -> Scanned {
        if !self.stages.muted {
            let LineStages { hearing, above, .. } = &mut *self.stages;
            let scanned = hearing.scan(self.now, text, above, extent, self.shared);
            self.shared.look_for_pass(self.now, text);
            return scanned;
        }
        if !self.shared.settings.filter.ready.is_empty() {
            for line in text.lines() {
                self.shared.look_for_ready(line);
            }
        }
        Ok(false)
    }

    fn record(&mut self, text: &str, lines: usize, bar: Option<BarId>) {
        let (reading, is_stderr) = (&mut self.shared.reading, self.stages.is_stderr);
        reading.lines += lines as u64;
        let filter = &self.shared.settings.filter;
        reading.tail.push_judged(text, bar, filter);
        if is_stderr || self.shared.settings.is_command {
            let end = Some(whole_lines_within(text, STREAM_END_BYTES)).filter(|end| !is_blank(end));
            reading.stream_ends[usize::from(is_stderr)].push_judged(
                end.unwrap_or(text),
                bar,
                filter,
            );
        }
        if !self.stages.muted {
            reading.missing_fields.look_in(self.now, text, lines);
        }
    }
}

/// With their line ends.
fn first_lines(text: &str, lines: usize) -> &str {
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|newline| newline + 1);
    &text[..std::iter::once(0).chain(ends).nth(lines).unwrap_or(text.len())]
}
