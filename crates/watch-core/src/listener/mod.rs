//! The state machine: bytes and instants in, notices out.

mod batch;
mod findings;
mod forwarded;
mod hearing;
mod last_lines;
mod lone_lines;
mod missing_fields;
mod open_event;
mod passed;
mod polled;
mod questions;
mod settings;
mod shared;
mod silence;
mod stream;
mod surveying;
mod tail;
mod trial;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use crate::fleet::Roster;
use crate::origins::origin_named;
use crate::pattern::WorkAllowance;
use crate::survey::Survey;
use crate::text::assembler::Assembler;
use crate::{Notice, PatternError, Seen, one_line};
use hearing::Hearing;
pub use last_lines::BUFFERING_HINT;
use last_lines::SHORT_LINE_BYTES;
use questions::Questions;
pub use settings::Settings;
use shared::Shared;
use stream::Stream;
pub use trial::Trial;

/// Hears one watch's streams. The caller supplies the bytes and the time.
///
/// Call a `handle_*` method for each input and [`poll`](Self::poll) after it. When no input comes
/// before the [`deadline`](Self::deadline), call [`handle_timeout`](Self::handle_timeout); calling
/// it early is harmless. A stream is any run of bytes whose lines must not mix with another's.
#[derive(Debug)]
pub struct Listener {
    shared: Shared,
    /// Boxed, since the map takes room for eleven at once and most watches have one.
    streams: BTreeMap<u64, Box<Stream>>,
    /// Streams that are kept only until their unfinished line has been heard.
    parked: BTreeSet<u64>,
    roster: Roster,
    questions: Questions,
    /// When the source last spoke, unless its silence has been remarked on since.
    spoke: Option<Instant>,
    /// When the silence began that has been remarked on.
    silent_since: Option<Instant>,
    /// The notice with the `until` line has gone, so further input is ignored.
    has_matched_until: bool,
    is_next_notice_last: bool,
    survey: Option<Survey>,
    /// The lapses that are over, until a survey has said so.
    recovered: Vec<crate::Lapse>,
}

impl Listener {
    /// Starts listening at `now`. Fails if the patterns together are too large.
    pub fn new(settings: Settings, now: Instant) -> Result<Self, PatternError> {
        Ok(Self {
            shared: Shared::new(settings)?,
            streams: BTreeMap::new(),
            parked: BTreeSet::new(),
            roster: Roster::default(),
            questions: Questions::default(),
            spoke: Some(now),
            silent_since: None,
            has_matched_until: false,
            is_next_notice_last: false,
            survey: None,
            recovered: Vec::new(),
        })
    }

    /// Opens a stream that starts at `offset` rather than at its first byte. `head` is its first
    /// three bytes, for a byte order mark. `history` is what comes just before `offset`: a line
    /// that is half written there is heard whole once it grows.
    pub fn handle_open(&mut self, stream: u64, offset: u64, head: &[u8], history: &[u8]) {
        let assembler = Assembler::new(self.shared.settings.encoding, offset, head, history);
        self.streams.insert(stream, Box::new(Stream::new(stream, assembler)));
    }

    /// Says where an open stream comes from, in a watch of several files, subjects or hosts. Its
    /// lines are then shown under that name, which no pattern sees.
    pub fn set_origin(&mut self, stream: u64, name: &str) {
        let origin = Some(origin_named(&self.shared.settings.redactor.mask(name)));
        // The new stream brings the unfinished line of a parked one as its history.
        if let Some(&parked) = self.parked.iter().find(|id| self.streams[id].origin == origin) {
            self.forget(parked);
        }
        self.streams.entry(stream).and_modify(|stream| stream.origin = origin);
    }

    /// Hears nothing of an open stream, but keeps its [last lines](Self::last_lines).
    pub fn mute(&mut self, stream: u64) {
        self.streams.entry(stream).and_modify(|stream| stream.stages.muted = true);
    }

    /// Keeps an open stream's last lines apart too, as [`last_error_lines`](Self::last_error_lines).
    pub fn mark_as_stderr(&mut self, stream: u64) {
        self.streams.entry(stream).and_modify(|stream| stream.stages.is_stderr = true);
    }

