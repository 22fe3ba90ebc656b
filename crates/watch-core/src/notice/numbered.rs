//! Takes a notice apart into numbered lines, and makes one of such lines again.

use super::{Heading, Notice};
use crate::MAX_LINE_BYTES;
use crate::fold::{self, Entry, Kind};
use crate::lines::{Line, Lines, NewestLines, Tag, TakenLines};
use crate::origins::Origin;
use crate::severity::Severity;
use crate::text::display::REMARK_BYTES;

const CONTINUES: &str = " [line continues]";
const CONTINUED: &str = "[line continued] ";

impl NewestLines {
    /// For a backlog of store 1: what it held before the lines of `notices` were appended. `None`
    /// if it does not end with them.
    pub fn without_end<'a>(&self, notices: impl Iterator<Item = &'a Notice>) -> Option<Self> {
        let own: Vec<_> = self.iter().collect();
        let mut heard = self.heard();
        let mut theirs = Vec::new();
        for notice in notices {
            theirs.extend(notice.recent.iter());
            heard = heard.saturating_sub(notice.count());
        }
        let earlier = own.strip_suffix(&theirs[..]).or(theirs.ends_with(&own).then_some(&[]))?;
        let mut before = Self::new(self.max_bytes());
        before.replace(earlier.iter().copied(), heard);
        Some(before)
    }
}

impl Notice {
    /// Numbers its lines from `first`, and takes them out for the caller to keep. A queued notice
    /// is empty afterwards. A folded one keeps its counts and examples, which know their numbers.
    pub fn take_lines(&mut self, first: u64) -> TakenLines {
        let emptied = NewestLines::new(self.recent.max_bytes());
        let recent = std::mem::replace(&mut self.recent, emptied);
        if self.cap.is_none() {
            return self.take_queued_lines(first);
        }
        let taken = recent.numbered(first);
        let heard = taken.lines.iter().filter(|(_, line)| line.is_heard());
        let numbers: Vec<_> = heard.map(|(number, _)| number).collect();
        for entry in self.kinds.iter_mut().flat_map(Kind::entries_mut) {
            entry.number = match entry.number.checked_sub(taken.dropped) {
                None => first + entry.number,
                Some(kept) => {
                    numbers.get(kept as usize).or(numbers.last()).copied().unwrap_or(first)
                }
            };
        }
        taken
    }

    fn take_queued_lines(&mut self, first: u64) -> TakenLines {
        let mut taken = TakenLines { lines: Lines::starting_at(first), ..TakenLines::default() };
        for Kind { first: entry, .. } in std::mem::take(&mut self.kinds) {
            let start = taken.lines.numbers().end;
            for (index, (shown, is_heard)) in entry.lines().enumerate() {
                let (origin, continues_event) = (entry.origin.as_deref(), index > 0);
                let line = Line::from_shown(shown, is_heard);
                taken.lines.push(Line { origin, continues_event, ..line });
            }
            if entry.urgent {
                taken.urgent.push(start..taken.lines.numbers().end);
            }
        }
        for remark in std::mem::take(&mut self.remarks) {
            taken.lines.push(Line::new(Tag::Remark, &remark, None));
        }
        taken
    }

    /// Puts back the newest of the lines that it stands for, for [`lines`](Self::lines) and
    /// [`recent`](Self::recent).
    pub fn restore_lines<'a>(&mut self, lines: impl Iterator<Item = Line<'a>>) {
        self.recent.replace(lines, self.count());
        if self.recent.heard() > self.count() {
            // Some of those lines were taken out of it, so only its own examples are certain.
            self.list_examples();
        }
    }

    /// Makes a folded notice stand for what its owner still does not know after reading the
    /// `returned` lines, the first of which has the number `from`: the later `unread` lines, and
    /// the remarks and severe kinds that a flood had pushed out before `from`.
    ///
    /// Returns the numbers of those severe lines.
    pub fn keep_unread<'a>(
        &mut self,
        from: u64,
        returned: impl Iterator<Item = Line<'a>>,
        unread: impl Iterator<Item = (u64, Line<'a>)>,
    ) -> Vec<u64> {
        let old_kinds = std::mem::take(&mut self.kinds);
        self.left_out = 0;
        for line in returned.filter(|line| line.tag == Tag::Remark) {
            self.remarks.retain(|remark| remark != line.text);
        }
        let mut entries = Vec::new();
        for kind in &old_kinds {
            let is_pushed_out = kind.entries().all(|entry| entry.number < from);
            if is_pushed_out && kind.first.severity() >= Severity::Error {
                entries.push(kind.first.clone());
            }
        }
        let severe = entries.iter().map(|entry| entry.number).collect();
        let urgent = old_kinds.iter().flat_map(Kind::entries).filter(|entry| entry.urgent);
        let urgent: foldhash::HashSet<_> = urgent.map(|entry| entry.number).collect();
        let mut is_open = false;
        for (number, line) in unread.filter(|(_, line)| line.tag != Tag::Remark) {
            if line.is_heard() {
                let urgent = urgent.contains(&number);
                let origin = line.origin.map(Origin::from);
                entries.push(Entry { number, urgent, origin, ..Entry::default() });
                is_open = true;
            }
            // Context whose heard line was returned is not worth a wake.
            if let Some(entry) = entries.last_mut().filter(|_| is_open) {
                let longest = self.cap.unwrap_or(MAX_LINE_BYTES);
                entry.push_prepared(&line.shown_within(longest), line.is_heard());
            }
        }
        self.kinds = in_order(entries);
        if let Some(cap) = self.cap.filter(|&cap| self.bytes() > cap) {
            (self.kinds, self.left_out) = fold::refold(std::mem::take(&mut self.kinds), cap);
        }
        severe
    }
}

