//! An entry of several lines, or of a long one: what identifies it, and how it is made to fit.

use std::borrow::Cow;

use super::Entry;
use crate::event::escaped::{self, Unpacked};
use crate::event::identity::identify;
use crate::event::shorten::{EventLine, shorten};
use crate::text::display::{CUT, clip, excerpt, push_escaped};

/// In less room than this, an entry is just the start of its heard line.
const MIN_EVENT_BYTES: usize = 160;
/// A shorter line has no room for a stack.
const MIN_ESCAPED_STACK_BYTES: usize = 80;
const EXCEPTION_BYTES: usize = 400;

impl Entry {
    /// Adds a line that is longer than `most` bytes. `focus` is where a pattern matched.
    pub(crate) fn push_cut(&mut self, line: &str, is_heard: bool, focus: usize, most: usize) {
        let Some(Unpacked { line, stack }) = self.unpack(line, focus, most / 3) else {
            self.push(&excerpt(line, focus, most), is_heard);
            return self.text.push_str(CUT);
        };
        self.push(&line, is_heard);
        self.text.push_str(CUT);
        for line in &stack {
            self.push(&clip(line, most, CUT), false);
        }
        self.has_trace |= !stack.is_empty();
    }

    fn unpack(&self, line: &str, focus: usize, room: usize) -> Option<Unpacked> {
        escaped::unpack(line, focus, self.asked.as_deref().unwrap_or_default(), room)
    }

    /// Finds its cause and its fingerprint, and brings its unheard lines within `most` bytes. With
    /// `folds_library`, runs of library frames go even if there is room for them.
    pub(crate) fn conclude(&mut self, most: usize, folds_library: bool) {
        if std::mem::take(&mut self.has_trace) {
            self.identify();
            if (folds_library || self.text.len() > most) && !self.context.is_empty() {
                let identity = (self.fingerprint, std::mem::take(&mut self.exception));
                self.compact(most);
                self.identify();
                (self.fingerprint, self.exception) = identity;
            }
        } else if self.text.len() >= MIN_ESCAPED_STACK_BYTES
            && self.line_count() == 1
            && let Some(stack) = escaped::split(&self.text)
        {
            let lines: Vec<_> = stack.iter().map(|line| (line.as_str(), false)).collect();
            let identity = identify(&lines);
            self.fingerprint = identity.fingerprint;
            // The record's further fields follow the last line of its trace.
            let last = identity.exception.and_then(|index| lines[index].0.split("\", \"").next());
            self.exception = kept_exception(last.and_then(|line| line.split("\",\"").next()));
        }
    }

    pub(crate) fn identify(&mut self) {
        let lines: Vec<_> = self.lines().collect();
        let identity = identify(&lines);
        self.exception = kept_exception(identity.exception.map(|index| lines[index].0));
        self.cause = identity.cause as u32;
        self.fingerprint = identity.fingerprint;
    }

    /// Takes unheard lines out of its middle, until it is within `most` bytes or none is left.
    pub(crate) fn compact(&mut self, most: usize) {
        let lines = self.lines().map(|(text, is_heard)| EventLine { text: text.into(), is_heard });
        let mut compacted = Entry::default();
        for line in shorten(lines.collect(), most, true) {
            compacted.push_prepared(&line.text, line.is_heard);
        }
        self.text = compacted.text;
        self.context = compacted.context;
    }

    /// The text within `room` bytes, and how many heard lines it shows.
    pub(crate) fn shortened(&self, room: usize) -> (String, u64) {
        if self.text.len() <= room {
            return (self.text.clone(), self.heard.into());
        }
        if room >= MIN_EVENT_BYTES
            && let Some(lines) = self.lines_to_shorten(room)
        {
            let lines = shorten(lines, room, false);
            let texts: Vec<_> = lines.iter().map(|line| &*line.text).collect();
            let heard = lines.iter().filter(|line| line.is_heard).count();
            return (clip(&texts.join("\n"), room, CUT).into_owned(), heard as u64);
        }
        let (line, is_heard) = self
            .lines()
            .find(|&(_, is_heard)| is_heard)
            .unwrap_or_else(|| (self.text.split('\n').next().unwrap_or_default(), false));
        let is_alone = self.line_count() == 1;
        let ending = if is_alone { CUT } else { " […]" };
        let kept = excerpt(line, self.focus, room.saturating_sub(ending.len()));
        let ending = if is_alone || kept.len() == line.len() { ending } else { "…" };
        (clip(&format!("{kept}{ending}"), room, CUT).into_owned(), is_heard.into())
    }

    /// Its lines, with the long ones opened up. `None` if it is one line without any structure.
    fn lines_to_shorten(&self, room: usize) -> Option<Vec<EventLine<'_>>> {
        let is_alone = self.line_count() == 1;
        let line_room = room / 2 - CUT.len();
        let mut focus = Some(self.focus);
        let mut lines = Vec::new();
        for (line, is_heard) in self.lines() {
            let focus = focus.take_if(|_| is_heard).unwrap_or(0);
            if line.len() <= room / 2 {
                lines.push(EventLine { text: line.into(), is_heard });
                continue;
            }
            let whole = line.strip_suffix(CUT).unwrap_or(line);
            let unpacked = match self.unpack(whole, focus, line_room) {
                Some(unpacked) => unpacked,
                None if is_alone => return None,
                None => {
                    Unpacked { line: excerpt(whole, focus, line_room).into(), stack: Vec::new() }
                }
            };
            lines.push(EventLine { text: (unpacked.line + CUT).into(), is_heard });
            for line in unpacked.stack {
                let mut text = String::new();
                push_escaped(&mut text, &line);
                lines.push(EventLine { text: Cow::Owned(text), is_heard: false });
            }
        }
        Some(lines)
    }
}

fn kept_exception(line: Option<&str>) -> String {
    let line = line.unwrap_or_default().trim_end_matches(['"', '}']);
    line[..line.floor_char_boundary(EXCEPTION_BYTES)].to_owned()
}
