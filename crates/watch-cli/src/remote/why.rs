//! `watch why`: what a job knows, and why a line did or did not wake.

use watch_daemon::protocol::{GetKinds, JobKind, JobKinds, Why};

use super::asking::{AT_ONCE, ask, show};
use super::table::table;
use crate::amounts::grouped;
use crate::args::Query;
use crate::failure::Failure;

/// Of the kinds that are only counted, the text shows the most frequent.
const MAX_COUNTED_KINDS: usize = 30;
const EXAMPLE_BYTES: usize = 160;

pub(super) async fn run(query: &Query, job: String, line: Option<String>) -> Result<(), Failure> {
    let Some(line) = line else {
        let answer = ask(query, &GetKinds { job }, AT_ONCE).await?;
        return show(query, &answer, &describe(&answer)).await;
    };
    let answer = ask(query, &Why { job, line }, AT_ONCE).await?;
    let verdict = if answer.wakes { "would wake" } else { "would not wake" };
    show(query, &answer, &format!("{verdict} ({}): {}", answer.rule, answer.reason)).await
}

fn describe(answer: &JobKinds) -> String {
    let (heard, counted): (Vec<_>, Vec<_>) = answer.kinds.iter().partition(|kind| kind.heard);
    let mut parts = Vec::new();
    if !answer.going_on.is_empty() {
        parts.push(format!("Going on:\n{}", answer.going_on.join("\n")));
    }
    if !heard.is_empty() {
        let headings = ["COUNT", "USUAL", "TAKES", "TOLD", "REMINDER", "EXAMPLE"];
        parts.push(format!(
            "Told, so repeats do not wake:\n{}",
            table(headings, heard.into_iter().map(cells))
        ));
    }
    if !counted.is_empty() {
        let headings = ["COUNT", "USUAL", "TAKES", "TOLD", "MISSING AT", "EXAMPLE"];
        let rows = counted.iter().copied().take(MAX_COUNTED_KINDS).map(cells);
        parts.push(format!("Normal, so only a change wakes:\n{}", table(headings, rows)));
    }
    if let Some(more @ 1..) = counted.len().checked_sub(MAX_COUNTED_KINDS) {
        parts.push(format!("{more} rarer kind(s) are in --json"));
    }
    if parts.is_empty() {
        return "it knows no kinds; a job learns them with `auto`, `cooldown` or `resolved`".into();
    }
    parts.join("\n\n")
}

fn cells(kind: &JobKind) -> [String; 6] {
    [
        grouped(kind.count),
        kind.usual_per_hour.map(rate).unwrap_or_default(),
        kind.usual_values.join(", "),
        kind.told.clone().unwrap_or_default(),
        kind.due.clone().unwrap_or_default(),
        watch_core::one_line(&kind.example, EXAMPLE_BYTES),
    ]
}

/// In the longest unit of time that keeps the number small.
pub(super) fn rate(per_hour: f64) -> String {
    let units = [(24.0, "d"), (1.0, "h"), (1.0 / 60.0, "m")];
    let (hours, unit) = units
        .into_iter()
        .find(|(hours, _)| per_hour * hours < 200.0)
        .unwrap_or((1.0 / 3600.0, "s"));
    format!("{:.0}/{unit}", (per_hour * hours).max(1.0))
}