fn in_order(entries: Vec<Entry>) -> Vec<Kind> {
    (0..).zip(entries).map(|(seq, entry)| Kind::of(Entry { seq, ..entry })).collect()
}

/// Makes a queued notice of kept lines.
#[derive(Debug)]
pub struct NoticeBuilder {
    notice: Notice,
    entries: Vec<Entry>,
}

impl NoticeBuilder {
    /// Starts a notice like `emptied`, which is a queued one whose lines were taken.
    pub fn like(emptied: &Notice) -> Self {
        Self { notice: emptied.clone(), entries: Vec::new() }
    }

    /// The bytes that a queued notice of up to `count` lines takes before its first line.
    pub fn header_bytes(heading: &Heading, count: u64) -> usize {
        heading.header(count, usize::MAX).len()
    }

    /// The bytes that [`push`](Self::push) adds to a notice at the most, with the newline.
    pub fn cost(line: Line, from: usize, to: Option<usize>) -> usize {
        if line.tag == Tag::Remark {
            return line.text.len() + REMARK_BYTES;
        }
        let opening = if from > 0 { CONTINUED.len() } else { 0 };
        let origin = line.heading_after(None).len();
        let end = to.map_or_else(|| line.shown().len(), |to| to + CONTINUES.len());
        origin + opening + end.saturating_sub(from) + 1
    }

    /// Where to cut `line` so that its part after `from` takes at most `room`. `None` if it cannot
    /// be cut, as a remark cannot.
    pub fn cut(line: Line, from: usize, room: usize) -> Option<usize> {
        let markers = line.heading_after(None).len() + CONTINUED.len() + CONTINUES.len();
        let length = room.checked_sub(markers + 1)?;
        let end = line.shown().floor_char_boundary(from + length);
        (line.tag != Tag::Remark && end > from).then_some(end)
    }

    /// Adds the bytes of `line` from `from`, up to `to` or to its end. A part is marked as one.
    pub fn push(&mut self, line: Line, from: usize, to: Option<usize>, is_urgent: bool) {
        if line.tag == Tag::Remark {
            self.notice.recent.push(Line::new(line.tag, line.text, None));
            self.notice.remarks.push(line.text.to_owned());
            return;
        }
        let mut text = line.shown();
        if from == 0 && to.is_none() {
            self.notice.recent.push(line);
        } else {
            let opening = if from > 0 { CONTINUED } else { "" };
            let ending = if to.is_some() { CONTINUES } else { "" };
            let part = text.get(from..to.unwrap_or(text.len())).unwrap_or_default();
            text = format!("{opening}{part}{ending}");
            let tag = if line.is_heard() { Tag::Heard } else { Tag::Context };
            self.notice.recent.push(Line::new(tag, &text, line.origin));
        }
        if !line.continues_event || self.entries.is_empty() {
            let origin = line.origin.map(Origin::from);
            self.entries.push(Entry { urgent: is_urgent, origin, ..Entry::default() });
        }
        if let Some(entry) = self.entries.last_mut() {
            entry.push_prepared(&text, line.is_heard());
        }
    }

    /// The notice.
    pub fn finish(mut self) -> Notice {
        self.notice.kinds = in_order(self.entries);
        self.notice.recent.trim();
        self.notice
    }
}
