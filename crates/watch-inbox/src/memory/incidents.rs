//! Symptoms that begin together are one incident: one wake when it begins, and one when it is over.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use watch_core::{KindId, format_roughly, one_line};

use super::stamp::{HOUR, MINUTE, Stamp};
use super::surge::LONGEST_EPISODE;
use super::told_kind::NAME_BYTES;

/// Symptoms begin together if they may have begun within this much of each other.
const TOGETHER: Duration = MINUTE;
/// An incident that goes on is mentioned once more after this long.
const REMINDER_AFTER: Duration = HOUR;
/// A symptom has paused after this long, and after this many of its usual gaps.
pub(super) const SHORTEST_PAUSE: Duration = Duration::from_secs(120);
const GAPS_IN_PAUSE: u32 = 20;
/// An incident that flaps wakes no more often than this, and no closer together.
const MAX_RELAPSES: usize = 3;
const BETWEEN_RELAPSES: Duration = Duration::from_secs(300);
const MAX_INCIDENTS: usize = 16;
/// Of one incident's symptoms, this many are named. What is missing is mostly a consequence, so
/// it comes last.
const MAX_NAMED: usize = 3;

/// What is wrong. Each is in at most one incident.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Sign {
    /// A new failure keeps coming.
    Failure(KindId),
    Surge(KindId),
    /// With the label of the measure.
    Slower(KindId, u32),
    Missing(KindId),
    Silence,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Symptom {
    pub(super) sign: Sign,
    /// A line that shows it.
    line: String,
    pub(super) began: Stamp,
    /// How much earlier or later it may really have begun.
    doubt: Duration,
    /// When it last showed. `None` for an absence that has not ended.
    last: Option<Stamp>,
    lines: u64,
    /// What tells of it, if it is to wake.
    #[serde(skip)]
    pub(super) remark: String,
    /// It is in an incident already, and has come back.
    #[serde(skip)]
    pub(super) is_relapse: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Incident {
    /// The earliest first.
    symptoms: Vec<Symptom>,
    woke_at: Stamp,
    is_reminded: bool,
    /// When it came back after a pause, before it was said to be over.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    relapses: Vec<Stamp>,
}

/// What became of an incident's symptom.
#[derive(Debug, Clone, Copy)]
pub(super) struct Closed {
    pub(super) sign: Sign,
    /// It has not ended, and is taken for normal.
    pub(super) goes_on: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Incidents(Vec<Incident>);

impl Symptom {
    pub(super) fn new(sign: Sign, line: &str, began: Stamp, now: Stamp) -> Self {
        let last = (!matches!(sign, Sign::Missing(_) | Sign::Silence)).then_some(now);
        let (line, remark) = (one_line(line, NAME_BYTES), String::new());
        Self { sign, line, began, doubt: Duration::ZERO, last, lines: 0, remark, is_relapse: false }
    }

    pub(super) fn with_doubt(self, doubt: Duration) -> Self {
        Self { doubt, ..self }
    }

    pub(super) fn with_lines(self, lines: u64) -> Self {
        Self { lines, ..self }
    }

    pub(super) fn with_remark(self, remark: String) -> Self {
        Self { remark, ..self }
    }

    pub(super) fn began_with(&self, began: Stamp, doubt: Duration) -> bool {
        self.began.since(began).max(began.since(self.began)) <= TOGETHER + self.doubt + doubt
    }

    /// An absence is over with one line. All else must stay away for `resolved`, while we listen.
    fn over_at(&self, resolved: Duration, listening_since: Stamp) -> Option<Stamp> {
        match self.sign {
            Sign::Missing(_) | Sign::Silence => self.last,
            Sign::Failure(_) | Sign::Surge(_) | Sign::Slower(..) => {
                Some(self.last?.max(listening_since) + resolved)
            }
        }
    }

    /// `surging after 120 line(s) in 9m: ERROR timeout`, to follow `stopped ` or `still `.
    fn account(&self, now: Stamp) -> String {
        let lasted = format_roughly(self.last.unwrap_or(now).since(self.began));
        let Self { lines, line, .. } = self;
        match self.sign {
            Sign::Failure(_) => format!("after {lines} line(s) in {lasted}: {line}"),
            Sign::Surge(_) => format!("surging after {lines} line(s) in {lasted}: {line}"),
            Sign::Slower(..) => format!("being slower after {lasted}: {line}"),
            Sign::Missing(_) => format!("being missing after {lasted}: {line}"),
            Sign::Silence => format!("being silent after {lasted}"),
        }
    }

    fn going_on(&self, now: Stamp) -> String {
        let account = self.account(now);
        let is_failure = matches!(self.sign, Sign::Failure(_));
        let account = account.strip_prefix("being ").unwrap_or(&account);
        // It may well be over, though it has not yet stayed away for long enough to say so.
        let has_paused = self.last.is_some_and(|last| now.since(last) > TOGETHER + self.doubt);
        let when = if has_paused { "lately" } else { "still" };
        format!("{when} {}{account}", if is_failure { "failing " } else { "" })
    }
}

impl Incident {
    fn over_at(&self, resolved: Duration, listening_since: Stamp) -> Option<Stamp> {
        let mut ends = self.symptoms.iter().map(|it| it.over_at(resolved, listening_since));
        ends.try_fold(self.woke_at, |latest, end| Some(latest.max(end?)))
    }

    fn next_word_at(&self) -> Stamp {
        self.woke_at + if self.is_reminded { LONGEST_EPISODE } else { REMINDER_AFTER }
    }
}

impl Incidents {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds a symptom, and says whether it is worth a wake. It is not if it began with an incident
    /// whose wake has gone. One that began at `gathering_since` or later is still to go.
    pub(super) fn add(
        &mut self,
        symptom: Symptom,
        gathering_since: Option<Stamp>,
        now: Stamp,
    ) -> bool {
        let is_with = |incident: &Incident| {
            incident.symptoms.iter().any(|it| symptom.began_with(it.began, it.doubt))
                || incident.relapses.iter().any(|&at| symptom.began_with(at, Duration::ZERO))
        };
        let joined = self.0.iter().position(is_with);
        // Past the bound, a symptom still wakes, but ends with the newest incident.
        let index = joined.or((self.0.len() == MAX_INCIDENTS).then_some(MAX_INCIDENTS - 1));
        // A log may be quiet because its job is done, which is worth no reminder.
        let is_reminded = symptom.sign == Sign::Silence;
        let incident = match index {
            Some(index) => &mut self.0[index],
            None => self.0.push_mut(Incident {
                symptoms: Vec::new(),
                woke_at: now,
                is_reminded,
                relapses: Vec::new(),
            }),
        };
        let is_untold = gathering_since.is_some_and(|since| incident.woke_at >= since);
        // A log that has gone quiet is the one symptom that hides all others.
        let wakes = joined.is_none() || is_untold || symptom.sign == Sign::Silence;
        incident.symptoms.retain(|earlier| earlier.sign != symptom.sign);
        let place = incident.symptoms.partition_point(|earlier| earlier.began <= symptom.began);
        incident.symptoms.insert(place, symptom);
        wakes
    }

    /// How long a symptom that shows `now` has paused, if its return is worth a wake. The owner may
    /// well believe that it is mended.
    pub(super) fn take_relapse(&mut self, sign: Sign, now: Stamp) -> Option<Duration> {
        let has_sign =
            |incident: &&mut Incident| incident.symptoms.iter().any(|it| it.sign == sign);
        let incident = self.0.iter_mut().rfind(has_sign)?;
        let symptom = incident.symptoms.iter().find(|it| it.sign == sign)?;
        let (last, lines) = (symptom.last?, u32::try_from(symptom.lines).unwrap_or(u32::MAX));
        let usual_gap = last.since(symptom.began).checked_div(lines).unwrap_or(symptom.doubt / 2);
        let pause = now.since(last);
        let is_relapse = pause >= SHORTEST_PAUSE.max(usual_gap * GAPS_IN_PAUSE)
            && incident.relapses.len() < MAX_RELAPSES
            && incident.relapses.last().is_none_or(|&at| now.since(at) >= BETWEEN_RELAPSES);
        incident.relapses.extend(is_relapse.then_some(now));
        is_relapse.then_some(pause)
    }

    /// A symptom has shown again, in so many `lines`, which for an absence is its end. False if no
    /// incident has it.
    pub(super) fn prolong(&mut self, sign: Sign, lines: u64, now: Stamp) -> bool {
        let Some(symptom) = self.symptom(sign) else { return false };
        symptom.last = Some(now);
        symptom.lines += lines;
        true
    }

    pub(super) fn has(&self, sign: Sign) -> bool {
        self.0.iter().flat_map(|incident| &incident.symptoms).any(|symptom| symptom.sign == sign)
    }

    fn symptom(&mut self, sign: Sign) -> Option<&mut Symptom> {
        let symptoms = self.0.iter_mut().flat_map(|incident| &mut incident.symptoms);
        symptoms.filter(|symptom| symptom.sign == sign).last()
    }

    /// A failure has not stopped because the whole log has.
    fn heard_since(&self, listening_since: Stamp) -> Stamp {
        let mut symptoms = self.0.iter().flat_map(|incident| &incident.symptoms);
        let is_silent = symptoms.any(|it| it.sign == Sign::Silence && it.last.is_none());
        if is_silent { Stamp::NEVER } else { listening_since }
    }

    /// When [`poll`](Self::poll) next has something to say.
    pub(super) fn due_at(&self, resolved: Duration, listening_since: Stamp) -> Option<Stamp> {
        let listening_since = self.heard_since(listening_since);
        let over_at = |it: &Incident| it.over_at(resolved, listening_since);
        let due =
            self.0.iter().map(|it| over_at(it).unwrap_or(Stamp::NEVER).min(it.next_word_at()));
        due.min()
    }

    /// The remarks on incidents that are over or have gone on for long, and the symptoms that are
    /// no longer in any.
    pub(super) fn poll(
        &mut self,
        resolved: Duration,
        listening_since: Stamp,
        now: Stamp,
    ) -> (Vec<String>, Vec<Closed>) {
        let (mut remarks, mut closed) = (Vec::new(), Vec::new());
        let listening_since = self.heard_since(listening_since);
        self.0.retain_mut(|incident| {
            let is_over =
                |it: &Symptom| it.over_at(resolved, listening_since).is_some_and(|at| at <= now);
            let has_stopped = incident.symptoms.iter().all(is_over);
            if !has_stopped && incident.next_word_at() > now {
                return true;
            }
            let tell = |it: &Symptom| {
                if is_over(it) { format!("stopped {}", it.account(now)) } else { it.going_on(now) }
            };
            let mut symptoms: Vec<_> = incident.symptoms.iter().collect();
            symptoms.sort_by_key(|it| (is_over(it), matches!(it.sign, Sign::Missing(_))));
            remarks.extend(symptoms.iter().take(MAX_NAMED).map(|symptom| tell(symptom)));
            if let Some(more @ 1..) = symptoms.len().checked_sub(MAX_NAMED) {
                let verb = if has_stopped { "stopped" } else { "began" };
                remarks.push(format!("{verb} with these: {more} more kind(s)"));
            }
            if !has_stopped && !std::mem::replace(&mut incident.is_reminded, true) {
                return true;
            }
            if !has_stopped {
                let lasted = format_roughly(now.since(incident.woke_at));
                remarks.push(format!("after {lasted}, what still goes on is taken for normal"));
            }
            closed
                .extend(symptoms.iter().map(|it| Closed { sign: it.sign, goes_on: !is_over(it) }));
            false
        });
        (remarks, closed)
    }

    /// What goes on, for a reader who asks.
    pub(super) fn accounts(&self, now: Stamp) -> Vec<String> {
        self.0.iter().flat_map(|incident| &incident.symptoms).map(|it| it.going_on(now)).collect()
    }
}
