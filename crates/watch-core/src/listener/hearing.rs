//! Turns one stream's clean lines into entries: heard lines with their events and context.

use std::borrow::Cow;
use std::time::Instant;

use super::batch::Batch;
use super::lone_lines::LoneLines;
use super::open_event::OpenEvent;
use super::passed::Passed;
use super::shared::Shared;
use crate::event::envelope::{self, Opened, Sender};
use crate::event::follow::{Follower, Step};
use crate::event::lead_up::{self, LeadUp};
use crate::event::parts::{Joined, Parts, find_part};
use crate::lines::Tag;
use crate::reason;
use crate::text::assembler::{Extent, Halt, Scanned};
use crate::text::secrets::below_name::{LinesAbove, may_lead_to_secret};
use crate::text::secrets::lookout::{Lookout, PlainLine};
use crate::text::whole_lines::{is_blank, lines_back};

/// How many senders of one stream may each be in the middle of an event.
const MAX_OPEN_EVENTS: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Hearing {
    /// The event that began last, which also takes the context of `-A`.
    newest: OpenEvent,
    /// The events of other senders that it has interrupted, oldest first.
    interrupted: Vec<OpenEvent>,
    /// A line that names no sender goes with the last one that did.
    last_sender: Option<Sender>,
    parts: Parts,
    after_left: usize,
    passed: Passed,
}

/// The line at hand.
#[derive(Clone, Copy)]
struct Current<'a> {
    now: Instant,
    line: &'a str,
    extent: Extent,
    /// The block's lines between the last one shown and this one.
    passed: &'a str,
}

impl Hearing {
    /// When the latest open entry began of which more is expected.
    pub(super) fn awaited_since(&self) -> Option<Instant> {
        let interrupted = self.interrupted.iter().filter(|event| event.expects_more());
        let newest = (self.after_left > 0 || self.newest.expects_more()).then_some(&self.newest);
        let awaited = interrupted.chain(newest).filter(|event| !event.entry.is_empty());
        awaited.filter_map(|event| event.began).max()
    }

    pub(super) fn close_entries(&mut self, batch: &mut Batch) {
        for event in self.interrupted.iter_mut().chain([&mut self.newest]) {
            event.close_entry(batch);
        }
    }

    /// Whether a line that its carrier has split waits for its last part.
    pub(super) fn has_parts(&self) -> bool {
        !self.parts.is_empty()
    }

    /// Hears such lines as they stand.
    pub(super) fn give_up_parts(&mut self, now: Instant, shared: &mut Shared) {
        while let Some(line) = self.parts.give_up(true) {
            self.take_joined(now, &line, shared);
        }
    }

