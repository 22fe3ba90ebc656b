//! One stream's way from raw bytes to entries.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use super::hearing::Hearing;
use super::missing_fields::MissingFields;
use super::shared::Shared;
use super::tail::Tail;
use crate::Filter;
use crate::text::assembler::{Assembler, Block, Extent, Scanned};
use crate::text::clean::{Cleaned, clean};
use crate::text::cursor::LineEnd;
use crate::text::private_key::KeyBlock;
use crate::text::screen::{BarId, Drawing, Screen};
use crate::text::whole_lines::{is_blank, whole_lines_within};

/// How long a line without its end must be quiet before it is heard.
const UNFINISHED_AFTER: Duration = Duration::from_secs(2);
/// A longer line in progress is not compared with earlier frames.
const MAX_FRAME_BYTES: usize = 4096;
/// Enough for the few lines that an ending shows of one stream.
const STREAM_END_BYTES: usize = 2048;

/// What has been read, whether or not it was heard.
#[derive(Debug)]
pub(super) struct Reading {
    pub(super) has_bytes: bool,
    pub(super) lines: u64,
    pub(super) tail: Tail,
    /// The ends of a command's stdout and stderr, which a flood on the other cannot push out.
    pub(super) stream_ends: [Tail; 2],
    pub(super) missing_fields: MissingFields,
}

impl Reading {
    pub(super) fn new(filter: &Filter) -> Self {
        Self {
            has_bytes: false,
            lines: 0,
            tail: Tail::default(),
            stream_ends: Default::default(),
            missing_fields: MissingFields::new(filter),
        }
    }
}

#[derive(Debug)]
pub(super) struct Stream {
    pub(super) assembler: Assembler,
    pub(super) hearing: Hearing,
    pub(super) muted: bool,
    pub(super) is_stderr: bool,
    key: KeyBlock,
    screen: Screen,
    last_bytes: Option<Instant>,
}

impl Stream {
    pub(super) fn new(id: u64, assembler: Assembler) -> Self {
        Self {
            key: KeyBlock::new(assembler.mark().0 > 0),
            assembler,
            hearing: Hearing::default(),
            muted: false,
            is_stderr: false,
            screen: Screen::new(id),
            last_bytes: None,
        }
    }

    /// When its unfinished line is to be heard.
    pub(super) fn quiet_at(&self) -> Option<Instant> {
        self.last_bytes
            .filter(|_| self.assembler.has_unfinished() || self.hearing.has_parts())
            .map(|last| last + UNFINISHED_AFTER)
    }

    /// Returns how many of `bytes` it took.
    pub(super) fn feed(
        &mut self,
        now: Instant,
        offset: u64,
        bytes: &[u8],
        shared: &mut Shared,
        reading: &mut Reading,
    ) -> usize {
        self.last_bytes = Some(now);
        let (assembler, mut scan) = self.start_scan(now, shared, reading);
        assembler.feed(offset, bytes, &mut |block| scan.block(block))
    }

    pub(super) fn offer_unfinished(
        &mut self,
        now: Instant,
        shared: &mut Shared,
        reading: &mut Reading,
    ) {
        self.last_bytes = None;
        self.hearing.give_up_parts(now, shared);
        if !self.assembler.has_unfinished() {
            return;
        }
        let (assembler, mut scan) = self.start_scan(now, shared, reading);
        assembler.offer_unfinished(&mut |block| scan.block(block));
    }

    pub(super) fn close(&mut self, now: Instant, shared: &mut Shared, reading: &mut Reading) {
        let (assembler, mut scan) = self.start_scan(now, shared, reading);
        assembler.close(&mut |block| scan.block(block));
        self.hearing.give_up_parts(now, shared);
        self.hearing.close_entries(&mut shared.batch);
    }

    /// Whether the bytes since the last call did more than draw the same frames again.
    pub(super) fn take_change(&mut self) -> bool {
        if self.assembler.unfinished_bytes() > MAX_FRAME_BYTES {
            self.screen.take_change();
            return true;
        }
        if let Some(block) = self.assembler.unfinished() {
            self.screen.draw_unfinished(&clean(block.raw, block.encoding, &mut Vec::new()).text);
        }
        self.screen.take_change()
    }

    /// The line in progress, and the bar that it redraws.
    pub(super) fn unfinished_line(&self, masks_keys: bool) -> Option<(String, Option<BarId>)> {
        let block = self.assembler.unfinished()?;
        let mut line = clean(block.raw, block.encoding, &mut Vec::new()).text.into_owned();
        if masks_keys {
            line = self.key.clone().mask(&line).unwrap_or(line);
        }
        let bar = self.screen.bar_under(&line);
        (!is_blank(&line)).then_some((line, bar))
    }

    fn start_scan<'a>(
        &'a mut self,
        now: Instant,
        shared: &'a mut Shared,
        reading: &'a mut Reading,
    ) -> (&'a mut Assembler, Scan<'a>) {
        let Self { assembler, hearing, muted, is_stderr, key, screen, .. } = self;
        let (muted, is_stderr) = (*muted, *is_stderr);
        (assembler, Scan { now, hearing, muted, is_stderr, key, screen, shared, reading })
    }
}

/// All that a block passes on its way from the assembler.
struct Scan<'a> {
    now: Instant,
    hearing: &'a mut Hearing,
    muted: bool,
    is_stderr: bool,
    key: &'a mut KeyBlock,
    screen: &'a mut Screen,
    shared: &'a mut Shared,
    reading: &'a mut Reading,
}

