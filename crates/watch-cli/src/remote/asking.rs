//! Sends a daemon one request, and shows the answer.

use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use watch_daemon::protocol::ControlRequest;
use watch_daemon::{Client, Error};
use watch_jobs::Span;

use super::connect::{Daemon, frozen};
use crate::args::Query;
use crate::console::{print, print_wake};
use crate::failure::Failure;

/// How long a daemon may take over a request beyond the time that the request itself may wait.
const FROZEN_AFTER: Duration = Duration::from_secs(15);
/// The timeout of a request that waits for nothing.
pub(super) const AT_ONCE: Option<Span> = Some(Span(Duration::ZERO));

pub(super) fn millis(timeout: Option<Span>) -> Option<u64> {
    timeout.map(|timeout| timeout.0.as_millis() as u64)
}

/// The daemon keeps a request's `timeout`. The one here is for a daemon that is stopped or frozen.
pub(super) async fn send<R: ControlRequest>(
    client: &Client,
    request: &R,
    timeout: Option<Span>,
) -> Result<R::Answer, Failure> {
    Ok(try_send(client, request, timeout).await??)
}

/// As [`send`], for a caller that tells the daemon's errors apart.
pub(super) async fn try_send<R: ControlRequest>(
    client: &Client,
    request: &R,
    timeout: Option<Span>,
) -> Result<Result<R::Answer, Error>, Failure> {
    let Some(Span(timeout)) = timeout else {
        return Ok(client.send(request).await);
    };
    let patience = timeout + FROZEN_AFTER;
    tokio::time::timeout(patience, client.send(request)).await.map_err(|_| frozen(patience))
}

pub(super) async fn ask<R: ControlRequest>(
    query: &Query,
    request: &R,
    timeout: Option<Span>,
) -> Result<R::Answer, Failure> {
    let client = Daemon::at(&query.address)?.connect(false).await?;
    send(&client, request, timeout).await
}

pub(super) async fn show(
    query: &Query,
    answer: &impl Serialize,
    words: &str,
) -> Result<(), Failure> {
    if query.json { print(json!(answer)).await } else { print_wake(words).await }
}
