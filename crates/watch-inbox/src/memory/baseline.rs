//! What is normal for a log's ordinary lines: how often each kind comes, and how long it takes.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use watch_core::{Census, CensusRow, KindId, KnownKinds, format_roughly};

use super::incidents::{Incidents, Sign, Symptom};
use super::level::Level;
use super::pace::Pace;
use super::stamp::{MINUTE, SECOND, Stamp};

const MAX_KINDS: usize = 512;
const MAX_LEVELS: usize = 4;
/// A log with fewer lines than this has no other traffic to wait for.
const LINES_OF_BUSY_LOG: u64 = 20;
/// Something may have begun this many of a kind's gaps before or after the kind showed it.
const GAPS_OF_DOUBT: u32 = 5;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct UsualKind {
    /// Its latest line.
    pub(super) line: String,
    pub(super) pace: Pace,
    /// How long it may stay away, if it is steady and routine.
    pub(super) patience: Option<Duration>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) levels: Vec<Level>,
    is_routine: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Baseline {
    pub(super) kinds: KnownKinds<UsualKind>,
    /// That of all the log's lines.
    pub(super) pace: Pace,
    /// How many of them were of routine kinds.
    routine_lines: u64,
    last_line: String,
    /// Nothing is known to have been absent before this.
    #[serde(skip)]
    pub(super) listening_since: Stamp,
    /// Until then there were too many lines to be sure that a rare one was not among them.
    #[serde(skip)]
    flooded_until: Stamp,
}

impl UsualKind {
    fn new(row: &CensusRow) -> Self {
        let (line, pace, levels) = (String::new(), Pace::default(), Vec::new());
        Self { line, pace, patience: None, levels, is_routine: row.is_routine() }
    }

    fn doubt(&self) -> Duration {
        self.pace.usual_gap().unwrap_or_default() * GAPS_OF_DOUBT
    }
}

impl Baseline {
    /// Learns from a census. It returns what has gone wrong, and tells `incidents` what goes on
    /// or is over.
    pub(super) fn learn(
        &mut self,
        census: Census,
        incidents: &mut Incidents,
        now: Stamp,
    ) -> Vec<Symptom> {
        if let Some(back) = self.pace.count(census.all, self.listening_since, now) {
            incidents.prolong(Sign::Silence, 0, back);
            self.listening_since = back;
        }
        if !census.last_line.is_empty() {
            self.last_line = census.last_line;
        }
        if census.is_partial {
            self.flooded_until = now;
        }
        let mut symptoms = Vec::new();
        for row in census.rows {
            self.learn_row(row, incidents, &mut symptoms, now);
        }
        self.trim();
        self.kinds.take_changed();
        symptoms.extend(self.missing(now - census.all.last));
        symptoms
    }

    fn learn_row(
        &mut self,
        row: CensusRow,
        incidents: &mut Incidents,
        symptoms: &mut Vec<Symptom>,
        now: Stamp,
    ) {
        let id = match self.kinds.sight(&row.outline) {
            Some(known) => known.id,
            None => {
                let add =
                    |kind: &mut UsualKind, other: UsualKind| kind.pace.times += other.pace.times;
                self.kinds.learn_outline(&row.outline, |_| false, || UsualKind::new(&row), add)
            }
        };
        let Some(kind) = self.kinds.get_mut(id) else { return };
        if let Some(back) = kind.pace.count(row.arrivals, self.listening_since, now) {
            incidents.prolong(Sign::Missing(id), 0, back);
        }
        kind.patience = kind.pace.patience().filter(|_| kind.is_routine);
        kind.line = row.line;
        self.routine_lines += if kind.is_routine { row.arrivals.times } else { 0 };

        // The line that is shown must be a slow one, and only the first is at hand.
        let mut first_is_high = Vec::new();
        for measure in row.samples {
            if kind.levels.len() < MAX_LEVELS
                && kind.levels.iter().all(|it| it.label != measure.label)
            {
                kind.levels.push(Level::new(measure));
            }
            let Some(level) = kind.levels.iter_mut().find(|it| it.label == measure.label) else {
                continue;
            };
            let is_high = level.take(measure, now - row.arrivals.first);
            if first_is_high.iter().all(|&(label, _)| label != measure.label) {
                first_is_high.push((measure.label, is_high));
            }
        }
        for level in kind.levels.iter().filter(|it| first_is_high.contains(&(it.label, true))) {
            let sign = Sign::Slower(id, level.label);
            if !level.is_raised() {
                continue;
            }
            let is_relapse = incidents.take_relapse(sign, now).is_some();
            let is_new = !incidents.prolong(sign, 0, now) && level.has_shifted(now);
            if is_new || is_relapse {
                let remark = format!("slower: {}: {}", level.comparison(), kind.line);
                let mut symptom = Symptom::new(sign, &kind.line, level.rise_began, now);
                symptom.is_relapse = is_relapse;
                symptoms.push(symptom.with_doubt(kind.doubt()).with_remark(remark));
            }
        }
    }