impl Scan<'_> {
    fn block(&mut self, block: Block) -> Scanned {
        let mut buffer = Vec::new();
        let cleaned = clean(block.raw, block.encoding, &mut buffer);
        let masks_keys = self.shared.settings.redactor.is_on();
        let key_before = self.key.clone();
        let mut text = Cow::Borrowed(&*cleaned.text);
        if masks_keys && (cleaned.may_hold_key || self.key.is_open()) {
            text = self.key.mask(&text).map_or(text, Cow::Owned);
        }
        let scanned = match block.extent {
            Extent::Lines | Extent::Line => self.whole_lines(&text, &cleaned, block),
            Extent::Cut => self.ordinary_lines(&text, 1, Extent::Cut),
            Extent::Unfinished => self.hear(&text, Extent::Unfinished),
            Extent::Overflow => {
                self.screen.scroll(1);
                // The dots also keep `^` from matching in the middle of a line.
                self.hear(&format!("…{text}"), Extent::Overflow)
            }
        };
        match scanned {
            Scanned::Whole { .. } => scanned,
            Scanned::StoppedAfter(lines) => Scanned::StoppedAfter(cleaned.raw_lines(lines)),
            Scanned::PausedAfter(lines) => {
                // The rest comes again, so it must not have opened or ended a key.
                *self.key = key_before;
                if masks_keys {
                    self.key.mask(first_lines(&cleaned.text, lines));
                }
                Scanned::PausedAfter(cleaned.raw_lines(lines))
            }
        }
    }

    /// Takes each run of ordinary lines at once, and each frame by itself.
    fn whole_lines(&mut self, mut text: &str, cleaned: &Cleaned, block: Block) -> Scanned {
        let total = cleaned.lines + usize::from(!text.is_empty() && !text.ends_with('\n'));
        let mut done = 0;
        while done < total {
            let is_heard = done == 0 && block.first_is_heard;
            let is_ordinary = self.screen.is_on_fresh_row() && !is_heard;
            let run = if is_ordinary { cleaned.newlines_from(done, total) } else { 0 };
            let lines = run.max(1);
            let part = if done + lines == total { text } else { first_lines(text, lines) };
            let scanned = if run > 0 {
                self.ordinary_lines(part, run, block.extent)
            } else {
                self.drawn_line(part, cleaned.line_end(done), block.extent, is_heard)
            };
            match scanned {
                Scanned::Whole { .. } => {}
                Scanned::StoppedAfter(taken) => return Scanned::StoppedAfter(done + taken),
                Scanned::PausedAfter(taken) => return Scanned::PausedAfter(done + taken),
            }
            text = &text[part.len()..];
            done += lines;
            let may_pause = done < total && cleaned.line_end(done - 1).is_cr_or_lf();
            if may_pause && self.shared.allowance.is_spent() {
                return Scanned::PausedAfter(done);
            }
        }
        Scanned::Whole { matched: false }
    }

    fn ordinary_lines(&mut self, text: &str, lines: usize, extent: Extent) -> Scanned {
        self.shared.observe_lines(self.now, text, self.muted);
        let scanned = self.hear(text, extent);
        let (text, lines) = match scanned {
            Scanned::PausedAfter(taken) if extent == Extent::Lines => {
                (first_lines(text, taken), taken)
            }
            _ => (text, lines),
        };
        self.screen.scroll(lines);
        self.record(text, lines, None);
        scanned
    }

    fn drawn_line(
        &mut self,
        text: &str,
        line_end: LineEnd,
        extent: Extent,
        is_heard: bool,
    ) -> Scanned {
        let line = text.strip_suffix('\n').unwrap_or(text);
        let mut scanned = Scanned::Whole { matched: false };
        let frame = match self.screen.draw(line, line_end) {
            Drawing::Nothing => return scanned,
            Drawing::Line => None,
            Drawing::Frame(frame) => Some(frame),
        };
        let bar = frame.map(|frame| frame.bar);
        self.record(text, 1, bar);
        // A line that is written over a bar, and then left standing, is an ordinary one.
        if self.muted || frame.is_none() || line_end == LineEnd::Newline {
            self.shared.observe_lines(self.now, text, self.muted);
        } else {
            self.shared.observe_frame(self.now, line);
        }
        if is_heard {
            return scanned;
        }
        self.shared.batch.bar = bar.filter(|_| !self.shared.settings.queue);
        if frame.is_some_and(|frame| frame.is_redraw) && !self.muted {
            self.shared.hear_redraw(self.now, line);
        } else {
            scanned = self.hear(text, extent);
        }
        self.shared.batch.bar = None;
        scanned
    }

    fn hear(&mut self, text: &str, extent: Extent) -> Scanned {
        if !self.muted {
            let scanned = self.hearing.scan(self.now, text, extent, self.shared);
            self.shared.look_for_pass(self.now, text);
            return scanned;
        }
        if !self.shared.settings.filter.ready.is_empty() {
            for line in text.lines() {
                self.shared.look_for_ready(line);
            }
        }
        Scanned::Whole { matched: false }
    }

    fn record(&mut self, text: &str, lines: usize, bar: Option<BarId>) {
        self.reading.lines += lines as u64;
        self.reading.tail.push(text, bar);
        if self.is_stderr || self.shared.settings.is_command {
            let end = Some(whole_lines_within(text, STREAM_END_BYTES)).filter(|end| !is_blank(end));
            self.reading.stream_ends[usize::from(self.is_stderr)].push(end.unwrap_or(text), bar);
        }
        if !self.muted {
            self.reading.missing_fields.look_in(self.now, text, lines);
        }
    }
}

/// With their line ends.
fn first_lines(text: &str, lines: usize) -> &str {
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|newline| newline + 1);
    &text[..std::iter::once(0).chain(ends).nth(lines).unwrap_or(text.len())]
}
