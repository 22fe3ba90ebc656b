//! The commands that address a daemon.

mod asking;
mod connect;
pub(crate) mod ends;
mod history;
mod neighbours;
mod prometheus;
mod report;
mod running;
mod table;
pub(crate) mod texts;
mod waiting;
mod why;

use std::ffi::OsString;
use std::io::IsTerminal;

use nix::sys::stat::{Mode, umask};
use serde::Serialize;
use serde_json::json;
use watch_daemon::protocol::{self, ReadyOutcome};
use watch_jobs::{Span, WatchSpec};

use crate::args::{ArmArgs, Query, Remote};
use crate::console::{print, print_wake, tell};
use crate::failure::{FAILED, Failure, TIMED_OUT};
use asking::{AT_ONCE, ask, millis, send, show};
pub(crate) use connect::Daemon;

/// A request to arm `spec` as if it ran here: in this folder, and with this environment.
pub(crate) fn arming(spec: &WatchSpec) -> Result<protocol::Arm, Failure> {
    let mut request = protocol::Arm { watch: spec.clone(), wait_ready: true, ..Default::default() };
    let cwd = std::env::current_dir()
        .map_err(|error| Failure::refused(format!("the current folder is gone: {error}")))?;
    request.cwd = Some(cwd);
    if spec.command.is_some() {
        let as_text = |(name, value): (OsString, OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        request.env = Some(std::env::vars_os().filter_map(as_text).collect());
        request.umask = Some(own_umask());
    }
    Ok(request)
}

/// It can be read only by setting it. What stands in for that moment lets nothing out.
fn own_umask() -> u32 {
    let mask = umask(Mode::S_IRWXG | Mode::S_IRWXO);
    umask(mask);
    mask.bits() as _
}

#[derive(Serialize)]
#[serde(tag = "event", rename = "armed")]
struct ArmedEvent<'a> {
    #[serde(flatten)]
    armed: &'a protocol::Armed,
}

pub(crate) async fn arm(arm: &ArmArgs) -> Result<(), Failure> {
    let spec = arm.spec();
    // A mistake should not leave a daemon behind.
    watch_jobs::Request::new("", spec.clone()).check(&Default::default())?;
    let client = Daemon::at(&arm.delivery.address)?.connect(true).await?;
    let mut request = arming(&spec)?;
    request.from_shell = true;
    let armed = send(&client, &request, spec.ready_patience().or(AT_ONCE)).await?;
    if arm.delivery.json {
        print(json!(ArmedEvent { armed: &armed })).await?;
    } else {
        if std::io::stderr().is_terminal() || armed.replaced.is_some() || !armed.warnings.is_empty()
        {
            tell(&armed.text);
        }
        print(armed.job.clone()).await?;
        if let Some(text) = &armed.ready_text {
            print_wake(text).await?;
        }
    }
    match armed.ready {
        None | Some(ReadyOutcome::Ready) => Ok(()),
        Some(ReadyOutcome::Timeout) => Err(Failure::quiet(TIMED_OUT)),
        Some(ReadyOutcome::Ended) => Err(Failure::quiet(FAILED)),
    }
}

pub(crate) async fn run(command: Remote) -> Result<(), Failure> {
    match command {
        Remote::List { all, query } => list(&query, all).await,
        Remote::Status { check: true, query, .. } => running::check(&query).await,
        Remote::Status { prometheus, query, .. } => {
            let status = ask(&query, &protocol::GetStatus {}, AT_ONCE).await?;
            let words = if prometheus { prometheus::metrics } else { texts::status };
            show(&query, &status, &words(&status)).await
        }
        Remote::Report { since, address } => report::run(address, since).await,
        Remote::History { wake, since, query } => history::run(&query, wake, since).await,
        Remote::Kill { job: None, query, .. } => running::kill_all(&query).await,
        Remote::Kill { job: Some(job), query, .. } => {
            let killed = ask(&query, &protocol::Kill { job }, AT_ONCE).await?;
            show(&query, &killed, &killed.text).await
        }
        Remote::Output { job, wait, timeout, tail, query } => {
            let timeout_ms = millis(timeout);
            let request = protocol::GetOutput {
                job,
                wait,
                tail,
                timeout_ms,
                max_bytes: None,
                acknowledge: true,
            };
            output(&query, &request, if wait { timeout } else { AT_ONCE }).await
        }
        Remote::Mute { job, duration, pattern, origin, reason, query } => {
            let request = protocol::MuteJobs { job, duration, pattern, origin, reason };
            let muted = ask(&query, &request, None).await.map_err(Failure::with_flags)?;
            show(&query, &muted, &muted.text).await
        }
        Remote::Unmute { job, query } => {
            let unmuted = ask(&query, &protocol::UnmuteJobs { job }, None).await?;
            show(&query, &unmuted, &unmuted.text).await
        }
        Remote::Why { job, line, query } => why::run(&query, job, line).await,
        Remote::Retry(query) => running::retry(&query).await,
        Remote::Approve(it) => {
            running::decide(&it.query, protocol::Approve { approval: it.id }).await
        }
        Remote::Deny(it) => running::decide(&it.query, protocol::Deny { approval: it.id }).await,
        Remote::Say { text, wait, timeout, query } => {
            running::say(&query, text.join(" "), wait, timeout).await
        }
        Remote::Reload(query) => running::reload(&query).await,
        Remote::Stop { all, query } => running::stop(&query, all).await,
        Remote::Wait(wait) => waiting::run(&wait).await,
    }
}

/// The lines leave the backlog only once they are printed.
async fn output(
    query: &Query,
    request: &protocol::GetOutput,
    timeout: Option<Span>,
) -> Result<(), Failure> {
    let client = Daemon::at(&query.address)?.connect(false).await?;
    let output = send(&client, request, timeout).await?;
    show(query, &output, &texts::output(&output)).await?;
    send(&client, &protocol::Read { output: true, ..Default::default() }, AT_ONCE).await.map(drop)
}

async fn list(query: &Query, all: bool) -> Result<(), Failure> {
    let daemon = Daemon::at(&query.address)?;
    let jobs = if daemon.is_default() && !daemon.place.has_state() {
        protocol::Jobs::default()
    } else {
        ask(query, &protocol::List { all }, AT_ONCE).await?
    };
    let mut words = if all { texts::list_by_owner(&jobs) } else { texts::list(&jobs) };
    if !all
        && !query.json
        && let Some(others) = neighbours::describe(query, &jobs).await?
    {
        words.push_str(&format!("\n[watch: {others}; `watch list --all` shows them]"));
    }
    show(query, &jobs, &words).await
}