    /// The steady kinds that are overdue, now that other lines have come until `now`.
    fn missing(&self, now: Stamp) -> impl Iterator<Item = Symptom> {
        self.kinds.iter().filter_map(move |(id, kind)| {
            let patience = kind.patience.filter(|_| !kind.pace.is_missing)?;
            let gap = kind.pace.usual_gap()?;
            let excused = if gap > SECOND { self.flooded_until } else { Stamp::default() };
            let since = kind.pace.last.max(self.listening_since).max(excused);
            (now.since(since) >= patience).then(|| {
                let absence = format_roughly(now.since(since));
                let remark =
                    format!("missing: for {absence}, usually {}: {}", spell_pace(gap), kind.line);
                let symptom = Symptom::new(Sign::Missing(id), &kind.line, since, now);
                symptom.with_doubt(kind.doubt()).with_remark(remark)
            })
        })
    }

    /// When the log will have been silent for too long, if it is a busy one. The silence of a log
    /// of nothing but failures is a relief.
    pub(super) fn silent_at(&self) -> Option<Stamp> {
        let is_awaited = !self.pace.is_missing && self.routine_lines >= LINES_OF_BUSY_LOG;
        let patience = self.pace.patience_of_log().filter(|_| is_awaited)?;
        Some(self.pace.last.max(self.listening_since) + patience)
    }

    pub(super) fn silence(&self, now: Stamp) -> Symptom {
        let since = self.pace.last.max(self.listening_since);
        let usual = spell_pace(self.pace.usual_gap().unwrap_or_default());
        let mut remark =
            format!("silent for {}; usually {usual}", format_roughly(now.since(since)));
        if !self.last_line.is_empty() {
            remark += &format!("; last lines: {}", self.last_line);
        }
        Symptom::new(Sign::Silence, "", since, now).with_remark(remark)
    }

    /// Whether further lines are likely to come in the next seconds.
    pub(super) fn is_busy(&self, now: Stamp) -> bool {
        self.pace.times >= LINES_OF_BUSY_LOG && now.since(self.pace.last) <= MINUTE
    }

    /// A symptom that [`learn`](Self::learn) has found is now part of an incident.
    pub(super) fn handle_opened(&mut self, sign: Sign) {
        if let Some(pace) = self.pace_of(sign) {
            pace.is_missing = true;
        }
    }

    /// A symptom's incident is closed. If the symptom `goes_on`, that is normal from now on.
    pub(super) fn handle_closed(&mut self, sign: Sign, goes_on: bool) {
        if let Sign::Slower(id, label) = sign
            && let Some(kind) = self.kinds.get_mut(id)
        {
            kind.levels.retain(|level| level.label != label || !goes_on);
            kind.levels.iter_mut().filter(|it| it.label == label).for_each(Level::end_shift);
        } else if let Some(pace) = self.pace_of(sign).filter(|_| goes_on) {
            pace.accept_absence();
        }
    }

    fn pace_of(&mut self, sign: Sign) -> Option<&mut Pace> {
        match sign {
            Sign::Silence => Some(&mut self.pace),
            Sign::Missing(id) => Some(&mut self.kinds.get_mut(id)?.pace),
            Sign::Failure(_) | Sign::Surge(_) | Sign::Slower(..) => None,
        }
    }

    /// Keeps the bound. Stray lines go first, an eighth at a time, so that it is seldom done.
    fn trim(&mut self) {
        if self.kinds.len() <= MAX_KINDS {
            return;
        }
        let worth =
            |(id, kind): (KindId, &UsualKind)| (kind.patience.is_some(), kind.pace.last, id);
        let mut kinds: Vec<_> = self.kinds.iter().map(worth).collect();
        kinds.sort_unstable();
        for &(.., id) in &kinds[..kinds.len() - MAX_KINDS * 7 / 8] {
            self.kinds.remove(id);
        }
    }
}

/// `one every 12s`, or `40 a second`.
pub(super) fn spell_pace(gap: Duration) -> String {
    if gap >= SECOND {
        return format!("one every {}", format_roughly(gap));
    }
    format!("{} a second", super::level::two_digits(1.0 / gap.as_secs_f64().max(1e-6)))
}
