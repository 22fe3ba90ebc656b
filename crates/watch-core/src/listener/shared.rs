//! What all of a watch's streams share.

use std::collections::BTreeSet;
use std::time::Instant;

use super::Settings;
use super::batch::{Batch, NewLine};
use super::missing_fields::MissingFields;
use super::tail::Tail;
use crate::auto::Observer;
use crate::filter::{Prefilter, Verdict};
use crate::fold::{Entry, HeardAs};
use crate::lines::Tag;
use crate::pattern::WorkAllowance;
use crate::reason::{Blame, blame};
use crate::survey::CensusTaker;
use crate::{Attention, PatternError};

/// What has been read, whether or not it was heard.
#[derive(Debug, Default)]
pub(super) struct Reading {
    pub(super) has_bytes: bool,
    pub(super) lines: u64,
    pub(super) tail: Tail,
    /// The ends of a command's stdout and stderr, which a flood on the other cannot push out.
    pub(super) stream_ends: [Tail; 2],
    pub(super) missing_fields: MissingFields,
}

#[derive(Debug)]
pub(super) struct Shared {
    pub(super) settings: Settings,
    pub(super) prefilter: Option<Prefilter>,
    pub(super) reading: Reading,
    pub(super) batch: Batch,
    pub(super) observer: Option<Box<Observer>>,
    /// Under `auto`, while lines come.
    pub(super) census: Option<Box<CensusTaker>>,
    /// The keys of what a repeated command's run has printed, if a memory will ask.
    pub(super) present: Option<BTreeSet<u64>>,
    /// Lines that report a failure are heard too, as the observer last said.
    pub(super) hears_failures: bool,
    /// Once it is spent, a scan pauses after the line at hand.
    pub(super) allowance: WorkAllowance,
    /// The `until` line has been heard, so only its trace and context may still follow.
    pub(super) closing: bool,
    /// A line has come that is past the watch's end.
    pub(super) closed: bool,
    pub(super) heard: u64,
    /// Context that came after its notice had gone. It is not worth a wake, so it joins the next.
    pub(super) late_context: Vec<String>,
    /// The line that a `ready` pattern has matched, until it is taken. It is not masked.
    pub(super) ready_line: Option<String>,
    gave_up_before: bool,
}

impl Shared {
    pub(super) fn new(mut settings: Settings) -> Result<Self, PatternError> {
        let attention = settings.attention;
        settings.filter.needs_match = attention.is_auto();
        let is_observed = attention != Attention::FilterOnly;
        let missing_fields = MissingFields::new(&settings.filter);
        let is_polled = settings.seen.is_some();
        let is_remembered = is_observed || settings.says_when_over;
        Ok(Self {
            prefilter: settings.filter.prefilter()?.filter(|_| !(is_polled && attention.is_auto())),
            census: None,
            present: (is_polled && is_remembered).then(BTreeSet::new),
            reading: Reading { missing_fields, ..Reading::default() },
            batch: Batch::new(&settings),
            observer: is_observed.then(|| Box::new(Observer::new(attention))),
            hears_failures: attention == Attention::Log,
            settings,
            allowance: WorkAllowance::UNLIMITED,
            closing: false,
            closed: false,
            heard: 0,
            late_context: Vec::new(),
            ready_line: None,
            gave_up_before: false,
        })
    }

    /// The verdict on a line that has just come. Call it once for each.
    pub(super) fn judge(&mut self, line: &str) -> Verdict {
        self.look_for_ready(line);
        let mut verdict = self.settings.filter.judge(line);
        self.batch.heard_as = HeardAs::Selected;
        if self.settings.seen.is_some() {
            verdict.heard = self.is_heard_in_run(line, verdict);
        } else if self.hears_failures && !verdict.heard && !verdict.excluded {
            verdict.heard = blame(line) == Blame::Failure;
            self.batch.heard_as = HeardAs::Failure;
        }
        verdict
    }

    pub(super) fn look_for_ready(&mut self, line: &str) {
        let ready = &mut self.settings.filter.ready;
        if ready.iter().any(|pattern| pattern.is_match(line) == Ok(true)) {
            ready.clear();
            self.ready_line = Some(line.to_owned());
        }
    }

    /// Does what the verdict on a shown line means for the whole watch.
    pub(super) fn act_on(&mut self, now: Instant, verdict: Verdict) {
        self.closing |= verdict.until;
        if verdict.undecided && !self.gave_up_before {
            self.gave_up_before = true;
            let remark = "a pattern reached its work limit, so lines that it cannot decide are heard; simplify it";
            self.batch.remark(now, remark.into());
        }
    }

    pub(super) fn add_line(&mut self, now: Instant, entry: &mut Entry, line: &str, tag: Tag) {
        self.add(now, entry, NewLine { text: line, tag, shown: None, is_for_backlog: true });
    }

    pub(super) fn add(&mut self, now: Instant, entry: &mut Entry, line: NewLine) {
        self.heard += u64::from(line.tag != Tag::Context);
        let wanted = self.prefilter.as_ref().and_then(|prefilter| prefilter.regex.as_deref());
        self.batch.add_line(entry, line, &self.settings, wanted);
        self.batch.touch(now);
    }

    /// A bar's later frame is heard by itself. It is no part of the event that it interrupts.
    pub(super) fn hear_redraw(&mut self, now: Instant, line: &str) {
        if self.closing {
            return;
        }
        let verdict = self.judge(line);
        if verdict.heard {
            let mut entry = Entry { urgent: verdict.urgent, ..Entry::default() };
            self.add_line(now, &mut entry, line, Tag::Heard);
            self.batch.add_entry(&mut entry);
            self.act_on(now, verdict);
        }
    }
}