    /// Takes the bytes at `offset` of a stream, which is opened if it is new.
    pub fn handle_bytes(&mut self, now: Instant, stream: u64, offset: u64, bytes: &[u8]) {
        self.feed(now, stream, offset, bytes);
    }

    /// As [`handle_bytes`](Self::handle_bytes), but it stops after a line once slow patterns have
    /// worked for about a millisecond, so that others get a turn. Returns how many bytes it took,
    /// which is at least one if there are any. Pass the rest again, at their offset.
    #[must_use]
    pub fn handle_some_bytes(
        &mut self,
        now: Instant,
        stream: u64,
        offset: u64,
        bytes: &[u8],
    ) -> usize {
        self.shared.allowance = WorkAllowance::from_now();
        let taken = self.feed(now, stream, offset, bytes);
        self.shared.allowance = WorkAllowance::UNLIMITED;
        taken
    }

    /// Ends a stream, and hears its last line even without a line end.
    pub fn handle_close(&mut self, now: Instant, stream: u64) {
        self.with_stream(stream, |stream, shared| stream.close(now, shared));
        self.forget(stream);
    }

    /// Lets go of a stream without ending its last line, since a later stream may go on with it.
    pub fn handle_park(&mut self, stream: u64) {
        if self.streams.get(&stream).and_then(|stream| stream.quiet_at()).is_some() {
            self.parked.insert(stream);
        } else {
            self.forget(stream);
        }
    }

    fn forget(&mut self, stream: u64) {
        if let Some(mut stream) = self.streams.remove(&stream) {
            stream.stages.hearing.close_entries(&mut self.shared.batch);
        }
        self.parked.remove(&stream);
    }

    /// Says something about the source in a `[watch: …]` line, which no filter hides.
    pub fn handle_remark(&mut self, now: Instant, remark: &str) {
        let remark = one_line(&self.shared.settings.redactor.mask(remark), 1000);
        self.shared.batch.remark(now, remark);
    }