    /// Searches a whole block, and finds line edges only around the hits and what follows them.
    pub(super) fn scan(
        &mut self,
        now: Instant,
        text: &str,
        above: &LinesAbove,
        extent: Extent,
        shared: &mut Shared,
    ) -> Scanned {
        let (mut at, mut unshown, mut matched) = (0, 0, false);
        let (mut next_hit, mut next_failure, mut next_part) = (None, None, None);
        let hears_all = shared.prefilter.is_none() && shared.settings.redactor.is_on();
        let mut lookout = hears_all.then(Lookout::default);
        let mut lone_lines = LoneLines::of(text, shared).filter(|_| extent == Extent::Lines);
        while at < text.len() {
            if let Some(prefilter) = &shared.prefilter
                && !self.is_following()
                && !shared.closing
            {
                let mut hit = next_from(&mut next_hit, at, || prefilter.find(text, at));
                if shared.hears_failures {
                    hit = hit
                        .min(next_from(&mut next_failure, at, || reason::next_failure(text, at)));
                }
                let part = next_from(&mut next_part, at, || Some(at + find_part(&text[at..])?));
                if hit.min(part) == usize::MAX {
                    break;
                }
                at += memchr::memrchr(b'\n', &text.as_bytes()[at..hit.min(part)])
                    .map_or(0, |newline| newline + 1);
            }
            let end = memchr::memchr(b'\n', &text.as_bytes()[at..])
                .map_or(text.len(), |length| at + length);
            let next = text.len().min(end + 1);
            let mut line = Cow::Borrowed(&text[at..end]);
            if at == 0 || may_lead_to_secret(&text[..at]) {
                let earlier = lines_back(&text[..at]).chain(above.nearest_first());
                line = shared.settings.redactor.mask_below_name(&text[at..end], earlier);
            }
            if let Some(lookout) = &mut lookout {
                shared.batch.plain = lookout.plain_line(text, at..end);
            }
            let current = Current { now, line: &line, extent, passed: &text[unshown..at] };
            let fate = self.take(current, shared);
            shared.batch.plain = PlainLine::default();
            if shared.closed {
                return Err(Halt { lines: count_lines(&text[..at]), is_pause: false });
            }
            matched |= fate != LineFate::Passed;
            if fate == LineFate::Shown {
                shared.take_into_census(now, (&text[..at], unshown), above);
                unshown = next;
                self.passed.start_after(&line);
            }
            if next < text.len() && shared.allowance.is_spent() {
                shared.take_into_census(now, (&text[..next], unshown), above);
                self.passed.push(&text[unshown..next], &shared.settings);
                return Err(Halt { lines: count_lines(&text[..next]), is_pause: true });
            }
            at = next;
            if let Some((lone_lines, lookout)) = lone_lines.as_mut().zip(lookout.as_mut())
                && let Some(sort) = lone_lines.note(&line, end, self.has_just_begun(fate))
            {
                at = lone_lines.take_run(
                    now,
                    (text, at, sort),
                    &mut self.newest.entry,
                    lookout,
                    shared,
                );
                unshown = at;
            }
        }
        if matches!(extent, Extent::Lines | Extent::Line) {
            shared.take_into_census(now, (text, unshown), above);
            self.passed.push(&text[unshown..], &shared.settings);
        }
        Ok(matched)
    }

    /// Whether the line that met this `fate` has begun an event, and no other is under way.
    fn has_just_begun(&self, fate: LineFate) -> bool {
        fate == LineFate::Shown
            && self.newest.entry.line_count() == 1
            && !self.newest.entry.has_trace
            && self.interrupted.is_empty()
            && !self.has_parts()
    }

    /// Whether the next line matters even if no pattern matches it.
    fn is_following(&self) -> bool {
        self.newest.is_followed
            || !self.interrupted.is_empty()
            || self.after_left > 0
            || self.has_parts()
    }

    fn take(&mut self, current: Current, shared: &mut Shared) -> LineFate {
        let opened = envelope::open(current.line);
        if !matches!(current.extent, Extent::Lines | Extent::Line) {
            return self.take_line(current, &opened, shared);
        }
        let fate = match self.parts.join(current.line, opened.envelope) {
            Joined::Untouched => self.take_line(current, &opened, shared),
            Joined::Held => LineFate::Passed,
            Joined::Whole(line) => {
                self.take_line(Current { line: &line, ..current }, &envelope::open(&line), shared)
            }
        };
        if let Some(line) = self.parts.give_up(false) {
            self.take_joined(current.now, &line, shared);
        }
        fate
    }

    fn take_joined(&mut self, now: Instant, line: &str, shared: &mut Shared) {
        let current = Current { now, line, extent: Extent::Line, passed: "" };
        if self.take_line(current, &envelope::open(line), shared) == LineFate::Shown {
            self.passed.start_after(line);
        }
    }

