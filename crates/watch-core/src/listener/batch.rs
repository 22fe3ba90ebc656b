//! The notice in the making, and when it is due.

use std::sync::Arc;
use std::time::Instant;

use regex::Regex;

use super::Settings;
use crate::fleet::HostRemarks;
use crate::fold::{Entry, Folder, HeardAs};
use crate::lines::{Line, Tag};
use crate::notice::{LatestFrames, Notice, RunOutcome};
use crate::origins::Origin;
use crate::text::display::{CUT, UNFINISHED, printable};
use crate::text::screen::BarId;
use crate::text::secrets::lookout::PlainLine;

/// A batch that keeps every line and is this large is sent without waiting, which bounds its memory.
const MAX_QUEUED_BYTES: usize = 256 * 1024;
const MAX_QUEUED_ENTRIES: u64 = 8192;

/// A match this early in a line survives any cut.
const ALWAYS_SHOWN_BYTES: usize = 200;

/// A finished event keeps this much, or a notice's worth if that is more.
const EVENT_BYTES: usize = 16 * 1024;

/// A line on its way into an entry.
#[derive(Debug, Clone, Copy)]
pub(super) struct NewLine<'a> {
    pub(super) text: &'a str,
    pub(super) tag: Tag,
    /// The line without its envelope, if a notice is to show that. The backlog has it whole.
    pub(super) shown: Option<&'a str>,
    pub(super) is_for_backlog: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Batch {
    /// That of the stream whose bytes are being heard.
    pub(super) origin: Option<Origin>,
    /// All but its kinds. Until it is sent, its `left_out` counts lines that other daemons heard.
    notice: Notice,
    folder: Folder,
    frames: LatestFrames,
    /// The bar of which the line at hand is a frame, unless every frame is kept.
    pub(super) bar: Option<BarId>,
    /// The line at hand, if it is known to have no hint of a secret.
    pub(super) plain: PlainLine,
    /// Why the line at hand is heard.
    pub(super) heard_as: HeardAs,
    host_remarks: HostRemarks,
    /// When the first and the latest thing was added.
    span: Option<(Instant, Instant)>,
    last_sent: Option<Instant>,
    next_seq: u64,
    event_bytes: usize,
    folds_library: bool,
    /// The fields that the conditions name.
    asked: Option<Arc<[String]>>,
}

