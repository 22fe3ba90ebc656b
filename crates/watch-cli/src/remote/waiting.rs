//! `watch wait`.

use std::time::Instant;

use watch_daemon::protocol::{List, Read, Wait, Woken};
use watch_daemon::{Client, ErrorCode};
use watch_jobs::Span;

use super::asking::{AT_ONCE, millis, send, show, try_send};
use super::connect::Daemon;
use super::ends::AwaitedEnds;
use crate::args::WaitArgs;
use crate::console::reader_gone;
use crate::failure::{FAILED, Failure, READER_GONE, TIMED_OUT};

/// A default daemon that has stopped, as after a reboot, is started again, since its watches may
/// have something to say.
pub(super) async fn run(wait: &WaitArgs) -> Result<(), Failure> {
    let daemon = Daemon::at(&wait.query.address)?;
    let client = daemon.connect(daemon.place.has_state()).await;
    let client = client.map_err(|failure| match failure.status {
        TIMED_OUT => failure,
        _ => Failure::new(FAILED, format!("nothing can arrive: {}", failure.message)),
    })?;
    let print = async {
        if wait.end || wait.exit_status {
            return print_until_ends(&client, wait).await;
        }
        let request =
            Wait { timeout_ms: millis(wait.timeout), ..Wait::for_jobs(wait.jobs.clone()) };
        print_wake(&client, wait, &send(&client, &request, wait.timeout).await?).await
    };
    tokio::select! {
        biased;
        printed = print => printed,
        () = reader_gone() => Err(Failure::quiet(READER_GONE)),
    }
}

/// The wake is acknowledged only once it is printed.
async fn print_wake(client: &Client, wait: &WaitArgs, woken: &Woken) -> Result<(), Failure> {
    show(&wait.query, woken, &woken.text).await?;
    send(client, &Read::wake(woken.wake), AT_ONCE).await.map(drop)
}

async fn print_until_ends(client: &Client, wait: &WaitArgs) -> Result<(), Failure> {
    let start = Instant::now();
    let mut ends = AwaitedEnds::new(&wait.jobs, &send(client, &List::default(), AT_ONCE).await?);
    while let Some(request) = ends.request() {
        let left = wait.timeout.map(|Span(timeout)| Span(timeout.saturating_sub(start.elapsed())));
        let request = Wait { timeout_ms: millis(left), ..request };
        let woken = match (try_send(client, &request, left).await?, wait.timeout) {
            (Err(error), _) if error.code == ErrorCode::Nothing => break,
            (Err(error), Some(timeout)) if error.code == ErrorCode::Timeout => {
                return Err(Failure::new(TIMED_OUT, format!("timed out after {timeout}")));
            }
            (answer, _) => answer?,
        };
        print_wake(client, wait, &woken).await?;
        ends.note(&woken);
    }
    if let Some(untold) = ends.untold(&send(client, &List::default(), AT_ONCE).await?) {
        show(&wait.query, &untold, &untold.text).await?;
    }
    if !ends.has_told_any() {
        return Err(Failure::new(FAILED, "nothing can arrive: no job is running"));
    }
    if wait.exit_status && !ends.have_all_completed() {
        return Err(Failure::quiet(FAILED));
    }
    Ok(())
}