    fn take_line(&mut self, current: Current, opened: &Opened, shared: &mut Shared) -> LineFate {
        let Current { now, line, extent, .. } = current;
        if is_blank(line) {
            self.follow(now, opened, false, shared);
            return LineFate::Passed;
        }
        let verdict = shared.judge(line);
        let is_whole = matches!(extent, Extent::Lines | Extent::Line | Extent::Cut);
        if !is_whole && !verdict.heard {
            return if verdict.excluded { LineFate::Excluded } else { LineFate::Passed };
        }
        let (step, shown) = self.follow(now, opened, verdict.heard, shared);
        if verdict.excluded {
            return LineFate::Excluded;
        }
        let tag = match extent {
            Extent::Lines | Extent::Line => Tag::Heard,
            Extent::Unfinished => Tag::Unfinished,
            Extent::Cut | Extent::Overflow => Tag::Cut,
        };
        let heard_as = verdict.heard.then_some(tag);
        let is_context = self.after_left > 0 && (!verdict.heard || shared.closing);
        let may_go_on = self.newest.is_followed || !self.interrupted.is_empty();
        let event = match step {
            Step::Continues => {
                let event = self.senders_event();
                event.continue_with(now, line, shown, heard_as, shared);
                event
            }
            _ if is_context => self.add_context(now, line, heard_as, shared),
            Step::Doubtful => {
                self.senders_event().hold(line, shown);
                return LineFate::Passed;
            }
            _ if shared.closing => {
                shared.closed = verdict.heard || !may_go_on;
                return LineFate::Passed;
            }
            _ if verdict.heard => self.open_event(current, opened, tag, shared),
            _ => return LineFate::Passed,
        };
        event.entry.urgent |= verdict.urgent && verdict.heard && !event.entry.is_empty();
        self.after_left = match verdict.heard && !shared.closing {
            true => shared.settings.after,
            false => self.after_left.saturating_sub(1),
        };
        shared.act_on(now, verdict);
        LineFate::Shown
    }

    /// Offers a line to its sender's event, and lets go of the events that are over.
    fn follow<'a>(
        &mut self,
        now: Instant,
        opened: &'a Opened,
        is_heard: bool,
        shared: &mut Shared,
    ) -> (Step, &'a str) {
        let is_open =
            |sender| self.events().any(|event| event.is_followed && event.sender == sender);
        let sender = opened.envelope.sender.or(self.last_sender);
        // An event without a sender is offered every line that no other event takes.
        let taker = if is_open(sender) { sender } else { None };
        self.last_sender = sender;
        let mut judged = (Step::Ends, "");
        for event in self.interrupted.iter_mut().chain([&mut self.newest]) {
            if event.is_followed && event.sender == taker {
                judged = event.advance(now, opened, is_heard, shared);
                self.last_sender = if judged.0 == Step::Ends { sender } else { taker };
            } else {
                event.pass_foreign_line();
            }
        }
        for mut event in self.interrupted.extract_if(.., |event| !event.is_followed) {
            event.close_entry(&mut shared.batch);
        }
        judged
    }

    fn events(&self) -> impl Iterator<Item = &OpenEvent> {
        self.interrupted.iter().chain([&self.newest])
    }

    /// The event that has just been offered a line.
    fn senders_event(&mut self) -> &mut OpenEvent {
        let sender = self.last_sender;
        self.interrupted.iter_mut().find(|event| event.sender == sender).unwrap_or(&mut self.newest)
    }

    fn open_event(
        &mut self,
        current: Current,
        opened: &Opened,
        tag: Tag,
        shared: &mut Shared,
    ) -> &mut OpenEvent {
        let Current { now, line, .. } = current;
        let follows_another = !shared.batch.is_empty();
        let sender = opened.envelope.sender;
        let is_same_sender = self.newest.sender == sender;
        let earlier = self.newest.follower.as_ref().filter(|_| is_same_sender);
        let mut headers = earlier.map(Follower::headers_shown);
        self.make_way_for(sender, &mut shared.batch);
        self.newest.begin(now, sender);
        self.last_sender = sender;
        self.add_late_context(now, shared);

        let mut lead_up = LeadUp::default();
        if !current.passed.is_empty() || !self.passed.is_empty() {
            if shared.settings.traces {
                lead_up = lead_up::find(opened, self.passed.lines_back(current.passed));
                headers = lead_up.headers.or(headers);
            }
            self.newest.add_earlier(current, &self.passed, &lead_up, follows_another, shared);
        }
        let event = &mut self.newest;
        shared.add_line(now, &mut event.entry, line, tag);
        if shared.settings.traces {
            let buffer = event.follower.as_mut().map(Follower::take_buffer).unwrap_or_default();
            event.follower = Some(lead_up.follower(opened, headers, buffer));
            event.is_followed = true;
        }
        event
    }

    /// Frees the place of the newest event. Another sender's event may go on beside the next one.
    fn make_way_for(&mut self, sender: Option<Sender>, batch: &mut Batch) {
        if let Some(index) = self.interrupted.iter().position(|event| event.sender == sender) {
            self.interrupted.remove(index).close_entry(batch);
        }
        if !self.newest.is_followed || self.newest.sender == sender {
            return self.newest.close_entry(batch);
        }
        let mut spare = OpenEvent::default();
        if self.interrupted.len() == MAX_OPEN_EVENTS - 1 {
            spare = self.interrupted.remove(0);
            spare.close_entry(batch);
        }
        self.interrupted.push(std::mem::replace(&mut self.newest, spare));
    }

    pub(super) fn add_late_context(&mut self, now: Instant, shared: &mut Shared) {
        for late in std::mem::take(&mut shared.late_context) {
            shared.add_line(now, &mut self.newest.entry, &late, Tag::Context);
        }
    }

    /// After the `until` line, context may itself be heard.
    fn add_context(
        &mut self,
        now: Instant,
        line: &str,
        heard_as: Option<Tag>,
        shared: &mut Shared,
    ) -> &mut OpenEvent {
        if self.newest.entry.is_empty() {
            shared.late_context.push(line.to_owned());
        } else {
            shared.add_line(now, &mut self.newest.entry, line, heard_as.unwrap_or(Tag::Context));
        }
        &mut self.newest
    }
}

