//! What the report's template shows. The template escapes every text.

use std::collections::HashMap;

use askama::Template;
use watch_daemon::protocol::{
    JobKind, JobMute, ListedJob, PastOutcome, PastWake, Trouble, TroubleKind,
};
use watch_daemon::{Overview, Place};
use watch_jobs::{Span, Status};

use super::charts::{Chart, day_of, has_woken};
use crate::remote::{history, texts, why};

/// So many of the newest turns are unfolded.
const OPEN_TURNS: usize = 3;
/// Of each watch. `watch why` lists them all.
const MAX_KINDS: usize = 100;

#[derive(Template)]
#[template(path = "report.html")]
pub(super) struct Page<'a> {
    profile: &'a str,
    /// What addresses the daemon on a command line, after a space.
    profile_option: String,
    made_at: String,
    since: Span,
    overview: &'a Overview,
    /// Why the daemon did not answer, if it did not.
    absence: Option<&'a str>,
    /// Those that are not shown as an approval.
    troubles: Vec<&'a Trouble>,
    wakes: usize,
    tool_calls: usize,
    /// `None` unless the agent has reported any.
    cost: Option<f64>,
    currency: &'a str,
    charts: [Chart; 2],
    /// The newest first, and so are the turns of each.
    days: Vec<(&'a str, Vec<Turn<'a>>)>,
    mutes: Vec<(&'a ListedJob, &'a JobMute)>,
}

struct Turn<'a> {
    past: &'a PastWake,
    is_open: bool,
    has_gone_wrong: bool,
}

impl<'a> Page<'a> {
    pub(super) fn new(
        place: &'a Place,
        since: Span,
        history: &'a [PastWake],
        overview: &'a Overview,
        absence: Option<&'a str>,
    ) -> Self {
        let now = jiff::Timestamp::now();
        let today = now.to_zoned_datetime(jiff::tz::TimeZone::UTC).date();
        let labels: HashMap<_, _> =
            overview.jobs.iter().map(|job| (&*job.info.id, &*job.info.label)).collect();
        let label_of = |job| labels.get(job).copied().unwrap_or(job);
        let is_request = |it: &&Trouble| it.kind == TroubleKind::Approval && it.id.is_some();
        let mutes_of = |job: &'a ListedJob| job.mutes.iter().map(move |mute| (job, mute));
        let stem = place.file().and_then(|file| file.file_stem()?.to_str());
        Self {
            profile: stem.filter(|_| place.name().contains(['/', '.'])).unwrap_or(place.name()),
            profile_option: place.option(),
            made_at: now.to_string(),
            since,
            overview,
            absence,
            troubles: overview.troubles.iter().filter(|it| !is_request(it)).collect(),
            wakes: history.iter().filter(|turn| has_woken(turn)).count(),
            tool_calls: history.iter().map(|turn| turn.tool_calls.len()).sum(),
            cost: history.iter().filter_map(|turn| turn.cost).reduce(|sum, cost| sum + cost),
            currency: history.iter().rev().find_map(|it| it.currency.as_deref()).unwrap_or(""),
            charts: [Chart::by_day(history, today), Chart::by_watch(history, label_of)],
            days: by_day(history),
            mutes: overview.jobs.iter().flat_map(mutes_of).collect(),
        }
    }

    /// The first of a job's known kinds, and how many more there are.
    fn kinds_of(&self, job: &ListedJob) -> (&[JobKind], usize) {
        let all = self.overview.kinds.get(&job.info.id).map_or(&[][..], |known| &known.kinds);
        let (shown, rest) = all.split_at(all.len().min(MAX_KINDS));
        (shown, rest.len())
    }

    fn needs_nobody(&self) -> bool {
        self.absence.is_none() && self.troubles.is_empty() && self.overview.approvals.is_empty()
    }
}

fn by_day(history: &[PastWake]) -> Vec<(&str, Vec<Turn<'_>>)> {
    let mut days: Vec<(&str, Vec<Turn>)> = Vec::new();
    for (place, past) in history.iter().rev().enumerate() {
        let has_gone_wrong = matches!(past.outcome, PastOutcome::Failed | PastOutcome::SetAside);
        let turn = Turn { past, is_open: place < OPEN_TURNS && has_woken(past), has_gone_wrong };
        match days.last_mut().filter(|(day, _)| *day == day_of(&past.time)) {
            Some((_, turns)) => turns.push(turn),
            None => days.push((day_of(&past.time), vec![turn])),
        }
    }
    days
}

/// `16:21:23`, of a time such as `2026-12-25T16:21:23.120Z`.
fn clock(time: &str) -> &str {
    time.get(11..19).unwrap_or(time)
}

/// `2026-12-25 16:21`.
fn minute(time: &str) -> String {
    time.get(..16).unwrap_or(time).replace('T', " ")
}

fn usual_rate(kind: &JobKind) -> String {
    kind.usual_per_hour.map_or("unknown".to_owned(), why::rate)
}

/// An amount with as many decimals as it takes to tell it from zero.
fn money(amount: &f64) -> String {
    if *amount == 0.0 || *amount >= 0.1 { format!("{amount:.2}") } else { format!("{amount:.4}") }
}