    /// Tells it that the source has nothing to read at `now`.
    pub fn handle_timeout(&mut self, now: Instant) {
        let is_due = |deadline: Option<Instant>| deadline.is_some_and(|deadline| deadline <= now);
        let quiet = self.streams.iter().filter(|(_, stream)| is_due(stream.quiet_at()));
        for stream in quiet.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.with_stream(stream, |stream, shared| stream.offer_unfinished(now, shared));
            if self.parked.contains(&stream) {
                self.forget(stream);
            }
        }
        if is_due(self.shared.reading.missing_fields.due()) {
            self.remark_on_missing_fields(now);
        }
        if is_due(self.questions.due) {
            self.look_for_question(now);
        }
        self.shared.observe(now, 0, |observer, quoting| observer.conclude_if_due(now, quoting));
        self.finish_census_if_due(now);
        if is_due(self.silent_at()) {
            self.remark_on_silence(now);
        }
        if let Some(remark) = self.roster.poll(now) {
            self.handle_remark(now, &remark);
        }
    }

    /// The notice that is due at `now`, if any.
    pub fn poll(&mut self, now: Instant) -> Option<Notice> {
        self.finish_census_if_due(now);
        if self.has_matched_until || !(self.shared.closed || self.due()? <= now) {
            return None;
        }
        self.flush(now)
    }

    /// Whatever has been heard and not sent, due or not.
    pub fn flush(&mut self, now: Instant) -> Option<Notice> {
        let Shared { batch, closing, .. } = &mut self.shared;
        self.streams.values_mut().for_each(|stream| stream.stages.hearing.close_entries(batch));
        self.has_matched_until = *closing;
        let notice = batch.send(now)?;
        self.shared.note_shown(&notice);
        Some(notice)
    }

    /// As [`flush`](Self::flush), for a watch that is ending: context that was waiting for a
    /// further notice comes too.
    pub fn finish(&mut self, now: Instant) -> Option<Notice> {
        self.remark_on_missing_fields(now);
        let mut last = Hearing::default();
        last.add_late_context(now, &mut self.shared);
        last.close_entries(&mut self.shared.batch);
        self.flush(now)
    }

    /// The watch's last notice waits longer for a trace, since no later one can bring it.
    pub(crate) fn set_next_notice_is_last(&mut self, is_last: bool) {
        self.is_next_notice_last = is_last;
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    /// When it next needs [`handle_timeout`](Self::handle_timeout). `None` while it is idle.
    pub fn deadline(&self) -> Option<Instant> {
        let quiet = self.streams.values().filter_map(|stream| stream.quiet_at());
        let others = [
            self.due(),
            self.silent_at(),
            self.questions.due,
            self.census_due(),
            self.shared.observer.as_ref().and_then(|observer| observer.deadline()),
            self.shared.reading.missing_fields.due(),
            self.roster.deadline(),
        ];
        quiet.chain(others.into_iter().flatten()).min().filter(|_| !self.has_matched_until)
    }

    /// Whether it has sent the notice with an `until` line. It then ignores further input.
    pub fn has_matched_until(&self) -> bool {
        self.has_matched_until
    }

    /// Whether heard lines wait for their notice. A [`mark`](Self::mark) is past those lines, so
    /// save one only while this is false.
    pub fn has_unsent(&self) -> bool {
        !self.shared.batch.is_empty()
            || self.streams.values().any(|stream| stream.stages.hearing.has_parts())
    }

    /// A copy of the notice in the making, for a caller that must store lines before it is due.
    /// An event that is still under way in an open stream is not in it.
    pub fn unsent(&self, now: Instant) -> Option<Notice> {
        self.shared.batch.clone().send(now)
    }

    /// Where to resume a stream: the offset after its last whole line, and the offset up to which
    /// the next line should come as `history`.
    pub fn mark(&self, stream: u64) -> Option<(u64, u64)> {
        self.streams.get(&stream).map(|stream| stream.assembler.mark())
    }

    /// The lines that a repeated command has printed, to be saved with the marks.
    pub fn seen(&self) -> Option<&Seen> {
        self.shared.settings.seen.as_ref()
    }

    /// How many lines have been read, heard or not.
    pub fn lines_read(&self) -> u64 {
        self.shared.reading.lines
    }

    /// How many lines have been heard.
    pub fn lines_heard(&self) -> u64 {
        self.shared.heard
    }

    /// The line that a `ready` pattern has matched, masked. It is returned once.
    pub(crate) fn take_ready_line(&mut self) -> Option<String> {
        let line = self.shared.ready_line.take()?;
        Some(self.safe(&line, SHORT_LINE_BYTES))
    }

    /// Says `[watch: ready]`, with the `line` that told so unless that is heard anyway.
    pub(crate) fn say_ready(&mut self, now: Instant, line: Option<&str>) {
        self.shared.say_ready(now, line);
    }

    /// `None` if the stream is not open, or the watch is over.
    fn with_stream<T>(
        &mut self,
        stream: u64,
        work: impl FnOnce(&mut Stream, &mut Shared) -> T,
    ) -> Option<T> {
        if self.has_matched_until || self.shared.closed {
            return None;
        }
        let stream = self.streams.get_mut(&stream)?;
        self.shared.batch.origin.clone_from(&stream.origin);
        Some(work(stream, &mut self.shared))
    }

    fn feed(&mut self, now: Instant, stream: u64, offset: u64, bytes: &[u8]) -> usize {
        if !self.streams.contains_key(&stream) {
            self.handle_open(stream, offset, &[], &[]);
        }
        self.shared.reading.has_bytes |= !bytes.is_empty();
        let heard = self.shared.heard;
        let taken =
            self.with_stream(stream, |stream, shared| stream.feed(now, offset, bytes, shared));
        if self.shared.settings.is_command {
            self.expect_question(now);
        }
        self.note_speech(now, stream, self.shared.heard > heard);
        taken.unwrap_or(bytes.len())
    }

    fn remark_on_missing_fields(&mut self, now: Instant) {
        let last_line = self.tail(1).pop().unwrap_or_default();
        if let Some(remark) = self
            .shared
            .reading
            .missing_fields
            .take_remark(&last_line, self.shared.settings.audience)
        {
            self.handle_remark(now, &remark);
        }
    }

    fn due(&self) -> Option<Instant> {
        let Shared { settings, batch, closing, observer, .. } = &self.shared;
        let awaited =
            self.streams.values().filter_map(|stream| stream.stages.hearing.awaited_since()).max();
        let due = batch.due(settings, awaited, *closing || self.is_next_notice_last)?;
        Some(observer.as_ref().and_then(|it| it.settles_at()).map_or(due, |at| at.max(due)))
    }
}