impl OpenEvent {
    /// Adds what comes with a heard line from before it: its lead-up, and the context of `-B`.
    fn add_earlier(
        &mut self,
        current: Current,
        passed: &Passed,
        lead_up: &LeadUp,
        follows_another: bool,
        shared: &mut Shared,
    ) {
        let settings = &shared.settings;
        let lines = passed.lines_back(current.passed).enumerate();
        let mut lines = lines.filter(|(_, line)| !is_blank(line));
        let context: Vec<_> = lines.by_ref().take(settings.before).collect();
        let reach = context.last().map_or(0, |&(distance, _)| distance + 1);
        let oldest = lead_up.lines.first().map_or(0, |line| line.distance + 1);
        let has_context = follows_another && settings.before + settings.after > 0;
        if has_context && (passed.has_more || lines.any(|(distance, _)| distance >= oldest)) {
            self.entry.push_prepared("--", false);
        }
        let masked =
            passed.secrets_below_names(current.passed, reach.max(oldest), &settings.redactor);
        let masked_at = |distance| masked.get(&distance).map(String::as_str);
        for earlier in lead_up.lines.iter().filter(|line| line.distance >= reach) {
            if is_wanted(earlier.line, shared) {
                let as_written = (earlier.line, &*earlier.opened.body);
                let (line, shown) = masked_at(earlier.distance).map_or(as_written, |it| (it, it));
                self.attach(current.now, line, shown, Tag::Context, shared);
            }
        }
        for &(distance, line) in context.iter().rev() {
            if is_wanted(line, shared) {
                let line = masked_at(distance).unwrap_or(line);
                shared.add_line(current.now, &mut self.entry, line, Tag::Context);
            }
        }
        self.entry.has_trace |= !lead_up.lines.is_empty();
    }
}

/// The parts of a split line have been taken as one.
fn is_wanted(earlier_line: &str, shared: &Shared) -> bool {
    !shared.settings.filter.judge(earlier_line).excluded
        && !envelope::open(earlier_line).envelope.is_partial
}

/// The next place at or after `at`, or `usize::MAX`. It is searched for only once.
fn next_from(known: &mut Option<usize>, at: usize, find: impl FnOnce() -> Option<usize>) -> usize {
    known.take_if(|place| *place <= at);
    *known.get_or_insert_with(|| find().unwrap_or(usize::MAX))
}

fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum LineFate {
    Shown,
    Excluded,
    Passed,
}
