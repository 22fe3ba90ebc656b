//! One stream's way from raw bytes to entries.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::hearing::{Hearing, Shared, is_blank};
use crate::text::assembler::{Assembler, Block, Extent};
use crate::text::clean::clean;
use crate::text::private_key::KeyBlock;

/// How long a line without its end must be quiet before it is heard.
const UNFINISHED_AFTER: Duration = Duration::from_secs(2);
/// How many lines a failure shows, and how much of each is kept until it is masked.
const LAST_LINES: usize = 5;
const LAST_LINE_BYTES: usize = 4096;

/// What has been read, whether or not it was heard.
#[derive(Debug, Default)]
pub(super) struct Reading {
    pub(super) lines: u64,
    pub(super) last_lines: VecDeque<String>,
}

#[derive(Debug)]
pub(super) struct Stream {
    pub(super) assembler: Assembler,
    pub(super) hearing: Hearing,
    pub(super) muted: bool,
    key: KeyBlock,
    last_bytes: Option<Instant>,
}

/// What to do with a stream's assembler.
pub(super) enum Input<'a> {
    Bytes { offset: u64, bytes: &'a [u8] },
    Quiet,
    End,
}

impl Stream {
    pub(super) fn new(assembler: Assembler) -> Self {
        let key = KeyBlock::new(assembler.mark().0 > 0);
        Self { assembler, hearing: Hearing::default(), muted: false, key, last_bytes: None }
    }

    /// When its unfinished line is to be heard.
    pub(super) fn quiet_at(&self) -> Option<Instant> {
        self.last_bytes
            .filter(|_| self.assembler.has_unfinished())
            .map(|last| last + UNFINISHED_AFTER)
    }

    pub(super) fn handle(
        &mut self,
        now: Instant,
        input: Input,
        shared: &mut Shared,
        reading: &mut Reading,
    ) {
        let Self { assembler, hearing, muted, key, last_bytes } = self;
        let mut scan = |block: Block| {
            let cleaned = clean(block.raw, block.encoding);
            let mut text = cleaned.text;
            let is_whole = matches!(block.extent, Extent::Lines | Extent::Line | Extent::Cut);
            if shared.settings.redactor.is_on() && (cleaned.may_hold_key || key.is_open()) {
                text = key.mask(&text).map_or(text, Cow::Owned);
            }
            if block.extent == Extent::Overflow {
                // Also keeps `^` from matching in the middle of a line.
                text = format!("…{text}").into();
            }
            if is_whole {
                reading.lines += (cleaned.lines as u64).max(1);
                reading.keep_last_lines(&text);
            }
            hearing.scan(now, if *muted { "" } else { &text }, block.extent, shared)
        };
        match input {
            Input::Bytes { offset, bytes } => {
                *last_bytes = Some(now);
                assembler.feed(offset, bytes, &mut scan);
            }
            Input::Quiet => {
                *last_bytes = None;
                assembler.offer_unfinished(&mut scan);
            }
            Input::End => {
                assembler.close(&mut scan);
                hearing.close_entry(&mut shared.batch);
            }
        }
    }
}

impl Reading {
    fn keep_last_lines(&mut self, text: &str) {
        let newest: Vec<_> =
            text.rsplit('\n').filter(|line| !is_blank(line)).take(LAST_LINES).collect();
        let starts =
            newest.into_iter().rev().map(|line| &line[..line.floor_char_boundary(LAST_LINE_BYTES)]);
        self.last_lines.extend(starts.map(str::to_owned));
        self.last_lines.drain(..self.last_lines.len().saturating_sub(LAST_LINES));
    }
}
