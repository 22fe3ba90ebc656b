//! Hears another daemon's wake as the events and counts that it stands for.

use std::collections::BTreeMap;
use std::time::Instant;

use super::Listener;
use crate::event::shorten::Gap;
use crate::fleet::{Cut, FleetHost, FleetMessage, WireEvent, WireKind, WireLine};
use crate::fold::Entry;
use crate::lines::Tag;
use crate::one_line;
use crate::origins::{Origin, origin_named};

/// No count is believed past this, so that sums cannot overflow.
const MAX_COUNT: u64 = 1 << 40;

impl Listener {
    /// Takes a [`FleetMessage`] that the daemon called `origin` has sent. Its events are filtered,
    /// masked and folded like a stream's, with their counts. One that cannot be read is remarked on.
    pub fn handle_forwarded(&mut self, now: Instant, origin: &str, message: &[u8]) {
        if self.has_matched_until || self.shared.closed {
            return;
        }
        self.spoke = Some(now);
        let origin = origin_named(&self.shared.settings.redactor.mask(origin));
        let message = match FleetMessage::parse(message) {
            Ok(message) => message,
            Err(error) => return self.remark_on(now, &origin, &error),
        };
        let arrival = self.roster.handle_message(now, &origin, &message);
        if let Some(remark) = arrival.remark {
            if self.roster.is_complete() {
                self.note_recovery(crate::Lapse::AbsentHosts);
            }
            self.remark_on(now, &origin, remark);
        }
        if arrival.is_repeat {
            return;
        }
        self.shared.batch.origin = Some(origin.clone());
        for kind in &message.kinds {
            self.hear_kind(now, kind);
        }
        if message.left_out > 0 {
            self.shared.batch.count_left_out(now, message.left_out.min(MAX_COUNT));
        }
        for remark in &message.remarks {
            self.remark_on(now, &origin, remark);
        }
        self.shared.closed |= self.shared.closing;
    }

    /// Says whether other daemons can be heard at all. While they cannot, none counts as silent,
    /// and afterwards each has its whole time again.
    pub fn set_cut_off(&mut self, now: Instant, is_cut_off: bool) {
        self.roster.set_cut_off(now, is_cut_off);
    }

    /// The daemons that have promised a heartbeat, each with its milliseconds, to be saved.
    pub fn heartbeats(&self) -> BTreeMap<String, u64> {
        self.roster.heartbeats()
    }

    /// Awaits the [`heartbeats`](Self::heartbeats) of an earlier listener, from `now`.
    pub fn resume_heartbeats(&mut self, now: Instant, heartbeats: &BTreeMap<String, u64>) {
        self.roster.resume(heartbeats, now);
    }

    /// Says that other listeners get some of the messages, so that no host is taken for silent.
    pub fn ignore_heartbeats(&mut self) {
        self.roster.is_partial = true;
    }

    /// The daemons that have changed since the last call, by name. `None` for one that is forgotten.
    pub fn take_changed_hosts(&mut self) -> Vec<(String, Option<FleetHost>)> {
        self.roster.take_changed()
    }

    /// Says which daemons have stopped their heartbeats, if any has.
    pub fn silent_hosts(&self) -> Option<String> {
        self.roster.silent_hosts()
    }

    fn remark_on(&mut self, now: Instant, origin: &Origin, remark: &str) {
        let remark = one_line(&self.shared.settings.redactor.mask(remark), 800);
        self.shared.batch.remark_on(now, origin, remark);
    }

    /// The events that have no example go the way of the first one.
    fn hear_kind(&mut self, now: Instant, kind: &WireKind) {
        let heard_in_examples = kind.examples.iter().map(WireEvent::heard).sum();
        let more_times = kind.times.min(MAX_COUNT).saturating_sub(kind.examples.len() as u64);
        let more_heard = kind.heard.min(MAX_COUNT).saturating_sub(heard_in_examples);
        self.shared.reading.lines =
            self.shared.reading.lines.saturating_add(heard_in_examples + more_heard);
        let is_countable =
            more_times > 0 && kind.examples.first().is_some_and(|first| first.heard() > 0);
        for (index, event) in kind.examples.iter().enumerate() {
            for line in &event.lines {
                self.shared.reading.tail.push(&line.text, None);
            }
            let Some(mut entry) = self.entry_of(now, event) else { continue };
            if index == 0 && is_countable {
                self.shared.batch.count_more(&entry, more_times, more_heard);
            }
            self.shared.batch.add_entry(&mut entry);
        }
        if !is_countable && more_heard > 0 {
            self.shared.batch.count_left_out(now, more_heard);
        }
    }

    /// `None` unless the event passes the filter. What was urgent at its host always does.
    fn entry_of(&mut self, now: Instant, event: &WireEvent) -> Option<Entry> {
        let shared = &mut self.shared;
        if shared.closing {
            return None;
        }
        let mut entry = Entry { urgent: event.urgent, odd: event.odd, ..Entry::default() };
        let mut is_wanted = false;
        for line in event.lines.iter().filter(|line| !line.context) {
            let verdict = shared.judge(&line.text);
            is_wanted |= verdict.heard || event.urgent;
            entry.urgent |= verdict.urgent;
            shared.act_on(now, verdict);
        }
        if !is_wanted {
            return None;
        }
        for line in &event.lines {
            let is_urgent = event.urgent && !line.context;
            if !is_urgent && shared.settings.filter.excludes(&line.text) {
                continue;
            }
            if line.cause {
                entry.cause = entry.line_count();
            }
            shared.add_line(now, &mut entry, &line.text, tag_of(line));
            if line.skipped > 0 {
                let gap = Gap { lines: line.skipped as usize, library_frames: 0 };
                entry.push_prepared(&gap.marker(), false);
            }
        }
        entry.has_trace |= entry.line_count() > 1;
        shared.batch.conclude(&mut entry);
        if event.fingerprint != 0 {
            entry.fingerprint = event.fingerprint;
        }
        Some(entry)
    }
}

fn tag_of(line: &WireLine) -> Tag {
    match line.cut {
        _ if line.context => Tag::Context,
        Some(Cut::TooLong) => Tag::Cut,
        Some(Cut::Unfinished) => Tag::Unfinished,
        None => Tag::Heard,
    }
}
