//! `watch history`. It reads the state folder, so it works after a daemon has stopped too.

use watch_daemon::protocol::{self, PastOutcome, PastWake, PastWakes};
use watch_jobs::Span;

use super::asking::{millis, show};
use super::connect::Daemon;
use super::table::table;
use super::texts;
use crate::args::Query;
use crate::failure::Failure;

const MAX_ANSWER_BYTES: usize = 60;
const HEADINGS: [&str; 8] =
    ["WAKE", "TIME", "OUTCOME", "TOOK", "TOKENS", "COST", "REASON", "ANSWER"];

pub(super) fn read(
    daemon: &Daemon,
    wake: Option<u64>,
    since: Option<Span>,
) -> Result<PastWakes, Failure> {
    if !daemon.is_default() && !daemon.place.has_state() {
        return Err(Failure::refused(format!(
            "no daemon has run for this profile; start one with `watch daemon --profile {}`",
            daemon.place.name()
        )));
    }
    let request = protocol::GetHistory { wake, since_ms: millis(since) };
    Ok(watch_daemon::read_history(&daemon.place, daemon.owner.as_deref(), &request)?)
}

pub(super) async fn run(
    query: &Query,
    wake: Option<u64>,
    since: Option<Span>,
) -> Result<(), Failure> {
    let past = read(&Daemon::at(&query.address)?, wake, since)?;
    let words = match past.wakes.as_slice() {
        [] => "(no wakes)".to_owned(),
        [only] if wake.is_some() => in_full(only),
        wakes => table(HEADINGS, wakes.iter().map(cells)),
    };
    show(query, &past, &words).await
}

pub(super) fn outcome(wake: &PastWake) -> &'static str {
    match wake.outcome {
        PastOutcome::Acknowledged => "acknowledged",
        PastOutcome::Failed => "failed",
        PastOutcome::SetAside => "set aside",
        PastOutcome::Dropped => "dropped",
    }
}

fn cells(wake: &PastWake) -> [String; 8] {
    let said = wake.answer.as_ref().or(wake.error.as_ref());
    [
        wake.wake.map_or("-".to_owned(), |id| id.to_string()),
        wake.time.clone(),
        outcome(wake).to_owned(),
        wake.seconds.map(|seconds| format!("{seconds:.1}s")).unwrap_or_default(),
        wake.tokens.map(|tokens| tokens.to_string()).unwrap_or_default(),
        wake.cost.map(|cost| texts::cost(cost, wake.currency.as_deref())).unwrap_or_default(),
        wake.reason.clone(),
        said.map(|said| watch_core::one_line(said, MAX_ANSWER_BYTES)).unwrap_or_default(),
    ]
}

fn deed(title: &str, input: Option<&str>, outcome: &str) -> String {
    let input = input.map(|input| format!("  {input}\n")).unwrap_or_default();
    format!("{title} ({outcome})\n{input}")
}

fn in_full(wake: &PastWake) -> String {
    let [_, time, outcome, took, tokens, cost, ..] = cells(wake);
    let mut text = format!("{} at {time}: {outcome}", wake.name());
    let tries = if wake.tries > 1 { wake.tries.to_string() } else { String::new() };
    let error = wake.error.clone().unwrap_or_default();
    let facts = [
        ("tries", tries),
        ("last error", error),
        ("took", took),
        ("tokens", tokens),
        ("cost", cost),
    ];
    for (name, value) in facts.iter().filter(|(_, value)| !value.is_empty()) {
        text.push_str(&format!("\n{name}: {value}"));
    }
    let calls = wake.tool_calls.iter().map(|it| deed(&it.title, it.input.as_deref(), &it.status));
    let asked = wake.permissions.iter();
    let asked = asked.map(|it| deed(&it.title, it.input.as_deref(), it.decision.describe()));
    let [calls, asked] = [calls.collect::<String>(), asked.collect()];
    let sections = [
        ("brief", wake.brief.as_ref()),
        ("text", Some(&wake.text)),
        ("tool calls", Some(&calls)),
        ("permissions", Some(&asked)),
        ("answer", wake.answer.as_ref()),
    ];
    for (name, body) in sections {
        let Some(body) = body.filter(|body| !body.is_empty()) else { continue };
        text.push_str(&format!("\n\n{name}:"));
        // Indented, so that no line of it can pose as one of ours.
        for line in body.lines() {
            text.push_str(&format!("\n  {}", watch_core::printable(line)));
        }
    }
    text
}
