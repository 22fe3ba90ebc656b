//! Takes a notice apart by kind and builds it up again, for those who decide what is worth a wake.
//! The work is for each kept example, however many lines a notice stands for.

use super::{Notice, Rendered};
use crate::fold::{Entry, Example, HeardAs, Kind, Repeats};
use crate::lines::{Line, Tag};

impl Notice {
    /// A notice of the same watch with nothing in it.
    pub fn blank(&self) -> Notice {
        Self::empty(self.seq, self.cap, self.recent.max_bytes())
    }

    /// Each kind's first example, and all its events. A notice that has not been folded may list
    /// a kind once for each event. Reminders are not listed.
    pub fn kinds(&self) -> impl Iterator<Item = (Example<'_>, Repeats)> {
        let kinds = self.kinds.iter().map(|kind| (Example::first_of(kind), kind));
        kinds
            .filter(|(first, _)| !first.is_reminder())
            .map(|(first, kind)| (first, Repeats::of(kind)))
    }

    /// The heard examples that stand in `rendered`, which is this notice's text. Reminders are not listed.
    pub fn shown<'a>(&'a self, rendered: &'a Rendered) -> impl Iterator<Item = Example<'a>> {
        let examples = self.kinds.iter().flat_map(|kind| {
            std::iter::once(Example::first_of(kind)).chain(kind.others.iter().map(Example::of))
        });
        let is_shown =
            |entry: &Entry| !rendered.truncated || rendered.shown_entries.contains(&entry.seq);
        examples.filter(move |it| is_shown(it.entry) && it.entry.heard > 0 && !it.is_reminder())
    }

    /// Whether it has lines, and all are [failures of a log](HeardAs::Failure).
    pub fn has_only_failures(&self) -> bool {
        !self.kinds.is_empty() && self.kinds.iter().all(|it| it.first.heard_as == HeardAs::Failure)
    }

    /// Moves the examples that `wanted` picks to a new notice. The events that were folded go with
    /// their kind's first example. Remarks and [`lines`](Self::lines) stay.
    pub fn take_out(&mut self, mut wanted: impl FnMut(Example) -> bool) -> Notice {
        let mut taken = self.blank();
        for mut kind in std::mem::take(&mut self.kinds) {
            let is_taken = wanted(Example::first_of(&kind));
            let (home, other_side) = if is_taken {
                (&mut taken.kinds, &mut self.kinds)
            } else {
                (&mut self.kinds, &mut taken.kinds)
            };
            for entry in kind.others.extract_if(.., |entry| wanted(Example::of(entry)) != is_taken)
            {
                kind.times = kind.times.saturating_sub(1).max(1);
                kind.heard = kind.heard.saturating_sub(entry.heard.into());
                other_side.push(Kind::of(Entry { odd: true, ..entry }));
            }
            home.push(kind);
        }
        self.kinds.sort_by_key(|kind| kind.first.seq);
        taken.kinds.sort_by_key(|kind| kind.first.seq);
        taken
    }

    /// Moves out all that is not urgent, with the lines that no kind stands for.
    pub fn take_ordinary(&mut self) -> Notice {
        let mut taken = self.take_out(|example| !example.is_urgent());
        taken.left_out = std::mem::take(&mut self.left_out);
        taken
    }

    /// Makes its examples its [`lines`](Self::lines), for a notice that no longer stands for one
    /// run of a stream's lines.
    pub fn list_examples(&mut self) {
        let lines = self.kinds.iter().flat_map(Kind::entries).flat_map(|entry| {
            entry.lines().map(|(text, is_heard)| {
                let tag = if is_heard { Tag::Heard } else { Tag::Context };
                Line::new(tag, text, entry.origin.as_deref())
            })
        });
        self.recent.replace(lines, 0);
    }

    /// Adds `[×59 since 12:00:03] ` and the newest of `repeats`, cut to `line_bytes`. They count
    /// as its lines. Does nothing, and returns false, if it would then keep more than `max_bytes`.
    pub fn add_reminder(
        &mut self,
        repeats: &Repeats,
        since: &str,
        line_bytes: usize,
        max_bytes: usize,
    ) -> bool {
        let mut reminder = repeats.reminder(since, line_bytes);
        if self.bytes() + reminder.bytes() > max_bytes {
            return false;
        }
        reminder.first.seq = self.kinds.iter().map(Kind::newest_seq).max().map_or(0, |seq| seq + 1);
        self.kinds.push(reminder);
        true
    }
}