impl Batch {
    pub(super) fn new(settings: &Settings) -> Self {
        let cap = (!settings.queue).then_some(settings.max_notice_bytes);
        let mut notice = Notice::empty(1, cap, settings.backlog_bytes);
        notice.recent.keeps_all = settings.keeps_unshown && !settings.queue;
        let asked = settings.filter.conditions_on_records().map(|it| it.field().name().to_owned());
        Self {
            origin: None,
            notice,
            asked: Some(asked.collect::<Arc<[_]>>()).filter(|asked| !asked.is_empty()),
            folder: Folder::new(cap),
            frames: LatestFrames::default(),
            bar: None,
            plain: PlainLine::default(),
            heard_as: HeardAs::default(),
            host_remarks: HostRemarks::default(),
            span: None,
            last_sent: None,
            next_seq: 0,
            event_bytes: EVENT_BYTES.max(settings.max_notice_bytes),
            folds_library: settings.attention.is_auto(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.span.is_none()
    }

    /// A notice of its watch with nothing in it.
    pub(super) fn blank(&self) -> Notice {
        self.notice.blank()
    }

    pub(super) fn touch(&mut self, now: Instant) {
        self.span.get_or_insert((now, now)).1 = now;
    }

    pub(super) fn remark(&mut self, now: Instant, remark: String) {
        self.notice.recent.push(Line::new(Tag::Remark, &remark, None));
        self.notice.add_remark(remark);
        self.touch(now);
    }

    /// A run's outcome is news by itself, whatever its owner has been told before.
    pub(super) fn set_outcome(&mut self, outcome: RunOutcome) {
        self.notice.give_way_to(outcome);
        self.notice.clears_told |= outcome != RunOutcome::Unchanged;
    }

    /// Makes what the owner has been told news again, from the next notice on.
    pub(super) fn clear_told(&mut self) {
        self.notice.clears_told = true;
    }

    /// A remark that another daemon has made, or one about it.
    pub(super) fn remark_on(&mut self, now: Instant, origin: &Origin, remark: String) {
        self.notice.recent.push(Line::new(Tag::Remark, &format!("{origin}: {remark}"), None));
        self.host_remarks.add(origin, remark);
        self.touch(now);
    }

    /// Counts events that another daemon has folded into `example`, which is added next.
    pub(super) fn count_more(&mut self, example: &Entry, times: u64, heard: u64) {
        if !self.folder.count_more(example, times, heard) {
            self.notice.left_out = self.notice.left_out.saturating_add(heard);
        }
    }

    pub(super) fn count_left_out(&mut self, now: Instant, heard: u64) {
        self.notice.left_out = self.notice.left_out.saturating_add(heard);
        self.touch(now);
    }

    /// Masks a line and adds it to `entry`. Every line that is stored or sent passes here.
    pub(super) fn add_line(
        &mut self,
        entry: &mut Entry,
        new: NewLine,
        settings: &Settings,
        wanted: Option<&Regex>,
    ) {
        let tag = new.tag;
        let unmasked = printable(new.text);
        let mut line = settings.redactor.mask_unless(&unmasked, &self.plain);
        if entry.heard == 0 {
            entry.seq = self.next_seq;
            entry.origin.clone_from(&self.origin);
            entry.number = self.notice.recent.heard();
            entry.bar = self.bar;
            entry.heard_as = self.heard_as;
            self.next_seq += 1;
        }
        if new.is_for_backlog {
            self.notice.recent.push(Line::new(tag, &line, self.origin.as_deref()));
        }
        // What made a secret known may lie in the envelope, so such a line keeps it.
        if let Some(shown) = new.shown.filter(|_| line == unmasked) {
            line =
                settings.redactor.mask_unless(&printable(shown), &self.plain).into_owned().into();
        }
        let may_be_cut = tag != Tag::Context && line.len() > ALWAYS_SHOWN_BYTES;
        let found = wanted.filter(|_| may_be_cut).and_then(|wanted| wanted.find(&line));
        let focus = match found {
            Some(found) => found.start(),
            None if may_be_cut => settings.filter.place_of_condition(&line).unwrap_or(0),
            None => 0,
        };
        let is_long = !settings.queue && line.len() > settings.max_notice_bytes;
        if entry.heard == 0 {
            entry.focus = if is_long { 0 } else { focus };
            entry.asked = self.asked.as_ref().filter(|_| may_be_cut).cloned();
        }
        if is_long {
            return entry.push_cut(&line, tag != Tag::Context, focus, settings.max_notice_bytes);
        }
        entry.push(&line, tag != Tag::Context);
        if tag == Tag::Cut {
            entry.text.push_str(CUT);
        } else if tag == Tag::Unfinished {
            entry.text.push_str(UNFINISHED);
        }
    }

    /// Takes a finished entry and leaves it empty.
    pub(super) fn add_entry(&mut self, entry: &mut Entry) {
        if entry.is_empty() {
            return;
        }
        self.conclude(entry);
        if !self.frames.take(entry) {
            self.folder.push(entry);
        }
    }

    /// Works out the kind of an entry that has all its lines.
    pub(super) fn conclude(&self, entry: &mut Entry) {
        entry.conclude(self.event_bytes, self.folds_library);
    }

    /// `awaited_since` is when the event began whose trace or context is still expected. It
    /// keeps the batch open to the window's end; the watch's last batch waits a window for it.
    pub(super) fn due(
        &self,
        settings: &Settings,
        awaited_since: Option<Instant>,
        is_last: bool,
    ) -> Option<Instant> {
        let (first, latest) = self.span?;
        let is_large = self.folder.bytes() > MAX_QUEUED_BYTES || self.next_seq > MAX_QUEUED_ENTRIES;
        if (settings.queue && is_large) || self.notice.recent.bytes_kept_whole() > MAX_QUEUED_BYTES
        {
            return Some(latest);
        }
        let ready = match awaited_since {
            Some(since) if is_last => since.min(first + settings.window) + settings.window,
            Some(_) => first + settings.window,
            None => (latest + settings.linger).min(first + settings.window),
        };
        Some(self.last_sent.map_or(ready, |sent| ready.max(sent + settings.window)))
    }

    pub(super) fn send(&mut self, now: Instant) -> Option<Notice> {
        self.span?;
        // A queue holds nothing but lines.
        if self.notice.cap.is_none() && self.notice.left_out > 0 {
            let count = std::mem::take(&mut self.notice.left_out);
            let fix = "set overflow = \"queue\" there too";
            self.remark(now, format!("{count} more line(s) were folded at their hosts; {fix}"));
        }
        for remark in std::mem::take(&mut self.host_remarks).finish() {
            self.notice.add_remark(remark);
        }
        let mut next = Notice { seq: self.notice.seq + 1, ..self.notice.blank() };
        next.recent.keeps_all = self.notice.recent.keeps_all;
        let mut notice = std::mem::replace(&mut self.notice, next);
        let (kinds, left_out) =
            std::mem::replace(&mut self.folder, Folder::new(notice.cap)).finish();
        notice.kinds = kinds;
        std::mem::take(&mut self.frames).add_to(&mut notice.kinds);
        notice.left_out += left_out;
        notice.recent.trim();
        self.span = None;
        self.last_sent = Some(now);
        self.next_seq = 0;
        // A failure that is still held is told after this, so the next lines must clear again.
        self.notice.clears_told = notice.clears_told && notice.count() == 0;
        Some(notice)
    }
}
