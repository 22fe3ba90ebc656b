//! The commands by which a person runs a daemon.

use std::io::Read;
use std::time::Duration;

use watch_daemon::protocol::{self, ControlRequest};
use watch_jobs::Span;
use watch_sources::{Source, SourceEvent};

use super::asking::{AT_ONCE, ask, millis, show};
use super::connect::{Daemon, frozen};
use super::{neighbours, texts};
use crate::args::Query;
use crate::console::tell;
use crate::failure::{FAILED, Failure};

const CHECK_TIMEOUT: Duration = Duration::from_secs(5);
/// A stop, a reload or a kill of all waits for commands to end, each of which may take its grace.
const PROCESSES_END: Option<Span> = Some(Span(Duration::from_secs(45)));
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);
/// What fits in a request.
const MAX_MESSAGE_BYTES: u64 = 1 << 20;

/// The status, of a daemon that answers within a few seconds.
pub(super) async fn prompt_status(query: &Query) -> Result<protocol::OwnerStatus, Failure> {
    let request = protocol::GetStatus {};
    let asked = tokio::time::timeout(CHECK_TIMEOUT, ask(query, &request, AT_ONCE)).await;
    asked.unwrap_or_else(|_| Err(frozen(CHECK_TIMEOUT)))
}

/// For a monitor: a daemon that is absent or frozen is trouble like any other.
pub(super) async fn check(query: &Query) -> Result<(), Failure> {
    // A profile that cannot be found is the caller's mistake, not the daemon's trouble.
    Daemon::at(&query.address)?;
    let status = prompt_status(query).await;
    let status = status.map_err(|failure| Failure::new(FAILED, failure.message))?;
    if status.troubles.is_empty() {
        return show(query, &status, "ok").await;
    }
    let reasons: Vec<_> = status.troubles.iter().map(texts::trouble).collect();
    show(query, &status, &reasons.join("\n")).await?;
    Err(Failure::quiet(FAILED))
}

pub(super) async fn kill_all(query: &Query) -> Result<(), Failure> {
    let killed = ask(query, &protocol::KillAll {}, PROCESSES_END).await?;
    let lines: Vec<_> = killed.jobs.iter().map(|job| job.text.as_str()).collect();
    let words = if lines.is_empty() { "(no running jobs)".into() } else { lines.join("\n") };
    show(query, &killed, &words).await
}

pub(super) async fn retry(query: &Query) -> Result<(), Failure> {
    let retried = ask(query, &protocol::RetryFailed {}, AT_ONCE).await?;
    let messages = match retried.messages {
        0 => String::new(),
        count => format!(" and {count} message(s)"),
    };
    show(query, &retried, &format!("{} wake(s){messages} will be sent again", retried.wakes)).await
}

pub(super) async fn decide(
    query: &Query,
    answer: impl ControlRequest<Answer = protocol::Decided>,
) -> Result<(), Failure> {
    let decided = ask(query, &answer, AT_ONCE).await?;
    let verb = if decided.decision.is_granted() { "approved" } else { "denied" };
    show(query, &decided, &format!("{verb}: {}", decided.approval.title)).await
}

pub(super) async fn say(
    query: &Query,
    words: String,
    wait: bool,
    timeout: Option<Span>,
) -> Result<(), Failure> {
    let text = if words == "-" { read_message()? } else { words };
    let request = protocol::Say { text, wait, timeout_ms: millis(timeout) };
    let said = ask(query, &request, if wait { timeout } else { AT_ONCE }).await?;
    let words = match &said.answer {
        Some(answer) => answer.clone(),
        None if wait => "(no answer)".to_owned(),
        None => "sent; the answer goes to the journal".to_owned(),
    };
    show(query, &said, &words).await?;
    said.error.map_or(Ok(()), |error| Err(Failure::new(FAILED, error)))
}

fn read_message() -> Result<String, Failure> {
    let mut bytes = Vec::new();
    let read = std::io::stdin().take(MAX_MESSAGE_BYTES + 1).read_to_end(&mut bytes);
    read.map_err(|error| Failure::refused(format!("cannot read the message: {error}")))?;
    if bytes.len() as u64 > MAX_MESSAGE_BYTES {
        return Err(Failure::refused(
            "the message is longer than 1 MiB; name a file in it instead",
        ));
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim_end().to_owned())
}

pub(super) async fn reload(query: &Query) -> Result<(), Failure> {
    let profile = Daemon::at(&query.address)?.place.file().map(std::path::Path::to_owned);
    let reloaded = ask(query, &protocol::Reload { profile }, PROCESSES_END).await?;
    show(query, &reloaded, "profile reloaded").await?;
    for failure in &reloaded.failures {
        tell(failure);
    }
    if reloaded.failures.is_empty() { Ok(()) } else { Err(Failure::quiet(FAILED)) }
}

/// Returns once the process is gone, so that another daemon can start at once.
pub(super) async fn stop(query: &Query, all: bool) -> Result<(), Failure> {
    if !all && Daemon::at(&query.address)?.is_default() {
        let own = ask(query, &protocol::List { all: false }, AT_ONCE).await?;
        if let Some(others) = neighbours::describe(query, &own).await? {
            return Err(Failure::refused(format!(
                "{others}, and would end too; `watch kill --all` ends only yours, and \
                 `watch stop --all` stops the daemon all the same"
            )));
        }
    }
    let stopped = ask(query, &protocol::StopDaemon {}, PROCESSES_END).await?;
    if let Ok(mut process) = Source::process(stopped.pid) {
        let exit = async { while !matches!(process.next().await, SourceEvent::Ended(_)) {} };
        let _ = tokio::time::timeout(EXIT_TIMEOUT, exit).await;
    }
    show(query, &stopped, &format!("stopped the daemon (pid {})", stopped.pid)).await
}
